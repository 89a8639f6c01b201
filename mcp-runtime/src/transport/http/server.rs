//! Accepts connections on one address.

use std::convert::Infallible;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use axum::response::Response;
use futures_util::FutureExt;
use http::Request;
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::server::graceful::GracefulShutdown;
use tokio::net::TcpListener;
use tokio::sync::Semaphore;
use tokio_util::sync::CancellationToken;

/// Further connections wait in the system's queue.
const MAX_CONNECTIONS: usize = 10_000;

/// For each connection, and for a request's headers.
const MAX_BUFFER: usize = 128 * 1024;

/// What one address answers.
pub trait Site: Send + Sync + 'static {
    fn answer(&self, request: Request<Incoming>, peer: SocketAddr) -> impl Future<Output = Response> + Send;
}

/// Returns once `stop` has fired and the requests that were being served have their answers.
pub async fn serve(listener: TcpListener, site: impl Site, read_timeout: Duration, stop: CancellationToken) {
    let (site, places, open) =
        (Arc::new(site), Arc::new(Semaphore::new(MAX_CONNECTIONS)), GracefulShutdown::new());
    let mut http = http1::Builder::new();
    http.timer(TokioTimer::new())
        .header_read_timeout(read_timeout)
        .max_buf_size(MAX_BUFFER)
        .max_header_size(MAX_BUFFER);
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
        let (site, http, watcher) = (site.clone(), http.clone(), open.watcher());
        tokio::spawn(async move {
            let service = service_fn(|request| site.answer(request, peer).map(Ok::<_, Infallible>));
            watcher.watch(http.serve_connection(TokioIo::new(stream), service)).await.ok();
            drop(place);
        });
    }
    drop(listener);
    open.shutdown().await;
}
