//! Structs and maps: which property each key means, and which keys are missing or unknown.

use std::collections::HashSet;

use serde_json::Value;

use super::verdict::{PartVerdicts, Verdict};
use super::{BYTES_IN_A_STEP, Checker};
use crate::arguments::path::{Path, Step};
use crate::json::Node;
use crate::schema::added::CLIENT_KEYS;
use crate::schema::marks::NullMeaning;
use crate::schema::shape::{Alternative, Object, ShapeId, fold};
use crate::text::listed;

const REPEATED: &str = "given more than once; send it once";

/// What a key that was sent stands for. An index is that of a property.
#[derive(Clone, Copy)]
pub(crate) enum KeyMeaning {
    /// Its name, or an alias. An alias is passed on as it came.
    Property(usize),
    /// Differs from the property's name in letter case or separators only.
    Respelled(usize),
    /// A key of a map, with the shape of its value.
    Entry(ShapeId),
    Ignored,
    Unknown,
}

impl<'a> Checker<'a> {
    pub(super) fn check_object(
        &mut self,
        alternative: &Alternative,
        object: &'a Object,
        node: Node<'_>,
        path: &Path<'_>,
    ) -> Verdict {
        let mut parts = PartVerdicts::default();
        let base = self.seen.len();
        self.seen.resize(base + object.properties.len(), false);
        let mut entry_keys: Option<HashSet<_>> = None;
        // Looked for once, at the first key that is no property.
        let mut assumed = None;
        for (key, value) in node.members() {
            if parts.is_settled() {
                break;
            }
            self.budget.spend(1 + key.text().len() / BYTES_IN_A_STEP);
            let Some(name) = key.string() else {
                parts.add(key, self.error(path, || path.error("a key is not valid Unicode")));
                continue;
            };
            let here = path.enter(Step::Key(object, &name));
            let mut meaning = self.key_meaning(object, &name, path);
            if matches!(meaning, KeyMeaning::Unknown | KeyMeaning::Entry(_))
                && let Some((alias, index)) =
                    *assumed.get_or_insert_with(|| self.likely_alias(object, node, path))
                && alias == key.index
            {
                meaning = KeyMeaning::Property(index);
                self.reading.assume_alias(object, key, index);
                let errors =
                    [here.error(unknown_key(object, &name, path)), self.missing(object, index, path)];
                parts.assume(&self.assumption(Some(&object.properties[index].name), errors));
            }
            let index = match meaning {
                KeyMeaning::Property(index) | KeyMeaning::Respelled(index) => index,
                KeyMeaning::Ignored => {
                    parts.remove(key);
                    continue;
                }
                KeyMeaning::Unknown | KeyMeaning::Entry(_)
                    if is_client_key(&name, path) && !self.takes_as_entry(meaning, value, &here) =>
                {
                    self.has_dropped_client_key = true;
                    parts.remove(key);
                    continue;
                }
                KeyMeaning::Unknown => {
                    parts.add(key, self.error(path, || here.error(unknown_key(object, &name, path))));
                    continue;
                }
                KeyMeaning::Entry(shape) => {
                    let is_new = entry_keys.get_or_insert_default().insert(name.clone());
                    let verdict = if is_new {
                        self.check(shape, value, &here)
                    } else {
                        self.error(path, || here.error(REPEATED))
                    };
                    parts.add(value, verdict);
                    continue;
                }
            };

            let property = &object.properties[index];
            let here = path.enter(Step::Key(object, &property.name));
            if std::mem::replace(&mut self.seen[base + index], true) {
                parts.add(key, self.error(path, || here.error(REPEATED)));
            } else if let Some(verdict) = self.check_property(object, index, value, path) {
                if matches!(meaning, KeyMeaning::Respelled(_)) {
                    parts.add(key, Verdict::replace(Value::from(&*property.name).to_string()));
                }
                parts.add(value, verdict);
            } else {
                parts.remove(key);
            }
        }
        self.check_wholeness(alternative, object, node, path, &mut parts);
        if entry_keys.is_some() && !parts.is_settled() {
            self.budget.spend(4 * object.facts.opaque.len());
            for &index in object.facts.opaque.iter().filter(|&index| !self.seen[base + index]) {
                self.reading.note_absent(self.shapes, node, &object.properties[index]);
            }
        }
        self.seen.truncate(base);
        parts.verdict()
    }

    /// Whether the key belongs to a map, and the map takes this value.
    fn takes_as_entry(&mut self, meaning: KeyMeaning, value: Node<'_>, path: &Path<'_>) -> bool {
        matches!(meaning, KeyMeaning::Entry(shape) if self.check(shape, value, &path.silenced()).passes())
    }

    /// Checks that the innermost open object has all its required keys, and as many keys as it must.
    fn check_wholeness(
        &self,
        alternative: &Alternative,
        object: &Object,
        node: Node<'_>,
        path: &Path<'_>,
        parts: &mut PartVerdicts,
    ) {
        let seen = &self.seen[self.seen.len() - object.properties.len()..];
        self.budget.spend(seen.len() / 32);
        for index in (0..seen.len()).filter(|&index| object.properties[index].required && !seen[index]) {
            if parts.is_settled() {
                return;
            }
            parts.add(node, self.error(path, || self.missing(object, index, path)));
        }
        if !parts.is_settled() && !object.size.is_free() && !object.size.admits(node.members().count()) {
            parts.add(
                node,
                self.error(path, || {
                    let expected = self.shapes.form_expectation(alternative, 0);
                    path.error(format_args!("got {} keys, expected {expected}", node.members().count()))
                }),
            );
        }
    }

    fn missing(&self, object: &Object, index: usize, path: &Path<'_>) -> String {
        let property = &object.properties[index];
        let expected = self.shapes.expectation(property.shape, 1);
        path.enter(Step::Key(object, &property.name)).error(format_args!("missing, expected {expected}"))
    }

    /// The one unknown key of `node`, by its index, with the one required property that `node` lacks.
    ///
    /// An opaque property can have any alias. If serde then does not miss the property, that key is one.
    fn likely_alias(&self, object: &Object, node: Node<'_>, path: &Path<'_>) -> Option<(usize, usize)> {
        if object.facts.enforced.is_empty() {
            return None;
        }
        let mut lacking: Vec<_> =
            (0..object.properties.len()).filter(|&index| object.properties[index].required).collect();
        let mut unknown = None;
        for (key, _) in node.members() {
            let name = key.string().filter(|name| self.budget.spend(1 + name.len() / BYTES_IN_A_STEP))?;
            match self.key_meaning(object, &name, path) {
                KeyMeaning::Property(index) | KeyMeaning::Respelled(index) => {
                    lacking.retain(|own| *own != index);
                }
                KeyMeaning::Ignored => {}
                _ if is_client_key(&name, path) => {}
                // While variants are tried, a key of another variant is no alias.
                _ if unknown.is_some() || (path.is_silent && self.shapes.property_names.contains(&*name)) => {
                    return None;
                }
                KeyMeaning::Unknown | KeyMeaning::Entry(_) => unknown = Some(key.index),
            }
        }
        let [index] = lacking[..] else { return None };
        object.facts.enforced.contains(&index).then_some((unknown?, index))
    }

    /// What the key `name` stands for in the object at `path`.
    pub(crate) fn key_meaning(&self, object: &Object, name: &str, path: &Path<'_>) -> KeyMeaning {
        if let Some(index) = object.position(name) {
            return KeyMeaning::Property(index);
        }
        let is_root = path.parent.is_none();
        if is_root && self.ignored.iter().any(|ignored| ignored == name) {
            return KeyMeaning::Ignored;
        }
        // Not even a flattened map takes `dry_run`: the agent would take a write for a preview.
        let entry = object
            .entry(name, |steps| self.budget.spend(steps))
            .filter(|_| !(is_root && self.folded(name) == "dryrun"));
        if entry.is_none()
            && !object.is_map
            && let Some(index) = self.respelled(object, name)
        {
            return KeyMeaning::Respelled(index);
        }
        let alias = object.facts.alias(name).map(KeyMeaning::Property);
        alias.or(entry.map(KeyMeaning::Entry)).unwrap_or(KeyMeaning::Unknown)
    }

    /// Checks the `value` of a property. `None` if it counts as left out.
    fn check_property(
        &mut self,
        object: &Object,
        index: usize,
        value: Node<'_>,
        path: &Path<'_>,
    ) -> Option<Verdict> {
        let property = &object.properties[index];
        let shape = &self.shapes[property.shape];
        let here = &path.enter(Step::Key(object, &property.name));
        if property.required || object.is_map {
            return Some(self.check(property.shape, value, here));
        }
        // A property that is optional and takes no `null` has a default, which these two ask for.
        let asks_for_default = match value.text() {
            "null" => !shape.is_nullable(),
            "\"\"" => !shape.is_nullable() && !shape.is_free_text() && !shape.offers(""),
            _ => false,
        };
        if asks_for_default {
            return None;
        }
        if self.is_placeholder(property.shape, value, here) {
            if !object.facts.enforced.contains(&index) {
                return None;
            }
            if shape.null_meaning == NullMeaning::Listed {
                let expected = || format!("{}, or null", self.shapes.expectation(property.shape, 1));
                return Some(self.error(path, || here.mismatch(value, false, &expected())));
            }
        }
        Some(self.check(property.shape, value, here))
    }

    /// The one property whose name differs from `name` in letter case or separators only.
    pub(super) fn respelled(&self, object: &Object, name: &str) -> Option<usize> {
        let folded = self.folded(name);
        let mut alike =
            object.properties.iter().enumerate().filter(|(_, property)| property.folded == folded);
        match (alike.next(), alike.next()) {
            (Some((index, _)), None) => Some(index),
            _ => None,
        }
    }
}

/// Whether a known client adds this key to the arguments of every tool, for its own use. Such a key is
/// dropped only where it would be refused, so a tool that takes it in any way gets it.
pub(in crate::arguments) fn is_client_key(name: &str, path: &Path<'_>) -> bool {
    path.parent.is_none() && CLIENT_KEYS.contains(&name)
}

fn unknown_key(object: &Object, name: &str, path: &Path<'_>) -> String {
    let names = object.properties.iter().map(|property| format!("`{}`", property.name));
    let patterns = object
        .entries
        .iter()
        .filter_map(|(pattern, _)| Some(format!("any that matches {}", pattern.as_ref()?.source)));
    unknown_key_among(name, &listed(names.chain(patterns)), path)
}

/// `valid` lists the keys that the object at `path` takes.
pub(in crate::arguments) fn unknown_key_among(name: &str, valid: &str, path: &Path<'_>) -> String {
    let lead = if path.parent.is_none() && fold(name) == "dryrun" {
        "this tool has no preview"
    } else {
        "unknown key"
    };
    if valid.is_empty() {
        format!("{lead}; it takes no keys")
    } else {
        format!("{lead}; the valid keys are {valid}")
    }
}
