use mcp_runtime::mcp_api;

#[mcp_api(include_in_mcp)]
trait Clients: Send + Sync {
    #[mcp_tool]
    fn count(&self, of: impl ToString);
}

fn main() {}
