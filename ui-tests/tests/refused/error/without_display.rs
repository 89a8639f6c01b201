use mcp_runtime::McpError;

#[derive(McpError)]
enum Failure {
    Gone,
    #[mcp(internal)]
    Disk,
}

fn main() {}
