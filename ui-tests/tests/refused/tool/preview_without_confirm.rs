#![allow(unused_variables)]

use mcp_runtime::{DryRun, mcp_api};

struct Orders;

#[mcp_api(include_in_mcp)]
impl Orders {
    #[mcp_tool(preview)]
    fn purge(&self, #[mcp(inject)] dry_run: DryRun) {}
}

fn serve<How>(_: impl mcp_runtime::Api<How>) {}

fn main() {
    serve(Orders);
}
