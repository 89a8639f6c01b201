#![allow(unused_variables)]

use mcp_runtime::mcp_api;

#[derive(serde::Deserialize, schemars::JsonSchema)]
struct Filter(std::rc::Rc<u32>);

struct Clients;

#[mcp_api(include_in_mcp)]
impl Clients {
    #[mcp_tool]
    fn find(&self, filter: Filter) {}
}

fn serve<How>(_: impl mcp_runtime::Api<How>) {}

fn main() {
    serve(Clients);
}
