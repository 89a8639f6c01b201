//! What the checker has found out about one JSON text, for the stages that follow it.
//!
//! It holds only what the shapes cannot say by themselves, so it is empty for most calls.

use std::collections::{BTreeMap, HashMap};

use serde_json::Value;

use crate::json::Node;
use crate::schema::shape::{Alternative, Object, Property, ShapeId, Shapes};

/// How sure it is that serde reads a value as the alternative that was found for it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Certainty {
    Sure,
    /// serde could take an earlier untagged variant, by overlooking a key or a constraint.
    Likely,
    /// The tag is an alias, of this variant or of another that has the same fields.
    SameFields,
}

/// The checker's budget bounds its size, as each entry takes at least one step.
#[derive(Default)]
pub(super) struct Reading {
    /// By shape and node, where several alternatives take the value's JSON type: the position of the one chosen.
    pub alternatives: HashMap<(ShapeId, usize), (usize, Certainty)>,
    /// By an object's address and a key's node: the property that the key is assumed to be an alias of.
    aliases: HashMap<(usize, usize), usize>,
    /// By the offset of the `}` of an object that has entries: the opaque properties that it lacks, each
    /// with the JSON that means the same as leaving it out.
    pub absent: BTreeMap<usize, BTreeMap<String, String>>,
    /// Set if one of those entries could not be shown to be no alias.
    pub has_unconfirmed_entries: bool,
}

impl Reading {
    /// The alternative that a value is read as. `None` for a value that the checker has not read as this shape.
    pub(super) fn alternative<'a>(
        &self,
        shapes: &'a Shapes,
        id: ShapeId,
        node: Node<'_>,
    ) -> Option<(&'a Alternative, Certainty)> {
        let alternatives = &shapes[id].alternatives;
        let mut fitting = alternatives.iter().filter(|alternative| alternative.takes(node.ty()));
        match (fitting.next()?, fitting.next()) {
            (only, None) => Some((only, Certainty::Sure)),
            _ => self
                .alternatives
                .get(&(id, node.index))
                .map(|&(position, certainty)| (&alternatives[position], certainty)),
        }
    }

    /// The property that `key`, whose content is `name`, stands for.
    pub(super) fn property(&self, object: &Object, key: Node<'_>, name: &str) -> Option<usize> {
        object
            .named(name)
            .or_else(|| self.aliases.get(&(std::ptr::from_ref(object).addr(), key.index)).copied())
    }

    pub(super) fn assume_alias(&mut self, object: &Object, key: Node<'_>, property: usize) {
        self.aliases.insert((std::ptr::from_ref(object).addr(), key.index), property);
    }

    /// Notes that the object `node`, which has entries, lacks this opaque property.
    pub(super) fn note_absent(&mut self, shapes: &Shapes, node: Node<'_>, property: &Property) {
        let shape = &shapes[property.shape];
        match shape.default.as_deref().or(shape.is_nullable().then_some("null")) {
            _ if property.required => {}
            Some(json) => {
                self.absent
                    .entry(node.span().end - 1)
                    .or_default()
                    .insert(property.name.clone(), json.to_owned());
            }
            None => self.has_unconfirmed_entries = true,
        }
    }

    /// What writes the [absent](Self::absent) properties out, for [`spliced`].
    pub(super) fn absent_insertions(&self) -> BTreeMap<usize, String> {
        let member = |(name, json): (&String, &String)| format!(",{}:{json}", Value::from(&**name));
        self.absent
            .iter()
            .map(|(offset, properties)| (*offset, properties.iter().map(member).collect()))
            .collect()
    }
}

/// The text of a value, with each of the `insertions` that lies inside it put in at its offset in the whole text.
pub(super) fn spliced(node: Node<'_>, insertions: &BTreeMap<usize, String>) -> String {
    let start = node.span().start;
    let mut text = String::new();
    let mut copied = 0;
    for (offset, inserted) in insertions.range(node.span()) {
        text.extend([&node.text()[copied..offset - start], inserted]);
        copied = offset - start;
    }
    text + &node.text()[copied..]
}
