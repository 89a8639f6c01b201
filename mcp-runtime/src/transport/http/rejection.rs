//! The answer to a request that does not get as far as a protocol.

use axum::response::{IntoResponse, Response};
use http::{HeaderMap, HeaderName, HeaderValue, StatusCode};

pub(crate) struct Rejection {
    pub status: StatusCode,
    /// What is wrong, and what to do about it.
    pub reason: String,
    pub headers: Vec<(HeaderName, HeaderValue)>,
}

impl Rejection {
    pub(crate) fn new(status: StatusCode, reason: impl Into<String>) -> Self {
        Self { status, reason: reason.into(), headers: Vec::new() }
    }

    pub(crate) fn with(mut self, name: HeaderName, value: &str) -> Self {
        self.headers.extend(HeaderValue::from_str(value).ok().map(|value| (name, value)));
        self
    }

    /// With the reason as a line of plain text.
    pub(crate) fn into_plain_text(self) -> Response {
        (self.status, HeaderMap::from_iter(self.headers), self.reason + "\n").into_response()
    }
}

/// The reason for refusing a request of more than `limit` bytes.
pub(crate) fn too_large(limit: usize) -> String {
    let limit = bytesize::ByteSize(limit as u64);
    format!("the request is larger than {limit} (`max_request_size`); send less at a time")
}
