#![allow(unused_variables)]

use mcp_runtime::mcp_api;

struct Filter;

struct Clients;

#[mcp_api(include_in_mcp, prefix = "my clients")]
impl Clients {
    #[mcp_tool(readonly)]
    fn list(&self) {}

    #[mcp_tool(timeout = "soon")]
    fn reset(&mut self) {}

    #[mcp_tool]
    fn find(&self, filter: Filter) {}

    #[mcp_tool]
    fn count(&self) {}
}

fn serve<How>(_: impl mcp_runtime::Api<How>) {}

fn main() {
    Clients.list();
    serve(Clients);
}
