#![allow(dead_code, unused_variables)]

use mcp_runtime::mcp_api;

#[async_trait::async_trait]
#[mcp_api(include_in_mcp)]
trait Clients: Send + Sync {
    #[mcp_tool]
    async fn who(#[mcp(inject)] &self);
}

fn main() {}
