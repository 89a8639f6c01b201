//! The audit logs that one deployment has had.

use std::sync::Arc;

use futures_util::future::join_all;
use parking_lot::Mutex;

use super::AuditLog;
use super::queue::{LineQueue, Tally};

/// A reload can change `audit` or remove it, while the earlier log still has lines waiting or has
/// lost some. This remembers such a log until shutdown, without keeping its file open for nothing.
#[derive(Default)]
pub(crate) struct AuditHistory(Mutex<Vec<(Arc<LineQueue>, Arc<Tally>)>>);

impl AuditHistory {
    /// Remembers `log`, once, and forgets the logs that are out of use and have written every line.
    pub(crate) fn add(&self, log: &AuditLog) {
        let mut logs = self.0.lock();
        logs.retain(|(_, tally)| Arc::strong_count(tally) > 1 || tally.unwritten() > 0);
        if !logs.iter().any(|(_, tally)| Arc::ptr_eq(tally, &log.tally)) {
            logs.push((log.queue.clone(), log.tally.clone()));
        }
    }

    /// Waits up to two seconds for the lines of every log to be written and synced. Returns how many of those
    /// that were appended since the opening are not in their files, and logs that number.
    ///
    /// The logs stay usable, so a call that ends later is still recorded, and this can be called again.
    pub(crate) async fn close(&self) -> u64 {
        let logs = self.0.lock().clone();
        join_all(logs.iter().map(|(queue, tally)| queue.close(tally))).await.into_iter().sum()
    }
}
