//! `check`: the config against the code, and the lints.
//!
//! The plan reports what is a mistake. `deployment/lint/` then looks at the deployments that are valid, and
//! this file prints what it finds. Neither may build an API object or need a deployment's secrets,
//! since `check` runs in CI.

use serde_json::{Value, json};

use crate::cli::error::CommandError;
use crate::cli::invocation::Invocation;
use crate::cli::output::{print, say};
use crate::deployment::lint::{self, Finding, Findings};
use crate::deployment::table::Table;
use crate::text::count;

/// A rough figure for JSON, across tokenisers.
const BYTES_A_TOKEN: usize = 4;

pub(crate) fn run(invocation: &Invocation, strict: bool) -> Result<(), CommandError> {
    let tables = invocation.plan().refusing_withheld().take_all()?;
    let Findings { warnings, notes } = lint::all(&tables, invocation.file.as_deref());
    if invocation.format.is_data() {
        let deployments: Value = tables.iter().map(size_as_json).collect();
        invocation
            .format
            .print(&json!({ "deployments": deployments, "warnings": warnings, "notes": notes }))?;
    } else {
        tables.iter().map(size_as_text).try_for_each(print)?;
        warnings.iter().for_each(say_warning);
        notes.iter().for_each(say_note);
    }
    if strict && !warnings.is_empty() { Err(CommandError::Found) } else { Ok(()) }
}

fn size_as_json(table: &Table) -> Value {
    json!({
        "name": table.config.name,
        "tools": table.tools.len(),
        "resources": table.resources.len(),
        "prompts": table.prompts.len(),
        "tokens": tokens_to_list(table),
    })
}

fn size_as_text(table: &Table) -> String {
    let name = &table.config.name;
    let tools = count(table.tools.len(), "tool");
    let searched = if table.search.is_some() { " found by search" } else { "" };
    let size = format!("{name}: {tools}{searched}, about {} tokens to list", tokens_to_list(table));
    if table.operations().all(|operation| operation.is_tool()) {
        return size;
    }
    format!("{size}; {}", table.counted(|operation| !operation.is_tool()))
}

/// Only the tools count, as a client does not put the other lists into a model's context unasked.
fn tokens_to_list(table: &Table) -> usize {
    let bytes: usize = table.whole_tool_list().iter().map(|(_, listing)| listing.len()).sum();
    bytes.div_ceil(BYTES_A_TOKEN)
}

fn say_warning(warning: &Finding) {
    say(format_args!("warning: {}", warning.message));
}

fn say_note(note: &Finding) {
    say(format_args!("note: {}", note.message));
}
