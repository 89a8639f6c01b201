//! The two forms that a body can have: a browser's and a program's.

use http::header::CONTENT_TYPE;
use http::{HeaderMap, StatusCode};
use serde::Deserialize;

use crate::call::{Decision, PageForm};
use crate::media_type;
use crate::schema::Map;
use crate::transport::http::{Rejection, form};

const JSON: &str = "application/json";
const FORM: &str = "application/x-www-form-urlencoded";
const HOW_TO_DECIDE: &str =
    "send `{\"approve\": true}` or `{\"approve\": false}`, with `Content-Type: application/json`";

/// The body of a `POST`.
#[derive(Clone, Copy)]
pub(super) enum Posted<'a> {
    Json(&'a [u8]),
    Form(&'a str),
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct SentDecision {
    approve: bool,
    #[serde(default)]
    answer: Map,
}

impl<'a> Posted<'a> {
    /// A browser sends JSON to another origin only after a preflight, but any page can send a form.
    /// So a form counts only if it is known to come from our own page.
    pub(super) fn new(
        headers: &HeaderMap,
        body: &'a [u8],
        is_from_own_page: bool,
    ) -> Result<Self, Rejection> {
        let content_type = headers.get(CONTENT_TYPE).and_then(|value| value.to_str().ok()).unwrap_or("");
        if media_type::is(content_type, JSON) {
            Ok(Self::Json(body))
        } else if !media_type::is(content_type, FORM) {
            Err(Rejection::new(StatusCode::UNSUPPORTED_MEDIA_TYPE, HOW_TO_DECIDE))
        } else if is_from_own_page {
            Ok(Self::Form(str::from_utf8(body).unwrap_or_default()))
        } else {
            let reason = format!("a form must name its `Origin`; from a program, {HOW_TO_DECIDE}");
            Err(Rejection::new(StatusCode::FORBIDDEN, reason))
        }
    }

    /// `asked` is the request's form, if it has one.
    pub(super) fn decision(self, asked: Option<&PageForm>) -> Result<Decision, Rejection> {
        let sent = match self {
            // serde would also read a struct from a list of its fields.
            Self::Json(body) if !body.trim_ascii_start().starts_with(b"{") => None,
            Self::Json(body) => serde_json::from_slice(body).ok(),
            Self::Form(body) => self.field("approve").and_then(|value| value.parse().ok()).map(|approve| {
                let answer = asked.map(|asked| super::page::form::answer(asked, body));
                SentDecision { approve, answer: answer.unwrap_or_default() }
            }),
        };
        match sent {
            Some(SentDecision { approve: true, answer }) => Ok(Decision::Approve(answer)),
            Some(SentDecision { approve: false, .. }) => Ok(Decision::Decline),
            None => Err(Rejection::new(
                StatusCode::BAD_REQUEST,
                format!("the body is no decision; {HOW_TO_DECIDE}"),
            )),
        }
    }

    /// The value of a form's field, if it is there exactly once.
    pub(super) fn field(self, name: &str) -> Option<String> {
        let Self::Form(body) = self else { return None };
        let mut values = form::values(body, name);
        values.next().filter(|_| values.next().is_none())
    }
}
