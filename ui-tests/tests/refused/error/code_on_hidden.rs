use mcp_runtime::McpError;

#[derive(Debug, thiserror::Error, McpError)]
enum Failure {
    #[error("it failed")]
    #[mcp(code = "disk")]
    Disk(#[from] std::io::Error),
}

fn main() {}
