//! Where an approver sees the calls that wait, and decides: pages for a browser, JSON for a program.
//!
//! A request passes these files, in order:
//!
//! | File | Does |
//! |---|---|
//! | `target.rs` | Reads the path, and writes the links between the pages |
//! | This one | Takes the request through the guards on its address and `Host`, and reads its body |
//! | `origin.rs` | Refuses what another site has sent |
//! | `media.rs` | Reads the body, as a browser's form or as JSON |
//! | `visit.rs` | Finds out who is there, with `cookie.rs`, and asks the pipeline's `ApproverApi` |
//! | `view.rs` | Holds what came of it |
//! | `page/`, `json.rs` | Write that view |
//!
//! Who may see or decide a request is a rule of `call/question/approvals/`, and none of this folder's.
//!
//! This folder must never change anything on a `GET`, let another origin send a `POST` or read its
//! answer, or turn a caller's text into markup.

mod cookie;
pub(crate) mod json;
mod media;
mod origin;
mod page;
mod target;
mod view;
mod visit;

use std::net::{IpAddr, SocketAddr};
use std::sync::Arc;

use axum::body::HttpBody;
use axum::response::Response;
use bytes::Bytes;
use http::request::Parts;
use http::{HeaderValue, Method, Request, StatusCode, header};

use self::origin::Sender;
use self::target::ApprovalPath;
use self::view::{PageError, View};
use self::visit::ApprovalsVisit;
use super::http::{Rejection, body, guard};
use super::page::session;
use crate::api::BoxError;
use crate::auth::address;
use crate::config::deployment::DeploymentConfig;
use crate::running::{Generation, RunningDeployment};

/// The most bytes of a body. It is read before its sender is known, so it has room for a form's answer and no more.
const MAX_BODY_SIZE: usize = 64 << 10;

/// The routes at and below a deployment's `{path}/approvals`.
pub(super) struct ApprovalRoutes {
    deployment: Arc<RunningDeployment>,
}

impl ApprovalRoutes {
    pub(super) fn new(deployment: Arc<RunningDeployment>) -> Self {
        Self { deployment }
    }

    /// The paths as axum's router writes them. There are none while approvals are off.
    pub(super) fn patterns(&self) -> Vec<String> {
        let generation = self.deployment.current();
        let config = generation.config();
        if config.writes.approvals.is_some() { target::patterns(&config.network.path) } else { Vec::new() }
    }

    /// Whether the path is one of these routes under the present config.
    #[cfg(feature = "cli")]
    pub(super) fn serves(&self, path: &str) -> bool {
        let generation = self.deployment.current();
        let config = generation.config();
        config.writes.approvals.is_some() && ApprovalPath::of(&config.network.path, path).is_some()
    }

    pub(super) async fn answer<B>(&self, request: Request<B>, peer: Option<SocketAddr>) -> Response
    where
        B: HttpBody<Data = Bytes, Error: Into<BoxError>>,
    {
        let (parts, body) = request.into_parts();
        let generation = self.deployment.current();
        let config = generation.config();
        let address = address::client(&config.access, peer, &parts.headers);
        let write = |view: View| {
            if let View::Problem(problem) = &view {
                generation.count_refusal(problem.rejection.status);
            }
            write(view, &generation, &parts)
        };
        let mut response = match check_guards(config, &parts, address) {
            Err(rejection) => write(PageError::from(rejection).into()),
            Ok(Sender::AllowedReader(origin)) => {
                let mut response = if parts.method == Method::OPTIONS {
                    guard::preflight(&parts.headers, "GET")
                } else {
                    write(self.visit(&parts, address, body).await.unwrap_or_else(View::from))
                };
                guard::share(response.headers_mut(), origin);
                response
            }
            Ok(Sender::OwnPage | Sender::Unnamed) => {
                write(self.visit(&parts, address, body).await.unwrap_or_else(View::from))
            }
        };
        session::adapt_redirect(&parts, &mut response);
        super::page::protect(response.headers_mut(), false);
        response.headers_mut().append(header::VARY, HeaderValue::from_static("Accept"));
        response
    }

    /// Reads the body, and does what the request asks.
    async fn visit<B>(&self, parts: &Parts, address: Option<IpAddr>, body: B) -> Result<View, PageError>
    where
        B: HttpBody<Data = Bytes, Error: Into<BoxError>>,
    {
        let limits = self.deployment.current().config().limits;
        let body = body::read_small(body, limits, MAX_BODY_SIZE).await?;
        // A sender decides how long its body takes, so all else goes by the config that holds now.
        let generation = self.deployment.current();
        let config = generation.config();
        let sender = check_guards(config, parts, address)?;
        if self.deployment.closing().is_cancelled() {
            let reason = "the server is shutting down; try again";
            return Err(Rejection::new(StatusCode::SERVICE_UNAVAILABLE, reason).into());
        }
        let target = ApprovalPath::of(&config.network.path, parts.uri.path());
        let (Some(target), Some(approvals)) = (target, generation.pipeline.approver_api()) else {
            return Err(Rejection::new(StatusCode::NOT_FOUND, "this deployment has no approvals here").into());
        };
        let page_secret = session::given(parts, &body);
        Ok(ApprovalsVisit { generation: &generation, approvals, parts, address, sender, target, page_secret }
            .answer(&body)
            .await)
    }
}

fn check_guards(
    config: &DeploymentConfig,
    parts: &Parts,
    address: Option<IpAddr>,
) -> Result<Sender, Rejection> {
    guard::check_address_and_host(config, parts, address)?;
    origin::check(&config.network, parts)
}

/// Writes the view in the form that the request asks for.
fn write(view: View, generation: &Generation, request: &Parts) -> Response {
    if super::page::is_wanted(&request.headers) {
        page::write(
            view,
            generation,
            target::Links::at(&generation.config().network.path, request.uri.path()),
        )
    } else {
        json::write(view)
    }
}
