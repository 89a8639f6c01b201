//! Gathers the named types of many schemas under `components`.
//!
//! Each schema has its own `$defs`, and one name can stand for several types: in two modules, or as a type is
//! read and as it is written. So two definitions share a component only if all that they refer to is equal too.

use std::collections::{BTreeMap, HashMap, HashSet};

use serde_json::{Value, json};

use super::generators::respell;
use crate::schema::expand::{add_missing, definition_name, expand};
use crate::schema::{Map, Side, object, text};

const REF_PREFIX: &str = "#/components/schemas/";

pub(super) struct Components {
    schemas: Map,
    /// The name of each component, by the text of its definition and of all that this refers to.
    names: HashMap<String, String>,
    /// The components that were made for a result.
    of_results: HashSet<String>,
}

impl Components {
    /// `own` has the runtime's schemas, whose names no type of the application's then gets.
    pub(super) fn new(own: Value) -> Self {
        Self { schemas: object(own), names: HashMap::new(), of_results: HashSet::new() }
    }

    pub(super) fn into_schemas(self) -> Map {
        self.schemas
    }

    /// Makes `schema` fit for the document: its references lead to components, which are added from `definitions`.
    pub(super) fn adopt(&mut self, mut schema: Value, definitions: &Map, side: Side) -> Value {
        each_schema(&mut schema, &mut |part| {
            respell(part);
            if let Some(name) = referred_name(part) {
                let definition = definitions.get(&name).unwrap_or(&Value::Bool(true));
                part["$ref"] = self.add(&name, definition, definitions, side)["$ref"].take();
            }
        });
        schema
    }

    /// Gives a reference to the component with this definition, which is called `name` unless another is.
    pub(super) fn add(&mut self, name: &str, definition: &Value, definitions: &Map, side: Side) -> Value {
        let definition = plain(definition, definitions);
        let mut identity = json!([name, definition, reached_from(&definition, definitions)]);
        identity.sort_all_objects();
        let identity = identity.to_string();
        if let Some(known) = self.names.get(&identity) {
            return reference_to(known);
        }
        let free = self.free_name(name, side);
        // The name is taken before the definition is adopted, as a type can hold itself.
        self.names.insert(identity, free.clone());
        self.schemas.insert(free.clone(), Value::Null);
        self.of_results.extend((side == Side::Output).then(|| free.clone()));
        let adopted = self.adopt(definition, definitions, side);
        self.schemas.insert(free.clone(), adopted);
        reference_to(&free)
    }

    fn free_name(&self, name: &str, side: Side) -> String {
        let mut wanted = name.replace(|c: char| !c.is_ascii_alphanumeric() && !"._-".contains(c), "_");
        if side == Side::Input && self.of_results.contains(&wanted) {
            wanted.push_str("Input");
        }
        let mut free = wanted.clone();
        let mut number = 1;
        while self.schemas.contains_key(&free) {
            number += 1;
            free = format!("{wanted}{number}");
        }
        free
    }
}

pub(super) fn reference_to(component: &str) -> Value {
    json!({ "$ref": format!("{REF_PREFIX}{component}") })
}

/// The name of the definition that this schema refers to.
pub(super) fn referred_name(schema: &Value) -> Option<String> {
    schema["$ref"].as_str().filter(|reference| reference.starts_with("#/$defs/")).map(definition_name)
}

/// A struct's definition as the root of a result has it, so that the two are equal.
fn plain(definition: &Value, definitions: &Map) -> Value {
    let mut expanded = expand(definition, definitions);
    match &mut expanded.alternatives[..] {
        [only] if text(only, "type") == Some("object") => {
            add_missing(only, &expanded.notes);
            only.entry("properties").or_insert_with(|| json!({}));
            std::mem::take(only).into()
        }
        _ => definition.clone(),
    }
}

/// All the definitions that this schema leads to.
fn reached_from(schema: &Value, definitions: &Map) -> BTreeMap<String, Value> {
    let mut reached = BTreeMap::new();
    let mut waiting = vec![schema.clone()];
    while let Some(mut schema) = waiting.pop() {
        each_schema(&mut schema, &mut |part| {
            if let Some(name) = referred_name(part).filter(|name| !reached.contains_key(name))
                && let Some(definition) = definitions.get(&name)
            {
                waiting.push(definition.clone());
                reached.insert(name, definition.clone());
            }
        });
    }
    reached
}

/// Visits a schema, and then each inside it. A value such as that of `default` is no schema.
fn each_schema(schema: &mut Value, visit: &mut dyn FnMut(&mut Value)) {
    visit(schema);
    for (keyword, value) in schema.as_object_mut().into_iter().flatten() {
        match (keyword.as_str(), value) {
            ("allOf" | "anyOf" | "oneOf" | "prefixItems", Value::Array(parts)) => {
                for part in parts {
                    each_schema(part, visit);
                }
            }
            ("properties" | "patternProperties" | "dependentSchemas" | "$defs", Value::Object(parts)) => {
                parts.values_mut().for_each(|part| each_schema(part, visit));
            }
            // Generators read a boolean under the first two as a switch.
            ("additionalProperties" | "unevaluatedProperties", part @ Value::Object(_))
            | (
                "items" | "unevaluatedItems" | "contains" | "propertyNames" | "contentSchema" | "not" | "if"
                | "then" | "else",
                part,
            ) => each_schema(part, visit),
            _ => {}
        }
    }
}
