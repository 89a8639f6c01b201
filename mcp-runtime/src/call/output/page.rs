//! Makes a page fit: keeps the properties that were asked for, and cuts it at an item.

use std::collections::{BTreeMap, HashSet};

use serde_json::value::{RawValue, to_raw_value};

use crate::api::page::Page;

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

/// The page with as many of its items as fit in `limit` bytes; `None` when not even the first item fits.
pub(super) fn cut(json: &str, limit: usize) -> Option<String> {
    let Page::<&RawValue> { mut items, total, next_offset, .. } = serde_json::from_str(json).ok()?;
    let offset = next_offset.unwrap_or(total).saturating_sub(items.len() as u64);
    let mut size = FRAME;
    items.retain(|item| {
        size += item.get().len() + 1;
        size <= limit
    });
    (!items.is_empty()).then(|| serde_json::to_string(&Page::at(items, total, offset)).ok())?
}
