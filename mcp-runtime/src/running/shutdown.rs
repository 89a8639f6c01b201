//! What a shutdown has left undone.

use std::fmt::{self, Display};

use crate::text::count;

/// A shutdown did not finish its work. The text has a line for each thing that was left.
///
/// ```
/// async fn stop(deployment: &mcp_runtime::Deployment) {
///     if let Err(error) = deployment.try_shutdown().await {
///         eprintln!("{} calls were still running", error.unfinished_calls());
///     }
/// }
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ShutdownError(Vec<Leftover>);

#[derive(Clone, Debug, PartialEq, Eq)]
struct Leftover {
    deployment: String,
    /// How many methods still ran when time was up. `Some(0)` if only their results were still on
    /// their way to the store, and `None` if everything had ended.
    running: Option<usize>,
    lost_lines: u64,
}

impl ShutdownError {
    pub(super) fn check(deployment: &str, running: Option<usize>, lost_lines: u64) -> Result<(), Self> {
        if running.is_none() && lost_lines == 0 {
            return Ok(());
        }
        Err(Self(vec![Leftover { deployment: deployment.to_owned(), running, lost_lines }]))
    }

    /// The shutdowns of several deployments, as one.
    pub(crate) fn join(results: impl IntoIterator<Item = Result<(), Self>>) -> Result<(), Self> {
        let leftovers: Vec<_> =
            results.into_iter().filter_map(Result::err).flat_map(|error| error.0).collect();
        if leftovers.is_empty() { Ok(()) } else { Err(Self(leftovers)) }
    }

    /// Whether any call was cut off, and not only an audit line lost.
    pub(crate) fn has_unfinished_work(&self) -> bool {
        self.0.iter().any(|leftover| leftover.running.is_some())
    }

    /// How many calls were still running. Writes among them may or may not have taken effect.
    pub fn unfinished_calls(&self) -> usize {
        self.0.iter().filter_map(|leftover| leftover.running).sum()
    }

    /// How many lines never reached the audit log.
    pub fn lost_audit_lines(&self) -> u64 {
        self.0.iter().map(|leftover| leftover.lost_lines).sum()
    }
}

impl Display for ShutdownError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut lines = Vec::new();
        for Leftover { deployment, running, lost_lines } in &self.0 {
            lines.extend(running.map(|calls| match calls {
                0 => format!("`{deployment}` stopped before every result was stored; see `shutdown_timeout`"),
                _ => format!(
                    "`{deployment}` stopped with {} unfinished; see `shutdown_timeout`",
                    count(calls, "call")
                ),
            }));
            if *lost_lines > 0 {
                lines.push(format!("the audit log lost {} of `{deployment}`", count(*lost_lines, "line")));
            }
        }
        f.write_str(&lines.join("\n"))
    }
}

impl std::error::Error for ShutdownError {}
