use mcp_runtime::mcp_api;

trait Count {
    fn count(&self);
}

#[mcp_api(include_in_mcp)]
impl<T: Clone> Count for T {
    #[mcp_tool]
    fn count(&self) {}
}

fn main() {}
