//! Reads a request's body, within the deployment's limits.

use std::pin::pin;

use axum::body::HttpBody;
use bytes::Bytes;
use http::header::{CONTENT_TYPE, RETRY_AFTER};
use http::{HeaderMap, HeaderValue, StatusCode};
use http_body_util::{BodyExt, LengthLimitError, Limited};

use super::rejection::{Rejection, too_large};
use crate::api::BoxError;
use crate::config::limits::Limits;
use crate::deadline::within;
use crate::media_type;

const JSON: &str = "application/json";

/// The whole body. One that announces too large a size is refused without reading any of it, and
/// `unread.rs` then sees to it that the client can read the refusal.
///
/// `may_hold` is asked before the body takes up a number of bytes, and can refuse it in the same way.
pub(crate) async fn read(
    body: impl HttpBody<Data = Bytes, Error: Into<BoxError>>,
    limits: &Limits,
    may_hold: impl FnMut(usize) -> bool,
) -> Result<Bytes, Rejection> {
    let limit = limits.request_size;
    if body.size_hint().lower() > limit as u64 {
        return Err(refuse_size(limit));
    }
    match within(limits.read_timeout, pin!(gather(Limited::new(body, limit), may_hold))).await {
        Some(Ok(Some(body))) => Ok(body),
        Some(Ok(None)) => {
            let reason = "too many large requests are under way; send this one again in a second";
            Err(Rejection::new(StatusCode::SERVICE_UNAVAILABLE, reason).with(RETRY_AFTER, "1"))
        }
        Some(Err(error)) if error.is::<LengthLimitError>() => Err(refuse_size(limit)),
        Some(Err(_)) => Err(Rejection::new(StatusCode::BAD_REQUEST, "the request's body broke off")),
        None => Err(Rejection::new(StatusCode::REQUEST_TIMEOUT, "the request's body came too slowly")),
    }
}

/// As [`read`], for a body of at most `max_size` bytes whose sender is not known yet.
pub(crate) async fn read_small(
    body: impl HttpBody<Data = Bytes, Error: Into<BoxError>>,
    limits: Limits,
    max_size: usize,
) -> Result<Bytes, Rejection> {
    let request_size = limits.request_size.min(max_size);
    read(body, &Limits { request_size, ..limits }, |_| true).await.map_err(|mut rejection| {
        if rejection.status == StatusCode::PAYLOAD_TOO_LARGE {
            rejection.reason = format!("a request to this path has at most {request_size} bytes");
        }
        rejection
    })
}

/// Whether the request says that its body is `application/json`, with any parameters. None has a meaning in JSON.
pub(crate) fn is_json(headers: &HeaderMap) -> bool {
    let names_json = |value: &HeaderValue| {
        value == JSON || media_type::is(&String::from_utf8_lossy(value.as_bytes()), JSON)
    };
    let mut values = headers.get_all(CONTENT_TYPE).iter();
    values.next().is_some_and(names_json) && values.all(names_json)
}

fn refuse_size(limit: usize) -> Rejection {
    Rejection::new(StatusCode::PAYLOAD_TOO_LARGE, too_large(limit))
}

/// Copies the pieces into one buffer. `collect` would keep every piece, and a piece of a single byte
/// holds on to a whole read buffer. It gives `None` if the buffer may not be held.
async fn gather(
    body: impl HttpBody<Data = Bytes, Error = BoxError>,
    mut may_hold: impl FnMut(usize) -> bool,
) -> Result<Option<Bytes>, BoxError> {
    let announced = usize::try_from(body.size_hint().lower())?;
    if !may_hold(announced) {
        return Ok(None);
    }
    let mut body = pin!(body);
    let mut whole = Vec::new();
    while let Some(frame) = body.frame().await {
        match frame?.into_data() {
            Ok(only) if whole.is_empty() && body.is_end_stream() => return Ok(Some(only)),
            Ok(piece) => {
                whole.reserve(announced.saturating_sub(whole.len()));
                whole.extend_from_slice(&piece);
            }
            Err(_trailers) => {}
        }
        if !may_hold(whole.capacity()) {
            return Ok(None);
        }
    }
    Ok(Some(whole.into()))
}

#[cfg(test)]
mod tests {
    use axum::body::Body;
    use futures_util::{StreamExt, stream};

    use super::*;

    #[tokio::test]
    async fn a_piece_is_let_go_before_the_next_one_comes() {
        let buffer = Bytes::from(b"abc".to_vec());
        let pieces = stream::iter(0..3).map(move |at| {
            assert!(buffer.is_unique());
            Ok::<_, BoxError>(buffer.slice(at..=at))
        });
        assert_eq!(
            gather(Limited::new(Body::from_stream(pieces), 3), |_| true).await.unwrap().unwrap(),
            "abc"
        );
    }
}
