use mcp_runtime::mcp_api;

#[mcp_api(include_in_mcp)]
trait Clients: Send + Sync {
    type Id;

    #[mcp_tool]
    fn count(&self);
}

fn main() {}
