//! Carries a call's arguments past rmcp as the text that was sent.
//!
//! rmcp would read them into a `Value`, which rounds long numbers and merges repeated keys, and
//! would print them, secrets and all, in its debug log.

use std::borrow::Cow;
use std::sync::Arc;

use serde::Deserialize;
use serde_json::value::RawValue;

/// Travels in a request's extensions.
#[derive(Clone)]
pub struct RawArguments(pub Arc<RawValue>);

#[derive(Deserialize)]
struct Envelope<'a> {
    #[serde(borrow)]
    method: Cow<'a, str>,
    params: Params<'a>,
}

#[derive(Deserialize)]
struct Params<'a> {
    #[serde(borrow)]
    arguments: &'a RawValue,
}

/// A `tools/call` message with something else in place of its arguments. `None` for any other.
pub fn replace_arguments(message: &[u8], replace: impl FnOnce(&RawValue) -> String) -> Option<Vec<u8>> {
    let envelope: Envelope<'_> = serde_json::from_slice(message).ok()?;
    let arguments = (envelope.method == "tools/call").then_some(envelope.params.arguments)?;
    let start = arguments.get().as_ptr().addr().checked_sub(message.as_ptr().addr())?;
    let (before, after) = (message.get(..start)?, message.get(start + arguments.get().len()..)?);
    Some([before, replace(arguments).as_bytes(), after].concat())
}
