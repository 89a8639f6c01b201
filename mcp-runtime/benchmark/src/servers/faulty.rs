//! Tools that misbehave, for the stress run.

use std::time::Duration;

use mcp_runtime::mcp_api;

pub(super) struct Faulty;

#[mcp_api(include_in_mcp)]
impl Faulty {
    /// Panics when `by` is 0.
    #[mcp_tool(read_only)]
    fn divide(by: u32) -> u32 {
        100 / by
    }

    #[mcp_tool(read_only)]
    async fn slow_read(ms: u64) {
        tokio::time::sleep(Duration::from_millis(ms)).await;
    }

    #[mcp_tool]
    async fn slow_write(ms: u64) {
        tokio::time::sleep(Duration::from_millis(ms)).await;
    }

    #[mcp_tool(read_only)]
    fn block(ms: u64) {
        std::thread::sleep(Duration::from_millis(ms));
    }
}
