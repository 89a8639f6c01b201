#![allow(dead_code, unused_variables)]

use mcp_runtime::mcp_api;

macro_rules! members {
    ($($member:item)*) => { $($member)* };
}

struct Clients;

#[mcp_api(include_in_mcp)]
impl Clients {
    members!(
        #[mcp_tool]
        fn lost(&self) {}
    );

    #[mcp_tool]
    fn find(&self) {}
}

fn main() {}
