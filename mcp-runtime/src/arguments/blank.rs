//! Fields that a person has left blank.
//!
//! A client sends `""` for a text field that was not filled in, and `[]` for a list in which nothing was picked.
//! If the field is optional and its rules refuse that, no value was meant. An agent's call is not read so, as
//! the agent can leave a key out, and can correct a refusal.

use super::single::check_value;
use crate::json::{Json, JsonText, MAX_DEPTH, Node};
use crate::schema::input::Input;
use crate::text::object_text;

/// Whether a person has left the top-level argument `name` blank, and its rules refuse that.
pub(super) fn is_refused_blank(input: &Input, name: &str, value: Node<'_>) -> bool {
    input.is_filled_in_by_hand
        && matches!(value.text(), "\"\"" | "[]")
        && check_value(input, name, value.text()).is_err()
}

/// The arguments without the optional ones that are such blanks. `None` if there is none.
pub(super) fn remove(input: &Input, sent: &JsonText) -> Option<JsonText> {
    if !input.is_filled_in_by_hand {
        return None;
    }
    let json = Json::index(sent, MAX_DEPTH).ok()?;
    let is_optional = |name: &str| {
        input
            .shapes
            .roots()
            .any(|root| root.position(name).is_some_and(|index| !root.properties[index].required))
    };
    let mut kept = Vec::new();
    let mut blanks = Vec::new();
    for (key, value) in json.root().members() {
        let name = key.string()?;
        // A key that is given twice is left for the checker to refuse.
        if is_optional(&name) && !blanks.contains(&name) && is_refused_blank(input, &name, value) {
            blanks.push(name);
        } else {
            kept.push((name, value.text()));
        }
    }
    let text = (!blanks.is_empty()).then(|| object_text(kept.iter().map(|(name, json)| (&**name, json))))?;
    JsonText::check(&text).ok()
}
