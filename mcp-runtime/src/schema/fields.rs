//! The `fields` argument, which picks the properties of a page's items.

use serde_json::{Value, json};

use super::added::{AddedArgument, ArgumentRole};
use super::expand::{add_missing, expand};
use super::marks::{ORDER, property_order};
use super::{Document, entries, text};

/// Makes the items' properties optional in a `Page`'s schema, and gives the argument that names them.
pub(crate) fn allow_picking(page: Option<&mut Document>) -> Result<AddedArgument, String> {
    let page = page.and_then(|page| {
        Some((page.root.get_mut("properties")?.pointer_mut("/items/items")?, &page.definitions))
    });
    let (item, definitions) = page.ok_or(
        "`fields` is for a tool that returns a `Page` or a `CursorPage`, with no `outputs`: remove it",
    )?;

    // A copy, as the item's type may also stand deeper in the result, where it is whole.
    let mut expanded = expand(item, definitions);
    let mut names: Vec<String> = Vec::new();
    for alternative in &mut expanded.alternatives {
        if text(alternative, "type") != Some("object") || !alternative.contains_key("properties") {
            return Err("`fields` picks properties, and the page's items have none: remove it".to_owned());
        }
        // `required` is what gives a result's properties their order, so the order is noted first.
        let order = json!(property_order(alternative));
        alternative.insert(ORDER.into(), order);
        alternative.retain(|key, _| key != "required" && key != "minProperties");
        names.extend(entries(alternative, "properties").map(|(name, _)| name.clone()));
    }
    names.sort();
    names.dedup();
    let mut relaxed = match <[_; 1]>::try_from(expanded.alternatives) {
        Ok([only]) => only,
        Err(variants) => super::object(json!({ "anyOf": variants })),
    };
    add_missing(&mut relaxed, &expanded.notes);
    *item = Value::from(relaxed);

    let schema = json!({
        "type": "array",
        "items": { "type": "string", "enum": names },
        "description": "The properties to return of each item. Leave it out for all of them.",
    });
    Ok(AddedArgument { role: ArgumentRole::Fields, name: "fields", schema, required: false })
}
