//! Answers the messages of one client, and remembers what it said in `initialize`.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use http::{Extensions, HeaderMap};
use rmcp::model::{
    ClientJsonRpcMessage, ClientRequest, GetMeta, InitializeRequestParams, JsonRpcRequest, ProtocolVersion,
    ServerJsonRpcMessage, ServerResult,
};
use rmcp::transport::OneshotTransport;
use rmcp::{ErrorData, RoleServer};
use serde_json::{Value, json};
use tokio::sync::{Semaphore, mpsc};
use tokio::task::AbortHandle;
use tokio_util::sync::CancellationToken;
use tokio_util::task::{AbortOnDropHandle, TaskTracker};

use super::reader::InputLine;
use super::writer::LineWriter;
use crate::api::cancellation::Cancellation;
use crate::call::{Cancel, Credential};
use crate::running::{List, RunningDeployment};
use crate::transport::http::too_large;
use crate::transport::mcp::answer::Context;
use crate::transport::mcp::capabilities::Capabilities;
use crate::transport::mcp::client::{KnownClient, Revision, missing_meta};
use crate::transport::mcp::exchange::{Channel, Exchange, Outgoing};
use crate::transport::mcp::message::{self, Incoming, Invalid};
use crate::transport::mcp::request::UncheckedRequest;
use crate::transport::mcp::sdk::SdkHandler;
use crate::transport::mcp::{input, wire};

/// Beyond this many unanswered requests, each further one waits up to [`PACE`] for one of them to end.
///
/// Lines are read far faster than they are answered. Without this, a thousand calls would have started
/// before the first answer showed that the client does not read. It slows and never stops, because
/// the next line may be the one that cancels a call or answers its question.
const UNPACED_REQUESTS: usize = 64;
const PACE: Duration = Duration::from_millis(2);

/// The most requests beside calls, such as subscriptions, that are open at once.
const MAX_SDK_REQUESTS: usize = 256;

/// Dropping it drops the requests that are still being answered.
pub(super) struct Session {
    deployment: Arc<RunningDeployment>,
    writer: LineWriter,
    /// What an older client has said of itself, with the revision that was agreed on.
    initialized: Option<InitializeRequestParams>,
    requests: TaskTracker,
    /// The requests that can be cancelled, by the JSON of their id. Ended ones are cleared now and then.
    /// One that has a signal ends by itself when that fires.
    cancellable: HashMap<String, (AbortHandle, Option<Cancellation>)>,
    unpaced: Arc<Semaphore>,
    sdk_places: Arc<Semaphore>,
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
            sdk_places: Arc::new(Semaphore::new(MAX_SDK_REQUESTS)),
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
        match message::read(text)? {
            Incoming::Own(request) => {
                let id = request.id.clone();
                if let Err(error) = self.answer_own(*request).await {
                    self.writer.send(wire::error(Some(&id), &error));
                }
            }
            Incoming::ForSdk(text) => self.leave_to_sdk(serde_json::from_slice(&text)?).await,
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
                let (caller, id) = (&generation.config().default_caller, id.as_str().unwrap_or_default());
                // If the store does not take it, the question ends as one with no answer.
                let answer = result.as_ref().and_then(input::read_answer);
                generation.pipeline.shared.relay.deliver(caller, id, answer).await.ok();
            }
        }
        Ok(())
    }

    async fn answer_own(&mut self, request: UncheckedRequest) -> Result<(), ErrorData> {
        let known = self.initialized.as_ref().and_then(|said| {
            let revision = Revision::named(said.protocol_version.as_str())?;
            Some(KnownClient { revision, capabilities: Capabilities::of(&said.capabilities) })
        });
        let client = KnownClient::of(&request.meta, known)?;
        let generation = self.deployment.current();
        let request = request.check(client, &generation.pipeline.table)?;
        let id = request.id.clone();
        let caller = generation.config().default_caller.clone();
        let (headers, extensions) = (HeaderMap::new(), Extensions::new());
        let signal = Cancellation::new();
        let cancel = Some(Cancel { signal: signal.clone(), remote: None });
        let credential = Credential::DefaultCaller;
        let context =
            Context { generation, caller, credential, client, cancel, headers, extensions, url: None };
        let channel = Channel { streams: true, input_ended: Some(&self.input_ended) };
        let (mut exchange, writer) = (Exchange::new(request, context, channel), self.writer.clone());
        let answered_id = id.clone();
        let pass_on = async move {
            while let Some(outgoing) = exchange.next().await {
                match outgoing {
                    Outgoing::Interim(message) => {
                        writer.has_room().await;
                        writer.send(message);
                    }
                    Outgoing::StillThere => {}
                    Outgoing::Response(message) | Outgoing::BadRequest(message) => {
                        writer.respond(&answered_id, message);
                    }
                }
            }
        };
        self.spawn(&id, Some(signal), pass_on).await;
        Ok(())
    }

    async fn leave_to_sdk(&mut self, request: JsonRpcRequest<ClientRequest>) {
        let id = json!(request.id);
        if let Err(error) = self.check_lifecycle(&request.request) {
            return self.writer.send(wire::error(Some(&id), &error));
        }
        // The lines after `initialize` depend on what is agreed in it, so its answer is waited for.
        if let ClientRequest::InitializeRequest(initialize) = &request.request {
            let mut said = initialize.params.clone();
            let Some(answer) = self.start_sdk(request, &CancellationToken::new()).recv().await else {
                return;
            };
            if let ServerJsonRpcMessage::Response(response) = &answer
                && let ServerResult::InitializeResult(agreed) = &response.result
            {
                said.protocol_version = agreed.protocol_version.clone();
                self.initialized = Some(said);
            }
            return self.writer.send(wire::to_bytes(&answer));
        }
        let Ok(place) = self.sdk_places.clone().try_acquire_owned() else {
            let error = ErrorData::invalid_request(
                format!("{MAX_SDK_REQUESTS} such requests are open; end one first"),
                None,
            );
            return self.writer.send(wire::error(Some(&id), &error));
        };
        let stop = CancellationToken::new();
        let (mut messages, writer) = (self.start_sdk(request, &stop), self.writer.clone());
        let held = (place, stop.drop_guard());
        let pass_on = async move {
            let _held = held;
            while let Some(message) = messages.recv().await {
                writer.has_room().await;
                writer.send(wire::to_bytes(&message));
            }
        };
        self.spawn(&id, None, pass_on).await;
    }

    /// Until a client has sent `initialize`, each of its requests has to describe it in `_meta`.
    fn check_lifecycle(&self, request: &ClientRequest) -> Result<(), ErrorData> {
        let missing = request.get_meta().missing_required_keys(&ProtocolVersion::V_2026_07_28);
        if self.initialized.is_some()
            || missing.is_empty()
            || matches!(request.method(), "initialize" | "ping")
        {
            return Ok(());
        }
        Err(missing_meta(&missing))
    }

    /// Runs rmcp for one request, until `stop` fires. The messages end after the response.
    fn start_sdk(
        &self,
        request: JsonRpcRequest<ClientRequest>,
        stop: &CancellationToken,
    ) -> mpsc::Receiver<ServerJsonRpcMessage> {
        let handler = SdkHandler::over_stdio(self.deployment.clone(), self.input_ended.clone());
        let (transport, messages) =
            OneshotTransport::<RoleServer>::new(ClientJsonRpcMessage::Request(request));
        let service =
            rmcp::service::serve_directly_with_ct(handler, transport, self.initialized.clone(), stop.clone());
        tokio::spawn(service.waiting());
        messages
    }

    fn announce_changes(&mut self) {
        let Some(mut changes) = self.deployment.watch_lists().filter(|_| self.announcer.is_none()) else {
            return;
        };
        let writer = self.writer.clone();
        self.announcer = Some(AbortOnDropHandle::new(tokio::spawn(async move {
            while let Some(list) = changes.next().await {
                let method = match list {
                    List::Tools => "notifications/tools/list_changed",
                    List::Resources => "notifications/resources/list_changed",
                    List::Prompts => "notifications/prompts/list_changed",
                };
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
