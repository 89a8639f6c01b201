//! Tells the deployment's own pages from those of another origin.
//!
//! A browser adds a cookie, or a host's session, to a request that any page has made. `SameSite` does
//! not help against another port or a sibling domain. So a `POST` is judged by the two headers that
//! a page cannot set, `Origin` and `Sec-Fetch-Site`, and `allowed_origins` counts only for reading.

use http::header::ORIGIN;
use http::request::Parts;
use http::{HeaderValue, Method, StatusCode};

use crate::config::network::Network;
use crate::transport::http::{Rejection, guard, origin};

/// Where a request that may go on comes from.
pub(super) enum Sender {
    /// One of these routes' own pages.
    OwnPage,
    /// The request names no origin: it is a program's, or a person has followed a link.
    Unnamed,
    /// A page of one of the `allowed_origins`, which only reads.
    AllowedReader(HeaderValue),
}

pub(super) fn check(network: &Network, request: &Parts) -> Result<Sender, Rejection> {
    let only_reads = matches!(request.method, Method::GET | Method::HEAD | Method::OPTIONS);
    let sent_from = request.headers.get(ORIGIN);
    match sent_from {
        _ if origin::is_own(network, request) => Ok(Sender::OwnPage),
        None if only_reads || !origin::is_from_a_page(request) => Ok(Sender::Unnamed),
        Some(other) if only_reads => {
            guard::check_origin(network, other)?;
            Ok(Sender::AllowedReader(other.clone()))
        }
        _ => Err(Rejection::new(
            StatusCode::FORBIDDEN,
            "this was sent by a page of another origin, and nothing was changed; if it is this deployment's own page behind a proxy, set `public_url`",
        )),
    }
}
