//! Finishes a `CursorPage`: keeps the properties that were asked for, cuts it at an item, and makes the
//! cursor of its last item.

use serde_json::value::RawValue;

use super::page::pick_from_each;
use crate::api::BoxError;
use crate::api::cursor_page::CursorPage;
use crate::cursor;
use crate::deployment::operation::Operation;

/// Room for the members beside the items, without the cursor.
const FRAME: usize = 50;

/// `keys` has the JSON of each item's key, and `limit` is in bytes.
pub(super) fn finish(
    operation: &Operation,
    limit: usize,
    fields: &[String],
    json: &str,
    keys: &[String],
) -> Result<String, BoxError> {
    let mut page: CursorPage<&RawValue> = serde_json::from_str(json)?;
    if page.has_more && page.next_cursor.is_none() {
        return Err("its page has more, and no item to go on after: read on until the page has one".into());
    }
    let picked = if fields.is_empty() { None } else { Some(pick_from_each(&page.items, fields)?) };
    if let Some(picked) = &picked {
        page.items = picked.iter().map(Box::as_ref).collect();
    }
    // The next part of a write's page could be had only by writing again. And if the method has removed
    // items from its page, the keys are no longer theirs.
    if operation.is_read()
        && keys.len() == page.items.len()
        && let Some(last) = last_to_fit(&page.items, keys, limit).filter(|last| last + 1 < keys.len())
    {
        page.items.truncate(last + 1);
        (page.has_more, page.next_cursor) = (true, Some(keys[last].clone()));
    }
    let cursors = operation.input.cursors.as_ref().ok_or("it has no `CursorRequest`")?;
    page.next_cursor = page.next_cursor.map(|key| cursors.write(&key)).transpose()?;
    Ok(serde_json::to_string(&page)?)
}

/// The index of the last item at which the page can end. `None` when not even the first one fits.
fn last_to_fit(items: &[&RawValue], keys: &[String], limit: usize) -> Option<usize> {
    let (mut size, mut last) = (FRAME, None);
    for (index, (item, key)) in items.iter().zip(keys).enumerate() {
        size += item.get().len() + 1;
        if size + cursor::length(key.len()) <= limit {
            last = Some(index);
        }
    }
    last
}
