//! Answers in a form that the client takes, where rmcp would ask it to take both.

use axum::body::Body;
use axum::response::Response;
use http::header::{ACCEPT, CONTENT_TYPE};
use http::{HeaderMap, HeaderValue, StatusCode};

pub const BOTH: &str = "application/json, text/event-stream";

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Accepts {
    /// Also for a client that names neither form.
    Json,
    Events,
    Both,
}

impl Accepts {
    pub fn of(headers: &HeaderMap) -> Self {
        // What the specification has every client send.
        if headers.get(ACCEPT).is_some_and(|first| first == BOTH) {
            return Self::Both;
        }
        let (mut json, mut events) = (false, false);
        for range in headers
            .get_all(ACCEPT)
            .iter()
            .filter_map(|value| value.to_str().ok())
            .flat_map(|all| all.split(','))
        {
            let mut pieces = range.split(';').map(str::trim);
            let media = pieces.next().unwrap_or_default();
            if !pieces.any(|piece| piece.strip_prefix("q=").is_some_and(|weight| weight.parse() == Ok(0.0))) {
                let is = |names: &[&str]| names.iter().any(|name| media.eq_ignore_ascii_case(name));
                json |= is(&["application/json", "application/*", "*/*"]);
                events |= is(&["text/event-stream", "text/*"]);
            }
        }
        match (json, events) {
            (_, false) => Self::Json,
            (false, true) => Self::Events,
            (true, true) => Self::Both,
        }
    }
}

/// A JSON answer as a stream of one event.
pub async fn as_events(response: Response) -> Response {
    if response.status() != StatusCode::OK || !super::is_json(&response) {
        return response;
    }
    let (mut parts, body) = response.into_parts();
    let mut json = Vec::from(axum::body::to_bytes(body, usize::MAX).await.unwrap_or_default());
    // A line break would end the event. In JSON it can only be white space, from a `RawValue`.
    json.retain(|byte| !b"\r\n".contains(byte));
    parts.headers.insert(CONTENT_TYPE, HeaderValue::from_static("text/event-stream"));
    Response::from_parts(parts, Body::from([b"data: ", &*json, b"\n\n"].concat()))
}
