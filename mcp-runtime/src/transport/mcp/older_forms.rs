//! Forms for a client from before revision 2025-11-25, which knows neither `oneOf` nor lists.
//!
//! A choice gets its titles as `enumNames`. A list of choices becomes one yes-or-no field for each,
//! and the answers to those are put together again, so the method does not see the difference.

use serde_json::{Value, json};

use crate::schema::marks::{ORDER, property_order};
use crate::schema::{Map, entries, list, object, text};

/// `schema` is as `schema/form.rs` writes it.
pub(super) fn simplify(schema: &Value) -> Value {
    let form = object(schema.clone());
    let mut fields = Vec::new();
    let mut required = list(&form, "required").to_vec();
    for name in property_order(&form) {
        let mut field = object(schema["properties"][name].clone());
        if let Some(items) = field.get("items") {
            required.retain(|other| other != name);
            for (value, title) in options(items) {
                let title = format!("{}: {title}", text(&field, "title").unwrap_or(name));
                let is_default = list(&field, "default").iter().any(|default| default == value);
                let mut checkbox = json!({ "type": "boolean", "title": title, "default": is_default });
                if let Some(description) = field.get("description") {
                    checkbox["description"] = description.clone();
                }
                fields.push((checkbox_name(name, value), checkbox));
            }
            continue;
        }
        if field.remove("oneOf").is_some() {
            let (values, titles): (Vec<&str>, Vec<&str>) =
                options(&schema["properties"][name]).into_iter().unzip();
            field.extend([("enum".to_owned(), values.into()), ("enumNames".to_owned(), titles.into())]);
        }
        fields.push((name.to_owned(), field.into()));
    }
    let order: Vec<String> = fields.iter().map(|(name, _)| name.clone()).collect();
    json!({ "type": "object", "properties": Map::from_iter(fields), "required": required, ORDER: order })
}

/// Turns the answer to the simplified form into one to `schema`.
pub(super) fn restore(schema: &Value, content: &mut Map) {
    let Some(form) = schema.as_object() else { return };
    for (name, field) in entries(form, "properties") {
        let Some(items) = field.get("items") else { continue };
        let is_default =
            |value: &str| field["default"].as_array().is_some_and(|all| all.contains(&value.into()));
        let is_chosen = |value: &&str| {
            let checkbox = checkbox_name(name, value);
            // As in arguments, a boolean can come as text. Anything else stays, and is refused.
            let is_ticked = match content.get(&checkbox) {
                None | Some(Value::Null) => is_default(value),
                Some(Value::Bool(is_ticked)) => *is_ticked,
                Some(Value::String(text)) if text.eq_ignore_ascii_case("true") => true,
                Some(Value::String(text)) if text.eq_ignore_ascii_case("false") => false,
                Some(_) => return false,
            };
            content.remove(&checkbox);
            is_ticked
        };
        let chosen: Value = options(items).into_iter().map(|(value, _)| value).filter(is_chosen).collect();
        content.insert(name.clone(), chosen);
    }
}

fn checkbox_name(field: &str, value: &str) -> String {
    format!("{field}.{value}")
}

/// The value and the title of each choice.
fn options(choice: &Value) -> Vec<(&str, &str)> {
    let all = ["oneOf", "anyOf", "enum"].into_iter().filter_map(|key| choice[key].as_array()).flatten();
    all.filter_map(|option| match option.as_str() {
        Some(value) => Some((value, value)),
        None => option["const"].as_str().zip(option["title"].as_str()),
    })
    .collect()
}
