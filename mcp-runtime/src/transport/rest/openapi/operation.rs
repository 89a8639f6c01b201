//! Describes one route: its parameters, its body and its answers.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::components::{Components, reference_to};
use super::result;
use crate::deployment::operation::Operation;
use crate::deployment::route::{Payload, Route};
use crate::schema::added::{ArgumentRole, IDEMPOTENCY_KEY, POLL_ID};
use crate::schema::expand::{expand, is_null};
use crate::schema::input::Owner;
use crate::schema::{Document, Map, Side, entries, is_required, text};
use crate::transport::rest::problem;

/// It lacks the [`responses`]. `names` has what the document calls each variable of the path.
pub(super) fn describe(
    route: &Route,
    names: &[&str],
    has_approvals: bool,
    components: &mut Components,
) -> Value {
    let tool = &route.tool;
    let mut input = tool.schemas().input;
    // A program waits for a task in another way.
    if tool.input.takes_poll_id {
        input.remove_argument(POLL_ID);
    }
    let mut arguments = top_level(&input);
    let mut parameters = Vec::new();
    let mut move_to = |location: &str, argument: &str, name: &str| {
        let Some(Argument { schema, is_required }) = arguments.remove(argument) else { return };
        parameters.push(parameter(
            location,
            name,
            schema,
            is_required || location == "path",
            &input.definitions,
            components,
        ));
        input.remove_argument(argument);
    };
    for (argument, name) in route.variables().zip(names) {
        move_to("path", argument, name);
    }
    if tool.input.owners.get(IDEMPOTENCY_KEY) == Some(&Owner::Runtime(ArgumentRole::IdempotencyKey)) {
        move_to("header", IDEMPOTENCY_KEY, "Idempotency-Key");
    }
    if tool.policy.long_running {
        let schema = json!({ "type": "string", "enum": ["respond-async"] });
        let description = "Answers 202 at once, and runs on as a task.";
        parameters
            .push(json!({ "in": "header", "name": "Prefer", "description": description, "schema": schema }));
    }

    let mut operation = json!({
        "operationId": tool.name(),
        "tags": [tool.api],
        "summary": summary(tool),
        "description": description(tool, has_approvals),
        "x-read-only": tool.is_read(),
    });
    if !route.has_body() {
        for (name, Argument { schema, is_required }) in arguments {
            parameters.push(parameter("query", &name, schema, is_required, &input.definitions, components));
        }
    } else if !arguments.is_empty() || tool.input.catch_all.is_some() {
        let forms = expand(&input.root.clone().into(), &input.definitions).alternatives;
        let is_needed = forms.iter().all(|form| form.contains_key("required"));
        let schema = components.adopt(input.root.into(), &input.definitions, Side::Input);
        operation["requestBody"] =
            json!({ "required": is_needed, "content": { "application/json": { "schema": schema } } });
    }
    operation["parameters"] = parameters.into();
    operation
}

struct Argument {
    schema: Value,
    is_required: bool,
}

/// With a flattened enum, these are the arguments of all its variants.
fn top_level(input: &Document) -> BTreeMap<String, Argument> {
    let forms = expand(&input.root.clone().into(), &input.definitions).alternatives;
    let mut schemas: BTreeMap<&String, Vec<&Value>> = BTreeMap::new();
    for (name, schema) in forms.iter().flat_map(|form| entries(form, "properties")) {
        let known = schemas.entry(name).or_default();
        known.extend((!known.contains(&schema)).then_some(schema));
    }
    let argument = |(name, schemas): (&String, Vec<&Value>)| {
        let schema = if let [only] = schemas[..] { only.clone() } else { json!({ "anyOf": schemas }) };
        (name.clone(), Argument { schema, is_required: forms.iter().all(|form| is_required(form, name)) })
    };
    schemas.into_iter().map(argument).collect()
}

fn parameter(
    location: &str,
    name: &str,
    schema: Value,
    is_required: bool,
    definitions: &Map,
    components: &mut Components,
) -> Value {
    let expanded = expand(&schema, definitions);
    let mut parameter = json!({ "in": location, "name": name, "required": is_required });
    if let Some(description) = text(&expanded.notes, "description") {
        parameter["description"] = description.into();
    }
    let has_type = |name: &str| expanded.alternatives.iter().any(|form| text(form, "type") == Some(name));
    let is_json = has_type("object") || (location == "path" && has_type("array"));
    let schema = components.adopt(without_null(schema), definitions, Side::Input);
    if is_json {
        // It is sent as its JSON, which is how `OpenAPI` reads a parameter that has `content`.
        parameter["content"] = json!({ "application/json": { "schema": schema } });
    } else {
        parameter["schema"] = schema;
    }
    parameter
}

/// A URL has no way to say `null`: an optional parameter is left out.
fn without_null(mut schema: Value) -> Value {
    if let Some(Value::Array(types)) = schema.get_mut("type") {
        types.retain(|own| own != "null");
        if let [only] = &types[..] {
            schema["type"] = only.clone();
        }
    }
    if let Some(Value::Array(choices)) = schema.get_mut("enum") {
        choices.retain(|choice| !choice.is_null());
    }
    if let Some(Value::Array(branches)) = schema.get_mut("anyOf") {
        branches.retain(|branch| !branch.as_object().is_some_and(is_null));
    }
    if let Some(members) = schema.as_object_mut() {
        members.retain(|key, value| key != "default" || !value.is_null());
    }
    schema
}

/// The title, or else the first sentence, whose lines a doc comment has broken anywhere.
fn summary(tool: &Operation) -> String {
    let paragraph =
        tool.description.as_deref().and_then(|text| text.split("\n\n").next()).unwrap_or(tool.name());
    let paragraph = paragraph.replace('\n', " ");
    let mut ends = paragraph.match_indices(". ").map(|(at, _)| at + 1);
    let end = ends.find(|end| paragraph[end + 1..].starts_with(char::is_uppercase));
    tool.title.clone().unwrap_or_else(|| paragraph[..end.unwrap_or(paragraph.len())].to_owned())
}

fn description(tool: &Operation, has_approvals: bool) -> String {
    let scopes = tool.policy.needed_scopes().map(|scopes| format!("It needs the scopes `{scopes}`."));
    let asks = match (has_approvals, &tool.policy.question, tool.policy.may_ask) {
        (_, None, false) => None,
        (true, ..) => Some(
            "Where a person has to answer, it gives 409 with an `approval_url`. Send it again once they have.",
        ),
        (false, Some(_), _) => {
            Some("A person has to approve it, and this deployment has no page for that, so it gives 403.")
        }
        (false, None, true) => {
            Some("If it has to ask a person, it gives 403, as this deployment has no page for that.")
        }
    };
    [tool.description.clone(), scopes, asks.map(str::to_owned)]
        .into_iter()
        .flatten()
        .collect::<Vec<_>>()
        .join("\n\n")
}

pub(super) fn responses(route: &Route, components: &mut Components) -> Value {
    let of_type = |media_type: &str, description: &str, schema: Value| json!({ "description": description, "content": { media_type: { "schema": schema } } });
    let success = match route.payload {
        Payload::Nothing => json!({ "description": "Done." }),
        Payload::Json | Payload::UnwrappedJson => {
            of_type("application/json", "The result.", result::schema(route, components))
        }
        Payload::File => {
            let mut file = of_type(
                "application/octet-stream",
                "The file, as its own type.",
                json!({ "type": "string", "format": "binary" }),
            );
            file["content"]["*/*"] = json!({});
            file
        }
        Payload::Files => of_type(
            "application/json",
            "The content.",
            json!({ "type": "array", "items": reference_to("ContentPart") }),
        ),
    };

    let problem = |description: &str| of_type(problem::MEDIA_TYPE, description, reference_to("Problem"));
    let mut responses = json!({
        route.success_status().to_string(): success,
        "4XX": problem("The call was refused, or the method gave an error."),
        "5XX": problem("The server could not do it."),
    });
    if route.tool.policy.long_running {
        responses["202"] = of_type(
            "application/json",
            "It runs on. Ask at `Location` for its result.",
            reference_to("RunningTask"),
        );
    }
    responses
}
