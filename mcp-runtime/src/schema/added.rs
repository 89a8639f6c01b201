//! The arguments that the runtime adds to a tool, beside those of its method.

use serde_json::{Value, json};

use crate::api::generated::param::ParamSource;
use crate::api::generated::tool::Tool;
use crate::api::inject::Needs;
use crate::api::page::PageRequest;
use crate::cursor::Cursors;

pub(crate) const IDEMPOTENCY_KEY: &str = "idempotency_key";
pub(crate) const POLL_ID: &str = "poll_id";
/// The property by which a result says that it is a dry run's.
pub(crate) const DRY_RUN_NOTICE: &str = "dry_run_notice";
/// The keys that a known client adds by itself. Gemini CLI offers this one to its model, and then passes it on.
pub(crate) const CLIENT_KEYS: [&str; 1] = ["wait_for_previous"];

/// What the runtime does with an argument that it adds.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum ArgumentRole {
    Limit,
    Offset,
    Cursor,
    DryRun,
    Fields,
    IdempotencyKey,
    PollId,
}

/// An argument that the runtime adds to a tool.
pub(crate) struct AddedArgument {
    pub role: ArgumentRole,
    pub name: &'static str,
    pub schema: Value,
    pub required: bool,
}

fn needs(tool: &Tool) -> impl Iterator<Item = Needs> {
    tool.params
        .iter()
        .filter_map(|param| if let ParamSource::Inject(needs, _) = param.source { Some(needs) } else { None })
}

pub(crate) fn has_dry_run(tool: &Tool) -> bool {
    needs(tool).any(|needs| matches!(needs, Needs::DryRun))
}

/// `None` unless the tool has a `CursorRequest`. `method` is its selector.
pub(crate) fn cursors(tool: &Tool, method: &str, are_encrypted: bool) -> Option<Cursors> {
    let is_key =
        needs(tool).find_map(|needs| if let Needs::Cursor(is_key) = needs { Some(is_key) } else { None })?;
    Some(Cursors::new(method, is_key, are_encrypted))
}

/// The arguments from which the tool's injected `PageRequest`, `CursorRequest` and `DryRun` are made.
pub(crate) fn injected(tool: &Tool) -> Vec<AddedArgument> {
    let optional = |role, name, schema| AddedArgument { role, name, schema, required: false };
    let mut added = Vec::new();
    let has_offset = needs(tool).any(|needs| matches!(needs, Needs::Page));
    let has_cursor = needs(tool).any(|needs| matches!(needs, Needs::Cursor(_)));
    if has_offset || has_cursor {
        added.push(optional(
            ArgumentRole::Limit,
            "limit",
            json!({
                "type": "integer", "minimum": 1, "maximum": PageRequest::MAX_LIMIT,
                "default": PageRequest::default().limit(), "description": "The most items to return.",
            }),
        ));
    }
    if has_cursor {
        let description = "The `next_cursor` of the page before. Leave it out for the first page.";
        added.push(optional(
            ArgumentRole::Cursor,
            "cursor",
            json!({ "type": "string", "description": description }),
        ));
    }
    if has_offset {
        added.push(optional(
            ArgumentRole::Offset,
            "offset",
            json!({
                "type": "integer", "format": "uint32", "minimum": 0, "default": 0,
                "description": "The `next_offset` of the page before.",
            }),
        ));
    }
    if has_dry_run(tool) {
        added.push(optional(ArgumentRole::DryRun, "dry_run", json!({
            "type": "boolean", "default": false, "description": "Shows what would happen, and changes nothing.",
        })));
    }
    added
}

pub(crate) fn idempotency_key(tool: &Tool, required: bool) -> AddedArgument {
    // A dry run needs no key. A portable schema cannot require a key on a condition, so the
    // description says it, and the pipeline enforces it.
    let except_preview = required && has_dry_run(tool);
    let description = "A new UUID for each action; the same to retry.";
    let description = if except_preview {
        format!("{description} Required, except for a dry run.")
    } else {
        description.to_owned()
    };
    let schema = json!({ "type": "string", "minLength": 1, "maxLength": 200, "description": description });
    AddedArgument {
        role: ArgumentRole::IdempotencyKey,
        name: IDEMPOTENCY_KEY,
        schema,
        required: required && !except_preview,
    }
}

pub(crate) fn poll_id() -> AddedArgument {
    let description = "Leave it out to start the work. After `still_running`, send the id from that answer, with the same arguments, to wait for the result.";
    let schema = json!({ "type": "string", "description": description });
    AddedArgument { role: ArgumentRole::PollId, name: POLL_ID, schema, required: false }
}
