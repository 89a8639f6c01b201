//! The API objects that an application has registered, and what their methods and handlers need.
//!
//! An object's blocks are known from its type, so a config can be checked against them while the
//! object is not built yet. It is built only for a deployment that serves one of its tools.

use std::collections::HashSet;
use std::sync::Arc;

use parking_lot::Mutex;

use super::providers::{Provider, Providers};
use crate::api::context::Call;
use crate::api::error::ToolError;
use crate::api::generated::block::{Api, BlockInfo};
use crate::api::generated::erased::ApiObject;
use crate::api::settings::DeploymentInfo;
use crate::api::{BoxError, BoxFuture};
use crate::config::problem::Problems;
use crate::service::{RequestHook, ServiceSource};

/// Gives a deployment the source of one API object.
type ObjectMaker = dyn Fn(DeploymentInfo) -> BoxFuture<'static, Result<ObjectSource, BoxError>> + Send + Sync;

/// Builds an API object for one call, or refuses that call.
pub(crate) type PerCallBuilder = dyn Fn(&Call) -> BoxFuture<'_, Result<ApiObject, ToolError>> + Send + Sync;

/// Where a call gets its API object.
#[derive(Clone)]
pub(crate) enum ObjectSource {
    Built(ApiObject),
    PerCall(Arc<PerCallBuilder>),
}

/// One API object of a running deployment.
#[derive(Clone)]
pub(crate) struct ServedObject {
    pub source: ObjectSource,
    /// What its builder has added to the server's instructions.
    pub instructions: Vec<String>,
}

/// The blocks and their objects, in the order in which they were registered.
#[derive(Clone, Default)]
pub(crate) struct Registry {
    /// Each block, and the index of the object that it belongs to.
    pub blocks: Vec<(BlockInfo, usize)>,
    makers: Vec<Arc<ObjectMaker>>,
    pub providers: Providers,
    pub service: Option<ServiceSource>,
    pub on_request: Option<Arc<RequestHook>>,
    /// What was wrong when it was registered, and the fix. Start-up reports it with all other mistakes.
    mistakes: Vec<(String, &'static str)>,
}

impl Registry {
    /// Registers an object that all deployments share.
    pub(crate) fn add<A: Api<How>, How>(&mut self, api: A) {
        self.add_source(A::blocks(), ObjectSource::Built(api.into_object()));
    }

    pub(crate) fn add_source(&mut self, blocks: Vec<BlockInfo>, source: ObjectSource) {
        self.push(blocks, Arc::new(move |_| Box::pin(std::future::ready(Ok(source.clone())))));
    }

    /// Registers an object that `build` makes anew for each deployment.
    pub(crate) fn add_with<A: Api<How>, How, Made>(
        &mut self,
        build: impl FnOnce(DeploymentInfo) -> Made + Clone + Send + 'static,
    ) where
        Made: Future<Output = Result<A, BoxError>> + Send + 'static,
    {
        let build = for_each_deployment(build);
        let make = move |deployment| -> BoxFuture<'static, _> {
            let made = build(deployment);
            Box::pin(async { made.await.map(|api| ObjectSource::Built(api.into_object())) })
        };
        self.push(A::blocks(), Arc::new(make));
    }

    fn push(&mut self, blocks: Vec<BlockInfo>, make: Arc<ObjectMaker>) {
        self.blocks.extend(blocks.into_iter().map(|block| (block, self.makers.len())));
        self.makers.push(make);
    }

    pub(crate) fn provide<T: 'static>(&mut self, provider: Provider) {
        if !self.providers.add::<T>(provider) {
            let what = format!("the application provides `{}` twice", std::any::type_name::<T>());
            self.mistakes
                .push((what, "a parameter is known by its type: remove one, or give one a type of its own"));
        }
    }

    /// `source` can be the fix for a wrong address.
    pub(crate) fn set_service(&mut self, source: Result<ServiceSource, &'static str>) {
        match source {
            Err(fix) => self.mistakes.push(("the URL of `App::service_at` is not valid".to_owned(), fix)),
            Ok(_) if self.service.is_some() => {
                self.mistakes.push(("the application has two services".to_owned(), "merge their routers"));
            }
            Ok(source) => self.service = Some(source),
        }
    }

    pub(super) fn has_remote_service(&self) -> bool {
        matches!(self.service, Some(ServiceSource::Remote(_)))
    }

    pub(crate) fn set_on_request(&mut self, hook: Arc<RequestHook>) {
        if self.on_request.replace(hook).is_some() {
            self.mistakes.push(("the application has two of `App::on_request`".to_owned(), "do both in one"));
        }
    }

    /// Whether a mistake here can be why there is no service, which is then no second one.
    pub(super) fn has_mistakes(&self) -> bool {
        !self.mistakes.is_empty()
    }

    /// Reports the mistakes, and included blocks that have the same name, which no selector could tell apart.
    pub(crate) fn check(&self, problems: &mut Problems) {
        for (what, fix) in &self.mistakes {
            problems.add(None, what, fix);
        }
        let mut names = HashSet::new();
        for BlockInfo { name, .. } in self.included() {
            if !names.insert(name) {
                let fix = "register it once, or give one of them `#[mcp_api(name = \"...\")]`";
                problems.add(None, format_args!("the application has two APIs named `{name}`"), fix);
            }
        }
    }

    /// The blocks that are marked `include_in_mcp`. No other can be selected.
    pub(crate) fn included(&self) -> impl Iterator<Item = &BlockInfo> {
        self.blocks.iter().map(|(block, _)| block).filter(|block| block.included)
    }

    /// Gives the object with this index for a deployment.
    pub(crate) async fn make(
        &self,
        object: usize,
        deployment: &DeploymentInfo,
    ) -> Result<ServedObject, BoxError> {
        let deployment = deployment.for_builder();
        let source = self.makers[object](deployment.clone()).await?;
        Ok(ServedObject { source, instructions: deployment.take_instructions() })
    }
}

/// Makes a builder that can be called many times. It is kept behind a lock, so that it need not be `Sync`.
pub(crate) fn for_each_deployment<Made>(
    build: impl FnOnce(DeploymentInfo) -> Made + Clone + Send + 'static,
) -> impl Fn(DeploymentInfo) -> Made + Send + Sync + 'static {
    let build = Mutex::new(build);
    move |deployment| build.lock().clone()(deployment)
}
