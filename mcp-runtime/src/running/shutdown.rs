//! What a shutdown has left undone.

use std::fmt::{self, Display};

use crate::text::count;

/// A shutdown did not finish its work. The text has a line for each thing that was left.
///
/// ```
/// # use tower::ServiceExt;
/// # static STARTED: tokio::sync::Notify = tokio::sync::Notify::const_new();
/// # struct Orders;
/// # #[mcp_runtime::mcp_api(include_in_mcp)]
/// # impl Orders {
/// #     #[mcp_tool]
/// #     async fn ship() { STARTED.notify_one(); std::future::pending::<()>().await; }
/// # }
/// # #[tokio::main] async fn main() -> Result<(), mcp_runtime::BoxError> {
/// # let folder = tempfile::tempdir()?;
/// # let config = folder.path().join("mcp.toml");
/// # let shop = "deployments.shop = { apis = ['*'], auth = 'none', shutdown_timeout = '1ms' }";
/// # std::fs::write(&config, shop)?;
/// # let deployment = mcp_runtime::App::new("shop", "1.0.0").api(Orders).load(&config, "shop").await?;
/// # let call = r#"{"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": "ship"}}"#;
/// # let request = http::Request::post("http://localhost/mcp").header("content-type", "application/json");
/// # tokio::spawn(deployment.router().oneshot(request.body(call.to_owned())?));
/// # tokio::time::timeout(std::time::Duration::from_secs(60), STARTED.notified()).await?;
/// // One write is running, and never ends.
/// let error = deployment.try_shutdown().await.unwrap_err();
/// assert_eq!((error.unfinished_calls(), error.lost_audit_lines()), (1, 0));
/// assert_eq!(error.to_string(), "`shop` stopped with 1 call unfinished; see `shutdown_timeout`");
/// # Ok(()) }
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
