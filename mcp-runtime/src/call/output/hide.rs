//! Takes the hidden properties out of a reply that is already made.
//!
//! A stored reply can be older than the name that is hidden, so it passes here each time that it is sent.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::Value;

use super::reply::{Items, Part, Reply};
use crate::api::generated::output::Paging;
use crate::call::failure::{Class, Code, Failure, Ran};
use crate::deployment::operation::Operation;
use crate::media_type::is_json;
use crate::schema::output::Layout;
use crate::text::object_text;

/// It is safe to repeat.
pub(in crate::call) fn in_reply(operation: &Operation, reply: Reply) -> Reply {
    try_in_reply(operation, reply).unwrap_or_else(|unsendable| {
        if operation.is_read() { unsendable.into() } else { Failure::result_not_sent(unsendable).into() }
    })
}

/// Fails for a file that passes for JSON and cannot be searched.
pub(in crate::call) fn try_in_reply(operation: &Operation, mut reply: Reply) -> Result<Reply, Failure> {
    if operation.output.hidden.is_empty() {
        return Ok(reply);
    }
    match &mut reply {
        Reply::Data { json, text: Some(text) } if let Some(shown) = in_text(operation, text) => {
            *json = object_text([("result", Value::from(&*shown))]);
            *text = shown;
        }
        Reply::Data { json, .. } => {
            *json = in_json(operation, std::mem::take(json), operation.output.layout.has_frame());
        }
        Reply::Content(parts) => parts.iter_mut().try_for_each(|part| in_part(operation, part))?,
        Reply::Items(Items::Messages(all)) => {
            all.iter_mut().try_for_each(|(_, part)| in_part(operation, part))?;
        }
        Reply::Items(Items::Resources(_) | Items::Suggestions(_)) => {}
        Reply::Failed(failure) => in_failure(operation, failure),
    }
    Ok(reply)
}

fn in_json(operation: &Operation, json: String, has_frame: bool) -> String {
    #[derive(Deserialize)]
    struct Frame {
        next_cursor: String,
    }
    let json = operation.output.hidden.remove_from(json, has_frame);
    let cursors =
        operation.input.cursors.as_ref().filter(|_| operation.output.layout == Layout::Page(Paging::Cursor));
    match cursors.and_then(|cursors| Some((cursors, serde_json::from_str(&json).ok()?))) {
        Some((cursors, Frame { next_cursor })) => {
            json.replace(&next_cursor, &cursors.encrypted(&next_cursor))
        }
        None => json,
    }
}

/// `None` unless the text is a JSON object or list as a whole, or has one on each line.
fn in_text(operation: &Operation, text: &str) -> Option<String> {
    let has_frame = matches!(operation.output.layout, Layout::Page(_));
    let in_value = |json: &str| {
        let has_members = json.trim_start().starts_with(['{', '[']) && is_valid(json);
        has_members.then(|| in_json(operation, json.to_owned(), has_frame))
    };
    let in_line = |line: &str| if line.trim().is_empty() { Some(line.to_owned()) } else { in_value(line) };
    let text = text.trim_start_matches('\u{feff}');
    in_value(text).or_else(|| text.split_inclusive('\n').map(in_line).collect())
}

fn in_part(operation: &Operation, part: &mut Part) -> Result<(), Failure> {
    let (shown, own, media_type) = match part {
        Part::Text(text) => (in_text(operation, text), text, ""),
        Part::TextFile { text, mime_type, .. } => (in_text(operation, text), text, &**mime_type),
        Part::BinaryFile { base64, mime_type, .. } => {
            let text = STANDARD.decode(&base64).ok().and_then(|bytes| String::from_utf8(bytes).ok());
            let shown = text.and_then(|text| in_text(operation, &text));
            (shown.map(|shown| STANDARD.encode(shown)), base64, &**mime_type)
        }
        Part::Image { .. } | Part::Audio { .. } | Part::Link { .. } => return Ok(()),
    };
    match shown {
        Some(shown) => *own = shown,
        None if is_json(media_type) && !is_valid(own) => {
            let message =
                "a file in the result passes for JSON and is not, so what is hidden cannot be taken out";
            return Err(Failure::new(Code::InvalidResult, Ran::Yes, message).and(super::FOR_THE_OPERATOR));
        }
        None => {}
    }
    Ok(())
}

/// Of a response's body only JSON can be searched. Any other data that the failure quotes is left out.
pub(in crate::call) fn in_failure(operation: &Operation, failure: &mut Failure) {
    let Some(quote) = failure.quote.clone().filter(|_| !operation.output.hidden.is_empty()) else { return };
    let message = &failure.message;
    let before = message.get(..quote.start.into()).unwrap_or_default();
    let after = message.get(quote.end.into()..).unwrap_or_default();
    let shown = match (&failure.class, message.get(quote.start.into()..quote.end.into())) {
        (Class::Application(_), Some(body)) if is_valid(body) => {
            operation.output.hidden.remove_from(body.to_owned(), false)
        }
        (Class::Application(_), _) => format!(
            "the service has answered {}, and its reason is not shown here; check the arguments, or tell the user",
            failure.status.unwrap_or_default()
        ),
        (Class::Runtime(Code::AlreadyEnded), Some(result)) if is_valid(result) => {
            in_json(operation, result.to_owned(), operation.output.layout.has_frame())
        }
        (Class::Runtime(_), _) => "(not shown)".to_owned(),
    };
    failure.message = format!("{before}{shown}{after}");
    failure.mark_quote(&shown);
}

fn is_valid(json: &str) -> bool {
    serde_json::from_str::<IgnoredAny>(json).is_ok()
}
