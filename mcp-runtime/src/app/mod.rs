//! What a team's `main` calls.

pub mod embedded;
pub mod error;
pub mod plan;
mod start;

use std::sync::Arc;

use crate::api::BoxError;
use crate::api::generated::block::Api;
use crate::api::intercept::{Interceptor, Step};
use crate::api::settings::DeploymentInfo;
use crate::deployment::registry::Registry;

/// An application: every API that it can serve. The config says which of them a deployment does.
#[derive(Clone)]
#[must_use]
pub struct App {
    pub(crate) name: String,
    pub(crate) version: String,
    pub(crate) registry: Registry,
    interceptors: Vec<Arc<dyn Step>>,
}

impl App {
    /// Clients are told this name and version.
    pub fn new(name: impl Into<String>, version: impl Into<String>) -> Self {
        Self {
            name: name.into(),
            version: version.into(),
            registry: Registry::default(),
            interceptors: Vec::new(),
        }
    }

    /// Adds a value or an `Arc`, which all deployments share.
    pub fn api<How>(mut self, api: impl Api<How>) -> Self {
        self.registry.add(api);
        self
    }

    /// Adds an object that is built once for each served deployment that exposes it.
    ///
    /// ```
    /// # use mcp_runtime::{App, mcp_api};
    /// struct Reports { region: String }
    /// # #[mcp_api(include_in_mcp)] impl Reports { #[mcp_tool] fn region(&self) -> &str { &self.region } }
    ///
    /// let app = App::new("reports", "1.0.0")
    ///     .api_with(async |deployment| Ok(Reports { region: deployment.settings().get("region")? }));
    /// ```
    pub fn api_with<A: Api<How>, How, Made>(
        mut self,
        build: impl FnOnce(DeploymentInfo) -> Made + Clone + Send + 'static,
    ) -> Self
    where
        Made: Future<Output = Result<A, BoxError>> + Send + 'static,
    {
        self.registry.add_with(build);
        self
    }

    /// Adds a step before and after every call.
    pub fn intercept(mut self, interceptor: impl Interceptor) -> Self {
        self.interceptors.push(Arc::new(interceptor));
        self
    }
}

impl std::fmt::Debug for App {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("App")
            .field("name", &self.name)
            .field("version", &self.version)
            .finish_non_exhaustive()
    }
}
