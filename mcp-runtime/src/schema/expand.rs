//! Rewrites one level of a schema as a list of plain alternatives.
//!
//! schemars says the same thing in many ways: `$ref` with siblings, `allOf`, `oneOf` beside
//! `properties`, a list of types. Everything else in the crate reads only the form made here, in
//! which each alternative has at most one `type` and none of those keywords.

use serde_json::{Value, json};

use super::marks::{LIST_NULL, NULL, ORDER, VARIANT};
use super::{Map, list, text};

/// Keywords that describe a value and do not constrain it.
pub(crate) const NOTES: &[&str] = &[
    "title",
    "description",
    "default",
    "examples",
    "deprecated",
    "readOnly",
    "writeOnly",
    "$comment",
    LIST_NULL,
    NULL,
    VARIANT,
];

/// Marks a string that holds a decimal number, and for which a JSON number will do.
pub(crate) const DECIMAL: &str = "x-decimal";

const MAX_ALTERNATIVES: usize = 4096;

/// One level of a schema, in its plain form.
#[derive(Default)]
pub(crate) struct Expanded {
    /// The [`NOTES`] that hold for all of the alternatives.
    pub notes: Map,
    /// None at all for a schema that accepts nothing.
    pub alternatives: Vec<Map>,
    /// The definitions that were followed.
    pub references: Vec<String>,
    /// How many untagged enums, one inside the other, the alternatives are the variants of.
    pub untagged_layers: usize,
}

pub(crate) fn expand(schema: &Value, definitions: &Map) -> Expanded {
    expand_within(schema, definitions, &mut Vec::new())
}

pub(crate) fn is_null(alternative: &Map) -> bool {
    text(alternative, "type") == Some("null")
}

fn expand_within(schema: &Value, definitions: &Map, open: &mut Vec<String>) -> Expanded {
    let Some(schema) = schema.as_object() else {
        let alternatives = if schema == false { Vec::new() } else { vec![Map::new()] };
        return Expanded { alternatives, ..Expanded::default() };
    };
    let mut notes = Map::new();
    let mut own = Map::new();
    for (key, value) in schema {
        match key.as_str() {
            "$ref" | "allOf" | "anyOf" | "oneOf" | "$schema" | "$defs" => None,
            "const" => own.insert("enum".into(), json!([value])),
            "unevaluatedProperties" => own.insert("additionalProperties".into(), value.clone()),
            note if NOTES.contains(&note) => notes.insert(key.clone(), value.clone()),
            _ => own.insert(key.clone(), value.clone()),
        };
    }
    let mut whole = Expanded { notes, alternatives: by_type(own), ..Expanded::default() };

    if let Some(reference) = text(schema, "$ref") {
        let name = definition_name(reference);
        // A type that is its own alternative adds nothing the second time round.
        let mut target = Expanded::default();
        if !open.contains(&name) {
            open.push(name.clone());
            let definition = definitions.get(&name).unwrap_or(&Value::Bool(true));
            target = expand_within(definition, definitions, open);
            // An enum with a unit variant can look like an `Option`, but an `Option` has no definition.
            target.untagged_layers = target.untagged_layers.max(definition.get("anyOf").is_some().into());
            open.pop();
        }
        target.references.push(name);
        whole.intersect(target);
    }
    for part in list(schema, "allOf") {
        whole.intersect(expand_within(part, definitions, open));
    }
    for key in ["oneOf", "anyOf"].into_iter().filter(|key| schema.contains_key(*key)) {
        let branches = list(schema, key).iter().map(|branch| expand_within(branch, definitions, open));
        let mut union = union(branches.collect());
        let is_option = matches!(list(schema, key), [_, last] if last["type"] == "null");
        union.untagged_layers += usize::from(key == "anyOf" && !is_option);
        whole.intersect(union);
    }
    whole
}

/// A reference is a JSON pointer in a URI fragment, so a name may be escaped twice over.
pub(crate) fn definition_name(reference: &str) -> String {
    let escaped = reference.rsplit('/').next().unwrap_or_default();
    percent_encoding::percent_decode_str(escaped).decode_utf8_lossy().replace("~1", "/").replace("~0", "~")
}

fn union(branches: Vec<Expanded>) -> Expanded {
    let real = branches.iter().filter(|branch| !branch.alternatives.iter().all(is_null)).count();
    let mut union = Expanded::default();
    for mut branch in branches {
        if real == 1 && !branch.alternatives.iter().all(is_null) {
            // An `Option` is described by what it holds.
            union.notes = branch.notes;
        } else {
            for alternative in &mut branch.alternatives {
                add_missing(alternative, &branch.notes);
            }
        }
        union.alternatives.extend(branch.alternatives);
        union.references.extend(branch.references);
        union.untagged_layers = union.untagged_layers.max(branch.untagged_layers);
    }
    union
}

/// Copies the keywords that `to` does not have yet.
pub(crate) fn add_missing(to: &mut Map, from: &Map) {
    for (key, value) in from {
        to.entry(key).or_insert_with(|| value.clone());
    }
}

impl Expanded {
    fn intersect(&mut self, other: Self) {
        add_missing(&mut self.notes, &other.notes);
        self.references.extend(other.references);
        self.untagged_layers = self.untagged_layers.max(other.untagged_layers);
        let pairs = self.alternatives.iter().flat_map(|a| other.alternatives.iter().map(move |b| (a, b)));
        self.alternatives = pairs.filter_map(|(a, b)| merge(a.clone(), b)).take(MAX_ALTERNATIVES).collect();
    }
}

/// One alternative for each of the schema's types. A decimal's two types become one.
fn by_type(mut schema: Map) -> Vec<Map> {
    let Some(Value::Array(mut types)) = schema.get("type").cloned() else { return vec![schema] };
    let has = |name: &str| types.iter().any(|ty| ty == name);
    if has("string")
        && has("number")
        && text(&schema, "pattern").is_some_and(|p| p.starts_with(r"^-?\d+(\.\d+)?"))
    {
        types.retain(|ty| ty != "number");
        schema.insert(DECIMAL.into(), true.into());
    }
    if let Some(Value::Array(choices)) = schema.get_mut("enum") {
        choices.retain(|choice| !choice.is_null());
    }
    let of_type = |ty: Value| {
        let mut alternative = if ty == "null" { Map::new() } else { schema.clone() };
        alternative.insert("type".into(), ty);
        alternative
    };
    types.into_iter().map(of_type).collect()
}

/// What both schemas accept; `None` when that is nothing.
pub(crate) fn merge(mut a: Map, b: &Map) -> Option<Map> {
    for (key, theirs) in b {
        let Some(ours) = a.get_mut(key).filter(|ours| *ours != theirs) else {
            a.insert(key.clone(), theirs.clone());
            continue;
        };
        let mine = ours.as_f64();
        let other = theirs.as_f64();
        match (key.as_str(), &mut *ours, theirs) {
            ("type", Value::String(a), Value::String(b)) => match (a.as_str(), b.as_str()) {
                ("number", "integer") | ("integer", "number") => "integer".clone_into(a),
                _ => return None,
            },
            ("properties", Value::Object(ours), Value::Object(theirs)) => {
                for (name, schema) in theirs {
                    let both = |own: &mut Value| *own = json!({ "allOf": [own.take(), schema] });
                    ours.entry(name).and_modify(both).or_insert_with(|| schema.clone());
                }
            }
            ("required" | ORDER, Value::Array(ours), Value::Array(theirs)) => {
                let new: Vec<Value> = theirs.iter().filter(|name| !ours.contains(name)).cloned().collect();
                ours.extend(new);
            }
            ("enum", Value::Array(ours), Value::Array(theirs)) => {
                ours.retain(|choice| theirs.contains(choice));
            }
            ("items" | "additionalProperties", ..) => *ours = json!({ "allOf": [ours.take(), theirs] }),
            ("minimum" | "exclusiveMinimum" | "minLength" | "minItems" | "minProperties", ..) => {
                if other > mine {
                    ours.clone_from(theirs);
                }
            }
            ("maximum" | "exclusiveMaximum" | "maxLength" | "maxItems" | "maxProperties", ..) => {
                if other < mine {
                    ours.clone_from(theirs);
                }
            }
            (note, ..) if NOTES.contains(&note) => {}
            // Two values that cannot be joined, such as two patterns. The second goes into an
            // `allOf`, which the general validator checks.
            _ => {
                let earlier = a.remove("allOf").unwrap_or_else(|| json!([true]));
                a.insert("allOf".into(), json!([{ "allOf": earlier }, { key: theirs }]));
            }
        }
    }
    if is_null(&a) {
        a.retain(|key, _| key == "type");
    }
    Some(a)
}
