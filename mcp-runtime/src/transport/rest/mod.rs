//! REST: the same tools for ordinary programs, below a deployment's `rest_path`.
//!
//! A request comes here from `transport/http/`, with its caller and its whole body.
//!
//! | File | Does |
//! |---|---|
//! | This one | Finds the route among those that the caller may use, and calls the pipeline |
//! | `arguments.rs` | Makes one JSON object of the path, the query, the body and the idempotency key |
//! | `media.rs`, `repeats.rs` | Check the body's type; recognise an argument that is given twice with one value |
//! | `preconditions.rs` | Evaluates `If-Match` and the other conditional headers |
//! | `response.rs`, `file_name.rs` | Write a tool's value, or the state of its task; name a download |
//! | `problem.rs` | Writes a failure as an RFC 9457 problem, with its status |
//! | `span.rs` | Describes a request to its call's span |
//! | `openapi/` | Describes the routes |
//!
//! This folder must never drop a part of a request without a word, skip a confirmation, let a page of another
//! site cause a write, or serve the application's bytes so that a browser could run them.

mod arguments;
mod file_name;
mod media;
pub(crate) mod openapi;
mod preconditions;
mod problem;
mod repeats;
mod response;
mod span;

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::sync::Arc;

use axum::response::{IntoResponse, Redirect, Response};
use http::header::{ALLOW, AUTHORIZATION, ORIGIN};
use http::request::Parts;
use http::{HeaderMap, HeaderValue, Method, StatusCode};
use percent_encoding::percent_decode_str;
use tokio::sync::Mutex;

use self::arguments::ArgumentsError;
use super::http::{AuthenticatedRequest, Cors, Protocol, Rejection, body, challenge, origin, url};
use super::page::catalog;
use crate::api::context::CallKind;
use crate::call::{Abilities, Answer, Answers, CapabilitySet, Credential, Failure, Request, Responded};
use crate::config::network::{Network, below};
use crate::deployment::route::Route;
use crate::deployment::routes::{DOCS, DOCUMENT, TASKS};
use crate::json::JsonText;
use crate::running::RunningDeployment;
use crate::slow_io::on_thread;
use crate::url::web_url;

/// A path with more segments is that of no route.
const MAX_SEGMENTS: usize = 64;

/// Completes "a person must approve this call, and".
const CANNOT_ASK: &str = "a program that calls over REST cannot ask them";

pub(crate) struct Rest {
    deployment: Arc<RunningDeployment>,
    /// The deployment's `rest_path`, which no reload changes.
    base: String,
    /// Held while a document is written, which takes long for a large application.
    writing: Arc<Mutex<()>>,
}

impl Rest {
    /// `None` for a deployment without `rest_path`.
    pub(crate) fn new(deployment: &Arc<RunningDeployment>) -> Option<Self> {
        let base = deployment.current().config().network.rest_path.clone()?;
        Some(Self { deployment: deployment.clone(), base, writing: Arc::default() })
    }

    /// The path of `rest_path` as this request's client sees it.
    fn base_for(&self, request: &AuthenticatedRequest) -> String {
        // What `public_url` has before `path` is the prefix of a proxy and of a host together.
        let network = &request.generation.config().network;
        let public = network.public_url.as_deref().and_then(web_url);
        let prefix =
            public.as_ref().and_then(|url| url.path().trim_end_matches('/').strip_suffix(&network.path));
        format!("{}{}", prefix.unwrap_or_else(|| url::nesting(&request.parts)), self.base)
    }

    /// The decoded segments of the path below `rest_path`. `None` if they are not text.
    fn segments<'a>(&self, request: &'a Parts) -> Option<Vec<Cow<'a, str>>> {
        let path = below(request.uri.path(), &self.base)?;
        let mut segments = Vec::with_capacity(4);
        let is_encoded = path.bytes().any(|byte| byte == b'%');
        for segment in path.splitn(MAX_SEGMENTS + 1, ['/']).skip(1) {
            segments.push(if is_encoded {
                percent_decode_str(segment).decode_utf8().ok()?
            } else {
                segment.into()
            });
        }
        Some(segments)
    }

    async fn route(&self, request: &mut AuthenticatedRequest) -> Result<Response, Rejection> {
        let AuthenticatedRequest { generation, caller, parts, body, .. } = &*request;
        refuse_unasked_writes(&generation.config().network, parts)?;
        let verb = if parts.method == Method::HEAD { "GET" } else { parts.method.as_str() };
        let not_text = || Rejection::new(StatusCode::BAD_REQUEST, "the path is not UTF-8, percent-encoded");
        let segments = self.segments(parts).ok_or_else(not_text)?;
        match (verb, &segments[..]) {
            ("GET", [only]) if only == DOCUMENT => {
                preconditions::check(parts, false)?;
                return Box::pin(self.document(request)).await;
            }
            ("GET" | "DELETE", [first, id]) if first == TASKS => {
                preconditions::check(parts, verb == "DELETE")?;
                let id = id.to_string();
                return Ok(Box::pin(self.task(request, &id)).await);
            }
            _ => {}
        }

        let generation = generation.clone();
        let table = &generation.pipeline.table;
        let Some(route) = table.routes_at(&segments, caller).find(|route| route.verb == verb) else {
            let of_tools = table.routes_at(&segments, caller).map(|route| route.verb);
            let allowed = of_tools.chain(self.own_methods(parts, &segments).iter().copied()).collect();
            return Err(Box::pin(self.no_route(request, allowed)).await);
        };
        if let Some(scopes) = table.scopes_to_step_up(route.tool.name(), None, caller) {
            return Err(challenge::step_up(table, scopes));
        }
        let sent = match arguments::read(route, &segments, parts, body) {
            Ok(sent) => sent,
            Err(ArgumentsError::Refused(rejection)) => return Err(rejection),
            Err(ArgumentsError::Invalid(error)) => {
                generation.count_refusal(StatusCode::BAD_REQUEST);
                return Ok(problem::of_failure(&Failure::invalid_arguments(CallKind::Tool, vec![error])));
            }
        };
        preconditions::check(parts, !route.tool.is_read())?;
        drop(segments);
        Ok(self.call(route, sent, request).await)
    }

    /// The methods with which the runtime itself serves this path.
    fn own_methods(&self, request: &Parts, segments: &[Cow<'_, str>]) -> &'static [&'static str] {
        match segments {
            [only] if only == DOCUMENT => &["GET"],
            [first, _] if first == TASKS => &["GET", "DELETE"],
            _ if self.docs_page(request).is_some() => &["GET"],
            _ => &[],
        }
    }

    /// The page on which a person reads and tries the routes. It says nothing of them itself.
    fn docs_page(&self, request: &Parts) -> Option<Response> {
        match below(request.uri.path(), &self.base)?.strip_prefix('/')?.strip_prefix(DOCS)? {
            "" => {
                let generation = self.deployment.current();
                let config = generation.config();
                let title = format!("{}: REST API", config.shown_name(&self.deployment.application));
                Some(catalog::live("rest", &title, &maud::html! {}, config.access.auth.identifies()))
            }
            // The page's links are relative, so that they hold under any prefix.
            "/" => Some(Redirect::temporary("../docs").into_response()),
            _ => None,
        }
    }

    async fn call(&self, route: &Route, sent: JsonText, incoming: &mut AuthenticatedRequest) -> Response {
        let takes_task = route.tool.policy.long_running && prefers_async(&incoming.parts.headers);
        let base = takes_task.then(|| self.base_for(incoming));
        let telemetry = span::telemetry(incoming, &self.base, Some(route));
        let mut request = request(incoming, route.tool.name().to_owned(), Some(sent), takes_task);
        request.telemetry = telemetry;
        let response = match incoming.generation.pipeline.call(&mut request).await {
            Answer::Reply(reply) => response::of_reply(route, reply),
            Answer::Replay(reply) => response::as_replay(response::of_reply(route, reply)),
            Answer::Task(task) => response::accepted(base.as_deref().unwrap_or(&self.base), &task),
            // The route was found for this caller, who has said that it cannot be asked.
            Answer::Ask(_) | Answer::ForeignState | Answer::NotFound => {
                problem::of_failure(&Failure::unconfirmed(CANNOT_ASK))
            }
        };
        request.telemetry.responded(Responded::Http(response.status()));
        response
    }

    /// The same for a route that does not exist and for one that is out of reach. `allowed` has the methods
    /// with which this caller could use the path.
    async fn no_route(&self, request: &AuthenticatedRequest, mut allowed: BTreeSet<&str>) -> Rejection {
        let AuthenticatedRequest { generation, caller, parts, .. } = request;
        // No tool has a space in its name, so this only makes the record that an unknown tool gets.
        let name = format!("{} {}", parts.method, parts.uri.path());
        let mut unknown = Request::new(name, None, caller.clone());
        unknown.telemetry = span::telemetry(request, &self.base, None);
        unknown.headers = parts.headers.clone();
        generation.pipeline.call(&mut unknown).await;
        let status = if allowed.is_empty() { StatusCode::NOT_FOUND } else { StatusCode::METHOD_NOT_ALLOWED };
        unknown.telemetry.responded(Responded::Http(status));
        if allowed.is_empty() {
            let reason = format!(
                "there is no such route; {}/{DOCUMENT} has those that you can use",
                self.base_for(request)
            );
            return Rejection::new(status, reason);
        }
        if allowed.contains("GET") {
            allowed.insert("HEAD");
        }
        let allowed = Vec::from_iter(allowed).join(", ");
        Rejection::new(status, format!("this path takes {allowed}")).with(ALLOW, &allowed)
    }

    async fn document(&self, request: &AuthenticatedRequest) -> Result<Response, Rejection> {
        let deployment = self.deployment.clone();
        let generation = request.generation.clone();
        let caller = request.caller.clone();
        let server = self.base_for(request);
        let turn = self.writing.clone().lock_owned().await;
        let write = move || {
            let _turn = turn;
            let table = &generation.pipeline.table;
            let about = openapi::About {
                application: &deployment.application,
                version: &deployment.version,
                server: &server,
            };
            openapi::document(&about, table, table.shown_tools(&caller)).to_string()
        };
        let unwritten = |_| {
            Rejection::new(StatusCode::SERVICE_UNAVAILABLE, "the document cannot be written now; try again")
        };
        on_thread(write).await.map(response::json).map_err(unwritten)
    }

    /// Answers with a task's state or its result. A `DELETE` first asks for the task to be cancelled.
    async fn task(&self, incoming: &mut AuthenticatedRequest, id: &str) -> Response {
        let base = self.base_for(incoming);
        let is_cancel = incoming.parts.method == Method::DELETE;
        let request = request(incoming, String::new(), None, true);
        let pipeline = &incoming.generation.pipeline;
        let task = if is_cancel {
            pipeline.cancel_task(&request, id).await
        } else {
            pipeline.task(&request, id, Answers::new()).await
        };
        let task = match task {
            Ok(task) => task,
            Err(unavailable) => return problem::of_failure(&unavailable.into()),
        };
        let mut tools = pipeline.table.tools.iter();
        let tool = task
            .as_ref()
            .and_then(|task| tools.find(|tool| tool.stored_name(&request.headers) == task.record.method));
        match (task, tool.and_then(|tool| pipeline.table.routes.of(tool))) {
            (Some(task), Some(_)) if is_cancel => response::accepted(&base, &task),
            (Some(task), Some(route)) => response::of_task(route, &base, task),
            (None, _) | (_, None) => problem::of_rejection(Rejection::new(
                StatusCode::NOT_FOUND,
                "there is no such task; it may have expired, so look at the data before you start it again",
            )),
        }
    }
}

impl Protocol for Rest {
    const CORS: Cors = Cors { methods: "GET, POST, PUT, PATCH, DELETE", takes_own_cookies: true };

    fn answer_anyone(&self, request: &Parts) -> Option<Response> {
        only_reads(request).then(|| self.docs_page(request))?
    }

    async fn answer(&self, mut request: AuthenticatedRequest) -> Response {
        let is_from_a_page = request.parts.headers.contains_key(ORIGIN);
        let wants_absence = only_reads(&request.parts) && preconditions::wants_absence(&request.parts);
        let mut answered = self.route(&mut request).await.unwrap_or_else(|rejection| {
            request.generation.count_refusal(rejection.status);
            problem::of_rejection(rejection)
        });
        if wants_absence && answered.status() == StatusCode::OK {
            answered = response::not_modified();
        }
        if is_from_a_page { response::exposing_headers(answered) } else { answered }
    }

    fn refuse(&self, rejection: Rejection) -> Response {
        problem::of_rejection(rejection)
    }
}

/// Takes the headers and the extensions out of `incoming`.
fn request(
    incoming: &mut AuthenticatedRequest,
    name: String,
    arguments: Option<JsonText>,
    takes_task: bool,
) -> Request {
    let AuthenticatedRequest { generation, caller, address, parts, .. } = incoming;
    let config = generation.config();
    Request {
        credential: Credential::Http(*address),
        abilities: Abilities {
            forms: Err(CANNOT_ASK),
            inputs: CapabilitySet::default(),
            may_confirm_itself: false,
            tasks: takes_task,
            polls: false,
            downloads: true,
        },
        url: config.writes.approvals.as_ref().and_then(|_| url::of_mcp(config, parts)),
        headers: std::mem::take(&mut parts.headers),
        extensions: std::mem::take(&mut parts.extensions),
        ..Request::new(name, arguments, caller.clone())
    }
}

fn only_reads(request: &Parts) -> bool {
    matches!(request.method, Method::GET | Method::HEAD)
}

/// A browser sends a form or a bare `POST` to any site without asking it, and adds that site's cookies. It asks
/// before it sends JSON or a bearer token. The `Basic` credentials that it adds by itself prove nothing.
fn refuse_unasked_writes(network: &Network, request: &Parts) -> Result<(), Rejection> {
    let is_bearer = |value: &HeaderValue| {
        value.as_bytes().get(..7).is_some_and(|start| start.eq_ignore_ascii_case(b"bearer "))
    };
    if only_reads(request)
        || !origin::is_from_a_page(request)
        || origin::is_own(network, request)
        || body::is_json(&request.headers)
        || request.headers.get(AUTHORIZATION).is_some_and(is_bearer)
    {
        return Ok(());
    }
    let reason =
        "a write from a page of another origin needs `Content-Type: application/json` or a bearer token";
    Err(Rejection::new(StatusCode::FORBIDDEN, reason))
}

/// Whether the client has said, by RFC 7240, that it takes a 202 in place of waiting.
fn prefers_async(headers: &HeaderMap) -> bool {
    let preferences = headers.get_all("prefer").iter().filter_map(|line| line.to_str().ok());
    preferences
        .flat_map(|line| line.split([',', ';']))
        .any(|one| one.trim().eq_ignore_ascii_case("respond-async"))
}
