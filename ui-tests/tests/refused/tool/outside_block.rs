#![allow(unused_variables)]

struct Clients;

impl Clients {
    #[mcp_runtime::mcp_tool]
    fn find(&self, #[mcp(default = 1)] id: u32) {}
}

fn main() {
    Clients.find(1);
}
