//! Sorts one message from a client by who answers it, and refuses one that is not valid JSON-RPC.

use std::borrow::Cow;

use rmcp::ErrorData;
use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;

use super::envelope::{self, Envelope};
use super::request::{ParsedParams, UncheckedRequest};
use super::wire;

pub(super) const CANCELLED: &str = "notifications/cancelled";

#[expect(clippy::large_enum_variant, reason = "the large one is the usual one")]
pub(super) enum Incoming<'a> {
    /// Any request but a control request.
    Own(UncheckedRequest<'a>),
    /// The text of a control request. It has no arguments in it.
    Control(Vec<u8>),
    /// The client no longer wants the answer to one of its requests.
    Cancelled { request_id: Value },
    /// Any other notification.
    Notification { method: String },
    /// The client's answer to a request of ours. There is no `result` if it is an error.
    Response { id: Value, result: Option<Value> },
}

/// A message that is refused, and the error that says why.
pub(super) struct Invalid {
    pub id: Option<Value>,
    pub error: ErrorData,
    /// False for a notification or a response, which JSON-RPC never answers.
    pub expects_answer: bool,
}

impl Invalid {
    pub(super) fn request(id: Option<Value>, reason: impl Into<Cow<'static, str>>) -> Self {
        Self { id: id.filter(is_id), error: ErrorData::invalid_request(reason, None), expects_answer: true }
    }

    pub(super) fn to_bytes(&self) -> Vec<u8> {
        wire::error(self.id.as_ref(), &self.error)
    }
}

impl From<serde_json::Error> for Invalid {
    fn from(error: serde_json::Error) -> Self {
        let error = ErrorData::parse_error(format!("Parse error: {error}"), None);
        Self { id: None, error, expects_answer: true }
    }
}

pub(super) fn is_id(id: &Value) -> bool {
    id.is_i64() || id.is_string()
}

/// `buffer` holds the envelope of a large message.
pub(super) fn read<'a>(message: &'a [u8], buffer: &'a mut Vec<u8>) -> Result<Incoming<'a>, Invalid> {
    let mut envelope = Envelope::default();
    if envelope.parse(message, buffer)? {
        sort(&mut envelope)
    } else if message.trim_ascii_start().starts_with(b"[") {
        Err(Invalid::request(None, "batches are not supported; send each message on its own"))
    } else {
        Err(Invalid::request(None, "Invalid request: a message must be an object"))
    }
}

fn sort<'a>(envelope: &mut Envelope<'a>) -> Result<Incoming<'a>, Invalid> {
    let is_response = envelope.result.value.is_some() || envelope.error.value.is_some();
    let expects_answer = match &envelope.method.value {
        Some(method) => method.text().is_none() || envelope.id.value.is_some(),
        None => !is_response,
    };
    let invalid = |reason: &str| Invalid {
        expects_answer,
        ..Invalid::request(envelope.id.id(), format!("Invalid request: {reason}"))
    };
    if !envelope.is_within_limits() {
        return Err(invalid(envelope::LIMITS));
    }
    let is_control = matches!(
        envelope.method.text(),
        Some("initialize" | "server/discover" | "ping" | "subscriptions/listen")
    );
    let control = is_control.then(|| envelope.without_arguments());
    let arguments = envelope.arguments();

    let meta = std::mem::take(&mut envelope.params.members.meta.members).parse()?;
    let params = &envelope.params.members;
    let parsed = ParsedParams {
        arguments,
        input_responses: params.input_responses.value.map(parse).transpose()?,
        completion: (params.completion.iter())
            .map(|(key, value)| Ok((key.clone(), parse(value)?)))
            .collect::<serde_json::Result<_>>()?,
    };
    let result = envelope.result.value.map(parse).transpose()?;
    let error = envelope.error.value.map(parse).transpose()?;

    if envelope.jsonrpc.text() != Some("2.0") {
        return Err(invalid("`jsonrpc` must be \"2.0\""));
    }
    let id = envelope.id.id().filter(|_| !envelope.id.is_repeated);
    if envelope.method.value.is_none() {
        return match (id, result, error) {
            (Some(id), result @ Some(_), None) => Ok(Incoming::Response { id, result }),
            (id, None, Some(error)) if ErrorData::deserialize(&error).is_ok() => {
                Ok(Incoming::Response { id: id.unwrap_or_default(), result: None })
            }
            _ => Err(invalid("a message needs a `method`, or an `id` with either a `result` or an `error`")),
        };
    }
    let Some(method) = envelope.method.borrowed_text().filter(|_| !is_response) else {
        return Err(invalid("a request needs one `method`, as a string, and no `result` or `error`"));
    };
    if envelope.params.is_malformed || params.meta.is_malformed {
        return Err(invalid("`params` and its `_meta` must each be one object"));
    }
    if envelope.id.value.is_none() {
        return Ok(match params.request_id.id() {
            Some(request_id) if method == CANCELLED => Incoming::Cancelled { request_id },
            _ => Incoming::Notification { method: method.into_owned() },
        });
    }
    let id = id.ok_or_else(|| invalid("`id` must be one string or integer"))?;
    match control {
        // Only the last of them has been taken out of the text.
        Some(_) if params.arguments.is_repeated => Err(invalid("`arguments` is repeated")),
        Some(text) => Ok(Incoming::Control(text)),
        None => Ok(Incoming::Own(UncheckedRequest::new(id, method, meta, params, parsed))),
    }
}

fn parse(text: &RawValue) -> serde_json::Result<Value> {
    text.get().parse()
}
