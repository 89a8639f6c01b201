//! Tells the client how far a call has come.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex, PoisonError};

use tokio::sync::Notify;

/// How many reports wait for a client that has not taken them yet. Beyond that, the oldest are dropped.
const BACKLOG: usize = 64;

/// Reports progress to a client that asked for it. Never waits, so blocking methods can use it.
///
/// ```
/// # use mcp_runtime::{App, mcp_api};
/// # use tower::ServiceExt;
/// use mcp_runtime::{Progress, mcp_tool};
///
/// /// Closes the books of each month.
/// #[mcp_tool(long_running)]
/// fn close_year(#[mcp(inject)] progress: &Progress) {
///     progress.report(0, 12);
///     for month in 1..=12 {
///         progress.report_with(month, 12, format!("closed month {month}"));
///     }
/// }
/// # #[mcp_api(include_in_mcp, functions(close_year))] struct Books;
///
/// # #[tokio::main] async fn main() -> Result<(), mcp_runtime::BoxError> {
/// // A direct call reports to nobody.
/// close_year(&Progress::new());
///
/// # let folder = tempfile::tempdir()?;
/// # let config = folder.path().join("mcp.toml");
/// # std::fs::write(&config, "deployments.books = { apis = ['*'], auth = 'none', store = 'memory' }")?;
/// # let deployment = App::new("books", "1.0.0").api(Books).load(&config, "books").await?;
/// # let call = r#"{"jsonrpc": "2.0", "id": 1, "method": "tools/call",
/// #     "params": {"name": "close_year", "_meta": {"progressToken": 1}}}"#;
/// # let request = http::Request::post("http://localhost/mcp").header("content-type", "application/json");
/// # let request = request.header("accept", "text/event-stream").body(call.to_owned())?;
/// # let body = deployment.router().oneshot(request).await?.into_body();
/// # let events = String::from_utf8(axum::body::to_bytes(body, usize::MAX).await?.into())?;
/// // A client that sends a `progressToken` gets the reports among the events of its response.
/// assert!(events.contains(r#""progress":0.0"#) && events.contains("closed month 12"));
/// # Ok(()) }
/// ```
#[derive(Clone, Debug, Default)]
pub struct Progress(Option<Arc<Reports>>);

/// The reports that nobody has taken yet. A transport takes them, and a task reads the latest.
#[derive(Debug, Default)]
struct Reports {
    waiting: Mutex<VecDeque<Report>>,
    /// The newest of those that were taken. It is locked only while `waiting` is.
    last_taken: Mutex<Option<Report>>,
    arrived: Notify,
}

/// A task's record in the store holds it under these names.
#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub(crate) struct Report {
    pub done: u64,
    pub total: Option<u64>,
    pub message: Option<String>,
}

impl Progress {
    /// Reports to nobody, for direct calls.
    pub fn new() -> Self {
        Self::default()
    }

    /// Says that `done` steps of `total` are finished. `done` must grow from report to report.
    pub fn report(&self, done: u64, total: impl Into<Option<u64>>) {
        self.send(Report { done, total: total.into(), message: None });
    }

    /// As [`report`](Self::report), with a line for the person who waits.
    pub fn report_with(&self, done: u64, total: impl Into<Option<u64>>, message: impl Into<String>) {
        self.send(Report { done, total: total.into(), message: Some(message.into()) });
    }

    pub(crate) fn send(&self, report: Report) {
        let Some(queue) = &self.0 else { return };
        let mut reports = queue.waiting.lock().unwrap_or_else(PoisonError::into_inner);
        if reports.len() == BACKLOG {
            reports.pop_front();
        }
        reports.push_back(report);
        queue.arrived.notify_one();
    }

    /// One whose reports are kept until they are taken, from it or from any clone.
    pub(crate) fn subscribed() -> Self {
        Self(Some(Arc::default()))
    }

    pub(crate) fn has_subscriber(&self) -> bool {
        self.0.is_some()
    }

    /// The reports that wait now, oldest first.
    pub(crate) fn take_reports(&self) -> VecDeque<Report> {
        let Some(queue) = &self.0 else { return VecDeque::new() };
        let mut reports = queue.waiting.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(newest) = reports.back() {
            *queue.last_taken.lock().unwrap_or_else(PoisonError::into_inner) = Some(newest.clone());
        }
        std::mem::take(&mut *reports)
    }

    /// The newest report, whether it has been taken or not.
    pub(crate) fn latest(&self) -> Option<Report> {
        let queue = self.0.as_ref()?;
        let reports = queue.waiting.lock().unwrap_or_else(PoisonError::into_inner);
        let taken = || queue.last_taken.lock().unwrap_or_else(PoisonError::into_inner).clone();
        reports.back().cloned().or_else(taken)
    }

    /// Waits until there may be reports to take. If nobody is subscribed, that is for ever.
    pub(crate) async fn reported(&self) {
        match &self.0 {
            Some(queue) => queue.arrived.notified().await,
            None => std::future::pending().await,
        }
    }
}
