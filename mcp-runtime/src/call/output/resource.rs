//! Makes files of what a resource returns, as a client takes nothing else from one.

use super::reply::{Part, Reply};
use super::{OutputOptions, content};
use crate::api::content::Content;
use crate::call::failure::{Failure, Ran};
use crate::deployment::operation::Operation;
use crate::deployment::resource::{PLAIN_TEXT, ServedResource};

/// A string is its own text, `None` is nothing, and any other value is its JSON.
pub(super) fn content_of(json: String) -> Vec<Content> {
    let text = serde_json::from_str::<Option<String>>(&json).unwrap_or(Some(json));
    text.into_iter().map(Content::text).collect()
}

/// `uri` is the one that the client has asked for. A `Content::file` keeps its own.
pub(super) fn files(
    operation: &Operation,
    resource: &ServedResource,
    mut limits: OutputOptions,
    uri: &str,
    content: Vec<Content>,
) -> Result<Reply, Failure> {
    // The protocol forbids an empty result, as a client could not tell it from a missing resource.
    if content.is_empty() {
        return Err(Failure { ran: Ran::Yes, ..Failure::no_such_resource(uri) });
    }
    if resource.is_view() {
        // A view is text, but it does not fill a model's context.
        limits.result_size = limits.result_size.max(limits.content_size);
    }
    let text_file =
        |text, mime_type: &str| Part::TextFile { uri: uri.to_owned(), text, mime_type: mime_type.to_owned() };
    let as_file = |part| match part {
        Part::Text(text) => text_file(text, resource.mime_type.unwrap_or(PLAIN_TEXT)),
        Part::Link { uri: target, .. } => text_file(target, "text/uri-list"),
        Part::Image { base64, mime_type } | Part::Audio { base64, mime_type } => {
            Part::BinaryFile { uri: uri.to_owned(), base64, mime_type }
        }
        file @ (Part::TextFile { .. } | Part::BinaryFile { .. }) => file,
    };
    Ok(Reply::Content(content::parts(operation, limits, content)?.into_iter().map(as_file).collect()))
}
