//! Rewrites a schema with only what every client takes.
//!
//! The result may accept more than the full schema, against which calls are checked. For an
//! output it never accepts less, as clients check results against it.

use serde_json::{Value, json};

use super::describe::format_example;
use super::expand::{DECIMAL, add_missing, expand, is_null};
use super::{Document, Map, entries, is_required, list, object, text};

/// Copied as they are. Keywords not named here or in [`Writer::form`] are dropped.
const KEPT: &[&str] = &[
    "type",
    "enum",
    "description",
    "default",
    "examples",
    "deprecated",
    "minimum",
    "maximum",
    "exclusiveMinimum",
    "exclusiveMaximum",
    "multipleOf",
    "minLength",
    "maxLength",
    "pattern",
    "minItems",
    "maxItems",
    "uniqueItems",
    "minProperties",
    "maxProperties",
    "writeOnly",
];

const STANDARD_FORMATS: &[&str] =
    &["date", "date-time", "time", "duration", "email", "hostname", "ipv4", "ipv6", "uri", "uuid"];

/// Types that use each other many times over would inline to an enormous schema.
const MAX_INLINED: usize = 5000;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Side {
    Input,
    Output,
}

pub fn portable(document: &Document, side: Side) -> Map {
    let mut writer = Writer { definitions: &document.definitions, side, open: Vec::new(), written: 0 };
    let mut root = writer.schema(&document.root.clone().into());
    if let Some(Value::Array(variants)) = root.remove("anyOf") {
        join_variants(&mut root, &variants.into_iter().map(object).collect::<Vec<_>>());
    }
    root.entry("properties").or_insert_with(|| json!({}));
    root
}

/// The paths of the properties whose names some client refuses.
pub fn unportable_keys(schema: &Map, path: &str) -> Vec<String> {
    let is_portable = |key: &str| {
        (1..=64).contains(&key.len()) && key.chars().all(|c| c.is_ascii_alphanumeric() || "_.-".contains(c))
    };
    let mut found = Vec::new();
    for (key, property) in entries(schema, "properties") {
        let path = if path.is_empty() { key.clone() } else { format!("{path}.{key}") };
        found.extend(property.as_object().into_iter().flat_map(|property| unportable_keys(property, &path)));
        if !is_portable(key) {
            found.push(path);
        }
    }
    let inner =
        list(schema, "anyOf").iter().chain(schema.get("items")).chain(schema.get("additionalProperties"));
    found.extend(inner.filter_map(Value::as_object).flat_map(|inner| unportable_keys(inner, path)));
    found
}

struct Writer<'a> {
    definitions: &'a Map,
    side: Side,
    /// The definitions that are being inlined.
    open: Vec<String>,
    written: usize,
}

impl Writer<'_> {
    fn schema(&mut self, schema: &Value) -> Map {
        let mut expanded = expand(schema, self.definitions);
        self.written += 1;
        let repeated = expanded.references.iter().any(|name| self.open.contains(name));
        let cut = repeated || (self.written > MAX_INLINED && !expanded.references.is_empty());
        if self.side == Side::Input && !expanded.alternatives.iter().all(is_null) {
            expanded.alternatives.retain(|form| !is_null(form));
            expanded.notes.retain(|key, note| key != "default" || !note.is_null());
        }

        let depth = self.open.len();
        self.open.extend(expanded.references);
        let (choices, others): (Vec<Map>, _) = expanded
            .alternatives
            .into_iter()
            .partition(|form| form.contains_key("enum") && list(form, "enum").iter().all(Value::is_string));
        let (choice, meanings) = join_choices(&choices);
        let mut forms: Vec<Map> = choice.into_iter().collect();
        for form in others.iter().map(|form| self.form(form, cut)).collect::<Vec<_>>() {
            if !forms.contains(&form) {
                forms.push(form);
            }
        }
        self.open.truncate(depth);

        let mut whole: Map =
            expanded.notes.into_iter().filter(|(key, _)| KEPT.contains(&key.as_str())).collect();
        match <[Map; 1]>::try_from(forms) {
            Ok([only]) => {
                append(&mut whole, text(&only, "description"));
                add_missing(&mut whole, &only);
            }
            Err(forms) if forms.is_empty() => append(&mut whole, Some("No value is valid here.")),
            Err(forms) => _ = whole.insert("anyOf".into(), forms.into()),
        }
        append(&mut whole, meanings.as_deref());
        if repeated {
            append(&mut whole, Some("Recursive: has the same form as the enclosing value of this kind."));
        }
        if whole.is_empty() {
            append(&mut whole, Some("Any JSON value."));
        }
        whole
    }

    /// With `cut`, what a container holds is left unsaid.
    fn form(&mut self, full: &Map, cut: bool) -> Map {
        let mut form = full.clone();
        form.retain(|key, _| KEPT.contains(&key.as_str()) && !(cut && key == "description"));
        match (text(full, "type"), text(full, "format")) {
            (Some("string"), Some(format)) if STANDARD_FORMATS.contains(&format) => {
                form.insert("format".into(), format.into());
            }
            (Some("string"), Some(format)) => {
                let hint = format_example(format).map_or_else(
                    || format!("Format: {format}."),
                    |example| format!("For example \"{example}\"."),
                );
                append(&mut form, Some(&hint));
            }
            (Some("string"), None) if full.contains_key(DECIMAL) => {
                form.retain(|key, _| !key.ends_with("imum"));
                let bounds = ["minimum", "maximum"]
                    .into_iter()
                    .filter_map(|key| Some(format!(" The {key} is {}.", full.get(key)?)));
                append(
                    &mut form,
                    Some(&format!("A decimal number, such as \"12.50\".{}", bounds.collect::<String>())),
                );
            }
            (Some("array"), _) if cut => _ = form.insert("items".into(), self.schema(&true.into()).into()),
            (Some("array"), _) => self.array(full, &mut form),
            (Some("object"), _) if !cut => self.object(full, &mut form),
            _ => {}
        }
        form
    }

    fn array(&mut self, full: &Map, form: &mut Map) {
        let parts = list(full, "prefixItems");
        let items = if parts.is_empty() {
            self.schema(full.get("items").unwrap_or(&Value::Bool(true)))
        } else {
            let types = parts.iter().map(|part| {
                let forms = expand(part, self.definitions).alternatives;
                forms.iter().map(|form| text(form, "type").unwrap_or("any")).collect::<Vec<_>>().join(" or ")
            });
            append(form, Some(&format!("In this order: {}.", types.collect::<Vec<_>>().join(", "))));
            self.schema(&json!({ "anyOf": parts.iter().chain(full.get("items")).collect::<Vec<_>>() }))
        };
        form.insert("items".into(), items.into());
    }

    fn object(&mut self, full: &Map, form: &mut Map) {
        if full.contains_key("properties") {
            let properties = entries(full, "properties")
                .map(|(key, property)| (key.clone(), self.schema(property).into()));
            form.insert("properties".into(), properties.collect::<Map>().into());
        }
        if !list(full, "required").is_empty() {
            form.insert("required".into(), list(full, "required").into());
        }
        let mut values: Vec<&Value> =
            full.get("additionalProperties").filter(|value| **value != false).into_iter().collect();
        for (pattern, value) in entries(full, "patternProperties") {
            append(form, Some(&format!("Keys match {pattern}.")));
            values.push(value);
        }
        if !values.is_empty() {
            form.insert("additionalProperties".into(), self.schema(&json!({ "anyOf": values })).into());
        }
    }
}

fn append(schema: &mut Map, sentence: Option<&str>) {
    let Some(sentence) = sentence else { return };
    let description = text(schema, "description")
        .map_or_else(|| sentence.to_owned(), |earlier| format!("{earlier}\n{sentence}"));
    schema.insert("description".into(), description.into());
}

/// One `enum` for all the string variants, and their docs as lines.
fn join_choices(variants: &[Map]) -> (Option<Map>, Option<String>) {
    let mut values: Vec<&Value> = Vec::new();
    let mut meanings = Vec::new();
    for variant in variants {
        let own = list(variant, "enum");
        meanings.extend(
            text(variant, "description").map(|meaning| format!("- {}: {meaning}", crate::text::listed(own))),
        );
        values.extend(own.iter().filter(|value| !values.contains(value)).collect::<Vec<_>>());
    }
    let choice = (!values.is_empty()).then(|| object(json!({ "type": "string", "enum": values })));
    (choice, (!meanings.is_empty()).then(|| meanings.join("\n")))
}

/// Clients refuse a union at the root, so its variants' properties are listed side by side.
fn join_variants(root: &mut Map, variants: &[Map]) {
    let mut properties = Map::new();
    for (key, _) in variants.iter().flat_map(|variant| entries(variant, "properties")) {
        let mut schemas: Vec<&Value> =
            variants.iter().filter_map(|variant| variant.get("properties")?.get(key)).collect();
        schemas.dedup();
        let joined = match schemas[..] {
            [only] => only.clone(),
            _ => Writer { definitions: &Map::new(), side: Side::Output, open: Vec::new(), written: 0 }
                .schema(&json!({ "anyOf": schemas }))
                .into(),
        };
        properties.insert(key.clone(), joined);
    }
    let always = |key: &&String| variants.iter().all(|variant| is_required(variant, key));
    let required: Vec<&String> = properties.keys().filter(always).collect();
    let keys_of = |variant: &Map| {
        let member = |(key, property): (&String, &Value)| match property["enum"].as_array().map(Vec::as_slice)
        {
            Some([tag]) => format!("{key} = {tag}"),
            _ => key.clone(),
        };
        format!("({})", entries(variant, "properties").map(member).collect::<Vec<_>>().join(", "))
    };
    append(
        root,
        Some(&format!(
            "Takes one of these sets of keys: {}.",
            variants.iter().map(keys_of).collect::<Vec<_>>().join(" or ")
        )),
    );
    if !required.is_empty() {
        root.insert("required".into(), json!(required));
    }
    root.extend(object(json!({ "type": "object", "properties": properties })));
}
