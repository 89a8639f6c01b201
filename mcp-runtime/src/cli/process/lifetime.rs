//! A served process from start-up to exit: it reloads until it is told to stop, and then shuts down.

use std::sync::Arc;
use std::time::Duration;

use futures_util::future::join_all;
use tokio::sync::Notify;
use tokio::time::Instant;

use super::reload::Reloader;
use super::signals::{Signal, Signals};
use crate::running::{RunningDeployment, ShutdownError};

/// After the last call has ended, the time that its answer has to reach a slow client.
const LINGER: Duration = Duration::from_secs(2);

/// The deployments that a process serves, and the signals that tell it what to do with them.
pub(crate) struct Lifetime<'a> {
    deployments: &'a [Arc<RunningDeployment>],
    signals: Signals,
}

impl<'a> Lifetime<'a> {
    /// From here on, signals no longer end the process by themselves.
    pub(crate) fn begin(deployments: &'a [Arc<RunningDeployment>]) -> std::io::Result<Self> {
        Ok(Self { deployments, signals: Signals::new()? })
    }

    /// Keeps the config up to date until a signal says to stop.
    pub(crate) async fn reload_until_stopped(&mut self, reloader: Reloader<'_>) {
        let deployments = self.deployments;
        let reload_asked = Notify::new();
        tokio::select! {
            () = self.stop_signal(|| reload_asked.notify_one()) => {}
            never = reloader.watch(deployments, &reload_asked) => match never {},
        }
    }

    /// Waits for any signal at all.
    pub(crate) async fn interrupted(&mut self) {
        self.signals.next().await;
    }

    /// Waits for the calls that run: until `deadline`, or by default for each deployment's
    /// `shutdown_timeout`. If time runs out or another signal comes, those that are left are abandoned.
    pub(crate) async fn shut_down(&mut self, deadline: Option<Instant>) -> Result<(), ShutdownError> {
        let deployments = self.deployments;
        let drains = deployments
            .iter()
            .map(|deployment| deployment.drain(deadline.unwrap_or_else(|| deployment.shutdown_deadline())));
        tokio::select! {
            drained = join_all(drains) => {
                let drained = ShutdownError::join(drained);
                if !drained.as_ref().is_err_and(ShutdownError::has_unfinished_work) {
                    return drained;
                }
            }
            () = self.stop_signal(|| ()) => {}
        }
        ShutdownError::join(join_all(deployments.iter().map(|deployment| deployment.abandon())).await)
    }

    /// Gives the last answers a moment to be delivered. Another signal to stop ends that at once.
    pub(crate) async fn linger(&mut self, delivering: impl Future) {
        tokio::select! {
            _ = tokio::time::timeout(LINGER, delivering) => {}
            () = self.stop_signal(|| ()) => {}
        }
    }

    /// Waits for a signal to stop. A signal to reload reopens the audit logs, and calls `on_reload`.
    async fn stop_signal(&mut self, on_reload: impl Fn()) {
        while self.signals.next().await == Signal::Reload {
            for deployment in self.deployments {
                deployment.current().pipeline.audit_log().inspect(|audit| audit.reopen());
            }
            on_reload();
        }
    }
}
