#![allow(unused_variables)]

use mcp_runtime::mcp_api;

#[derive(serde::Deserialize, schemars::JsonSchema)]
struct Name<'a>(&'a str);

struct Clients;

#[mcp_api(include_in_mcp)]
impl Clients {
    #[mcp_tool]
    fn find(&self, name: Name<'_>) {}
}

fn serve<How>(_: impl mcp_runtime::Api<How>) {}

fn main() {
    serve(Clients);
}
