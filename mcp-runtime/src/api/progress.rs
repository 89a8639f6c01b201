//! Tells the client how far a call has come.

use tokio::sync::broadcast;
use tokio::sync::broadcast::error::{RecvError, TryRecvError};

/// Reports progress to a client that asked for it. Never waits, so blocking methods can use it.
#[derive(Clone, Debug, Default)]
pub struct Progress(Option<broadcast::Sender<Report>>);

#[derive(Clone, Debug)]
pub struct Report {
    pub done: u64,
    pub total: Option<u64>,
    pub message: Option<String>,
}

pub struct Reports(broadcast::Receiver<Report>);

impl Progress {
    /// Reports that a client has not taken yet; beyond that, the oldest are dropped.
    pub(crate) const BACKLOG: usize = 64;

    /// Reports to nobody, for direct calls.
    pub fn new() -> Self {
        Self::default()
    }

    pub(crate) fn channel() -> (Self, Reports) {
        let (sender, receiver) = broadcast::channel(Self::BACKLOG);
        (Self(Some(sender)), Reports(receiver))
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
            sender.send(report).ok();
        }
    }
}

impl Reports {
    /// `None` once no more can come.
    pub async fn next(&mut self) -> Option<Report> {
        loop {
            match self.0.recv().await {
                Err(RecvError::Lagged(_)) => {}
                received => return received.ok(),
            }
        }
    }

    /// Those that wait now.
    pub fn waiting(&mut self) -> impl Iterator<Item = Report> {
        let received = (0..=Progress::BACKLOG).map(|_| self.0.try_recv());
        received.take_while(|received| matches!(received, Ok(_) | Err(TryRecvError::Lagged(_)))).flatten()
    }
}
