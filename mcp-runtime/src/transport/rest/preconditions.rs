//! Evaluates the conditional headers of RFC 9110, section 13.
//!
//! No answer has an `ETag` or a `Last-Modified`, and only a method knows whether its target exists. A client
//! sends a condition so as not to overwrite somebody else's change, so a write is refused unless its condition
//! is certain to hold. `If-Modified-Since`, `If-Range` and `Range` only save bytes, and may be ignored.

use http::header::{IF_MATCH, IF_NONE_MATCH, IF_UNMODIFIED_SINCE};
use http::request::Parts;
use http::{HeaderValue, Method, StatusCode};

use crate::transport::http::Rejection;

/// Refuses a request whose condition is false, and a write whose condition cannot be checked.
pub(super) fn check(request: &Parts, is_write: bool) -> Result<(), Rejection> {
    let headers = &request.headers;
    // `If-Match: *` asks that the target exists. Any other call fails by itself if it does not.
    let may_create = is_write && matches!(request.method, Method::PUT | Method::POST);
    let reason = if !headers.get_all(IF_MATCH).iter().all(is_wildcard) {
        "`If-Match` cannot hold, as this API has no entity tags"
    } else if may_create && headers.contains_key(IF_MATCH) {
        "this API cannot check `If-Match: *` before a write that may create its target"
    } else if is_write && wants_absence(request) {
        "this API cannot check `If-None-Match: *` before a write"
    } else if is_write && headers.contains_key(IF_UNMODIFIED_SINCE) {
        "this API has no modification dates with which to check `If-Unmodified-Since`"
    } else if is_write && headers.contains_key("if") {
        "this API has no locks or entity tags with which to check `If`"
    } else {
        return Ok(());
    };
    Err(Rejection::new(
        StatusCode::PRECONDITION_FAILED,
        format!("{reason}, so the call did not run; send it without that header if it is to run anyway"),
    ))
}

/// Whether the request has `If-None-Match: *`. With entity tags, that header is always true here.
pub(super) fn wants_absence(request: &Parts) -> bool {
    request.headers.get_all(IF_NONE_MATCH).iter().any(is_wildcard)
}

fn is_wildcard(value: &HeaderValue) -> bool {
    value.as_bytes().trim_ascii() == b"*"
}
