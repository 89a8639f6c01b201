//! The run step. A read can be dropped at any time; a write that has started finishes.

use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use futures_util::FutureExt;
use tokio::sync::oneshot;
use tokio::time::{Instant, timeout_at};
use tracing::Instrument;

use super::caught::{catching, timed_out, unwinding};
use super::deduplicate::Claim;
use super::hold::Hold;
use super::limit::{self, Permit};
use super::record::Record;
use super::reply::Reply;
use super::{Pipeline, shape};
use crate::api::BoxFuture;
use crate::api::context::Call;
use crate::api::error::ToolError;
use crate::api::generated::tool::{Finished, Method, Values};
use crate::api::intercept::Outcome;
use crate::deadline::within;
use crate::deployment::entry::Entry;

/// A call that nothing has refused.
pub struct Job {
    pub entry: Arc<Entry>,
    pub call: Box<Call>,
    pub values: Values,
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

/// What the interceptors are told once the reply is settled.
struct Ended {
    entry: Arc<Entry>,
    call: Box<Call>,
    outcome: Outcome,
}

impl Pipeline {
    pub(super) async fn run(self: &Arc<Self>, mut job: Box<Job>, record: Box<Record>) -> Reply {
        job.start();
        // Signals the method if this is dropped, or gives up, before the method has ended.
        let waiting = job.call.cancellation.drop_guard();
        if job.entry.tool.read_only {
            let reply = self.execute(job, record).await;
            waiting.disarm();
            return reply;
        }
        let (pipeline, limit) = (self.clone(), job.entry.timeout);
        let advice = if job.claim.is_some() {
            "call it again with the same key to learn the outcome"
        } else {
            "look before you call it again"
        };
        // The reply is handed over first, so that a slow interceptor cannot hide it.
        let (settle, mut settled) = oneshot::channel();
        let write = async move {
            let steps = pin!(async {
                let (reply, ended) = pipeline.settle(job, record).await;
                settle.send(reply).ok();
                pipeline.intercept_after(ended).await;
            });
            pipeline.lasting.halt.run_until_cancelled(steps).await;
        };
        detached(Box::pin(self.lasting.unsettled.track_future(write.in_current_span())), limit).await;
        let Ok(reply) = settled.try_recv() else {
            return Reply::Error(format!(
                "outcome_unknown: the tool did not answer within {}. It may still take effect, so {advice}",
                humantime::format_duration(limit)
            ));
        };
        waiting.disarm();
        reply
    }

    pub(super) async fn execute(&self, job: Box<Job>, record: Box<Record>) -> Reply {
        let _unsettled = self.lasting.unsettled.token();
        let (reply, ended) = self.settle(job, record).await;
        self.intercept_after(ended).await;
        reply
    }

    /// Runs the method, and shapes, records and stores its result.
    async fn settle(&self, job: Box<Job>, record: Box<Record>) -> (Reply, Option<Box<Ended>>) {
        let (entry, call) = (&job.entry, &job.call);
        let started = (!self.lasting.interceptors.is_empty()).then(Instant::now);
        let method = pin!(invoke(entry.tool.call, job.values, job.permit));
        let finished = if entry.tool.read_only {
            within(entry.timeout, method).await.unwrap_or_else(|| {
                call.cancellation.cancel();
                Err(timed_out(entry))
            })
        } else {
            method.await
        };
        let outcome = started
            .map(|started| Outcome { error: finished.as_ref().err().cloned(), elapsed: started.elapsed() });
        let reply = match finished
            .map(|returned| shape::shape(entry, &self.table.config.limits, &call.added.fields, returned))
        {
            Ok(Ok(reply)) => record.succeed(reply),
            Ok(Err(unsent)) => record.withhold(&unsent),
            Err(error) => record.fail(&error),
        };
        if let Some(claim) = job.claim {
            Box::pin(claim.finish(&reply)).await;
        }
        let (entry, call) = (job.entry, job.call);
        (reply, outcome.map(|outcome| Box::new(Ended { entry, call, outcome })))
    }

    async fn intercept_after(&self, ended: Option<Box<Ended>>) {
        let Some(Ended { entry, call, outcome }) = ended.as_deref() else { return };
        for interceptor in self.lasting.interceptors.iter().rev() {
            let after = catching(async {
                interceptor.after(call, outcome).await;
                Ok(())
            });
            if let Err(error) =
                within(entry.timeout, pin!(after)).await.unwrap_or_else(|| Err(timed_out(entry)))
            {
                tracing::error!(tool = entry.name(), error = ?error.message(), "an interceptor failed after the call");
            }
        }
    }
}

/// Runs it to its end, and waits no longer than `patience`. One that ends at once needs no task.
async fn detached(mut work: BoxFuture<'static, ()>, patience: Duration) {
    let deadline = Instant::now() + patience;
    if (&mut work).now_or_never().is_none() {
        timeout_at(deadline, tokio::spawn(work)).await.ok();
    }
}

async fn invoke(method: Method, values: Values, permit: Permit) -> Finished {
    match method {
        Method::Async(method) => {
            let _permit = permit;
            catching(method(values)).await
        }
        Method::Blocking(method) => {
            let (held, span) = ((permit, limit::thread().await), tracing::Span::current());
            let thread = tokio::task::spawn_blocking(move || {
                let _held = held;
                span.in_scope(|| unwinding(|| method(values)))
            });
            thread.await.unwrap_or_else(|stopped| Err(ToolError::internal(stopped)))
        }
    }
}
