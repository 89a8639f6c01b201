//! The application's own code around a method: its interceptors, the builder of an object that is per
//! call, and the types that it injects.

use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use futures_util::FutureExt;

use super::caught::catching;
use super::failure::{Failure, Ran};
use crate::api::BoxFuture;
use crate::api::context::Call;
use crate::api::error::ToolError;
use crate::api::generated::erased::{ApiObject, Erased};
use crate::api::generated::output::Finished;
use crate::api::generated::param::Source;
use crate::api::generated::tool::Values;
use crate::api::intercept::{DynInterceptor, Outcome};
use crate::deadline::within;
use crate::deployment::operation::Operation;
use crate::deployment::registry::ObjectSource;

pub(super) struct Hooks {
    /// In the order in which they were added.
    interceptors: Vec<Arc<dyn DynInterceptor>>,
    /// Those of them that have an `around`.
    wrappers: Vec<Arc<dyn DynInterceptor>>,
}

/// How a method has ended, with the interceptors around it.
pub(super) enum Ended {
    Returned(Finished),
    /// An `around` has panicked after the method had returned, as it must when its commit fails.
    AroundFailed(ToolError),
}

impl Hooks {
    pub(super) fn new(interceptors: Vec<Arc<dyn DynInterceptor>>) -> Self {
        let wrappers = interceptors.iter().filter(|interceptor| interceptor.wraps()).cloned().collect();
        Self { interceptors, wrappers }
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
    /// `values` has one item for each of the method's parameters, and `None` for those to inject.
    pub(super) async fn inject(
        operation: &Operation,
        call: &Call,
        object: ApiObject,
        mut values: Vec<Option<Erased>>,
    ) -> Result<Values, Failure> {
        if !values.iter().all(Option::is_some) {
            let steps = async {
                for (param, value) in operation.input.params.iter().zip(&mut values) {
                    if let Source::Inject(_, inject) = param.source {
                        *value = Some(inject(call).await?);
                    }
                }
                Ok(())
            };
            before_the_method(operation, steps).await?;
        }
        Ok(Values { object, params: values.into_iter() })
    }

    /// Runs a method inside each interceptor's `around`.
    pub(super) async fn around(&self, call: &Call, method: impl Future<Output = Finished> + Send) -> Ended {
        if self.wrappers.is_empty() {
            return Ended::Returned(catching(method).await);
        }
        let mut finished = None;
        let innermost: BoxFuture<'_, ()> = Box::pin(async {
            call.may_read_request.store(false, Ordering::Relaxed);
            finished = Some(catching(method).await);
        });
        let outermost =
            self.wrappers.iter().rev().fold(innermost, |inner, wrapper| wrapper.around(call, inner));
        match (catching(outermost.map(Ok)).await, finished) {
            (Ok(()), Some(finished)) => Ended::Returned(finished),
            (Err(panic), Some(_)) => Ended::AroundFailed(panic),
            (Err(panic), None) => Ended::Returned(Err(panic)),
            (Ok(()), None) => {
                Ended::Returned(Err(ToolError::internal("an interceptor's `around` did not run the method")))
            }
        }
    }

    /// The same for a blocking method, on its own thread, where it then sees the task-locals that they set.
    pub(super) fn around_blocking(&self, call: &Call, method: impl FnOnce() -> Finished + Send) -> Ended {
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

/// Runs steps whose error, panic or timeout refuses the request.
async fn before_the_method<T>(
    operation: &Operation,
    steps: impl Future<Output = Result<T, ToolError>>,
) -> Result<T, Failure> {
    let timeout = operation.policy.timeout;
    let done =
        within(timeout, pin!(catching(steps))).await.ok_or_else(|| Failure::timeout(timeout, Ran::No))?;
    done.map_err(|error| Failure::of_application(&error, Ran::No))
}
