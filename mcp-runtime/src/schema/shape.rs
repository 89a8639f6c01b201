//! An input schema in the form that arguments are checked against.

use std::collections::BTreeSet;

use serde_json::Value;

use super::facts::{ObjectFacts, ScalarFacts};
use super::marks::NullMeaning;
use super::rules::OtherRules;
use crate::json::Type;

/// An index into [`Shapes`], which is how a shape can hold itself.
pub(crate) type ShapeId = usize;

/// All the shapes of one tool's input.
#[expect(
    clippy::struct_excessive_bools,
    reason = "each is a fact of its own, which lets a call skip one walk"
)]
pub(crate) struct Shapes {
    pub all: Vec<Shape>,
    /// Whether serde buffers a value anywhere: for an untagged or a tagged enum, or a flattened field.
    pub has_buffers: bool,
    /// Whether one untagged enum can hold another, so that the tries of their variants multiply.
    pub has_nested_tries: bool,
    /// Whether any object has [droppable](ObjectFacts::droppable) properties. Probes find that out.
    pub has_optional_groups: bool,
    /// Whether an untagged variant anywhere could shadow another.
    pub may_shadow: bool,
    /// The names of the properties of all objects, if there is an untagged enum.
    pub property_names: BTreeSet<String>,
}

impl Shapes {
    /// The objects that the arguments can be. There are several if an enum is flattened into them.
    pub(crate) fn roots(&self) -> impl Iterator<Item = &Object> {
        self[Self::ROOT].objects()
    }

    /// The shape of the arguments object.
    pub(crate) const ROOT: ShapeId = 0;

    /// Whether there is a map or a `Value` anywhere.
    pub(crate) fn takes_any_key(&self) -> bool {
        self.all.iter().flat_map(|shape| &shape.alternatives).any(|alternative| match &alternative.kind {
            Kind::Object(object) => !object.entries.is_empty(),
            kind => matches!(kind, Kind::Any),
        })
    }

    pub(crate) fn new(all: Vec<Shape>) -> Self {
        let mut shapes = Self {
            may_shadow: all.iter().any(Shape::may_shadow),
            all,
            has_buffers: false,
            has_nested_tries: false,
            has_optional_groups: false,
            property_names: BTreeSet::new(),
        };
        if shapes.all.iter().any(|shape| shape.untagged_layers > 0) {
            let properties = shapes.all.iter().flat_map(Shape::objects).flat_map(|object| &object.properties);
            shapes.property_names = properties.map(|property| property.name.clone()).collect();
        }
        let buffers = |object: &Object| object.flattens || matches!(object.tag, Some(Tag::Value(..)));
        shapes.has_buffers =
            shapes.all.iter().any(|shape| shape.untagged_layers > 0 || shape.objects().any(buffers));
        let tries_containers = |shape: &Shape| shape.untagged_layers > 0 && shape.children().next().is_some();
        shapes.has_nested_tries = shapes
            .all
            .iter()
            .any(|shape| tries_containers(shape) && shapes.reach(shape.children(), tries_containers));
        shapes
    }

    /// Whether any of these shapes, or any shape inside them, passes the test.
    pub(crate) fn reach(
        &self,
        from: impl IntoIterator<Item = ShapeId>,
        test: impl Fn(&Shape) -> bool,
    ) -> bool {
        let mut is_seen = vec![false; self.all.len()];
        let mut waiting: Vec<ShapeId> = from.into_iter().collect();
        while let Some(id) = waiting.pop() {
            if !std::mem::replace(&mut is_seen[id], true) {
                if test(&self[id]) {
                    return true;
                }
                waiting.extend(self[id].children());
            }
        }
        false
    }
}

impl std::ops::Index<ShapeId> for Shapes {
    type Output = Shape;

    fn index(&self, id: ShapeId) -> &Shape {
        &self.all[id]
    }
}

/// The values that one place accepts: those of any of its alternatives.
#[derive(Default)]
pub(crate) struct Shape {
    pub alternatives: Vec<Alternative>,
    pub sensitive: bool,
    /// Whether this, or anything inside it, is sensitive.
    pub holds_sensitive: bool,
    pub example: Option<Value>,
    /// Of a property: the JSON of the default that its schema shows.
    pub default: Option<Box<str>>,
    /// Of a property: whether `null` gives the method what leaving it out gives.
    pub null_meaning: NullMeaning,
    /// How many untagged enums, one inside the other, the alternatives are the variants of.
    pub untagged_layers: usize,
}

/// One kind of value that a shape accepts, such as one variant of an enum.
pub(crate) struct Alternative {
    pub kind: Kind,
    /// Patterns and the rare keywords, left to a general validator.
    pub other_rules: Option<OtherRules>,
    pub facts: Box<ScalarFacts>,
    /// Its name in the code, if it is a variant of an untagged enum.
    pub variant: Option<Box<str>>,
}

/// What an alternative accepts.
pub(crate) enum Kind {
    Any,
    Null,
    Bool,
    Integer {
        min: i128,
        max: i128,
    },
    Number {
        bounds: Bounds,
        is_f32: bool,
    },
    /// A number in a string, so that it never passes through a float.
    Decimal(Bounds),
    Text(Text),
    Choice(Vec<Value>),
    List(List),
    Object(Object),
}

/// The range of a number.
#[derive(Clone, Copy)]
pub(crate) struct Bounds {
    pub min: std::ops::Bound<f64>,
    pub max: std::ops::Bound<f64>,
}

/// The range of a number of characters, items or keys, with both ends included.
#[derive(Clone, Copy)]
pub(crate) struct Count {
    pub min: usize,
    pub max: usize,
}

pub(crate) struct Text {
    pub length: Count,
    pub format: Option<String>,
    /// Checks the format. It passes all text if jsonschema does not know the format.
    pub format_rule: Option<OtherRules>,
    /// For messages. The alternative's other rules check it.
    pub pattern: Option<String>,
}

pub(crate) struct List {
    /// The parts of a tuple.
    pub prefix: Vec<ShapeId>,
    pub item: ShapeId,
    pub length: Count,
    pub unique: bool,
}

pub(crate) struct Object {
    /// Sorted by name.
    pub properties: Vec<Property>,
    /// The positions of the properties, in the order of their declaration.
    pub declared_order: Vec<usize>,
    /// The values of a map: under keys that match a pattern, or under any key.
    pub entries: Vec<(Option<KeyPattern>, ShapeId)>,
    pub size: Count,
    /// Whether the schema says that it takes no other keys.
    pub is_closed: bool,
    /// A map keyed by an enum: its "properties" are data, and are never respelled.
    pub is_map: bool,
    /// Whether it is a struct that is known to have a flattened field.
    pub flattens: bool,
    pub tag: Option<Tag>,
    pub facts: Box<ObjectFacts>,
}

pub(crate) struct KeyPattern {
    pub source: String,
    pub rule: OtherRules,
}

pub(crate) struct Property {
    pub name: String,
    /// The name without letter case and separators.
    pub folded: String,
    pub shape: ShapeId,
    pub required: bool,
}

/// What tells one variant of an enum from the others.
pub(crate) enum Tag {
    /// `{"type": "card", ...}`: the property, and its one value.
    Value(usize, String),
    /// `{"card": ...}`
    Key,
}

impl Shape {
    /// The shapes that are directly inside its alternatives.
    pub(crate) fn children(&self) -> impl Iterator<Item = ShapeId> {
        self.alternatives.iter().flat_map(Alternative::children)
    }

    /// Those of its alternatives that are structs or maps.
    pub(crate) fn objects(&self) -> impl Iterator<Item = &Object> {
        self.alternatives.iter().filter_map(|alternative| {
            if let Kind::Object(object) = &alternative.kind { Some(object) } else { None }
        })
    }

    /// Whether it takes text that is not parsed, so that `""` means itself. A date is not such text.
    pub(crate) fn is_free_text(&self) -> bool {
        self.alternatives.iter().any(|alternative| match &alternative.kind {
            Kind::Text(text) => text.format.is_none(),
            kind => matches!(kind, Kind::Any),
        })
    }

    /// Whether this text is one of its fixed choices.
    pub(crate) fn offers(&self, choice: &str) -> bool {
        self.alternatives.iter().any(
            |alternative| matches!(&alternative.kind, Kind::Choice(choices) if choices.iter().any(|own| own == choice)),
        )
    }

    /// Whether this text is an alias of one of its fixed choices.
    pub(crate) fn has_alias(&self, text: &str) -> bool {
        self.alternatives.iter().any(|alternative| alternative.facts.alias(text).is_some())
    }

    /// Whether it has two untagged variants that could take the same object or list.
    pub(crate) fn may_shadow(&self) -> bool {
        let is_container =
            |alternative: &&Alternative| matches!(alternative.kind, Kind::Object(_) | Kind::List(_));
        self.untagged_layers > 0 && self.alternatives.iter().filter(is_container).count() > 1
    }

    pub(crate) fn is_nullable(&self) -> bool {
        self.alternatives.iter().any(|alternative| matches!(alternative.kind, Kind::Null | Kind::Any))
    }
}

impl Alternative {
    /// Whether a value of this JSON type can fit the alternative as it is.
    pub(crate) fn takes(&self, ty: Type) -> bool {
        match self.kind {
            Kind::Any | Kind::Choice(_) => true,
            Kind::Null => ty == Type::Null,
            Kind::Bool => ty == Type::Bool,
            Kind::Integer { .. } | Kind::Number { .. } => ty == Type::Number,
            Kind::Decimal(_) => matches!(ty, Type::Number | Type::String),
            Kind::Text(_) => ty == Type::String,
            Kind::List(_) => ty == Type::Array,
            Kind::Object(_) => ty == Type::Object,
        }
    }

    pub(crate) fn children(&self) -> Vec<ShapeId> {
        match &self.kind {
            Kind::List(list) => [&list.prefix[..], &[list.item]].concat(),
            Kind::Object(object) => object
                .properties
                .iter()
                .map(|p| p.shape)
                .chain(object.entries.iter().map(|entry| entry.1))
                .collect(),
            Kind::Any
            | Kind::Null
            | Kind::Bool
            | Kind::Integer { .. }
            | Kind::Number { .. }
            | Kind::Decimal(_)
            | Kind::Text(_)
            | Kind::Choice(_) => Vec::new(),
        }
    }
}

impl Count {
    /// Whether it admits any count.
    pub(crate) fn is_free(self) -> bool {
        self.min == 0 && self.max == usize::MAX
    }

    pub(crate) fn admits(self, count: usize) -> bool {
        (self.min..=self.max).contains(&count)
    }
}

impl Bounds {
    pub(crate) fn admit(self, number: f64) -> bool {
        number.is_finite() && std::ops::RangeBounds::contains(&(self.min, self.max), &number)
    }
}

impl List {
    /// The shape of the item at this index.
    pub(crate) fn at(&self, index: usize) -> ShapeId {
        self.prefix.get(index).copied().unwrap_or(self.item)
    }
}

impl Object {
    pub(crate) fn position(&self, name: &str) -> Option<usize> {
        // Comparing lengths first makes a scan faster than a search, for a struct of usual size.
        if self.properties.len() <= 16 {
            return self.properties.iter().position(|property| property.name == name);
        }
        self.properties.binary_search_by(|property| property.name.as_str().cmp(name)).ok()
    }

    /// The property that has this name or alias. The aliases of an opaque property are not known.
    pub(crate) fn named(&self, key: &str) -> Option<usize> {
        self.position(key).or_else(|| self.facts.alias(key))
    }

    /// The shape of a map's value under this key, if the map takes the key.
    ///
    /// `pay` is asked before a pattern backtracks, as for [`OtherRules::check`].
    pub(crate) fn entry(&self, key: &str, pay: impl Fn(usize) -> bool) -> Option<ShapeId> {
        let matches = |pattern: &KeyPattern| pattern.rule.check(&key.into(), key.len(), &pay).is_ok();
        self.entries.iter().find(|(pattern, _)| pattern.as_ref().is_none_or(matches)).map(|(_, shape)| *shape)
    }

    /// Whether it is a map whose keys are integers.
    pub(crate) fn has_integer_keys(&self) -> bool {
        let mut patterns = self.entries.iter().filter_map(|(pattern, _)| pattern.as_ref());
        patterns.any(|pattern| matches!(pattern.source.as_str(), r"^\d+$" | r"^-?\d+$"))
    }
}

/// A name without letter case and separators, under which `maxRows` is `max_rows`.
pub(crate) fn fold(name: &str) -> String {
    folded(name).collect()
}

pub(crate) fn folded(name: &str) -> impl Iterator<Item = char> {
    // A sign is not a separator: `-price` is not `price`.
    let sign = name.starts_with('-').then_some('-');
    sign.into_iter()
        .chain(name.chars().filter(|c| !matches!(c, '_' | '-' | ' ')).flat_map(char::to_lowercase))
}
