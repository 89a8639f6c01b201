//! Tells the deployment's own pages from those of another origin, by the two headers that a page cannot set.

use http::HeaderValue;
use http::header::{HOST, ORIGIN};
use http::request::Parts;
use http::uri::Authority;

use crate::config::network::Network;
use crate::url::{self, web_url};

/// Browsers send this only to https and to loopback.
const FETCH_SITE: &str = "sec-fetch-site";

/// Whether a browser has sent the request. A program sends neither header.
pub(crate) fn is_from_a_page(request: &Parts) -> bool {
    request.headers.contains_key(ORIGIN) || request.headers.contains_key(FETCH_SITE)
}

/// Whether the request comes from a page that has the deployment's own origin.
pub(crate) fn is_own(network: &Network, request: &Parts) -> bool {
    let is_same_origin = request.headers.get(FETCH_SITE).map(|site| site == "same-origin");
    match (request.headers.get(ORIGIN), is_same_origin) {
        (_, Some(false)) | (None, None) => false,
        (None, Some(true)) => true,
        // A strict referrer policy hides the page's own origin as `null`, but so does a sandbox.
        (Some(origin), Some(true)) if origin == "null" => true,
        (Some(origin), _) => is_own_origin(network, request, origin, is_same_origin.is_some()),
    }
}

/// `is_vouched_for` says whether the browser itself calls the request one of the same origin.
fn is_own_origin(network: &Network, request: &Parts, sent: &HeaderValue, is_vouched_for: bool) -> bool {
    let Some(sent) = sent.to_str().ok().and_then(url::origin) else { return false };
    let is_at = |scheme: &str, host: &str| url::origin(&format!("{scheme}://{host}")).as_ref() == Some(&sent);
    if let Some(url) = network.public_url.as_deref().and_then(web_url) {
        if url.scheme_str().zip(url.authority()).is_some_and(|(scheme, host)| is_at(scheme, host.as_str())) {
            return true;
        }
        // A proxy may have changed `Host`, or dropped its port, so it alone proves nothing here.
        if !is_vouched_for {
            return false;
        }
    }
    host(request).is_some_and(|host| is_at("http", host) || is_at("https", host))
}

/// The host that a request names, with its port if it gives one.
pub(crate) fn host(request: &Parts) -> Option<&str> {
    let in_header = request.headers.get(HOST).and_then(|host| host.to_str().ok());
    // HTTP/2 has the host in the URI, and needs no header.
    in_header.or_else(|| request.uri.authority().map(Authority::as_str))
}
