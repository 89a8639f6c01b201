//! The limit step: refuses a call at once when there is no room for it.

use tokio::sync::{Semaphore, SemaphorePermit};

use crate::api::error::ToolError;
use crate::deployment::entry::Entry;

/// Half of tokio's blocking pool, which file access and DNS share.
const THREADS: usize = 256;

static RUNNING: Semaphore = Semaphore::const_new(THREADS);
/// Blocking calls that run or wait. Bounded apart, so that they cannot take the places of async ones.
static ADMITTED: Semaphore = Semaphore::const_new(2 * THREADS);

/// A call's place. It is held until the method has ended, even if nobody waits for it.
pub struct Permit {
    _blocking: Option<SemaphorePermit<'static>>,
}

pub fn admit(entry: &Entry) -> Result<Permit, ToolError> {
    let busy = || {
        ToolError::new(
            "busy",
            "the server is at its limit and the tool did not run; call it again in a second",
        )
    };
    let blocking = entry.tool.blocking.then(|| ADMITTED.try_acquire().map_err(|_| busy())).transpose()?;
    Ok(Permit { _blocking: blocking })
}

/// Waits for a thread of the blocking pool.
pub async fn thread() -> Option<SemaphorePermit<'static>> {
    RUNNING.acquire().await.ok()
}
