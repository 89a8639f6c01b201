//! Compiles an input schema into [`Shapes`].

use std::collections::HashMap;
use std::ops::Bound;

use serde_json::{Value, json};

use super::expand::{DECIMAL, expand};
use super::marks::{FLATTENS, NullMeaning, VARIANT, property_order};
use super::rules::OtherRules;
use super::shape::{
    Alternative, Bounds, Count, KeyPattern, Kind, List, Object, Property, Shape, ShapeId, Shapes, Tag, Text,
    fold,
};
use super::{Document, Map, entries, is_required, list, text};

/// What the checker leaves to jsonschema.
const OTHER_RULES: &[&str] = &[
    "pattern",
    "multipleOf",
    "uniqueItems",
    "contains",
    "minContains",
    "maxContains",
    "not",
    "if",
    "then",
    "else",
    "dependentRequired",
    "dependentSchemas",
    "propertyNames",
    "allOf",
];

/// Fails with the reason when a pattern, or another keyword, is not valid.
pub(crate) fn compile(document: &Document) -> Result<Shapes, String> {
    let mut compiler =
        Compiler { definitions: &document.definitions, known: HashMap::new(), shapes: Vec::new() };
    compiler.shape(&document.root.clone().into())?;
    let mut shapes = compiler.shapes;
    // Shapes form cycles, so this spreads outwards until nothing changes.
    while let Some(id) = (0..shapes.len()).rev().find(|&id| {
        !shapes[id].holds_sensitive && shapes[id].children().any(|child| shapes[child].holds_sensitive)
    }) {
        shapes[id].holds_sensitive = true;
    }
    shapes.shrink_to_fit();
    Ok(Shapes::new(shapes))
}

struct Compiler<'a> {
    definitions: &'a Map,
    /// By the schema's text: a recursive type comes back to a text that was seen. Only a shape that has
    /// properties stays here once it is compiled, as a `Url` and a `String` can have one schema and
    /// other facts.
    known: HashMap<String, ShapeId>,
    shapes: Vec<Shape>,
}

impl Compiler<'_> {
    fn shape(&mut self, schema: &Value) -> Result<ShapeId, String> {
        let next = self.shapes.len();
        let key = schema.to_string();
        let id = *self.known.entry(key.clone()).or_insert(next);
        if id != next {
            return Ok(id);
        }
        self.shapes.push(Shape::default());
        let expanded = expand(schema, self.definitions);
        let named = id == Shapes::ROOT || !expanded.references.is_empty();
        let mut alternatives: Vec<Alternative> = Vec::new();
        for alternative in &expanded.alternatives {
            let kind = self.kind(alternative, named)?;
            // All choices go into one list. Otherwise two variants could each claim a respelled value.
            let earlier = alternatives.iter_mut().find_map(|alternative| match &mut alternative.kind {
                Kind::Choice(choices) => Some(choices),
                _ => None,
            });
            match (kind, earlier) {
                (Kind::Choice(more), Some(choices)) => choices.extend(more),
                (kind, _) => alternatives.push(Alternative {
                    other_rules: self.other_rules(alternative, &kind)?,
                    kind,
                    facts: Box::default(),
                    variant: text(alternative, VARIANT).map(Box::from),
                }),
            }
        }
        alternatives.shrink_to_fit();
        let is_secret = |notes: &Map| notes.get("writeOnly") == Some(&Value::Bool(true));
        let sensitive = is_secret(&expanded.notes) || expanded.alternatives.iter().any(is_secret);
        self.shapes[id] = Shape {
            alternatives,
            sensitive,
            holds_sensitive: sensitive,
            example: list(&expanded.notes, "examples").first().cloned(),
            default: expanded.notes.get("default").map(|default| default.to_string().into()),
            null_meaning: NullMeaning::of(&expanded.notes),
            untagged_layers: expanded.untagged_layers,
        };
        if self.shapes[id].objects().all(|object| object.properties.is_empty()) {
            self.known.remove(&key);
        }
        Ok(id)
    }

    /// `named` says that the schema is the root or a definition, as that of a struct is.
    fn kind(&mut self, schema: &Map, named: bool) -> Result<Kind, String> {
        if schema.contains_key("enum") {
            return Ok(Kind::Choice(list(schema, "enum").to_vec()));
        }
        let implied = schema.contains_key("properties").then_some("object");
        Ok(match text(schema, "type").or(implied) {
            Some("null") => Kind::Null,
            Some("boolean") => Kind::Bool,
            Some("integer") => integer(schema),
            Some("number") => {
                Kind::Number { bounds: bounds(schema), is_f32: text(schema, "format") == Some("float") }
            }
            Some("string") if schema.contains_key(DECIMAL) => Kind::Decimal(bounds(schema)),
            Some("string") => Kind::Text(Text {
                length: count(schema, "Length"),
                format: text(schema, "format").map(str::to_owned),
                format_rule: text(schema, "format")
                    .map(|format| self.single_rule("format", format))
                    .transpose()?,
                pattern: text(schema, "pattern").map(str::to_owned),
            }),
            Some("array") => Kind::List(List {
                prefix: list(schema, "prefixItems")
                    .iter()
                    .map(|part| self.shape(part))
                    .collect::<Result<_, _>>()?,
                item: self.shape(schema.get("items").unwrap_or(&Value::Bool(true)))?,
                length: count(schema, "Items"),
                unique: schema.get("uniqueItems") == Some(&Value::Bool(true)),
            }),
            Some("object") => Kind::Object(self.object(schema, named)?),
            _ => Kind::Any,
        })
    }

    fn object(&mut self, schema: &Map, named: bool) -> Result<Object, String> {
        let mut properties = Vec::new();
        for (name, property) in entries(schema, "properties") {
            let shape = self.shape(property)?;
            let required = is_required(schema, name);
            properties.push(Property { name: name.clone(), folded: fold(name), shape, required });
        }
        properties.sort_by(|a, b| a.name.cmp(&b.name));

        let mut map = Vec::new();
        for (source, value) in entries(schema, "patternProperties") {
            let rule = self.single_rule("pattern", source)?;
            map.push((Some(KeyPattern { source: source.clone(), rule }), self.shape(value)?));
        }
        // A struct's schema allows other keys only because serde would drop them, and we do not.
        let free = (!schema.contains_key("properties") && map.is_empty()).then_some(&Value::Bool(true));
        let others = schema.get("additionalProperties").or(free);
        if let Some(value) = others.filter(|value| !expand(value, self.definitions).alternatives.is_empty()) {
            map.push((None, self.shape(value)?));
        }

        let closed = others.is_some() && map.is_empty();
        let constant = |(index, property): (usize, &Property)| match &self.shapes[property.shape].alternatives
            [..]
        {
            [Alternative { kind: Kind::Choice(choices), .. }] if property.required && choices.len() == 1 => {
                Some(Tag::Value(index, choices[0].as_str()?.to_owned()))
            }
            _ => None,
        };
        let single = matches!(&properties[..], [only] if only.required && closed);
        let tag = properties.iter().enumerate().find_map(constant).or(single.then_some(Tag::Key));
        // A map whose keys are an enum looks like a struct, but schemars gives it no definition.
        let is_map = closed && !named && !schema.contains_key("required");
        let position = |name: &str| properties.iter().position(|property| property.name == name);
        Ok(Object {
            declared_order: property_order(schema).into_iter().filter_map(position).collect(),
            properties,
            entries: map,
            size: count(schema, "Properties"),
            is_closed: closed,
            is_map,
            flattens: schema.contains_key(FLATTENS),
            tag,
            facts: Box::default(),
        })
    }

    /// The keywords of `schema` that its kind does not stand for.
    fn other_rules(&self, schema: &Map, kind: &Kind) -> Result<Option<OtherRules>, String> {
        let mut rules = schema.clone();
        rules.retain(|key, _| match (key.as_str(), kind) {
            ("pattern", Kind::Decimal(_)) | ("uniqueItems", Kind::List(_)) | (DECIMAL, _) => false,
            (key, Kind::Any) => !super::expand::NOTES.contains(&key),
            (key, _) => OTHER_RULES.contains(&key),
        });
        (!rules.is_empty()).then(|| OtherRules::new(rules, self.definitions)).transpose()
    }

    fn single_rule(&self, keyword: &str, value: &str) -> Result<OtherRules, String> {
        OtherRules::new(super::object(json!({ keyword: value })), self.definitions)
    }
}

/// The range of `min{what}` and `max{what}`, where `what` is `Length`, `Items` or `Properties`.
fn count(schema: &Map, what: &str) -> Count {
    let read = |end: &str| usize::try_from(schema.get(&format!("{end}{what}"))?.as_u64()?).ok();
    Count { min: read("min").unwrap_or(0), max: read("max").unwrap_or(usize::MAX) }
}

fn bounds(schema: &Map) -> Bounds {
    let read = |key: &str| schema.get(key).and_then(Value::as_f64);
    // serde turns a number that is too large for an `f32` into infinity.
    let largest = (text(schema, "format") == Some("float")).then_some(f64::from(f32::MAX));
    let bound = |open: Option<f64>, closed: Option<f64>, sign: f64| match (
        open,
        closed.or(largest.map(|l| -sign * l)),
    ) {
        (Some(open), closed) if closed.is_none_or(|closed| sign * open >= sign * closed) => {
            Bound::Excluded(open)
        }
        (_, closed) => closed.map_or(Bound::Unbounded, Bound::Included),
    };
    Bounds {
        min: bound(read("exclusiveMinimum"), read("minimum"), 1.0),
        max: bound(read("exclusiveMaximum"), read("maximum"), -1.0),
    }
}

/// The range that an integer's `format` stands for, where schemars does not write it out.
pub(crate) fn format_range(schema: &Map) -> (i128, i128) {
    match text(schema, "format") {
        Some("int32") => (i32::MIN.into(), i32::MAX.into()),
        Some("uint32") => (0, u32::MAX.into()),
        Some("int64" | "int") => (i64::MIN.into(), i64::MAX.into()),
        Some("uint64" | "uint") => (0, u64::MAX.into()),
        _ => (i128::MIN, i128::MAX),
    }
}

fn integer(schema: &Map) -> Kind {
    #[expect(clippy::cast_possible_truncation, reason = "the number is whole, and the cast saturates")]
    let read = |key: &str, round: fn(f64) -> f64| {
        let number = schema.get(key)?.as_number()?;
        number.as_i128().or_else(|| Some(round(number.as_f64()?) as i128))
    };
    let (min, max) = format_range(schema);
    let lows =
        [read("minimum", f64::ceil), read("exclusiveMinimum", f64::floor).map(|n| n.saturating_add(1))];
    let highs =
        [read("maximum", f64::floor), read("exclusiveMaximum", f64::ceil).map(|n| n.saturating_sub(1))];
    Kind::Integer {
        min: lows.into_iter().flatten().fold(min, i128::max),
        max: highs.into_iter().flatten().fold(max, i128::min),
    }
}
