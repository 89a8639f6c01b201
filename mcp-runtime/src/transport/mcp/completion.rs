//! Answers `completion/complete`.

use std::sync::Arc;

use rmcp::ErrorData;
use rmcp::model::{CompleteRequestParams, Reference};
use serde_json::{Value, json};

use super::client::Revision;
use super::resources_and_prompts::protocol_error;
use super::wire;
use crate::call::browse::{self, CompletionRequest};
use crate::call::{Pipeline, Request, Suggestions};

pub(super) async fn answer(
    id: &Value,
    pipeline: &Arc<Pipeline>,
    request: &Request,
    params: CompleteRequestParams,
    revision: Revision,
) -> Result<Vec<u8>, ErrorData> {
    let table = &pipeline.table;
    let caller = &request.caller;
    let operation = match &params.r#ref {
        Reference::Prompt(prompt) => table.find_prompt(&prompt.name, caller),
        Reference::Resource(template) => table.find_template(&template.uri, caller),
        _ => None,
    };
    let operation = operation.ok_or_else(|| {
        let message =
            "unknown `ref`; name a prompt of prompts/list, or a `uriTemplate` of resources/templates/list";
        ErrorData::invalid_params(message, None)
    })?;
    let others = params.context.and_then(|context| context.arguments).unwrap_or_default();
    let typing = CompletionRequest {
        argument: params.argument.name,
        typed: params.argument.value,
        others: others.into_iter().map(|(name, value)| (name, value.into())).collect(),
    };
    let suggestions = browse::complete(pipeline, request, operation, typing).await;
    let Suggestions { values, total } = suggestions.map_err(|failure| protocol_error(&failure))?;
    Ok(wire::complete(id, revision, |out| {
        out.extend_from_slice(br#""completion":"#);
        wire::write(out, &json!({ "hasMore": total > values.len(), "total": total, "values": values }));
    }))
}
