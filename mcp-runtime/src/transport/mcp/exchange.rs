//! One request from its start to its response, as the messages that go to the client meanwhile.
//!
//! Both transports drive an [`Exchange`] in the same way, and differ only in how they frame what it
//! gives them. Dropping it is how the pipeline learns that the client has left.
//!
//! Most agents give up on a call that is silent for a minute, and some count only progress as a
//! keep-alive. So a slow call sends something at intervals, whether or not its method reports anything.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use tokio::sync::mpsc;
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;
use tokio_util::task::AbortOnDropHandle;

use super::answer::{Response, TransportContext, answer};
use super::backchannel::Backchannel;
use super::message::is_id;
use super::progress::Reporter;
use super::request::{Action, CheckedRequest};
use crate::api::BoxFuture;
use crate::api::caller::Caller;
use crate::api::progress::Progress;
use crate::call::{Cancel, Relay, Target};

/// How long a call may take before its first keep-alive, and how long it may be silent after any message.
const FIRST_SILENCE: Duration = Duration::from_secs(3);
const LATER_SILENCE: Duration = Duration::from_secs(10);

/// A request that ends sooner, with no message before its response, never looks for a cancel in the store.
const FIRST_LOOK: Duration = Duration::from_millis(250);

/// What a transport can carry to the client before the response.
#[derive(Clone, Copy)]
pub(super) struct Channel<'a> {
    /// Whether it can carry anything at all.
    pub streams: bool,
    /// Present if the client's messages can come to an end while the request is still being answered.
    pub input_ended: Option<&'a CancellationToken>,
}

pub(super) enum Outgoing {
    /// A progress notification or a question.
    Interim(Vec<u8>),
    /// The call goes on, and its client has not asked for progress. The protocol has no message for this.
    KeepAlive,
    Response(Vec<u8>),
    /// A response that HTTP sends with the status 400, if nothing has gone out before it.
    BadRequest(Vec<u8>),
}

pub(super) struct Exchange {
    work: Work,
    progress: Progress,
    /// Present if the client has asked for progress, and can be sent it.
    reporter: Option<Reporter>,
    questions: Option<mpsc::UnboundedReceiver<Vec<u8>>>,
    /// Present if the client can cancel by a message.
    cancel: Option<Box<CancelWatch>>,
    /// Whether a cancel would be in the store, and it is too early to look.
    defers_cancel: bool,
    /// Messages that are ready, in the order in which they go out.
    ready: VecDeque<Outgoing>,
    /// How long the client may be left with no message. `None` if it gets no keep-alives.
    silence: Option<Duration>,
}

struct CancelWatch {
    cancel: Cancel,
    relay: Relay,
    caller: Caller,
    /// The wait for a cancel in the store. It begins at the first look.
    in_store: Option<BoxFuture<'static, ()>>,
}

enum Work {
    /// The call runs in the task that waits for it, which costs least.
    Inline(BoxFuture<'static, Response>),
    /// Once a message has gone out, the client sets the pace at which the next one is asked for. The
    /// call then has a task of its own, so that a client which reads slowly does not hold it up.
    Spawned(AbortOnDropHandle<Response>),
    Ended,
}

impl Exchange {
    pub(super) fn new(
        mut request: Box<CheckedRequest>,
        context: TransportContext,
        channel: Channel<'_>,
    ) -> Self {
        let token = request.meta.progress_token.take().filter(|token| channel.streams && is_id(token));
        let reporter = token.map(Reporter::new);
        let progress = if reporter.is_some() { Progress::subscribed() } else { Progress::new() };

        let is_streamed_call = channel.streams && matches!(request.action, Action::Call { .. });
        let client = context.client;
        let pipeline = &context.generation.pipeline;
        let could_ask = || match &request.action {
            Action::Call { target: Target::Tool, name, .. } => pipeline.table.could_ask(name),
            Action::Call { .. } | Action::List { .. } | Action::Complete(_) | Action::Task { .. } => true,
        };
        let is_asked_while_waiting = is_streamed_call
            && !client.revision.is_stateless()
            && !client.capabilities.inputs.is_empty()
            && could_ask();
        let (messages, questions) = is_asked_while_waiting.then(mpsc::unbounded_channel).unzip();
        let backchannel = messages.map(|messages| {
            Arc::new(Backchannel {
                relay: pipeline.shared.relay.clone(),
                caller: context.caller.clone(),
                revision: client.revision,
                messages,
                cancel: context.cancel.as_ref().map(|cancel| cancel.signal.clone()),
                input_ended: channel.input_ended.cloned(),
            })
        });
        let cancel = context.cancel.clone().map(|cancel| {
            let relay = pipeline.shared.relay.clone();
            Box::new(CancelWatch { cancel, relay, caller: context.caller.clone(), in_store: None })
        });

        let work = Work::Inline(answer(request, context, progress.clone(), backchannel));
        Self {
            work,
            progress,
            reporter,
            questions,
            defers_cancel: cancel.as_ref().is_some_and(|watch| watch.cancel.remote.is_some()),
            cancel,
            ready: VecDeque::new(),
            silence: is_streamed_call.then_some(FIRST_SILENCE),
        }
    }

    /// The next message for the client. `None` after the response. A request that is cancelled has none.
    pub(super) async fn next(&mut self) -> Option<Outgoing> {
        // It is set only once the call has to wait, so a quick call costs no timer.
        let mut waiting_since = None;
        loop {
            if let Some(message) = self.ready.pop_front() {
                self.work.spawn();
                self.defers_cancel = false;
                self.silence = self.silence.and(Some(LATER_SILENCE));
                return Some(message);
            }
            tokio::select! {
                biased;
                response = self.work.response() => {
                    // The pipeline can be the first to find the cancel.
                    let Some(response) = response.filter(|_| !self.is_cancelled()) else {
                        return Box::pin(self.wind_up()).await;
                    };
                    if !response.is_task {
                        self.collect_reports();
                    }
                    let last = if response.is_bad_request { Outgoing::BadRequest } else { Outgoing::Response };
                    if self.ready.is_empty() {
                        return Some(last(response.bytes));
                    }
                    self.ready.push_back(last(response.bytes));
                }
                Some(()) = async { self.cancel.as_mut()?.fired().await; Some(()) }, if !self.defers_cancel => {
                    return Box::pin(self.wind_up()).await;
                }
                Some(question) = async { self.questions.as_mut()?.recv().await } => {
                    self.ready.push_back(Outgoing::Interim(question));
                }
                () = self.progress.reported() => self.collect_reports(),
                Some(()) = async {
                    let wait = if self.defers_cancel { FIRST_LOOK } else { self.silence? };
                    tokio::time::sleep_until(*waiting_since.get_or_insert_with(Instant::now) + wait).await;
                    Some(())
                } => {
                    if !std::mem::take(&mut self.defers_cancel) {
                        let repeated = self.reporter.as_mut().map(Reporter::repeat);
                        self.ready.push_back(repeated.map_or(Outgoing::KeepAlive, Outgoing::Interim));
                    }
                }
            }
        }
    }

    /// Whether the client has cancelled the request by a message.
    pub(super) fn is_cancelled(&self) -> bool {
        self.cancel.as_ref().is_some_and(|watch| watch.has_fired())
    }

    /// Drops the work, and gives the messages that withdraw its open questions.
    async fn wind_up(&mut self) -> Option<Outgoing> {
        self.work = Work::Ended;
        let has_fired = self.is_cancelled();
        if let Some(withdrawal) = async { self.questions.as_mut().filter(|_| has_fired)?.recv().await }.await
        {
            return Some(Outgoing::Interim(withdrawal));
        }
        if let Some(watch) = self.cancel.as_mut().filter(|_| has_fired)
            && let Some((session, id)) = watch.cancel.remote.take()
        {
            watch.in_store = None;
            watch.relay.forget_cancel(&watch.caller, &session, &id).await;
        }
        None
    }

    fn collect_reports(&mut self) {
        if let Some(reporter) = &mut self.reporter {
            let notifications =
                self.progress.take_reports().into_iter().filter_map(|report| reporter.notification(report));
            self.ready.extend(notifications.map(Outgoing::Interim));
        }
    }
}

impl CancelWatch {
    fn has_fired(&self) -> bool {
        self.cancel.signal.is_cancelled()
    }

    async fn fired(&mut self) {
        let Some((session, id)) = self.cancel.remote.as_ref().filter(|_| !self.has_fired()) else {
            return self.cancel.signal.cancelled().await;
        };
        let in_store = self.in_store.get_or_insert_with(|| {
            let relay = self.relay.clone();
            let caller = self.caller.clone();
            let session = session.clone();
            let id = id.clone();
            Box::pin(async move { relay.cancelled(&caller, &session, &id).await })
        });
        in_store.await;
        self.cancel.signal.cancel();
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
