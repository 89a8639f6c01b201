use mcp_runtime::mcp_api;

#[mcp_api(include_in_mcp)]
struct Clients;

fn main() {}
