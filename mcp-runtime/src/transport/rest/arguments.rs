//! Makes a tool's arguments of a request's path, its query or its body, and its `Idempotency-Key`.
//!
//! What comes from the URL is text, and gets its type from the same repairs as an agent's arguments. A name
//! that has two values in two of these places is kept twice, so the pipeline refuses it.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::fmt;

use http::HeaderMap;
use http::request::Parts;
use serde::de::{MapAccess, Visitor};
use serde::{Deserializer, Serialize};
use serde_json::value::RawValue;

use super::media;
use super::repeats::Given;
use crate::deployment::operation::Operation;
use crate::deployment::route::{Route, Segment};
use crate::json::JsonText;
use crate::schema::added::{ArgumentRole, IDEMPOTENCY_KEY};
use crate::schema::input::Owner;
use crate::schema::shape::Shape;
use crate::text::cut;
use crate::transport::http::Rejection;
use crate::transport::http::form::{self, decode};

/// Why a request gives no arguments.
pub(super) enum ArgumentsError {
    /// Its body is not plain JSON, by its headers.
    Refused(Rejection),
    /// A line for an `invalid_arguments` refusal.
    Invalid(String),
}

impl From<&str> for ArgumentsError {
    fn from(error: &str) -> Self {
        Self::Invalid(error.to_owned())
    }
}

/// `segments` are those of the request's path, decoded.
pub(super) fn read(
    route: &Route,
    segments: &[Cow<'_, str>],
    request: &Parts,
    body: &[u8],
) -> Result<JsonText, ArgumentsError> {
    let mut object = Object { text: Vec::with_capacity(64 + body.len()), given: Given::new(&route.tool) };
    for (own, sent) in route.segments.iter().zip(segments) {
        if let Segment::Variable(name) = own {
            object.add_text(&route.tool, name, sent);
            object.given.add(name, Cow::Borrowed(sent));
        }
    }
    add_key(route, &request.headers, &mut object)?;
    if body.is_empty() && request.uri.query().is_none() {
        // The route has given every name, so the text needs no check.
        return Ok(JsonText::unchecked(&object.close()));
    }
    if route.has_body() && !body.trim_ascii().is_empty() {
        media::check(request).map_err(ArgumentsError::Refused)?;
    }
    // A `dry_run` in the wrong place must not be passed over, or a preview would be a write.
    let query = request.uri.query().unwrap_or_default();
    let body = str::from_utf8(body).map_err(|_| "arguments: the body is not UTF-8")?;
    let body = body.trim_start_matches('\u{feff}').trim();
    if route.has_body() && !query.is_empty() {
        return Err("arguments: this route takes no query; send them in a JSON body".into());
    }
    add_query(route, query, &mut object)?;
    let before_body = object.text.len();
    let not_json = |error| ArgumentsError::Invalid(format!("arguments: the body is not JSON: {error}"));
    // Many clients write one of these when they have nothing to send.
    if !matches!(body, "" | "null" | "\"\"") {
        let added = body.starts_with('{').then(|| object.add_members(body));
        if !route.has_body() && (!matches!(added, Some(Ok(()))) || object.text.len() > before_body) {
            return Err("arguments: this route takes no body; send them in the query".into());
        }
        added.ok_or("arguments: the body is not a JSON object")?.map_err(not_json)?;
    }
    JsonText::check(&object.close()).map_err(not_json)
}

/// A read has no use for a key. A write that cannot keep one is refused, as its client would retry unsafely.
fn add_key(route: &Route, headers: &HeaderMap, object: &mut Object<'_>) -> Result<(), ArgumentsError> {
    let tool = &route.tool;
    if tool.is_read() {
        return Ok(());
    }
    for key in headers.get_all("idempotency-key") {
        if tool.input.owners.get(IDEMPOTENCY_KEY) != Some(&Owner::Runtime(ArgumentRole::IdempotencyKey)) {
            return Err(
                "Idempotency-Key: this deployment keeps no keys, so a repeat would run again; leave it out"
                    .into(),
            );
        }
        let key = str::from_utf8(key.as_bytes()).map_err(|_| "Idempotency-Key: expected text")?;
        // The draft has the key in quotes, and most clients send it without.
        let key = serde_json::from_str::<String>(key).unwrap_or_else(|_| key.to_owned());
        object.add(IDEMPOTENCY_KEY, &key);
        object.given.add(IDEMPOTENCY_KEY, key.into());
    }
    Ok(())
}

fn add_query(route: &Route, query: &str, object: &mut Object<'_>) -> Result<(), ArgumentsError> {
    let tool = &route.tool;
    let mut lists: BTreeMap<String, Vec<String>> = BTreeMap::new();
    for (name, value) in form::pairs(query) {
        let not_text = || {
            ArgumentsError::Invalid(format!("arguments: `{}` is not UTF-8, percent-encoded", cut(name, 60)))
        };
        let (name, value) = decode(name).zip(decode(value)).ok_or_else(not_text)?;
        let own = tool.presets.own_name(&name);
        if object.given.is_repeated_by(&name, || Cow::from(&value)) {
            continue;
        }
        if own.is_some_and(|own| tool.input.takes_list(own)) {
            lists.entry(name).or_default().push(value);
        } else if value.is_empty()
            && !own.is_some_and(|own| tool.input.shapes_of(own).any(Shape::is_free_text))
        {
            // A repair would take this for the default, and so a bare `?dry_run` for a write.
            return Err(ArgumentsError::Invalid(format!(
                "arguments: `{}` has no value; give it one, or leave it out",
                cut(&name, 60)
            )));
        } else {
            object.add_text(tool, &name, &value);
        }
    }
    for (name, items) in lists {
        object.add(&name, &items);
    }
    Ok(())
}

/// The text of a JSON object that is still open.
struct Object<'a> {
    text: Vec<u8>,
    given: Given<'a>,
}

impl Object<'_> {
    fn add(&mut self, name: &str, value: &(impl Serialize + ?Sized)) {
        // Neither a text nor a number can fail to be written to memory.
        self.text.push(if self.text.is_empty() { b'{' } else { b',' });
        serde_json::to_writer(&mut self.text, name).ok();
        self.text.push(b':');
        serde_json::to_writer(&mut self.text, value).ok();
    }

    /// Most such texts are ids. One that is plainly the integer which its argument takes is spared the repair.
    fn add_text(&mut self, tool: &Operation, name: &str, text: &str) {
        let takes_integer =
            || tool.presets.own_name(name).is_some_and(|own| tool.input.takes_only_integer(own));
        match text.parse::<u64>() {
            Ok(number) if !text.starts_with(['+', '0']) && takes_integer() => self.add(name, &number),
            _ => self.add(name, text),
        }
    }

    /// Their values are passed on as text, so that numbers stay exact.
    fn add_members(&mut self, body: &str) -> serde_json::Result<()> {
        let mut reader = serde_json::Deserializer::from_str(body);
        reader.deserialize_map(self)?;
        reader.end()
    }

    fn close(mut self) -> String {
        self.text.extend_from_slice(if self.text.is_empty() { b"{}" } else { b"}" });
        String::from_utf8(self.text).unwrap_or_default()
    }
}

impl<'de> Visitor<'de> for &mut Object<'_> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut members: A) -> Result<(), A::Error> {
        while let Some((name, value)) = members.next_entry::<String, &RawValue>()? {
            let json = value.get();
            let text = || serde_json::from_str::<String>(json).map_or(Cow::Borrowed(json), Cow::Owned);
            if !self.given.is_repeated_by(&name, text) {
                self.add(&name, value);
            }
        }
        Ok(())
    }
}
