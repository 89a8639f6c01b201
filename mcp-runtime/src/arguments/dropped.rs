//! Refuses a call in which serde would drop a key that was sent, so that the method never learns of it.
//!
//! serde does that in two places. An untagged enum can take a value for an earlier variant with fewer fields,
//! which `schema/shadowed.rs` finds from the shapes.
//!
//! And a *group* of keys can fail in silence: a flattened `Option` becomes `None` if any of its fields is missing or
//! refused, and an untagged variant gives way to the next. No schema shows that, but the error that serde discards
//! can be observed. A key that is read cannot be sent twice without causing one more error. So if repeating a key
//! adds no error, its group was failing already.
//!
//! An optional group inside another looks from outside like a required one, so it counts as that.

use std::collections::BTreeMap;
use std::ops::ControlFlow;

use super::bind::{self, Member};
use super::cost::step_limit;
use super::path::{Path, Step};
use super::reading::{Reading, spliced};
use crate::api::generated::watch::{ErrorKind, Observation};
use crate::json::{Node, Type};
use crate::schema::input::{Input, Owner};
use crate::schema::shadowed::SerdeReader;
use crate::schema::shape::{Alternative, Kind, Object, ShapeId, Shapes};
use crate::text::cut;

const TOO_COSTLY: &str = "arguments: too costly to check that every key is read. Send less at once";

/// `arguments` are checked, and their types take them. `decodings` says how often they may be decoded.
pub(super) fn refuse(
    input: &Input,
    reading: &Reading,
    arguments: Node<'_>,
    decodings: usize,
) -> Result<(), Vec<String>> {
    let call = DropCheck { input, reading, arguments };
    let error = call.shadowed_variant().or_else(|| call.failed_group(decodings));
    error.map_or(Ok(()), |error| Err(vec![error]))
}

struct DropCheck<'a> {
    input: &'a Input,
    reading: &'a Reading,
    arguments: Node<'a>,
}

/// Is given each list and object with its shape and its alternative, and can end the walk with an error.
type Visitor<'a, 'v> = dyn FnMut(ShapeId, &'a Alternative, Node<'a>, &Path<'_>) -> ControlFlow<String> + 'v;

/// One property of an optional group, wherever one parameter has it.
struct GroupKey<'a> {
    object: &'a Object,
    index: usize,
    /// Each object that has it, with the key and its value.
    sent: Vec<(Node<'a>, Node<'a>, Node<'a>)>,
}

impl<'a> DropCheck<'a> {
    fn walk(&self, visit: &mut Visitor<'a, '_>) -> Option<String> {
        self.walk_from(Shapes::ROOT, self.arguments, &Path::ROOT, visit).break_value()
    }

    fn walk_from(
        &self,
        id: ShapeId,
        node: Node<'a>,
        path: &Path<'_>,
        visit: &mut Visitor<'a, '_>,
    ) -> ControlFlow<String> {
        let shapes = &self.input.shapes;
        let Some((alternative, _)) =
            node.is_container().then(|| self.reading.alternative(shapes, id, node)).flatten()
        else {
            return ControlFlow::Continue(());
        };
        let path = &path.hiding_if(shapes[id].sensitive);
        visit(id, alternative, node, path)?;
        match &alternative.kind {
            Kind::List(list) => node.items().enumerate().try_for_each(|(index, item)| {
                self.walk_from(list.at(index), item, &path.enter(Step::Index(index)), visit)
            }),
            Kind::Object(object) => node.members().try_for_each(|(key, value)| {
                let name = key.string().unwrap_or_default();
                let property =
                    self.reading.property(object, key, &name).map(|index| object.properties[index].shape);
                match property.or(object.entries.first().map(|(_, shape)| *shape)) {
                    Some(shape) => self.walk_from(shape, value, &path.enter(Step::Key(object, &name)), visit),
                    None => ControlFlow::Continue(()),
                }
            }),
            _ => ControlFlow::Continue(()),
        }
    }

    fn shadowed_variant(&self) -> Option<String> {
        let shapes = &self.input.shapes;
        if !shapes.may_shadow {
            return None;
        }
        let reader = SerdeReader::new(shapes, step_limit(self.arguments.text().len()));
        let error = self.walk(&mut |id, alternative, node, path| {
            let Some((earlier, key)) = shapes[id].may_shadow().then(|| reader.shadow(id, alternative, node)).flatten() else {
                return ControlFlow::Continue(());
            };
            let key = if path.is_hidden { "a key".to_owned() } else { cut(key.text(), 60) };
            ControlFlow::Break(path.error(format_args!(
                "the tool would read this as {} and drop {key}, so it would do something else than you ask. Do not \
                 retry without that key. Only the tool's author can fix this, by reordering the enum's variants",
                earlier.describe_variant()
            )))
        });
        error.or_else(|| reader.is_out_of_steps().then(|| TOO_COSTLY.to_owned()))
    }

    fn failed_group(&self, decodings: usize) -> Option<String> {
        if !self.input.shapes.has_optional_groups {
            return None;
        }
        let members = bind::members(self.input, self.reading, self.arguments, |value| value.text().into());
        for (param, keys) in self.group_keys(&members) {
            let Some(plain) =
                bind::observe(self.input, param, &members).filter(|seen| seen.error_count() > 0)
            else {
                continue;
            };
            if keys.len() > decodings {
                return Some(TOO_COSTLY.to_owned());
            }
            for key in keys.values() {
                // If the whole decoding now fails, the key is in no optional group.
                if let Some(repeated) = bind::observe(self.input, param, &self.repeating(key))
                    && repeated.error_count() < plain.error_count() + key.sent.len()
                {
                    return self.explain(key, &plain, &repeated);
                }
            }
        }
        None
    }

    /// By the index of their parameter, and then by their shape and their name: the keys that may be in an
    /// optional group. A `null` is no loss.
    fn group_keys(
        &self,
        members: &[Member<'_>],
    ) -> BTreeMap<usize, BTreeMap<(ShapeId, usize, usize), GroupKey<'a>>> {
        let ends: Vec<usize> = self.arguments.members().map(|(_, value)| value.span().end).collect();
        let mut found: BTreeMap<_, BTreeMap<_, GroupKey<'a>>> = BTreeMap::new();
        self.walk(&mut |id, alternative, node, _| {
            let Kind::Object(object) = &alternative.kind else { return ControlFlow::Continue(()) };
            let position =
                self.input.shapes[id].alternatives.iter().position(|own| std::ptr::eq(own, alternative));
            for (key, value) in node.members().filter(|(_, value)| value.ty() != Type::Null) {
                let index = self.reading.property(object, key, &key.string().unwrap_or_default());
                let Some(index) = index.filter(|index| object.facts.droppable.contains(index)) else {
                    continue;
                };
                let top_level = members.get(ends.partition_point(|end| *end < value.span().end));
                if let Some(Owner::Param(param)) = top_level.and_then(|member| member.owner) {
                    let entry =
                        found.entry(param).or_default().entry((id, position.unwrap_or_default(), index));
                    entry
                        .or_insert(GroupKey { object, index, sent: Vec::new() })
                        .sent
                        .push((node, key, value));
                }
            }
            ControlFlow::Continue(())
        });
        found
    }

    /// The top-level members, with this key a second time in each object that has it.
    ///
    /// The repeat comes last, so that the group's values are read as before. But a required key is that of an
    /// enum's variant, of which serde reads only the first, so there the repeat comes first and has no value.
    fn repeating(&self, group_key: &GroupKey<'a>) -> Vec<Member<'a>> {
        let property = &group_key.object.properties[group_key.index];
        let mut insertions = BTreeMap::new();
        let mut at_top_level = None;
        for &(object, key, value) in &group_key.sent {
            // A container is not copied, as those of a recursive type would multiply.
            let json = if property.required || value.is_container() { "null" } else { value.text() };
            if object.index == self.arguments.index {
                at_top_level = Some(Member::named(self.input, &property.name, json));
            } else if property.required {
                insertions.insert(object.span().start + 1, format!("{}:{json},", key.text()));
            } else {
                insertions.insert(object.span().end - 1, format!(",{}:{json}", key.text()));
            }
        }
        let mut members = bind::members(self.input, self.reading, self.arguments, |value| {
            spliced(value, &insertions).into()
        });
        if let Some(member) = at_top_level {
            members.insert(if property.required { 0 } else { members.len() }, member);
        }
        members
    }

    /// The error that the repeat has kept from being made is the one that failed the group.
    fn explain(
        &self,
        group_key: &GroupKey<'a>,
        plain: &Observation,
        repeated: &Observation,
    ) -> Option<String> {
        let GroupKey { object, index, sent } = group_key;
        let shapes = &self.input.shapes;
        let name = &object.properties[*index].name;
        let lacks = |node: Node<'_>, index| {
            node.members().all(|(key, _)| key.string().is_none_or(|own| object.named(&own) != Some(index)))
        };
        let missing = plain.errors.iter().find_map(|kind| match kind {
            ErrorKind::MissingField(field) if repeated.count_of(*kind) < plain.count_of(*kind) => {
                let index = object.position(field)?;
                Some((&object.properties[index], sent.iter().find(|(node, ..)| lacks(*node, index))?.0))
            }
            _ => None,
        });
        let target = missing.map_or(sent.first()?.0, |(_, node)| node);
        self.walk(&mut |id, _, node, path| match missing {
            _ if node.index != target.index => ControlFlow::Continue(()),
            Some((property, _)) => {
                ControlFlow::Break(path.enter(Step::Key(object, &property.name)).error(format_args!(
                    "missing, as `{name}` does not go without it; expected {}",
                    shapes.expectation(property.shape, 1)
                )))
            }
            None => {
                // serde's message can quote the value.
                let detail = plain
                    .last_refusal
                    .as_ref()
                    .filter(|_| !shapes[Shapes::ROOT].holds_sensitive && !shapes[id].sensitive);
                let detail =
                    detail.map(|text| format!(" ({})", cut(text, 200).replace(char::is_control, " ")));
                let location = if sent.len() > 1 { ", here or in a later object" } else { "" };
                ControlFlow::Break(path.error(format_args!(
                    "`{name}` would be lost, as it or a key that goes with it is missing or not valid{location}{}",
                    detail.unwrap_or_default()
                )))
            }
        })
    }
}
