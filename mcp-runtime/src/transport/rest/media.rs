//! Checks that a request's body is what a route reads: plain JSON, whole and not compressed.
//!
//! A type such as `application/merge-patch+json` has the syntax of JSON, and a meaning of its own: its `null`
//! deletes a value, where ours leaves an argument out. So no type but `application/json` is read.

use http::header::{ACCEPT, ACCEPT_ENCODING, CONTENT_ENCODING, CONTENT_RANGE};
use http::request::Parts;
use http::{HeaderName, HeaderValue, Method, StatusCode};

use crate::transport::http::{Rejection, body};

const JSON: &str = "application/json";

/// It is for a request that has a body.
pub(super) fn check(request: &Parts) -> Result<(), Rejection> {
    let headers = &request.headers;
    let unsupported = |reason| Rejection::new(StatusCode::UNSUPPORTED_MEDIA_TYPE, reason);
    if !body::is_json(headers) {
        let accept =
            if request.method == Method::PATCH { HeaderName::from_static("accept-patch") } else { ACCEPT };
        return Err(unsupported("send the arguments as `Content-Type: application/json`").with(accept, JSON));
    }
    // Some clients put the character set into this header.
    let is_identity = |coding: &HeaderValue| {
        ["", "identity", "utf-8"].iter().any(|plain| coding.as_bytes().eq_ignore_ascii_case(plain.as_bytes()))
    };
    if !headers.get_all(CONTENT_ENCODING).iter().all(is_identity) {
        return Err(unsupported("send the body with no `Content-Encoding`").with(ACCEPT_ENCODING, "identity"));
    }
    if headers.contains_key(CONTENT_RANGE) {
        let reason = "a part of a body would be taken for the whole; send it all, with no `Content-Range`";
        return Err(Rejection::new(StatusCode::BAD_REQUEST, reason));
    }
    Ok(())
}
