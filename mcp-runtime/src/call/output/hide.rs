//! Takes the hidden properties out of a reply that is already made.
//!
//! A stored reply can be older than the name that is hidden, so it passes here each time that it is sent.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde::Deserialize;
use serde::de::IgnoredAny;

use super::reply::{Items, Part, Reply};
use super::response::is_json;
use crate::api::generated::output::Paging;
use crate::call::failure::{Class, Code, Failure, Ran};
use crate::deployment::operation::Operation;
use crate::schema::output::Layout;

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

fn in_part(operation: &Operation, part: &mut Part) -> Result<(), Failure> {
    let hide = |bytes: &[u8]| {
        let text = str::from_utf8(bytes).ok().map(|text| text.trim_start_matches('\u{feff}'));
        let text = text.filter(|text| is_valid(text)).ok_or_else(|| {
            let message =
                "a file in the result passes for JSON and is not, so what is hidden cannot be taken out";
            Failure::new(Code::InvalidResult, Ran::Yes, message).and(super::FOR_THE_OPERATOR)
        })?;
        Ok(in_json(operation, text.to_owned(), matches!(operation.output.layout, Layout::Page(_))))
    };
    match part {
        Part::TextFile { text, mime_type, .. } if is_json(mime_type) => {
            hide(text.as_bytes()).map(|shown| *text = shown)
        }
        Part::BinaryFile { base64, mime_type, .. } if is_json(mime_type) => {
            hide(&STANDARD.decode(&base64).unwrap_or_default()).map(|shown| *base64 = STANDARD.encode(shown))
        }
        _ => Ok(()),
    }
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
        (Class::Application(_), _) => {
            format!("the service has answered {}", failure.status.unwrap_or_default())
        }
        (Class::Runtime(_), _) => "(not shown)".to_owned(),
    };
    failure.message = format!("{before}{shown}{after}");
    failure.mark_quote(&shown);
}

fn is_valid(json: &str) -> bool {
    serde_json::from_str::<IgnoredAny>(json).is_ok()
}
