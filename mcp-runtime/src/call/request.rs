//! What a transport gives the pipeline, and what it gets back.

use std::net::IpAddr;
use std::sync::Arc;

use http::{Extensions, HeaderMap, HeaderValue};
use serde_json::Value;

use super::execution::Task;
use super::output::Reply;
use super::question::{CapabilitySet, ClientLink, Questions, Responses};
use super::telemetry::RequestTelemetry;
use crate::api::caller::Caller;
use crate::api::cancellation::Cancellation;
use crate::api::context::CallKind;
use crate::api::progress::Progress;
use crate::deployment::operation::{Effect, Operation};
use crate::json::JsonText;

pub(crate) struct Request {
    pub target: Target,
    /// The name of the tool or the prompt, or the URI of the resource, as it was sent.
    pub name: String,
    /// As they were sent, and not yet known to be an object. The admit step takes a resource's from its URI.
    pub arguments: Option<JsonText>,
    /// Set by the admit step, if the call came inside `call_read_tool` or `call_write_tool`: the most that it may do.
    pub proxy_effect: Option<Effect>,
    pub caller: Caller,
    pub credential: Credential,
    /// Those of the HTTP request. They are empty on other transports.
    pub headers: HeaderMap,
    pub extensions: Extensions,
    /// Where the method's reports go.
    pub progress: Progress,
    pub abilities: Abilities,
    /// Present when the call comes again after [`Answer::Ask`].
    pub responses: Option<Responses>,
    /// Present if the client is asked while its request waits. It then never gets [`Answer::Ask`].
    pub client: Option<Arc<dyn ClientLink>>,
    /// Present if the client can cancel the request by a message, which a transport does by dropping it.
    pub cancel: Option<Cancel>,
    /// The deployment's URL as this client reaches it, for the link to an approval. It is `None` off
    /// HTTP, and in a deployment that has no approvals.
    pub url: Option<String>,
    pub telemetry: RequestTelemetry,
}

/// What a request's `name` names.
pub(crate) enum Target {
    Tool,
    Resource,
    Prompt,
    /// A list or a completion of an operation that has been found for this caller.
    Helper(Arc<Operation>),
}

impl Target {
    pub(crate) fn kind(&self) -> CallKind {
        match self {
            Self::Tool => CallKind::Tool,
            Self::Resource => CallKind::Resource,
            Self::Prompt => CallKind::Prompt,
            Self::Helper(helper) => helper.id.kind,
        }
    }
}

/// Where a request's caller comes from, so that it can be checked again after a wait.
#[derive(Clone, Copy)]
pub(crate) enum Credential {
    /// The headers and the extensions of a request from this address.
    Http(Option<IpAddr>),
    /// The config's `default_caller`.
    DefaultCaller,
    /// A test or the command line has said who it is.
    Given,
}

#[derive(Clone)]
pub(crate) struct Cancel {
    /// Fired before the request is dropped, which tells a cancel from a connection that has broken.
    pub signal: Cancellation,
    /// Over HTTP, the cancel can reach any replica. It names this session, and this id of the request.
    pub remote: Option<(HeaderValue, Value)>,
}

/// What the client can do besides waiting for a reply.
#[derive(Clone, Copy)]
#[expect(clippy::struct_excessive_bools, reason = "they are independent")]
pub(crate) struct Abilities {
    /// Whether it can put a confirmation to a person. `Err` says why not, as a clause for the refusal.
    pub forms: Result<(), &'static str>,
    /// What else a method can ask of it.
    pub inputs: CapabilitySet,
    /// Whether it is a kind of client that `confirm = "client"` trusts to confirm by its own means.
    pub may_confirm_itself: bool,
    /// Whether it takes a [`Task`] in place of a reply.
    pub tasks: bool,
    /// Whether it calls again when it is told that the work still runs. If not, it waits to the end.
    pub polls: bool,
    /// Whether it saves a file, and does not put its text before a model.
    pub downloads: bool,
}

pub(crate) enum Answer {
    Reply(Reply),
    /// The reply of an execution that another request has set running.
    Replay(Reply),
    /// The call is to come again with the answers to these.
    Ask(Box<Questions>),
    Task(Box<Task>),
    /// The state that came back with some answers is not from this call.
    ForeignState,
    /// What the request names does not exist, or is out of this caller's reach.
    NotFound,
}

impl Request {
    /// A first call of a tool, from a client that can ask a person and waits to the end.
    pub(crate) fn new(name: String, arguments: Option<JsonText>, caller: Caller) -> Self {
        Self {
            target: Target::Tool,
            name,
            arguments,
            proxy_effect: None,
            caller,
            credential: Credential::Given,
            headers: HeaderMap::new(),
            extensions: Extensions::new(),
            progress: Progress::new(),
            abilities: Abilities {
                forms: Ok(()),
                inputs: CapabilitySet::ALL,
                may_confirm_itself: false,
                tasks: false,
                polls: false,
                downloads: false,
            },
            responses: None,
            client: None,
            cancel: None,
            url: None,
            telemetry: RequestTelemetry::default(),
        }
    }

    /// A call of a helper, by the same caller over the same connection.
    pub(super) fn for_helper(&self, helper: &Arc<Operation>, arguments: Option<JsonText>) -> Self {
        Self {
            target: Target::Helper(helper.clone()),
            headers: self.headers.clone(),
            extensions: self.extensions.clone(),
            telemetry: self.telemetry.clone(),
            ..Self::new(helper.name().to_owned(), arguments, self.caller.clone())
        }
    }
}
