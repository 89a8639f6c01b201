//! Writes a failure or a refusal as a problem by RFC 9457, and chooses its status.

use axum::response::{IntoResponse, Response};
use http::header::{CACHE_CONTROL, CONTENT_TYPE, RETRY_AFTER};
use http::{HeaderValue, StatusCode};
use serde_json::{Value, json};

use crate::call::{Class, Code, Failure};
use crate::deployment::route::status_of_error;
use crate::transport::http::Rejection;

pub(super) const MEDIA_TYPE: &str = "application/problem+json";

pub(super) fn of_failure(failure: &Failure) -> Response {
    let (status, usual_wait) = match &failure.class {
        Class::Runtime(code) => status_of(*code),
        Class::Application(code) => (status_of_error(code.as_deref(), failure.status), None),
    };
    let status = StatusCode::from_u16(status).unwrap_or(StatusCode::INTERNAL_SERVER_ERROR);
    // A message that leads to a list of validation errors ends with a colon.
    let detail = failure.message.strip_suffix(':').filter(|_| !failure.validation_errors.is_empty());
    let mut problem = members(status, failure.code().unwrap_or("error"), detail.unwrap_or(&failure.message));
    if !failure.validation_errors.is_empty() {
        problem["errors"] = failure.validation_errors.iter().map(|error| error_of(error)).collect();
    }
    if let Some(hidden) = &failure.hidden {
        problem["reference"] = hidden.reference.as_str().into();
    }
    if let Some(url) = &failure.approval_url {
        problem["approval_url"] = url.as_str().into();
    }
    let mut response = write(status, &problem);
    if let Some(seconds) = failure.retry_after.map(|wait| wait.as_secs()).or(usual_wait) {
        response.headers_mut().insert(RETRY_AFTER, seconds.into());
    }
    response
}

/// Its code follows from its status. Where a call can be refused for the same cause, it has that call's code.
pub(super) fn of_rejection(Rejection { status, reason, headers }: Rejection) -> Response {
    let code = match status {
        StatusCode::UNAUTHORIZED => "unauthorized",
        StatusCode::FORBIDDEN => "forbidden",
        StatusCode::NOT_FOUND => "not_found",
        StatusCode::METHOD_NOT_ALLOWED => "method_not_allowed",
        StatusCode::REQUEST_TIMEOUT => "request_timeout",
        StatusCode::PRECONDITION_FAILED => "precondition_failed",
        StatusCode::PAYLOAD_TOO_LARGE => "payload_too_large",
        StatusCode::UNSUPPORTED_MEDIA_TYPE => "unsupported_media_type",
        StatusCode::TOO_MANY_REQUESTS => Code::RateLimited.name(),
        StatusCode::SERVICE_UNAVAILABLE => Code::Unavailable.name(),
        _ => "bad_request",
    };
    let mut response = write(status, &members(status, code, &reason));
    if status == StatusCode::SERVICE_UNAVAILABLE {
        response.headers_mut().insert(RETRY_AFTER, 1.into());
    }
    for (name, value) in headers {
        response.headers_mut().insert(name, value);
    }
    response
}

/// The status, and the seconds after which the same call is worth sending again.
fn status_of(code: Code) -> (u16, Option<u64>) {
    match code {
        Code::InvalidArguments => (400, None),
        Code::AccessRevoked => (401, None),
        Code::MissingClaim
        | Code::ConfirmationRequired
        | Code::Declined
        | Code::QuestionUnanswered
        | Code::MissingCapability => (403, None),
        Code::UnknownPollId => (404, None),
        Code::InProgress | Code::ApprovalPending | Code::StillRunning => (409, Some(1)),
        Code::ApprovalUsed | Code::TaskCancelled | Code::AlreadyEnded | Code::PreviewChanged => (409, None),
        Code::IdempotencyKeyReused | Code::ResultTooLarge => (422, None),
        Code::RateLimited => (429, Some(1)),
        Code::Internal | Code::InvalidResult | Code::ResultNotSent => (500, None),
        Code::Busy => (503, Some(1)),
        Code::Unavailable => (503, Some(5)),
        Code::Timeout | Code::OutcomeUnknown => (504, None),
    }
}

fn members(status: StatusCode, code: &str, detail: &str) -> Value {
    let title = status.canonical_reason().unwrap_or("Error");
    json!({ "type": "about:blank", "title": title, "status": status.as_u16(), "code": code, "detail": detail })
}

/// A validation error is a path, a colon and what is wrong there. A key in the path can have a colon too, but only in quotes.
fn error_of(error: &str) -> Value {
    let mut is_quoted = false;
    let mut is_escaped = false;
    let colon = error.find(|c| {
        is_quoted ^= c == '"' && !is_escaped;
        is_escaped = c == '\\' && !is_escaped;
        c == ':' && !is_quoted
    });
    let (path, detail) =
        colon.map_or(("arguments", error), |at| (&error[..at], error[at + 1..].trim_start()));
    json!({ "path": path, "detail": detail })
}

fn write(status: StatusCode, problem: &Value) -> Response {
    let headers = [
        (CONTENT_TYPE, HeaderValue::from_static(MEDIA_TYPE)),
        (CACHE_CONTROL, HeaderValue::from_static("no-store")),
    ];
    (status, headers, problem.to_string()).into_response()
}
