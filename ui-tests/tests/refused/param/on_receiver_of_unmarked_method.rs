#![allow(dead_code, unused_variables)]

use mcp_runtime::mcp_api;

struct Clients;

#[mcp_api(include_in_mcp)]
impl Clients {
    fn not_a_tool(#[mcp(inject)] &self) {}

    #[mcp_tool]
    fn find(&self) {}
}

fn main() {}
