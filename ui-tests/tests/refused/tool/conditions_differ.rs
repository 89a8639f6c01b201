use mcp_runtime::mcp_api;

struct Clients;

#[mcp_api(include_in_mcp)]
impl Clients {
    #[mcp_tool]
    #[cfg_attr(unix, mcp_tool(scopes = ["admin"]))]
    fn count(&self) {}
}

fn serve<How>(_: impl mcp_runtime::Api<How>) {}

fn main() {
    serve(Clients);
}
