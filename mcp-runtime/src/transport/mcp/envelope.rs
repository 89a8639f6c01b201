//! Reads the members of a JSON-RPC message, in one pass.
//!
//! A call's arguments can be megabytes, and can be secret. They go to the pipeline as the text that
//! was sent. The envelope is all the rest. Parts of it become values, which take up to two hundred
//! times the room of their text, so it has small limits of its own. Those parts stay text here, to be
//! parsed once the limits are checked.

use std::collections::BTreeMap;

use serde::de::{DeserializeSeed, Error, MapAccess};
use serde_json::value::RawValue;

use super::lenient::{Lenient, LenientMember, LenientObject, Members, ObjectSeed, skip};
use super::meta::RawMeta;
use crate::json::{Json, JsonText};

const MAX_SIZE: usize = 128 << 10;
/// Keys count as values.
const MAX_VALUES: usize = 2048;

/// A text of this size is within both limits whatever it holds, as a value takes two bytes or more.
const ALWAYS_WITHIN_LIMITS: usize = 2 * MAX_VALUES;

pub(super) const LIMITS: &str =
    "what a message holds beside its `arguments` is limited to 128 KiB and 2,048 values";

#[derive(Default)]
pub(super) struct Envelope<'a> {
    pub jsonrpc: LenientMember<Lenient<'a>>,
    pub id: LenientMember<Lenient<'a>>,
    pub method: LenientMember<Lenient<'a>>,
    pub params: LenientObject<Params<'a>>,
    pub result: LenientMember<&'a RawValue>,
    pub error: LenientMember<&'a RawValue>,
    /// The text that the members were read from.
    text: &'a [u8],
    /// The arguments, if `text` has `{}` in their place.
    cut_arguments: Option<JsonText>,
}

/// The parameters of all methods together, since `method` may come after them.
#[derive(Default)]
pub(super) struct Params<'a> {
    pub meta: LenientObject<RawMeta<'a>>,
    pub name: LenientMember<Lenient<'a>>,
    pub uri: LenientMember<Lenient<'a>>,
    pub task_id: LenientMember<Lenient<'a>>,
    pub cursor: LenientMember<Lenient<'a>>,
    pub request_id: LenientMember<Lenient<'a>>,
    pub request_state: LenientMember<Lenient<'a>>,
    pub arguments: LenientMember<&'a RawValue>,
    pub input_responses: LenientMember<&'a RawValue>,
    /// Those of `completion/complete`.
    pub completion: BTreeMap<String, &'a RawValue>,
}

impl<'a> Members<'a> for Envelope<'a> {
    fn read<M: MapAccess<'a>>(&mut self, key: &str, map: &mut M) -> Result<(), M::Error> {
        match key {
            "jsonrpc" => self.jsonrpc.read(map),
            "id" => self.id.read(map),
            "method" => self.method.read(map),
            "params" => self.params.read(map),
            "result" => self.result.read(map),
            "error" => self.error.read(map),
            _ => skip(map),
        }
    }
}

impl<'a> Members<'a> for Params<'a> {
    fn read<M: MapAccess<'a>>(&mut self, key: &str, map: &mut M) -> Result<(), M::Error> {
        match key {
            "_meta" => self.meta.read(map),
            "name" => self.name.read(map),
            "uri" => self.uri.read(map),
            "taskId" => self.task_id.read(map),
            "cursor" => self.cursor.read(map),
            "requestId" => self.request_id.read(map),
            "requestState" => self.request_state.read(map),
            "arguments" => self.arguments.read(map),
            "inputResponses" => self.input_responses.read(map),
            "ref" | "argument" | "context" => {
                self.completion.insert(key.to_owned(), map.next_value()?);
                Ok(())
            }
            _ => skip(map),
        }
    }
}

impl<'a> Envelope<'a> {
    /// Fails if the message is not JSON, and gives false if it is no object. `buffer` holds the envelope
    /// of a large message.
    pub(super) fn parse(&mut self, message: &'a [u8], buffer: &'a mut Vec<u8>) -> serde_json::Result<bool> {
        if message.len() > ALWAYS_WITHIN_LIMITS
            && let Some(envelope) = Self::parse_around_arguments(message, buffer)
        {
            *self = envelope;
            return Ok(true);
        }
        self.parse_whole(message)
    }

    fn parse_whole(&mut self, text: &'a [u8]) -> serde_json::Result<bool> {
        self.text = text;
        let mut json =
            serde_json::Deserializer::from_str(str::from_utf8(text).map_err(serde_json::Error::custom)?);
        let value = ObjectSeed(self).deserialize(&mut json)?;
        json.end()?;
        Ok(matches!(value, Lenient::Object))
    }

    /// Reads large arguments once, where a `RawValue` reads them twice. It takes them to follow the first
    /// `"arguments":` in the text, and cuts them out. Reading what is left then shows whether that was their place.
    fn parse_around_arguments(message: &[u8], buffer: &'a mut Vec<u8>) -> Option<Self> {
        const KEY: &[u8] = br#""arguments":"#;
        let start = memchr::memmem::find(message, KEY)? + KEY.len();
        let (arguments, length) = JsonText::leading(&message[start..])?;
        let rest = &message[start + length..];
        *buffer = (start + rest.len() <= MAX_SIZE).then(|| [&message[..start], b"{}", rest].concat())?;
        let mut envelope = Self { cut_arguments: Some(arguments), ..Self::default() };
        envelope.parse_whole(buffer).ok()?;
        (envelope.around_arguments().0.len() == start).then_some(envelope)
    }

    fn raw_arguments(&self) -> Option<&'a RawValue> {
        self.params.members.arguments.value
    }

    /// `None` also if they are `null`.
    pub(super) fn arguments(&self) -> Option<JsonText> {
        let arguments = self.cut_arguments.clone().or_else(|| self.raw_arguments().map(JsonText::from));
        arguments.filter(|arguments| arguments.get() != "null")
    }

    /// The text before the arguments, what stands in for them, and the text after them.
    fn around_arguments(&self) -> (&'a [u8], &'a [u8], &'a [u8]) {
        // The arguments are a slice of the text, so their address says where they stand.
        let split = self.raw_arguments().map(RawValue::get).and_then(|arguments| {
            let start = arguments.as_ptr().addr().checked_sub(self.text.as_ptr().addr())?;
            Some((self.text.get(..start)?, &b"{}"[..], self.text.get(start + arguments.len()..)?))
        });
        split.unwrap_or((self.text, &[], &[]))
    }

    /// The message with `{}` in place of its arguments.
    pub(super) fn without_arguments(&self) -> Vec<u8> {
        <[_; 3]>::from(self.around_arguments()).concat()
    }

    pub(super) fn is_within_limits(&self) -> bool {
        let (before, placeholder, after) = self.around_arguments();
        let size = before.len() + placeholder.len() + after.len();
        let has_few_values = || {
            let text = String::from_utf8(self.without_arguments()).unwrap_or_default();
            Json::parse(&text, usize::MAX).is_ok_and(|json| json.value_count() <= MAX_VALUES)
        };
        size <= ALWAYS_WITHIN_LIMITS || (size <= MAX_SIZE && has_few_values())
    }
}

/// Finds the id of a request that is too large to read, from the first and the last bytes of its text.
///
/// A client that gets an error with no id cannot tell which request it is for, and waits for ever.
pub(super) fn find_id(start: &[u8], end: &[u8]) -> Option<serde_json::Value> {
    #[derive(serde::Deserialize)]
    struct Identified {
        id: serde_json::Value,
    }
    const LOOKED_AT: usize = 256;
    let start = &start[..start.len().min(LOOKED_AT)];
    let end = &end[end.len().saturating_sub(LOOKED_AT)..];
    // The members before a comma, or those after one, make an object only if the comma is at the top level.
    let heads = memchr::memchr_iter(b',', start).map(|comma| [&start[..comma], b"}"].concat());
    let tails = memchr::memchr_iter(b',', end).map(|comma| [b"{", &end[comma + 1..]].concat());
    heads
        .chain(tails)
        .find_map(|object| serde_json::from_slice::<Identified>(&object).ok())
        .map(|found| found.id)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn large(message: &str) -> String {
        message.to_owned() + &" ".repeat(ALWAYS_WITHIN_LIMITS)
    }

    #[test]
    fn a_guess_is_right_or_is_given_up() {
        for (message, is_guessed) in [
            (r#"{"params":{"arguments": {"a":[1,"}"]} ,"name":"x"}}"#, true),
            (r#"{"params":{"arguments":7}}"#, true),
            (r#"{"params":{"arguments":null}}"#, true),
            (r#"{"params":{"arguments" :{"arguments":1}}}"#, false),
            (r#"{"params":{"_meta":{"arguments":1},"arguments":2}}"#, false),
            (r#"{"params":{"a\"arguments":1,"arguments":2}}"#, false),
            (r#"{"params":{"arguments":1,"arguments":2}}"#, false),
            (r#"{"arguments":1}"#, false),
        ] {
            let message = large(message);
            let mut buffer = Vec::new();
            let mut whole = Envelope::default();
            whole.parse_whole(message.as_bytes()).unwrap();
            let mut envelope = Envelope::default();
            envelope.parse(message.as_bytes(), &mut buffer).unwrap();
            assert_eq!(envelope.cut_arguments.is_some(), is_guessed, "{message}");
            assert_eq!(envelope.arguments(), whole.arguments());
            let rest =
                |of: &Envelope<'_>| serde_json::from_slice::<serde_json::Value>(&of.without_arguments());
            assert_eq!(rest(&envelope).unwrap(), rest(&whole).unwrap());
        }
    }

    #[test]
    fn a_guess_hides_no_syntax_error() {
        for broken in [r#"{"params":{"arguments":{"a":}}}"#, r#"{"params":{"arguments":{}{}}}"#] {
            assert!(Envelope::default().parse(large(broken).as_bytes(), &mut Vec::new()).is_err());
        }
    }
}
