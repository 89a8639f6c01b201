//! Accepts connections on one address, and serves each until it ends.
//!
//! No client can keep a connection without taking part. `read_timeout` bounds the wait for a
//! request's headers here, for its body in `body.rs`, and for the client to take an answer in
//! `socket.rs`. Only a connection on which the server itself has nothing to say, such as an idle
//! event stream, stays open without a limit.

use std::convert::Infallible;
use std::future::poll_fn;
use std::net::SocketAddr;
use std::pin::pin;
use std::sync::Arc;
use std::task::Poll;
use std::time::Duration;

use axum::response::Response;
use http::Request;
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::{TokioIo, TokioTimer};
use tokio::net::TcpListener;
use tokio::sync::Semaphore;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use super::socket::Socket;
use super::unread::{self, DiscardOnDrop};
use crate::api::cancellation::Cancellation;

/// Further connections wait in the system's queue.
const MAX_CONNECTIONS: usize = 10_000;

/// The size of each connection's buffer, which is also the limit on a request's headers.
const MAX_BUFFER: usize = 128 * 1024;

/// The body of a request to a [`Site`], which is free to answer without reading it.
pub(crate) type RequestBody = DiscardOnDrop<Incoming>;

/// What one address answers.
pub(crate) trait Site: Send + Sync + 'static {
    /// The request is boxed because each `async fn` that it passes through would copy it twice.
    fn answer(
        &self,
        request: Box<Request<RequestBody>>,
        peer: SocketAddr,
    ) -> impl Future<Output = Response> + Send;
}

/// Returns once `stop` has fired and the requests that were being served have their answers.
pub(crate) async fn serve(
    listener: TcpListener,
    site: impl Site,
    read_timeout: Duration,
    stop: CancellationToken,
) {
    let site = Arc::new(site);
    let permits = Arc::new(Semaphore::new(MAX_CONNECTIONS));
    let answering = TaskTracker::new();
    let stopping = Cancellation::new();
    let next = async || (permits.clone().acquire_owned().await, listener.accept().await);
    while let Some((permit, accepted)) = stop.run_until_cancelled(next()).await {
        let (stream, peer) = match accepted {
            Ok(accepted) => accepted,
            // The process has most likely run out of file descriptors, so trying again at once would spin.
            Err(error) => {
                tracing::warn!(%error, "cannot accept a connection");
                tokio::time::sleep(Duration::from_millis(100)).await;
                continue;
            }
        };
        let site = site.clone();
        let stopping = stopping.clone();
        let is_answering = answering.token();
        tokio::spawn(async move {
            let mut socket = Socket::new(stream, read_timeout);
            let ended = answer_requests(&mut socket, peer, &*site, read_timeout, &stopping).await;
            // Shutdown waits for answers, and not for clients to hang up.
            drop(is_answering);
            // hyper answers a request that it cannot parse, as with 431. After any other error there
            // is no answer left for the client to read.
            if ended.err().is_none_or(|error| error.is_parse()) {
                socket.linger().await;
            }
            drop(permit);
        });
    }
    drop(listener);
    stopping.cancel();
    answering.close();
    answering.wait().await;
}

/// Speaks HTTP/1 on one connection. Once `stopping` has fired, the request that is being served is the last.
async fn answer_requests(
    socket: &mut Socket,
    peer: SocketAddr,
    site: &impl Site,
    read_timeout: Duration,
    stopping: &Cancellation,
) -> hyper::Result<()> {
    let service = service_fn(|request| {
        let (request, reuse) = unread::watch(request, read_timeout);
        let request = Box::new(request);
        async move { Ok::<_, Infallible>(reuse.announce(site.answer(request, peer).await)) }
    });
    let connection = http1::Builder::new()
        .timer(TokioTimer::new())
        .header_read_timeout(read_timeout)
        .max_buf_size(MAX_BUFFER)
        .max_header_size(MAX_BUFFER)
        .serve_connection(TokioIo::new(socket), service);
    let mut connection = pin!(connection);
    // Polling the signal takes a lock that all connections share. Once is enough to have it wake this task,
    // and from then on its flag is read.
    let mut signal = pin!(stopping.cancelled());
    poll_fn(|context| Poll::Ready(signal.as_mut().poll(context).is_ready())).await;
    let until_stopping = poll_fn(|context| match connection.as_mut().poll(context) {
        Poll::Pending if stopping.is_cancelled() => Poll::Ready(None),
        polled => polled.map(Some),
    });
    if let Some(ended) = until_stopping.await {
        return ended;
    }
    connection.as_mut().graceful_shutdown();
    connection.await
}
