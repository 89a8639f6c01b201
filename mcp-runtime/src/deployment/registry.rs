//! The API objects that an application has registered.

use std::sync::{Arc, Mutex, PoisonError};

use crate::api::generated::block::{Api, BlockInfo, Object};
use crate::api::settings::DeploymentInfo;
use crate::api::{BoxError, BoxFuture};
use crate::config::problem::Problems;

type Make = dyn Fn(DeploymentInfo) -> BoxFuture<'static, Result<Object, BoxError>> + Send + Sync;

#[derive(Clone, Default)]
pub struct Registry {
    /// Each block, and the index of the object that it belongs to.
    pub blocks: Vec<(BlockInfo, usize)>,
    makers: Vec<Arc<Make>>,
}

impl Registry {
    pub fn add<A: Api<How>, How>(&mut self, api: A) {
        let object = api.into_object();
        self.push(A::blocks(), Arc::new(move |_| Box::pin(std::future::ready(Ok(object.clone())))));
    }

    pub fn add_with<A: Api<How>, How, Made>(
        &mut self,
        build: impl FnOnce(DeploymentInfo) -> Made + Clone + Send + 'static,
    ) where
        Made: Future<Output = Result<A, BoxError>> + Send + 'static,
    {
        // The lock spares the closure a `Sync` bound.
        let build = Mutex::new(build);
        let make = move |deployment| -> BoxFuture<'static, _> {
            let made = build.lock().unwrap_or_else(PoisonError::into_inner).clone()(deployment);
            Box::pin(async { made.await.map(A::into_object) })
        };
        self.push(A::blocks(), Arc::new(make));
    }

    fn push(&mut self, blocks: Vec<BlockInfo>, make: Arc<Make>) {
        self.blocks.extend(blocks.into_iter().map(|block| (block, self.makers.len())));
        self.makers.push(make);
    }

    pub fn check(&self, problems: &mut Problems) {
        let included: Vec<&str> = self.included().map(|block| block.name).collect();
        for (_, name) in included.iter().enumerate().filter(|(at, name)| included[..*at].contains(name)) {
            let fix = "register it once, or give one of them `#[mcp_api(name = \"...\")]`";
            problems.add(None, format_args!("the application has two APIs named `{name}`"), fix);
        }
    }

    pub fn included(&self) -> impl Iterator<Item = &BlockInfo> {
        self.blocks.iter().map(|(block, _)| block).filter(|block| block.included)
    }

    pub async fn make(&self, object: usize, deployment: &DeploymentInfo) -> Result<Object, BoxError> {
        self.makers[object](deployment.clone()).await
    }
}
