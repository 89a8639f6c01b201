//! What a team's `main` calls: an [`App`] to register APIs with, and a `Deployment` to embed.
//!
//! These are the public faces of `running/`, which does the work. They add no behaviour of their own,
//! so an embedded deployment and one under `serve` cannot come to differ.

pub(crate) mod embedded;
pub(crate) mod error;
mod provide;
mod service;
#[cfg(all(test, feature = "redis"))]
mod tests;

use std::sync::Arc;

use crate::api::context::Call;
use crate::api::error::ToolError;
use crate::api::generated::block::Api;
use crate::api::intercept::Interceptor;
use crate::api::settings::DeploymentInfo;
use crate::api::{BoxError, BoxFuture};
use crate::deployment::registry::{ObjectSource, Registry};
use crate::running::Application;

/// An application: every API that it can serve. The config says which of them a deployment does.
///
/// ```no_run
/// # struct Greeter;
/// # #[mcp_runtime::mcp_api(include_in_mcp)]
/// # impl Greeter {
/// #     #[mcp_tool(read_only)]
/// #     fn greet(name: &str) -> String { format!("Hello, {name}!") }
/// # }
/// #[tokio::main]
/// async fn main() -> std::process::ExitCode {
///     mcp_runtime::App::new("hello", "1.0.0").api(Greeter).run().await
/// }
/// ```
#[derive(Clone)]
#[must_use]
pub struct App {
    pub(crate) inner: Application,
}

impl App {
    /// Clients are told this name and version.
    pub fn new(name: impl Into<String>, version: impl Into<String>) -> Self {
        let name = name.into();
        let version = version.into();
        Self { inner: Application { name, version, registry: Registry::default(), interceptors: Vec::new() } }
    }

    /// Adds a value or an `Arc`, which all deployments share.
    pub fn api<How>(mut self, api: impl Api<How>) -> Self {
        self.inner.registry.add(api);
        self
    }

    /// Adds an object that is built once for each served deployment that exposes it.
    ///
    /// ```
    /// # use mcp_runtime::{App, mcp_api, testing::Client};
    /// # use serde_json::json;
    /// struct Reports { region: String }
    /// # #[mcp_api(include_in_mcp)] impl Reports { #[mcp_tool] fn region(&self) -> &str { &self.region } }
    ///
    /// # #[tokio::main] async fn main() -> Result<(), mcp_runtime::BoxError> {
    /// let app = App::new("reports", "1.0.0")
    ///     .api_with(async |deployment| Ok(Reports { region: deployment.settings().get("region")? }));
    ///
    /// # let folder = tempfile::tempdir()?;
    /// # let config = folder.path().join("mcp.toml");
    /// std::fs::write(&config, "deployments.europe = { apis = ['Reports'], settings.region = 'eu' }")?;
    /// let client = Client::load(&app, &config, "europe").await?;
    /// assert_eq!(client.call::<String>("region", json!({})).await?, "eu");
    /// # Ok(()) }
    /// ```
    pub fn api_with<A: Api<How>, How, Made>(
        mut self,
        build: impl FnOnce(DeploymentInfo) -> Made + Clone + Send + 'static,
    ) -> Self
    where
        Made: Future<Output = Result<A, BoxError>> + Send + 'static,
    {
        self.inner.registry.add_with(build);
        self
    }

    /// Adds an object that is built for each call, once its caller and its arguments have been checked.
    /// An error refuses the call.
    ///
    /// ```
    /// # use mcp_runtime::{App, Caller, mcp_api, testing::Client};
    /// # use serde_json::json;
    /// struct Orders { tenant: String }
    /// # #[mcp_api(include_in_mcp)] impl Orders { #[mcp_tool] fn tenant(&self) -> &str { &self.tenant } }
    ///
    /// # #[tokio::main] async fn main() -> Result<(), mcp_runtime::BoxError> {
    /// let app = App::new("orders", "1.0.0").api_per_call(async |call| {
    ///     let tenant = call.caller().tenant().ok_or("sign in with your company's account")?;
    ///     Ok(Orders { tenant: tenant.to_owned() })
    /// });
    /// let ada = Client::new(&app).await?.with_caller(Caller::new("ada").with_tenant("acme"));
    /// assert_eq!(ada.call::<String>("tenant", json!({})).await?, "acme");
    /// # Ok(()) }
    /// ```
    pub fn api_per_call<A: Api<How>, How, Build>(mut self, build: Build) -> Self
    where
        Build: AsyncFnOnce(&Call) -> Result<A, ToolError> + Clone + Send + Sync + 'static,
        Build: for<'call> SendBuilder<'call, Result<A, ToolError>>,
    {
        let source = ObjectSource::PerCall(Arc::new(move |call| {
            let made = build.clone().start(call);
            Box::pin(async { made.await.map(A::into_object) })
        }));
        self.inner.registry.add_source(A::blocks(), source);
        self
    }

    /// Adds a step before, around and after every call. [`Interceptor`] has an example.
    pub fn intercept(mut self, interceptor: impl Interceptor) -> Self {
        self.inner.interceptors.push(Arc::new(interceptor));
        self
    }
}

/// A builder whose future can move between threads, which a bound on `AsyncFnOnce` cannot ask for.
#[doc(hidden)]
pub trait SendBuilder<'call, Output> {
    fn start(self, call: &'call Call) -> BoxFuture<'call, Output>;
}

impl<'call, Output, Build, Made> SendBuilder<'call, Output> for Build
where
    Build: FnOnce(&'call Call) -> Made,
    Made: Future<Output = Output> + Send + 'call,
{
    fn start(self, call: &'call Call) -> BoxFuture<'call, Output> {
        Box::pin(self(call))
    }
}

impl std::fmt::Debug for App {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("App")
            .field("name", &self.inner.name)
            .field("version", &self.inner.version)
            .finish_non_exhaustive()
    }
}
