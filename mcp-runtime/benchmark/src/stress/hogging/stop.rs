//! The end of each case: the server has survived it, and obeys SIGTERM.

use std::thread::sleep;
use std::time::{Duration, Instant};

use anyhow::{Context, bail, ensure};

use crate::process::Server;

/// The config of a server that is stopped by [`Stop::Waiting`].
pub(super) const SHORT_SHUTDOWN: &str = "shutdown_timeout = \"1s\"\n";
const PATIENCE: Duration = Duration::from_secs(10);

/// What the server has left to do when the signal comes, which decides how long its exit may take.
#[derive(Clone, Copy)]
pub(super) enum Stop {
    /// Nothing. Work that went on after its request was refused would show here.
    Idle,
    /// It waits for calls or readers. The book gives it `shutdown_timeout`, two seconds for the audit
    /// log, two for the last answers and one for stderr.
    Waiting,
    /// It waits as above, with the default `shutdown_timeout`, until a second signal ends the wait.
    SecondSignal,
}

/// The time from the last SIGTERM to the end of the process.
pub(crate) struct Exit {
    pub took: Duration,
    pub limit: Duration,
}

impl Stop {
    pub(super) fn apply(self, server: &mut Server) -> anyhow::Result<Exit> {
        let seconds = match self {
            Self::Idle => 1,
            Self::Waiting => 1 + 2 + 2 + 1,
            Self::SecondSignal => {
                server.terminate()?;
                // Signals that come together can be delivered as one.
                sleep(Duration::from_millis(200));
                1
            }
        };
        server.terminate()?;
        let started = Instant::now();
        let status = server.wait(PATIENCE)?;
        let status = status.with_context(|| format!("the server still runs {PATIENCE:?} after SIGTERM"))?;
        ensure!(matches!(status.code(), Some(0 | 1)), "SIGTERM ended the server with {status}");
        Ok(Exit { took: started.elapsed(), limit: Duration::from_secs(seconds) })
    }
}

/// Passes on a case's result, unless the server has ended, which is then the cause of any other error.
pub(super) fn unless_ended<T>(server: &mut Server, result: anyhow::Result<T>) -> anyhow::Result<T> {
    // A process that aborts closes its connections a moment before it can be seen to have ended.
    let patience = if result.is_ok() { Duration::ZERO } else { Duration::from_secs(1) };
    if let Some(status) = server.wait(patience)? {
        bail!("the server has ended, with {status}");
    }
    result
}
