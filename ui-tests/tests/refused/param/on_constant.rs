#![allow(dead_code, unused_variables)]

use mcp_runtime::mcp_api;

struct Clients;

#[mcp_api(include_in_mcp)]
impl Clients {
    #[mcp(default = 1)]
    const LIMIT: u32 = 9;

    #[mcp_tool]
    fn find(&self) {}
}

fn main() {}
