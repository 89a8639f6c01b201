use mcp_runtime::mcp_api;

trait Count {
    type Id;
    fn count(&self);
}

struct Clients;

#[mcp_api(include_in_mcp)]
impl Count for Clients {
    #[mcp_tool]
    type Id = u32;

    #[mcp_tool]
    fn count(&self) {}
}

fn serve<How>(_: impl mcp_runtime::Api<How>) {}

fn main() {
    serve(Clients);
}
