use mcp_runtime::McpError;

#[derive(Debug, thiserror::Error, McpError)]
#[mcp(internal)]
enum Failure {
    #[error("it failed")]
    Gone,
}

fn main() {}
