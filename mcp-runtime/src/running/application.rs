//! What a program can serve, and how a checked deployment of it is built.

use std::collections::hash_map::Entry::Vacant;
use std::sync::Arc;

use super::deployment::{Generation, RunningDeployment};
use super::error::StartError;
use super::purpose::Purpose;
use crate::api::BoxError;
use crate::api::error::ToolError;
use crate::api::intercept::DynInterceptor;
use crate::api::settings::DeploymentInfo;
use crate::audit::AuditLog;
use crate::auth::Authenticator;
use crate::call::{Pipeline, SharedState};
use crate::config::deployment::DeploymentConfig;
use crate::config::problem::Problem;
use crate::deployment::registry::Registry;
#[cfg(feature = "search")]
use crate::deployment::search::{SEARCH_OBJECT, ToolSearch};
use crate::deployment::table::Table;
use crate::service::Service;
use crate::slow_io::on_thread;

/// Everything that a team has put into its `App`.
#[derive(Clone)]
pub(crate) struct Application {
    pub name: String,
    pub version: String,
    pub registry: Registry,
    pub interceptors: Vec<Arc<dyn DynInterceptor>>,
}

impl Application {
    /// With `can_reload`, clients are told that the tools can change.
    pub(crate) async fn start(
        &self,
        table: Table,
        purpose: Purpose,
        can_reload: bool,
    ) -> Result<Arc<RunningDeployment>, StartError> {
        let generation = self.build(table, purpose, None).await?;
        Ok(RunningDeployment::new(&self.name, &self.version, generation, can_reload))
    }

    /// Takes over the API objects and the state of the `earlier` generation, and builds what is new.
    pub(super) async fn build(
        &self,
        mut table: Table,
        purpose: Purpose,
        earlier: Option<&Arc<Generation>>,
    ) -> Result<Generation, StartError> {
        if let Some(earlier) = earlier {
            table.config.network.local_address = earlier.config().network.local_address.clone();
        }
        let config = &table.config;
        let failed = |reason: String| StartError::Failed { deployment: config.name.clone(), reason };
        for Problem { what, fix, .. } in &table.withheld {
            tracing::error!("{what}; {fix}");
        }
        let has_host = matches!(purpose, Purpose::Embedded | Purpose::Test);
        let checks_results = cfg!(debug_assertions) || purpose == Purpose::Test;
        let shared = if let Some(earlier) = earlier {
            earlier.pipeline.shared.clone()
        } else {
            let namespace = crate::store::namespace(&self.name, &config.name);
            let store = crate::store::open(&config.writes.store, namespace).await.map_err(failed)?;
            let interceptors = self.interceptors.clone();
            Arc::new(
                SharedState::new(store, config, interceptors, &self.registry, has_host, checks_results)
                    .map_err(failed)?,
            )
        };
        let own_config = config.clone();
        let own_shared = shared.clone();
        let own_earlier = earlier.cloned();
        let opened =
            on_thread(move || open_files(&own_config, &own_shared, purpose, own_earlier.as_deref())).await;
        let (authenticator, audit) = opened.map_err(|error| error.to_string()).flatten().map_err(failed)?;
        let earlier = earlier.map(|earlier| &*earlier.pipeline);
        if let Some(audit) = &audit {
            shared.audit_logs.add(audit);
        }
        let mut objects = earlier.map(|earlier| earlier.objects.clone()).unwrap_or_default();
        for operation in table.operations() {
            if let Vacant(entry) = objects.entry(operation.object) {
                let made = self.registry.make(operation.object, &shared.info).await;
                entry.insert(
                    made.map_err(|error| failed(format!("`{}`: {}", operation.api, with_sources(error))))?,
                );
            }
        }
        let built = earlier.and_then(|earlier| earlier.service.clone());
        let service = Box::pin(self.service(&table, built, &shared.info)).await.map_err(failed)?;
        // The index is of this table's tools, so it is made anew, and takes too long for a worker.
        #[cfg(feature = "search")]
        if table.search.is_some() {
            let tools = table.tools.clone();
            let config = config.clone();
            let indexed = on_thread(move || ToolSearch::new(&tools, &config).into_served()).await;
            objects.insert(SEARCH_OBJECT, indexed.map_err(|error| failed(error.to_string()))?);
        }
        Ok(Generation {
            pipeline: Arc::new(Pipeline::new(table, objects, service, shared, audit, earlier)),
            authenticator,
        })
    }

    /// Builds the service if the table is the first to need it, and checks that it has each handler's route.
    async fn service(
        &self,
        table: &Table,
        mut service: Option<Service>,
        deployment: &DeploymentInfo,
    ) -> Result<Option<Service>, String> {
        let handlers: Vec<_> =
            table.tools.iter().filter_map(|tool| Some((tool, tool.declared.handles()?))).collect();
        if let (None, Some(source), [_, ..]) = (&service, &self.registry.service, &handlers[..]) {
            let made = source.make(deployment).await;
            service = Some(made.map_err(|error| format!("the service: {}", with_sources(error)))?);
        }
        let Some(Service::Router(router)) = &service else { return Ok(service) };
        let mut mistakes = Vec::new();
        for (tool, handles) in handlers {
            mistakes
                .extend(router.check(handles).await.err().map(|fix| format!("`{}`: {fix}", tool.selector())));
        }
        if mistakes.is_empty() { Ok(service) } else { Err(mistakes.join("\n")) }
    }
}

/// `ToolError` is used for how it writes an error with its sources.
fn with_sources(error: BoxError) -> String {
    ToolError::internal(error).message().to_owned()
}

/// Reads the key file, and opens the audit log unless the `earlier` generation has the same one open.
fn open_files(
    config: &DeploymentConfig,
    shared: &SharedState,
    purpose: Purpose,
    earlier: Option<&Generation>,
) -> Result<(Authenticator, Option<Arc<AuditLog>>), String> {
    let authenticator = match purpose {
        Purpose::Reading | Purpose::Local | Purpose::Test => Authenticator::default(),
        Purpose::Listening | Purpose::Embedded => Authenticator::new(
            config,
            &shared.store,
            &shared.secret,
            earlier.map(|earlier| &earlier.authenticator),
        )?,
    };
    let audit = match (&config.audit, earlier.and_then(|earlier| earlier.pipeline.audit_log())) {
        (Some(path), Some(open)) if open.path == *path => Some(open.clone()),
        (Some(path), _) => Some(Arc::new(AuditLog::open(path)?)),
        (None, _) => None,
    };
    Ok((authenticator, audit))
}
