//! JSON Schemas: built from a tool's types, compiled for checking, and rewritten for clients.
//!
//! All of it runs when a deployment is loaded. A call only reads the [`shape::Shapes`].
//!
//! 1. [`input`] and [`output`] ask schemars for the schemas of a tool's types, and join them into
//!    one [`Document`] each. `constraints` adds the rules of a parameter's attribute, and [`added`]
//!    and [`fields`] the arguments that the runtime itself takes.
//! 2. `learn` finds out what schemars does not write down, such as the order of fields, and notes
//!    it in the input's document as [`marks`].
//! 3. [`compile`] turns that document into shapes, which calls are checked against. The rare
//!    keywords are left to jsonschema, in [`rules`], and [`describe`] puts a shape into words. `probe`
//!    then tries the types themselves, and adds [`facts`] such as their aliases to the shapes.
//! 4. `edit` applies what the config says of the arguments, and [`hidden`] what it says of the result.
//!    [`portable`] rewrites a document with only what every client takes, and [`ordered`] writes a listing's text.
//! 5. [`compare`] finds what changed between two documents, for contracts.
//!
//! [`form`] is the exception: it writes the schema of a form when a method first asks with it.
//!
//! The steps read a schema through [`expand`], which gives schemars' many spellings one form.
//!
//! No mark may reach a client or a contract. And no result may depend on the order of a [`Map`],
//! because any crate in a user's build can change that order with `preserve_order`.

pub(crate) mod added;
pub(crate) mod compare;
pub(crate) mod compile;
mod constraints;
pub(crate) mod describe;
mod edit;
pub(crate) mod expand;
pub(crate) mod facts;
pub(crate) mod fields;
pub(crate) mod form;
pub(crate) mod hidden;
pub(crate) mod input;
mod learn;
pub(crate) mod marks;
pub(crate) mod ordered;
pub(crate) mod output;
pub(crate) mod portable;
mod probe;
pub(crate) mod rules;
mod sample;
pub(crate) mod shadowed;
pub(crate) mod shape;

/// A JSON object.
pub(crate) type Map = serde_json::Map<String, serde_json::Value>;

const DIALECT: &str = "https://json-schema.org/draft/2020-12/schema";

/// A schema as schemars writes it: a root, and the definitions that it refers to.
#[derive(Clone, Default, serde::Serialize, serde::Deserialize)]
pub(crate) struct Document {
    pub root: Map,
    pub definitions: Map,
}

/// A tool's schemas. `()`, `Content` and a type without a schema have none for their output.
#[derive(Default, serde::Serialize, serde::Deserialize)]
pub(crate) struct Schemas {
    pub input: Document,
    pub output: Option<Document>,
}

/// Whether a schema describes what a tool takes, or what it returns.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Side {
    Input,
    Output,
}

impl Document {
    /// The whole of it, as one JSON Schema 2020-12 value.
    pub(crate) fn full(&self) -> Map {
        let mut full = self.root.clone();
        full.insert("$schema".into(), DIALECT.into());
        if !self.definitions.is_empty() {
            full.insert("$defs".into(), self.definitions.clone().into());
        }
        full
    }
}

/// The object that a `json!({..})` makes; empty for the schema `true`.
pub(crate) fn object(value: serde_json::Value) -> Map {
    match value {
        serde_json::Value::Object(map) => map,
        _ => Map::new(),
    }
}

/// The object under `key`, as entries.
pub(crate) fn entries<'a>(
    schema: &'a Map,
    key: &str,
) -> impl Iterator<Item = (&'a String, &'a serde_json::Value)> + use<'a> {
    schema.get(key).and_then(|value| value.as_object()).into_iter().flatten()
}

/// The array under `key`, or nothing.
pub(crate) fn list<'a>(schema: &'a Map, key: &str) -> &'a [serde_json::Value] {
    schema.get(key).and_then(|value| value.as_array()).map_or(&[], Vec::as_slice)
}

/// The text under `key`.
pub(crate) fn text<'a>(schema: &'a Map, key: &str) -> Option<&'a str> {
    schema.get(key)?.as_str()
}

pub(crate) fn is_required(schema: &Map, property: &str) -> bool {
    list(schema, "required").iter().any(|name| name == property)
}
