//! Bounded waits for work that another thread does on a file.
//!
//! A call on a file can take for ever, as on a mount whose server is gone, and it cannot be
//! cancelled. Tokio's blocking pool is no place for it either, because the runtime waits for that
//! pool before the process can exit. So such calls run on plain threads, and whoever needs their
//! result waits with one of these functions.

use std::io;
use std::pin::pin;
use std::sync::mpsc;
use std::time::{Duration, Instant};

use futures_util::FutureExt;
use tokio::sync::Semaphore;

use crate::deadline::within;

/// Bounds the threads that [`run_within`] leaves behind when it is tried again and again.
static THREADS: Semaphore = Semaphore::const_new(256);

/// Waits for `signal`, which another thread brings about. `None` if that takes longer than `limit`.
///
/// The limit is in real time. An application's test may have paused Tokio's clock, which then jumps
/// to the end of any timeout without giving the thread a chance.
pub(crate) async fn wait_for_thread<F: Future>(limit: Duration, signal: F) -> Option<F::Output> {
    let started = Instant::now();
    let mut signal = pin!(signal);
    let mut output = within(limit, signal.as_mut()).await;
    while output.is_none() && started.elapsed() < limit {
        tokio::task::yield_now().await;
        output = signal.as_mut().now_or_never();
    }
    output
}

/// Runs `work` on a new thread, and blocks for at most `limit`. This is for starting and reloading,
/// and never for a request.
pub(crate) fn run_within<T: Send + 'static>(
    limit: Duration,
    work: impl FnOnce() -> T + Send + 'static,
) -> io::Result<T> {
    let timed_out = || {
        let limit = humantime::format_duration(limit);
        io::Error::new(io::ErrorKind::TimedOut, format!("the file system did not answer within {limit}"))
    };
    let permit = THREADS.try_acquire().map_err(|_| timed_out())?;
    let (sender, result) = mpsc::channel();
    std::thread::Builder::new().name("mcp-open".to_owned()).spawn(move || {
        sender.send(work()).ok();
        drop(permit);
    })?;
    result.recv_timeout(limit).map_err(|_| timed_out())
}

/// Runs `work` on a new thread, and waits for it without holding up any other task.
pub(crate) async fn on_thread<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> io::Result<T> {
    let (sender, result) = tokio::sync::oneshot::channel();
    let runtime = tokio::runtime::Handle::try_current();
    std::thread::Builder::new().name("mcp-open".to_owned()).spawn(move || {
        // The work may look at Tokio's clock, which is the runtime's own.
        let _runtime = runtime.as_ref().map(tokio::runtime::Handle::enter);
        sender.send(work()).ok();
    })?;
    result.await.map_err(|_| io::Error::other("the thread that was to open a file has panicked"))
}

/// Whether `path` names a pipe, whose opening waits until a process holds the other end.
pub(crate) fn is_pipe(path: &std::path::Path) -> bool {
    cfg_select! {
        unix => path.metadata().is_ok_and(|file| std::os::unix::fs::FileTypeExt::is_fifo(&file.file_type())),
        _ => path.starts_with(r"\\.\pipe"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn work_that_never_ends_is_left_behind() {
        let (_open, never) = mpsc::channel::<()>();
        let error = run_within(Duration::from_millis(1), move || never.recv()).unwrap_err();
        assert_eq!(error.kind(), io::ErrorKind::TimedOut);
        assert_eq!(run_within(Duration::from_mins(1), || 7).unwrap(), 7);
    }
}
