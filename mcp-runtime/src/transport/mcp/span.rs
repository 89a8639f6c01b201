//! What a call's span says about an MCP request and its response.

use rmcp::model::Reference;
use serde::Deserialize;
use serde_json::Value;

use super::client::Revision;
use super::meta::Meta;
use super::request::Action;
use crate::call::{Answer, Credential, McpMessage, Reply, RequestTelemetry, Responded, WireDetails};

pub(super) fn telemetry(
    id: &Value,
    action: &Action,
    meta: Meta,
    revision: Revision,
    credential: Credential,
) -> RequestTelemetry {
    let message = McpMessage {
        id: id.clone(),
        protocol_version: revision.name(),
        is_over_http: matches!(credential, Credential::Http(_)),
        completes_prompt: matches!(action, Action::Complete(params) if matches!(params.r#ref, Reference::Prompt(_))),
        traceparent: meta.traceparent,
        tracestate: meta.tracestate,
    };
    let address = if let Credential::Http(address) = credential { address } else { None };
    RequestTelemetry::new(WireDetails::Mcp(message), address)
}

/// Tells the span of a failed call how `response` reports the failure.
pub(super) fn note_failure(origin: &RequestTelemetry, answer: &Answer, response: &[u8]) {
    #[derive(Deserialize)]
    struct ErrorResponse {
        error: Error,
    }
    #[derive(Deserialize)]
    struct Error {
        code: i32,
    }

    let has_failed = match answer {
        Answer::Reply(reply) | Answer::Replay(reply) => matches!(reply, Reply::Failed(_)),
        Answer::NotFound | Answer::ForeignState => true,
        Answer::Ask(_) | Answer::Task(_) => false,
    };
    if has_failed {
        origin.responded(match serde_json::from_slice(response) {
            Ok(ErrorResponse { error }) => Responded::JsonRpcError(error.code),
            Err(_) => Responded::ToolError,
        });
    }
}
