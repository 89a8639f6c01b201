//! The lints about one method: its errors, its descriptions and its result.

use std::collections::BTreeSet;
use std::sync::Arc;

use serde_json::Value;

use super::{Finding, Findings};
use crate::api::generated::variants::{self, Held};
use crate::deployment::operation::Operation;
use crate::deployment::table::Table;
use crate::schema::expand::expand;
use crate::schema::{entries, list};
use crate::text::listed;

// Each of these is the lowest limit that a common client has.
const MAX_NAME: usize = 40;
const MAX_DESCRIPTION: usize = 1024;

/// Every operation that runs a method of the application's, `list` and `complete` included.
pub(super) fn with_helpers(table: &Table) -> impl Iterator<Item = &Arc<Operation>> {
    table.operations().flat_map(|operation| std::iter::once(operation).chain(&operation.helpers))
}

/// The names of the methods that pass a test. A helper's selector is that of the method that it helps, and a fix
/// belongs on its own.
fn methods_where(tables: &[Table], test: fn(&Operation) -> bool) -> BTreeSet<String> {
    let passing = tables.iter().flat_map(with_helpers).filter(|operation| test(operation));
    passing.map(|operation| format!("{}.{}", operation.api, operation.declared.method)).collect()
}

/// The one lint that start-up reports too.
pub(crate) fn hidden_errors(tables: &[Table]) -> Option<Finding> {
    let selectors = methods_where(tables, |operation| operation.output.hides_errors);
    (!selectors.is_empty()).then(|| Finding {
        lint: "hidden_errors",
        message: format!("agents see every error of {} as internal; derive `McpError` for the error type, or add `map_err`", listed(selectors)),
    })
}

/// Notes the variants of a method's error type whose author may not expect what agents see of them.
pub(super) fn error_variants(operation: &Operation, findings: &mut Findings) {
    for variant in variants::unmarked((operation.declared.returns)().error_variants) {
        let path = variant.path;
        match variant.holds() {
            Held::ConcreteError => findings.note(
                "shown_inner_error",
                format!("agents read the message of `{path}`, which holds another error; mark it `#[mcp(shown)]` or `#[mcp(internal)]`"),
            ),
            Held::CatchAllError if variant.has_code => findings.note(
                "unused_code",
                format!("agents never see the code of `{path}`, which is hidden as it holds a catch-all error; remove the code, or mark it `#[mcp(shown)]`"),
            ),
            Held::CatchAllError | Held::Data => {}
        }
    }
}

/// Warns of a tool's name or description that is too long for some client.
pub(super) fn lengths(tool: &Operation, findings: &mut Findings) {
    let (method, name) = (tool.selector(), tool.name());
    let length = tool.description.as_ref().map_or(0, |text| text.chars().count());
    if length > MAX_DESCRIPTION {
        findings.warn(
            "long_description",
            format!(
                "the description of `{method}` has {length} characters, and some clients cut it at {MAX_DESCRIPTION}; shorten it"
            ),
        );
    }
    if name.len() > MAX_NAME {
        findings.warn(
            "long_name",
            format!(
                "the name `{name}` is over {MAX_NAME} characters, and some clients hide such a tool; shorten it"
            ),
        );
    }
}

pub(super) fn descriptions(operation: &Operation, findings: &mut Findings) {
    let method = operation.selector();
    if operation.description.as_ref().is_none_or(String::is_empty) {
        findings.warn("no_description", format!("`{method}` has no description; give it a doc comment"));
    }
    // The protocol has no place for a description of a template's variable.
    if operation.resource().is_some() {
        return;
    }
    let input = operation.schemas().input;
    for form in expand(&input.root.clone().into(), &input.definitions).alternatives {
        // An enum's tag has no place for a doc comment.
        let is_bare = |schema: &Value| {
            schema.get("const").is_none()
                && !expand(schema, &input.definitions).notes.contains_key("description")
        };
        for (argument, _) in entries(&form, "properties").filter(|(_, schema)| is_bare(schema)) {
            findings.warn(
                "no_description",
                format!("the argument `{argument}` of `{method}` has no description; give it a doc comment"),
            );
        }
    }
}

pub(super) fn result_in_data(operation: &Operation, findings: &mut Findings) {
    let (method, output) = (operation.selector(), operation.schemas().output);
    let is_result = |schema: &Value| {
        let variants = schema.as_object().map_or(&[][..], |schema| list(schema, "oneOf"));
        variants.iter().map(|variant| &variant["required"][0]).eq(["Ok", "Err"].map(Value::from).iter())
    };
    if output.iter().flat_map(|output| output.definitions.values()).any(is_result) {
        findings.warn(
            "result_in_data",
            format!(
                "`{method}` has a `Result` inside its data, so that error goes out whole, as a success; return it outermost"
            ),
        );
    }
}
