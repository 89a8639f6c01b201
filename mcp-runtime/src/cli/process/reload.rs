//! Watches the config file, and says what became of each attempt to apply it.

use std::convert::Infallible;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use tokio::sync::Notify;
use tokio::time::Instant;

use crate::cli::invocation::Invocation;
use crate::cli::output::{say, say_error_lines};
use crate::config::problem::Problems;
use crate::deployment::table::Table;
use crate::running::{Plan, Purpose, RunningDeployment, StartError, reload};
use crate::slow_io::on_thread;

/// The file's text is compared, and not its time, so that a swapped link or folder is seen too.
const LOOK_EVERY: Duration = Duration::from_millis(500);

/// A sound config that could not be applied is tried again after a pause, which doubles up to this.
const LONGEST_PAUSE: Duration = Duration::from_secs(8);

/// Keeps the served deployments up to date with the config file.
pub(crate) struct Reloader<'a> {
    pub invocation: &'a Invocation,
    pub purpose: Purpose,
    /// Takes the served deployments from a plan, as at start-up.
    pub choose: &'a (dyn Fn(Plan) -> Result<Vec<Table>, Problems> + Sync),
    /// The text that was last tried, which at first is the one that the process started with.
    pub text: Option<String>,
}

/// A config that is sound, but names something that has failed, such as a half-written key file.
struct Postponed {
    reason: String,
    pause: Duration,
    due: Instant,
}

impl Reloader<'_> {
    /// Reloads when the file has changed, when a postponed try is due, and when it is `asked` to.
    pub(crate) async fn watch(
        mut self,
        deployments: &[Arc<RunningDeployment>],
        asked: &Notify,
    ) -> Infallible {
        let Some(file) = self.invocation.file.as_deref() else { return std::future::pending().await };
        let mut last_seen = self.text.clone();
        let mut postponed: Option<Postponed> = None;
        loop {
            let is_asked = tokio::time::timeout(LOOK_EVERY, asked.notified()).await.is_ok();
            let path = file.to_owned();
            let seen = on_thread(move || crate::config::read(&path).ok()).await.ok().flatten();
            // Half a file can be a valid one that lacks an `exclude`, so the text has to stand still.
            let has_changed = seen != self.text && seen == last_seen;
            let is_due =
                seen == self.text && postponed.as_ref().is_some_and(|again| again.due <= Instant::now());
            if is_asked || has_changed || is_due {
                let application = self.invocation.app.clone();
                let path = file.to_owned();
                let plan = on_thread(move || Plan::new(&application, Some(&path))).await;
                // The plan has read the file again, and may have caught it in the middle of a change.
                if let Some(plan) = plan.ok().filter(|plan| is_asked || plan.text == seen) {
                    self.text.clone_from(&plan.text);
                    let earlier = postponed.take().filter(|_| !is_asked && !has_changed);
                    if let Err(error) = self.apply(plan, deployments, file).await {
                        postponed = report(&error, earlier);
                    }
                }
            }
            last_seen = seen;
        }
    }

    async fn apply(
        &self,
        plan: Plan,
        deployments: &[Arc<RunningDeployment>],
        file: &Path,
    ) -> Result<(), StartError> {
        let tables = (self.choose)(plan)?;
        for reloaded in reload(&self.invocation.app, deployments, tables, self.purpose, file).await? {
            let new = reloaded.new.config();
            if reloaded.has_dropped_credentials() {
                say(format_args!("warning: `{}` no longer asks for credentials", new.name));
            }
            say(format_args!("{}: reloaded ({})", new.name, reloaded.new.pipeline.table.counted(|_| true)));
        }
        Ok(())
    }
}

/// Says why a reload has failed, unless the `earlier` try of the same text has said the same.
/// Gives the next try, if there is to be one.
fn report(error: &StartError, earlier: Option<Postponed>) -> Option<Postponed> {
    let reason = error.to_string();
    let can_pass = match error {
        StartError::Failed { .. } => true,
        StartError::Config(_) => false,
    };
    if earlier.as_ref().is_none_or(|earlier| earlier.reason != reason) {
        say_error_lines(&reason);
        let outlook = if can_pass { "; it will be tried again" } else { "" };
        say(format_args!("the config was not reloaded, and the earlier one stays{outlook}"));
    }
    let pause = earlier.map_or(LOOK_EVERY, |earlier| LONGEST_PAUSE.min(earlier.pause * 2));
    can_pass.then(|| Postponed { reason, pause, due: Instant::now() + pause })
}
