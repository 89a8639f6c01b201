use mcp_runtime::mcp_api;

struct Clients(std::cell::Cell<u32>);

#[mcp_api(include_in_mcp)]
impl Clients {
    #[mcp_tool]
    async fn count(&self) {}

    #[mcp_tool]
    fn reset(&self) {}
}

fn main() {}
