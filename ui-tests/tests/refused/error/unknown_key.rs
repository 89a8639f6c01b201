use mcp_runtime::McpError;

#[derive(Debug, thiserror::Error, McpError)]
enum Failure {
    #[error("it failed")]
    #[mcp(hidden)]
    Gone,
}

fn main() {}
