//! One thing that a caller can ask a deployment to do.
//!
//! The code's attributes and the config can both say how long a tool may take, who may use it and
//! whether it asks. An [`Operation`] is the outcome, worked out once by `resolve.rs`, so that no step
//! of a call has to know where a rule came from.

use std::borrow::Cow;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use http::HeaderMap;
use http::header::AUTHORIZATION;
use sha2::{Digest, Sha256};

use super::handler::Handler;
use super::presets::Presets;
use super::question::ConfirmTemplate;
use super::resource::ServedResource;
use crate::api::caller::Caller;
use crate::api::context::{CallKind, OperationId};
use crate::api::generated::tool::{Method, Tool};
use crate::config::limits::Rate;
use crate::config::problem::LineNumber;
use crate::schema::input::Input;
use crate::schema::output::OutputPlan;
use crate::schema::{Map, Schemas};

pub(crate) struct Operation {
    pub id: Arc<OperationId>,
    /// The two halves of its selector, `Api.method`.
    pub api: &'static str,
    pub method: &'static str,
    /// The lines of its block's doc comment.
    #[cfg_attr(not(feature = "search"), allow(dead_code, reason = "only search reads them"))]
    pub api_docs: &'static [&'static str],
    /// Its own hint, or else its block's.
    pub open_world: Option<bool>,
    /// Further names that can be called, and are not listed.
    pub aliases: Vec<String>,
    pub title: Option<String>,
    pub description: Option<String>,
    /// What the config has for its `_meta`.
    pub meta: Option<Map>,
    /// Where the config decides its name.
    pub line: LineNumber,
    pub kind: OperationKind,
    pub policy: Policy,
    /// What its arguments are checked against, under their names in the code.
    pub input: Input,
    pub presets: Presets,
    pub output: OutputPlan,
    /// The index of its API object in the registry.
    pub object: usize,
    /// Present if it is a web handler.
    pub handler: Option<Box<Handler>>,
    /// What the code says of it. Where the [`Policy`] speaks of the same thing, the policy counts.
    pub declared: &'static Tool,
    /// The JSON that stands for it in the list of its kind. It is empty for a helper.
    pub listing: Box<str>,
    /// Of a tool with a view: its listing for a caller who may not read the view.
    pub(super) listing_without_view: Option<Box<str>>,
    /// The full schemas. No call reads them, so they are kept as text, in a tenth of the memory.
    pub(super) schemas: Box<str>,
    /// The folded names that are bound in its deployment, if it takes keys that it does not declare.
    pub guarded_keys: Vec<String>,
    /// Of the listed output schema. It is made at the first result that is checked.
    pub result_validator: OnceLock<Option<Box<jsonschema::Validator>>>,
    /// Of a resource or a prompt: its list and its completions. They have its name and its policy.
    pub helpers: Vec<Arc<Operation>>,
}

/// What the operation is to a client. Of the pipeline's steps, only the one that shapes a result asks.
pub(crate) enum OperationKind {
    Tool,
    Resource(Box<ServedResource>),
    Prompt,
    /// Lists the resources of the template that it is a helper of.
    ResourceList,
    /// Suggests values for this argument of the operation that it is a helper of.
    Completion {
        argument: &'static str,
    },
}

impl OperationKind {
    /// As interceptors and records are told it.
    pub(super) fn of_call(&self) -> CallKind {
        match self {
            Self::Tool => CallKind::Tool,
            Self::Resource(_) => CallKind::Resource,
            Self::Prompt => CallKind::Prompt,
            Self::ResourceList => CallKind::ResourceList,
            Self::Completion { .. } => CallKind::Completion,
        }
    }
}

/// The rules that a call of the operation is held to.
pub(crate) struct Policy {
    pub effect: Effect,
    /// The caller needs all of these.
    pub scopes: Vec<String>,
    /// The caller also needs one of these, unless there are none.
    pub any_scope: &'static [&'static str],
    pub timeout: Duration,
    /// Each caller's rate for this operation, besides the deployment's.
    pub rate: Option<Rate>,
    /// What a person must approve first.
    pub question: Option<ConfirmTemplate>,
    /// Whether its method takes an `Ask`, and so can wait for a person.
    pub may_ask: bool,
    pub long_running: bool,
    /// Of long work that is polled: how long a call waits before it answers `still_running`.
    pub poll_after: Option<Duration>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Effect {
    /// It changes nothing, so it can be dropped midway and be repeated at will.
    Read,
    /// Once started it runs to its end, and at most once for a key or an approval.
    Write,
}

impl Operation {
    /// The name under which it is listed.
    pub(crate) fn name(&self) -> &str {
        &self.id.name
    }

    /// What a client asks for it by: a resource's URI or template as it is written, or else the name.
    pub(crate) fn address(&self) -> &str {
        self.resource().map_or(self.name(), |resource| resource.uri.written)
    }

    /// `Api.method`, which is the same in every deployment.
    pub(crate) fn selector(&self) -> &str {
        &self.id.selector
    }

    /// What stands for the method in keys, polls and approvals. That is its selector.
    ///
    /// But a service that checks the client's credential itself can know two users where the deployment sees one
    /// caller. There a hash of the credential is added, so that neither finds the other's call or result.
    pub(crate) fn stored_name(&self, headers: &HeaderMap) -> Cow<'_, str> {
        let handler = self.handler.as_ref().filter(|handler| handler.passes_authorization);
        match handler.and_then(|_| headers.get(AUTHORIZATION)) {
            Some(credential) => {
                format!("{} as {}", self.selector(), URL_SAFE_NO_PAD.encode(Sha256::digest(credential)))
                    .into()
            }
            None => self.selector().into(),
        }
    }

    pub(crate) fn is_read(&self) -> bool {
        self.policy.effect == Effect::Read
    }

    /// Whether its method is not `async`, and so runs on a thread of its own.
    pub(crate) fn is_blocking(&self) -> bool {
        matches!(self.declared.call, Method::Blocking(_))
    }

    pub(crate) fn is_tool(&self) -> bool {
        matches!(self.kind, OperationKind::Tool)
    }

    /// What is particular to a resource, if it is one.
    pub(crate) fn resource(&self) -> Option<&ServedResource> {
        if let OperationKind::Resource(resource) = &self.kind { Some(resource) } else { None }
    }

    /// Itself, and then its `list` and `complete` methods.
    pub(crate) fn with_helpers(&self) -> impl Iterator<Item = &Self> {
        std::iter::once(self).chain(self.helpers.iter().map(|helper| &**helper))
    }

    /// The helper that lists the resources of this template.
    pub(crate) fn list(&self) -> Option<&Arc<Self>> {
        self.helpers.iter().find(|helper| matches!(helper.kind, OperationKind::ResourceList))
    }

    /// The helper that completes this argument.
    pub(crate) fn completion(&self, name: &str) -> Option<&Arc<Self>> {
        let completes = |helper: &&Arc<Self>| matches!(helper.kind, OperationKind::Completion { argument } if argument == name);
        self.helpers.iter().find(completes)
    }

    /// [`Self::listing`], parsed, which loses the order of its properties.
    pub(crate) fn listed(&self) -> serde_json::Value {
        self.listing.parse().unwrap_or_default()
    }

    pub(crate) fn schemas(&self) -> Schemas {
        serde_json::from_str(&self.schemas).unwrap_or_default()
    }
}

impl Policy {
    /// Whether a call can end in a question, and come again with the answer.
    pub(crate) fn has_questions(&self) -> bool {
        self.question.is_some() || self.may_ask
    }

    /// Whether the caller has the scopes to see the operation and to call it.
    pub(crate) fn admits(&self, caller: &Caller) -> bool {
        self.scopes.iter().all(|scope| caller.has_scope(scope))
            && (self.any_scope.is_empty() || self.any_scope.iter().any(|scope| caller.has_scope(scope)))
    }

    /// Every scope that it names.
    pub(crate) fn named_scopes(&self) -> impl Iterator<Item = &str> {
        self.scopes.iter().map(String::as_str).chain(self.any_scope.iter().copied())
    }

    /// The scopes in words, such as `read and (sales or admin)`.
    pub(crate) fn needed_scopes(&self) -> Option<String> {
        let any = (!self.any_scope.is_empty()).then(|| format!("({})", self.any_scope.join(" or ")));
        let all: Vec<String> = self.scopes.iter().cloned().chain(any).collect();
        (!all.is_empty()).then(|| all.join(" and "))
    }
}
