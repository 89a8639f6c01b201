use mcp_runtime::mcp_api;

struct Clients;

#[mcp_api(include_in_mcp)]
impl Clients {
    #[mcp_tool]
    fn count(&self) {}
}

#[mcp_api(include_in_mcp, name = "Admin")]
impl Clients {
    #[mcp_tool]
    fn reset(&self) {}
}

fn serve<How>(_: impl mcp_runtime::Api<How>) {}

fn main() {
    serve(Clients);
}
