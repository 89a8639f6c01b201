//! Turns the arguments that an agent sends by a deployment's listing into those that the method takes.
//!
//! This comes before every other stage, and looks only at the top-level keys. It gives a renamed
//! argument its own name back, fills in the config's defaults, and adds the bound values. From there on
//! they are arguments like any other, and so count in keys and questions.
//!
//! A bound argument is a security boundary, which holds for two reasons. A key that could stand for
//! one, in any way, refuses the call here. And the server's value is always among the arguments, so a key
//! that slipped through would be its duplicate, which the checker and serde both refuse.

use std::borrow::Cow;

use serde_json::Value;

use super::blank::is_refused_blank;
use super::check::Checker;
use super::check::object::{KeyMeaning, is_client_key, unknown_key_among};
use super::check::verdict::MAX_ERRORS;
use super::path::{Path, key_step, strip_path};
use super::single::{asks_for_default, check_value, property};
use super::{Decoded, decode, refuse};
use crate::api::caller::{Caller, CallerPart};
use crate::config::arguments::ValueSource;
use crate::deployment::presets::{Preset, Presets};
use crate::json::{Json, JsonText, MAX_DEPTH, Node, Type};
use crate::schema::input::Input;
use crate::schema::shape::fold;
use crate::text::{listed, object_text};

/// How many times the arguments object may be inside a string.
const MAX_QUOTINGS: usize = 4;

/// The JSON of each bound argument, by its name in the code.
pub(crate) type BoundValues<'a> = Vec<(&'a str, String)>;

/// The values that the server sets for this caller. Fails with what the caller lacks, or has in a form
/// that the argument does not take.
pub(crate) fn bound_values<'a>(
    input: &Input,
    presets: &'a Presets,
    caller: &Caller,
) -> Result<BoundValues<'a>, &'a CallerPart> {
    let mut values = Vec::new();
    for preset in presets.iter() {
        let json = match &preset.source {
            ValueSource::Agent | ValueSource::Default(_) => continue,
            ValueSource::Fixed(value) => value.to_string(),
            ValueSource::Caller(part) => preset
                .bound_value(caller)
                .and_then(|value| unrepaired(input, &preset.own, &value))
                .ok_or(part)?,
        };
        values.push((preset.own.as_str(), json));
    }
    Ok(values)
}

/// An identity as the argument takes it. No repair applies, as `7.0` and `7` can be two subjects. The only
/// change is that an integer gains or loses its quotes.
fn unrepaired(input: &Input, name: &str, value: &Value) -> Option<String> {
    let other_form = match value {
        Value::Number(number) => Some(format!("\"{number}\"")),
        Value::String(text) => {
            text.parse::<i128>().ok().map(|number| number.to_string()).filter(|digits| digits == text)
        }
        _ => None,
    };
    let mut alternatives = std::iter::once(value.to_string()).chain(other_form);
    alternatives.find(|json| check_value(input, name, json).is_ok_and(|repaired| repaired == *json))
}

/// As [`decode`], for an operation that has presets. The errors name the arguments as they are listed.
pub(crate) fn decode_with_presets(
    input: &Input,
    presets: &Presets,
    bound: &BoundValues<'_>,
    ignored: &[String],
    arguments: Option<&JsonText>,
) -> Result<Decoded, Vec<String>> {
    let text = unquoted(arguments);
    let sent = Json::parse(&text, MAX_DEPTH).ok().filter(|sent| sent.root().ty() == Type::Object);
    let no_object = || vec![format!("arguments: expected an object, nested at most {MAX_DEPTH} levels deep")];
    let sent = sent.ok_or_else(no_object)?;

    let checker = Checker::new(&input.shapes, &[], text.len());
    let mut translator =
        Translator { input, presets, ignored, checker, members: Vec::new(), errors: Vec::new() };
    for (key, value) in sent.root().members() {
        if translator.errors.len() <= MAX_ERRORS {
            translator.take(key, value);
        }
    }
    let Translator { mut members, mut errors, .. } = translator;
    let sent_count = members.len();
    for preset in presets.iter() {
        if let ValueSource::Default(default) = &preset.source
            && !members.iter().any(|(key, _)| *key == preset.own)
        {
            members.push((preset.own.as_str().into(), default.to_string().into()));
        }
    }
    members.extend(bound.iter().map(|(own, json)| (Cow::from(*own), Cow::from(json))));

    let own = JsonText::check(&object_text(members.iter().map(|(key, json)| (&**key, json))));
    match decode(input, &[], Some(&own.map_err(|_| no_object())?)) {
        Ok(mut decoded) if errors.is_empty() => {
            let is_callers = |name: &str| {
                presets.of(name).is_some_and(|preset| matches!(preset.source, ValueSource::Caller(_)))
            };
            let supplied = members[sent_count..]
                .iter()
                .map(|(name, _)| name.to_string())
                .filter(|name| !is_callers(name));
            decoded.arguments.supplied = Some(supplied.collect());
            return Ok(decoded);
        }
        Ok(_) => {}
        Err(more) => errors.extend(more.into_iter().map(|error| as_listed(presets, error))),
    }
    Err(refuse(&errors))
}

/// The text of the arguments object, which a model may have put inside a string.
fn unquoted(arguments: Option<&JsonText>) -> Cow<'_, str> {
    let mut text = Cow::from(
        arguments.map(JsonText::get).filter(|text| !matches!(*text, "null" | "\"\"")).unwrap_or("{}"),
    );
    for _ in 0..MAX_QUOTINGS {
        let Ok(inner) = serde_json::from_str::<String>(&text) else { break };
        text = inner.into();
    }
    text
}

/// An error, whose path starts with an argument's name, under the name that the agent knows.
fn as_listed(presets: &Presets, error: String) -> String {
    let renamed = presets.iter().find_map(|preset| {
        Some(key_step(&preset.listed, false) + strip_path(&error, &key_step(&preset.own, false))?)
    });
    renamed.unwrap_or(error)
}

/// What a key that the agent has sent stands for.
enum Sent<'a> {
    /// An argument that has a preset, by its listed name or by an alias.
    Preset(&'a Preset),
    /// A renamed argument, by the name that is no longer listed.
    FormerName(&'a Preset),
    /// Anything else that the method takes, which the checker is left to read.
    Other,
    Ignored,
    Unknown,
}

struct Translator<'a, 'n> {
    input: &'a Input,
    presets: &'a Presets,
    ignored: &'a [String],
    checker: Checker<'a>,
    /// The keys under the code's names, with the JSON of their values.
    members: Vec<(Cow<'n, str>, Cow<'n, str>)>,
    errors: Vec<String>,
}

impl<'a: 'n, 'n> Translator<'a, 'n> {
    fn take(&mut self, key: Node<'n>, value: Node<'n>) {
        let Some(name) = key.string() else {
            return self.errors.push("arguments: a key is not valid Unicode".to_owned());
        };
        let what = match self.meaning(&name) {
            Sent::Preset(preset) if preset.source.is_bound() => {
                "the server sets this itself; leave it out".to_owned()
            }
            Sent::Preset(preset) => {
                let asks_for_default = |(_, shape)| asks_for_default(&self.input.shapes[shape], value.text());
                let is_left_out = matches!(preset.source, ValueSource::Default(_))
                    && (property(self.input, &preset.own).is_some_and(asks_for_default)
                        || is_refused_blank(self.input, &preset.own, value));
                return self
                    .members
                    .extend((!is_left_out).then(|| (preset.own.as_str().into(), value.text().into())));
            }
            Sent::Other => return self.members.push((name, value.text().into())),
            Sent::Ignored => return,
            Sent::FormerName(preset) => format!("unknown key; send it as `{}`", preset.listed),
            Sent::Unknown => self.unknown_key(&name),
        };
        self.errors.push(format!("{}: {what}", key_step(&name, false)));
    }

    fn meaning(&self, name: &str) -> Sent<'a> {
        let presets = self.presets;
        if let Some(preset) = presets.iter().find(|preset| preset.listed == name && !preset.source.is_bound())
        {
            return Sent::Preset(preset);
        }
        if self.input.owners.contains_key(name) && presets.of(name).is_none() {
            return Sent::Other;
        }
        if self.ignored.iter().any(|ignored| ignored == name) {
            return Sent::Ignored;
        }
        // This comes before a flattened map can take the key, as a method may lay that map over its fields.
        // No repair drops a leading `-`, but a method might.
        let folded = fold(name);
        let unsigned = fold(name.trim_start_matches('-'));
        let is_spelling = |preset: &&Preset| {
            let own = fold(&preset.listed);
            own == folded || (own == unsigned && preset.source.is_bound())
        };
        if let Some(preset) = presets.iter().find(is_spelling) {
            return Sent::Preset(preset);
        }
        if let Some(preset) = presets.iter().find(|preset| fold(&preset.own) == folded) {
            return Sent::FormerName(preset);
        }
        let mut meaning = if is_client_key(name, &Path::ROOT) { Sent::Other } else { Sent::Unknown };
        for root in self.input.shapes.roots() {
            match self.checker.key_meaning(root, name, &Path::ROOT) {
                KeyMeaning::Property(index) | KeyMeaning::Respelled(index) => {
                    match presets.of(&root.properties[index].name) {
                        Some(preset) => return Sent::Preset(preset),
                        None => meaning = Sent::Other,
                    }
                }
                KeyMeaning::Entry(_) => meaning = Sent::Other,
                KeyMeaning::Ignored | KeyMeaning::Unknown => {}
            }
        }
        meaning
    }

    fn unknown_key(&self, name: &str) -> String {
        let as_listed = |own: &'a str| match self.presets.of(own) {
            Some(preset) => (!preset.source.is_bound()).then_some(preset.listed.as_str()),
            None => Some(own),
        };
        let mut names: Vec<&str> =
            self.input.owners.keys().map(String::as_str).filter_map(as_listed).collect();
        names.sort_unstable();
        unknown_key_among(name, &listed(names.iter().map(|name| format!("`{name}`"))), &Path::ROOT)
    }
}
