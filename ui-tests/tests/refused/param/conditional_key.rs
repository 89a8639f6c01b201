use mcp_runtime::mcp_api;

struct Clients;

#[mcp_api(include_in_mcp)]
impl Clients {
    #[mcp_tool]
    fn count(&self, #[cfg_attr(test, mcp(default = 5))] _limit: u8) {}
}

fn serve<How>(_: impl mcp_runtime::Api<How>) {}

fn main() {
    serve(Clients);
}
