//! Judges a response that is no success by its status.
//!
//! A 4xx is about the request, and the service has written its body for the client, so an agent reads it. Any
//! other can hold anything, and does not say how far the work has come.

use axum::body::Body;
use axum::response::IntoResponse;
use futures_util::FutureExt;
use heck::ToSnakeCase;
use http::StatusCode;
use http_body_util::BodyExt;

use crate::api::error::ToolError;
use crate::text::cut;

/// The most characters of a body that go into an error.
const MAX_MESSAGE: usize = 2000;
/// The bytes that are read for those.
const MAX_READ: usize = 4 * MAX_MESSAGE;

/// Reads enough of `body` for a message. What has come stays in `start`, even if this is dropped.
pub(crate) async fn read_start(mut body: Body, start: &mut Vec<u8>) {
    while start.len() <= MAX_READ
        && let Some(Ok(frame)) = body.frame().await
    {
        start.extend(frame.data_ref().into_iter().flatten().take(MAX_READ + 1 - start.len()));
    }
}

/// `body` is the start of the response's body.
pub(crate) fn judge(status: StatusCode, body: &[u8]) -> ToolError {
    let body = cut(String::from_utf8_lossy(body).trim(), MAX_MESSAGE);
    if !status.is_client_error() {
        return ToolError::internal(format!("the service has answered {status}: {body}")).uncertain();
    }
    let code =
        status.canonical_reason().map_or_else(|| format!("status_{}", status.as_u16()), str::to_snake_case);
    let body_length = (!body.is_empty()).then(|| u16::try_from(body.len()).unwrap_or(u16::MAX));
    let message = if body.is_empty() { format!("the service has answered {status}") } else { body };
    let mut error = ToolError::new(code, message).__mcp_status(status.as_u16());
    error.body_length = body_length;
    // A timeout layer answers so when it has dropped the handler halfway.
    if status == StatusCode::REQUEST_TIMEOUT { error.uncertain() } else { error }
}

impl ToolError {
    /// Judges an error by the response that axum would make of it. Suits `map_err = ToolError::from_response`.
    ///
    /// Agents read one with a status of 4xx: the status as the code, such as `not_found`, and the start of the
    /// body. Any other is [internal](Self::internal), and makes the outcome of a write unknown.
    ///
    /// ```
    /// use axum::http::StatusCode;
    /// use mcp_runtime::ToolError;
    ///
    /// let error = ToolError::from_response((StatusCode::NOT_FOUND, "no such article"));
    /// assert_eq!(error.to_string(), "not_found: no such article");
    /// assert!(ToolError::from_response((StatusCode::BAD_GATEWAY, "10.0.0.7 is down")).is_internal());
    /// ```
    pub fn from_response(error: impl ErrorResponse) -> Self {
        error.into_tool_error()
    }
}

/// `IntoResponse`, or else a `ToolError`, which other methods under a block's `map_err` can return.
#[diagnostic::on_unimplemented(
    message = "`{Self}` has no response to be judged by",
    label = "implement `IntoResponse` of axum 0.8 for it, or derive `McpError`"
)]
#[doc(hidden)]
pub trait ErrorResponse {
    fn into_tool_error(self) -> ToolError;
}

#[diagnostic::do_not_recommend]
impl<E: IntoResponse> ErrorResponse for E {
    fn into_tool_error(self) -> ToolError {
        let (head, body) = self.into_response().into_parts();
        let mut start = Vec::new();
        // An error's body is in memory, and need not be waited for.
        read_start(body, &mut start).now_or_never();
        judge(head.status, &start)
    }
}

#[diagnostic::do_not_recommend]
impl ErrorResponse for ToolError {
    fn into_tool_error(self) -> ToolError {
        self
    }
}
