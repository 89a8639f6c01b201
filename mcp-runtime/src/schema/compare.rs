//! Finds the differences between two versions of a schema, and which way each one goes.

use std::collections::{BTreeSet, HashSet};

use serde_json::Value;

use super::compile::format_range;
use super::expand::{NOTES, expand, is_null};
use super::{Map, Side, entries, is_required, list, object, text};
use crate::text::listed;

/// Types that use each other many times over would repeat one difference without end.
const MAX_DIFFERENCES: usize = 1000;

const LOWER_BOUNDS: &[&str] = &["minimum", "exclusiveMinimum", "minLength", "minItems", "minProperties"];
const UPPER_BOUNDS: &[&str] = &["maximum", "exclusiveMaximum", "maxLength", "maxItems", "maxProperties"];
const RULES: &[&str] = &["pattern", "format", "multipleOf", "uniqueItems"];
/// Keywords that are compared by the values and the schemas that they hold, not by their text.
const STRUCTURE: &[&str] = &[
    "type",
    "enum",
    "properties",
    "required",
    "items",
    "prefixItems",
    "additionalProperties",
    "patternProperties",
];

/// What a difference does to the values that fit a schema.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum ChangeEffect {
    /// Fewer values fit.
    Narrowed,
    /// More values fit.
    Widened,
    /// What relied on the old schema fails, or it is not known that it does not.
    Breaking,
    Harmless,
    /// A value is no longer kept out of logs.
    Revealed,
}

/// One change, at a path such as `lines[].quantity`.
pub(crate) struct Difference {
    pub path: String,
    pub effect: ChangeEffect,
    pub what: String,
}

/// Compares two full schemas. The names of definitions do not count, only what they hold.
pub(crate) fn compare(old: &Map, new: &Map, side: Side) -> Vec<Difference> {
    let definitions = [old, new].map(|schema| object(schema.get("$defs").cloned().unwrap_or_default()));
    let mut comparer = Comparer { definitions, side, settled: HashSet::new(), found: Vec::new() };
    comparer.schemas(&old.clone().into(), &new.clone().into(), "", false);
    comparer.found
}

/// Whether two alternatives are versions of one.
type Likeness<'a> = &'a dyn Fn(&Map, &Map) -> bool;

struct Comparer {
    definitions: [Map; 2],
    side: Side,
    /// Pairs that are being compared further up, or that were found equal.
    settled: HashSet<String>,
    found: Vec<Difference>,
}

impl Comparer {
    fn note(&mut self, path: &str, effect: ChangeEffect, what: impl Into<String>) {
        self.found.push(Difference { path: path.to_owned(), effect, what: what.into() });
    }

    /// With `null_is_absent`, null is taken whatever the schema says.
    fn schemas(&mut self, old: &Value, new: &Value, path: &str, null_is_absent: bool) {
        let pair = format!("{old} {new} {null_is_absent}");
        let before = self.found.len();
        if before >= MAX_DIFFERENCES {
            self.found.truncate(MAX_DIFFERENCES);
            return self.note("", ChangeEffect::Breaking, "has more differences than are listed");
        }
        if !self.settled.insert(pair.clone()) {
            return;
        }
        let old = expand(old, &self.definitions[0]);
        let new = expand(new, &self.definitions[1]);
        self.notes(&old.notes, &new.notes, path);
        let joined = |all: Vec<Map>| {
            join_choices(all.into_iter().filter(|alternative| !(null_is_absent && is_null(alternative))))
        };
        self.alternatives(joined(old.alternatives), joined(new.alternatives), path);
        if self.found.len() > before {
            self.settled.remove(&pair);
        }
    }

    fn notes(&mut self, old: &Map, new: &Map, path: &str) {
        let given = |notes: &Map, key: &str| notes.get(key).filter(|note| !note.is_null()).cloned();
        for key in NOTES.iter().filter(|key| given(old, key) != given(new, key)) {
            match (*key, given(old, key), given(new, key)) {
                // A call that leaves the argument out now does something else.
                ("default", Some(from), to) if self.side == Side::Input => {
                    self.note(
                        path,
                        ChangeEffect::Breaking,
                        format!("its default changed from {from} to {}", shown(to.as_ref())),
                    );
                }
                ("writeOnly", Some(Value::Bool(true)), _) => {
                    self.note(path, ChangeEffect::Revealed, "is no longer sensitive");
                }
                ("writeOnly", ..) => self.note(path, ChangeEffect::Harmless, "is now sensitive"),
                _ => self.note(path, ChangeEffect::Harmless, format!("its {key} changed")),
            }
        }
    }

    fn alternatives(&mut self, mut old: Vec<Map>, mut new: Vec<Map>, path: &str) {
        let is_any = |alternatives: &[Map]| {
            alternatives.iter().any(|alternative| alternative.keys().all(|key| NOTES.contains(&key.as_str())))
        };
        match (is_any(&old), is_any(&new)) {
            (true, true) => return,
            (true, false) => return self.note(path, ChangeEffect::Narrowed, "can no longer be any value"),
            (false, true) => return self.note(path, ChangeEffect::Widened, "can now be any value"),
            (false, false) => {}
        }
        // The surest matches first, so that a new variant is not taken for a changed one.
        let lone = |alternative: &Map, alternatives: &[Map]| {
            alternatives.iter().filter(|other| family(other) == family(alternative)).count() == 1
        };
        let all_old = old.clone();
        let all_new = new.clone();
        let tests: [Likeness<'_>; 4] = [
            &|a, b| a == b,
            &|a, b| tag(a).is_some() && tag(a) == tag(b),
            &|a, b| family(a) == family(b) && tag(a).is_none() && tag(b).is_none() && keys(a) == keys(b),
            &|a, b| {
                family(a) == family(b)
                    && ((tag(a).is_none() && tag(b).is_none()) || (lone(a, &all_old) && lone(b, &all_new)))
            },
        ];
        for matches in tests {
            old.retain(|alternative| {
                let Some(at) = new.iter().position(|other| matches(alternative, other)) else { return true };
                self.alternative(alternative, &new.remove(at), path);
                false
            });
        }
        for (alternatives, effect, lead) in
            [(old, ChangeEffect::Narrowed, "can no longer be"), (new, ChangeEffect::Widened, "can now be")]
        {
            for alternative in alternatives {
                let name = tag(&alternative).map_or_else(
                    || format!("of type {}", text(&alternative, "type").unwrap_or("any")),
                    |tag| format!("the variant {tag}"),
                );
                self.note(
                    path,
                    effect,
                    format!("{lead} {}", if is_null(&alternative) { "null" } else { &name }),
                );
            }
        }
    }

    fn alternative(&mut self, old: &Map, new: &Map, path: &str) {
        self.notes(old, new, path);
        match (text(old, "type"), text(new, "type")) {
            (Some("integer"), Some("number")) => {
                self.note(path, ChangeEffect::Widened, "can now be a fraction");
            }
            (Some("number"), Some("integer")) => {
                self.note(path, ChangeEffect::Narrowed, "must now be an integer");
            }
            _ => {}
        }
        self.choices(old, new, path);
        self.constraints(&explicit(old), &explicit(new), path);
        self.properties(old, new, path);

        let parts = list(old, "prefixItems");
        let new_parts = list(new, "prefixItems");
        if parts.len() != new_parts.len() {
            self.note(
                path,
                ChangeEffect::Breaking,
                format!("has {} fixed parts, and had {}", new_parts.len(), parts.len()),
            );
        }
        for (index, (part, new_part)) in parts.iter().zip(new_parts).enumerate() {
            self.schemas(part, new_part, &format!("{path}[{index}]"), false);
        }
        let items = |alternative: &Map| alternative.get("items").cloned().unwrap_or(Value::Bool(true));
        self.schemas(&items(old), &items(new), &format!("{path}[]"), false);

        let values = map_values(old);
        let new_values = map_values(new);
        for (keys, value) in &values {
            match new_values.iter().find(|(new_keys, _)| new_keys == keys) {
                Some((_, new_value)) => self.schemas(value, new_value, &format!("{path}[*]"), false),
                None => {
                    self.note(path, ChangeEffect::Breaking, format!("no longer has entries under {keys}"));
                }
            }
        }
        for (keys, _) in
            new_values.iter().filter(|(keys, _)| !values.iter().any(|(old_keys, _)| old_keys == keys))
        {
            self.note(path, ChangeEffect::Widened, format!("can now have entries under {keys}"));
        }
    }

    fn choices(&mut self, old: &Map, new: &Map, path: &str) {
        match (old.contains_key("enum"), new.contains_key("enum")) {
            (false, true) => {
                self.note(
                    path,
                    ChangeEffect::Narrowed,
                    format!("must now be one of {}", listed(list(new, "enum"))),
                );
            }
            (true, false) => self.note(path, ChangeEffect::Widened, "is no longer one of a fixed set"),
            _ => {
                for (from, to, effect, lead) in [
                    (old, new, ChangeEffect::Narrowed, "can no longer be"),
                    (new, old, ChangeEffect::Widened, "can now be"),
                ] {
                    let only: Vec<&Value> = list(from, "enum")
                        .iter()
                        .filter(|choice| !list(to, "enum").contains(choice))
                        .collect();
                    if !only.is_empty() {
                        self.note(path, effect, format!("{lead} {}", listed(only)));
                    }
                }
            }
        }
    }

    fn constraints(&mut self, old: &Map, new: &Map, path: &str) {
        let keys: BTreeSet<&str> = old.keys().chain(new.keys()).map(String::as_str).collect();
        for key in keys
            .into_iter()
            .filter(|key| !NOTES.contains(key) && !STRUCTURE.contains(key) && old.get(*key) != new.get(*key))
        {
            let from = old.get(key);
            let to = new.get(key);
            let is_bound = LOWER_BOUNDS.contains(&key) || UPPER_BOUNDS.contains(&key);
            let effect = match (from, to) {
                _ if !is_bound && !RULES.contains(&key) => ChangeEffect::Breaking,
                (None, _) => ChangeEffect::Narrowed,
                (_, None) => ChangeEffect::Widened,
                (Some(from), Some(to)) if is_bound && order(from) == order(to) => continue,
                (Some(from), Some(to))
                    if is_bound && (order(to) > order(from)) == LOWER_BOUNDS.contains(&key) =>
                {
                    ChangeEffect::Narrowed
                }
                _ if is_bound => ChangeEffect::Widened,
                _ => ChangeEffect::Breaking,
            };
            self.note(path, effect, format!("its {key} changed from {} to {}", shown(from), shown(to)));
        }
    }

    fn properties(&mut self, old: &Map, new: &Map, path: &str) {
        let is_input = self.side == Side::Input;
        for name in keys(old).union(&keys(new)) {
            let path = &if path.is_empty() { (*name).to_owned() } else { format!("{path}.{name}") };
            let was_required = is_required(old, name);
            let required = is_required(new, name);
            match [old, new].map(|alternative| alternative.get("properties").and_then(|all| all.get(*name))) {
                [Some(from), Some(to)] => {
                    match (was_required, required) {
                        (false, true) => self.note(path, ChangeEffect::Narrowed, "is now required"),
                        (true, false) => self.note(path, ChangeEffect::Widened, "is now optional"),
                        _ => {}
                    }
                    self.schemas(from, to, path, is_input && !required);
                }
                [Some(_), None] => self.note(path, ChangeEffect::Breaking, "was removed"),
                _ if required && is_input => self.note(path, ChangeEffect::Breaking, "is new, and required"),
                _ => self.note(path, ChangeEffect::Harmless, "is new"),
            }
        }
    }
}

fn shown(value: Option<&Value>) -> String {
    value.map_or_else(|| "none".to_owned(), ToString::to_string)
}

/// A key that orders bounds. Its second part tells apart large integers that round to one float.
fn order(bound: &Value) -> (Option<f64>, i128) {
    let whole = bound.as_number().and_then(serde_json::Number::as_i128);
    (bound.as_f64(), whole.filter(|whole| whole.unsigned_abs() > 1 << 53).unwrap_or_default())
}

/// The alternative with a number's `format` replaced by the range that the format stands for.
fn explicit(alternative: &Map) -> Map {
    let mut explicit = alternative.clone();
    if family(alternative) == "number" {
        let (min, max) = format_range(alternative);
        for (key, bound) in [("minimum", min), ("maximum", max)] {
            if let Some(bound) = serde_json::Number::from_i128(bound) {
                explicit.entry(key).or_insert(bound.into());
            }
        }
        if explicit.remove("format").is_some_and(|format| format == "float") {
            explicit.entry("maximum").or_insert(f32::MAX.into());
        }
    }
    explicit.retain(|key, value| !(LOWER_BOUNDS[2..].contains(&key.as_str()) && *value == 0));
    explicit
}

fn family(alternative: &Map) -> &str {
    text(alternative, "type").map_or("any", |ty| if ty == "integer" { "number" } else { ty })
}

fn keys(alternative: &Map) -> BTreeSet<&str> {
    entries(alternative, "properties").map(|(name, _)| name.as_str()).collect()
}

/// What names a variant: its tag's value, or its only key.
fn tag(alternative: &Map) -> Option<String> {
    let constant = entries(alternative, "properties")
        .find_map(|(name, property)| Some(format!("{name} = {}", property.get("const")?)));
    let is_closed = alternative.get("additionalProperties") == Some(&Value::Bool(false));
    constant.or_else(|| match list(alternative, "required") {
        [only] if is_closed && keys(alternative).len() == 1 => Some(only.to_string()),
        _ => None,
    })
}

fn map_values(alternative: &Map) -> Vec<(String, &Value)> {
    let any = alternative
        .get("additionalProperties")
        .filter(|value| **value != false)
        .map(|value| ("any key".to_owned(), value));
    any.into_iter()
        .chain(
            entries(alternative, "patternProperties")
                .map(|(pattern, value)| (format!("keys that match {pattern}"), value)),
        )
        .collect()
}

/// A variant that gains a doc comment becomes an alternative of its own, which is no change.
fn join_choices(alternatives: impl Iterator<Item = Map>) -> Vec<Map> {
    let mut joined: Vec<Map> = Vec::new();
    for mut alternative in alternatives {
        if alternative.contains_key("enum") {
            alternative.retain(|key, _| !NOTES.contains(&key.as_str()));
            let earlier = joined
                .iter_mut()
                .filter(|other| family(other) == family(&alternative))
                .find_map(|other| other.get_mut("enum")?.as_array_mut());
            if let Some(choices) = earlier {
                choices.extend_from_slice(list(&alternative, "enum"));
                continue;
            }
        }
        joined.push(alternative);
    }
    joined
}
