//! Writes repaired arguments as the values that the method gets.
//!
//! Repaired JSON still has the sender's spelling: its spacing, its escapes, the order of its keys,
//! its aliases, and floats with more digits than they hold. Here each value is read as its
//! parameter's type reads it, and is written in one way. Text is never changed, even where a type
//! goes on to parse it.

use std::borrow::Cow;
use std::collections::{BTreeMap, HashMap};

use super::check::object::KeyMeaning;
use super::check::{Certainty, Checker};
use super::place::{PathStep, Place};
use crate::json::{Exact, Json, MAX_DEPTH, Node, Type};
use crate::schema::input::Input;
use crate::schema::marks::NullMeaning;
use crate::schema::shape::{Kind, Object, Property, ShapeId, Shapes, Tag};

/// The most places that a decimal keeps zeros in. `rust_decimal` has no more.
const MAX_SCALE: usize = 28;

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
    /// Set if one of the entries could really be a property, under an alias that was not looked into.
    pub may_hide_property: bool,
    /// By key, each with the shape of its value if that is known.
    pub entries: BTreeMap<Cow<'n, str>, (Option<ShapeId>, Node<'n>)>,
}

/// Reads the values of one call's arguments.
pub(super) struct Canonical<'a> {
    input: &'a Input,
    checker: Checker<'a>,
    /// Set when two arguments that give the method different values might be written alike.
    pub has_guessed: bool,
    /// Defaults as they are shown. They are written once, however many objects leave them out.
    defaults: HashMap<ShapeId, String>,
    /// Set while a default is written. What a default leaves out is not filled in, or it might never end.
    is_in_default: bool,
}

impl<'a> Canonical<'a> {
    /// `size` is that of the arguments, in bytes.
    pub(super) fn new(input: &'a Input, size: usize) -> Self {
        let checker = Checker::new(input, &[], size);
        Self { input, checker, has_guessed: false, defaults: HashMap::new(), is_in_default: false }
    }

    /// The members of the arguments object. `None` if it is too costly to find its variant.
    pub(super) fn root<'n>(&mut self, arguments: Node<'n>) -> Option<Sorted<'a, 'n>> {
        let (form, certainty) =
            self.checker.remembering(|checker| checker.form_of(Shapes::ROOT, arguments, &Place::ROOT))?;
        self.has_guessed |= certainty != Certainty::Sure;
        let Kind::Object(object) = &form.kind else { return None };
        Some(self.sort(object, certainty, arguments, &Place::ROOT))
    }

    /// The JSON of what a top-level argument is when it is left out, if that can be shown.
    pub(super) fn default_at_root(&self, property: &Property) -> Option<String> {
        match self.input.named_param(&property.name) {
            // The schema has only what the default's expression gave when the server started.
            Some(param) => param.stated_rules().default.map(|default| default.to_string()),
            None => self.input.shapes[property.shape].default.as_deref().map(str::to_owned),
        }
    }

    /// Writes a value that is not part of the arguments' own text, such as a default.
    pub(super) fn write_json(
        &mut self,
        id: ShapeId,
        json: &str,
        place: &Place<'_>,
        out: &mut impl CanonicalSink,
    ) {
        let Ok(json) = Json::parse(json, MAX_DEPTH) else { return out.token(json) };
        let was_in_default = std::mem::replace(&mut self.is_in_default, true);
        let memo = self.checker.replace_memo(None);
        self.write(Some(id), json.root(), place, out);
        self.checker.replace_memo(memo);
        self.is_in_default = was_in_default;
    }

    /// Writes a value of the shape `id`; with `None`, as a `serde_json::Value` reads it.
    pub(super) fn write<O: CanonicalSink>(
        &mut self,
        id: Option<ShapeId>,
        node: Node<'_>,
        place: &Place<'_>,
        out: &mut O,
    ) {
        let Some(id) = id else { return self.write_untyped(node, out) };
        // Choosing a variant checks all that is inside it, and the choices further in use that again.
        let starts_memo = self.input.shapes[id].forms.len() > 1 && self.checker.start_memo();
        let found = self.checker.form_of(id, node, place);
        let certainty = found.map_or(Certainty::Likely, |(_, certainty)| certainty);
        self.has_guessed |= certainty != Certainty::Sure;
        let shape = &self.input.shapes[id];
        // Where it is not certain which variant a value is, any part of it could be the sensitive one.
        let is_secret = shape.sensitive || (shape.holds_sensitive && certainty != Certainty::Sure);
        match found.map(|(form, _)| &form.kind) {
            _ if O::IS_FOR_READING && is_secret => out.token(HIDDEN),
            Some(Kind::Object(object)) => {
                let sorted = self.sort(object, certainty, node, place);
                self.write_object(&sorted, place, out);
            }
            Some(Kind::List(list)) => {
                out.token("[");
                for (index, item) in node.items().enumerate() {
                    out.token(if index > 0 { "," } else { "" });
                    self.write(Some(list.at(index)), item, &place.enter(PathStep::Index(list, index)), out);
                }
                out.token("]");
            }
            Some(Kind::Number { is_f32, .. }) => out.token(&float::<O>(node, *is_f32)),
            Some(Kind::Integer { .. }) => out.token(node.text()),
            Some(Kind::Decimal(_)) if node.ty() == Type::String => out.text(&decimal(node)),
            Some(Kind::Choice(choices)) if node.ty() == Type::String => {
                let sent = node.string().unwrap_or_default();
                let is_listed = choices.iter().any(|choice| choice == &*sent);
                let own = if is_listed { None } else { self.checker.choice_behind(choices, &sent, place) };
                out.text(own.unwrap_or(&sent));
            }
            Some(
                Kind::Any | Kind::Null | Kind::Bool | Kind::Text(_) | Kind::Decimal(_) | Kind::Choice(_),
            )
            | None => {
                self.write_untyped(node, out);
            }
        }
        if starts_memo {
            self.checker.replace_memo(None);
        }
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
        place: &Place<'_>,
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
            match self.checker.key_meaning(object, &name, node, value, place) {
                KeyMeaning::Property(index) | KeyMeaning::Respelled(index) | KeyMeaning::Alias(index) => {
                    sorted.properties[index] = Some(value);
                }
                KeyMeaning::Entry(shape) => _ = sorted.entries.insert(name, (Some(shape), value)),
                KeyMeaning::Ignored | KeyMeaning::Unknown => _ = sorted.entries.insert(name, (None, value)),
            }
        }
        sorted.may_hide_property =
            !sorted.entries.is_empty() && !object.properties.is_empty() && self.checker.has_stopped_asking();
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

    pub(super) fn write_object<O: CanonicalSink>(
        &mut self,
        sorted: &Sorted<'a, '_>,
        place: &Place<'_>,
        out: &mut O,
    ) {
        let (object, shapes) = (sorted.object, &self.input.shapes);
        let mut position = 0;
        out.token("{");
        for (by_name, &as_declared) in object.declared_order.iter().enumerate() {
            // A hash goes by name, so that it stays the same when a later build reorders the fields.
            let index = if O::IS_FOR_READING { as_declared } else { by_name };
            let property = &object.properties[index];
            let (shape, here) = (&shapes[property.shape], place.enter(PathStep::Key(object, &property.name)));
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
                (Some(_), _) if let Some(own) = sorted.tag_at(index) => {
                    write_key(&property.name, position, out);
                    out.text(own);
                }
                (Some(value), _) => {
                    write_key(&property.name, position, out);
                    self.write(Some(property.shape), value, &here, out);
                }
                (None, Some(default)) => {
                    write_key(&property.name, position, out);
                    out.token(self.shown_default(property.shape, default, &here));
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
            self.write(*shape, *value, &place.enter(PathStep::Key(object, key)), out);
            position += 1;
        }
        out.token("}");
    }

    /// Whether the entries must be hidden, keys and all: they are sensitive, or one of them could be a
    /// property that is.
    pub(super) fn has_secret_entries(&self, sorted: &Sorted<'a, '_>) -> bool {
        let (shapes, properties) = (&self.input.shapes, &sorted.object.properties);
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

    fn shown_default(&mut self, id: ShapeId, default: &str, place: &Place<'_>) -> &str {
        if !self.defaults.contains_key(&id) {
            let mut shown = String::new();
            self.write_json(id, default, place, &mut shown);
            self.defaults.insert(id, shown);
        }
        &self.defaults[&id]
    }
}

impl<'a> Sorted<'a, '_> {
    /// The variant's own tag, if the property at this index holds it. What was sent may be an alias.
    pub(super) fn tag_at(&self, index: usize) -> Option<&'a str> {
        match &self.object.tag {
            Some(Tag::Value(at, own)) if *at == index && self.certainty != Certainty::SameFields => Some(own),
            Some(Tag::Value(..) | Tag::Key) | None => None,
        }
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
