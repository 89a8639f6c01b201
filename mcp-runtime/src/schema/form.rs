//! The schema of a form that a person fills in: a flat object, in the few shapes that clients draw.
//!
//! It is written as revision 2025-11-25 of the protocol has it, which 2026-07-28 keeps. A rule that
//! has no keyword there, such as a pattern, is left out, and is still checked in the answer.

use serde_json::{Value, json};

use super::expand::{expand, is_null};
use super::input::Input;
use super::marks::{ORDER, property_order};
use super::{Map, is_required, list, object, text};
use crate::api::ask::FormType;
use crate::api::generated::tool::Tool;

const FORMATS: [&str; 4] = ["email", "uri", "date", "date-time"];

const NOT_FLAT: &str =
    "a form has only texts, numbers, booleans, enums without data, and lists of such enums";

pub(crate) struct FormSchema {
    /// What an answer is checked against.
    pub input: Input,
    /// What the client gets. It has the mark [`ORDER`], so it is to be written by `ordered.rs`.
    pub schema: Value,
    /// The whole schema of the type.
    pub rules: Value,
}

impl FormSchema {
    /// Fails with what is wrong with the type, and the fix.
    pub(crate) fn new(form: FormType) -> Result<Self, String> {
        let not_a_struct = || "use a struct with named fields".to_owned();
        let (mut input, document) = Input::new(&Tool::EMPTY, form.params.into(), Vec::new(), |_| false)
            .map_err(|_| not_a_struct())?;
        input.is_filled_in_by_hand = true;
        let root = &document.root;
        let names = property_order(&document.root);
        if names.is_empty() || input.catch_all.is_some() || root.contains_key("allOf") {
            return Err(not_a_struct());
        }
        let mut properties = Map::new();
        for &name in &names {
            let field = field(&root["properties"][name], &document.definitions);
            properties
                .insert(name.to_owned(), field.map_err(|why| format!("its field `{name}` {why}"))?.into());
        }
        let required: Vec<&&str> = names.iter().filter(|name| is_required(root, name)).collect();
        let schema =
            json!({ "type": "object", "properties": properties, "required": required, ORDER: names });
        Ok(Self { input, schema, rules: document.full().into() })
    }
}

fn field(schema: &Value, definitions: &Map) -> Result<Map, String> {
    let mut expanded = expand(schema, definitions);
    if expanded.notes.get("writeOnly") == Some(&Value::Bool(true)) {
        return Err("is sensitive, and the protocol forbids asking for secrets in a form".to_owned());
    }
    // An `Option` is a field that is not required.
    expanded.alternatives.retain(|alternative| !is_null(alternative));
    let field = single_choice(&expanded.alternatives).or_else(|| match &expanded.alternatives[..] {
        [only] => plain_field(only, definitions),
        _ => None,
    });
    let mut field = field.ok_or_else(|| format!("cannot be shown: {NOT_FLAT}"))?;
    copy(&expanded.notes, &["title", "description", "default"], &mut field);
    Ok(field)
}

fn plain_field(schema: &Map, definitions: &Map) -> Option<Map> {
    let mut field = Map::new();
    let keywords: &[&str] = match text(schema, "type")? {
        "string" if text(schema, "format").is_some_and(|format| FORMATS.contains(&format)) => {
            &["type", "minLength", "maxLength", "format"]
        }
        "string" => &["type", "minLength", "maxLength"],
        "integer" | "number" => &["type", "minimum", "maximum"],
        "boolean" => &["type"],
        "array" => {
            let choices = choices(&expand(schema.get("items")?, definitions).alternatives)?;
            let items =
                titled(&choices).map_or_else(|| untitled(&choices), |titled| json!({ "anyOf": titled }));
            field.insert("items".into(), items);
            &["type", "minItems", "maxItems"]
        }
        _ => return None,
    };
    copy(schema, keywords, &mut field);
    Some(field)
}

fn single_choice(alternatives: &[Map]) -> Option<Map> {
    let choices = choices(alternatives)?;
    let with_titles = titled(&choices).map(|titled| json!({ "type": "string", "oneOf": titled }));
    let mut field = object(with_titles.unwrap_or_else(|| untitled(&choices)));
    // The older way to give titles, which a type can choose with `#[schemars(extend(...))]`.
    if let [only] = alternatives {
        copy(only, &["enumNames"], &mut field);
    }
    Some(field)
}

struct Choice {
    value: String,
    /// A variant's title, or else the first line of its doc comment.
    title: Option<String>,
}

/// `None` unless every alternative is a list of texts.
fn choices(alternatives: &[Map]) -> Option<Vec<Choice>> {
    let mut choices = Vec::new();
    for alternative in alternatives {
        let title = text(alternative, "title").or_else(|| text(alternative, "description")?.lines().next());
        for value in alternative.get("enum")?.as_array()? {
            let title = title.filter(|_| list(alternative, "enum").len() == 1).map(str::to_owned);
            choices.push(Choice { value: value.as_str()?.to_owned(), title });
        }
    }
    (!choices.is_empty()).then_some(choices)
}

fn untitled(choices: &[Choice]) -> Value {
    json!({ "type": "string", "enum": choices.iter().map(|choice| &*choice.value).collect::<Value>() })
}

/// `None` if no choice has a title.
fn titled(choices: &[Choice]) -> Option<Value> {
    let option = |Choice { value, title }: &Choice| json!({ "const": value, "title": title.as_ref().unwrap_or(value) });
    choices.iter().any(|choice| choice.title.is_some()).then(|| choices.iter().map(option).collect())
}

fn copy(from: &Map, keywords: &[&str], to: &mut Map) {
    for &keyword in keywords {
        if let Some(value) = from.get(keyword).filter(|value| !value.is_null()) {
            to.insert(keyword.to_owned(), value.clone());
        }
    }
}
