//! The application's own code around a method: its interceptors, the builder of an object that is per
//! call, and the types that it injects.

use std::any::Any;
use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use futures_util::FutureExt;

use super::caught::catching;
use super::failure::{Failure, Ran};
use crate::api::BoxFuture;
use crate::api::context::Call;
use crate::api::error::ToolError;
use crate::api::generated::erased::{ApiObject, Erased, erase};
use crate::api::generated::injected::{Injection, Lender, PassMode, Wanted};
use crate::api::generated::output::Finished;
use crate::api::generated::param::ParamSource;
use crate::api::generated::tool::Values;
use crate::api::intercept::{DynInterceptor, Outcome};
use crate::deadline::within;
use crate::deployment::operation::Operation;
use crate::deployment::providers::{Provider, Providers};
use crate::deployment::registry::{ObjectSource, Registry};
use crate::service::RequestHook;

pub(super) struct Hooks {
    /// In the order in which they were added.
    interceptors: Vec<Arc<dyn DynInterceptor>>,
    /// Those of them that have an `around`.
    wrappers: Vec<Arc<dyn DynInterceptor>>,
    pub providers: Providers,
    pub on_request: Option<Arc<RequestHook>>,
}

impl Hooks {
    pub(super) fn new(interceptors: Vec<Arc<dyn DynInterceptor>>, registry: &Registry) -> Self {
        let wrappers = interceptors.iter().filter(|interceptor| interceptor.wraps()).cloned().collect();
        Self {
            interceptors,
            wrappers,
            providers: registry.providers.clone(),
            on_request: registry.on_request.clone(),
        }
    }

    pub(super) fn has_interceptors(&self) -> bool {
        !self.interceptors.is_empty()
    }

    pub(super) fn has_wrappers(&self) -> bool {
        !self.wrappers.is_empty()
    }

    /// What guards every request: runs each interceptor's `before`, and gets the API object.
    pub(super) async fn before(
        &self,
        operation: &Operation,
        call: &Call,
        source: &ObjectSource,
    ) -> Result<ApiObject, Failure> {
        if let (ObjectSource::Built(object), false) = (source, self.has_interceptors()) {
            return Ok(object.clone());
        }
        let steps = async {
            self.each_before(call).await?;
            // What a `before` has seen cannot reach the result.
            call.has_read_headers.store(false, Ordering::Relaxed);
            call.has_read_extensions.store(false, Ordering::Relaxed);
            match source {
                ObjectSource::Built(object) => Ok(object.clone()),
                ObjectSource::PerCall(build) => build(call).await,
            }
        };
        before_the_method(operation, steps).await
    }

    /// Runs each `before` again, for a task that is about to go on: a request about a task has no call to guard.
    pub(super) async fn before_resuming(&self, operation: &Operation, call: &Call) -> Result<(), Failure> {
        before_the_method(operation, self.each_before(call)).await
    }

    async fn each_before(&self, call: &Call) -> Result<(), ToolError> {
        for interceptor in &self.interceptors {
            interceptor.before(call).await?;
        }
        Ok(())
    }

    /// Makes the injected parameters. They can hold a connection or a lock, so they are made only for a run.
    ///
    /// `values` has one item for each of the method's parameters, and `None` for those to inject. That of a
    /// transaction stays `None`.
    pub(super) async fn inject(
        &self,
        operation: &Operation,
        call: &Call,
        object: ApiObject,
        mut values: Vec<Option<Erased>>,
    ) -> Result<Values, Failure> {
        if !values.iter().all(Option::is_some) {
            let steps = async {
                for (param, value) in operation.input.params.iter().zip(&mut values) {
                    match &param.source {
                        ParamSource::Inject(_, Injection::FromCall(inject)) => {
                            *value = Some(inject(call).await?);
                        }
                        ParamSource::Inject(_, Injection::Provided(wanted)) => {
                            *value = self.provide(wanted, call).await?;
                        }
                        ParamSource::Argument(_) | ParamSource::Flatten(_) => {}
                    }
                }
                Ok(())
            };
            before_the_method(operation, steps).await?;
        }
        Ok(Values { object, params: values.into_iter() })
    }

    async fn provide(&self, wanted: &Wanted, call: &Call) -> Result<Option<Erased>, ToolError> {
        Ok(match (self.providers.find(wanted), wanted.access) {
            (Some(Provider::PerCall(make)), _) => Some(make(call).await?),
            (Some(Provider::Shared(value)), PassMode::Value(Some(clone))) => clone(&**value),
            (Some(Provider::Shared(value)), _) => Some(erase(Box::new(value.clone()) as Box<dyn Lender>)),
            (Some(Provider::Transaction(_)) | None, _) => None,
        })
    }

    /// Runs a method inside each interceptor's `around`.
    pub(super) async fn around(
        &self,
        call: &Call,
        method: impl Future<Output = Finished> + Send,
    ) -> Finished {
        if self.wrappers.is_empty() {
            return catching(method).await;
        }
        let mut finished = None;
        let innermost: BoxFuture<'_, ()> = Box::pin(async {
            call.may_read_request.store(false, Ordering::Relaxed);
            finished = Some(catching(method).await);
        });
        let outermost =
            self.wrappers.iter().rev().fold(innermost, |inner, wrapper| wrapper.around(call, inner));
        match (catching(outermost.map(Ok)).await, finished) {
            (Ok(()), Some(finished)) => finished,
            (Err(panic), Some(_)) => {
                let cause = format!("an interceptor failed after the method: {}", panic.message());
                Err(ToolError::internal(cause).uncertain())
            }
            (Err(panic), None) => Err(panic),
            (Ok(()), None) => Err(ToolError::internal("an interceptor's `around` did not run the method")),
        }
    }

    /// The same for a blocking method, on its own thread, where it then sees the task-locals that they set.
    pub(super) fn around_blocking(&self, call: &Call, method: impl FnOnce() -> Finished + Send) -> Finished {
        // Under Tokio's own `block_on`, a method that blocks on a lock or a channel of Tokio's would panic.
        pollster::block_on(self.around(call, async { method() }))
    }

    /// Runs each interceptor's `after`. The reply is settled by now, so one that fails is only logged.
    pub(super) async fn after(&self, operation: &Operation, call: &Call, outcome: &Outcome) {
        for interceptor in self.interceptors.iter().rev() {
            let after = pin!(catching(async {
                interceptor.after(call, outcome).await;
                Ok(())
            }));
            let error = match within(operation.policy.timeout, after).await {
                Some(Ok(())) => continue,
                Some(Err(panic)) => panic.message().to_owned(),
                None => format!("no answer within {}", humantime::format_duration(operation.policy.timeout)),
            };
            tracing::error!(tool = operation.name(), ?error, "an interceptor failed after the call");
        }
    }
}

impl Lender for Arc<dyn Any + Send + Sync> {
    fn get(&self) -> Option<&dyn Any> {
        Some(&**self)
    }

    fn get_mut(&mut self) -> Option<&mut dyn Any> {
        None
    }
}

/// Runs steps whose error, panic or timeout refuses the request.
pub(super) async fn before_the_method<T>(
    operation: &Operation,
    steps: impl Future<Output = Result<T, ToolError>>,
) -> Result<T, Failure> {
    let timeout = operation.policy.timeout;
    let done =
        within(timeout, pin!(catching(steps))).await.ok_or_else(|| Failure::timeout(timeout, Ran::No))?;
    done.map_err(|error| Failure::of_application(&error, Ran::No))
}
