use mcp_runtime::McpError;

#[derive(Debug, thiserror::Error, McpError)]
enum Failure {
    #[error("it failed")]
    #[mcp(transparent)]
    Gone(u32, u32),
}

fn main() {}
