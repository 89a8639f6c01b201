#![allow(dead_code)]

use mcp_runtime::McpError;

#[derive(Debug, thiserror::Error, McpError)]
enum Failure {
    #[error("still shown")]
    #[mcp(shown = false)]
    Plain,
    #[error("hidden by its source")]
    #[mcp(shown = false)]
    Disk(#[from] std::io::Error),
}

fn main() {}
