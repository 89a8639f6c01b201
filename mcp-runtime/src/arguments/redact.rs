//! A call's arguments as the audit log keeps them.
//!
//! They are what the agent sent, valid or not. So where something sensitive could stand, whatever
//! is not plainly something else is hidden: a misspelt key, or an object inside a string.

use serde_json::Value;
use serde_json::value::RawValue;

use crate::api::caller::Caller;
use crate::deployment::operation::Operation;
use crate::deployment::presets::{Preset, Presets};
use crate::json::{Json, JsonText, MAX_DEPTH, Node, Type};
use crate::schema::Map;
use crate::schema::shape::{Kind, ShapeId, Shapes};
use crate::text::cut;

const MAX_TEXT: usize = 200;
const MAX_ITEMS: usize = 20;
/// Once this many bytes are written, the remaining items are only counted.
const MAX_SIZE: usize = 4096;
/// The value under a key is hidden if its map's pattern needs more steps than this to match the key.
const MAX_BACKTRACKING: usize = 256;

/// `None` if the arguments are nested too deeply to be read.
pub(crate) fn arguments(operation: &Operation, sent: &JsonText) -> Option<Box<RawValue>> {
    redact(operation, Json::index(sent, MAX_DEPTH).ok()?.root())
}

/// The values that the config binds for this caller. `None` if there are none.
pub(crate) fn bound(operation: &Operation, caller: &Caller) -> Option<Box<RawValue>> {
    let value = |preset: &Preset| Some((preset.own.clone(), preset.bound_value(caller)?));
    let values: Map = operation.presets.iter().filter_map(value).collect();
    let text = (!values.is_empty()).then(|| Value::from(values).to_string())?;
    redact(operation, Json::parse(&text, MAX_DEPTH).ok()?.root())
}

fn redact(operation: &Operation, arguments: Node<'_>) -> Option<Box<RawValue>> {
    let mut writer = Redactor {
        shapes: &operation.input.shapes,
        presets: &operation.presets,
        out: String::with_capacity(arguments.text().len().min(MAX_SIZE)),
    };
    writer.value(arguments, Some(&[Shapes::ROOT]));
    RawValue::from_string(writer.out).ok()
}

struct Redactor<'a> {
    shapes: &'a Shapes,
    presets: &'a Presets,
    out: String,
}

impl Redactor<'_> {
    /// `expected` has every shape that the value could have; `None` for a value that has no place.
    fn value(&mut self, node: Node<'_>, expected: Option<&[ShapeId]>) {
        let is_container = node.is_container();
        let is_open =
            |id: &ShapeId| !self.shapes[*id].holds_sensitive || (is_container && !self.shapes[*id].sensitive);
        match (expected.filter(|ids| ids.iter().all(is_open)), node.ty()) {
            (None, _) => self.text("(hidden)"),
            (Some(ids), _) if is_container => self.container(node, ids),
            (_, Type::String) => self.string(node),
            (_, Type::Number) if node.short_integer().is_some() => self.out.push_str(node.text()),
            // A reader of the log could not hold this number, so it is written as text.
            (_, Type::Number) if node.text().len() > 40 || node.text().parse::<Value>().is_err() => {
                self.text(node.text());
            }
            _ => self.out.push_str(node.text()),
        }
    }

    fn string(&mut self, node: Node<'_>) {
        match node.unescaped() {
            Some(content) if content.len() <= MAX_TEXT => self.out.push_str(node.text()),
            _ => self.text(&node.string().unwrap_or_default()),
        }
    }

    fn text(&mut self, text: &str) {
        self.out.push_str(&Value::from(cut(text, MAX_TEXT)).to_string());
    }

    fn container(&mut self, node: Node<'_>, ids: &[ShapeId]) {
        let is_object = node.ty() == Type::Object;
        self.out.push(if is_object { '{' } else { '[' });
        let mut items = node.items();
        let mut index = 0;
        while let Some(first) = items.next() {
            self.out.push_str(if index > 0 { "," } else { "" });
            if self.out.len() > MAX_SIZE || (!is_object && index == MAX_ITEMS) {
                let more = (items.count() + 1) / if is_object { 2 } else { 1 };
                self.out.push_str(if is_object { "\"…\":" } else { "" });
                self.text(&format!("({more} more)"));
                break;
            }
            let key = is_object.then(|| first.string().unwrap_or_default());
            if is_object {
                self.string(first);
                self.out.push(':');
            }
            // The shapes have the code's names, and the config can have renamed a top-level argument.
            let own_key = key
                .as_deref()
                .map(|key| self.presets.own_name(key).filter(|_| ids == [Shapes::ROOT]).unwrap_or(key));
            let inner = self.inside(ids, own_key, index);
            self.value(if is_object { items.next().unwrap_or(first) } else { first }, inner.as_deref());
            index += 1;
        }
        self.out.push(if is_object { '}' } else { ']' });
    }

    /// The shapes that the value under `key`, or at `index`, could have; `None` if it has no place.
    /// The list is empty where nothing further in is sensitive.
    fn inside(&self, ids: &[ShapeId], key: Option<&str>, index: usize) -> Option<Vec<ShapeId>> {
        if !ids.iter().any(|id| self.shapes[*id].holds_sensitive) {
            return Some(Vec::new());
        }
        let alternatives = ids.iter().flat_map(|id| &self.shapes[*id].alternatives);
        let mut inner: Vec<ShapeId> = alternatives
            .filter_map(|alternative| match (&alternative.kind, key) {
                (Kind::List(list), None) => {
                    list.prefix.get(index).copied().or(list.prefix.is_empty().then_some(list.item))
                }
                // Beside properties, an entry's key could be a misspelt one of theirs.
                (Kind::Object(object), Some(key)) if object.properties.is_empty() => {
                    object.entry(key, |steps| steps <= MAX_BACKTRACKING)
                }
                (Kind::Object(object), Some(key)) => {
                    object.position(key).map(|at| object.properties[at].shape)
                }
                _ => None,
            })
            .collect();
        inner.sort_unstable();
        inner.dedup();
        (!inner.is_empty()).then_some(inner)
    }
}
