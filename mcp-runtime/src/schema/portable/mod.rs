//! Rewrites a schema with only what every client takes.
//!
//! The result may accept more than the full schema, against which calls are checked. For an
//! output it never accepts less than the type can write, as clients check results against it.
//!
//! This file writes the structure: it inlines definitions, and describes what arrays and objects
//! hold. [`keywords`] decides for each other keyword whether it is listed, said in words or dropped,
//! and [`limits`] repeats in words what is listed but may not reach a model.

mod keys;
mod keywords;
mod limits;
mod pattern;
mod variants;

use std::collections::BTreeMap;

use serde_json::{Value, json};

pub(crate) use self::keys::unportable_keys;
use self::variants::{join_choices, join_variants};
use super::expand::{add_missing, expand, is_null};
use super::marks::NullMeaning;
use super::{Document, Map, Side, entries, list, object, text};

/// Types that use each other many times over would inline to an enormous schema.
const MAX_INLINED: usize = 5000;

/// The portable schema. It still has the marks that give its properties their order.
pub(crate) fn portable(document: &Document, side: Side) -> Map {
    let mut root = PortableWriter::new(&document.definitions, side).schema(&document.root.clone().into());
    if let Some(Value::Array(variants)) = root.remove("anyOf") {
        join_variants(&mut root, &variants.into_iter().map(object).collect::<Vec<_>>(), side);
    }
    root.entry("properties").or_insert_with(|| json!({}));
    root
}

struct PortableWriter<'a> {
    definitions: &'a Map,
    side: Side,
    /// Whether `null` is listed wherever it is valid, and not only where it has a meaning of its own.
    keeps_null: bool,
    /// Whether descriptions repeat the limits and defaults that are listed.
    says_limits: bool,
    /// The definitions that are being inlined.
    open: Vec<String>,
    /// How many schemas have been written.
    written: usize,
}

impl<'a> PortableWriter<'a> {
    fn new(definitions: &'a Map, side: Side) -> Self {
        Self {
            definitions,
            side,
            keeps_null: side == Side::Output,
            says_limits: side == Side::Input,
            open: Vec::new(),
            written: 0,
        }
    }

    fn schema(&mut self, schema: &Value) -> Map {
        let mut expanded = expand(schema, self.definitions);
        self.written += 1;
        let repeated = expanded.references.iter().any(|name| self.open.contains(name));
        let cut = repeated || (self.written > MAX_INLINED && !expanded.references.is_empty());
        if !self.keeps_null && !expanded.alternatives.iter().all(is_null) {
            let is_listed = NullMeaning::of(&expanded.notes) == NullMeaning::Listed;
            expanded.alternatives.retain(|alternative| is_listed || !is_null(alternative));
            expanded.notes.retain(|key, note| key != "default" || !note.is_null());
        }

        let depth = self.open.len();
        self.open.extend(expanded.references);
        let (choices, others): (Vec<Map>, _) = expanded.alternatives.into_iter().partition(|alternative| {
            alternative.contains_key("enum") && list(alternative, "enum").iter().all(Value::is_string)
        });
        let (choice, meanings) = join_choices(&choices);
        let mut alternatives: Vec<Map> = choice.into_iter().collect();
        let docs = text(&expanded.notes, "description").unwrap_or_default();
        for alternative in
            others.iter().map(|alternative| self.alternative(alternative, docs, cut)).collect::<Vec<_>>()
        {
            if !alternatives.contains(&alternative) {
                alternatives.push(alternative);
            }
        }
        self.open.truncate(depth);

        let mut whole = keywords::listed(&expanded.notes, self.side);
        match <[Map; 1]>::try_from(alternatives) {
            Ok([only]) => {
                append(&mut whole, text(&only, "description"));
                add_missing(&mut whole, &only);
            }
            Err(alternatives) if alternatives.is_empty() => {
                append(&mut whole, Some("No value is valid here."));
            }
            Err(mut alternatives) => {
                if self.says_limits {
                    alternatives.iter_mut().for_each(limits::say_default);
                }
                whole.insert("anyOf".into(), alternatives.into());
            }
        }
        append(&mut whole, meanings.as_deref());
        if repeated {
            append(&mut whole, Some("Recursive: has the same form as the enclosing value of this kind."));
        }
        if whole.is_empty() {
            append(&mut whole, Some("Any JSON value."));
        }
        if self.says_limits {
            limits::say_default(&mut whole);
        }
        whole
    }

    /// Writes one alternative of a value that has these `docs`. With `cut`, what a container holds is
    /// left unsaid.
    fn alternative(&mut self, full: &Map, docs: &str, cut: bool) -> Map {
        let mut full = full.clone();
        full.retain(|keyword, _| !(cut && keyword == "description"));
        let mut listed = keywords::listed(&full, self.side);
        if self.says_limits {
            limits::say_limits(&full, docs, &mut listed);
        }
        match text(&full, "type") {
            Some("array") if cut => _ = listed.insert("items".into(), self.schema(&true.into()).into()),
            Some("array") => self.array(&full, &mut listed),
            Some("object") if !cut => self.object(&full, &mut listed),
            _ => {}
        }
        listed
    }

    fn array(&mut self, full: &Map, listed: &mut Map) {
        let parts = list(full, "prefixItems");
        let items = if parts.is_empty() {
            self.schema(full.get("items").unwrap_or(&Value::Bool(true)))
        } else {
            let types = parts.iter().map(|part| {
                let alternatives = expand(part, self.definitions).alternatives;
                alternatives
                    .iter()
                    .map(|alternative| text(alternative, "type").unwrap_or("any"))
                    .collect::<Vec<_>>()
                    .join(" or ")
            });
            append(listed, Some(&format!("In this order: {}.", types.collect::<Vec<_>>().join(", "))));
            self.schema(&json!({ "anyOf": parts.iter().chain(full.get("items")).collect::<Vec<_>>() }))
        };
        listed.insert("items".into(), items.into());
    }

    fn object(&mut self, full: &Map, listed: &mut Map) {
        if full.contains_key("properties") {
            // By name, so that a schema which is too large is cut at the same place in every build.
            let by_name: BTreeMap<&String, &Value> = entries(full, "properties").collect();
            let properties =
                by_name.into_iter().map(|(key, property)| (key.clone(), self.schema(property).into()));
            listed.insert("properties".into(), properties.collect::<Map>().into());
        }
        if !list(full, "required").is_empty() {
            listed.insert("required".into(), list(full, "required").into());
        }
        let mut values: Vec<&Value> =
            full.get("additionalProperties").filter(|value| **value != false).into_iter().collect();
        for (pattern, value) in entries(full, "patternProperties") {
            append(listed, Some(&format!("Keys match {pattern}.")));
            values.push(value);
        }
        if !values.is_empty() {
            listed.insert("additionalProperties".into(), self.schema(&json!({ "anyOf": values })).into());
        }
    }
}

/// Adds a line to the schema's description.
fn append(schema: &mut Map, sentence: Option<&str>) {
    let Some(sentence) = sentence else { return };
    let description = text(schema, "description")
        .map_or_else(|| sentence.to_owned(), |earlier| format!("{earlier}\n{sentence}"));
    schema.insert("description".into(), description.into());
}
