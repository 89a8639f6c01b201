//! Tells the client how far a call has come.

use tokio::sync::mpsc;

/// Reports progress to a client that asked for it. Never waits, so blocking methods can use it.
#[derive(Clone, Debug, Default)]
pub struct Progress(Option<mpsc::Sender<Report>>);

#[derive(Debug)]
pub struct Report {
    pub done: u64,
    pub total: Option<u64>,
    pub message: Option<String>,
}

impl Progress {
    /// Reports that a client has not taken yet; further ones are dropped.
    const BACKLOG: usize = 64;

    /// Reports to nobody, for direct calls.
    pub fn new() -> Self {
        Self::default()
    }

    pub(crate) fn channel() -> (Self, mpsc::Receiver<Report>) {
        let (sender, receiver) = mpsc::channel(Self::BACKLOG);
        (Self(Some(sender)), receiver)
    }

    /// Says that `done` steps of `total` are finished. `done` must grow from report to report.
    pub fn report(&self, done: u64, total: impl Into<Option<u64>>) {
        self.send(Report { done, total: total.into(), message: None });
    }

    /// As [`report`](Self::report), with a line for the person who waits.
    pub fn report_with(&self, done: u64, total: impl Into<Option<u64>>, message: impl Into<String>) {
        self.send(Report { done, total: total.into(), message: Some(message.into()) });
    }

    fn send(&self, report: Report) {
        if let Some(sender) = &self.0 {
            sender.try_send(report).ok();
        }
    }
}
