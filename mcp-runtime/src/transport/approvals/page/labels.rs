//! The words that a schema has for a value, and for the values inside it.

use std::cell::{Cell, OnceCell};
use std::collections::HashMap;

use heck::ToSnakeCase;
use serde_json::{Value, json};

use crate::schema::expand::{Expanded, expand};
use crate::schema::{Map, entries, list, text};
use crate::transport::page::capitalized;

/// What is inside is worked out when it is first shown, and so once for all the items of a list.
pub(super) struct ValueLabels<'a> {
    definitions: &'a Map,
    schema: Expanded,
    is_described: Cell<bool>,
    properties: OnceCell<HashMap<String, ValueLabels<'a>>>,
    others: OnceCell<Box<ValueLabels<'a>>>,
}

impl<'a> ValueLabels<'a> {
    pub(super) fn new(schema: &Value, definitions: &'a Map) -> Self {
        let properties = OnceCell::new();
        let others = OnceCell::new();
        Self {
            definitions,
            schema: expand(schema, definitions),
            is_described: Cell::new(false),
            properties,
            others,
        }
    }

    /// Where variants differ, the words of one could mislead about another's value, so none are given.
    fn of_any(&self, schemas: &[&Value]) -> Self {
        match schemas {
            [first, rest @ ..] if rest.iter().all(|other| other == first) => {
                Self::new(first, self.definitions)
            }
            _ => Self::new(&json!({ "anyOf": schemas }), self.definitions),
        }
    }

    /// What to call the member with this key, and its own labels. The key of a map is data, and stays as it is.
    pub(super) fn member(&self, key: &str) -> (String, &Self) {
        let properties = self.properties.get_or_init(|| {
            let mut all: HashMap<&String, Vec<&Value>> = HashMap::new();
            for (name, schema) in self.schema.alternatives.iter().flat_map(|form| entries(form, "properties"))
            {
                all.entry(name).or_default().push(schema);
            }
            all.into_iter().map(|(name, schemas)| (name.clone(), self.of_any(&schemas))).collect()
        });
        match properties.get(key) {
            Some(own) => (text(&own.schema.notes, "title").map_or_else(|| in_words(key), str::to_owned), own),
            None => (key.to_owned(), self.items()),
        }
    }

    /// Those of a list's items, or of a map's values.
    pub(super) fn items(&self) -> &Self {
        self.others.get_or_init(|| {
            let forms = self.schema.alternatives.iter().filter(|form| !form.contains_key("prefixItems"));
            let inner: Vec<&Value> =
                forms.filter_map(|form| form.get("items").or(form.get("additionalProperties"))).collect();
            self.of_any(&inner).into()
        })
    }

    /// It is given once, so that the rows of a table do not repeat it.
    pub(super) fn take_description(&self) -> Option<&str> {
        text(&self.schema.notes, "description").filter(|_| !self.is_described.replace(true))
    }

    /// What the variant with this name means.
    pub(super) fn meaning_of(&self, choice: &str) -> Option<&str> {
        let variant = self.schema.alternatives.iter().find(|form| list(form, "enum") == [choice])?;
        text(variant, "title").or_else(|| text(variant, "description")).filter(|meaning| *meaning != choice)
    }
}

/// Such as "Unit price" for `unit_price` or `unitPrice`.
pub(super) fn in_words(name: &str) -> String {
    let is_identifier = name.starts_with(|c: char| c.is_ascii_alphabetic())
        && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    if is_identifier { capitalized(&name.to_snake_case().replace('_', " ")) } else { name.to_owned() }
}
