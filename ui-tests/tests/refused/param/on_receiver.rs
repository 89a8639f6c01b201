#![allow(dead_code, unused_variables)]

use mcp_runtime::mcp_api;

struct Clients;

#[mcp_api(include_in_mcp)]
impl Clients {
    #[mcp_tool]
    fn who(#[mcp(inject)] &self) {}
}

fn main() {}
