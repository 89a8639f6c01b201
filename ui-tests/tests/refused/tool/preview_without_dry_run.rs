#![allow(unused_variables)]

use mcp_runtime::mcp_api;

struct Orders;

#[mcp_api(include_in_mcp)]
impl Orders {
    #[mcp_tool(confirm = "Purge?", preview)]
    fn purge(&self, year: u16) {}
}

fn serve<How>(_: impl mcp_runtime::Api<How>) {}

fn main() {
    serve(Orders);
}
