//! The lints about one method: its types, its descriptions and its result.

use serde_json::Value;

use super::Findings;
use crate::api::generated::output::OutputType;
use crate::deployment::operation::Operation;
use crate::schema::expand::expand;
use crate::schema::shadowed::{self, Shadowed};
use crate::schema::{entries, list};

// Each of these is the lowest limit that a common client has.
const MAX_NAME: usize = 40;
const MAX_DESCRIPTION: usize = 1024;

/// Warns of an untagged variant that serde would take for an earlier one, which drops some of its keys.
pub(super) fn shadowed_variants(method: &Operation, findings: &mut Findings) {
    for Shadowed { variant, earlier, key } in shadowed::variants(&method.input.shapes) {
        findings.warn(
            "shadowed_variant",
            format!(
                "in the arguments of `{}`, serde reads {variant} as {earlier} and drops `{key}`, so such a call is refused; move it before that variant, or add `#[serde(deny_unknown_fields)]`",
                method.selector()
            ),
        );
    }
}

/// A filter or a sort order tells an agent about a property that it is not shown.
pub(super) fn hidden_arguments(operation: &Operation, deployment: &str, findings: &mut Findings) {
    let hidden = &operation.output.hidden;
    if hidden.is_empty() {
        return;
    }
    let input = operation.schemas().input.vocabulary(false);
    for (kind, names) in [("an argument", input.properties), ("a choice", input.choices)] {
        for name in names.iter().filter(|name| hidden.has(name.trim_start_matches('-'))) {
            let method = operation.selector();
            findings.warn(
                "reveals_hidden",
                format!(
                    "deployment `{deployment}` hides `{name}`, and `{method}` has such {kind}, through which an agent may learn its values; bind the argument, or exclude the method"
                ),
            );
        }
    }
}

/// Warns of a tool's name or description that is too long for some client.
pub(super) fn lengths(tool: &Operation, findings: &mut Findings) {
    let method = tool.selector();
    let name = tool.name();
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
        // Nor has a variable of a handler's path, unless it has an extractor to itself.
        let is_variable = |name: &str| {
            operation.declared.handles().is_some_and(|handles| handles.variables().any(|own| own == name))
        };
        let properties = entries(&form, "properties");
        for (argument, _) in properties.filter(|(name, schema)| is_bare(schema) && !is_variable(name)) {
            findings.warn(
                "no_description",
                format!("the argument `{argument}` of `{method}` has no description; give it a doc comment"),
            );
        }
    }
}

/// The name of what it returns, if that has no schema. It is empty for a handler.
fn untyped_result(operation: &Operation) -> Option<&'static str> {
    if let OutputType::Untyped { type_name } = (operation.declared.returns)().output {
        Some(type_name)
    } else {
        None
    }
}

pub(super) fn output_schema(tool: &Operation, findings: &mut Findings) {
    let fix = match untyped_result(tool) {
        None => return,
        Some("") => {
            "if it sends JSON, derive `JsonSchema` for that type, and name it with `returns` unless the \
                     signature has it in a `Json`"
                .to_owned()
        }
        Some(name) => format!("derive `JsonSchema` of schemars 1 for `{name}`"),
    };
    let message =
        format!("`{}` has no output schema, so its value is sent under `result`; {fix}", tool.selector());
    findings.note("no_output_schema", message);
}

pub(super) fn result_in_data(operation: &Operation, findings: &mut Findings) {
    let method = operation.selector();
    let output = operation.schemas().output;
    let is_result = |schema: &Value| {
        let variants = schema.as_object().map_or(&[][..], |schema| list(schema, "oneOf"));
        variants.iter().map(|variant| &variant["required"][0]).eq(["Ok", "Err"].map(Value::from).iter())
    };
    if output.iter().flat_map(|output| output.definitions.values()).any(is_result)
        || untyped_result(operation).is_some_and(|name| name.contains("core::result::Result<"))
    {
        findings.warn(
            "result_in_data",
            format!(
                "`{method}` has a `Result` inside its data, so that error goes out whole, as a success; return it outermost"
            ),
        );
    }
}
