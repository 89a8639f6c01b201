//! Writes what a tool has returned, and the state of a task.

use axum::body::Body;
use axum::response::Response;
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use http::header::{
    ACCESS_CONTROL_EXPOSE_HEADERS, CACHE_CONTROL, CONTENT_DISPOSITION, CONTENT_SECURITY_POLICY, CONTENT_TYPE,
    LOCATION, RETRY_AFTER, X_CONTENT_TYPE_OPTIONS,
};
use http::{HeaderValue, StatusCode};
use serde_json::{Value, json};

use super::{file_name, problem};
use crate::call::{Code, ExecutionStatus, Failure, Part, Ran, Reply, Task};
use crate::deployment::route::{Payload, Route};
use crate::deployment::routes::TASKS;
use crate::transport::http::Rejection;

const BYTES: &str = "application/octet-stream";

pub(super) fn of_reply(route: &Route, reply: Reply) -> Response {
    match (reply, route.payload) {
        (Reply::Failed(failure), _) => problem::of_failure(&failure),
        (_, Payload::Nothing) => answer(StatusCode::NO_CONTENT, Body::empty()),
        (Reply::Data { json: wrapped, .. }, Payload::UnwrappedJson) => {
            let value = wrapped.strip_prefix(r#"{"result":"#).and_then(|rest| rest.strip_suffix('}'));
            json(value.unwrap_or(&wrapped).to_owned())
        }
        (Reply::Data { json: value, .. }, _) => json(value),
        // A handler that has no schema can answer with a file.
        (Reply::Content(mut parts), Payload::File | Payload::UnwrappedJson) => match parts.pop() {
            Some(only) => file(route, only),
            None => problem::of_rejection(Rejection::new(StatusCode::NOT_FOUND, "there is no such file")),
        },
        (Reply::Content(parts), _) => json(parts.into_iter().map(described).collect::<Value>().to_string()),
        (Reply::Items(_), _) => {
            problem::of_failure(&Failure::hidden("a tool gave a prompt's reply", Ran::Yes))
        }
    }
}

/// Marks the answer as that of an earlier call with the same key.
pub(super) fn as_replay(mut response: Response) -> Response {
    response.headers_mut().insert("idempotent-replayed", HeaderValue::from_static("true"));
    response
}

/// Lets a page of an allowed origin read the headers that only REST sends.
pub(super) fn exposing_headers(mut response: Response) -> Response {
    let names = HeaderValue::from_static("Allow, Content-Disposition, Idempotent-Replayed, Location");
    response.headers_mut().append(ACCESS_CONTROL_EXPOSE_HEADERS, names);
    response
}

/// A task that has ended is answered as its call would have been. `base` is `rest_path` as the client sees it.
pub(super) fn of_task(route: &Route, base: &str, task: Task) -> Response {
    let (code, message) = match task.record.status {
        ExecutionStatus::Working => return accepted(base, &task),
        ExecutionStatus::Completed(reply) => return of_reply(route, reply),
        ExecutionStatus::Cancelled => {
            (Code::TaskCancelled, "the task was cancelled, and has no result; what it did before that stands")
        }
        ExecutionStatus::Lost => (
            Code::OutcomeUnknown,
            "the server stopped while it ran this task, which may have taken effect; look at the data before you send it again",
        ),
    };
    problem::of_failure(&Failure::new(code, Ran::Unknown, message))
}

/// Says where to ask for a task's result.
pub(super) fn accepted(base: &str, Task { record: task, .. }: &Task) -> Response {
    let location = format!("{base}/{TASKS}/{}", task.id);
    let mut response =
        json(json!({ "id": task.id, "location": location, "message": task.message }).to_string());
    *response.status_mut() = StatusCode::ACCEPTED;
    response.headers_mut().insert(RETRY_AFTER, 1.into());
    response.headers_mut().extend(HeaderValue::try_from(location).ok().map(|location| (LOCATION, location)));
    response
}

pub(super) fn json(text: String) -> Response {
    let mut response = answer(StatusCode::OK, text.into());
    response.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
    response
}

pub(super) fn not_modified() -> Response {
    answer(StatusCode::NOT_MODIFIED, Body::empty())
}

/// An answer depends on its caller, so no cache may keep it.
fn answer(status: StatusCode, body: Body) -> Response {
    let mut response = Response::new(body);
    *response.status_mut() = status;
    response.headers_mut().insert(CACHE_CONTROL, HeaderValue::from_static("no-store"));
    response
}

/// The bytes are often a user's upload, and are served from the origin of the docs and of the approvals. So a
/// browser is told to save them, to guess no type for them, and to run nothing in them if it shows them anyway.
fn file(route: &Route, part: Part) -> Response {
    let uri = match &part {
        Part::TextFile { uri, .. } | Part::BinaryFile { uri, .. } => Some(uri.clone()),
        Part::Text(_) | Part::Image { .. } | Part::Audio { .. } | Part::Link { .. } => None,
    };
    let (bytes, media_type) = match part {
        Part::Text(text) => (text.into_bytes(), "text/plain; charset=utf-8".to_owned()),
        Part::Link { uri, .. } => (uri.into_bytes(), "text/uri-list".to_owned()),
        Part::TextFile { text, mime_type, .. }
            if mime_type.starts_with("text/") && !mime_type.contains(';') =>
        {
            (text.into_bytes(), format!("{mime_type}; charset=utf-8"))
        }
        Part::TextFile { text, mime_type, .. } => (text.into_bytes(), mime_type),
        Part::Image { base64, mime_type }
        | Part::Audio { base64, mime_type }
        | Part::BinaryFile { base64, mime_type, .. } => {
            (STANDARD.decode(base64).unwrap_or_default(), mime_type)
        }
    };
    let disposition = file_name::disposition(uri.as_deref(), route.tool.name(), &media_type);
    // Those rules hold for a document. A script or a style sheet that a page includes is stopped by its type.
    let is_included = ["script", "css"].iter().any(|kind| media_type.to_ascii_lowercase().contains(kind));
    let media_type = HeaderValue::try_from(media_type).ok().filter(|own| !is_included && !own.is_empty());
    let mut response = answer(StatusCode::OK, bytes.into());
    response.headers_mut().extend([
        (CONTENT_TYPE, media_type.unwrap_or(HeaderValue::from_static(BYTES))),
        (CONTENT_DISPOSITION, disposition),
        (X_CONTENT_TYPE_OPTIONS, HeaderValue::from_static("nosniff")),
        (CONTENT_SECURITY_POLICY, HeaderValue::from_static("sandbox; default-src 'none'")),
    ]);
    response
}

/// One of several `Content`s, as JSON.
fn described(part: Part) -> Value {
    match part {
        Part::Text(text) => json!({ "type": "text", "text": text }),
        Part::Link { uri, name } => json!({ "type": "link", "uri": uri, "name": name }),
        Part::Image { base64, mime_type } => {
            json!({ "type": "image", "base64": base64, "mime_type": mime_type })
        }
        Part::Audio { base64, mime_type } => {
            json!({ "type": "audio", "base64": base64, "mime_type": mime_type })
        }
        Part::TextFile { uri, text, mime_type } => {
            json!({ "type": "file", "uri": uri, "text": text, "mime_type": mime_type })
        }
        Part::BinaryFile { uri, base64, mime_type } => {
            json!({ "type": "file", "uri": uri, "base64": base64, "mime_type": mime_type })
        }
    }
}
