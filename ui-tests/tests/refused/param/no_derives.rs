#![allow(unused_variables)]

use mcp_runtime::mcp_api;

struct Filter;

struct Clients;

#[mcp_api(include_in_mcp)]
impl Clients {
    #[mcp_tool]
    fn find(&self, filters: &[Filter]) {}
}

fn serve<How>(_: impl mcp_runtime::Api<How>) {}

fn main() {
    serve(Clients);
}
