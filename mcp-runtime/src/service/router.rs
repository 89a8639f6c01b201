//! An axum router that takes a request only at the route for which it is meant.
//!
//! The slug `feed` would lead `/articles/{slug}` to the handler of `/articles/feed`. Only the router knows its
//! routes, so a layer around each of them compares the one that has matched with the one that is meant. The
//! layer is the outermost, and so comes before all of the service's own code.

use std::convert::Infallible;
use std::future::{Ready, ready};
use std::task::{Context, Poll};

use axum::Router;
use axum::body::Body;
use axum::extract::{MatchedPath, Request};
use axum::response::Response;
use axum::routing::Route;
use axum::routing::future::RouteFuture;
use futures_util::future::Either;
use http::header::ALLOW;
use http::{Method, Uri};
use tower::Service;
use tower::layer::layer_fn;

use crate::api::generated::handles::{Handles, variable_name};

#[derive(Clone)]
pub(crate) struct GuardedRouter(Router);

/// On a request: the route that it is meant for.
#[derive(Clone, Copy)]
struct ExpectedRoute {
    handles: &'static Handles,
    /// Whether it only asks where it leads, and is to go no further than the guard.
    is_probe: bool,
}

/// On the response to a request that has gone no further than the guard: whether it had matched.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Stopped {
    has_matched: bool,
}

impl GuardedRouter {
    pub(super) fn new(router: Router) -> Self {
        // Without `with_state`, axum builds a route's layers anew for each request.
        Self(router.layer(layer_fn(Guard)).with_state(()))
    }

    /// Whether this URI leads to the route of `handles`.
    pub(crate) async fn leads_to(&self, handles: &'static Handles, uri: Uri) -> bool {
        self.probe(handles, Method::GET, uri).await.is_some()
    }

    /// Fails with the fix unless the router has the route, with its method.
    pub(crate) async fn check(&self, handles: &'static Handles) -> Result<(), String> {
        let segments = handles.segments().map(|own| variable_name(own).map_or(own, |_| "no-literal-segment"));
        let uri = format!("/{}", segments.collect::<Vec<_>>().join("/")).parse().unwrap_or_default();
        // axum answers a method that a route does not take with those that it does. No route takes this one.
        let unknown = Method::from_bytes(b"PROBE").unwrap_or(Method::TRACE);
        let Some(response) = self.probe(handles, unknown, uri).await else {
            return Err(format!(
                "the router has no route `{}`: write the whole path in `handles`, with the prefix of any `nest`. \
                 Routes behind `nest_service` or a fallback are reached with `App::service_at`",
                handles.path
            ));
        };
        match response.headers().get(ALLOW).and_then(|allowed| allowed.to_str().ok()) {
            Some(allowed) if !allowed.split(',').any(|verb| verb == handles.verb) => Err(format!(
                "the route `{}` takes {allowed}, and no {}: correct `handles`",
                handles.path, handles.verb
            )),
            _ => Ok(()),
        }
    }

    /// `None` if the request matches another route, or none.
    async fn probe(&self, handles: &'static Handles, method: Method, uri: Uri) -> Option<Response> {
        let mut request = Request::new(Body::empty());
        (*request.method_mut(), *request.uri_mut()) = (method, uri);
        let response = self.call(ExpectedRoute { handles, is_probe: true }, request).await;
        (response.extensions().get() == Some(&Stopped { has_matched: true })).then_some(response)
    }

    /// `None` if the request matches another route, or none. Nothing of the service's has seen it then.
    pub(super) async fn send(&self, handles: &'static Handles, request: Request) -> Option<Response> {
        let response = self.call(ExpectedRoute { handles, is_probe: false }, request).await;
        response.extensions().get::<Stopped>().is_none().then_some(response)
    }

    async fn call(&self, meant: ExpectedRoute, mut request: Request) -> Response {
        request.extensions_mut().insert(meant);
        // A router is always ready.
        let Ok(response) = self.0.clone().call(request).await;
        response
    }
}

/// Stands before one route, or the fallback.
#[derive(Clone)]
struct Guard(Route);

impl Service<Request> for Guard {
    type Response = Response;
    type Error = Infallible;
    type Future = Either<RouteFuture<Infallible>, Ready<Result<Response, Infallible>>>;

    fn poll_ready(&mut self, context: &mut Context<'_>) -> Poll<Result<(), Infallible>> {
        Service::<Request>::poll_ready(&mut self.0, context)
    }

    fn call(&mut self, request: Request) -> Self::Future {
        let extensions = request.extensions();
        let meant = extensions.get::<ExpectedRoute>();
        let has_matched = meant
            .zip(extensions.get::<MatchedPath>())
            .is_some_and(|(meant, matched)| is_same_route(meant.handles.path, matched.as_str()));
        if has_matched && meant.is_some_and(|meant| !meant.is_probe) {
            return Either::Left(self.0.call(request));
        }
        let mut response = Response::default();
        response.extensions_mut().insert(Stopped { has_matched });
        Either::Right(ready(Ok(response)))
    }
}

/// The names of the variables do not count, so `handles` can give an argument another.
fn is_same_route(one: &str, other: &str) -> bool {
    let unnamed = |segment| variable_name(segment).is_none().then_some(segment);
    one == other || one.split('/').map(unnamed).eq(other.split('/').map(unnamed))
}
