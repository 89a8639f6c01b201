//! The output step: makes a method's value a [`Reply`] of its operation's kind, within the size limits.
//!
//! A tool's data becomes an object here, and `page.rs` and `cursor_page.rs` pick from a page and cut it.
//! `content.rs` encodes content, whoever returns it. `resource.rs` makes files of whatever a resource returns.
//! `response.rs` reads what a web handler has sent. `conform.rs` finds a result that its own schema refuses.
//! `hide.rs` takes the hidden properties out of files, errors and stored replies, and `dry_run.rs` marks a dry run.
//!
//! Nothing here may send a part of a value as if it were the whole. What is cut says so.

mod conform;
mod content;
mod cursor_page;
mod dry_run;
pub(super) mod hide;
mod page;
mod reply;
mod resource;
mod response;

use bytesize::ByteSize;
use serde_json::value::RawValue;

pub(crate) use self::reply::{Items, Part, Reply, Suggestions};
use super::failure::{Code, Failure, Ran};
use crate::api::context::{AddedValues, Call};
use crate::api::generated::output::{Paging, Returned};
use crate::config::limits::Limits;
use crate::deployment::operation::Operation;
use crate::media_type::{is_json, is_under_text};
use crate::schema::output::Layout;
use crate::text::object_text;

/// The most resources that one `list` method may return. It runs again for each page of them.
const MAX_LISTED_RESOURCES: usize = 100_000;

/// The result of a method that returns nothing. Some clients drop one that has no content at all.
const DONE: &str = "Done.";

/// The advice for a result that no other call would fix.
const FOR_THE_OPERATOR: &str = "Tell the user that this is for the server's operator to fix";

/// Sizes are in bytes. Text fills a model's context and binary content does not, so each has its own limit.
#[derive(Clone, Copy)]
pub(super) struct OutputOptions {
    result_size: usize,
    page_size: usize,
    content_size: usize,
    /// Whether the client is a program, and no model. A text file then counts as binary content.
    downloads: bool,
    /// Whether a result is held to its schema.
    checks_schema: bool,
    /// Whether it is the dry run of a preview, which the method gets back as it gave it.
    pub is_preview: bool,
}

impl OutputOptions {
    pub(super) fn of(limits: &Limits, downloads: bool, checks_schema: bool) -> Self {
        let content_size =
            if downloads { limits.content_size.max(limits.result_size) } else { limits.content_size };
        let page_size = if downloads { limits.result_size } else { limits.page_size };
        Self {
            result_size: limits.result_size,
            page_size,
            content_size,
            downloads,
            checks_schema,
            is_preview: false,
        }
    }

    /// The most bytes that a body of this type may have.
    pub(super) fn of_media_type(self, media_type: &str) -> usize {
        let is_text = (is_under_text(media_type) && !self.downloads) || is_json(media_type);
        if is_text { self.result_size } else { self.content_size.max(self.result_size) }
    }
}

/// An error here means that the method succeeded, and that its value cannot be sent.
pub(super) fn to_reply(
    operation: &Operation,
    limits: OutputOptions,
    call: &Call,
    returned: Returned,
) -> Result<Reply, Failure> {
    let reply = match reply_of(operation, limits, call, returned)? {
        reply if limits.is_preview => return Ok(reply),
        // Data has lost its hidden properties before it was cut and measured.
        data @ Reply::Data { text: None, .. } => data,
        other => hide::try_in_reply(operation, other)?,
    };
    Ok(if call.added.dry_run.is_requested() && !limits.downloads {
        dry_run::with_notice(reply)
    } else {
        reply
    })
}

fn reply_of(
    operation: &Operation,
    limits: OutputOptions,
    call: &Call,
    returned: Returned,
) -> Result<Reply, Failure> {
    let uri = call.uri.as_deref().unwrap_or_default();
    match (returned, operation.resource()) {
        (Returned::CursorPage { json, keys }, _) => {
            let json = cursor_page::finish(
                operation,
                limits,
                &call.added,
                &shown(operation, limits, json, true),
                &keys,
            )?;
            reply_of(operation, limits, call, Returned::Json(json))
        }
        (Returned::Json(json), None) => data(operation, limits, &call.added, json),
        (Returned::Content(content), None) => content::parts(operation, limits, content).map(Reply::Content),
        (Returned::Json(json), Some(served)) => {
            let json = shown(operation, limits, json, matches!(operation.output.layout, Layout::Page(_)));
            resource::files(operation, served, limits, uri, resource::content_of(json))
        }
        (Returned::Content(content), Some(served)) => {
            resource::files(operation, served, limits, uri, content)
        }
        (Returned::Response(body), _) => response::reply(operation, limits, body),
        (Returned::Messages(messages), _) => {
            let (speakers, content): (Vec<_>, _) =
                messages.into_iter().map(|message| (message.speaker, message.content)).unzip();
            let parts = content::parts(operation, limits, content)?;
            Ok(Reply::Items(Items::Messages(speakers.into_iter().zip(parts).collect())))
        }
        (Returned::Resources(resources), _) if resources.len() > MAX_LISTED_RESOURCES => {
            let message = format!("`{}` lists more than {MAX_LISTED_RESOURCES} resources", operation.name());
            Err(Failure::new(Code::ResultTooLarge, Ran::Yes, message).and(FOR_THE_OPERATOR))
        }
        (Returned::Resources(resources), _) => Ok(Reply::Items(Items::Resources(resources))),
        (Returned::Suggestions(values), _) => {
            let suggestions = Suggestions::first_of(values);
            check_size(operation, suggestions.values.iter().map(String::len).sum(), limits.result_size)?;
            Ok(Reply::Items(Items::Suggestions(suggestions)))
        }
        (Returned::Unfit(reason), _) if reason.is_internal() => Err(hidden(reason.message())),
        (Returned::Unfit(reason), _) => {
            Err(Failure::new(Code::InvalidResult, Ran::Yes, reason.message()).and(FOR_THE_OPERATOR))
        }
    }
}

/// Makes a tool's value an object.
fn data(
    operation: &Operation,
    limits: OutputOptions,
    AddedValues { fields, page: asked, .. }: &AddedValues,
    json: String,
) -> Result<Reply, Failure> {
    let layout = operation.output.layout;
    let shown = |json| shown(operation, limits, json, layout.has_frame());
    let (json, text) = match layout {
        Layout::Nothing => return Ok(Reply::Content(vec![Part::Text(DONE.to_owned())])),
        Layout::Object => (shown(json), None),
        Layout::Page(Paging::Cursor) => (json, None),
        Layout::Page(Paging::Offset) => {
            let json = if fields.is_empty() { json } else { page::pick(&json, fields).map_err(hidden)? };
            let json = shown(json);
            // The next part of a write's page could be had only by writing again.
            let is_cut = json.len() > limits.page_size && operation.is_read();
            (if is_cut { page::cut(operation, json, limits, asked.offset().into())? } else { json }, None)
        }
        Layout::Text | Layout::Untyped => {
            (shown(object_text([("result", &json)])), serde_json::from_str(&json).ok())
        }
        Layout::Wrapped(name) => (shown(object_text([(name, json)])), None),
        Layout::Parts(names) => {
            let values: Vec<&RawValue> = serde_json::from_str(&json).map_err(hidden)?;
            (shown(object_text(names.iter().copied().zip(values))), None)
        }
    };
    check_size(operation, json.len(), limits.result_size)?;
    if limits.checks_schema && (!limits.is_preview || operation.output.hidden.is_empty()) {
        conform::check(operation, &json)?;
    }
    Ok(Reply::Data { json, text })
}

fn shown(operation: &Operation, limits: OutputOptions, json: String, has_frame: bool) -> String {
    if limits.is_preview { json } else { operation.output.hidden.remove_from(json, has_frame) }
}

fn hidden(cause: impl std::fmt::Display) -> Failure {
    Failure::hidden(cause, Ran::Yes)
}

fn check_size(operation: &Operation, size: usize, limit: usize) -> Result<(), Failure> {
    if size <= limit {
        return Ok(());
    }
    let advice = if operation.is_read() { "; make a narrower request" } else { "" };
    let size = ByteSize(size as u64);
    let limit = ByteSize(limit as u64);
    Err(Failure::new(
        Code::ResultTooLarge,
        Ran::Yes,
        format_args!("the result is {size}, and the limit is {limit}{advice}"),
    ))
}
