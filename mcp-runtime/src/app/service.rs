//! How an application's web handlers are reached.

use std::sync::Arc;

use http::request::Parts;

use super::App;
use crate::api::context::Call;
use crate::api::error::ToolError;
use crate::api::settings::DeploymentInfo;
use crate::api::{BoxError, BoxFuture};
use crate::deployment::registry::for_each_deployment;
use crate::service::{Address, ServiceSource};

impl App {
    /// Gives the router through which the tools with `handles` are reached, with all of its middleware.
    ///
    /// ```
    /// # use mcp_runtime::testing::Client;
    /// # use serde_json::json;
    /// use axum::extract::Path;
    /// use axum::{Router, routing::get};
    /// use mcp_runtime::{App, mcp_api, mcp_tool};
    ///
    /// /// Greets a person.
    /// #[mcp_tool(read_only, handles = "GET /greetings/{name}")]
    /// async fn greet(Path(name): Path<String>) -> String {
    ///     format!("Hello, {name}!")
    /// }
    ///
    /// #[mcp_api(include_in_mcp = true, functions(greet))]
    /// struct Greetings;
    ///
    /// # #[tokio::main] async fn main() -> Result<(), mcp_runtime::BoxError> {
    /// let router = Router::new().route("/greetings/{name}", get(greet));
    /// let client = Client::new(&App::new("hello", "1.0.0").api(Greetings).service(router)).await?;
    /// assert_eq!(client.call::<String>("greet", json!({ "name": "Ann" })).await?, "Hello, Ann!");
    /// # Ok(()) }
    /// ```
    pub fn service(self, router: axum::Router) -> Self {
        self.service_with(async |_| Ok(router))
    }

    /// As [`service`](Self::service), with a router that is built for each served deployment that exposes a
    /// handler. So `check` needs no database.
    ///
    /// ```
    /// # use axum::{Router, extract::State, routing::get};
    /// # use mcp_runtime::{App, mcp_api, mcp_tool, testing::Client};
    /// # use serde_json::json;
    /// #[mcp_tool(read_only, handles = "GET /site")]
    /// async fn site(State(name): State<String>) -> String {
    ///     name
    /// }
    /// # #[mcp_api(include_in_mcp, functions(site))] struct Blog;
    ///
    /// # #[tokio::main] async fn main() -> Result<(), mcp_runtime::BoxError> {
    /// let app = App::new("blog", "1.0.0").api(Blog).service_with(async |deployment| {
    ///     Ok(Router::new().route("/site", get(site)).with_state(deployment.name().to_owned()))
    /// });
    /// assert_eq!(Client::new(&app).await?.call::<String>("site", json!({})).await?, "default");
    /// # Ok(()) }
    /// ```
    pub fn service_with<Made>(
        mut self,
        build: impl FnOnce(DeploymentInfo) -> Made + Clone + Send + 'static,
    ) -> Self
    where
        Made: Future<Output = Result<axum::Router, BoxError>> + Send + 'static,
    {
        let build = for_each_deployment(build);
        let source = ServiceSource::Router(Arc::new(move |deployment| Box::pin(build(deployment))));
        self.inner.registry.set_service(Ok(source));
        self
    }

    /// As [`service`](Self::service), for a service that listens at a loopback address, such as
    /// `"http://127.0.0.1:8000"`. It suits actix-web, and an axum before 0.8.
    ///
    /// ```
    /// # use axum::{Router, routing::get};
    /// # use mcp_runtime::{App, mcp_api, mcp_tool, testing::Client};
    /// # use serde_json::json;
    /// #[mcp_tool(read_only, handles = "GET /motto")]
    /// async fn motto() -> String {
    ///     "Tea first.".to_owned()
    /// }
    /// # #[mcp_api(include_in_mcp, functions(motto))] struct Blog;
    ///
    /// # #[tokio::main] async fn main() -> Result<(), mcp_runtime::BoxError> {
    /// # let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await?;
    /// # let port = listener.local_addr()?.port();
    /// # tokio::spawn(async { axum::serve(listener, Router::new().route("/motto", get(motto))).await });
    /// let app = App::new("blog", "1.0.0").api(Blog).service_at(format!("http://127.0.0.1:{port}"));
    /// assert_eq!(Client::new(&app).await?.call::<String>("motto", json!({})).await?, "Tea first.");
    /// # Ok(()) }
    /// ```
    pub fn service_at(mut self, url: impl AsRef<str>) -> Self {
        self.inner.registry.set_service(Address::parse(url.as_ref()).map(ServiceSource::Remote));
        self
    }

    /// Changes each request to the service before it is sent. An error refuses the call.
    ///
    /// A deployment that checks keys or tokens never passes one on. It needs this, to add the service's own
    /// credential for the caller.
    ///
    /// ```
    /// # use axum::{Router, http::HeaderMap, routing::get};
    /// # use mcp_runtime::{App, Caller, ToolError, mcp_api, mcp_tool, testing::Client};
    /// # use serde_json::json;
    /// # fn token_for(subject: &str) -> String { format!("token-of-{subject}") }
    /// # #[mcp_tool(read_only, handles = "GET /echo")]
    /// # async fn echo(headers: HeaderMap) -> String { headers["authorization"].to_str().unwrap().into() }
    /// # #[mcp_api(include_in_mcp, functions(echo))] struct Blog;
    /// # #[tokio::main] async fn main() -> Result<(), mcp_runtime::BoxError> {
    /// # let router = Router::new().route("/echo", get(echo));
    /// let app = App::new("blog", "1.0.0").api(Blog).service(router).on_request(async |call, request| {
    ///     let credential = format!("Bearer {}", token_for(call.caller().subject()));
    ///     request.headers.insert("authorization", credential.parse().map_err(ToolError::internal)?);
    ///     Ok(())
    /// });
    ///
    /// // The handler `echo` returns the header that it has got.
    /// let ada = Client::new(&app).await?.with_caller(Caller::new("ada"));
    /// assert_eq!(ada.call::<String>("echo", json!({})).await?, "Bearer token-of-ada");
    /// # Ok(()) }
    /// ```
    pub fn on_request<Hook>(mut self, hook: Hook) -> Self
    where
        Hook: AsyncFnOnce(&Call, &mut Parts) -> Result<(), ToolError> + Clone + Send + Sync + 'static,
        Hook: for<'call> SendHook<'call>,
    {
        self.inner.registry.set_on_request(Arc::new(move |call, parts| hook.clone().start(call, parts)));
        self
    }
}

/// A hook whose future can move between threads, which a bound on `AsyncFnOnce` cannot ask for.
#[doc(hidden)]
pub trait SendHook<'call> {
    fn start(self, call: &'call Call, parts: &'call mut Parts) -> BoxFuture<'call, Result<(), ToolError>>;
}

impl<'call, Hook, Done> SendHook<'call> for Hook
where
    Hook: FnOnce(&'call Call, &'call mut Parts) -> Done,
    Done: Future<Output = Result<(), ToolError>> + Send + 'call,
{
    fn start(self, call: &'call Call, parts: &'call mut Parts) -> BoxFuture<'call, Result<(), ToolError>> {
        Box::pin(self(call, parts))
    }
}
