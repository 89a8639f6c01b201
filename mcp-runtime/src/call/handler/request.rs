//! Writes the URI and the body of a handler's request.
//!
//! Every value is percent-encoded down to letters, digits and `-._~`, so none can end its segment or its pair.
//! What a URL cannot carry is refused, and never left out.

use std::borrow::Cow;
use std::fmt::Write;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

use crate::api::generated::erased::Erased;
use crate::api::generated::handles::RequestPart;
use crate::deployment::handler::{Handler, PathVariable};
use crate::deployment::operation::Operation;
use crate::json::{Json, MAX_DEPTH, Type, scalar};
use crate::text::cut;

const ENCODED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');

pub(super) struct Written {
    pub uri: http::Uri,
    /// With its media type.
    pub body: Option<(&'static str, String)>,
}

/// `values` has the JSON of each parameter. Fails with what is wrong with the arguments.
pub(super) fn write(
    operation: &Operation,
    handler: &Handler,
    values: &[Option<Erased>],
) -> Result<Written, Vec<String>> {
    let mut writer = Writer { operation, errors: Vec::new() };
    let mut query = String::new();
    let mut body = None;
    for (part, value) in handler.parts.iter().zip(values) {
        let Some(json) = json_of(value.as_ref()) else { continue };
        match part {
            RequestPart::Variable(_) | RequestPart::Path => {}
            RequestPart::Query => writer.pairs(json, &mut query),
            RequestPart::Json => body = Some(("application/json", json.to_owned())),
            RequestPart::Text => {
                body = text_of(json).map(|text| ("text/plain; charset=utf-8", text.into_owned()));
            }
            RequestPart::Form => {
                let mut form = String::new();
                writer.pairs(json, &mut form);
                body = Some(("application/x-www-form-urlencoded", form));
            }
        }
    }
    let mut uri = writer.path(handler, values);
    if !query.is_empty() {
        _ = write!(uri, "?{query}");
    }
    if !writer.errors.is_empty() {
        return Err(writer.errors);
    }
    let too_long =
        |_| vec!["arguments: those that go into the service's URL are over 64 KB; send less".to_owned()];
    Ok(Written { uri: uri.try_into().map_err(too_long)?, body })
}

/// The validation error of a call in which one of these variables has the value of another route's segment.
pub(super) fn leads_elsewhere(operation: &Operation, variables: &[&str]) -> String {
    let names: Vec<&str> = variables.iter().map(|name| listed_name(operation, name)).collect();
    format!(
        "{}: the service keeps this value for another of its routes, so nothing has it",
        names.join(" or ")
    )
}

fn listed_name<'a>(operation: &'a Operation, own: &'a str) -> &'a str {
    operation.presets.of(own).map_or(own, |preset| &preset.listed)
}

fn json_of(value: Option<&Erased>) -> Option<&str> {
    value?.downcast_ref().map(String::as_str)
}

/// The text of one member of a JSON object.
fn member(object: &str, name: &str) -> Option<String> {
    let object = Json::parse(object, MAX_DEPTH).ok()?;
    let (_, value) = object.root().members().find(|(key, _)| key.string().is_some_and(|key| key == name))?;
    text_of(value.text()).map(Cow::into_owned)
}

/// `None` for JSON that is no string, number or boolean.
fn text_of(json: &str) -> Option<Cow<'_, str>> {
    match json.as_bytes().first()? {
        b'"' => scalar::string(json),
        b'[' | b'{' | b'n' => None,
        _ => Some(json.into()),
    }
}

struct Writer<'a> {
    operation: &'a Operation,
    errors: Vec<String>,
}

impl Writer<'_> {
    fn refuse(&mut self, name: &str, why: &str) {
        let name = cut(listed_name(self.operation, name), 64).replace(char::is_control, " ");
        self.errors.push(format!("{name}: {why}"));
    }

    fn path(&mut self, handler: &Handler, values: &[Option<Erased>]) -> String {
        let mut path = String::with_capacity(2 * handler.handles.path.len());
        for (position, PathVariable { before, name, reserved }) in handler.variables.iter().enumerate() {
            path.push_str(before);
            let mut params = handler.parts.iter().zip(values);
            let value = params.find_map(|(part, value)| match part {
                RequestPart::Variable(own) if *own == position => text_of(json_of(value.as_ref())?),
                RequestPart::Path => member(json_of(value.as_ref())?, name).map(Cow::Owned),
                _ => None,
            });
            match value.as_deref() {
                None => self.refuse(name, "it goes into a URL's path, so it takes one string or number"),
                Some("" | "." | "..") => {
                    self.refuse(name, "it goes into a URL's path, so it cannot be empty, `.` or `..`");
                }
                Some(value) if reserved.contains(value) => {
                    self.errors.push(leads_elsewhere(self.operation, &[name]));
                }
                Some(value) => path.extend(utf8_percent_encode(value, ENCODED)),
            }
        }
        path + handler.path_end
    }

    /// Adds the members of `object` as a query or a form has them. A list repeats its key, and `null` is no value.
    fn pairs(&mut self, object: &str, out: &mut String) {
        let Ok(object) = Json::parse(object, MAX_DEPTH) else {
            return self.refuse("arguments", "nested too deeply");
        };
        for (key, value) in object.root().members().filter(|(_, value)| value.ty() != Type::Null) {
            let name = key.string().unwrap_or_default();
            let items = if value.ty() == Type::Array {
                value.items().map(|item| text_of(item.text())).collect()
            } else {
                vec![text_of(value.text())]
            };
            match items.into_iter().collect::<Option<Vec<_>>>() {
                None => self.refuse(&name, "it goes into a URL or a form, which has no place for an object or a nested list"),
                Some(items) if items.is_empty() => self.refuse(
                    &name,
                    "it goes into a URL or a form, where an empty list looks like none; send an item, or leave it out",
                ),
                Some(items) => {
                    for item in items {
                        let key = utf8_percent_encode(&name, ENCODED);
                        let item = utf8_percent_encode(&item, ENCODED);
                        _ = write!(out, "{}{key}={item}", if out.is_empty() { "" } else { "&" });
                    }
                }
            }
        }
    }
}
