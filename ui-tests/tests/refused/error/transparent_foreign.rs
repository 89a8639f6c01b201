use mcp_runtime::McpError;

#[derive(Debug, thiserror::Error, McpError)]
enum Failure {
    #[error("it failed")]
    #[mcp(transparent)]
    Disk(#[from] std::io::Error),
}

fn main() {}
