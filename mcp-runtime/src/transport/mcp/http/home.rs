//! The page that a browser gets at the deployment's own URL: that the server is up, how to connect each client, and
//! the catalog.
//!
//! Anybody who passes the guards gets it, so it must say nothing of what is served. Its script asks for that as any
//! client does.

use axum::response::Response;
use http::HeaderValue;
use http::header::VARY;
use http::request::Parts;
use maud::{Markup, html};

use crate::clients::known::ClientName;
use crate::clients::profile::{FileSyntax, HttpConnection};
use crate::clients::{key_variable, server_name};
use crate::config::access::Auth;
use crate::config::deployment::DeploymentConfig;
use crate::transport::http::url;
use crate::transport::page::catalog;

pub(super) fn page(application: &str, config: &DeploymentConfig, request: &Parts) -> Response {
    let url = url::of_mcp(config, request).unwrap_or_default();
    let base = url.trim_end_matches('/');
    let auth = &config.access.auth;
    let needs_key = matches!(auth, Auth::Bearer { .. }) && !auth.takes_tokens();
    let connection = HttpConnection {
        url: url.clone(),
        key_variable: needs_key.then(|| key_variable(application, &config.name)),
    };
    let top = html! {
        p.notice.good { "This MCP server is up." }
        nav aria-label="Other pages" {
            @if config.writes.approvals.is_some() { a href=(format!("{base}/approvals")) { "Approvals" } }
            @if auth.sign_in().is_some() { a href=(format!("{base}/account")) { "Connected assistants" } }
            @if let Some((rest, root)) = config.network.rest_path.as_ref().zip(base.strip_suffix(&config.network.path)) {
                a href=(format!("{root}{rest}/docs")) { "REST API" }
            }
        }
        section #connect {
            h2 { "Connect an assistant" }
            pre { (url) }
            @if auth.takes_tokens() {
                p { "In claude.ai, Claude Desktop or ChatGPT, add this address as a custom connector. They need a public one. Every assistant has you sign in." }
            } @else if *auth == Auth::Host {
                p { "Add the credentials that this service asks for." }
            }
            details {
                summary { "What to add to a client's settings" }
                @for client in ClientName::ALL { (settings(client, &server_name(application, &config.name), &connection)) }
            }
        }
        h2 { "Try it" }
    };
    let mut response = catalog::live("mcp", &config.shown_name(application), &top, auth.identifies());
    response.headers_mut().append(VARY, HeaderValue::from_static("Accept"));
    response
}

/// It is empty for a client that takes no URL in its file.
fn settings(client: ClientName, name: &str, connection: &HttpConnection) -> Markup {
    let profile = client.profile();
    let Ok(entry) = profile.http_entry else { return html! {} };
    let document = profile.document(name, entry(connection), connection.key_variable.as_deref());
    let text = match profile.syntax {
        FileSyntax::Json => format!("{document:#}"),
        FileSyntax::Toml => toml::to_string(&document).unwrap_or_default(),
    };
    html! {
        h3 { (profile.title) }
        p.quiet {
            "Add this to " (profile.file) "."
            @if let Some(variable) = &connection.key_variable { " Get a key from the server's operator; " ((profile.how_to_give_key)(variable).replace('`', "")) "." }
        }
        pre { (text) }
    }
}
