//! The routes of `auth.sign_in`: the OAuth endpoints for clients, and the pages for people.
//!
//! This file takes a request through the guards, and answers the endpoints. `visit.rs` answers a browser, with
//! the pages in `pages.rs`. Every rule is in `auth/sign_in/`.
//!
//! This folder must never grant anything on a `GET`, or take a form that another origin has sent.

mod pages;
mod visit;

use std::net::SocketAddr;
use std::sync::Arc;

use axum::body::HttpBody;
use axum::response::{IntoResponse, Response};
use bytes::Bytes;
use http::header::{ALLOW, CACHE_CONTROL, CONTENT_TYPE, ORIGIN, RETRY_AFTER, WWW_AUTHENTICATE};
use http::request::Parts;
use http::{HeaderValue, Method, Request, StatusCode};
use serde_json::{Value, json};

use self::visit::{SignInPage, SignInVisit};
use super::http::{Rejection, body, challenge, guard};
use super::page::{self, session};
use crate::api::BoxError;
use crate::auth::address;
use crate::auth::sign_in::{OAuthError, Parameters, SignIn};
use crate::config::deployment::DeploymentConfig;
use crate::running::{Generation, RunningDeployment};

/// The most bytes of a body, and half as many of a query. Anybody can send either.
const MAX_BODY_SIZE: usize = 16 << 10;

#[derive(Clone, Copy)]
enum SignInPath {
    Endpoint(OAuthEndpoint),
    Page(SignInPage),
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum OAuthEndpoint {
    Metadata,
    Register,
    Token,
    Revoke,
}

const TARGETS: [(&str, SignInPath); 10] = [
    ("/oauth/register", SignInPath::Endpoint(OAuthEndpoint::Register)),
    ("/oauth/token", SignInPath::Endpoint(OAuthEndpoint::Token)),
    ("/oauth/revoke", SignInPath::Endpoint(OAuthEndpoint::Revoke)),
    ("/oauth/authorize", SignInPath::Page(SignInPage::Authorize)),
    ("/oauth/consent", SignInPath::Page(SignInPage::Consent)),
    ("/oauth/callback", SignInPath::Page(SignInPage::Callback)),
    ("/oauth/sign-in", SignInPath::Page(SignInPage::SignIn)),
    ("/oauth/sign-out", SignInPath::Page(SignInPage::SignOut)),
    ("/account", SignInPath::Page(SignInPage::Account)),
    ("/account/", SignInPath::Page(SignInPage::Account)),
];

/// Each path with what it leads to. There are none without `auth.sign_in`.
fn targets(config: &DeploymentConfig) -> Vec<(String, SignInPath)> {
    if config.access.auth.sign_in().is_none() {
        return Vec::new();
    }
    let metadata = challenge::well_known_paths(config, "oauth-authorization-server");
    let below = TARGETS.iter().map(|(path, target)| (format!("{}{path}", config.network.path), *target));
    below
        .chain(metadata.into_iter().map(|path| (path, SignInPath::Endpoint(OAuthEndpoint::Metadata))))
        .collect()
}

pub(super) struct SignInRoutes {
    deployment: Arc<RunningDeployment>,
}

impl SignInRoutes {
    pub(super) fn new(deployment: Arc<RunningDeployment>) -> Self {
        Self { deployment }
    }

    /// Under the present config.
    pub(super) fn paths(&self) -> Vec<String> {
        targets(self.deployment.current().config()).into_iter().map(|(path, _)| path).collect()
    }

    pub(super) async fn answer<B>(&self, request: Request<B>, peer: Option<SocketAddr>) -> Response
    where
        B: HttpBody<Data = Bytes, Error: Into<BoxError>>,
    {
        let (parts, body) = request.into_parts();
        let limits = self.deployment.current().config().limits;
        let body = body::read_small(body, limits, MAX_BODY_SIZE).await;
        // A sender decides how long its body takes, so all else goes by the config that holds now.
        let generation = self.deployment.current();
        let config = generation.config();
        let target = targets(config).into_iter().find(|(path, _)| path == parts.uri.path());
        let (Some((_, target)), Some(sign_in)) = (target, generation.authenticator.sign_in()) else {
            return StatusCode::NOT_FOUND.into_response();
        };
        let address = address::client(&config.access, peer, &parts.headers);
        let body = guard::check_address_and_host(config, &parts, address).and(body).and_then(|body| {
            let is_short = parts.uri.query().unwrap_or_default().len() <= MAX_BODY_SIZE / 2;
            if is_short {
                Ok(body)
            } else {
                Err(Rejection::new(StatusCode::URI_TOO_LONG, "a link may have at most 8 KiB"))
            }
        });
        let response = match target {
            SignInPath::Endpoint(endpoint) => {
                answer_client(&generation, sign_in, endpoint, &parts, body).await
            }
            SignInPath::Page(target) => {
                let page_secret = session::given(&parts, body.as_deref().unwrap_or_default());
                let visit =
                    SignInVisit { generation: &generation, sign_in, parts: &parts, address, page_secret };
                let mut response = match body {
                    Ok(body) => visit.answer(target, &body).await,
                    Err(rejection) => pages::rejection(rejection),
                };
                session::adapt_redirect(&parts, &mut response);
                page::protect(response.headers_mut(), target != SignInPage::Account);
                response
            }
        };
        if response.status().is_client_error() || response.status().is_server_error() {
            generation.count_refusal(response.status());
        }
        response
    }
}

/// No cookie counts here. A client in a web page needs an allowed origin, as it does to call.
async fn answer_client(
    generation: &Generation,
    sign_in: &SignIn,
    endpoint: OAuthEndpoint,
    parts: &Parts,
    body: Result<Bytes, Rejection>,
) -> Response {
    let origin = parts.headers.get(ORIGIN);
    let is_allowed =
        origin.map_or(Ok(()), |origin| guard::check_origin(&generation.config().network, origin));
    let body = match is_allowed.and(body) {
        Ok(body) => body,
        Err(rejection) => {
            return json(
                rejection.status,
                &json!({ "error": "invalid_request", "error_description": rejection.reason }),
            );
        }
    };
    let methods = if endpoint == OAuthEndpoint::Metadata { "GET, HEAD" } else { "POST" };
    let mut response = if parts.method == Method::OPTIONS {
        guard::preflight(&parts.headers, methods)
    } else if methods.split(", ").any(|method| parts.method == method) {
        serve(generation, sign_in, endpoint, parts, &body).await.unwrap_or_else(error)
    } else {
        (StatusCode::METHOD_NOT_ALLOWED, [(ALLOW, methods)]).into_response()
    };
    if let Some(origin) = origin {
        guard::share(response.headers_mut(), origin.clone());
    }
    response
}

async fn serve(
    generation: &Generation,
    sign_in: &SignIn,
    endpoint: OAuthEndpoint,
    parts: &Parts,
    body: &[u8],
) -> Result<Response, OAuthError> {
    if endpoint != OAuthEndpoint::Metadata {
        sign_in.check_ready().await?;
    }
    Ok(match endpoint {
        OAuthEndpoint::Metadata => {
            json(StatusCode::OK, &sign_in.metadata(generation.pipeline.table.advertised_scopes()))
        }
        OAuthEndpoint::Register => json(StatusCode::CREATED, &sign_in.register(body)?),
        OAuthEndpoint::Token => {
            json(StatusCode::OK, &sign_in.token(&parts.headers, &Parameters::parse(body)).await?)
        }
        OAuthEndpoint::Revoke => {
            sign_in.revoke(&parts.headers, &Parameters::parse(body)).await?.into_response()
        }
    })
}

fn error(error: OAuthError) -> Response {
    let mut response =
        json(error.status, &json!({ "error": error.code, "error_description": error.description }));
    if error.status == StatusCode::UNAUTHORIZED {
        response.headers_mut().insert(WWW_AUTHENTICATE, HeaderValue::from_static("Basic realm=\"oauth\""));
    }
    if error.is_temporary() {
        response.headers_mut().insert(RETRY_AFTER, HeaderValue::from_static("10"));
    }
    response
}

fn json(status: StatusCode, value: &Value) -> Response {
    (status, [(CONTENT_TYPE, "application/json"), (CACHE_CONTROL, "no-store")], value.to_string())
        .into_response()
}
