use mcp_runtime::McpError;

#[derive(McpError)]
union Failure {
    code: u32,
}

fn main() {}
