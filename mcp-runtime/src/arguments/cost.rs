//! Bounds what serde can do with a value before it starts, by walking the value as derived code would.
//!
//! Work is counted in *steps*: one is about what it takes to visit one value once.
//!
//! serde reads most types straight from the text, in one pass. But for an untagged enum, a tagged
//! enum and a flattened field, it first copies the value into a buffer. An untagged enum then tries
//! each variant in turn on that buffer, and whatever inside needs a buffer copies its part again.
//! So memory can grow with size times depth, and time can double with each level.
//!
//! A type can refuse what its schema allows, and take what its schema refuses. So the walk never counts
//! on a variant fitting or failing early: it tries them all, to their ends. It stops as soon as a limit
//! is passed, so it costs less than the decoding that it permits.

use super::reading::Reading;
use crate::json::{Json, Node, Type};
use crate::schema::shape::{Alternative, Kind, Object, ShapeId, Shapes, Tag};

const BASE_STEPS: usize = 4_000_000;
const STEPS_FOR_EACH_BYTE: usize = 6;

/// What it takes to make an error, with its message, and drop it.
const STEPS_OF_AN_ERROR: usize = 10;

/// How many values serde may hold in its buffers at once. Arguments that have more bytes than this
/// may have one value held for each byte.
const MAX_BUFFERED_VALUES: usize = 4_000_000;
const BYTES_OF_A_VALUE: usize = 32;

/// The most steps that checking a value of this many bytes may take, and again decoding it.
pub(super) fn step_limit(size: usize) -> usize {
    STEPS_FOR_EACH_BYTE.saturating_mul(size).saturating_add(BASE_STEPS)
}

/// Fails if decoding `json`, a checked value of the shape `id`, could pass a limit. Otherwise it gives how
/// many such decodings the limit has room for.
pub(super) fn check(
    shapes: &Shapes,
    reading: &Reading,
    id: ShapeId,
    json: &Json<'_>,
) -> Result<usize, Vec<String>> {
    if !shapes.has_buffers {
        return Ok(step_limit(0).div_ceil(json.value_count()).max(STEPS_FOR_EACH_BYTE));
    }
    let size = json.root().text().len();
    let mut total = 0;
    let weights = json.nodes().map(|node| {
        total += weight(node);
        total
    });
    let mut walk = Walk {
        shapes,
        reading,
        weights_before: std::iter::once(0).chain(weights).collect(),
        steps_left: step_limit(size),
        buffer_limit: MAX_BUFFERED_VALUES.max(size),
    };
    walk.value(id, json.root(), Buffers { source: Source::Text, values: 0 }).map_err(|excess| {
        let limit = match excess {
            Excess::Steps => format!("{} steps", step_limit(size)),
            Excess::Memory => format!("{} values held at once", walk.buffer_limit),
        };
        vec![format!(
            "arguments: too costly to decode; the limit is {limit}. Nest its variants less deeply, or send less at once"
        )]
    })?;
    Ok(step_limit(size) / (step_limit(size) - walk.steps_left).max(1))
}

/// How many values' worth of memory one node takes in a buffer, without what it holds.
fn weight(node: Node<'_>) -> usize {
    match node.ty() {
        Type::Array | Type::Object => 3,
        // A string with no escapes is borrowed from the text.
        Type::String if node.is_escaped() => 2 + node.text().len() / BYTES_OF_A_VALUE,
        Type::Null | Type::Bool | Type::Number | Type::String => 1,
    }
}

/// The steps that reading a long string or number takes, beyond those of any value.
fn text_steps(node: Node<'_>) -> usize {
    if node.is_container() { 0 } else { node.text().len() / 16 }
}

/// The limit that is passed.
enum Excess {
    Steps,
    Memory,
}

/// Where serde reads a value from.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Source {
    Text,
    /// A buffer that nothing else needs. A type that wants a buffer takes this one over for free.
    Owned,
    /// A buffer that must be kept. A type that wants a buffer copies from it.
    Borrowed,
}

/// The buffers that exist while a value is read.
#[derive(Clone, Copy)]
struct Buffers {
    source: Source,
    values: usize,
}

struct Walk<'a> {
    shapes: &'a Shapes,
    reading: &'a Reading,
    /// For each node, the weight of all the nodes before it; and last, of all nodes.
    weights_before: Vec<usize>,
    steps_left: usize,
    buffer_limit: usize,
}

impl Walk<'_> {
    fn weight_of(&self, node: Node<'_>) -> usize {
        self.weights_before[node.end_index()] - self.weights_before[node.index]
    }

    fn spend(&mut self, steps: usize) -> Result<(), Excess> {
        self.steps_left = self.steps_left.checked_sub(steps).ok_or(Excess::Steps)?;
        Ok(())
    }

    /// Puts the value into a buffer, from which its parts are then read as `source`.
    fn buffer(&mut self, node: Node<'_>, buffers: Buffers, source: Source) -> Result<Buffers, Excess> {
        let copied = if buffers.source == Source::Owned { 0 } else { self.weight_of(node) };
        let values = buffers.values + copied;
        if values > self.buffer_limit {
            return Err(Excess::Memory);
        }
        self.spend(copied).map(|()| Buffers { source, values })
    }

    fn value(&mut self, id: ShapeId, node: Node<'_>, mut buffers: Buffers) -> Result<(), Excess> {
        let shape = &self.shapes[id];
        self.spend(1 + text_steps(node))?;
        if node.ty() == Type::Null && shape.is_nullable() {
            return Ok(());
        }
        let chosen = self.reading.alternative(self.shapes, id, node).map(|(alternative, _)| alternative);
        if let (0, Some(alternative)) = (shape.untagged_layers, chosen) {
            return self.alternative(alternative, node, buffers);
        }
        for _ in 0..shape.untagged_layers {
            buffers = self.buffer(node, buffers, Source::Borrowed)?;
        }
        // Errors past the chosen variant are unlikely, and could multiply the steps only by a constant.
        let mut is_past_chosen = false;
        for alternative in &shape.alternatives {
            is_past_chosen |= chosen.is_some_and(|chosen| std::ptr::eq(chosen, alternative));
            if !is_past_chosen {
                self.spend(STEPS_OF_AN_ERROR + text_steps(node))?;
            }
            if node.is_container() && self.may_be_named(alternative, node)? {
                self.alternative(alternative, node, buffers)?;
            }
        }
        Ok(())
    }

    /// Of the variants of a tagged enum, serde tries only the one that the tag names.
    fn may_be_named(&mut self, alternative: &Alternative, node: Node<'_>) -> Result<bool, Excess> {
        self.spend(1)?;
        let Kind::Object(object) = &alternative.kind else { return Ok(true) };
        let (Some(Tag::Value(index, own)), true) = (&object.tag, object.facts.is_chosen_by_tag) else {
            return Ok(true);
        };
        let tag = &object.properties[*index];
        let names = |value: Node<'_>| {
            value.string().is_some_and(|sent| sent == *own || self.shapes[tag.shape].has_alias(&sent))
        };
        if node.ty() == Type::Array {
            return Ok(node.items().next().is_some_and(names));
        }
        let mut steps = 0;
        let sent = node.members().enumerate().find(|(position, (key, _))| {
            // Comparing a key is much less than a step.
            steps += usize::from(position % 4 == 3) + text_steps(*key);
            key.string().is_some_and(|name| name == tag.name)
        });
        // serde also takes the index of a variant, and an object with the name as its key.
        let is_named = sent.is_some_and(|(_, (_, value))| value.ty() != Type::String || names(value));
        self.spend(steps + sent.map_or(0, |(_, (_, value))| text_steps(value))).map(|()| is_named)
    }

    fn alternative(
        &mut self,
        alternative: &Alternative,
        node: Node<'_>,
        buffers: Buffers,
    ) -> Result<(), Excess> {
        match (&alternative.kind, node.ty()) {
            (Kind::List(list), Type::Array) => node
                .items()
                .enumerate()
                .try_for_each(|(index, item)| self.value(list.at(index), item, buffers)),
            (Kind::Object(object), Type::Object) => self.object(object, node, buffers),
            // serde reads a struct from an array too, field by field.
            (Kind::Object(object), Type::Array) => {
                let mut fields = object.declared_order.iter().zip(node.items());
                fields
                    .try_for_each(|(&index, item)| self.value(object.properties[index].shape, item, buffers))
            }
            (Kind::Any, _) => self.spend(self.weight_of(node)),
            _ => Ok(()),
        }
    }

    fn object(&mut self, object: &Object, node: Node<'_>, mut buffers: Buffers) -> Result<(), Excess> {
        let is_tried = self.shapes.has_nested_tries && buffers.source == Source::Borrowed;
        if object.flattens {
            buffers = self.buffer(node, buffers, Source::Borrowed)?;
        }
        if object.facts.is_chosen_by_tag {
            buffers = self.buffer(node, buffers, Source::Owned)?;
        }
        for (key, value) in node.members() {
            self.spend(1 + text_steps(key))?;
            let name = key.string().unwrap_or_default();
            if let Some(index) = self.reading.property(object, key, &name) {
                self.value(object.properties[index].shape, value, buffers)?;
                continue;
            }
            // The values of a map all have one type, whichever pattern their keys match.
            if let Some(&(_, shape)) = object.entries.first() {
                self.value(shape, value, buffers)?;
            }
            // The key could be an alias of any opaque property, unless a probe has ruled that out.
            if is_tried
                && value.is_container()
                && (object.facts.has_clashing_alias || !self.shapes.property_names.contains(&*name))
            {
                for &index in &object.facts.opaque {
                    self.value(object.properties[index].shape, value, buffers)?;
                }
            }
        }
        Ok(())
    }
}
