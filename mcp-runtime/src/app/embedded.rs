//! A deployment inside a host's own service.

use std::path::Path;
use std::sync::Arc;

use super::App;
use super::error::LoadError;
use super::plan::{Plan, Purpose};
use crate::transport::http::Endpoint;
use crate::transport::{Live, stdio};

/// One loaded deployment. It installs no subscriber, signal handler or fallback route.
#[derive(Clone)]
pub struct Deployment {
    pub(crate) live: Arc<Live>,
}

impl App {
    /// Checks the config file, and builds the objects of the deployment `name`.
    pub async fn load(&self, config: impl AsRef<Path>, name: &str) -> Result<Deployment, LoadError> {
        let table = Plan::new(self, Some(config.as_ref())).take_one(name, Purpose::Embedded)?;
        Ok(Deployment { live: self.start(table, Purpose::Embedded, false).await? })
    }
}

impl Deployment {
    /// The routes at the deployment's `path`, with its guards, to merge into the host's router.
    ///
    /// `allowed_ips` needs the host to serve with `into_make_service_with_connect_info::<SocketAddr>`.
    pub fn router(&self) -> axum::Router {
        Endpoint::new(self.live.clone(), true).router()
    }

    /// Serves over stdin and stdout until the input ends. From here on `println!` goes to stderr.
    pub async fn stdio(&self) -> std::io::Result<()> {
        stdio::serve(self.live.clone(), std::io::stdin(), stdio::take_stdout()?).await
    }

    /// Refuses further calls, waits up to `shutdown_timeout` for those that run, and flushes the audit log.
    pub async fn shutdown(&self) {
        self.live.drain().await;
    }
}

impl std::fmt::Debug for Deployment {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Deployment")
            .field("name", &self.live.pipeline.load().table.config.name)
            .finish_non_exhaustive()
    }
}
