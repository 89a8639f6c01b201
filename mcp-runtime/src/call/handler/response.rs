//! Reads a handler's response, within bounds on its size and its time.

use std::borrow::Cow;
use std::pin::pin;
use std::time::Duration;

use axum::body::Body;
use http::header::{CONTENT_ENCODING, CONTENT_TYPE};
use http::{HeaderValue, Response, StatusCode};
use http_body::Body as _;
use http_body_util::BodyExt;

use crate::api::error::ToolError;
use crate::api::generated::output::{Finished, ResponseBody, Returned};
use crate::call::output::OutputOptions;
use crate::deadline::within;
use crate::service::status;

/// The status has decided, so the body of an error is waited for no longer than this.
const ERROR_BODY_WAIT: Duration = Duration::from_secs(1);

/// How many bytes of a write's stream are read and thrown away, to see it end.
const MAX_DRAINED: usize = 64 << 20;

/// `timeout` is the tool's.
pub(super) async fn error(response: Response<Body>, timeout: Duration, has_key: bool) -> ToolError {
    let (head, body) = response.into_parts();
    let mut start = Vec::new();
    within(ERROR_BODY_WAIT.min(timeout / 2), pin!(status::read_start(body, &mut start))).await;
    let error = status::judge(head.status, &start);
    // These invite the same call again, for which its key would only repeat this answer.
    if has_key && matches!(head.status, StatusCode::UNAUTHORIZED | StatusCode::TOO_MANY_REQUESTS) {
        return error.and("To try again, use a new `idempotency_key`.");
    }
    error
}

/// A handler can do its work while it streams. So a write has succeeded only once such a body has ended.
pub(super) async fn success(
    response: &mut Response<Body>,
    sizes: OutputOptions,
    time: Duration,
    is_write: bool,
) -> Finished {
    let body = std::mem::take(response.body_mut());
    let media_type = media_type(response.headers().get(CONTENT_TYPE));
    let is_events = media_type == "text/event-stream";
    let limit = if is_events { 0 } else { sizes.of_media_type(&media_type) };
    let must_end = is_write && body.size_hint().exact().is_none();
    if is_events && !must_end {
        return Ok(Returned::Response(ResponseBody::Stream));
    }
    let most = if must_end { limit.max(MAX_DRAINED) } else { limit };
    let read = within(time, pin!(read(body, limit, most))).await.transpose();
    let body = match read.map_err(|broken| ToolError::internal(broken).uncertain())? {
        None | Some(Read::Unfinished) if must_end => {
            return Err(ToolError::internal("the service's response has not ended").uncertain());
        }
        _ if response.headers().get(CONTENT_ENCODING).is_some_and(|encoding| encoding != "identity") => {
            return Ok(Returned::Unfit(ToolError::internal(
                "the service has compressed its response unasked",
            )));
        }
        Some(Read::Whole(bytes)) if !is_events => ResponseBody::Whole { media_type, bytes },
        Some(_) if !is_events => ResponseBody::TooLarge(limit),
        _ => ResponseBody::Stream,
    };
    Ok(Returned::Response(body))
}

fn media_type(header: Option<&HeaderValue>) -> Cow<'static, str> {
    const JSON: &str = "application/json";
    if header.is_some_and(|header| header == JSON) {
        return JSON.into();
    }
    let header = header.and_then(|header| header.to_str().ok()).unwrap_or_default();
    header.split(';').next().unwrap_or_default().trim().to_ascii_lowercase().into()
}

enum Read {
    Whole(Vec<u8>),
    /// It has ended, and was too long to keep.
    Drained,
    Unfinished,
}

/// Keeps up to `limit` bytes, and reads up to `most`.
async fn read(mut body: Body, limit: usize, most: usize) -> Result<Read, axum::Error> {
    let mut bytes = Vec::new();
    let mut size = 0;
    while let Some(frame) = body.frame().await {
        let Ok(data) = frame?.into_data() else { continue };
        size += data.len();
        if size > most {
            return Ok(Read::Unfinished);
        }
        if bytes.is_empty() && size <= limit {
            bytes = data.into();
        } else if size <= limit {
            bytes.extend_from_slice(&data);
        }
        if body.is_end_stream() {
            break;
        }
        // A stream in this process can be ready for ever, and would keep the timer and other calls from running.
        tokio::task::coop::consume_budget().await;
    }
    Ok(if size <= limit { Read::Whole(bytes) } else { Read::Drained })
}
