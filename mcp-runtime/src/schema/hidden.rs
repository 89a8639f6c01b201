//! The names that `hide` takes out of results, and what that does to a schema.

use std::collections::BTreeSet;

use serde_json::Value;

use super::expand::definition_name;
use super::marks::ORDER;
use super::shape::folded;
use super::{Document, Map, entries};
use crate::json::without_members;

/// The keywords whose value is a schema or a list of them, and those that have one under each name.
const NESTING: [&str; 9] = [
    "items",
    "prefixItems",
    "additionalProperties",
    "unevaluatedProperties",
    "allOf",
    "anyOf",
    "oneOf",
    "then",
    "else",
];
const NESTING_BY_NAME: [&str; 2] = ["properties", "patternProperties"];

/// A name matches whatever its letter case and separators, so `api_key` also hides `apiKey`.
#[derive(Clone, Default)]
pub(crate) struct HiddenNames {
    pub written: BTreeSet<String>,
    folded: Vec<Vec<char>>,
}

impl HiddenNames {
    pub(crate) fn new<'a>(names: impl IntoIterator<Item = &'a str>) -> Self {
        let written: BTreeSet<String> = names.into_iter().map(str::to_owned).collect();
        Self { folded: written.iter().map(|name| folded(name).collect()).collect(), written }
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.written.is_empty()
    }

    pub(crate) fn has(&self, name: &str) -> bool {
        self.folded.iter().any(|own| folded(name).eq(own.iter().copied()))
    }

    /// `json` must be valid. With `has_frame`, its outermost members are the runtime's own, and stay.
    pub(crate) fn remove_from(&self, json: String, has_frame: bool) -> String {
        if self.is_empty() {
            json
        } else {
            without_members(json, 1 + usize::from(has_frame), |name| self.has(name))
        }
    }
}

/// What a value of some schema can have, at any depth.
#[derive(Default)]
pub(crate) struct Vocabulary {
    pub properties: BTreeSet<String>,
    /// The texts of its enums.
    pub choices: BTreeSet<String>,
    /// Whether it can also have properties that the schema does not name.
    pub is_open: bool,
}

impl Document {
    /// With `has_frame`, the root's own properties are left out.
    pub(crate) fn vocabulary(mut self, has_frame: bool) -> Vocabulary {
        let mut found = Vocabulary::default();
        self.each_schema(has_frame, &mut |schema| {
            let Value::Object(schema) = schema else { return found.is_open |= *schema == true };
            found.properties.extend(entries(schema, "properties").map(|(name, _)| name.clone()));
            let choices = super::list(schema, "enum").iter().chain(schema.get("const"));
            found.choices.extend(choices.filter_map(Value::as_str).map(str::to_owned));
            let says_what_it_is = ["type", "$ref", "enum", "const", "allOf", "anyOf", "oneOf"];
            found.is_open |= !says_what_it_is.iter().any(|keyword| schema.contains_key(*keyword))
                || ["additionalProperties", "unevaluatedProperties", "patternProperties"]
                    .iter()
                    .any(|keyword| schema.get(*keyword).is_some_and(|others| *others != false));
        });
        found
    }

    /// Makes it the schema of what [`HiddenNames::remove_from`] leaves of a value.
    pub(crate) fn hide(&mut self, names: &HiddenNames, has_frame: bool) {
        let mut has_changed = false;
        self.each_schema(has_frame, &mut |schema| {
            has_changed |= schema.as_object_mut().is_some_and(|schema| hide_in(schema, names));
        });
        if !has_changed {
            return;
        }
        // What told two variants or two items apart may be gone.
        self.each_schema(false, &mut |schema| {
            let Value::Object(schema) = schema else { return };
            schema.retain(|keyword, _| keyword != "uniqueItems" && keyword != "dependentRequired");
            if !schema.contains_key("anyOf")
                && let Some(variants) = schema.remove("oneOf")
            {
                schema.insert("anyOf".to_owned(), variants);
            }
        });
        self.drop_unused_definitions();
    }

    fn drop_unused_definitions(&mut self) {
        let mut unused = std::mem::take(&mut self.definitions);
        let mut reached = vec![Value::from(self.root.clone())];
        while let Some(mut schema) = reached.pop() {
            visit(&mut schema, &mut |schema| {
                let name = schema["$ref"].as_str().map(definition_name);
                if let Some((name, definition)) = name.and_then(|name| unused.remove_entry(&name)) {
                    reached.push(definition.clone());
                    self.definitions.insert(name, definition);
                }
            });
        }
    }

    fn each_schema(&mut self, skips_root: bool, each: &mut dyn FnMut(&mut Value)) {
        let mut root = Value::from(std::mem::take(&mut self.root));
        if skips_root {
            visit_within(&mut root, each);
        } else {
            visit(&mut root, each);
        }
        self.root = super::object(root);
        self.definitions.values_mut().for_each(|definition| visit(definition, each));
    }
}

fn visit(schema: &mut Value, each: &mut dyn FnMut(&mut Value)) {
    each(schema);
    visit_within(schema, each);
}

fn visit_within(schema: &mut Value, each: &mut dyn FnMut(&mut Value)) {
    for (keyword, value) in schema.as_object_mut().into_iter().flatten() {
        match value {
            Value::Object(named) if NESTING_BY_NAME.contains(&&**keyword) => {
                named.values_mut().for_each(|inner| visit(inner, each));
            }
            _ if !NESTING.contains(&&**keyword) => {}
            Value::Array(all) => all.iter_mut().for_each(|inner| visit(inner, each)),
            inner => visit(inner, each),
        }
    }
}

/// Whether it had a property to remove.
fn hide_in(schema: &mut Map, names: &HiddenNames) -> bool {
    let has_one = entries(schema, "properties").any(|(name, _)| names.has(name));
    schema.remove("minProperties");
    for (keyword, value) in &mut *schema {
        match (keyword.as_str(), value) {
            ("properties", Value::Object(properties)) => properties.retain(|name, _| !names.has(name)),
            ("required" | ORDER, Value::Array(listed)) => {
                listed.retain(|name| !name.as_str().is_some_and(|name| names.has(name)));
            }
            ("const" | "default" | "enum" | "examples", value) => {
                *value = names.remove_from(value.to_string(), false).parse().unwrap_or_default();
            }
            _ => {}
        }
    }
    schema
        .retain(|keyword, value| keyword != "required" || value.as_array().is_none_or(|all| !all.is_empty()));
    has_one
}
