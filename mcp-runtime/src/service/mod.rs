//! The team's own web service, through which its handlers are reached.
//!
//! A handler is never called directly, as that would skip the guards on its route. It gets an HTTP request.
//!
//! | File | Does |
//! |---|---|
//! | `router.rs` | Gives a request to an axum router in this process, if it matches the route that is meant |
//! | `remote.rs` | Sends it to a port of this machine |
//! | `status.rs` | Makes an error of a response that is no success |
//!
//! `call/handler/` writes the request, and reads the response.
//!
//! This folder must never reach another machine, follow a redirect, or send a request twice.

mod remote;
mod router;
pub(crate) mod status;

use std::sync::Arc;

use axum::body::Body;
use http::{HeaderValue, Request, Response};
use tokio::net::TcpStream;

pub(crate) use self::remote::Address;
pub(crate) use self::router::GuardedRouter;
use crate::api::context::Call;
use crate::api::error::ToolError;
use crate::api::generated::handles::Handles;
use crate::api::settings::DeploymentInfo;
use crate::api::{BoxError, BoxFuture};

/// Where a deployment gets the service.
#[derive(Clone)]
pub(crate) enum ServiceSource {
    Router(Arc<RouterMaker>),
    Remote(Address),
}

type RouterMaker = dyn Fn(DeploymentInfo) -> BoxFuture<'static, Result<axum::Router, BoxError>> + Send + Sync;

/// What `App::on_request` was given.
pub(crate) type RequestHook = dyn for<'a> Fn(&'a Call, &'a mut http::request::Parts) -> BoxFuture<'a, Result<(), ToolError>>
    + Send
    + Sync;

#[derive(Clone)]
pub(crate) enum Service {
    Router(GuardedRouter),
    Remote(Address),
}

/// The way to the service for one request.
pub(crate) enum Upstream {
    Router(GuardedRouter),
    Remote(TcpStream),
}

impl ServiceSource {
    pub(crate) async fn make(&self, deployment: &DeploymentInfo) -> Result<Service, BoxError> {
        Ok(match self {
            Self::Router(make) => Service::Router(GuardedRouter::new(make(deployment.clone()).await?)),
            Self::Remote(address) => Service::Remote(address.clone()),
        })
    }
}

impl Service {
    /// The value of a request's `Host`.
    pub(crate) fn host(&self) -> HeaderValue {
        match self {
            Self::Router(_) => const { HeaderValue::from_static("localhost") },
            Self::Remote(address) => address.authority.clone(),
        }
    }
}

impl Upstream {
    /// `None` if a router has found that the request leads to another route than that of `handles`.
    pub(crate) async fn send(
        self,
        handles: &'static Handles,
        request: Request<Body>,
    ) -> hyper::Result<Option<Response<Body>>> {
        match self {
            Self::Router(router) => Ok(router.send(handles, request).await),
            Self::Remote(stream) => Box::pin(remote::send(stream, request)).await.map(Some),
        }
    }
}
