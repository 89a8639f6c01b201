//! Finishes a `CursorPage`: keeps the properties that were asked for, cuts it at an item, and makes the
//! cursor of its last item.

use serde_json::value::RawValue;

use super::page::{first_item_too_large, pick_from_each};
use super::{OutputOptions, hidden};
use crate::api::context::AddedValues;
use crate::api::cursor_page::CursorPage;
use crate::call::failure::Failure;
use crate::cursor::Cursors;
use crate::deployment::operation::Operation;

/// Room for the members beside the items, without the cursor.
const FRAME: usize = 50;

/// `keys` has the JSON of each item's key.
pub(super) fn finish(
    operation: &Operation,
    limits: OutputOptions,
    added: &AddedValues,
    json: &str,
    keys: &[String],
) -> Result<String, Failure> {
    let mut page: CursorPage<&RawValue> = serde_json::from_str(json).map_err(hidden)?;
    if page.has_more && page.next_cursor.is_none() {
        return Err(hidden("its page has more, and no item to go on after: read on until the page has one"));
    }
    let cursors = operation.input.cursors.as_ref().ok_or_else(|| hidden("it has no `CursorRequest`"))?;
    let cursor_after = |key: &String| cursors.write(&added.query, key).map_err(hidden);
    let picked = (!added.fields.is_empty()).then(|| pick_from_each(&page.items, &added.fields));
    let picked = picked.transpose().map_err(hidden)?;
    if let Some(picked) = &picked {
        page.items = picked.iter().map(Box::as_ref).collect();
    }
    // The next part of a write's page could be had only by writing again. And if the method has removed
    // items from its page, the keys are no longer theirs.
    if operation.is_read() && keys.len() == page.items.len() && !keys.is_empty() {
        let limit = limits.result_size;
        let only_the_first = || last_to_fit(cursors, &page.items[..1], keys, limit);
        match last_to_fit(cursors, &page.items, keys, limits.page_size).or_else(only_the_first) {
            Some(last) if last + 1 < keys.len() => {
                page.items.truncate(last + 1);
                page.has_more = true;
                page.next_cursor = Some(keys[last].clone());
            }
            None if page.has_more || keys.len() > 1 => {
                let cursor = cursor_after(&keys[0])?;
                let next = format!("`cursor` \"{cursor}\"");
                let mut failure = first_item_too_large(operation, page.items[0], limit, Some(next));
                if !cursors.are_encrypted() {
                    failure.mark_quote(&cursor);
                }
                return Err(failure);
            }
            None if FRAME + page.items[0].get().len() > limit => {
                return Err(first_item_too_large(operation, page.items[0], limit, None));
            }
            Some(_) | None => {}
        }
    }
    page.next_cursor = page.next_cursor.as_ref().map(cursor_after).transpose()?;
    serde_json::to_string(&page).map_err(hidden)
}

/// The index of the last item at which the page can end. `None` when not even the first one fits.
fn last_to_fit(cursors: &Cursors, items: &[&RawValue], keys: &[String], limit: usize) -> Option<usize> {
    let mut size = FRAME;
    let mut last = None;
    for (index, (item, key)) in items.iter().zip(keys).enumerate() {
        size += item.get().len() + 1;
        if size + cursors.length(key.len()) <= limit {
            last = Some(index);
        }
    }
    last
}
