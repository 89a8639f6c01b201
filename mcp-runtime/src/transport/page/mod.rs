//! What all pages share: their layout, their style and their headers.
//!
//! maud escapes every value, and only our own style sheets and scripts go in as they are. Text that a caller chose
//! also passes through `text.rs`, and stands in a box that it cannot paint outside of. `session.rs` keeps a
//! person signed in. `catalog/` is the one page that draws itself in the browser.

pub(crate) mod catalog;
pub(super) mod session;
mod text;

use std::sync::LazyLock;

use axum::response::{AppendHeaders, IntoResponse, Response};
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use http::header::{self, ACCEPT, CONTENT_TYPE};
use http::{HeaderMap, HeaderValue, StatusCode};
use maud::{DOCTYPE, Markup, PreEscaped, html};
use sha2::{Digest, Sha256};

pub(super) use self::text::{alert, capitalized, foreign_lines, short_name, time, time_and_date, untrusted};
use crate::api::caller::Caller;
use crate::media_type;

static STYLE: LazyLock<Inline> =
    LazyLock::new(|| Inline::new(&[include_str!("page.css"), include_str!("request.css")]));
static SESSION_SCRIPT: LazyLock<Inline> = LazyLock::new(|| Inline::new(&[include_str!("session.js")]));

/// A style sheet or a script that is a part of its page.
struct Inline {
    text: String,
    /// What allows it in a `Content-Security-Policy`.
    source: String,
}

impl Inline {
    fn new(files: &[&str]) -> Self {
        // A browser drops carriage returns before it hashes, and a checkout on Windows may have them.
        let text = files.concat().replace('\r', "");
        Self { source: format!("'sha256-{}'", BASE64_STANDARD.encode(Sha256::digest(&text))), text }
    }
}

/// What a page has around its content, for somebody who is signed in.
pub(super) struct SignedIn<'a> {
    pub caller: &'a Caller,
    /// Each with its address and its text.
    pub links: Vec<(String, String)>,
    /// Where a form is sent that signs out.
    pub sign_out: Option<String>,
}

pub(super) fn frame(title: &str, visitor: Option<&SignedIn<'_>>, content: &Markup) -> Response {
    let body = html! {
        @if let Some(visitor) = visitor.filter(|visitor| !visitor.links.is_empty()) {
            nav { @for (address, text) in &visitor.links { a href=(address) { (text) } } }
        }
        main { h1 { (title) } (content) }
        @if let Some(visitor) = visitor {
            footer {
                p { "Signed in as " (short_name(visitor.caller.known_as())) }
                @if let Some(action) = &visitor.sign_out {
                    form method="post" action=(action) { button { "Sign out" } }
                }
            }
        }
    };
    respond(document(title, &STYLE, None, &body))
}

/// A page that is opened as a file has no headers, and so has its `policy` inside.
fn document(title: &str, style: &Inline, policy: Option<&str>, body: &Markup) -> Markup {
    html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                @if let Some(policy) = policy { meta http-equiv="Content-Security-Policy" content=(policy); }
                meta name="viewport" content="width=device-width, initial-scale=1";
                // This outranks a header from a proxy, so that forms keep their `Origin`.
                meta name="referrer" content="same-origin";
                title { (title) }
                style { (PreEscaped(&style.text)) }
            }
            body { (body) }
        }
    }
}

fn respond(page: Markup) -> Response {
    ([(CONTENT_TYPE, "text/html; charset=utf-8")], page.into_string()).into_response()
}

/// Whether the request names HTML, and likes it better than JSON. `*/*` is a program's.
pub(super) fn is_wanted(headers: &HeaderMap) -> bool {
    weight(headers, "text/html") > weight(headers, "application/json")
}

/// The weight that `Accept` gives to exactly this media type, which is zero if it is not named.
fn weight(headers: &HeaderMap, wanted: &str) -> f32 {
    let lines = headers.get_all(ACCEPT).iter().filter_map(|line| line.to_str().ok());
    let mut ranges = lines.flat_map(|line| line.split(','));
    ranges.find(|range| media_type::is(range, wanted)).map_or(0.0, |range| {
        range.split(';').find_map(|part| part.trim().strip_prefix("q=")?.parse().ok()).unwrap_or(1.0)
    })
}

/// Sends a browser on after a form, so that reloading the page sends nothing again.
pub(super) fn redirect(location: String, set_cookie: Option<String>) -> Response {
    let cookie = AppendHeaders(set_cookie.map(|cookie| (header::SET_COOKIE, cookie)));
    (StatusCode::SEE_OTHER, [(header::LOCATION, location)], cookie).into_response()
}

/// Adds the headers that keep a browser from framing, keeping or reinterpreting an answer.
///
/// A page that `leads_away` is a step of a sign-in. Its form ends at another site, whose window may be waiting for this one.
pub(super) fn protect(headers: &mut HeaderMap, leads_away: bool) {
    let forms = if leads_away { "" } else { " form-action 'self';" };
    add_headers(headers, &format!("{}{forms}", policy(&STYLE, &SESSION_SCRIPT)), leads_away);
}

fn policy(style: &Inline, script: &Inline) -> String {
    format!(
        "default-src 'none'; style-src {}; script-src {}; connect-src 'self'; base-uri 'none';",
        style.source, script.source
    )
}

fn add_headers(headers: &mut HeaderMap, policy: &str, leads_away: bool) {
    let policy = HeaderValue::try_from(format!("{policy} frame-ancestors 'none'"));
    headers.extend(policy.ok().map(|policy| (header::CONTENT_SECURITY_POLICY, policy)));
    for (name, value) in [
        (header::X_FRAME_OPTIONS, "DENY"),
        (header::CACHE_CONTROL, "no-store"),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
        // Under `no-referrer` a browser would send the pages' own forms with `Origin: null`.
        (header::REFERRER_POLICY, "same-origin"),
    ] {
        headers.insert(name, HeaderValue::from_static(value));
    }
    if !leads_away {
        // A page that has opened this one in a window loses its hold on that window.
        headers.insert("cross-origin-opener-policy", HeaderValue::from_static("same-origin"));
    }
}

/// The hidden field with which a form counts as one of its session's. `secret` is what the request has given.
pub(super) fn secret_field(secret: Option<&str>) -> Markup {
    html! { @if let Some(secret) = secret { input type="hidden" name=(session::FIELD) value=(secret); } }
}

/// The form in which a person enters a key. `next` says where they go afterwards.
pub(super) fn key_form(action: &str, next: &str, label: &str) -> Markup {
    html! {
        form.sign-in method="post" action=(action) {
            input type="hidden" name="next" value=(next);
            // A password manager files the key under this name.
            input hidden autocomplete="username" value="approver";
            label for="key" { (label) }
            input id="key" type="password" name="key" required autofocus autocomplete="current-password";
            button.primary { "Sign in" }
        }
    }
}
