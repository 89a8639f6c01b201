//! Recognises an argument that a request gives twice with one value.
//!
//! A client that fetches a record, edits it and sends it back has the record's id in the path and in the body.

use std::borrow::Cow;

use crate::deployment::operation::Operation;
use crate::json::{Json, MAX_DEPTH, write_normalized};
use crate::schema::shape::{Kind, fold};

/// Only this many of a request's names are looked at. A later repeat is refused.
const MAX_NAMES: usize = 1024;

/// The most bytes of two values that are compared as JSON. Longer ones must be spelt alike.
const MAX_COMPARED: usize = 8 << 10;

/// The arguments that the path and the headers have given.
pub(super) struct Given<'a> {
    tool: &'a Operation,
    /// Each name as the deployment lists it, with its value.
    values: Vec<(&'a str, Cow<'a, str>)>,
    names_seen: usize,
}

impl<'a> Given<'a> {
    pub(super) fn new(tool: &'a Operation) -> Self {
        Self { tool, values: Vec::new(), names_seen: 0 }
    }

    pub(super) fn add(&mut self, name: &'a str, value: Cow<'a, str>) {
        self.values.push((name, value));
    }

    /// Whether this says nothing new. `value` gives a string's content, or the JSON of anything else.
    pub(super) fn is_repeated_by<'v>(&mut self, name: &str, value: impl FnOnce() -> Cow<'v, str>) -> bool {
        self.names_seen += 1;
        if self.names_seen > MAX_NAMES {
            return false;
        }
        let tool = self.tool;
        let Some(at) = self.values.iter().position(|(listed, _)| is_same_name(tool, listed, name)) else {
            return false;
        };
        // Each is compared once. A third mention is passed on, and refused.
        let (listed, given) = self.values.swap_remove(at);
        let value = value();
        given == value || (!takes_text(tool, listed) && is_same_json(&given, &value))
    }
}

/// Whether the pipeline would take `sent` for the argument `listed`: by its name, an alias or a repair.
fn is_same_name(tool: &Operation, listed: &str, sent: &str) -> bool {
    if sent == listed {
        return true;
    }
    let mut roots = tool.input.shapes.roots();
    let own = tool.presets.own_name(sent);
    match own.and_then(|own| roots.find_map(|root| root.properties.get(root.named(own)?))) {
        Some(property) => tool.presets.own_name(listed) == Some(&property.name),
        None => tool.input.catch_all.is_none() && fold(sent) == fold(listed),
    }
}

/// `1.1` and `1.10` are one number, and two texts.
fn takes_text(tool: &Operation, listed: &str) -> bool {
    let shapes = tool.presets.own_name(listed).into_iter().flat_map(|own| tool.input.shapes_of(own));
    let mut alternatives = shapes.flat_map(|shape| &shape.alternatives);
    alternatives.any(|alternative| matches!(alternative.kind, Kind::Text(_) | Kind::Choice(_) | Kind::Any))
}

fn is_same_json(a: &str, b: &str) -> bool {
    let normalized = |text: &str| {
        let json = (text.len() <= MAX_COMPARED).then(|| Json::parse(text, MAX_DEPTH))?.ok()?;
        let mut normalized = String::new();
        write_normalized(json.root(), &|_, _| true, &mut |piece| normalized.push_str(piece));
        Some(normalized)
    };
    normalized(a).is_some_and(|a| normalized(b) == Some(a))
}
