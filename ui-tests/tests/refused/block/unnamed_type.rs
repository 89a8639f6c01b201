use mcp_runtime::mcp_api;

struct Clients;

macro_rules! object {
    () => { Clients };
}

#[mcp_api(include_in_mcp)]
impl object!() {
    #[mcp_tool]
    fn count(&self) {}
}

fn main() {}
