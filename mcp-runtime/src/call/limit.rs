//! The limit step: refuses a call at once when there is no room for it.

use tokio::sync::{Semaphore, SemaphorePermit};
use tokio_util::task::task_tracker::TaskTrackerToken;

use super::{Pipeline, fingerprint};
use crate::api::caller::Caller;
use crate::api::error::ToolError;
use crate::api::generated::tool::Method;
use crate::deployment::entry::Entry;

/// Half of tokio's blocking pool, which file access and DNS share.
const THREADS: usize = 256;

static RUNNING: Semaphore = Semaphore::const_new(THREADS);
/// Blocking calls that run or wait. Bounded apart, so that they cannot take the places of async ones.
static ADMITTED: Semaphore = Semaphore::const_new(2 * THREADS);

/// A call's place. It is held until the method has ended, even if nobody waits for it.
pub struct Permit {
    _call: TaskTrackerToken,
    _blocking: Option<SemaphorePermit<'static>>,
}

impl Pipeline {
    /// The second half of a confirmed call is `resumed`, and counted apart, so that it is one call in all.
    pub(super) async fn limit(
        &self,
        entry: &Entry,
        caller: &Caller,
        resumed: bool,
    ) -> Result<Permit, ToolError> {
        let busy = |why: &str| {
            ToolError::new("busy", format_args!("{why} and the tool did not run; call it again in a second"))
        };
        let (lasting, limits) = (&self.lasting, &self.table.config.limits);
        // Taken before the checks, so that shutting down waits for any call that passes them.
        let call = lasting.calls.token();
        if lasting.calls.is_closed() {
            return Err(busy("the server is shutting down"));
        }
        let blocking =
            matches!(entry.tool.call, Method::Blocking(_)).then(|| ADMITTED.try_acquire()).transpose().ok();
        let blocking = blocking
            .filter(|_| lasting.calls.len() <= limits.concurrent_calls)
            .ok_or_else(|| busy("the server is at its limit"))?;

        for (rate, of, scope) in
            [(limits.rate, "your calls", ""), (entry.rate, "this tool", entry.selector())]
        {
            let Some(rate) = rate else { continue };
            let key =
                format!("rate:{}", fingerprint::of_caller(caller, &(scope, rate.window.as_secs(), resumed)));
            let count = lasting.store.count(key, rate.window).await;
            if count.events > rate.calls {
                let wait = count.retry_seconds();
                let message = format!(
                    "the limit for {of} is {rate}, and the tool did not run; retry in {wait} seconds"
                );
                return Err(ToolError::new("rate_limited", message));
            }
        }
        Ok(Permit { _call: call, _blocking: blocking })
    }
}

/// Waits for a thread of the blocking pool.
pub async fn thread() -> Option<SemaphorePermit<'static>> {
    RUNNING.acquire().await.ok()
}
