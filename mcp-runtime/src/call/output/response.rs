//! Makes a reply of what a handler has sent with a status of 2xx.

use std::string::FromUtf8Error;

use bytesize::ByteSize;
use serde_json::Value;
use serde_json::value::RawValue;

use super::reply::Reply;
use super::{OutputOptions, content, data};
use crate::api::content::Content;
use crate::api::context::AddedValues;
use crate::api::generated::output::ResponseBody;
use crate::call::failure::{Code, Failure, Ran};
use crate::deployment::operation::Operation;
use crate::media_type::is_json;
use crate::schema::output::Layout;

pub(super) fn reply(
    operation: &Operation,
    limits: OutputOptions,
    body: ResponseBody,
) -> Result<Reply, Failure> {
    let is_unproven = operation.handler.as_ref().is_some_and(|handler| handler.has_unproven_schema);
    let limits = OutputOptions { checks_schema: limits.checks_schema || is_unproven, ..limits };
    let layout = operation.output.layout;
    let (media_type, bytes) = match body {
        _ if layout == Layout::Nothing => {
            return data(operation, limits, &AddedValues::default(), String::new());
        }
        ResponseBody::Whole { media_type, bytes } => (media_type, bytes),
        ResponseBody::TooLarge(limit) => {
            let advice = if operation.is_read() { "; make a narrower request" } else { "" };
            let message = format!("the result is over the limit of {}{advice}", ByteSize(limit as u64));
            return Err(Failure::new(Code::ResultTooLarge, Ran::Yes, message));
        }
        ResponseBody::Stream => return Err(invalid("a stream")),
    };
    let is_untyped = layout == Layout::Untyped;
    if is_untyped && bytes.is_empty() {
        return Ok(Reply::Data { json: r#"{"result":null}"#.to_owned(), text: Some(super::DONE.to_owned()) });
    }
    let is_labelled_json = is_json(&media_type);
    let expects_json = is_labelled_json || !matches!(layout, Layout::Untyped | Layout::Text);
    // JSON from a `Json<T>` in this process is trusted as a method's value is, unless a flaw in it could leak.
    let is_trusted = !is_untyped && !limits.checks_schema && operation.output.hidden.is_empty();
    let json = match String::from_utf8(bytes) {
        Ok(text) if is_labelled_json && is_trusted && !text.is_empty() => text,
        Ok(text) if expects_json => {
            let json: &RawValue = serde_json::from_str(text.trim_start_matches('\u{feff}'))
                .map_err(|_| invalid("something that is not JSON"))?;
            json.get().to_owned()
        }
        Ok(text) if !is_untyped || matches!(&*media_type, "" | "text/plain") => Value::from(text).to_string(),
        other if is_untyped => {
            let bytes = other.map_or_else(FromUtf8Error::into_bytes, String::into_bytes);
            return content::parts(operation, limits, vec![file(operation, &media_type, bytes)])
                .map(Reply::Content);
        }
        _ => return Err(invalid("something that is not text")),
    };
    if layout == Layout::Object && !json.starts_with('{') {
        return Err(invalid("JSON that is no object"));
    }
    // A line break can stand only between JSON's values, and would end a message on stdio.
    let has_break = memchr::memchr2(b'\n', b'\r', json.as_bytes()).is_some();
    data(
        operation,
        limits,
        &AddedValues::default(),
        if has_break { json.replace(['\n', '\r'], "") } else { json },
    )
}

fn invalid(what: &str) -> Failure {
    let message = format!("the service has answered with {what}, which this tool cannot return");
    Failure::new(Code::InvalidResult, Ran::Yes, message).and(super::FOR_THE_OPERATOR)
}

fn file(operation: &Operation, media_type: &str, bytes: Vec<u8>) -> Content {
    match media_type.split_once('/').filter(|_| media_type.len() <= 255) {
        Some(("image", _)) => Content::image(bytes, media_type),
        Some(("audio", _)) => Content::audio(bytes, media_type),
        known => {
            let media_type = if known.is_some() { media_type } else { "application/octet-stream" };
            Content::file(format!("file:///{}", operation.name()), bytes, media_type)
        }
    }
}
