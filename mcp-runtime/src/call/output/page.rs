//! Makes a page fit: keeps the properties that were asked for, and cuts it at an item.

use std::collections::{BTreeMap, HashSet};

use bytesize::ByteSize;
use serde_json::value::{RawValue, to_raw_value};

use super::{OutputOptions, hidden};
use crate::api::page::Page;
use crate::call::failure::{Code, Failure, Ran};
use crate::deployment::operation::Operation;
use crate::schema::added::ArgumentRole;
use crate::schema::input::Owner;

/// Room for the members beside the items, with the longest numbers.
const FRAME: usize = 100;

/// The page with only these properties in each item.
pub(super) fn pick(json: &str, fields: &[String]) -> serde_json::Result<String> {
    let page: Page<&RawValue> = serde_json::from_str(json)?;
    let items = pick_from_each(&page.items, fields)?;
    serde_json::to_string(&Page {
        items,
        total: page.total,
        has_more: page.has_more,
        next_offset: page.next_offset,
    })
}

/// The items, each with only these properties.
pub(super) fn pick_from_each(
    items: &[&RawValue],
    fields: &[String],
) -> serde_json::Result<Vec<Box<RawValue>>> {
    // The agent can repeat a name any number of times, so the list is not searched for each property.
    let fields: HashSet<&String> = fields.iter().collect();
    let pick = |item: &&RawValue| {
        let mut members: BTreeMap<String, &RawValue> = serde_json::from_str(item.get())?;
        members.retain(|name, _| fields.contains(name));
        to_raw_value(&members)
    };
    items.iter().map(pick).collect()
}

/// The page with as many of its items as fit in the size of a page, and at least one. `asked` is the agent's `offset`.
pub(super) fn cut(
    operation: &Operation,
    json: String,
    limits: OutputOptions,
    asked: u64,
) -> Result<String, Failure> {
    let limit = limits.result_size;
    let Page::<&RawValue> { mut items, total, next_offset, .. } =
        serde_json::from_str(&json).map_err(hidden)?;
    let implied = next_offset.unwrap_or(total).saturating_sub(items.len() as u64);
    let takes_offset =
        operation.input.owners.values().any(|owner| matches!(owner, Owner::Runtime(ArgumentRole::Offset)));
    // An agent could not go on exactly after a cut in a page that it cannot ask for, or from which the method has
    // removed items. Such a page is cut only if it must be, and then rather repeats an item than skips one.
    let is_exact = takes_offset && implied == asked;
    if !is_exact && json.len() <= limit {
        return Ok(json);
    }
    let offset = if takes_offset { implied.min(asked) } else { implied };
    let Some(first) = items.first() else { return Ok(json) };
    if FRAME + first.get().len() >= limit {
        let next = (offset + 1 < total).then(|| format!("`offset` {}", offset + 1));
        return Err(first_item_too_large(operation, first, limit, next));
    }
    let mut size = FRAME;
    let room = limits.page_size.max(FRAME + first.get().len() + 1);
    items.retain(|item| {
        size += item.get().len() + 1;
        size <= room
    });
    serde_json::to_string(&Page::at(items, total, offset)).map_err(hidden)
}

/// The refusal of a page whose first item alone is over the limit. It must not keep the agent from the items
/// after it: `next` is the argument that leads to them, if there are any.
pub(super) fn first_item_too_large(
    operation: &Operation,
    item: &RawValue,
    limit: usize,
    next: Option<String>,
) -> Failure {
    let size = ByteSize(item.get().len() as u64);
    let limit = ByteSize(limit as u64);
    let fewer = if operation.declared.fields { "; ask for fewer `fields` to get it" } else { "" };
    let next = next.map_or_else(
        || "It is the last item. Tell the user if it is needed".to_owned(),
        |next| format!("To skip it and get the rest, call again with {next}"),
    );
    let message =
        format!("the page's first item alone is {size}, and the limit for a page is {limit}{fewer}. {next}");
    Failure::new(Code::ResultTooLarge, Ran::Yes, message)
}
