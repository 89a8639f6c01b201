//! Placeholders: `""` and `"null"`, which a model writes when it has no value to give.
//!
//! A placeholder means that its key was left out. It must not become `null` where that can be avoided,
//! because `null` can be an order to erase a field. Only where the value has to stay, as an item of
//! a list, the value of a map or a field that is required, does it become `null`.

use super::Checker;
use crate::arguments::path::Path;
use crate::json::Node;
use crate::schema::shape::ShapeId;

/// How many further pairs of quotes a placeholder may be in.
const MAX_QUOTINGS: usize = 4;

/// Whether the text is empty or is JSON's `null`, perhaps inside further quotes.
pub(super) fn looks_like_placeholder(text: &str) -> bool {
    is_placeholder_within(text, MAX_QUOTINGS)
}

fn is_placeholder_within(text: &str, quotings: usize) -> bool {
    let trimmed = text.trim_matches([' ', '\t', '\r', '\n']);
    if quotings > 0 && trimmed.starts_with('"') {
        return serde_json::from_str::<String>(trimmed)
            .is_ok_and(|inner| is_placeholder_within(&inner, quotings - 1));
    }
    text.is_empty() || trimmed == "null"
}

impl Checker<'_> {
    /// Whether the value looks like a placeholder, and is no value of the shape.
    pub(super) fn is_placeholder(&mut self, id: ShapeId, node: Node<'_>, path: &Path<'_>) -> bool {
        let shape = &self.shapes[id];
        if node.is_container() || shape.is_free_text() || !self.budget.spend(node.text().len() / 4) {
            return false;
        }
        let Some(content) = node.string().filter(|content| looks_like_placeholder(content)) else {
            return false;
        };
        let path = &path.silenced();
        let plain = if content.is_empty() { "" } else { "null" };
        // jsonschema passes all text under a format that it does not know, so the type has a say.
        let is_a_value =
            shape.alternatives.iter().filter(|alternative| alternative.takes(node.ty())).any(|alternative| {
                !alternative.facts.refused_placeholders.contains(&plain)
                    && self.check_form(alternative, node, path).is_some_and(|verdict| verdict.passes())
            });
        self.has_placeholders |= !is_a_value;
        !is_a_value && !self.nulls_placeholders
    }
}
