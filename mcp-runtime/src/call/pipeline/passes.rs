//! What a request does between two passes through the steps: it waits, and is checked again.

use std::mem::replace;
use std::sync::atomic::Ordering;
use std::sync::{Arc, Weak};

use tokio::time::Instant;
use tokio_util::task::AbortOnDropHandle;
use tracing::Instrument;

use super::{Passes, Pipeline};
use crate::call::failure::{Code, Failure, Ran};
use crate::call::question::declared;
use crate::call::question::route::{self, DECISION_WAIT};
use crate::call::question::{Questions, Responses, ask_client};
use crate::call::record::Ending;
use crate::call::request::{Answer, Request};
use crate::call::step::{StepContext, Stop};
use crate::call::wait::Interrupted;

/// How often a request makes a further pass because another was faster in the store.
const MAX_RETRIES: usize = 16;

impl Pipeline {
    /// A method leaves its request's task when it waits, and a host's task-locals would vanish halfway
    /// through it. On a task of its own, the application's code never sees them.
    pub(super) async fn call_on_own_task(self: &Arc<Self>, request: &mut Request) -> Answer {
        let pipeline = self.clone();
        let mut moved = replace(request, Request::new(String::new(), None, request.caller.clone()));
        let task = tokio::spawn(async move { (pipeline.answer(&mut moved).await, moved) }.in_current_span());
        match AbortOnDropHandle::new(task).await {
            Ok((answer, moved)) => {
                *request = moved;
                answer
            }
            Err(stopped) => Answer::Reply(Failure::hidden(stopped, Ran::Unknown).into()),
        }
    }

    pub(super) async fn answer(self: &Arc<Self>, request: &mut Request) -> Answer {
        let mut passes = Passes::default();
        let answer = match self.pass(request, &mut passes).await {
            Stop::Answer(fresh, None) if !self.has_successor.load(Ordering::Acquire) => {
                self.record(request, &mut passes, fresh, None)
            }
            stop => {
                let answer = Box::pin(self.clone().wait_and_pass_again(request, &mut passes, stop)).await;
                match &passes.operation {
                    Some(operation) => self.hide_in(answer, operation),
                    None => answer,
                }
            }
        };
        drop(passes);
        self.recorder.await_written().await;
        answer
    }

    /// Does what a pass has stopped for, until the request has its answer.
    async fn wait_and_pass_again(
        mut self: Arc<Self>,
        request: &mut Request,
        passes: &mut Passes,
        mut stop: Stop,
    ) -> Answer {
        let mut decision_deadline = None;
        let mut retries = 0;
        loop {
            let context = passes.operation.as_ref().map(|operation| self.context(operation, request));
            stop = match (stop, context, &mut passes.attendance) {
                (Stop::Answer(answer, ending), ..) => return self.record(request, passes, answer, ending),
                (Stop::Refuse(failure), ..) => {
                    let ending =
                        if failure.is(Code::ApprovalPending) { Ending::Asked } else { Ending::Refused };
                    Stop::Answer(Answer::Reply((*failure).into()), Some(ending))
                }
                (Stop::Attend, Some(context), Some(attendance)) => attendance.attend(context).await,
                (Stop::AwaitDecision(undecided), Some(context), _) => {
                    let deadline = *decision_deadline.get_or_insert_with(|| Instant::now() + DECISION_WAIT);
                    route::await_decision(context, *undecided, deadline).await
                }
                (Stop::Ask(questions), Some(context), _) if request.client.is_some() => {
                    passes.record.take().into_iter().for_each(|record| record.end(Ending::Asked, None));
                    match confirm_at_client(context, *questions).await {
                        Ok(responses) => {
                            request.responses = Some(responses);
                            Stop::Recheck
                        }
                        Err(stop) => stop,
                    }
                }
                (Stop::Ask(questions), ..) => Stop::Answer(Answer::Ask(questions), Some(Ending::Asked)),
                (Stop::Retry, ..) if retries < MAX_RETRIES => {
                    retries += 1;
                    passes.attendance = None;
                    Stop::Recheck
                }
                (Stop::Recheck, ..) => match self.recheck(request).await {
                    Ok(current) => {
                        self = current;
                        self.pass(request, passes).await
                    }
                    Err(failure) => failure.into(),
                },
                (Stop::Retry | Stop::Attend | Stop::AwaitDecision(_), ..) => {
                    Failure::busy("the same call is just starting").into()
                }
            };
        }
    }

    async fn recheck(&self, request: &mut Request) -> Result<Arc<Self>, Failure> {
        // A cancel can have reached another replica just before the answer that has ended the wait.
        if let Some(cancel) = &request.cancel
            && let Some((session, id)) = &cancel.remote
            && self.shared.relay.is_cancelled(&request.caller, session, id).await?
        {
            cancel.signal.cancel();
        }
        if request.cancel.as_ref().is_some_and(|cancel| cancel.signal.is_cancelled()) {
            return Err(Failure::refusal(Code::TaskCancelled, "the client has cancelled this request"));
        }
        let deployment = self.deployment.get().and_then(Weak::upgrade);
        deployment.ok_or_else(|| Failure::busy("the server is shutting down"))?.recheck(request).await
    }

    /// The record step, for a request that has not run a method to its end.
    fn record(
        &self,
        request: &Request,
        passes: &mut Passes,
        answer: Answer,
        ending: Option<Ending>,
    ) -> Answer {
        match (passes.record.take(), ending) {
            (Some(record), Some(ending)) => record.end(ending, Some(&answer)),
            (Some(record), None) => record.discard(),
            // Its execution has the record, and writes that when it ends.
            (None, Some(ending @ (Ending::Asked | Ending::Refused))) => {
                self.recorder.open(passes.operation.as_ref(), request).end(ending, Some(&answer));
            }
            (None, _) => {}
        }
        answer
    }
}

/// Asks a declared confirmation of a client that waits, and gives what a current client would send back.
async fn confirm_at_client(
    context: StepContext<'_>,
    Questions { requests, state }: Questions,
) -> Result<Responses, Stop> {
    let client =
        context.request.client.as_deref().ok_or_else(|| declared::unconfirmed("nobody can be asked"))?;
    match context.wait().until(None, ask_client(client, &requests)).await {
        Ok(answers) => Ok(Responses {
            state: Some(state),
            answers: requests.into_iter().map(|(key, _)| key).zip(answers?).collect(),
        }),
        Err(Interrupted::NoSlot) => Err(Failure::busy("too many of your requests wait").into()),
        Err(Interrupted::Shutdown | Interrupted::Deadline) => {
            Err(declared::unconfirmed("the server is shutting down"))
        }
    }
}
