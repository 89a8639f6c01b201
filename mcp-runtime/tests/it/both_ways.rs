//! Sends one request to a deployment, and to rmcp in front of another. The fuzzer uses this too.

use axum::Router;
use axum::body::Body;
use http::{HeaderMap, HeaderValue, Method, Request, StatusCode};
use http_body_util::BodyExt;
use serde_json::Value;
use tower::ServiceExt;

use crate::oracle::oracle;

#[derive(Debug, PartialEq)]
struct Answer {
    status: StatusCode,
    media: Option<HeaderValue>,
    /// The body or each of its events, as JSON where it is that.
    messages: Vec<Value>,
}

/// Each router is a deployment of its own, so that a write meets the same state both ways.
/// True if the answer is a result, and no error.
pub(crate) async fn assert_same(
    [first, second]: [&Router; 2],
    method: &Method,
    headers: &HeaderMap,
    body: &[u8],
) -> bool {
    let direct = send(first, method, headers.clone(), body).await;
    let through_rmcp = send(&oracle(second.clone()), method, headers.clone(), body).await;
    let sent = format!("{method} {headers:?} {}", String::from_utf8_lossy(body));
    // rmcp refuses some headers in plain text, where we give a JSON-RPC error.
    if through_rmcp.status == StatusCode::BAD_REQUEST && through_rmcp.messages.iter().all(Value::is_string) {
        assert_eq!(direct.status, through_rmcp.status, "{sent}");
    } else {
        assert_eq!(direct, through_rmcp, "{sent}");
    }
    direct.messages.iter().any(|message| message.get("result").is_some())
}

async fn send(router: &Router, method: &Method, headers: HeaderMap, body: &[u8]) -> Answer {
    let mut request = Request::builder().method(method).uri("/mcp").body(Body::from(body.to_vec())).unwrap();
    *request.headers_mut() = headers;
    let response = router.clone().oneshot(request).await.unwrap();
    let (status, media) = (response.status(), response.headers().get("content-type").cloned());
    let text = String::from_utf8(response.into_body().collect().await.unwrap().to_bytes().into()).unwrap();
    let message = |line: &str| {
        let mut pieces = line.strip_prefix("data: ").unwrap_or(line).split("the call failed, reference ");
        // An error's reference is a new one each time.
        let start = pieces.next().unwrap().to_owned();
        let line = pieces.fold(start, |line, piece| line + piece.get(26..).unwrap_or(piece));
        line.parse().map_or_else(|_| line.into(), |message| without_wording(without_what_varies(message)))
    };
    Answer { status, media, messages: text.lines().map(message).collect() }
}

/// An error has rmcp's code and data, in words of our own.
fn without_wording(mut message: Value) -> Value {
    if let Some(Value::Object(error)) = message.get_mut("error") {
        error.retain(|key, value| key != "message" && value.get("detail").is_none());
    }
    message
}

/// Seals, tasks' ids and times are new each time.
pub(crate) fn without_what_varies(mut message: Value) -> Value {
    for member in ["requestState", "taskId", "createdAt", "lastUpdatedAt"] {
        if let Some(varies) = message.pointer_mut(&format!("/result/{member}")) {
            *varies = varies.is_string().into();
        }
    }
    message
}
