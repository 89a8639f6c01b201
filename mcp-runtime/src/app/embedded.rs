//! A deployment inside a host's own service.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use prometheus_client::encoding::text::encode;
use prometheus_client::registry::Registry;
use tokio::sync::Mutex;

use super::App;
use super::error::LoadError;
use crate::api::BoxError;
use crate::deployment::hidden_errors;
use crate::metrics::Metrics;
use crate::running::{
    Application, Plan, Purpose, Reloaded, RunningDeployment, ShutdownError, StartError, reload,
};
use crate::slow_io::on_thread;
use crate::transport::mcp::stdio;
use crate::transport::routes::DeploymentRoutes;

/// One loaded deployment. It installs no subscriber, signal handler or fallback route.
///
/// ```no_run
/// # struct Greeter;
/// # #[mcp_runtime::mcp_api(include_in_mcp)]
/// # impl Greeter {
/// #     #[mcp_tool(read_only)]
/// #     fn greet(name: &str) -> String { format!("Hello, {name}!") }
/// # }
/// # #[tokio::main] async fn main() -> Result<(), mcp_runtime::BoxError> {
/// let app = mcp_runtime::App::new("hello", "1.0.0").api(Greeter);
/// let deployment = app.load("mcp.toml", "support").await?;
///
/// let listener = tokio::net::TcpListener::bind("127.0.0.1:3000").await?;
/// axum::serve(listener, deployment.router()).await?;
/// deployment.shutdown().await;
/// # Ok(()) }
/// ```
#[derive(Clone)]
pub struct Deployment {
    pub(super) running: Arc<RunningDeployment>,
    source: Arc<Source>,
    metrics: Arc<Registry>,
}

/// What a deployment was loaded from, and is reloaded from.
struct Source {
    application: Application,
    config: PathBuf,
    /// Held through a reload, so that an earlier reading of the file never replaces a later one.
    turn: Mutex<()>,
}

impl App {
    /// Checks the config file, and builds the objects of the deployment `name`.
    pub async fn load(&self, config: impl AsRef<Path>, name: &str) -> Result<Deployment, LoadError> {
        let table = Plan::new(&self.inner, Some(config.as_ref())).take_one(name, Purpose::Embedded)?;
        for warning in hidden_errors::warnings(std::slice::from_ref(&table)) {
            tracing::warn!(deployment = name, "{warning}");
        }
        let running = Box::pin(self.inner.start(table, Purpose::Embedded, false)).await.map_err(LoadError)?;
        let mut metrics = Registry::default();
        running.current().pipeline.shared.metrics.get_or_init(|| Metrics::new(&mut metrics));
        let source = Source {
            application: self.inner.clone(),
            config: config.as_ref().to_owned(),
            turn: Mutex::new(()),
        };
        Ok(Deployment { running, source: Arc::new(source), metrics: Arc::new(metrics) })
    }
}

impl Deployment {
    /// The routes at the deployment's `path`, with its guards, to merge into the host's router.
    /// With `approvals` in the config, they include `{path}/approvals` and the paths below it.
    ///
    /// `allowed_ips` needs the host to serve with `into_make_service_with_connect_info::<SocketAddr>`.
    ///
    /// ```
    /// # use axum::{Router, body::to_bytes, http::Request, routing::get};
    /// # use tower::ServiceExt;
    /// # struct Greeter;
    /// # #[mcp_runtime::mcp_api(include_in_mcp)]
    /// # impl Greeter {
    /// #     #[mcp_tool(read_only)]
    /// #     fn greet(name: &str) -> String { format!("Hello, {name}!") }
    /// # }
    /// # #[tokio::main] async fn main() -> Result<(), mcp_runtime::BoxError> {
    /// # let folder = tempfile::tempdir()?;
    /// # let config = folder.path().join("mcp.toml");
    /// # std::fs::write(&config, "deployments.support = { apis = ['*'], auth = 'none' }")?;
    /// # let app = mcp_runtime::App::new("hello", "1.0.0").api(Greeter);
    /// let deployment = app.load(&config, "support").await?;
    /// let host = Router::new().route("/", get(async || "Welcome")).merge(deployment.router());
    ///
    /// let call = r#"{"jsonrpc": "2.0", "id": 1, "method": "tools/call",
    ///     "params": {"name": "greet", "arguments": {"name": "Ann"}}}"#;
    /// let request = Request::post("http://localhost/mcp").header("content-type", "application/json");
    /// let response = host.oneshot(request.body(call.to_owned())?).await?;
    /// assert!(str::from_utf8(&to_bytes(response.into_body(), 4096).await?)?.contains("Hello, Ann!"));
    ///
    /// let counted = r#"mcp_calls_total{deployment="support",tool="greet",outcome="ok"} 1"#;
    /// assert!(deployment.metrics().contains(counted));
    /// deployment.shutdown().await;
    /// # Ok(()) }
    /// ```
    pub fn router(&self) -> axum::Router {
        DeploymentRoutes::new(&self.running, true).into_router()
    }

    /// Serves over stdin and stdout until the input ends and the last request is answered.
    /// From here on `println!` goes to stderr.
    ///
    /// It fails if answers are still missing `shutdown_timeout` after the input has ended.
    ///
    /// ```no_run
    /// # async fn serve(app: mcp_runtime::App) -> Result<(), mcp_runtime::BoxError> {
    /// let deployment = app.load("mcp.toml", "support").await?;
    /// let served = deployment.stdio().await;
    /// deployment.shutdown().await;
    /// served?;
    /// # Ok(()) }
    /// ```
    pub async fn stdio(&self) -> std::io::Result<()> {
        stdio::serve(self.running.clone(), std::io::stdin(), stdio::take_stdout()?).await?.result
    }

    /// Reads the config file again and applies it, or fails and changes nothing. It also reopens the
    /// audit log, for one that has been rotated.
    ///
    /// From the first reload on, clients can subscribe to changes of the lists. Those streams stay open
    /// until [`shutdown`](Self::shutdown), so call that before you wait for the host's connections to end.
    ///
    /// ```
    /// # struct Greeter;
    /// # #[mcp_runtime::mcp_api(include_in_mcp)]
    /// # impl Greeter {
    /// #     #[mcp_tool(read_only)]
    /// #     fn greet(name: &str) -> String { format!("Hello, {name}!") }
    /// # }
    /// # #[tokio::main] async fn main() -> Result<(), mcp_runtime::BoxError> {
    /// # let folder = tempfile::tempdir()?;
    /// # let config = folder.path().join("mcp.toml");
    /// # std::fs::write(&config, "deployments.support = { apis = ['*'], auth = 'none' }")?;
    /// # let app = mcp_runtime::App::new("hello", "1.0.0").api(Greeter);
    /// let deployment = app.load(&config, "support").await?;
    ///
    /// std::fs::write(&config, "deployments.support = { apis = ['Greeter'], auth = 'host' }")?;
    /// deployment.reload().await?;
    ///
    /// std::fs::write(&config, "deployments.support = { apis = ['Greter'], auth = 'host' }")?;
    /// assert!(deployment.reload().await.unwrap_err().to_string().contains("Greter"));
    /// # Ok(()) }
    /// ```
    pub async fn reload(&self) -> Result<(), LoadError> {
        let Source { application, config, turn } = &*self.source;
        let _turn = turn.lock().await;
        let current = self.running.current();
        let name = &current.config().name;
        current.pipeline.audit_log().inspect(|audit| audit.reopen());

        let source = self.source.clone();
        let plan = on_thread(move || Plan::new(&source.application, Some(&source.config))).await;
        let failed = |error: std::io::Error| StartError::Failed {
            deployment: name.clone(),
            reason: error.to_string(),
        };
        let table = plan.map_err(failed).map_err(LoadError)?.take_one(name, Purpose::Embedded)?;
        let running = std::slice::from_ref(&self.running);
        let reloaded =
            reload(application, running, vec![table], Purpose::Embedded, config).await.map_err(LoadError)?;
        self.running.expect_reloads();
        if reloaded.iter().any(Reloaded::has_dropped_credentials) {
            tracing::warn!(deployment = name, "the deployment no longer asks for credentials");
        }
        Ok(())
    }

    /// Its metrics since it was loaded, in the text format that Prometheus reads.
    /// [`router`](Self::router) has an example.
    pub fn metrics(&self) -> String {
        let mut text = String::new();
        // Writing to a `String` cannot fail.
        encode(&mut text, &self.metrics).ok();
        text
    }

    /// Its one value of type `T`, which its builders and its calls get too. The first to ask makes it.
    ///
    /// ```
    /// # struct Greeter;
    /// # #[mcp_runtime::mcp_api(include_in_mcp)]
    /// # impl Greeter {
    /// #     #[mcp_tool(read_only)]
    /// #     fn greet(name: &str) -> String { format!("Hello, {name}!") }
    /// # }
    /// # #[tokio::main] async fn main() -> Result<(), mcp_runtime::BoxError> {
    /// # let folder = tempfile::tempdir()?;
    /// # let config = folder.path().join("mcp.toml");
    /// # std::fs::write(&config, "deployments.support = { apis = ['*'], auth = 'none' }")?;
    /// #[derive(Clone)]
    /// struct Pool(&'static str);
    ///
    /// let app = mcp_runtime::App::new("hello", "1.0.0").api_with(async |deployment| {
    ///     deployment.shared(async || Ok(Pool("the builder's"))).await?;
    ///     Ok(Greeter)
    /// });
    /// let deployment = app.load(&config, "support").await?;
    /// let pool = deployment.shared(async || Ok(Pool("the host's"))).await?;
    /// assert_eq!(pool.0, "the builder's");
    /// # Ok(()) }
    /// ```
    pub async fn shared<T, Made>(&self, make: impl FnOnce() -> Made) -> Result<T, BoxError>
    where
        T: Clone + Send + 'static,
        Made: Future<Output = Result<T, BoxError>>,
    {
        self.running.current().pipeline.shared.info.shared_in_turn(make).await
    }

    /// Refuses further calls, waits up to `shutdown_timeout` for those that run, and syncs the audit log.
    ///
    /// It fails if calls are still running then, or if lines of the audit log were lost.
    /// [`ShutdownError`] has an example.
    pub async fn try_shutdown(&self) -> Result<(), ShutdownError> {
        self.running.drain(self.running.shutdown_deadline()).await
    }

    /// As [`try_shutdown`](Self::try_shutdown), but what is left undone is only logged.
    pub async fn shutdown(&self) {
        if let Err(error) = self.try_shutdown().await {
            tracing::error!(error = ?error.to_string(), "the shutdown did not finish");
        }
    }
}

impl std::fmt::Debug for Deployment {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Deployment")
            .field("name", &self.running.current().config().name)
            .finish_non_exhaustive()
    }
}
