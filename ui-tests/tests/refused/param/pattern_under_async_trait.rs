#![allow(unused_variables)]

use mcp_runtime::mcp_api;

#[async_trait::async_trait]
trait Find {
    async fn find(&self, at: (u32, u32));
}

struct Clients;

#[async_trait::async_trait]
#[mcp_api(include_in_mcp)]
impl Find for Clients {
    #[mcp_tool]
    async fn find(&self, (x, y): (u32, u32)) {}
}

fn main() {}
