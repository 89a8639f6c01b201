//! Accepts connections on one address.

use std::convert::Infallible;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use axum::response::{IntoResponse, Response};
use http::{Request, StatusCode};
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::server::graceful::GracefulShutdown;
use tokio::net::TcpListener;
use tokio::sync::Semaphore;
use tokio_util::sync::CancellationToken;

use super::Endpoint;
use crate::config::network::HEALTH_PATH;

/// Further connections wait in the system's queue.
const MAX_CONNECTIONS: usize = 10_000;

/// For each connection, which also bounds a request's headers.
const MAX_BUFFER: usize = 128 * 1024;

/// What one address answers.
pub trait Site: Send + Sync + 'static {
    fn answer(&self, request: Request<Incoming>, peer: SocketAddr) -> impl Future<Output = Response> + Send;
}

/// The deployments that share an address, by path.
#[derive(Default)]
pub struct Routes(Vec<(String, Endpoint)>);

impl Routes {
    pub fn add(&mut self, endpoint: Endpoint) {
        let path = endpoint.live.pipeline.load().table.config.network.path.clone();
        self.0.push((path, endpoint));
    }

    fn find(&self, path: &str) -> Option<&Endpoint> {
        let own = self.0.iter().find(|(own, _)| own == path.strip_suffix('/').unwrap_or(path));
        // The metadata's paths can change with a reload.
        let other = || self.0.iter().find(|(_, endpoint)| endpoint.paths().iter().any(|own| own == path));
        own.or_else(other).map(|(_, endpoint)| endpoint)
    }
}

impl Site for Routes {
    async fn answer(&self, request: Request<Incoming>, peer: SocketAddr) -> Response {
        match self.find(request.uri().path()) {
            Some(endpoint) => endpoint.answer(request, Some(peer)).await,
            None if request.uri().path() == HEALTH_PATH => "ok\n".into_response(),
            None => (StatusCode::NOT_FOUND, "no MCP server is at this path; the default is /mcp\n")
                .into_response(),
        }
    }
}

impl Site for prometheus_client::registry::Registry {
    async fn answer(&self, request: Request<Incoming>, _: SocketAddr) -> Response {
        let mut text = String::new();
        if request.uri().path() != "/metrics"
            || prometheus_client::encoding::text::encode(&mut text, self).is_err()
        {
            return (StatusCode::NOT_FOUND, "the metrics are at /metrics\n").into_response();
        }
        ([(http::header::CONTENT_TYPE, "application/openmetrics-text; version=1.0.0; charset=utf-8")], text)
            .into_response()
    }
}

/// Many systems start a process with room for only 1,024 connections and files.
pub fn raise_file_limit() {
    #[cfg(unix)]
    {
        use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
        let limit = getrlimit(Resource::Nofile);
        let wanted = limit.maximum.unwrap_or(u64::MAX).min(65_536);
        setrlimit(
            Resource::Nofile,
            Rlimit { current: limit.current.map(|current| current.max(wanted)), ..limit },
        )
        .ok();
    }
}

/// Returns once `stop` has fired and the requests that were being served have their answers.
pub async fn serve(listener: TcpListener, site: impl Site, read_timeout: Duration, stop: CancellationToken) {
    let (site, places, open) =
        (Arc::new(site), Arc::new(Semaphore::new(MAX_CONNECTIONS)), GracefulShutdown::new());
    let mut http = http1::Builder::new();
    http.timer(TokioTimer::new()).header_read_timeout(read_timeout).max_buf_size(MAX_BUFFER);
    let next = async || (places.clone().acquire_owned().await, listener.accept().await);
    while let Some((place, accepted)) = stop.run_until_cancelled(next()).await {
        let (stream, peer) = match accepted {
            Ok(accepted) => accepted,
            // Out of file descriptors, most likely; trying again at once would only spin.
            Err(error) => {
                tracing::warn!(%error, "cannot accept a connection");
                tokio::time::sleep(Duration::from_millis(100)).await;
                continue;
            }
        };
        stream.set_nodelay(true).ok();
        let site = site.clone();
        let service = service_fn(move |request| {
            let site = site.clone();
            async move { Ok::<_, Infallible>(site.answer(request, peer).await) }
        });
        let connection = open.watch(http.serve_connection(TokioIo::new(stream), service));
        tokio::spawn(async move {
            connection.await.ok();
            drop(place);
        });
    }
    drop(listener);
    open.shutdown().await;
}
