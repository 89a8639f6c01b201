//! The audit log: one line of JSON for each call.
//!
//! A call hands its [`Line`] to an [`AuditLog`], which puts it in a bounded queue (`queue.rs`). A
//! thread of the log's own (`writer.rs`) takes all the lines that wait and writes them together, so
//! a busy server makes one system call for many lines. `file.rs` keeps the lines whole in the file.
//! Deployments that name the same path share the queue and the thread.
//!
//! | The log is | When | A write | An answer |
//! |---|---|---|---|
//! | Healthy | The last attempt wrote everything | Runs | Waits for its line |
//! | Failing | The last attempt ended in an error | Runs if one more attempt succeeds | Does not wait |
//! | Stalled | An attempt has lasted for 0.75 seconds | Is refused | Does not wait |
//!
//! Nothing here may touch the file on a Tokio worker, wait without a limit, or lose a line without
//! counting it.

mod file;
mod history;
mod line;
mod queue;
#[cfg(test)]
mod tests;
mod writer;

use std::path::{Path, PathBuf};
use std::sync::Arc;

pub(crate) use self::history::AuditHistory;
pub(crate) use self::line::{ApprovalNote, Line, VERSION, Who};
use self::queue::{LineQueue, Tally};

/// One deployment's access to an audit file.
pub(crate) struct AuditLog {
    pub path: PathBuf,
    queue: Arc<LineQueue>,
    tally: Arc<Tally>,
}

impl AuditLog {
    /// Fails if the file cannot be opened. A pipe whose reader has not come yet is no failure: the
    /// log then starts as one that cannot be written. This blocks for at most a second.
    pub(crate) fn open(path: &Path) -> Result<Self, String> {
        let queue = writer::start_or_join(path)
            .map_err(|error| format!("cannot open the audit log {}: {error}", path.display()))?;
        Ok(Self { path: path.to_owned(), queue, tally: Arc::default() })
    }

    /// Queues the line, or counts it as lost if the queue is full. It never waits.
    pub(crate) fn append(&self, line: &Line<'_>) {
        // Most lines fit in this, and none has a member that could fail to serialise.
        let mut bytes = Vec::with_capacity(512);
        serde_json::to_writer(&mut bytes, line).ok();
        bytes.push(b'\n');
        self.queue.push(bytes, &self.tally);
    }

    /// Returns once the lines that were appended so far are in the file, or after 0.75 seconds. It
    /// returns at once while the log is known to be failing or stalled.
    pub(crate) async fn written(&self) {
        self.queue.written().await;
    }

    /// Whether the line of a write that starts now can be expected to reach the file.
    pub(crate) async fn is_writable(&self) -> bool {
        self.queue.is_writable().await
    }

    /// Has further lines go to whatever file the path names now, as is needed after a rotation.
    pub(crate) fn reopen(&self) {
        self.queue.reopen();
    }

    /// A deployment closes all of its logs at once, through [`AuditHistory::close`].
    #[cfg(test)]
    pub(crate) async fn close(&self) -> u64 {
        self.queue.close(&self.tally).await
    }
}

impl Drop for AuditLog {
    fn drop(&mut self) {
        self.queue.leave();
    }
}
