#![allow(unused_variables)]

use mcp_runtime::mcp_api;

#[derive(serde::Deserialize)]
struct Filter {}

struct Clients;

#[mcp_api(include_in_mcp)]
impl Clients {
    #[mcp_tool]
    fn find(&self, #[mcp(flatten)] filter: Filter) {}
}

fn serve<How>(_: impl mcp_runtime::Api<How>) {}

fn main() {
    serve(Clients);
}
