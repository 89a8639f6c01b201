use mcp_runtime::mcp_api;

struct Clients(std::rc::Rc<u32>);

#[mcp_api(include_in_mcp)]
impl Clients {
    #[mcp_tool]
    fn count(&self) {}
}

fn main() {}
