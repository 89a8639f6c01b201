//! One request from its start to its response, as the messages that go to the client meanwhile.
//!
//! Both transports drive an [`Exchange`] in the same way, and differ only in how they frame what it
//! gives them. Dropping it is how the pipeline learns that the client has left or has cancelled.
//!
//! Most agents give up on a call that is silent for a minute, and some count only progress as a sign of
//! life. So a slow call sends something at intervals, whether or not its method reports anything.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use tokio::sync::mpsc;
use tokio::time::Instant;
use tokio_util::task::AbortOnDropHandle;

use super::answer::{Context, Response, answer};
use super::backchannel::{AnswerRoute, Backchannel};
use super::message::is_id;
use super::progress::Reporter;
use super::request::{Action, OwnRequest};
use crate::api::BoxFuture;
use crate::api::progress::Progress;
use crate::call::Target;
use crate::running::RunningDeployment;

/// How long a call may take before its first sign of life, and how long it may be silent after any message.
const FIRST_SILENCE: Duration = Duration::from_secs(3);
const LATER_SILENCE: Duration = Duration::from_secs(10);

/// What a transport can carry to the client before the response.
pub(super) struct Channel<'a> {
    /// Whether it can carry anything at all.
    pub streams: bool,
    /// Present if the client's answers to questions can come back.
    pub answers: Option<AnswerRoute>,
    pub deployment: &'a Arc<RunningDeployment>,
}

pub(super) enum Outgoing {
    /// A progress notification or a question.
    Interim(Vec<u8>),
    /// The call goes on, and its client has not asked for progress. The protocol has no message for this.
    StillThere,
    Response(Vec<u8>),
    /// A response that HTTP sends with the status 400, if nothing has gone out before it.
    BadRequest(Vec<u8>),
}

pub(super) struct Exchange {
    work: Work,
    progress: Progress,
    /// Present if the client has asked for progress, and can be sent it.
    reporter: Option<Reporter>,
    questions: Option<mpsc::Receiver<Vec<u8>>>,
    /// Messages that are ready, in the order in which they go out.
    ready: VecDeque<Outgoing>,
    /// How long the client may be left with no message. `None` if it gets no signs of life.
    silence: Option<Duration>,
}

enum Work {
    /// The call runs in the task that waits for it, which costs least and keeps that task's locals.
    Inline(BoxFuture<'static, Response>),
    /// Once a message has gone out, the client sets the pace at which the next one is asked for. The
    /// call then has a task of its own, so that a client which reads slowly does not hold it up.
    Spawned(AbortOnDropHandle<Response>),
    Ended,
}

impl Exchange {
    pub(super) fn new(mut request: Box<OwnRequest>, context: Context, channel: Channel<'_>) -> Self {
        let token = request.meta.progress_token.take().filter(|token| channel.streams && is_id(token));
        let reporter = token.map(Reporter::new);
        let progress = if reporter.is_some() { Progress::heard() } else { Progress::new() };

        let is_streamed_call = channel.streams && matches!(request.action, Action::Call { .. });
        let client = context.client;
        let can_be_asked = client.capabilities.has_forms()
            || (context.generation.pipeline.table.may_ask && !client.capabilities.inputs.is_empty());
        let could_ask = || match &request.action {
            Action::Call { target: Target::Tool, name, .. } => {
                context.generation.pipeline.table.could_ask(name)
            }
            Action::Call { .. } | Action::List { .. } | Action::Complete(_) | Action::Task { .. } => true,
        };
        let is_asked_while_waiting =
            is_streamed_call && can_be_asked && !client.revision.is_stateless() && could_ask();
        let backchannel = channel.answers.filter(|_| is_asked_while_waiting).map(|answers| {
            let (questions, asked) = mpsc::channel(1);
            (
                Backchannel {
                    deployment: channel.deployment.clone(),
                    questions,
                    answers,
                    revision: client.revision,
                },
                asked,
            )
        });
        let (backchannel, questions) = backchannel.unzip();

        let work = Work::Inline(Box::pin(answer(request, context, progress.clone(), backchannel)));
        Self {
            work,
            progress,
            reporter,
            questions,
            ready: VecDeque::new(),
            silence: is_streamed_call.then_some(FIRST_SILENCE),
        }
    }

    /// The next message for the client. `None` after the response.
    pub(super) async fn next(&mut self) -> Option<Outgoing> {
        // It is set only once the call has to wait, so a quick call costs no timer.
        let mut speak_at = None;
        loop {
            if let Some(message) = self.ready.pop_front() {
                self.work.spawn();
                self.silence = self.silence.and(Some(LATER_SILENCE));
                return Some(message);
            }
            tokio::select! {
                biased;
                response = self.work.response() => {
                    let response = response?;
                    if !response.is_task {
                        self.collect_reports();
                    }
                    let last = if response.is_bad_request { Outgoing::BadRequest } else { Outgoing::Response };
                    if self.ready.is_empty() {
                        return Some(last(response.bytes));
                    }
                    self.ready.push_back(last(response.bytes));
                }
                Some(question) = async { self.questions.as_mut()?.recv().await } => {
                    self.ready.push_back(Outgoing::Interim(question));
                }
                () = self.progress.reported() => self.collect_reports(),
                Some(()) = async {
                    let silence = self.silence?;
                    tokio::time::sleep_until(*speak_at.get_or_insert_with(|| Instant::now() + silence)).await;
                    Some(())
                } => {
                    let repeated = self.reporter.as_mut().map(Reporter::repeat);
                    self.ready.push_back(repeated.map_or(Outgoing::StillThere, Outgoing::Interim));
                }
            }
        }
    }

    fn collect_reports(&mut self) {
        if let Some(reporter) = &mut self.reporter {
            let notifications =
                self.progress.take_reports().into_iter().filter_map(|report| reporter.notification(report));
            self.ready.extend(notifications.map(Outgoing::Interim));
        }
    }
}

impl Work {
    /// `None` if it was given before, or if the runtime is shutting down.
    async fn response(&mut self) -> Option<Response> {
        let response = match self {
            Self::Inline(work) => Some(work.await),
            Self::Spawned(task) => task.await.ok(),
            Self::Ended => None,
        };
        *self = Self::Ended;
        response
    }

    fn spawn(&mut self) {
        *self = match std::mem::replace(self, Self::Ended) {
            Self::Inline(work) => Self::Spawned(AbortOnDropHandle::new(tokio::spawn(work))),
            unchanged @ (Self::Spawned(_) | Self::Ended) => unchanged,
        };
    }
}
