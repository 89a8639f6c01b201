//! The only place that knows the wire: rmcp's handler, HTTP and stdio.

mod envelope;
mod handler;
pub mod http;
pub mod result;
pub mod stdio;

use std::sync::Arc;

use arc_swap::ArcSwap;
use tokio_util::sync::CancellationToken;

use crate::call::Pipeline;

/// A deployment that is being served.
pub struct Live {
    /// The application's name and version.
    pub server: rmcp::model::Implementation,
    pub pipeline: ArcSwap<Pipeline>,
    /// Fires when the deployment stops taking calls.
    pub closing: CancellationToken,
}

impl Live {
    pub fn new(name: &str, version: &str, pipeline: Pipeline) -> Arc<Self> {
        Arc::new(Self {
            server: rmcp::model::Implementation::new(name, version),
            pipeline: ArcSwap::from_pointee(pipeline),
            closing: CancellationToken::new(),
        })
    }

    /// Stops taking calls, and waits for the writes that have started.
    pub async fn drain(&self) {
        self.closing.cancel();
        let writes = self.pipeline.load().lasting.writes.clone();
        writes.close();
        writes.wait().await;
    }
}
