//! Refuses a request by where it comes from, before its credentials or its body are looked at.
//!
//! The guard on `Host` stops DNS rebinding, by which a web page reaches a server on loopback under
//! the page's own host name. The guard on `Origin` stops pages that call the server by its real name.
//! A page whose origin is allowed gets the CORS headers with which a browser lets it call.

use std::net::IpAddr;

use axum::response::{IntoResponse, Response};
use http::header::{self, ORIGIN};
use http::request::Parts;
use http::uri::Authority;
use http::{HeaderMap, HeaderValue, StatusCode, Uri};

use super::origin::{self, host};
use super::rejection::Rejection;
use crate::auth::address;
use crate::config::access::{Access, Auth};
use crate::config::deployment::DeploymentConfig;
use crate::config::network::Network;
use crate::text::cut;
use crate::url::{self, is_loopback};

/// What a protocol lets web pages do.
#[derive(Clone, Copy)]
pub(crate) struct Cors {
    /// The methods that a page of an allowed origin may use.
    pub methods: &'static str,
    /// The deployment's own origin is allowed, whatever `allowed_origins` says. This is whether it may send cookies.
    pub takes_own_cookies: bool,
}

/// Passes a request through every guard. Gives its `Origin`, if it has one, which is then an allowed one.
pub(super) fn check(
    config: &DeploymentConfig,
    request: &Parts,
    address: Option<IpAddr>,
    embedded: bool,
    cors: Cors,
) -> Result<Option<HeaderValue>, Rejection> {
    check_address_and_host(config, request, address)?;
    let origin = request.headers.get(ORIGIN);
    // Any site can point its own name at this server, so a host that only `*` allows is nobody's own.
    let is_own = || {
        host(request).is_some_and(|host| names_host(&config.network, host))
            && origin::is_own(&config.network, request)
    };
    if let Some(sent) = origin
        && !((cors.takes_own_cookies || !request.headers.contains_key(header::COOKIE)) && is_own())
    {
        check_origin(&config.network, sent)?;
    }
    // A deployment may leave `auth` out only because it is on loopback, which a proxy would undo.
    if config.access.auth == Auth::Absent && (embedded || is_forwarded(&request.headers)) {
        return Err(forbidden("this request came through a proxy or a host service, and the deployment has no `auth`: write it out".into()));
    }
    Ok(origin.cloned())
}

/// The guards that come before the one on `Origin`, for routes that have their own rule about that.
pub(crate) fn check_address_and_host(
    config: &DeploymentConfig,
    request: &Parts,
    address: Option<IpAddr>,
) -> Result<(), Rejection> {
    check_address(&config.access, address)?;
    check_host(&config.network, request)
}

fn forbidden(reason: String) -> Rejection {
    Rejection::new(StatusCode::FORBIDDEN, reason)
}

pub(crate) fn is_forwarded(headers: &HeaderMap) -> bool {
    headers.keys().any(|name| name == header::FORWARDED || name == address::FORWARDED_FOR)
}

fn check_address(access: &Access, address: Option<IpAddr>) -> Result<(), Rejection> {
    if address::is_allowed(access, address) {
        return Ok(());
    }
    let address = address.map_or_else(|| "unknown".to_owned(), |address| address.to_string());
    Err(forbidden(format!("your address ({address}) is not in this deployment's `allowed_ips`")))
}

fn check_host(network: &Network, request: &Parts) -> Result<(), Rejection> {
    let Some(host) = host(request) else {
        return Err(Rejection::new(StatusCode::BAD_REQUEST, "the request has no Host header"));
    };
    let allows_any =
        || network.hosts.iter().any(|allowed| allowed == "*") && host.parse::<Authority>().is_ok();
    if names_host(network, host) || allows_any() {
        return Ok(());
    }
    Err(forbidden(format!(
        "the host {:?} is not allowed: set this deployment's `public_url`, or add the host to its `allowed_hosts`",
        cut(host, 100)
    )))
}

/// Whether it is loopback, or the config names it. `authority` is a host, with or without a port. An allowed
/// host that has no port allows any.
fn names_host(network: &Network, authority: &str) -> bool {
    let host =
        authority.trim_end_matches(|last: char| last.is_ascii_digit()).strip_suffix(':').unwrap_or(authority);
    // The usual names of loopback need no parsing.
    if matches!(host, "localhost" | "127.0.0.1") {
        return true;
    }
    let allows =
        |allowed: &String| allowed.eq_ignore_ascii_case(host) || allowed.eq_ignore_ascii_case(authority);
    authority.parse::<Authority>().is_ok() && (is_loopback(host) || network.hosts.iter().any(allows))
}

pub(crate) fn check_origin(network: &Network, origin: &HeaderValue) -> Result<(), Rejection> {
    let origin = String::from_utf8_lossy(origin.as_bytes());
    if allows_origin(network, &origin) {
        return Ok(());
    }
    Err(forbidden(format!(
        "the origin {:?} is not allowed: add it to this deployment's `allowed_origins`",
        cut(&origin, 100)
    )))
}

/// Without a list in the config, only pages on loopback are allowed.
fn allows_origin(network: &Network, sent: &str) -> bool {
    let origin = url::origin(sent);
    if let Some(allowed) = &network.origins {
        return allowed.iter().any(|allowed| allowed == "*" || Some(allowed) == origin.as_ref());
    }
    let url = origin.and_then(|origin| origin.parse::<Uri>().ok());
    url.is_some_and(|url| url.host().is_some_and(is_loopback))
}

/// Answers the request with which a browser asks whether a page of an allowed origin may call.
/// `methods` lists those that it may use.
pub(crate) fn preflight(request: &HeaderMap, methods: &'static str) -> Response {
    let mut headers = HeaderMap::new();
    headers.insert(header::ACCESS_CONTROL_ALLOW_METHODS, HeaderValue::from_static(methods));
    headers.insert(header::ACCESS_CONTROL_MAX_AGE, HeaderValue::from_static("600"));
    // Whatever the browser asks for is allowed, since `Mcp-Param-*` and a host's own headers cannot
    // be listed in advance.
    let usual =
        HeaderValue::from_static("authorization, content-type, mcp-method, mcp-name, mcp-protocol-version");
    headers.insert(
        header::ACCESS_CONTROL_ALLOW_HEADERS,
        request.get(header::ACCESS_CONTROL_REQUEST_HEADERS).cloned().unwrap_or(usual),
    );
    (StatusCode::NO_CONTENT, headers).into_response()
}

/// Lets a page from this origin read the response.
pub(crate) fn share(response: &mut HeaderMap, origin: HeaderValue) {
    response.insert(header::ACCESS_CONTROL_ALLOW_ORIGIN, origin);
    response.append(
        header::ACCESS_CONTROL_EXPOSE_HEADERS,
        HeaderValue::from_static("WWW-Authenticate, Retry-After, Mcp-Session-Id"),
    );
    response.append(header::VARY, HeaderValue::from_static("Origin"));
}
