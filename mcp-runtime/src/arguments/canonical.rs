//! Writes repaired arguments as the values that the method gets.
//!
//! Repaired JSON still has the sender's spelling: its spacing, its escapes, the order of its keys,
//! its aliases, and floats with more digits than they hold. Here each value is read as its
//! parameter's type reads it, and is written in one way. Text is never changed, even where a type
//! goes on to parse it.

use std::borrow::Cow;
use std::collections::{BTreeMap, HashMap, HashSet};
use std::mem::replace;
use std::sync::Arc;

use super::reading::{Certainty, Reading};
use super::{Arguments, check};
use crate::json::{Exact, Json, MAX_DEPTH, Node, Type};
use crate::schema::input::Input;
use crate::schema::marks::NullMeaning;
use crate::schema::shape::{Kind, Object, Property, ShapeId, Shapes, Tag};

/// The most places that a decimal keeps zeros in. `rust_decimal` has no more.
const MAX_SCALE: usize = 28;

/// Past this many different keys that are no property's name, each of at most that many bytes, a struct's
/// entries count as possible aliases. Stored hashes and texts depend on both numbers.
const MAX_OTHER_KEYS: usize = 256;
const MAX_COUNTED_KEY: usize = 128;

/// What a person reads in place of a sensitive value.
pub(super) const HIDDEN: &str = "(hidden)";

/// Takes the pieces of a value's canonical form, in order.
pub(super) trait CanonicalSink {
    /// Whether a person reads it. Then defaults are filled in, what is sensitive is hidden, and a whole
    /// float has no `.0`.
    const IS_FOR_READING: bool;

    /// Punctuation, a number or a literal.
    fn token(&mut self, token: &str);

    /// The content of a string or a key.
    fn text(&mut self, content: &str);
}

/// The members of an object, sorted into its properties and its other keys.
pub(super) struct Sorted<'a, 'n> {
    pub object: &'a Object,
    pub certainty: Certainty,
    /// The value of each property, if it has one that is not the same as having none.
    pub properties: Vec<Option<Node<'n>>>,
    /// Set if one of the entries could really be a property, under an alias that is not known.
    pub may_hide_property: bool,
    /// By key, each with the shape of its value if that is known.
    pub entries: BTreeMap<Cow<'n, str>, (Option<ShapeId>, Node<'n>)>,
}

/// Reads the values of one call's arguments.
pub(super) struct Canonical<'a> {
    input: &'a Input,
    /// Of the text that is being written: the arguments, or a default.
    reading: Arc<Reading>,
    /// Set when two arguments that give the method different values might be written alike.
    pub has_guessed: bool,
    /// Defaults as they are shown. They are written once, however many objects leave them out.
    defaults: HashMap<ShapeId, String>,
    /// Set while a default is written. What a default leaves out is not filled in, or it might never end.
    is_in_default: bool,
    /// Set inside a value that serde reads from a buffer. There the alias of a choice is written as it came.
    is_buffered: bool,
    /// The keys that are no property's name, each with the address of its struct.
    other_keys: HashSet<(usize, String)>,
}

impl Arguments {
    /// Gives `write` the members of the arguments object. `None` if they cannot be read.
    pub(super) fn with_canonical<'a, T>(
        &self,
        input: &'a Input,
        write: impl FnOnce(&mut Canonical<'a>, Sorted<'a, '_>) -> T,
    ) -> Option<T> {
        let json = Json::parse(&self.checked, MAX_DEPTH).ok()?;
        let reading = self.reading.clone().unwrap_or_default();
        let (alternative, certainty) = reading.alternative(&input.shapes, Shapes::ROOT, json.root())?;
        let Kind::Object(object) = &alternative.kind else { return None };
        let mut canonical = Canonical {
            input,
            reading,
            has_guessed: certainty != Certainty::Sure,
            defaults: HashMap::new(),
            is_in_default: false,
            is_buffered: false,
            other_keys: HashSet::new(),
        };
        let root =
            canonical.sort(object, certainty, json.root(), self.left_out.as_deref().unwrap_or_default());
        Some(write(&mut canonical, root))
    }
}

impl<'a> Canonical<'a> {
    /// The JSON of what a top-level argument is when it is left out, if that can be shown.
    pub(super) fn default_at_root(&self, property: &Property) -> Option<String> {
        match self.input.named_param(&property.name) {
            // The schema has only what the default's expression gave when the server started.
            Some(param) => param.stated_rules().default.map(|default| default.to_string()),
            None => self.input.shapes[property.shape].default.as_deref().map(str::to_owned),
        }
    }

    /// Writes a value that is not part of the arguments' own text, such as a default.
    pub(super) fn write_json(&mut self, id: ShapeId, json: &str, out: &mut impl CanonicalSink) {
        let Ok(json) = Json::parse(json, MAX_DEPTH) else { return out.token(json) };
        let reading = Arc::new(check::read(&self.input.shapes, id, json.root()));
        let outer = (replace(&mut self.reading, reading), replace(&mut self.is_in_default, true));
        self.write(Some(id), json.root(), out);
        (self.reading, self.is_in_default) = outer;
    }

    /// Writes the value of the property at `index`, which `sorted` must have.
    pub(super) fn write_property(
        &mut self,
        sorted: &Sorted<'a, '_>,
        index: usize,
        out: &mut impl CanonicalSink,
    ) {
        let object = sorted.object;
        match (&object.tag, sorted.properties[index]) {
            // What was sent as the tag may be an alias.
            (Some(Tag::Value(tag, own)), _) if *tag == index && sorted.certainty != Certainty::SameFields => {
                out.text(own);
            }
            (_, Some(value)) => {
                let was_buffered = self.is_buffered;
                self.is_buffered |= object.facts.opaque.contains(&index);
                self.write(Some(object.properties[index].shape), value, out);
                self.is_buffered = was_buffered;
            }
            (_, None) => {}
        }
    }

    /// Writes a value of the shape `id`; with `None`, as a `serde_json::Value` reads it.
    pub(super) fn write<O: CanonicalSink>(&mut self, id: Option<ShapeId>, node: Node<'_>, out: &mut O) {
        let Some(id) = id else { return self.write_untyped(node, out) };
        let found = self.reading.alternative(&self.input.shapes, id, node);
        let certainty = found.map_or(Certainty::Likely, |(_, certainty)| certainty);
        self.has_guessed |= certainty != Certainty::Sure;
        let shape = &self.input.shapes[id];
        // Where it is not certain which variant a value is, any part of it could be the sensitive one.
        let is_secret = shape.sensitive || (shape.holds_sensitive && certainty != Certainty::Sure);
        let was_buffered = self.is_buffered;
        self.is_buffered |= shape.untagged_layers > 0;
        match found.map(|(alternative, _)| &alternative.kind) {
            _ if O::IS_FOR_READING && is_secret => out.token(HIDDEN),
            Some(Kind::Object(object)) => {
                let sorted = self.sort(object, certainty, node, &[]);
                self.write_object(&sorted, out);
            }
            Some(Kind::List(list)) => {
                out.token("[");
                for (index, item) in node.items().enumerate() {
                    out.token(if index > 0 { "," } else { "" });
                    self.write(Some(list.at(index)), item, out);
                }
                out.token("]");
            }
            Some(Kind::Number { is_f32, .. }) => out.token(&float::<O>(node, *is_f32)),
            Some(Kind::Integer { .. }) => out.token(node.text()),
            Some(Kind::Decimal(_)) if node.ty() == Type::String => out.text(&decimal(node)),
            Some(Kind::Choice(choices)) if node.ty() == Type::String => {
                let sent = node.string().unwrap_or_default();
                let alias = found
                    .and_then(|(alternative, _)| alternative.facts.alias(&sent))
                    .filter(|_| !self.is_buffered);
                out.text(alias.and_then(|(_, index)| choices[(*index)?].as_str()).unwrap_or(&sent));
            }
            Some(
                Kind::Any | Kind::Null | Kind::Bool | Kind::Text(_) | Kind::Decimal(_) | Kind::Choice(_),
            )
            | None => {
                self.write_untyped(node, out);
            }
        }
        self.is_buffered = was_buffered;
    }

    fn write_untyped<O: CanonicalSink>(&mut self, node: Node<'_>, out: &mut O) {
        match node.ty() {
            Type::Object => {
                // Of a key that is repeated, a `Value` keeps the last. A `RawValue` keeps all.
                let members: BTreeMap<_, _> =
                    node.members().map(|(key, value)| (content(key), value)).collect();
                self.has_guessed |= members.len() < node.members().count();
                out.token("{");
                for (position, (key, value)) in members.into_iter().enumerate() {
                    write_key(&key, position, out);
                    self.write_untyped(value, out);
                }
                out.token("}");
            }
            Type::Array => {
                out.token("[");
                for (index, item) in node.items().enumerate() {
                    out.token(if index > 0 { "," } else { "" });
                    self.write_untyped(item, out);
                }
                out.token("]");
            }
            Type::String => {
                self.has_guessed |= node.is_escaped() && node.string().is_none();
                out.text(&content(node));
            }
            Type::Number if node.short_integer().is_none() => {
                // A type that keeps the text gets digits that a `Value` loses.
                self.has_guessed = true;
                match node.text().parse::<serde_json::Number>() {
                    Ok(number) if number.is_f64() => out.token(&float::<O>(node, false)),
                    Ok(_) | Err(_) => out.token(node.text()),
                }
            }
            Type::Number | Type::Null | Type::Bool => out.token(node.text()),
        }
    }

    fn sort<'n>(
        &mut self,
        object: &'a Object,
        certainty: Certainty,
        node: Node<'n>,
        left_out: &[String],
    ) -> Sorted<'a, 'n> {
        let mut sorted = Sorted {
            object,
            certainty,
            properties: vec![None; object.properties.len()],
            may_hide_property: false,
            entries: BTreeMap::new(),
        };
        for (key, value) in node.members() {
            let name = content(key);
            if left_out.iter().any(|own| *own == name) {
                continue;
            }
            let is_counted = name.len() <= MAX_COUNTED_KEY
                && !object.properties.is_empty()
                && object.position(&name).is_none();
            if is_counted && self.other_keys.len() < MAX_OTHER_KEYS {
                self.other_keys.insert((std::ptr::from_ref(object).addr(), name.to_string()));
            }
            if let Some(index) = self.reading.property(object, key, &name) {
                sorted.properties[index] = Some(value);
            } else {
                // The checker has paid for the same matching.
                let shape = object.entry(&name, |_| true);
                sorted.entries.insert(name, (shape, value));
            }
        }
        let lacks_opaque = object.facts.opaque.iter().any(|&index| sorted.properties[index].is_none());
        sorted.may_hide_property = !sorted.entries.is_empty()
            && !object.properties.is_empty()
            && (self.other_keys.len() >= MAX_OTHER_KEYS
                || (lacks_opaque && self.reading.has_unconfirmed_entries));
        self.has_guessed |= sorted.may_hide_property;
        for (property, value) in object.properties.iter().zip(&mut sorted.properties) {
            let shape = &self.input.shapes[property.shape];
            let has_no_value = value.is_none_or(|value| value.ty() == Type::Null);
            if object.is_map || property.required || !has_no_value || !shape.is_nullable() {
                continue;
            }
            match shape.null_meaning {
                NullMeaning::Absent => *value = None,
                NullMeaning::ProbablyAbsent => self.has_guessed = true,
                NullMeaning::Unknown | NullMeaning::Listed => {}
            }
        }
        sorted
    }

    pub(super) fn write_object<O: CanonicalSink>(&mut self, sorted: &Sorted<'a, '_>, out: &mut O) {
        let object = sorted.object;
        let shapes = &self.input.shapes;
        let mut position = 0;
        out.token("{");
        for (by_name, &as_declared) in object.declared_order.iter().enumerate() {
            // A hash goes by name, so that it stays the same when a later build reorders the fields.
            let index = if O::IS_FOR_READING { as_declared } else { by_name };
            let property = &object.properties[index];
            let shape = &shapes[property.shape];
            // A person sees a `null` that is only probably the same as nothing. A hash leaves it out.
            let is_dropped = |value: &Node<'_>| {
                !O::IS_FOR_READING
                    && value.ty() == Type::Null
                    && shape.null_meaning == NullMeaning::ProbablyAbsent
                    && !(object.is_map || property.required)
            };
            let is_filled = O::IS_FOR_READING && !self.is_in_default && !sorted.may_hide_property;
            let default = shape.default.as_deref().filter(|default| is_filled && *default != "null");
            match (sorted.properties[index].filter(|value| !is_dropped(value)), default) {
                (Some(_), _) => {
                    write_key(&property.name, position, out);
                    self.write_property(sorted, index, out);
                }
                (None, Some(default)) => {
                    write_key(&property.name, position, out);
                    out.token(self.shown_default(property.shape, default));
                }
                (None, None) => continue,
            }
            position += 1;
        }
        if O::IS_FOR_READING && self.has_secret_entries(sorted) {
            out.token(if position > 0 { "," } else { "" });
            out.token(HIDDEN);
            return out.token("}");
        }
        for (key, (shape, value)) in &sorted.entries {
            write_key(key, position, out);
            self.write(*shape, *value, out);
            position += 1;
        }
        out.token("}");
    }

    /// Whether the entries must be hidden, keys and all: they are sensitive, or one of them could be a
    /// property that is.
    pub(super) fn has_secret_entries(&self, sorted: &Sorted<'a, '_>) -> bool {
        let shapes = &self.input.shapes;
        let properties = &sorted.object.properties;
        sorted.entries.values().any(|(shape, _)| shape.is_some_and(|id| shapes[id].sensitive))
            || (sorted.may_hide_property
                && properties.iter().any(|property| shapes[property.shape].holds_sensitive))
    }

    /// Whether a parameter's default is no longer what it was when the server started, as a time is not.
    pub(super) fn has_changing_default(&self, property: &Property) -> bool {
        let at_start = self.input.shapes[property.shape].default.as_deref();
        let read = |json: &str| json.parse::<serde_json::Value>().ok();
        at_start.zip(self.default_at_root(property)).is_some_and(|(then, now)| read(then) != read(&now))
    }

    fn shown_default(&mut self, id: ShapeId, default: &str) -> &str {
        if !self.defaults.contains_key(&id) {
            let mut shown = String::new();
            self.write_json(id, default, &mut shown);
            self.defaults.insert(id, shown);
        }
        &self.defaults[&id]
    }
}

/// Compact JSON, for reading.
impl CanonicalSink for String {
    const IS_FOR_READING: bool = true;

    fn token(&mut self, token: &str) {
        self.push_str(token);
    }

    fn text(&mut self, content: &str) {
        self.push_str(&serde_json::Value::from(content).to_string());
    }
}

/// `position` is the number of members that were written before.
fn write_key(key: &str, position: usize, out: &mut impl CanonicalSink) {
    out.token(if position > 0 { "," } else { "" });
    out.text(key);
    out.token(":");
}

/// A string's content; its JSON if it has half a surrogate pair, which no `String` can hold.
fn content(node: Node<'_>) -> Cow<'_, str> {
    node.string().unwrap_or(Cow::Borrowed(node.text()))
}

/// The shortest text that gives the float which the type reads.
fn float<O: CanonicalSink>(node: Node<'_>, is_f32: bool) -> String {
    let text = if is_f32 {
        serde_json::from_str(node.text()).map(|number: f32| format!("{number:?}"))
    } else {
        serde_json::from_str(node.text()).map(|number: f64| format!("{number:?}"))
    };
    let text = text.unwrap_or_else(|_| node.text().to_owned());
    // A hash keeps the `.0`, as an untagged enum reads `7` and `7.0` as different variants.
    text.strip_suffix(".0").filter(|_| O::IS_FOR_READING).map_or_else(|| text.clone(), str::to_owned)
}

/// A decimal keeps the zeros that end it, as in `12.50`, unless there are more than its type keeps.
fn decimal(node: Node<'_>) -> Cow<'_, str> {
    let text = content(node);
    let is_padded = text.split_once('.').is_some_and(|(_, fraction)| fraction.len() > MAX_SCALE);
    match Exact::read(&text).filter(|_| is_padded) {
        Some(number) => Cow::Owned(number.reduced().plain()),
        None => text,
    }
}
