//! What a deployment keeps for as long as it is served, through every reload of its config.

use std::sync::Arc;

use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use super::admit::Limiter;
use super::execution::{LocalExecutions, Records, Senders};
use super::hooks::Hooks;
use super::question::Relay;
use super::question::approvals::Approvals;
use super::wait::{METHODS_OF_A_CALLER, REQUESTS_OF_A_CALLER, WaitSlots};
use crate::api::caller::Caller;
use crate::api::intercept::DynInterceptor;
use crate::api::settings::DeploymentInfo;
use crate::audit::AuditHistory;
use crate::config::deployment::DeploymentConfig;
use crate::deployment::registry::Registry;
use crate::metrics::MetricsSlot;
use crate::store::{self, Backend, Leases, Secret, Store};

pub(crate) struct SharedState {
    pub info: DeploymentInfo,
    pub metrics: MetricsSlot,
    pub audit_logs: AuditHistory,
    pub relay: Relay,
    pub(super) approvals: Arc<Approvals>,
    pub(super) records: Records,
    pub(super) executions: LocalExecutions,
    pub(super) senders: Senders,
    pub(super) waiting_requests: WaitSlots,
    pub(super) waiting_methods: WaitSlots,
    pub store: Store,
    pub(super) leases: Leases,
    pub secret: Arc<Secret>,
    pub(super) limiter: Limiter,
    pub(super) hooks: Hooks,
    /// Whether each result is held to its schema.
    pub(super) checks_results: bool,
    /// The calls that have started, until they are recorded, stored and intercepted.
    pub(super) in_flight: TaskTracker,
    /// Fires when no more calls are taken, so that whatever waits for a person or another request ends.
    pub(super) closing: CancellationToken,
    /// Fires when the process gives up on the calls that are left, so that they are recorded as that.
    pub(super) halt: CancellationToken,
}

impl SharedState {
    /// With `has_host`, requests come through the code of a host or a test.
    pub(crate) fn new(
        backend: Arc<dyn Backend>,
        config: &DeploymentConfig,
        interceptors: Vec<Arc<dyn DynInterceptor>>,
        registry: &Registry,
        has_host: bool,
        checks_results: bool,
    ) -> Result<Self, String> {
        let in_flight = TaskTracker::new();
        let store = Store::new(backend, in_flight.clone());
        let leases = Leases::new(store.clone());
        let secret = Arc::new(Secret::new(config.writes.secret.as_deref(), store.clone())?);
        Ok(Self {
            info: DeploymentInfo::new(config.name.clone(), config.settings.clone()),
            metrics: MetricsSlot::default(),
            audit_logs: AuditHistory::default(),
            records: Records::new(store.clone(), leases.clone()),
            relay: Relay::new(store.clone()),
            approvals: Arc::new(Approvals::new(store.clone(), leases.clone())),
            senders: Senders { secret: secret.clone(), has_host },
            secret,
            limiter: Limiter::new(store.clone()),
            hooks: Hooks::new(interceptors, registry),
            executions: LocalExecutions::default(),
            waiting_requests: WaitSlots::new(REQUESTS_OF_A_CALLER),
            waiting_methods: WaitSlots::new(METHODS_OF_A_CALLER),
            closing: CancellationToken::new(),
            halt: CancellationToken::new(),
            checks_results,
            store,
            leases,
            in_flight,
        })
    }

    /// A name that is the same on every replica, and that tells nothing of `thing`.
    pub(super) fn secret_name(&self, caller: &Caller, thing: &impl serde::Serialize) -> String {
        store::naming::secret_name(self.secret.bytes(), caller, thing)
    }

    /// Refuses further calls, and waits until those that run have ended and their results are stored.
    pub(crate) async fn drain(&self) {
        self.closing.cancel();
        self.in_flight.close();
        self.limiter.close().await;
        self.in_flight.wait().await;
    }

    /// How many calls hold a permit.
    pub(crate) fn running_calls(&self) -> usize {
        self.limiter.running()
    }

    /// Whether no call runs, and no result is still on its way to the store.
    pub(crate) fn is_settled(&self) -> bool {
        self.running_calls() == 0 && self.in_flight.is_empty()
    }

    /// Drops every call that still runs, and waits until they are recorded as abandoned.
    pub(crate) async fn abandon(&self) {
        self.closing.cancel();
        self.halt.cancel();
        self.in_flight.wait().await;
    }
}
