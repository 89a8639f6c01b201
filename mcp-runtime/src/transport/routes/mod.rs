//! Says what answers at which path.
//!
//! [`DeploymentRoutes`] has all that one deployment serves: the protocol at its `path`, the
//! approvals and the sign-in below that, and REST below its `rest_path`. A host gets them as a router. Under `serve`, `port.rs` picks among the
//! deployments that share an address.
//!
//! A route is chosen by the path alone, and checks the request itself. A deployment never takes a
//! path for a feature that it has turned off, since a host may have a route of its own there.

#[cfg(feature = "cli")]
mod port;

use std::net::SocketAddr;
use std::sync::Arc;

use axum::body::{Body, HttpBody};
use axum::extract::ConnectInfo;
use axum::response::{IntoResponse, Response};
use bytes::Bytes;
use http::{Request, StatusCode};

#[cfg(feature = "cli")]
pub(crate) use self::port::PortRoutes;
use super::approvals::ApprovalRoutes;
use super::http::{Endpoint, unread};
use super::mcp::McpOverHttp;
#[cfg(feature = "rest")]
use super::rest::Rest;
#[cfg(feature = "oauth")]
use super::sign_in::SignInRoutes;
use crate::api::BoxError;
use crate::running::RunningDeployment;

pub(crate) struct DeploymentRoutes {
    deployment: Arc<RunningDeployment>,
    mcp: Endpoint<McpOverHttp>,
    approvals: ApprovalRoutes,
    #[cfg(feature = "oauth")]
    sign_in: SignInRoutes,
    rest_path: Option<String>,
    #[cfg(feature = "rest")]
    rest: Option<Endpoint<Rest>>,
}

/// Which of a deployment's routes a path leads to.
#[derive(Clone, Copy)]
enum RouteKind {
    Mcp,
    Approvals,
    #[cfg(feature = "oauth")]
    SignIn,
    Rest,
}

impl DeploymentRoutes {
    pub(crate) fn new(deployment: &Arc<RunningDeployment>, is_embedded: bool) -> Self {
        Self {
            deployment: deployment.clone(),
            mcp: Endpoint::new(deployment.clone(), is_embedded, McpOverHttp::new(deployment.clone())),
            approvals: ApprovalRoutes::new(deployment.clone()),
            #[cfg(feature = "oauth")]
            sign_in: SignInRoutes::new(deployment.clone()),
            rest_path: deployment.current().config().network.rest_path.clone(),
            #[cfg(feature = "rest")]
            rest: Rest::new(deployment).map(|rest| Endpoint::new(deployment.clone(), is_embedded, rest)),
        }
    }

    /// The routes of the present config, for a host.
    pub(crate) fn into_router(self) -> axum::Router {
        let of_mcp = self.mcp.paths().into_iter().map(|path| (path, RouteKind::Mcp));
        let of_approvals = self.approvals.patterns().into_iter().map(|path| (path, RouteKind::Approvals));
        #[cfg(feature = "oauth")]
        let of_mcp = of_mcp.chain(self.sign_in.paths().into_iter().map(|path| (path, RouteKind::SignIn)));
        // A reload can add a tool, so its routes are not named one by one.
        let of_rest = self.rest_path.as_ref().map(|base| (format!("{base}/{{*route}}"), RouteKind::Rest));
        let shared = Arc::new(self);
        let mut router = axum::Router::new().without_v07_checks();
        for (path, service) in of_mcp.chain(of_approvals).chain(of_rest) {
            let shared = shared.clone();
            let answer = async move |request: Request<Body>| {
                let peer = request.extensions().get::<ConnectInfo<SocketAddr>>().map(|peer| peer.0);
                let read_timeout = shared.deployment.current().config().limits.read_timeout;
                let (request, reuse) = unread::watch(request, read_timeout);
                reuse.announce(shared.answer(service, Box::new(request), peer).await)
            };
            router = router.route(&path, axum::routing::any(answer));
        }
        router
    }

    async fn answer<B>(
        &self,
        service: RouteKind,
        request: Box<Request<B>>,
        peer: Option<SocketAddr>,
    ) -> Response
    where
        B: HttpBody<Data = Bytes, Error: Into<BoxError>>,
    {
        match service {
            RouteKind::Mcp => self.mcp.answer(request, peer).await,
            // The boxes keep the rare branches from adding to the size of every call's future.
            RouteKind::Approvals => Box::pin(self.approvals.answer(*request, peer)).await,
            #[cfg(feature = "oauth")]
            RouteKind::SignIn => Box::pin(self.sign_in.answer(*request, peer)).await,
            RouteKind::Rest => {
                #[cfg(feature = "rest")]
                if let Some(rest) = &self.rest {
                    return rest.answer(request, peer).await;
                }
                StatusCode::NOT_FOUND.into_response()
            }
        }
    }
}
