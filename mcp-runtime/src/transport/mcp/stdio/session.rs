//! Answers the messages of one client, and remembers what it said in `initialize`.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use http::{Extensions, HeaderMap};
use rmcp::ErrorData;
use serde_json::{Value, json};
use tokio::sync::Semaphore;
use tokio::task::AbortHandle;
use tokio_util::sync::CancellationToken;
use tokio_util::task::{AbortOnDropHandle, TaskTracker};

use super::reader::InputLine;
use super::writer::LineWriter;
use crate::api::cancellation::Cancellation;
use crate::call::{Cancel, Credential};
use crate::running::RunningDeployment;
use crate::transport::http::too_large;
use crate::transport::mcp::answer::TransportContext;
use crate::transport::mcp::client::KnownClient;
use crate::transport::mcp::control::{ControlAnswer, ControlRequest, ServerView};
use crate::transport::mcp::exchange::{Channel, Exchange, Outgoing};
use crate::transport::mcp::message::{self, Incoming, Invalid};
use crate::transport::mcp::request::UncheckedRequest;
use crate::transport::mcp::subscription::{Subscription, list_changed};
use crate::transport::mcp::{input, wire};

/// Beyond this many unanswered requests, each further one waits up to [`PACE`] for one of them to end.
///
/// Lines are read far faster than they are answered. Without this, a thousand calls would have started
/// before the first answer showed that the client does not read. It slows and never stops, because
/// the next line may be the one that cancels a call or answers its question.
const UNPACED_REQUESTS: usize = 64;
const PACE: Duration = Duration::from_millis(2);

/// The most subscriptions that are open at once.
const MAX_SUBSCRIPTIONS: usize = 256;

/// Dropping it drops the requests that are still being answered.
pub(super) struct Session {
    deployment: Arc<RunningDeployment>,
    writer: LineWriter,
    /// What an older client has said of itself, with the revision that was agreed on.
    initialized: Option<KnownClient>,
    requests: TaskTracker,
    /// The requests that can be cancelled, by the JSON of their id. Ended ones are cleared now and then.
    /// One that has a signal ends by itself when that fires.
    cancellable: HashMap<String, (AbortHandle, Option<Cancellation>)>,
    unpaced: Arc<Semaphore>,
    subscriptions: Arc<Semaphore>,
    input_ended: CancellationToken,
    /// Tells an older client when a list changes.
    announcer: Option<AbortOnDropHandle<()>>,
}

impl Session {
    pub(super) fn new(deployment: Arc<RunningDeployment>, writer: LineWriter) -> Self {
        Self {
            deployment,
            writer,
            initialized: None,
            requests: TaskTracker::new(),
            cancellable: HashMap::new(),
            unpaced: Arc::new(Semaphore::new(UNPACED_REQUESTS)),
            subscriptions: Arc::new(Semaphore::new(MAX_SUBSCRIPTIONS)),
            input_ended: CancellationToken::new(),
            announcer: None,
        }
    }

    /// Has a task for each request that is being answered.
    pub(super) fn requests(&self) -> TaskTracker {
        self.requests.clone()
    }

    /// No further line will come, so subscriptions end, and so do questions that wait for an answer.
    pub(super) fn end_input(&self) {
        self.input_ended.cancel();
    }

    pub(super) async fn receive(&mut self, line: InputLine) {
        let received = match line {
            InputLine::Message(text) => self.receive_message(&text).await,
            InputLine::TooLong { id, limit } => Err(Invalid::request(id, too_large(limit))),
        };
        if let Some(invalid) = received.err().filter(|invalid| invalid.expects_answer) {
            self.writer.send(invalid.to_bytes());
        }
    }

    async fn receive_message(&mut self, text: &[u8]) -> Result<(), Invalid> {
        match message::read(text, &mut Vec::new())? {
            Incoming::Own(request) => {
                let id = request.id.clone();
                if let Err(error) = self.answer_own(request).await {
                    self.writer.send(wire::error(Some(&id), &error));
                }
            }
            Incoming::Control(text) => {
                let request = ControlRequest::read(&text)?;
                if let Err(error) = self.answer_control(&request).await {
                    self.writer.send(wire::error(Some(&request.id()), &error));
                }
            }
            Incoming::Cancelled { request_id } => match self.cancellable.get(&request_id.to_string()) {
                Some((_, Some(signal))) => signal.cancel(),
                Some((request, None)) => request.abort(),
                None => {}
            },
            Incoming::Notification { method } => {
                if method == "notifications/initialized" && self.initialized.is_some() {
                    self.announce_changes();
                }
            }
            Incoming::Response { id, result } => {
                let generation = self.deployment.current();
                let caller = &generation.config().default_caller;
                let id = id.as_str().unwrap_or_default();
                // If the store does not take it, the question ends as one with no answer.
                let answer = result.as_ref().and_then(input::read_answer);
                generation.pipeline.shared.relay.deliver(caller, id, answer).await.ok();
            }
        }
        Ok(())
    }

    async fn answer_own(&mut self, request: UncheckedRequest<'_>) -> Result<(), ErrorData> {
        let client = KnownClient::of(&request.meta, self.initialized)?;
        let generation = self.deployment.current();
        let request = request.check(client, &generation.pipeline.table)?;
        let id = request.id.clone();
        let caller = generation.config().default_caller.clone();
        let headers = HeaderMap::new();
        let extensions = Extensions::new();
        let signal = Cancellation::new();
        let cancel = Some(Cancel { signal: signal.clone(), remote: None });
        let credential = Credential::DefaultCaller;
        let context = TransportContext {
            generation,
            caller,
            credential,
            client,
            cancel,
            headers,
            extensions,
            url: None,
        };
        let channel = Channel { streams: true, input_ended: Some(&self.input_ended) };
        let mut exchange = Exchange::new(request, context, channel);
        let writer = self.writer.clone();
        let answered_id = id.clone();
        let pass_on = async move {
            while let Some(outgoing) = exchange.next().await {
                match outgoing {
                    Outgoing::Interim(message) => {
                        writer.has_room().await;
                        writer.send(message);
                    }
                    Outgoing::KeepAlive => {}
                    Outgoing::Response(message) | Outgoing::BadRequest(message) => {
                        writer.respond(&answered_id, message);
                    }
                }
            }
        };
        self.spawn(&id, Some(signal), pass_on).await;
        Ok(())
    }

    async fn answer_control(&mut self, request: &ControlRequest) -> Result<(), ErrorData> {
        let is_stateless = request.is_stateless(self.initialized.map(|client| client.revision))?;
        let generation = self.deployment.current();
        let server = ServerView {
            deployment: &self.deployment,
            generation: &generation,
            caller: &generation.config().default_caller,
            notifies_older_clients: true,
        };
        match request.answer(&server, is_stateless)? {
            ControlAnswer::Response(message) => self.writer.send(message),
            ControlAnswer::Initialized(message, client) => {
                self.initialized = Some(client);
                self.writer.send(message);
            }
            ControlAnswer::Subscribed(subscription) => self.subscribe(&request.id(), subscription).await?,
        }
        Ok(())
    }

    async fn subscribe(&mut self, id: &Value, mut subscription: Box<Subscription>) -> Result<(), ErrorData> {
        let permit = self.subscriptions.clone().try_acquire_owned().map_err(|_| {
            ErrorData::invalid_request(
                format!("{MAX_SUBSCRIPTIONS} such requests are open; end one first"),
                None,
            )
        })?;
        let writer = self.writer.clone();
        subscription.end_with(self.input_ended.clone());
        let pass_on = async move {
            let _permit = permit;
            while let Some(message) = subscription.next().await {
                writer.has_room().await;
                writer.send(message);
            }
        };
        self.spawn(id, None, pass_on).await;
        Ok(())
    }

    fn announce_changes(&mut self) {
        let Some(mut changes) = self.deployment.watch_lists().filter(|_| self.announcer.is_none()) else {
            return;
        };
        let writer = self.writer.clone();
        self.announcer = Some(AbortOnDropHandle::new(tokio::spawn(async move {
            while let Some(list) = changes.next().await {
                let method = list_changed(list);
                writer.has_room().await;
                writer.send(wire::to_bytes(&json!({ "jsonrpc": "2.0", "method": method })));
            }
        })));
    }

    async fn spawn(
        &mut self,
        id: &Value,
        signal: Option<Cancellation>,
        answering: impl Future<Output = ()> + Send + 'static,
    ) {
        let turn = tokio::time::timeout(PACE, self.unpaced.clone().acquire_owned()).await;
        let task = self.requests.spawn(async move {
            let _turn = turn;
            answering.await;
        });
        if self.cancellable.len() > 2 * self.requests.len() + UNPACED_REQUESTS {
            self.cancellable.retain(|_, (request, _)| !request.is_finished());
        }
        self.cancellable.insert(id.to_string(), (task.abort_handle(), signal));
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        self.cancellable.values().for_each(|(request, _)| request.abort());
    }
}
