//! Fillers: `""` and `"null"`, which a model writes when it has no value to give.
//!
//! A filler means that its key was left out. It must not become `null` where that can be avoided,
//! because `null` can be an order to erase a field. Only where the value has to stay, as an item of
//! a list, the value of a map or a field that is required, does it become `null`.

use super::Checker;
use crate::arguments::place::Place;
use crate::arguments::trial::{Fact, Members};
use crate::json::Node;
use crate::schema::marks::NullMeaning;
use crate::schema::shape::{Kind, Object, ShapeId};

/// How many further pairs of quotes a filler may be in.
const MAX_QUOTINGS: usize = 4;

/// Whether the text is empty or is JSON's `null`, perhaps inside further quotes.
pub(super) fn looks_like_filler(text: &str) -> bool {
    is_filler_within(text, MAX_QUOTINGS)
}

fn is_filler_within(text: &str, quotings: usize) -> bool {
    let trimmed = text.trim_matches([' ', '\t', '\r', '\n']);
    if quotings > 0 && trimmed.starts_with('"') {
        return serde_json::from_str::<String>(trimmed)
            .is_ok_and(|inner| is_filler_within(&inner, quotings - 1));
    }
    text.is_empty() || trimmed == "null"
}

impl Checker<'_> {
    /// Whether the value looks like a filler, and is no value of the shape.
    pub(super) fn is_filler(&mut self, id: ShapeId, node: Node<'_>, place: &Place<'_>) -> bool {
        let shape = &self.input.shapes[id];
        if node.is_container() || shape.is_free_text() || !self.budget.spend(node.text().len() / 4) {
            return false;
        }
        let Some(content) = node.string().filter(|content| looks_like_filler(content)) else { return false };
        let place = &place.silenced();
        let is_a_value = shape.forms.iter().filter(|form| form.takes(node.ty())).any(|form| {
            self.check_form(form, node, place).is_some_and(|verdict| verdict.passes())
                && match &form.kind {
                    // jsonschema passes all text under a format that it does not know.
                    Kind::Text(text) => self.type_takes_filler(text, &content, place),
                    _ => true,
                }
        });
        !is_a_value
    }

    /// Whether the type decodes without this property, which its schema says is optional.
    ///
    /// schemars says that of every `Option`, but serde requires one that has `deserialize_with` and
    /// no `default`. `node` is the object that was sent, and `place` is its place.
    pub(super) fn can_be_left_out(
        &self,
        object: &Object,
        index: usize,
        node: Node<'_>,
        place: &Place<'_>,
    ) -> bool {
        let (shapes, property) = (&self.input.shapes, &object.properties[index]);
        let (shape, name) = (&shapes[property.shape], property.name.as_str());
        if !shape.is_nullable() || shape.default.is_some() || shape.null_meaning == NullMeaning::Absent {
            return true;
        }
        self.trials.remember(Fact::CanBeLeftOut, std::ptr::from_ref(object).addr(), name, || {
            let mut members: Members<'_> = self.trials.required(object, name, Some(node));
            let nullable =
                object.properties.iter().filter(|own| !own.required && shapes[own.shape].is_nullable());
            members.extend(
                nullable.filter(|own| own.name != name).map(|own| (own.name.as_str(), "null".to_owned())),
            );
            match self.trials.decode_members(place, name, &members) {
                Err(complaint) if complaint == format!("missing field `{name}`") => false,
                // An untagged enum keeps its variants' complaints to itself.
                Err(complaint) if complaint.starts_with("data did not match") => {
                    members.push((name, "null".to_owned()));
                    self.trials.decode_members(place, name, &members).is_err()
                }
                Ok(()) | Err(_) => true,
            }
        })
    }
}
