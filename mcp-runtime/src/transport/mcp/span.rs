//! What a call's span says about an MCP request.

use rmcp::model::Reference;
use serde_json::Value;

use super::client::Revision;
use super::meta::Meta;
use super::request::Action;
use crate::call::{Credential, McpMessage, RequestTelemetry, WireDetails};

pub(super) fn telemetry(
    id: &Value,
    action: &Action,
    meta: Meta,
    revision: Revision,
    credential: Credential,
) -> RequestTelemetry {
    let message = || McpMessage {
        id: id.clone(),
        protocol_version: revision.name(),
        is_over_http: matches!(credential, Credential::Http(_)),
        completes_prompt: matches!(action, Action::Complete(params) if matches!(params.r#ref, Reference::Prompt(_))),
        traceparent: meta.traceparent,
        tracestate: meta.tracestate,
    };
    let address = if let Credential::Http(address) = credential { address } else { None };
    RequestTelemetry::new(|| WireDetails::Mcp(message()), address)
}
