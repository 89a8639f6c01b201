//! Finds a result that its own listed schema refuses.
//!
//! A type's `Serialize` and its `JsonSchema` can disagree, as they do for a field with `serialize_with`. Clients
//! that check results then throw every such result away, while the server logs a success. A check of each result
//! costs too much for production, so the test client and debug builds make it, where the author sees it.
//! So does every build for a web handler whose schema the compiler has not seen it keep.

use serde_json::Value;

use crate::call::failure::{Code, Failure, Ran};
use crate::deployment::operation::Operation;
use crate::text::cut;

/// `json` is a tool's whole result.
pub(super) fn check(operation: &Operation, json: &str) -> Result<(), Failure> {
    let validator = operation.result_validator.get_or_init(|| {
        let options = jsonschema::draft202012::options().should_validate_formats(false);
        options.build(operation.listed().get("outputSchema")?).ok().map(Box::new)
    });
    let Some(validator) = validator else { return Ok(()) };
    let Ok(result) = json.parse::<Value>() else { return Ok(()) };
    let Err(error) = validator.validate(&result) else { return Ok(()) };
    let of_handler =
        if operation.handler.is_some() { "by naming what the handler sends with `returns`, " } else { "" };
    let message = format!(
        "the result does not fit the tool's output schema at `{}`: {}. Clients that check results would throw it \
         away. The tool's author can fix this {of_handler}with `#[schemars(with = \"...\")]` on the field, naming the type that \
         is sent, or with a `#[serde(with = \"...\")]` that sends what is listed",
        cut(&error.instance_path().to_string(), 200),
        cut(&error.masked_with("the value").to_string(), 200),
    );
    tracing::error!(tool = operation.name(), error = ?message, "a result does not fit its schema");
    Err(Failure::new(Code::InvalidResult, Ran::Yes, message).and(super::FOR_THE_OPERATOR))
}
