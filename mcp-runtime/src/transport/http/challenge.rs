//! Tells a client how to get in: the challenges of a 401 and a 403, and OAuth protected-resource metadata.

use std::collections::BTreeSet;

use axum::response::{IntoResponse, Response};
use http::header::{ALLOW, CONTENT_TYPE, RETRY_AFTER, WWW_AUTHENTICATE};
use http::request::Parts;
use http::{Method, StatusCode};
use serde_json::json;

use super::rejection::Rejection;
use crate::auth::{Denied, SEND_A_CREDENTIAL};
use crate::config::access::Auth;
use crate::config::deployment::DeploymentConfig;
use crate::deployment::step_up::initial_scopes;
use crate::deployment::table::Table;
use crate::url::{web_url, well_known};

const METADATA: &str = "oauth-protected-resource";

fn metadata_url(config: &DeploymentConfig) -> Option<String> {
    well_known(&config.network.resource().filter(|_| config.access.auth.takes_tokens())?, METADATA)
}

pub(super) fn metadata_paths(config: &DeploymentConfig) -> Vec<String> {
    if config.access.auth.takes_tokens() { well_known_paths(config, METADATA) } else { Vec::new() }
}

/// A document is served under the public path and under the local one, as a proxy may pass on either.
pub(crate) fn well_known_paths(config: &DeploymentConfig, name: &str) -> Vec<String> {
    let Some(public) = config.network.resource().and_then(|url| web_url(&well_known(&url, name)?)) else {
        return Vec::new();
    };
    let mut paths = vec![public.path().to_owned(), format!("/.well-known/{name}{}", config.network.path)];
    paths.dedup();
    paths
}

/// The scopes as a client must ask for them.
fn as_asked(config: &DeploymentConfig, scopes: BTreeSet<&str>) -> Vec<String> {
    match config.access.auth.oauth() {
        Some(oauth) => oauth.prefixed(scopes),
        None => scopes.into_iter().map(str::to_owned).collect(),
    }
}

/// The answer to a request for the metadata. `None` if the request is for anything else.
pub(super) fn metadata(table: &Table, request: &Parts) -> Option<Response> {
    let config = &table.config;
    let path = request.uri.path();
    if !path.starts_with("/.well-known/") || !metadata_paths(config).iter().any(|own| own == path) {
        return None;
    }
    if !matches!(request.method, Method::GET | Method::HEAD) {
        return Some((StatusCode::METHOD_NOT_ALLOWED, [(ALLOW, "GET, HEAD")]).into_response());
    }
    let provider =
        config.access.auth.oauth().map(|oauth| oauth.authorization_server.as_ref().unwrap_or(&oauth.issuer));
    let mut metadata = json!({
        "resource": config.network.resource(),
        "authorization_servers": [provider.cloned().or_else(|| config.issuer())?],
        "bearer_methods_supported": ["header"],
    });
    let scopes = as_asked(config, scopes_to_sign_in(table));
    if !scopes.is_empty() {
        metadata["scopes_supported"] = json!(scopes);
    }
    Some(([(CONTENT_TYPE, "application/json")], metadata.to_string()).into_response())
}

/// The answer to a request whose caller could not be identified.
pub(crate) fn refuse(table: &Table, denied: &Denied) -> Rejection {
    let unauthorized = |reason: &str, description: Option<&str>| {
        Rejection::new(StatusCode::UNAUTHORIZED, reason)
            .with(WWW_AUTHENTICATE, &challenge_to_sign_in(table, description))
    };
    match denied {
        Denied::Missing if table.config.access.auth == Auth::Host => {
            unauthorized("the host service identified no caller", None)
        }
        Denied::Missing => unauthorized(SEND_A_CREDENTIAL, None),
        Denied::Invalid(reason) => unauthorized(reason, Some(reason)),
        Denied::Throttled(seconds) => {
            let reason = "too many wrong credentials from this address";
            Rejection::new(StatusCode::TOO_MANY_REQUESTS, reason)
                .with(RETRY_AFTER, &seconds.to_string())
                .with(WWW_AUTHENTICATE, &challenge_to_sign_in(table, Some(reason)))
        }
        // This has no challenge, because the client should keep its credential and try again.
        Denied::Unavailable => Rejection::new(
            StatusCode::SERVICE_UNAVAILABLE,
            "credentials cannot be checked now; the server's log says why",
        )
        .with(RETRY_AFTER, "10"),
    }
}

/// The answer to a call for which the client should get a token with these `scopes`.
pub(crate) fn step_up(table: &Table, scopes: BTreeSet<&str>) -> Rejection {
    let reason = "the token lacks a scope that this tool needs; get one with the scopes in WWW-Authenticate";
    let challenge = challenge(table, Some(("insufficient_scope", reason)), scopes);
    Rejection::new(StatusCode::FORBIDDEN, reason).with(WWW_AUTHENTICATE, &challenge)
}

/// `description` says what is wrong with the credential, if one was sent.
fn challenge_to_sign_in(table: &Table, description: Option<&str>) -> String {
    challenge(table, description.map(|description| ("invalid_token", description)), scopes_to_sign_in(table))
}

/// Without step-up, a tool that needs a scope is hidden, so sign-in is the client's one chance to ask for it.
fn scopes_to_sign_in(table: &Table) -> BTreeSet<&str> {
    if table.config.access.auth.oauth().is_some_and(|oauth| oauth.step_up) {
        initial_scopes(&table.config, table.operations())
    } else {
        table.advertised_scopes()
    }
}

/// The value of `WWW-Authenticate`. An `error` has a code and a description.
fn challenge(table: &Table, error: Option<(&str, &str)>, scopes: BTreeSet<&str>) -> String {
    let mut parameters = vec![format!("realm=\"{}\"", table.config.name)];
    if let Some((code, description)) = error {
        parameters.push(format!("error=\"{code}\", error_description=\"{description}\""));
    }
    if let Some(url) = metadata_url(&table.config) {
        parameters.push(format!("resource_metadata=\"{url}\""));
        let scopes = as_asked(&table.config, scopes).join(" ");
        parameters.extend((!scopes.is_empty()).then(|| format!("scope=\"{scopes}\"")));
    }
    format!("Bearer {}", parameters.join(", "))
}
