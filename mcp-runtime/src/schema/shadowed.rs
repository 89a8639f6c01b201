//! Finds where serde takes a value for an earlier variant of an untagged enum, and so drops some of its keys.
//!
//! serde takes the first variant that has its required fields, and passes over the keys that it does not know.
//! So in `Table { table } | Row { table, row }`, the first variant *shadows* the second: a request to delete one
//! row would delete the table. This file reads a value as serde does, and not as the schema does.

use std::cell::Cell;

use super::shape::{Alternative, Kind, List, Object, ShapeId, Shapes, Tag, Text};
use crate::json::{Node, Type};

/// The formats that `#[schemars(...)]` can put on a plain `String`, which serde then knows nothing of.
const FORMATS_OF_STRINGS: [&str; 5] = ["email", "uri", "ip", "ipv4", "ipv6"];

/// What serde makes of a value.
enum SerdeOutcome<'a> {
    Refuses,
    ReadsAll,
    Drops(Node<'a>),
}

/// Reads values, for a limited number of steps.
pub(crate) struct SerdeReader<'a> {
    shapes: &'a Shapes,
    steps_left: Cell<usize>,
}

impl<'a> SerdeReader<'a> {
    pub(crate) fn new(shapes: &'a Shapes, steps: usize) -> Self {
        Self { shapes, steps_left: Cell::new(steps) }
    }

    /// From then on, it finds nothing.
    pub(crate) fn is_out_of_steps(&self) -> bool {
        self.steps_left.get() == 0
    }

    /// `node` is a value of the `meant` alternative of a shape. If serde takes it for an earlier alternative and drops a
    /// key, this gives that alternative and the key.
    pub(crate) fn shadow<'n>(
        &self,
        id: ShapeId,
        meant: &Alternative,
        node: Node<'n>,
    ) -> Option<(&'a Alternative, Node<'n>)> {
        for earlier in
            self.shapes[id].alternatives.iter().take_while(|alternative| !std::ptr::eq(*alternative, meant))
        {
            match self.alternative(earlier, node) {
                SerdeOutcome::Refuses => {}
                SerdeOutcome::ReadsAll => return None,
                SerdeOutcome::Drops(key) => return Some((earlier, key)),
            }
        }
        None
    }

    fn spend(&self, steps: usize) -> bool {
        self.steps_left.set(self.steps_left.get().saturating_sub(steps));
        !self.is_out_of_steps()
    }

    fn shape<'n>(&self, id: ShapeId, node: Node<'n>) -> SerdeOutcome<'n> {
        let mut readings =
            self.shapes[id].alternatives.iter().map(|alternative| self.alternative(alternative, node));
        readings.find(|reading| !matches!(reading, SerdeOutcome::Refuses)).unwrap_or(SerdeOutcome::Refuses)
    }

    fn alternative<'n>(&self, alternative: &Alternative, node: Node<'n>) -> SerdeOutcome<'n> {
        if !alternative.takes(node.ty()) || !self.spend(1) {
            return SerdeOutcome::Refuses;
        }
        let takes = match &alternative.kind {
            Kind::Object(object) => return self.object(object, node),
            Kind::List(list) => return self.list(list, node),
            Kind::Any | Kind::Null | Kind::Bool | Kind::Number { .. } => true,
            Kind::Decimal(_) => node.string().is_none_or(|text| text.parse::<f64>().is_ok()),
            Kind::Integer { min, max } => node.text().parse().is_ok_and(|number: i128| {
                (number >= *min || !is_limit_of_a_type(*min)) && (number <= *max || !is_limit_of_a_type(*max))
            }),
            Kind::Text(text) => self.spend(node.text().len() / 16) && takes_text(alternative, text, node),
            Kind::Choice(choices) => match node.string() {
                Some(name) => {
                    choices.iter().any(|own| own == &*name) || alternative.facts.alias(&name).is_some()
                }
                None => !node.is_container() && node.text().parse().is_ok_and(|own| choices.contains(&own)),
            },
        };
        if takes { SerdeOutcome::ReadsAll } else { SerdeOutcome::Refuses }
    }

    fn list<'n>(&self, list: &List, node: Node<'n>) -> SerdeOutcome<'n> {
        // Only a tuple or an array has a length that serde knows of.
        if list.length.min == list.length.max
            && node.items().take(list.length.max + 1).count() != list.length.max
        {
            return SerdeOutcome::Refuses;
        }
        all(node.items().enumerate().map(|(index, item)| self.shape(list.at(index), item)))
    }

    fn object<'n>(&self, object: &Object, node: Node<'n>) -> SerdeOutcome<'n> {
        let property = |key: Node<'_>| object.named(&key.string()?);
        let value_of = |index: usize| {
            let mut members = node.members().take_while(|_| self.spend(1));
            members.find(|(key, _)| property(*key) == Some(index)).map(|(_, value)| value)
        };
        // These tell most variants apart, without a look into any value.
        if let Some(Tag::Value(index, _)) = object.tag
            && value_of(index).is_none_or(|tag| {
                matches!(self.shape(object.properties[index].shape, tag), SerdeOutcome::Refuses)
            })
        {
            return SerdeOutcome::Refuses;
        }
        let is_required =
            |index: &usize| object.properties[*index].required || object.facts.enforced.contains(index);
        if (0..object.properties.len()).filter(is_required).any(|index| value_of(index).is_none()) {
            return SerdeOutcome::Refuses;
        }
        all(node.members().map(|(key, value)| match (property(key), object.entries.first()) {
            (Some(index), _) => self.shape(object.properties[index].shape, value),
            (None, Some(&(_, shape))) => self.shape(shape, value),
            (None, None) if object.is_closed || object.facts.refuses_unknown_keys || !self.spend(1) => {
                SerdeOutcome::Refuses
            }
            (None, None) if value.ty() == Type::Null => SerdeOutcome::ReadsAll,
            (None, None) => SerdeOutcome::Drops(key),
        }))
    }
}

/// What serde makes of a container, given what it makes of each part.
fn all<'n>(parts: impl Iterator<Item = SerdeOutcome<'n>>) -> SerdeOutcome<'n> {
    let mut whole = SerdeOutcome::ReadsAll;
    for part in parts {
        match (part, &whole) {
            (SerdeOutcome::Refuses, _) => return SerdeOutcome::Refuses,
            (drops @ SerdeOutcome::Drops(_), SerdeOutcome::ReadsAll) => whole = drops,
            (SerdeOutcome::Drops(_) | SerdeOutcome::ReadsAll, _) => {}
        }
    }
    whole
}

/// Any other bound is the schema's own, which serde does not know.
fn is_limit_of_a_type(bound: i128) -> bool {
    let is_limit = |bits: u32| [-(1 << (bits - 1)), (1 << (bits - 1)) - 1, (1 << bits) - 1].contains(&bound);
    bound == 0 || [8, 16, 32, 64].into_iter().any(is_limit)
}

fn takes_text(alternative: &Alternative, text: &Text, node: Node<'_>) -> bool {
    let content = node.string().unwrap_or_default();
    let is_char = text.length.min == 1 && text.length.max == 1;
    let is_parsed = alternative.facts.parses_text
        || text.format.as_deref().is_some_and(|format| !FORMATS_OF_STRINGS.contains(&format));
    let has_format = || {
        text.format_rule
            .as_ref()
            .is_none_or(|rule| rule.check(&(*content).into(), content.len(), |_| true).is_ok())
    };
    (!is_char || content.chars().count() == 1) && (!is_parsed || has_format())
}

/// A variant that an earlier one shadows, in the words of a message.
#[cfg(feature = "cli")]
pub(crate) struct Shadowed {
    pub variant: String,
    pub earlier: String,
    pub key: String,
}

/// Every variant that is shadowed for a sample of it: with its required fields, or with one more.
#[cfg(feature = "cli")]
pub(crate) fn variants(shapes: &Shapes) -> Vec<Shadowed> {
    use crate::json::{Json, MAX_DEPTH};

    let reader = SerdeReader::new(shapes, 10_000_000);
    let mut found = Vec::new();
    for (id, shape) in shapes.all.iter().enumerate().filter(|(_, shape)| shape.may_shadow()) {
        for alternative in &shape.alternatives {
            found.extend(shapes.samples_of(alternative, 2).iter().find_map(|sample| {
                let json = Json::parse(sample, MAX_DEPTH).ok()?;
                let (earlier, key) = reader.shadow(id, alternative, json.root())?;
                Some(Shadowed {
                    variant: alternative.describe_variant(),
                    earlier: earlier.describe_variant(),
                    key: key.string()?.into(),
                })
            }));
        }
    }
    found
}

impl Alternative {
    pub(crate) fn describe_variant(&self) -> String {
        self.variant.as_ref().map_or_else(|| "a variant".to_owned(), |name| format!("the variant `{name}`"))
    }
}
