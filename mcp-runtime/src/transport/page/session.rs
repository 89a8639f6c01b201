//! How the page secret of `auth/cookie.rs` gets into a browser, and back to the server.
//!
//! 1. After a sign-in, [`hand_over`] has `session.js` put the secret into the origin's storage.
//! 2. A link that is followed sends only the cookie, and gets the empty page of [`loading`]. Its script fetches
//!    the same address again, with the secret in a header, and shows the answer.
//! 3. That answer has the secret as a hidden field in each of its forms.

use axum::response::{IntoResponse, Response};
use http::header::SET_COOKIE;
use http::request::Parts;
use http::{HeaderName, Method, StatusCode};
use maud::{Markup, PreEscaped, html};

use super::{SESSION_SCRIPT, frame};
use crate::api::caller::Caller;
use crate::auth::cookie::NewSession;
use crate::running::Generation;
use crate::store::naming;
use crate::transport::http::form;

const HEADER: HeaderName = HeaderName::from_static("mcp-page-secret");

/// No field of a method's form has this name, as theirs have a prefix.
pub(super) const FIELD: &str = "page_secret";

/// The page secret that a request has, in its header or in the form that is its `body`.
pub(in crate::transport) fn given(request: &Parts, body: &[u8]) -> Option<String> {
    match request.headers.get(HEADER) {
        Some(header) => header.to_str().ok().map(str::to_owned),
        None => form::values(str::from_utf8(body).ok()?, FIELD).next(),
    }
}

/// Whether a person has followed a link, so that their browser has had no chance to send its secret.
pub(in crate::transport) fn is_first_request(request: &Parts) -> bool {
    request.method == Method::GET && !request.headers.contains_key(HEADER)
}

pub(in crate::transport) fn loading(generation: &Generation) -> Response {
    frame("One moment", None, &script(generation, None))
}

pub(in crate::transport) fn hand_over(generation: &Generation, session: NewSession, next: &str) -> Response {
    let page = frame("One moment", None, &script(generation, Some((&session.page_secret, next))));
    ([(SET_COOKIE, session.set_cookie)], page).into_response()
}

/// A script cannot follow a redirect to another site, nor read one. So it gets `Location` with the status 200.
pub(in crate::transport) fn adapt_redirect(request: &Parts, response: &mut Response) {
    if request.method == Method::GET
        && request.headers.contains_key(HEADER)
        && response.status().is_redirection()
    {
        *response.status_mut() = StatusCode::OK;
    }
}

/// `new` has the secret to keep, and the address to go on to.
fn script(generation: &Generation, new: Option<(&str, &str)>) -> Markup {
    let (secret, next) = new.unzip();
    // Deployments can share an origin, and so can applications whose deployments have one name.
    let storage = naming::secret_name(
        generation.pipeline.shared.secret.bytes(),
        &Caller::new(""),
        &generation.config().name,
    );
    html! {
        p #session role="status" data-storage=(storage) data-secret=[secret] data-next=[next] {}
        noscript { p.notice.bad { "This page needs JavaScript, to keep your sign-in safe." } }
        script type="module" { (PreEscaped(&SESSION_SCRIPT.text)) }
    }
}
