//! The state of a deployment that is being served.

use std::sync::{Arc, OnceLock};
use std::time::Duration;

use arc_swap::ArcSwap;
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;

use super::lists::{ListAnnouncer, ListChanges};
use super::shutdown::ShutdownError;
use crate::api::BoxFuture;
use crate::api::caller::Caller;
use crate::auth::claims::explain_no_reach;
use crate::auth::{Authenticator, Denied, address};
use crate::call::{Code, Credential, Failure, Pipeline, Recheck, Request};
use crate::config::deployment::DeploymentConfig;

/// How long abandoned calls get to write their records.
const ABANDON_TIMEOUT: Duration = Duration::from_secs(2);

/// A deployment under one version of its config. It never changes: a reload makes the next one.
pub(crate) struct Generation {
    pub pipeline: Arc<Pipeline>,
    /// Says who is calling over HTTP.
    pub authenticator: Authenticator,
}

impl Generation {
    pub(crate) fn config(&self) -> &DeploymentConfig {
        &self.pipeline.table.config
    }

    /// For a caller whose valid token reaches nothing: why that is.
    pub(crate) fn why_no_reach(&self, caller: &Caller) -> Option<String> {
        let table = &self.pipeline.table;
        let oauth = table.config.access.auth.oauth().filter(|_| caller.has_token())?;
        let has_no_reach = table.visible(caller).next().is_none();
        has_no_reach.then(|| explain_no_reach(oauth, caller, table.advertised_scopes()))
    }

    /// Counts an HTTP request that was turned away, where metrics are kept.
    pub(crate) fn count_refusal(&self, status: http::StatusCode) {
        if let Some(metrics) = self.pipeline.shared.metrics.get() {
            metrics.refusal(&self.config().name, status);
        }
    }
}

pub(crate) struct RunningDeployment {
    /// The application's name and version, which clients are told.
    pub application: String,
    pub version: String,
    generation: ArcSwap<Generation>,
    /// Empty until it is known that the config can be reloaded.
    lists: OnceLock<ListAnnouncer>,
    closing: CancellationToken,
}

impl RunningDeployment {
    pub(super) fn new(
        application: &str,
        version: &str,
        generation: Generation,
        can_reload: bool,
    ) -> Arc<Self> {
        let pipeline = generation.pipeline.clone();
        let deployment = Arc::new(Self {
            application: application.to_owned(),
            version: version.to_owned(),
            generation: ArcSwap::from_pointee(generation),
            lists: if can_reload { ListAnnouncer::new().into() } else { OnceLock::new() },
            closing: CancellationToken::new(),
        });
        pipeline.deployment.get_or_init(|| Arc::downgrade(&deployment) as _);
        deployment
    }

    pub(crate) fn current(&self) -> Arc<Generation> {
        self.generation.load_full()
    }

    pub(super) fn replace(&self, generation: Arc<Generation>) {
        self.generation.store(generation);
    }

    /// Tells of each change to the lists from now on. `None` where they never change.
    pub(crate) fn watch_lists(&self) -> Option<ListChanges> {
        self.lists.get().map(ListAnnouncer::listen)
    }

    /// From now on, clients are told that the lists can change.
    pub(crate) fn expect_reloads(&self) {
        self.lists.get_or_init(ListAnnouncer::new);
    }

    pub(super) fn announce_changes(&self, old: &Generation, new: &Generation) {
        if let Some(lists) = self.lists.get() {
            lists.announce(&old.pipeline.table, &new.pipeline.table);
        }
    }

    /// Fires when the deployment stops taking calls.
    pub(crate) fn closing(&self) -> &CancellationToken {
        &self.closing
    }

    /// When a shutdown that begins now has waited long enough.
    pub(crate) fn shutdown_deadline(&self) -> Instant {
        Instant::now() + self.current().config().limits.shutdown_timeout
    }

    /// Stops taking calls, waits until `deadline` for those that run, and syncs the audit log.
    /// Calls that are left then go on running.
    pub(crate) async fn drain(&self, deadline: Instant) -> Result<(), ShutdownError> {
        self.closing.cancel();
        let generation = self.current();
        let shared = &generation.pipeline.shared;
        let is_drained = tokio::time::timeout_at(deadline, shared.drain()).await.is_ok();
        let running = (!is_drained).then(|| shared.running_calls());
        ShutdownError::check(&generation.config().name, running, shared.audit_logs.close().await)
    }

    /// Gives up on the calls that are left, even writes, and has them recorded as abandoned.
    pub(crate) async fn abandon(&self) -> Result<(), ShutdownError> {
        let generation = self.current();
        let shared = &generation.pipeline.shared;
        let running = (!shared.is_settled()).then(|| shared.running_calls());
        tokio::time::timeout(ABANDON_TIMEOUT, shared.abandon()).await.ok();
        ShutdownError::check(&generation.config().name, running, shared.audit_logs.close().await)
    }
}

impl Recheck for RunningDeployment {
    fn pipeline(&self) -> Arc<Pipeline> {
        self.current().pipeline.clone()
    }

    fn recheck<'a>(&'a self, request: &'a mut Request) -> BoxFuture<'a, Result<Arc<Pipeline>, Failure>> {
        Box::pin(async move {
            let generation = self.current();
            let config = generation.config();
            let caller = match request.credential {
                Credential::Given => Ok(request.caller.clone()),
                Credential::DefaultCaller => Ok(config.default_caller.clone()),
                Credential::Http(from) if !address::is_allowed(&config.access, from) => Err(Denied::Missing),
                Credential::Http(from) => {
                    generation
                        .authenticator
                        .identify(config, &request.headers, &request.extensions, from)
                        .await
                }
            };
            let is_same = |caller: &Caller| {
                (caller.subject(), caller.tenant()) == (request.caller.subject(), request.caller.tenant())
            };
            request.caller = match caller {
                Ok(caller) if is_same(&caller) => caller,
                Err(Denied::Unavailable) => {
                    let message = "the server cannot check credentials at the moment; send this request again later, unchanged";
                    return Err(Failure::refusal(Code::Unavailable, message));
                }
                Ok(_) | Err(_) => {
                    let message = "your credential has stopped being valid while this request waited, so the request \
                        was refused; send it again with a valid one";
                    return Err(Failure::refusal(Code::AccessRevoked, message));
                }
            };
            Ok(generation.pipeline.clone())
        })
    }
}
