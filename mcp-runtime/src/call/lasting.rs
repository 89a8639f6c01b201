//! What a deployment keeps for as long as it is served, through every reload.

use std::sync::{Arc, OnceLock};

use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use super::record::metrics::Metrics;
use crate::api::intercept::Step;
use crate::api::settings::DeploymentInfo;
use crate::store::counters::Counters;

pub struct Lasting {
    pub info: DeploymentInfo,
    pub interceptors: Vec<Arc<dyn Step>>,
    /// A token for each call that has a place. Closed when the deployment shuts down.
    pub calls: TaskTracker,
    /// The writes that have started, until they are recorded.
    pub writes: TaskTracker,
    /// Fires when the process is about to end, so that unfinished writes are recorded as that.
    pub halt: CancellationToken,
    pub rates: Counters<String>,
    pub metrics: OnceLock<Metrics>,
}

impl Lasting {
    pub fn new(info: DeploymentInfo, interceptors: Vec<Arc<dyn Step>>) -> Arc<Self> {
        Arc::new(Self {
            info,
            interceptors,
            calls: TaskTracker::new(),
            writes: TaskTracker::new(),
            halt: CancellationToken::new(),
            rates: Counters::default(),
            metrics: OnceLock::new(),
        })
    }

    /// Refuses further calls, and waits for those that run.
    pub async fn drain(&self) {
        self.calls.close();
        self.writes.close();
        self.calls.wait().await;
        self.writes.wait().await;
    }
}
