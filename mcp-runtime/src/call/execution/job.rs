//! Calls a method, and makes its reply. A read can be dropped at any time. A write that has started finishes.

use std::convert::identity;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use futures_util::FutureExt;
use futures_util::future::OptionFuture;
use tokio::time::Instant;

use crate::api::BoxFuture;
use crate::api::context::Call;
use crate::api::error::ToolError;
use crate::api::generated::output::Finished;
use crate::api::generated::tool::{Method, Values};
use crate::api::intercept::Outcome;
use crate::api::writes::ApprovedPreview;
use crate::call::admit::Permit;
use crate::call::caught::unwinding;
use crate::call::failure::{Code, Failure, Ran};
use crate::call::handler::HandlerRequest;
use crate::call::output::{OutputOptions, Reply, hide, to_reply};
use crate::call::question::MethodAsker;
use crate::call::record::CallRecord;
use crate::call::shared::SharedState;
use crate::call::transaction::OpenTransaction;
use crate::deadline::within;
use crate::deployment::operation::Operation;

/// A call that nothing has refused, with all that it needs from here on.
pub(in crate::call) struct Job {
    pub shared: Arc<SharedState>,
    pub operation: Arc<Operation>,
    pub call: Arc<Call>,
    pub permit: Option<Permit>,
    /// `None` for the dry run of a preview, which is a part of another call.
    pub record: Option<Box<CallRecord>>,
    pub sizes: OutputOptions,
    /// When the method started, if an interceptor is to be told how long it took.
    pub started: Option<Instant>,
    pub approved: Option<ApprovedPreview>,
    pub transaction: Option<OpenTransaction>,
}

impl Job {
    /// Runs a read, or the dry run of a preview, within its request. Dropping the future drops the method.
    pub(in crate::call) async fn run_in_request(mut self: Box<Self>, values: Values) -> Reply {
        let signal_unless_answered = self.call.cancellation.drop_guard();
        let shared = self.shared.clone();
        let _unsettled = shared.in_flight.token();
        let run = async {
            let ended = within(self.operation.policy.timeout, pin!(self.call_method(values))).await;
            let (reply, outcome) = self.conclude(ended, None);
            self.follow_up(outcome).await;
            reply
        };
        tokio::select! {
            // A read that ends at once then never takes the lock of a token that all calls share.
            biased;
            reply = run => {
                signal_unless_answered.disarm();
                reply
            }
            () = shared.halt.cancelled() => {
                let message = "the server has shut down, and nothing was changed; call it again in a second";
                Failure::new(Code::Busy, Ran::Unknown, message).into()
            }
        }
    }

    /// The method, and then the commit of its transaction.
    pub(super) fn call_method(&mut self, values: Values) -> BoxFuture<'static, Finished> {
        let Some(transaction) = self.transaction.take() else { return self.call_in_hooks(values, identity) };
        // Whatever the method's error says of itself, what the method has done is rolled back.
        let rolled_back = |finished: Finished| {
            finished.map_err(|mut error| {
                error.is_uncertain = false;
                error
            })
        };
        let method = self.call_in_hooks(values, rolled_back);
        let is_dry_run = self.call.added.dry_run.is_requested();
        Box::pin(async move {
            let returned = method.await?;
            if !is_dry_run {
                transaction.commit().await?;
            }
            Ok(returned)
        })
    }

    /// The method, inside each interceptor's `around`. `adjust` is given what the method itself has returned.
    fn call_in_hooks(
        &mut self,
        mut values: Values,
        adjust: fn(Finished) -> Finished,
    ) -> BoxFuture<'static, Finished> {
        self.started = self.shared.hooks.has_interceptors().then(Instant::now);
        let shared = self.shared.clone();
        let call = self.call.clone();
        match self.operation.declared.call {
            Method::Async(method) => {
                Box::pin(async move { shared.hooks.around(&call, method(values).map(adjust)).await })
            }
            Method::Handler(_) => {
                let outgoing = values.take_boxed::<HandlerRequest>();
                let sizes = self.sizes;
                Box::pin(async move { shared.hooks.around(&call, pin!(outgoing.send(sizes))).await })
            }
            // A blocking method cannot be dropped, so its thread takes the permit along.
            Method::Blocking(method) => {
                let permit = self.permit.take();
                Box::pin(async move {
                    let thread = OptionFuture::from(permit.as_ref().map(Permit::thread)).await;
                    let held = (permit, thread);
                    let span = tracing::Span::current();
                    let thread = tokio::task::spawn_blocking(move || {
                        let _held = held;
                        span.in_scope(|| {
                            shared.hooks.around_blocking(&call, || unwinding(|| adjust(method(values)))?)
                        })
                    });
                    thread.await.unwrap_or_else(|stopped| Err(ToolError::internal(stopped)))
                })
            }
        }
    }

    /// Makes the reply, and records it. `ended` is `None` for a read that has used up its time. It also
    /// gives what interceptors are told, if there are any.
    pub(super) fn conclude(
        &mut self,
        ended: Option<Finished>,
        asker: Option<&MethodAsker>,
    ) -> (Reply, Option<Outcome>) {
        self.permit = None;
        self.approved = None;
        let Self { operation, call, .. } = self;
        let as_error = |failure: &Failure| {
            ToolError::new(failure.code().unwrap_or_default().to_owned(), &failure.message)
        };
        let is_read = operation.is_read() || call.added.dry_run.is_requested();
        let (result, error) = match ended {
            Some(Ok(returned)) => (to_reply(operation, self.sizes, call, returned), None),
            Some(Err(error)) if error.is_uncertain && !is_read => {
                let unknown = Failure::failed_midway(error.message());
                let error = as_error(&unknown);
                (Err(unknown), Some(error))
            }
            Some(Err(error)) => {
                let at_question = asker.and_then(|asker| asker.failure_behind(&error));
                let mut failure = at_question.unwrap_or_else(|| Failure::of_application(&error, Ran::Yes));
                hide::in_failure(operation, &mut failure);
                (Err(failure), Some(error))
            }
            None => {
                call.cancellation.cancel();
                let timeout = Failure::timeout(operation.policy.timeout, Ran::Unknown);
                let error = as_error(&timeout);
                (Err(timeout), Some(error))
            }
        };
        let Some(record) = self.record.take() else {
            return (result.unwrap_or_else(Reply::from), None);
        };
        let reply = match result {
            Ok(reply) => record.succeed(reply),
            Err(unsendable) if error.is_none() => record.withhold(unsendable),
            Err(failure) => record.fail(failure),
        };
        (reply, self.started.map(|started| Outcome { error, elapsed: started.elapsed() }))
    }

    /// Runs each interceptor's `after`.
    pub(super) async fn follow_up(&self, outcome: Option<Outcome>) {
        if let Some(outcome) = outcome {
            Box::pin(self.shared.hooks.after(&self.operation, &self.call, &outcome)).await;
        }
    }
}

/// What the request of a write gets when the write outlasts its time.
pub(super) fn overdue(timeout: Duration, is_keyed: bool) -> Failure {
    let timeout = humantime::format_duration(timeout);
    let advice = if is_keyed {
        "call it again with the same key to learn the outcome"
    } else {
        "look before you call it again"
    };
    Failure::outcome_unknown(format_args!(
        "the tool did not answer within {timeout}. It may still take effect, so {advice}"
    ))
}
