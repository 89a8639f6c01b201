//! All that the page shows of a request. It can be large, so it is stored apart from the request.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::arguments::ShownArgument;
use crate::deployment::operation::Operation;
use crate::schema::added::ArgumentRole;
use crate::schema::expand::expand;
use crate::schema::input::Owner;
use crate::schema::{Document, Map, entries, object};

/// The schemas are those of the time of the request, which a later release of the application may have changed.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Details {
    /// The tool's.
    pub description: Option<String>,
    pub arguments: Vec<ShownArgument>,
    /// The arguments that steer the call, such as its idempotency key, and say nothing of what it does.
    pub technical: Vec<ShownArgument>,
    pub input: Document,
    pub answers: Vec<ShownAnswer>,
    /// The JSON of the dry run's result.
    pub preview: Option<String>,
    pub output: Option<Document>,
}

/// What a person has said to an earlier question of the same call.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct ShownAnswer {
    pub question: String,
    /// JSON.
    pub value: String,
    /// Its form's, or else `null`.
    pub schema: Value,
}

impl Details {
    pub(in crate::call) fn new(
        operation: &Operation,
        arguments: Vec<ShownArgument>,
        answers: Vec<ShownAnswer>,
        preview: Option<String>,
    ) -> Self {
        let is_technical = |argument: &ShownArgument| {
            matches!(
                operation.input.owners.get(&argument.name),
                Some(Owner::Runtime(
                    ArgumentRole::IdempotencyKey | ArgumentRole::PollId | ArgumentRole::DryRun
                ))
            )
        };
        let (technical, arguments) = arguments.into_iter().partition(is_technical);
        let schemas = operation.schemas();
        Self {
            description: operation.description.clone(),
            arguments,
            technical,
            input: under_own_names(operation, schemas.input),
            answers,
            output: schemas.output.filter(|_| preview.is_some()),
            preview,
        }
    }
}

/// Arguments are shown under their names in the code, and the schema has them as the config lists them.
fn under_own_names(operation: &Operation, Document { root, definitions }: Document) -> Document {
    let own_name = |listed: &String| {
        let is_it = |own: &&String| operation.presets.of(own).is_some_and(|preset| preset.listed == *listed);
        operation.input.owners.keys().find(is_it).unwrap_or(listed).clone()
    };
    let rename = |form: &Map| {
        let properties: Map =
            entries(form, "properties").map(|(listed, schema)| (own_name(listed), schema.clone())).collect();
        json!({ "properties": properties })
    };
    let forms: Value = expand(&root.into(), &definitions).alternatives.iter().map(rename).collect();
    Document { root: object(json!({ "anyOf": forms })), definitions }
}
