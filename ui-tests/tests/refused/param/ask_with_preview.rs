#![allow(unused_variables)]

use mcp_runtime::{Ask, mcp_api};

struct Orders;

#[mcp_api(include_in_mcp)]
impl Orders {
    #[mcp_tool(confirm = "Refund?", preview)]
    async fn refund(&self, #[mcp(inject)] ask: Ask) {}
}

fn serve<How>(_: impl mcp_runtime::Api<How>) {}

fn main() {
    serve(Orders);
}
