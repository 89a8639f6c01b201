//! `--smoke`: calls a read-only tool with what its schema suggests, and checks the result. It also
//! reads a listed resource, and gets a prompt.

use rmcp::model::ErrorCode;
use serde_json::{Value, json};

use super::StepResult;
use super::client::{Diagnosis, ProbeClient};
use crate::call::Code;
use crate::schema::expand::expand;
use crate::schema::{Map, entries, is_required, list, object};
use crate::text::{count, cut};
use crate::transport::mcp::APPLICATION_ERROR;

const MAX_DEPTH: u8 = 8;

pub(super) fn call(client: &ProbeClient, tool: &Value) -> StepResult {
    if tool["annotations"]["readOnlyHint"] != true {
        return StepResult::Skipped("a write".to_owned());
    }
    let schema = &tool["inputSchema"];
    let arguments = match example(schema, &object(schema["$defs"].clone()), "", MAX_DEPTH) {
        Ok(arguments) => arguments,
        Err(path) => {
            return StepResult::Skipped(format!(
                "`{path}` has no example or default; add `#[mcp(example = ...)]`"
            ));
        }
    };
    let result = match client.ask("tools/call", json!({ "name": tool["name"], "arguments": arguments })) {
        Ok(result) => result,
        Err(diagnosis) if needs_capability(&diagnosis) => return StepResult::Skipped(diagnosis.what),
        Err(diagnosis) => return StepResult::Failed(diagnosis),
    };
    if result["isError"] == true {
        let text = cut(result["content"][0]["text"].as_str().unwrap_or_default(), 300);
        let code = Code::leading(&text).filter(|_| result["_meta"][APPLICATION_ERROR] != true);
        return judge_error(code, text, "see the server's log, and the tool's examples");
    }
    match tool.get("outputSchema") {
        Some(schema) => judge_data(&result["structuredContent"], schema),
        None => StepResult::Passed("answered".to_owned()),
    }
}

pub(super) fn read(client: &ProbeClient, resource: &Value) -> StepResult {
    match client.ask("resources/read", json!({ "uri": resource["uri"] })) {
        Ok(result) => StepResult::Passed(count(result["contents"].as_array().map_or(0, Vec::len), "file")),
        // Only the protocol's not-found repeats the URI.
        Err(Diagnosis { what, error: Some(error), .. }) if error["data"]["uri"].is_string() => {
            let fix = "the list names a resource that is not there; make its method and its `list` agree";
            StepResult::Failed(Diagnosis::new(what, fix))
        }
        Err(diagnosis) => judge_refusal(diagnosis),
    }
}

pub(super) fn prompt(client: &ProbeClient, prompt: &Value) -> StepResult {
    // A prompt is listed without a schema, and so without examples.
    let mut arguments = prompt["arguments"].as_array().into_iter().flatten();
    if let Some(required) = arguments.find(|argument| argument["required"] == true) {
        let name = cut(required["name"].as_str().unwrap_or_default(), 64);
        return StepResult::Skipped(format!("it needs the argument `{name}`"));
    }
    match client.ask("prompts/get", json!({ "name": prompt["name"] })) {
        Ok(result) => StepResult::Passed(count(result["messages"].as_array().map_or(0, Vec::len), "message")),
        Err(diagnosis) => judge_refusal(diagnosis),
    }
}

/// A resource or a prompt fails with a JSON-RPC error, whose message is what a tool's text would be.
fn judge_refusal(diagnosis: Diagnosis) -> StepResult {
    let Some(error) = &diagnosis.error else { return StepResult::Failed(diagnosis) };
    let text = cut(error["message"].as_str().unwrap_or_default(), 300);
    if needs_capability(&diagnosis) {
        StepResult::Skipped(diagnosis.what)
    } else if error["code"] == ErrorCode::INTERNAL_ERROR.0 || error["data"]["code"].is_string() {
        judge_error(Code::leading(&text), text, "see the server's log")
    } else {
        StepResult::Failed(diagnosis)
    }
}

/// Whether the method has to ask something, which this client cannot answer.
fn needs_capability(diagnosis: &Diagnosis) -> bool {
    let missing = ErrorCode::MISSING_REQUIRED_CLIENT_CAPABILITY.0;
    diagnosis.error.as_ref().is_some_and(|error| error["code"] == missing)
}

fn judge_data(data: &Value, schema: &Value) -> StepResult {
    let validator = match jsonschema::validator_for(schema) {
        Ok(validator) => validator,
        Err(error) => {
            let what = format!("its output schema is not valid: {error}");
            return StepResult::Failed(Diagnosis::new(what, "correct the type's `JsonSchema`"));
        }
    };
    let Err(broken) = validator.validate(data) else {
        return StepResult::Passed("its result fits its schema".to_owned());
    };
    let what =
        format!("its result breaks its schema at {:?}: {}", broken.instance_path().as_str(), broken.masked());
    let fix = "clients refuse such a result; make the type's `Serialize` and `JsonSchema` agree";
    StepResult::Failed(Diagnosis::new(what, fix))
}

/// `code` is the runtime's. An error of the method's own, such as `not_found`, says only that the
/// example finds nothing here.
fn judge_error(code: Option<Code>, text: String, fix: &str) -> StepResult {
    match code {
        Some(Code::Internal | Code::InvalidArguments | Code::InvalidResult | Code::Timeout) => {
            StepResult::Failed(Diagnosis::new(text, fix))
        }
        Some(
            Code::ConfirmationRequired
            | Code::QuestionUnanswered
            | Code::MissingCapability
            | Code::MissingClaim
            | Code::AccessRevoked
            | Code::ApprovalPending
            | Code::RateLimited
            | Code::Busy
            | Code::StillRunning,
        ) => StepResult::Skipped(text),
        None if text.starts_with("unauthorized:") => {
            StepResult::Skipped(format!("{text}; send the service's credentials with `--header`"))
        }
        Some(
            Code::Unavailable
            | Code::IdempotencyKeyReused
            | Code::InProgress
            | Code::AlreadyEnded
            | Code::PreviewChanged
            | Code::Declined
            | Code::ApprovalUsed
            | Code::UnknownPollId
            | Code::TaskCancelled
            | Code::OutcomeUnknown
            | Code::ResultTooLarge
            | Code::ResultNotSent,
        )
        | None => {
            StepResult::Passed(format!("answered with its own error, so no result was checked: {text}"))
        }
    }
}

/// Makes a value from a schema's examples and defaults. It fails with the path of a required value
/// that has neither.
fn example(schema: &Value, definitions: &Map, path: &str, depth: u8) -> Result<Value, String> {
    let expanded = expand(schema, definitions);
    if let Some(suggested) = list(&expanded.notes, "examples").first().or(expanded.notes.get("default")) {
        return Ok(suggested.clone());
    }
    let form = expanded
        .alternatives
        .first()
        .filter(|form| form.contains_key("properties") && depth > 0)
        .ok_or(path)?;
    let mut members = Map::new();
    for (name, property) in entries(form, "properties").filter(|(name, _)| is_required(form, name)) {
        let path = if path.is_empty() { name.clone() } else { format!("{path}.{name}") };
        members.insert(name.clone(), example(property, definitions, &path, depth - 1)?);
    }
    Ok(members.into())
}
