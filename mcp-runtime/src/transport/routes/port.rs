//! What one address of `serve` answers: its deployments, the health route, and the way to them from `/`.

use std::net::SocketAddr;

use axum::response::{IntoResponse, Response};
use http::request::Parts;
use http::{Method, Request, StatusCode};
use maud::html;

use super::{DeploymentRoutes, RouteKind};
use crate::auth::address;
use crate::config::network::{HEALTH_PATH, below};
use crate::transport::http::guard;
use crate::transport::http::server::{RequestBody, Site};
use crate::transport::page;

/// The deployments that share an address, each with the path at which it is served.
#[derive(Default)]
pub(crate) struct PortRoutes(Vec<(String, DeploymentRoutes)>);

impl PortRoutes {
    pub(crate) fn add(&mut self, routes: DeploymentRoutes) {
        self.0.push((routes.mcp.path(), routes));
    }

    /// The deployment that is served at this path, or else the one whose metadata, approvals or REST routes are there.
    fn find(&self, path: &str) -> Option<(&DeploymentRoutes, RouteKind)> {
        let without_slash = path.strip_suffix('/').unwrap_or(path);
        if let Some((_, routes)) = self.0.iter().find(|(served_at, _)| served_at == without_slash) {
            return Some((routes, RouteKind::Mcp));
        }
        // These paths are asked for each time, since a reload can change them.
        let is_well_known = path.starts_with("/.well-known/");
        let beside_mcp = self.0.iter().find_map(|(served_at, routes)| {
            #[cfg(feature = "oauth")]
            if (is_well_known || below(path, served_at).is_some())
                && routes.sign_in.paths().iter().any(|own| own == path)
            {
                return Some((routes, RouteKind::SignIn));
            }
            if is_well_known && routes.mcp.paths().iter().any(|own| own == path) {
                Some((routes, RouteKind::Mcp))
            } else {
                let is_approval = below(path, served_at).is_some() && routes.approvals.serves(path);
                is_approval.then_some((routes, RouteKind::Approvals))
            }
        });
        beside_mcp.or_else(|| {
            let has_path = |routes: &DeploymentRoutes| {
                routes.rest_path.as_ref().is_some_and(|base| below(path, base).is_some())
            };
            self.0.iter().find_map(|(_, routes)| has_path(routes).then_some((routes, RouteKind::Rest)))
        })
    }

    /// Leads a browser from `/` to the deployments that it may reach.
    fn index_page(&self, request: &Parts, peer: SocketAddr) -> Option<Response> {
        if request.uri.path() != "/" || request.method != Method::GET || !page::is_wanted(&request.headers) {
            return None;
        }
        let link = |(path, routes): &(String, DeploymentRoutes)| {
            let generation = routes.deployment.current();
            let config = generation.config();
            let client = address::client(&config.access, Some(peer), &request.headers);
            guard::check_address_and_host(config, request, client).ok()?;
            // Where no credential is asked for, a path that strangers cannot guess may be the only guard.
            let is_local = peer.ip().is_loopback()
                && config.network.hosts.is_empty()
                && !guard::is_forwarded(&request.headers);
            let is_named = config.access.auth.identifies() || path == "/mcp" || is_local;
            is_named.then(|| (format!(".{path}"), config.shown_name(&routes.deployment.application)))
        };
        let mut response = match &self.0.iter().filter_map(link).collect::<Vec<_>>()[..] {
            [] => return None,
            [(only, _)] => page::redirect(only.clone(), None),
            links => page::frame(
                "MCP servers",
                None,
                &html! { @for (link, name) in links { a.card href=(link) { p { (name) } } } },
            ),
        };
        page::protect(response.headers_mut(), false);
        Some(response)
    }
}

impl Site for PortRoutes {
    async fn answer(&self, request: Box<Request<RequestBody>>, peer: SocketAddr) -> Response {
        match self.find(request.uri().path()) {
            Some((routes, service)) => routes.answer(service, request, Some(peer)).await,
            None if request.uri().path() == HEALTH_PATH => "ok\n".into_response(),
            None => self.index_page(&request.into_parts().0, peer).unwrap_or_else(|| {
                let hint = "no MCP server is at this path; the default is /mcp\n";
                (StatusCode::NOT_FOUND, hint).into_response()
            }),
        }
    }
}
