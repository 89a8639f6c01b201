//! An input schema in the form that arguments are checked against.

use jsonschema::Validator;
use serde_json::Value;

/// An index into [`Shapes`], which is how a shape can hold itself.
pub type ShapeId = usize;

pub struct Shapes(pub Vec<Shape>);

impl Shapes {
    pub const ROOT: ShapeId = 0;
}

impl std::ops::Index<ShapeId> for Shapes {
    type Output = Shape;

    fn index(&self, id: ShapeId) -> &Shape {
        &self.0[id]
    }
}

/// The values that one place accepts: those of any of its forms.
#[derive(Default)]
pub struct Shape {
    pub forms: Vec<Form>,
    pub sensitive: bool,
    /// Whether this, or anything inside it, is sensitive.
    pub holds_sensitive: bool,
    pub example: Option<Value>,
}

pub struct Form {
    pub kind: Kind,
    /// Patterns, formats and the rare keywords, left to a general validator.
    pub other_rules: Option<Box<Validator>>,
}

pub enum Kind {
    Any,
    Null,
    Bool,
    Integer { min: i128, max: i128 },
    Number(Bounds),
    Decimal(Bounds),
    Text(Text),
    Choice(Vec<Value>),
    List(List),
    Object(Object),
}

#[derive(Clone, Copy)]
pub struct Bounds {
    pub min: std::ops::Bound<f64>,
    pub max: std::ops::Bound<f64>,
}

#[derive(Clone, Copy)]
pub struct Count {
    pub min: usize,
    pub max: usize,
}

pub struct Text {
    pub length: Count,
    pub format: Option<String>,
    pub pattern: Option<String>,
}

pub struct List {
    /// The parts of a tuple.
    pub prefix: Vec<ShapeId>,
    pub item: ShapeId,
    pub length: Count,
    pub unique: bool,
}

pub struct Object {
    /// Sorted by name.
    pub properties: Vec<Property>,
    /// The values of a map: under keys that match a pattern, or under any key.
    pub entries: Vec<(Option<KeyPattern>, ShapeId)>,
    pub size: Count,
    /// A map keyed by an enum: its "properties" are data, and are never respelled.
    pub is_map: bool,
    pub tag: Option<Tag>,
}

pub struct KeyPattern {
    pub source: String,
    pub validator: Validator,
}

pub struct Property {
    pub name: String,
    /// The name without letter case and separators.
    pub folded: String,
    pub shape: ShapeId,
    pub required: bool,
}

/// What tells one variant of an enum from the others.
pub enum Tag {
    /// `{"type": "card", ...}`: the property, and its one value.
    Value(usize, String),
    /// `{"card": ...}`
    Key,
}

impl Shape {
    pub fn offers(&self, choice: &str) -> bool {
        self.forms.iter().any(
            |form| matches!(&form.kind, Kind::Choice(choices) if choices.iter().any(|own| own == choice)),
        )
    }

    pub fn is_nullable(&self) -> bool {
        self.forms.iter().any(|form| matches!(form.kind, Kind::Null | Kind::Any))
    }
}

impl Form {
    pub fn children(&self) -> Vec<ShapeId> {
        match &self.kind {
            Kind::List(list) => [&list.prefix[..], &[list.item]].concat(),
            Kind::Object(object) => object
                .properties
                .iter()
                .map(|p| p.shape)
                .chain(object.entries.iter().map(|entry| entry.1))
                .collect(),
            _ => Vec::new(),
        }
    }
}

impl Count {
    pub fn is_free(self) -> bool {
        self.min == 0 && self.max == usize::MAX
    }

    pub fn admits(self, count: usize) -> bool {
        (self.min..=self.max).contains(&count)
    }
}

impl Bounds {
    pub fn admit(self, number: f64) -> bool {
        number.is_finite() && std::ops::RangeBounds::contains(&(self.min, self.max), &number)
    }
}

impl List {
    pub fn at(&self, index: usize) -> ShapeId {
        self.prefix.get(index).copied().unwrap_or(self.item)
    }
}

impl Object {
    pub fn position(&self, name: &str) -> Option<usize> {
        // Comparing lengths first makes a scan faster than a search, for a struct of usual size.
        if self.properties.len() <= 16 {
            return self.properties.iter().position(|property| property.name == name);
        }
        self.properties.binary_search_by(|property| property.name.as_str().cmp(name)).ok()
    }

    /// The shape of a map's value under this key, if the map takes the key.
    pub fn entry(&self, key: &str) -> Option<ShapeId> {
        let takes =
            |pattern: &Option<KeyPattern>| pattern.as_ref().is_none_or(|p| p.validator.is_valid(&key.into()));
        self.entries.iter().find(|(pattern, _)| takes(pattern)).map(|(_, shape)| *shape)
    }
}

/// A name without letter case and separators, under which `maxRows` is `max_rows`.
pub fn fold(name: &str) -> String {
    // A sign is not a separator: `-price` is not `price`.
    let sign = if name.starts_with('-') { "-" } else { "" };
    sign.chars().chain(name.chars().filter(|c| !"_- ".contains(*c)).flat_map(char::to_lowercase)).collect()
}
