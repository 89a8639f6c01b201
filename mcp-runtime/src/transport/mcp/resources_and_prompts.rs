//! Writes the replies of resources and prompts.
//!
//! Unlike a tool's result, these have no place for an error. So a failure becomes a JSON-RPC error,
//! whose message is the text that a tool's would have had.

use rmcp::ErrorData;
use rmcp::model::ErrorCode;
use serde_json::{Value, json};

use super::client::Revision;
use super::result;
use super::wire::{self, Caching};
use crate::call::{Code, Failure, Items, Reply, Request};
use crate::deployment::table::Table;
use crate::text::cut;

/// The most characters of a URI that an error repeats.
const MAX_REPEATED_URI: usize = 8 << 10;

/// The response to `resources/read`.
pub(super) fn contents(
    id: &Value,
    table: &Table,
    request: &Request,
    reply: &Reply,
    revision: Revision,
) -> Result<Vec<u8>, ErrorData> {
    let files = files(table, request, reply, revision)?;
    Ok(wire::cacheable(id, revision, Caching::NEVER, "contents", |out| wire::write(out, &files)))
}

/// The response to `prompts/get`.
pub(super) fn messages(id: &Value, reply: &Reply, revision: Revision) -> Result<Vec<u8>, ErrorData> {
    let turns = turns(reply, revision)?;
    Ok(wire::complete(id, revision, |out| {
        out.extend_from_slice(br#""messages":"#);
        wire::write(out, &turns);
    }))
}

/// The `contents` or the `error` that a client of the newest revision gets.
#[cfg(feature = "cli")]
pub(crate) fn read_result(table: &Table, request: &Request, reply: &Reply) -> Value {
    files(table, request, reply, Revision::V2026_07_28)
        .map_or_else(|error| json!({ "error": error }), |files| json!({ "contents": files }))
}

/// The `messages` or the `error` that a client of the newest revision gets.
#[cfg(feature = "cli")]
pub(crate) fn prompt_result(reply: &Reply) -> Value {
    turns(reply, Revision::V2026_07_28)
        .map_or_else(|error| json!({ "error": error }), |turns| json!({ "messages": turns }))
}

fn files(
    table: &Table,
    request: &Request,
    reply: &Reply,
    revision: Revision,
) -> Result<Vec<Value>, ErrorData> {
    let uri = &request.name;
    match reply {
        Reply::Content(parts) => {
            let mut files: Vec<Value> = parts.iter().filter_map(result::file).collect();
            // A host looks here for the origins from which a view may load.
            let resource = table.find_resource(uri, &request.caller);
            if let Some(meta) = resource.and_then(|(operation, _)| operation.meta.as_ref()) {
                for file in &mut files {
                    file["_meta"] = meta.clone().into();
                }
            }
            Ok(files)
        }
        Reply::Failed(failure) if failure.is_not_found() => {
            // The older revisions have a code of their own for this.
            let code = if revision.is_stateless() {
                ErrorCode::INVALID_PARAMS
            } else {
                ErrorCode::RESOURCE_NOT_FOUND
            };
            Err(ErrorData::new(code, failure.to_string(), Some(json!({ "uri": cut(uri, MAX_REPEATED_URI) }))))
        }
        Reply::Failed(failure) => Err(protocol_error(failure)),
        Reply::Data { .. } | Reply::Items(_) => Err(of_another_kind()),
    }
}

fn turns(reply: &Reply, revision: Revision) -> Result<Vec<Value>, ErrorData> {
    match reply {
        Reply::Items(Items::Messages(messages)) => Ok(messages
            .iter()
            .filter(|(_, part)| !result::is_blank(part))
            .map(
                |(speaker, part)| json!({ "role": speaker.name(), "content": result::block(part, revision) }),
            )
            .collect()),
        Reply::Failed(failure) => Err(protocol_error(failure)),
        Reply::Data { .. }
        | Reply::Content(_)
        | Reply::Items(Items::Resources(_) | Items::Suggestions(_)) => Err(of_another_kind()),
    }
}

/// What the client can fix by sending other parameters is `-32602`, and all else `-32603`.
pub(super) fn protocol_error(failure: &Failure) -> ErrorData {
    let is_in_params = failure.is(Code::InvalidArguments) || failure.is_not_found();
    let code = if is_in_params { ErrorCode::INVALID_PARAMS } else { ErrorCode::INTERNAL_ERROR };
    ErrorData::new(code, failure.to_string(), failure.code().map(|code| json!({ "code": code })))
}

/// The output step gives each kind of operation only replies of that kind.
fn of_another_kind() -> ErrorData {
    ErrorData::internal_error("the reply is of another kind than the request", None)
}
