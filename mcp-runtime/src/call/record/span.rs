//! The tracing span of a call.
//!
//! The fields with a dot in their name follow OpenTelemetry's semantic conventions: those for an MCP server, for
//! an HTTP server if the call came over REST, and for running a tool if it came from this process. They are
//! ordinary `tracing` fields, so a host's own exporter gets them too.
//!
//! A caller's own text must never name a span, and an error's message, which can quote anything, is left out.

use std::sync::Arc;

use tracing::Span;
use tracing::field::Empty;

use super::ending::Ending;
use super::trace_context::continue_trace;
use crate::api::context::CallKind;
use crate::call::request::Request;
use crate::call::span_status::{SpanStatus, TOOL_ERROR};
use crate::call::telemetry::{McpMessage, RestRequest, WireDetails};
use crate::text::cut;

/// The most characters of an id, a URI or a path that a span holds.
const MAX_TEXT: usize = 200;

/// A span with the fields that every call has, and these. Values are worked out only if the span is wanted.
macro_rules! call_span {
    ($name:literal, $call:expr, $($fields:tt)*) => {
        tracing::info_span!(
            $name,
            deployment = $call.deployment,
            tool = $call.operation,
            subject = $call.request.caller.subject(),
            trace_id = Empty,
            outcome = Empty,
            otel.status_code = Empty,
            error.type = Empty,
            client.address = $call.request.telemetry.client_address().map(tracing::field::display),
            $($fields)*
        )
    };
}

pub(super) struct CallSpan {
    pub span: Span,
    /// `None` if no subscriber wants the span.
    status: Option<Arc<SpanStatus>>,
    is_mcp_tool_call: bool,
}

struct SpanFields<'a> {
    deployment: &'a str,
    operation: Option<&'a str>,
    request: &'a Request,
}

impl CallSpan {
    /// `operation` is the listed name, or `None` if the request names nothing that its caller may use.
    pub(super) fn open(deployment: &str, operation: Option<&str>, request: &Request) -> Self {
        let fields = SpanFields { deployment, operation, request };
        let protocol = request.telemetry.protocol();
        let span = match protocol {
            Some(WireDetails::Mcp(message)) => fields.mcp_span(Some(message)),
            Some(WireDetails::Rest(rest)) => fields.rest_span(rest),
            None => fields.mcp_span(None),
        };
        let status = (!span.is_disabled()).then(|| Arc::new(SpanStatus::new(span.clone())));
        if let Some(status) = &status {
            continue_trace(&span, request);
            request.telemetry.keep_open(status.clone());
        }
        let is_mcp_tool_call =
            matches!(protocol, Some(WireDetails::Mcp(_))) && request.target.kind() == CallKind::Tool;
        Self { span, status, is_mcp_tool_call }
    }

    /// `code` is that of the failure, if it has one.
    pub(super) fn close(&self, ending: Ending, has_failed: bool, code: Option<&str>) {
        if let Some(status) = &self.status {
            self.span.record("outcome", ending.name());
            if ending == Ending::UnknownTool {
                status.note_failure(ending.name());
            } else if has_failed {
                status.note_failure(if self.is_mcp_tool_call {
                    TOOL_ERROR
                } else {
                    code.unwrap_or("_OTHER")
                });
            }
        }
        tracing::debug!(parent: &self.span, "call ended");
    }
}

impl SpanFields<'_> {
    /// Without a `message`, the call is from this process, and its span is no server's.
    fn mcp_span(&self, message: Option<&McpMessage>) -> Span {
        let request = self.request;
        let kind = request.target.kind();
        let is_tool = kind == CallKind::Tool;
        let is_prompt = kind == CallKind::Prompt || message.is_some_and(|message| message.completes_prompt);
        let name = |method: &'static str| {
            let action = if is_tool && message.is_none() { "execute_tool" } else { method };
            let target = self.operation.filter(|_| is_tool || is_prompt);
            target.map_or_else(|| action.to_owned(), |target| format!("{action} {target}"))
        };
        let request_id = |McpMessage { id, .. }: &McpMessage| {
            id.as_str().map_or_else(|| id.to_string(), |id| cut(id, MAX_TEXT))
        };
        let session_id = || Some(cut(request.headers.get("mcp-session-id")?.to_str().ok()?, MAX_TEXT));
        // A span's name must be a literal.
        macro_rules! span {
            ($method:literal) => {
                call_span!(
                    $method,
                    self,
                    otel.name = name($method),
                    otel.kind = if message.is_some() { "server" } else { "internal" },
                    mcp.method.name = message.map(|_| $method),
                    mcp.protocol.version = message.map(|message| message.protocol_version),
                    mcp.session.id = session_id(),
                    mcp.resource.uri = (kind == CallKind::Resource).then(|| cut(&request.name, MAX_TEXT)),
                    gen_ai.operation.name = is_tool.then_some("execute_tool"),
                    gen_ai.tool.name = self.operation.filter(|_| is_tool),
                    gen_ai.prompt.name = self.operation.filter(|_| is_prompt),
                    jsonrpc.request.id = message.map(request_id),
                    rpc.response.status_code = Empty,
                    network.transport =
                        message.map(|message| if message.is_over_http { "tcp" } else { "pipe" }),
                    network.protocol.name =
                        message.and_then(|message| message.is_over_http.then_some("http")),
                )
            };
        }
        match kind {
            CallKind::Tool => span!("tools/call"),
            CallKind::Resource => span!("resources/read"),
            CallKind::Prompt => span!("prompts/get"),
            CallKind::ResourceList => span!("resources/list"),
            CallKind::Completion => span!("completion/complete"),
        }
    }

    fn rest_span(&self, rest: &RestRequest) -> Span {
        let method = rest.method.unwrap_or("HTTP");
        call_span!(
            "rest",
            self,
            otel.name =
                rest.route.as_ref().map_or_else(|| method.to_owned(), |route| format!("{method} {route}")),
            otel.kind = "server",
            http.request.method = rest.method.unwrap_or("_OTHER"),
            http.route = rest.route.as_deref(),
            http.response.status_code = Empty,
            url.path = cut(&rest.path, MAX_TEXT),
            url.scheme = rest.scheme,
            network.protocol.version = rest.http_version,
        )
    }
}
