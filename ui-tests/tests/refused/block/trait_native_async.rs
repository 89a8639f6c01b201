use mcp_runtime::mcp_api;

#[mcp_api(include_in_mcp)]
trait Clients: Send + Sync {
    #[mcp_tool]
    async fn count(&self);
}

fn main() {}
