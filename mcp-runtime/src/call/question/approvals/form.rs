//! A method's form, where a person fills it in on the page.
//!
//! Any replica checks an answer against the form's whole schema. Only the method's own replica has the form's Rust
//! type. If that refuses a value which the schema allows, the form is asked again, as it is at a client.

use std::collections::BTreeMap;

use jsonschema::ValidationError;
use jsonschema::error::ValidationErrorKind as Rule;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::schema::Map;
use crate::schema::marks::property_order;
use crate::text::count;

/// What is wrong with an answer, by the name of the field. The empty name stands for the form as a whole.
pub(crate) type FieldErrors = BTreeMap<String, String>;

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct PageForm {
    /// As a client would get it.
    pub schema: Value,
    /// The whole schema, with the rules that a client is not told of.
    pub rules: Value,
    pub rejected: Option<RejectedAnswer>,
}

/// The last answer to a form, which could not be used.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct RejectedAnswer {
    /// The form's message, without these errors.
    pub question: String,
    pub answer: Map,
    pub errors: FieldErrors,
}

impl RejectedAnswer {
    /// Each of the `errors` begins with a path and a colon.
    pub(in crate::call) fn new(question: String, schema: &Value, answer: Map, errors: &[String]) -> Self {
        let at_field = |error: &String| {
            let (path, detail) = error.split_once(": ").unwrap_or(("", error));
            let name = path.split('[').next().filter(|name| schema["properties"].get(name).is_some());
            name.map_or_else(|| (String::new(), error.clone()), |name| (name.to_owned(), detail.to_owned()))
        };
        Self { question, answer, errors: errors.iter().map(at_field).collect() }
    }
}

impl PageForm {
    /// Each field's name and schema, in their order.
    pub(crate) fn fields(&self) -> impl Iterator<Item = (&str, &Value)> {
        let names = self.schema.as_object().map(property_order).unwrap_or_default();
        names.into_iter().map(|name| (name, &self.schema["properties"][name]))
    }

    pub(crate) fn requires(&self, name: &str) -> bool {
        self.schema["required"].as_array().is_some_and(|names| names.iter().any(|own| own == name))
    }

    pub(crate) fn errors(&self, answer: &Map) -> FieldErrors {
        let unknown = answer.keys().filter(|name| self.schema["properties"].get(name).is_none());
        let mut errors: FieldErrors =
            unknown.map(|name| (name.clone(), "The form has no such field.".to_owned())).collect();
        let answer = Value::from(answer.clone());
        // The method's own check follows, so rules that do not compile here are still enforced.
        if let Ok(validator) =
            jsonschema::draft202012::options().should_validate_formats(true).build(&self.rules)
        {
            for error in validator.iter_errors(&answer) {
                errors
                    .entry(field_of(&error))
                    .or_insert_with_key(|name| advice(error.kind(), &self.schema["properties"][name]));
            }
        }
        errors
    }
}

fn field_of(error: &ValidationError<'_>) -> String {
    if let Rule::Required { property: Value::String(name) } = error.kind() {
        return name.clone();
    }
    error.instance_path().as_str().split('/').nth(1).unwrap_or_default().replace("~1", "/").replace("~0", "~")
}

fn advice(rule: &Rule, field: &Value) -> String {
    match rule {
        Rule::Required { .. } => "This needs an answer.".to_owned(),
        Rule::MinLength { limit } => format!("Write at least {}.", count(limit, "character")),
        Rule::MaxLength { limit } => format!("Write at most {}.", count(limit, "character")),
        Rule::MinItems { limit } => format!("Choose at least {limit}."),
        Rule::MaxItems { limit } => format!("Choose at most {limit}."),
        Rule::Minimum { limit } => format!("This must be at least {limit}."),
        Rule::Maximum { limit } => format!("This must be at most {limit}."),
        Rule::ExclusiveMinimum { limit } => format!("This must be more than {limit}."),
        Rule::ExclusiveMaximum { limit } => format!("This must be less than {limit}."),
        Rule::MultipleOf { multiple_of } => format!("This must be a multiple of {multiple_of}."),
        Rule::Format { format } => format!("This is not a valid {format}."),
        // A pattern tells a person little, unless nothing else says what is wanted.
        Rule::Pattern { pattern } if field["description"].is_null() => format!("This must match {pattern}"),
        Rule::Pattern { .. } => "Write this as it is described.".to_owned(),
        Rule::Type { .. } if field["type"] == "integer" => "Write a whole number, in digits only.".to_owned(),
        Rule::Type { .. } if field["type"] == "number" => "Write a number, such as 1250.75".to_owned(),
        _ => "This is not the kind of answer that is needed.".to_owned(),
    }
}
