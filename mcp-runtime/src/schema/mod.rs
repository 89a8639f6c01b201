//! JSON Schemas: built from a tool's types, compiled for checking, and rewritten for clients.

pub mod compare;
pub mod compile;
pub mod describe;
pub mod expand;
pub mod fields;
pub mod input;
pub mod output;
pub mod portable;
pub mod shape;

/// A JSON object.
pub type Map = serde_json::Map<String, serde_json::Value>;

const DIALECT: &str = "https://json-schema.org/draft/2020-12/schema";

/// A schema as schemars writes it: a root, and the definitions that it refers to.
#[derive(Clone, Default, serde::Serialize, serde::Deserialize)]
pub struct Document {
    pub root: Map,
    pub definitions: Map,
}

/// A tool's schemas. `()` and `Content` have none for their output.
#[derive(Default, serde::Serialize, serde::Deserialize)]
pub struct Schemas {
    pub input: Document,
    pub output: Option<Document>,
}

impl Document {
    /// The whole of it, as one JSON Schema 2020-12 value.
    pub fn full(&self) -> Map {
        let mut full = self.root.clone();
        full.insert("$schema".into(), DIALECT.into());
        if !self.definitions.is_empty() {
            full.insert("$defs".into(), self.definitions.clone().into());
        }
        full
    }
}

/// The object that a `json!({..})` makes; empty for the schema `true`.
pub fn object(value: serde_json::Value) -> Map {
    match value {
        serde_json::Value::Object(map) => map,
        _ => Map::new(),
    }
}

/// The object under `key`, as entries.
pub fn entries<'a>(
    schema: &'a Map,
    key: &str,
) -> impl Iterator<Item = (&'a String, &'a serde_json::Value)> + use<'a> {
    schema.get(key).and_then(|value| value.as_object()).into_iter().flatten()
}

/// The array under `key`, or nothing.
pub fn list<'a>(schema: &'a Map, key: &str) -> &'a [serde_json::Value] {
    schema.get(key).and_then(|value| value.as_array()).map_or(&[], Vec::as_slice)
}

/// The text under `key`.
pub fn text<'a>(schema: &'a Map, key: &str) -> Option<&'a str> {
    schema.get(key)?.as_str()
}

pub fn is_required(schema: &Map, property: &str) -> bool {
    list(schema, "required").iter().any(|name| name == property)
}
