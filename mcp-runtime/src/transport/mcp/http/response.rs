//! Frames messages as an HTTP response: one JSON body, or a stream of events.

use std::convert::Infallible;

use axum::body::Body;
use axum::response::Response;
use futures_util::{StreamExt, stream};
use http::header::{CACHE_CONTROL, CONTENT_TYPE};
use http::{HeaderValue, StatusCode};

use super::accept::Accepts;
use crate::transport::mcp::exchange::{Exchange, Outgoing};
use crate::transport::mcp::wire;

pub(super) const JSON: &str = "application/json";

pub(super) fn json(status: StatusCode, message: Vec<u8>) -> Response {
    let mut response = Response::new(Body::from(message));
    *response.status_mut() = status;
    response.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static(JSON));
    response
}

/// A successful response with one message, in the form that the client takes.
pub(super) fn only(message: Vec<u8>, accepts: Accepts) -> Response {
    match accepts {
        Accepts::Events => events(Body::from(event(message))),
        Accepts::Json | Accepts::Both => json(StatusCode::OK, message),
    }
}

/// Ends the exchange of a request that its client has cancelled, with no response in it.
pub(super) fn cancelled(accepts: Accepts) -> Response {
    let mut response = if accepts == Accepts::Json { Response::default() } else { events(Body::empty()) };
    if accepts == Accepts::Json {
        *response.status_mut() = StatusCode::ACCEPTED;
    }
    response
}

/// A stream of `first` and of all that the exchange has left. A client that closes it drops the exchange.
pub(super) fn stream(first: Outgoing, exchange: Exchange) -> Response {
    let rest = stream::unfold(exchange, async |mut exchange| Some((exchange.next().await?, exchange)));
    let frame = |outgoing| match outgoing {
        Outgoing::Interim(message) | Outgoing::Response(message) | Outgoing::BadRequest(message) => {
            event(message)
        }
        // A line that starts with a colon is a comment, which keeps a connection in use and means nothing.
        Outgoing::KeepAlive => b": working\n\n".to_vec(),
    };
    events(Body::from_stream(stream::iter([first]).chain(rest).map(frame).map(Ok::<_, Infallible>)))
}

pub(super) fn event(message: Vec<u8>) -> Vec<u8> {
    [b"data: ", &*wire::on_one_line(message), b"\n\n"].concat()
}

pub(super) fn events(body: Body) -> Response {
    let mut response = Response::new(body);
    let headers = response.headers_mut();
    headers.insert(CONTENT_TYPE, HeaderValue::from_static("text/event-stream"));
    headers.insert(CACHE_CONTROL, HeaderValue::from_static("no-cache"));
    // Unless it is told this, nginx holds events back until its buffer is full.
    headers.insert("x-accel-buffering", HeaderValue::from_static("no"));
    response
}
