//! Which forms of answer a client takes.
//!
//! The specification has every client accept both JSON and an event stream. Many name only one, or
//! neither, and are served all the same.

use http::HeaderMap;
use http::header::ACCEPT;

pub(super) const BOTH: &str = "application/json, text/event-stream";

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Accepts {
    /// Also for a client that names neither form.
    Json,
    Events,
    Both,
}

impl Accepts {
    pub(super) fn of(headers: &HeaderMap) -> Self {
        // Most clients send one of these, and then nothing needs parsing.
        if headers
            .get(ACCEPT)
            .is_some_and(|first| first == BOTH || first == "text/event-stream, application/json")
        {
            return Self::Both;
        }
        let mut json = false;
        let mut events = false;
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
