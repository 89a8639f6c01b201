//! What a call's span says about a REST request.

use axum::extract::{NestedPath, OriginalUri};
use http::Version;

use crate::call::{RequestTelemetry, RestRequest, WireDetails};
use crate::deployment::route::Route;
use crate::transport::http::AuthenticatedRequest;
use crate::url::is_https;

const KNOWN_METHODS: [&str; 9] =
    ["CONNECT", "DELETE", "GET", "HEAD", "OPTIONS", "PATCH", "POST", "PUT", "TRACE"];

/// `base` is the deployment's `rest_path`.
pub(super) fn telemetry(
    incoming: &AuthenticatedRequest,
    base: &str,
    route: Option<&Route>,
) -> RequestTelemetry {
    RequestTelemetry::new(|| WireDetails::Rest(describe(incoming, base, route)), incoming.address)
}

fn describe(incoming: &AuthenticatedRequest, base: &str, route: Option<&Route>) -> RestRequest {
    let AuthenticatedRequest { generation, parts, .. } = incoming;
    // This is the prefix's template. The prefix that was sent can hold a caller's own text.
    let prefix =
        parts.extensions.get::<NestedPath>().map_or("", |nested| nested.as_str().trim_end_matches('/'));
    let uri = parts.extensions.get::<OriginalUri>().map_or(&parts.uri, |original| &original.0);
    let is_secure = match &generation.config().network.public_url {
        Some(url) => is_https(url),
        None => parts.headers.get("x-forwarded-proto").is_some_and(|scheme| scheme == "https"),
    };
    RestRequest {
        method: KNOWN_METHODS.into_iter().find(|known| parts.method == *known),
        route: route.map(|route| format!("{prefix}{base}{}", route.path())),
        path: uri.path().to_owned(),
        scheme: if is_secure { "https" } else { "http" },
        http_version: match parts.version {
            Version::HTTP_10 => Some("1.0"),
            Version::HTTP_11 => Some("1.1"),
            Version::HTTP_2 => Some("2"),
            Version::HTTP_3 => Some("3"),
            _ => None,
        },
    }
}
