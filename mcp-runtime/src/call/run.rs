//! The run step. A read can be dropped at any time; a write that has started finishes.

use std::any::Any;
use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::time::Duration;

use futures_util::FutureExt;
use tokio::time::timeout;
use tracing::Instrument;

use super::deduplicate::Claim;
use super::hold::Hold;
use super::limit::{self, Permit};
use super::record::Record;
use super::reply::Reply;
use super::{Pipeline, shape};
use crate::api::BoxFuture;
use crate::api::context::Call;
use crate::api::error::ToolError;
use crate::api::generated::tool::{Finished, Run};
use crate::api::inject::Cancellation;
use crate::deployment::entry::Entry;

/// A call that nothing has refused.
pub struct Job {
    pub entry: Arc<Entry>,
    pub call: Call,
    pub run: Run,
    pub permit: Permit,
    pub claim: Option<Claim>,
    pub approval: Option<Hold>,
}

impl Job {
    /// From here on its key and its approval are used, whatever happens.
    pub fn start(&mut self) {
        self.claim.iter_mut().map(|claim| &mut claim.hold).chain(&mut self.approval).for_each(Hold::keep);
    }
}

/// Signals the method if it is dropped before the method has ended.
struct Waiting(Option<Cancellation>);

impl Drop for Waiting {
    fn drop(&mut self) {
        self.0.iter().for_each(Cancellation::cancel);
    }
}

impl Pipeline {
    pub(super) async fn run(self: &Arc<Self>, mut job: Box<Job>, record: Record) -> Reply {
        job.start();
        let mut waiting = Waiting(Some(job.call.cancellation.clone()));
        let reply = if job.entry.tool.read_only {
            self.execute(job, record).await
        } else {
            let (pipeline, limit) = (self.clone(), job.entry.timeout);
            let advice = if job.claim.is_some() {
                "call it again with the same key to learn the outcome"
            } else {
                "look before you call it again"
            };
            let write =
                async move { pipeline.lasting.halt.run_until_cancelled(pipeline.execute(job, record)).await };
            let write = Box::pin(self.lasting.writes.track_future(write.in_current_span()));
            let Some(Some(reply)) = detached(write, limit).await else {
                return Reply::Error(format!(
                    "outcome_unknown: the tool did not answer within {}. It may still take effect, so {advice}",
                    humantime::format_duration(limit)
                ));
            };
            reply
        };
        waiting.0 = None;
        reply
    }

    pub(super) async fn execute(&self, job: Box<Job>, record: Record) -> Reply {
        let Job { entry, call, run, permit, claim, .. } = *job;
        let method = method(run, permit);
        let finished = if entry.tool.read_only {
            timeout(entry.timeout, method).await.unwrap_or_else(|_| {
                call.cancellation.cancel();
                Err(timed_out(&entry))
            })
        } else {
            method.await
        };
        for interceptor in self.lasting.interceptors.iter().rev() {
            let after = catching(async {
                interceptor.after(&call, finished.as_ref().map(drop)).await;
                Ok(())
            });
            // The method has ended, and nothing that fails here may hide its result.
            if let Err(error) = timeout(entry.timeout, after).await.unwrap_or_else(|_| Err(timed_out(&entry)))
            {
                tracing::error!(tool = entry.name(), error = ?error.message(), "an interceptor failed after the call");
            }
        }
        let reply = match finished
            .map(|returned| shape::shape(&entry, &self.table.config.limits, &call.added.fields, returned))
        {
            Ok(Ok(reply)) => record.succeed(reply),
            Ok(Err(unsent)) => record.withhold(&unsent),
            Err(error) => record.fail(&error),
        };
        if let Some(claim) = claim {
            Box::pin(claim.finish(&reply)).await;
        }
        reply
    }
}

/// Runs it to its end, whether or not anybody waits. One that ends at once needs no task for that.
async fn detached<T: Send + 'static>(mut work: BoxFuture<'static, T>, patience: Duration) -> Option<T> {
    match (&mut work).now_or_never() {
        Some(ended) => Some(ended),
        None => timeout(patience, tokio::spawn(work)).await.ok()?.ok(),
    }
}

async fn method(run: Run, permit: Permit) -> Finished {
    match run {
        Run::Future(future) => {
            let _permit = permit;
            catching(future).await
        }
        Run::Blocking(method) => {
            let (held, span) = ((permit, limit::thread().await), tracing::Span::current());
            let thread = tokio::task::spawn_blocking(move || {
                let _held = held;
                span.in_scope(|| unwinding(method))
            });
            thread.await.unwrap_or_else(|stopped| Err(ToolError::internal(stopped)))
        }
    }
}

pub fn timed_out(entry: &Entry) -> ToolError {
    let limit = humantime::format_duration(entry.timeout);
    ToolError::new(
        "timeout",
        format_args!("no answer within {limit}, and nothing was changed; ask for less, or try again later"),
    )
}

/// Turns a panic in the team's code into an internal error.
pub fn catching<T>(
    future: impl Future<Output = Result<T, ToolError>>,
) -> impl Future<Output = Result<T, ToolError>> {
    AssertUnwindSafe(future)
        .catch_unwind()
        .map(|caught| caught.unwrap_or_else(|panic| Err(panicked(&*panic))))
}

/// As [`catching`], for code that is not async.
pub fn unwinding<T>(step: impl FnOnce() -> Result<T, ToolError>) -> Result<T, ToolError> {
    std::panic::catch_unwind(AssertUnwindSafe(step)).unwrap_or_else(|panic| Err(panicked(&*panic)))
}

fn panicked(panic: &(dyn Any + Send)) -> ToolError {
    let message =
        panic.downcast_ref::<&str>().copied().or_else(|| panic.downcast_ref::<String>().map(String::as_str));
    ToolError::internal(format!("panicked: {}", message.unwrap_or("no message")))
}
