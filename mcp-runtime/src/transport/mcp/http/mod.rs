//! MCP over Streamable HTTP: each POST is one message, and its response has all that answers it.
//!
//! A request comes here from `transport/http/`, with its caller and its whole body. A call that ends
//! with nothing to say before its result is answered in plain JSON. Once there is an earlier message,
//! the response becomes an event stream.
//!
//! Nothing is kept here from one request to the next, so that any replica can answer any of them. What
//! an older client says in `initialize` travels with that client, in the id that `session.rs` makes.
//! A browser that opens the URL gets the page in `home.rs`.

mod accept;
mod control;
mod headers;
mod home;
mod response;
mod session;

use std::sync::Arc;

use axum::body::Body;
use axum::response::{IntoResponse, Response};
use http::header::ALLOW;
use http::request::Parts;
use http::{Method, StatusCode};
use rmcp::ErrorData;
use rmcp::model::ErrorCode;
use serde_json::Value;

use self::accept::Accepts;
use self::headers::McpHeaders;
use super::answer::TransportContext;
use super::client::KnownClient;
use super::exchange::{Channel, Exchange, Outgoing};
use super::message::{self, Incoming};
use super::request::{Action, CheckedRequest, UncheckedRequest};
use super::{input, wire};
use crate::api::BoxFuture;
use crate::api::cancellation::Cancellation;
use crate::call::{Cancel, Credential, Relay, Target};
use crate::running::RunningDeployment;
use crate::transport::http::{AuthenticatedRequest, Cors, Protocol, Rejection, body, challenge, url};
use crate::transport::page;

pub(crate) struct McpOverHttp {
    deployment: Arc<RunningDeployment>,
}

/// What is left to do once a message has been read.
enum Remaining {
    Nothing(Response),
    /// The message is for another request, and goes to it through the store.
    Relay(BoxFuture<'static, Response>),
    Exchange(Exchange, Accepts),
}

impl McpOverHttp {
    pub(crate) fn new(deployment: Arc<RunningDeployment>) -> Self {
        Self { deployment }
    }

    /// Does all that needs no waiting. What it holds is then no part of each request's future.
    fn read(&self, request: AuthenticatedRequest) -> Remaining {
        if request.parts.method != Method::POST {
            // It has no body, because some clients read that of a GET as events whatever the status.
            return Remaining::Nothing((StatusCode::METHOD_NOT_ALLOWED, [(ALLOW, "POST")]).into_response());
        }
        if !body::is_json(&request.parts.headers) {
            let reason = "Unsupported Media Type: Content-Type must be application/json";
            return Remaining::Nothing(
                (StatusCode::UNSUPPORTED_MEDIA_TYPE, Body::from(reason)).into_response(),
            );
        }
        let accepts = Accepts::of(&request.parts.headers);
        let mut buffer = Vec::new();
        Remaining::Nothing(match message::read(&request.body, &mut buffer) {
            Ok(Incoming::Own(own)) => match self.check(own, &request, accepts) {
                Ok((own, client, cancel)) => {
                    return Remaining::Exchange(start(own, client, cancel, request, accepts), accepts);
                }
                Err(refusal) => *refusal,
            },
            Ok(Incoming::Control(text)) => control::answer(&self.deployment, &request, &text, accepts),
            Ok(Incoming::Cancelled { request_id }) => {
                return Remaining::Relay(Box::pin(pass_cancel_on(request, request_id)));
            }
            Ok(Incoming::Notification { method }) => acknowledge(&request, &method),
            Ok(Incoming::Response { id: Value::String(id), result }) if Relay::is_question_id(&id) => {
                return Remaining::Relay(Box::pin(pass_answer_on(request, id, result)));
            }
            Ok(Incoming::Response { .. }) => bad_request(
                None,
                &ErrorData::invalid_request("this server sent no request with that id", None),
            ),
            Err(invalid) => bad_request(invalid.id.as_ref(), &invalid.error),
        })
    }

    /// Returns the request with its client and the way to cancel it, or the response that refuses it.
    fn check(
        &self,
        request: UncheckedRequest<'_>,
        AuthenticatedRequest { generation, caller, parts, .. }: &AuthenticatedRequest,
        accepts: Accepts,
    ) -> Result<(Box<CheckedRequest>, KnownClient, Option<Cancel>), Box<Response>> {
        let table = &generation.pipeline.table;
        let id = request.id.clone();
        let headers = McpHeaders::of(&parts.headers);
        let client = headers.client(&request).map_err(|error| bad_request(Some(&id), &error))?;
        let names_revision = request.meta.version.is_some();
        let names_capabilities = request.meta.capabilities.is_some();
        let request = request
            .check(client, table)
            .map_err(|error| refusal(&id, &error, names_revision, names_capabilities, accepts))?;
        if let Action::Call { target: Target::Tool, name, arguments, .. } = &request.action
            && let Some(scopes) = table.scopes_to_step_up(name, arguments.as_ref(), caller)
        {
            let refusal = challenge::step_up(table, scopes);
            generation.count_refusal(refusal.status);
            return Err(Box::new(self.refuse(refusal)));
        }
        // A client of the stateless revisions cancels by closing its connection.
        let session = headers.session().filter(|_| !client.revision.is_stateless());
        let cancel = session
            .map(|session| Cancel { signal: Cancellation::new(), remote: Some((session.clone(), id)) });
        Ok((request, client, cancel))
    }
}

fn start(
    request: Box<CheckedRequest>,
    client: KnownClient,
    cancel: Option<Cancel>,
    AuthenticatedRequest { generation, caller, address, parts, .. }: AuthenticatedRequest,
    accepts: Accepts,
) -> Exchange {
    let config = generation.config();
    let url = config.writes.approvals.as_ref().and_then(|_| url::of_mcp(config, &parts));
    let credential = Credential::Http(address);
    let Parts { headers, extensions, .. } = parts;
    let context =
        TransportContext { generation, caller, credential, client, cancel, headers, extensions, url };
    Exchange::new(request, context, Channel { streams: accepts != Accepts::Json, input_ended: None })
}

/// Only a client that names its revision in `_meta` expects a JSON-RPC error to show in the status.
fn refusal(
    id: &Value,
    error: &ErrorData,
    names_revision: bool,
    names_capabilities: bool,
    accepts: Accepts,
) -> Response {
    let is_ok = !names_revision || (error.code == ErrorCode::INVALID_PARAMS && names_capabilities);
    match error.code {
        _ if is_ok => response::only(wire::error(Some(id), error), accepts),
        ErrorCode::METHOD_NOT_FOUND => response::json(StatusCode::NOT_FOUND, wire::error(Some(id), error)),
        _ => bad_request(Some(id), error),
    }
}

fn bad_request(id: Option<&Value>, error: &ErrorData) -> Response {
    response::json(StatusCode::BAD_REQUEST, wire::error(id, error))
}

fn acknowledge(request: &AuthenticatedRequest, method: &str) -> Response {
    match McpHeaders::of(&request.parts.headers).check_notification(method) {
        Ok(()) => StatusCode::ACCEPTED.into_response(),
        Err(error) => bad_request(None, &error),
    }
}

/// Passes a cancel on to its request, on whichever replica that runs. Without a session, two clients of one
/// caller cannot be told apart, so nothing is cancelled.
async fn pass_cancel_on(request: AuthenticatedRequest, id: Value) -> Response {
    let acknowledged = acknowledge(&request, message::CANCELLED);
    if let Some(session) =
        request.parts.headers.get(session::HEADER).filter(|_| acknowledged.status().is_success())
        && request.generation.pipeline.shared.relay.cancel(&request.caller, session, &id).await.is_err()
    {
        let error =
            ErrorData::invalid_request("the server's store is down or full; send the cancel again", None);
        return response::json(StatusCode::SERVICE_UNAVAILABLE, wire::error(None, &error));
    }
    acknowledged
}

/// Passes an older client's answer on to the call that has asked, on whichever replica that waits.
async fn pass_answer_on(request: AuthenticatedRequest, id: String, result: Option<Value>) -> Response {
    let relay = &request.generation.pipeline.shared.relay;
    let answer = result.as_ref().and_then(input::read_answer);
    let (status, reason) = match relay.deliver(&request.caller, &id, answer).await {
        Ok(true) => return StatusCode::ACCEPTED.into_response(),
        Ok(false) => (StatusCode::BAD_REQUEST, "no call of yours waits for this answer; send the call again"),
        Err(_) => {
            (StatusCode::SERVICE_UNAVAILABLE, "the server's store is down or full; send the answer again")
        }
    };
    response::json(status, wire::error(None, &ErrorData::invalid_request(reason, None)))
}

impl Protocol for McpOverHttp {
    const CORS: Cors = Cors { methods: "POST, GET, DELETE", takes_own_cookies: false };

    fn answer_anyone(&self, request: &Parts) -> Option<Response> {
        let is_browser =
            matches!(request.method, Method::GET | Method::HEAD) && page::is_wanted(&request.headers);
        is_browser
            .then(|| home::page(&self.deployment.application, self.deployment.current().config(), request))
    }

    fn refuse(&self, refusal: Rejection) -> Response {
        // An agent can correct this one itself. The official Python client passes the reason on only from
        // a JSON-RPC error, and only from one that has an `id`.
        if refusal.status == StatusCode::PAYLOAD_TOO_LARGE {
            let error = ErrorData::invalid_request(refusal.reason, None);
            return response::json(refusal.status, wire::error(Some(&Value::Null), &error));
        }
        refusal.into_plain_text()
    }

    async fn answer(&self, request: AuthenticatedRequest) -> Response {
        let (mut exchange, accepts) = match self.read(request) {
            Remaining::Nothing(response) => return response,
            Remaining::Relay(relay) => return relay.await,
            Remaining::Exchange(exchange, accepts) => (exchange, accepts),
        };
        match exchange.next().await {
            Some(Outgoing::Response(only)) => response::only(only, accepts),
            Some(Outgoing::BadRequest(error)) => response::json(StatusCode::BAD_REQUEST, error),
            Some(first @ (Outgoing::Interim(_) | Outgoing::KeepAlive)) => response::stream(first, exchange),
            None if exchange.is_cancelled() => response::cancelled(accepts),
            None => StatusCode::SERVICE_UNAVAILABLE.into_response(),
        }
    }
}
