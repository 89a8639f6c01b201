use mcp_runtime::McpError;

#[derive(Debug, thiserror::Error, McpError)]
enum Failure {
    #[error("it failed")]
    Gone(#[mcp(internal)] u32),
}

fn main() {}
