//! A method's form as HTML, and what the browser sends back as the form's answer.

use maud::{Markup, html};
use serde_json::Value;

use super::labels::in_words;
use crate::call::{FieldErrors, PageForm};
use crate::schema::Map;
use crate::transport::http::form;
use crate::transport::page::untrusted;

/// A text that may be longer than this gets a box of several lines.
const MAX_IN_A_LINE: u64 = 200;

/// The answer in the `body` of a post. A number that cannot be read stays a text, for the check to refuse.
pub(in crate::transport::approvals) fn answer(asked: &PageForm, body: &str) -> Map {
    let read = |(name, field): (&str, &Value)| {
        let typed: Vec<String> = form::values(body, &input_name(name)).collect();
        // To leave out a field that the person has emptied would bring its default back.
        let has_default = field.get("default").is_some();
        let value = match (field["type"].as_str()?, typed.first().map_or("", String::as_str)) {
            ("array", _) if !typed.is_empty() || has_default || asked.requires(name) => typed.into(),
            (_, "") if has_default => "".into(),
            ("string", text) if !text.is_empty() => text.replace("\r\n", "\n").into(),
            (_, text) if text.trim().is_empty() => return None,
            (_, text) => text
                .parse()
                .ok()
                .filter(|value: &Value| value.is_number() || value.is_boolean())
                .unwrap_or_else(|| text.into()),
        };
        Some((name.to_owned(), value))
    };
    asked.fields().filter_map(read).collect()
}

fn input_name(field: &str) -> String {
    format!("answer.{field}")
}

/// `typed` is an answer that was not taken, and is shown again with its errors.
pub(super) fn fields(asked: &PageForm, typed: Option<&Map>) -> Markup {
    let (typed, errors) = match (typed, &asked.rejected) {
        (Some(typed), _) => (Some(typed), asked.errors(typed)),
        (None, Some(rejected)) => (Some(&rejected.answer), rejected.errors.clone()),
        (None, None) => (None, FieldErrors::new()),
    };
    let first_wrong = asked.fields().map(|(name, _)| name).find(|name| errors.contains_key(*name));
    html! {
        @if let Some(error) = errors.get("") { p.notice.bad role="alert" { (untrusted(error)) } }
        @for (index, (name, schema)) in asked.fields().enumerate() {
            (Field {
                id: format!("field-{index}"),
                name,
                schema,
                is_required: asked.requires(name),
                value: typed.map_or(schema.get("default"), |typed| typed.get(name)).unwrap_or(&Value::Null),
                error: errors.get(name).map(String::as_str),
                has_focus: first_wrong == Some(name),
            }.write())
        }
    }
}

struct Field<'a> {
    id: String,
    name: &'a str,
    schema: &'a Value,
    is_required: bool,
    value: &'a Value,
    error: Option<&'a str>,
    has_focus: bool,
}

impl Field<'_> {
    fn write(&self) -> Markup {
        let title = self.schema["title"].as_str().map_or_else(|| in_words(self.name), str::to_owned);
        let label = html! { (title) @if !self.is_required { span.quiet { " (optional)" } } };
        let help = format!("{}-help", self.id);
        let notes = html! {
            div id=(help) {
                @if let Some(description) = self.schema["description"].as_str() { div.quiet { (description) } }
                @if let Some(error) = self.error { div.error { (untrusted(error)) } }
            }
        };
        html! {
            @if let Some(choices) = self.choices() {
                fieldset.field aria-describedby=(help) { legend { (label) } (notes) (self.options(&choices)) }
            } @else {
                div.field { label for=(self.id) { (label) } (notes) (self.text_box(&help)) }
            }
        }
    }

    /// Each one's value and title.
    fn choices(&self) -> Option<Vec<(String, String)>> {
        let own = self.schema.get("items").unwrap_or(self.schema);
        let pair = |value: &Value, title: Option<&Value>| {
            (typed_text(value), title.map_or_else(|| typed_text(value), typed_text))
        };
        let mut choices: Vec<_> = if own["type"] == "boolean" {
            vec![("true".to_owned(), "Yes".to_owned()), ("false".to_owned(), "No".to_owned())]
        } else if let Some(titled) = own.get("oneOf").or(own.get("anyOf")) {
            titled.as_array()?.iter().map(|choice| pair(&choice["const"], choice.get("title"))).collect()
        } else {
            let values = own["enum"].as_array()?.iter().enumerate();
            values.map(|(at, value)| pair(value, own["enumNames"].get(at))).collect()
        };
        // A radio button cannot be unticked.
        if !self.is_required && self.schema["type"] != "array" && self.schema.get("default").is_none() {
            choices.push((String::new(), "No answer".to_owned()));
        }
        Some(choices)
    }

    fn options(&self, choices: &[(String, String)]) -> Markup {
        let chosen: Vec<String> = self
            .value
            .as_array()
            .map_or_else(|| vec![typed_text(self.value)], |all| all.iter().map(typed_text).collect());
        let kind = if self.schema["type"] == "array" { "checkbox" } else { "radio" };
        html! {
            @for (at, (value, title)) in choices.iter().enumerate() {
                label.choice {
                    input type=(kind) name=(input_name(self.name)) value=(value) checked[chosen.contains(value)]
                        autofocus[self.has_focus && at == 0];
                    (title)
                }
            }
        }
    }

    fn text_box(&self, help: &str) -> Markup {
        let name = input_name(self.name);
        let text = typed_text(self.value);
        let is_wrong = self.error.map(|_| "true");
        let format = self.schema["format"].as_str();
        let kind = match format {
            Some(own @ ("date" | "email")) => own,
            Some("uri") => "url",
            _ => "text",
        };
        // A phone's keys for digits have no minus.
        let has_only_digits = self.schema["type"] == "integer"
            && self.schema["minimum"].as_f64().is_some_and(|least| least >= 0.0);
        html! {
            @if self.schema["maxLength"].as_u64().is_some_and(|most| most > MAX_IN_A_LINE) && format.is_none() {
                // HTML drops a line break that begins the box.
                textarea id=(self.id) name=(name) rows="4" dir="auto" required[self.is_required] aria-describedby=(help)
                    aria-invalid=[is_wrong] autofocus[self.has_focus] { "\n" (text) }
            } @else {
                input id=(self.id) name=(name) type=(kind) value=(text) dir="auto" required[self.is_required]
                    inputmode=[has_only_digits.then_some("numeric")] aria-describedby=(help) aria-invalid=[is_wrong]
                    placeholder=[(format == Some("date-time")).then_some("2026-03-31T14:00:00+01:00")] autofocus[self.has_focus];
            }
        }
    }
}

fn typed_text(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text) => text.clone(),
        other => other.to_string(),
    }
}
