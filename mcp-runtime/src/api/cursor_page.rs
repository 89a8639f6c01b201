//! Long lists that go on after the last item's key, and not at a count of items.

use serde::{Deserialize, Serialize};

use super::page::PageRequest;

/// The part of a list that the agent wants. Injecting it adds the arguments `limit` and `cursor`.
///
/// `K` is the type of the keys that the tool gives to [`CursorPage::new`].
///
/// ```
/// use mcp_runtime::{CursorPage, CursorRequest, mcp_tool};
///
/// /// Lists the order numbers.
/// #[mcp_tool(read_only)]
/// fn orders(#[mcp(inject)] page: &CursorRequest<u32>) -> CursorPage<u32> {
///     let mut rest = (1..=100).filter(|number| Some(number) > page.after());
///     let items = rest.by_ref().take(page.limit() as usize).collect();
///     CursorPage::new(items, rest.next().is_some(), |number| *number)
/// }
///
/// # fn main() {
/// assert_eq!(orders(&CursorRequest::new(2, Some(40))).items, [41, 42]);
/// # }
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CursorRequest<K> {
    limit: u32,
    after: Option<K>,
}

impl<K> CursorRequest<K> {
    /// For direct calls; `CursorRequest::default()` is the first 50.
    pub fn new(limit: u32, after: Option<K>) -> Self {
        Self { limit, after }
    }

    /// The most items to return. Agents can ask for 1 to 1,000.
    pub fn limit(&self) -> u32 {
        self.limit
    }

    /// The key of the last item of the page before, or `None` for the first page.
    ///
    /// An agent can make up a cursor unless the tool hides a property, so this is as untrusted as any argument.
    pub fn after(&self) -> Option<&K> {
        self.after.as_ref()
    }
}

impl<K> Default for CursorRequest<K> {
    fn default() -> Self {
        Self::new(PageRequest::default().limit(), None)
    }
}

/// A part of a list, with the cursor of the next. One that is over `max_result_size` is cut at an item.
///
/// It must be the tool's whole result, as only there does the runtime make its cursor. That is why it
/// has no `JsonSchema`, with which it could be a part of another type.
///
/// ```
/// let page = mcp_runtime::CursorPage::new(vec![(7, "bolt"), (9, "hinge")], true, |(id, _)| *id);
/// assert_eq!(page.next_cursor.as_deref(), Some("9"));
/// ```
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct CursorPage<T> {
    /// The items of this part. Keep their order, as each was given its key by its place.
    pub items: Vec<T>,
    /// Whether items follow these.
    pub has_more: bool,
    /// Where the next part starts. Agents get an opaque text, and a direct call gets the key's JSON.
    pub next_cursor: Option<String>,
    /// The JSON of each item's key, since a page that is cut can end at any item.
    #[serde(skip)]
    pub(crate) keys: Vec<String>,
}

impl<T> CursorPage<T> {
    /// `key` gives the value by which the items are ordered, which no two of them may share.
    ///
    /// A page that has more needs an item, after whose key the next one starts. Without one the call fails.
    pub fn new<K: Serialize>(items: Vec<T>, has_more: bool, mut key: impl FnMut(&T) -> K) -> Self {
        // A key that has no JSON is reported when the runtime makes a cursor of it.
        let keys: Vec<String> =
            items.iter().map(|item| serde_json::to_string(&key(item)).unwrap_or_default()).collect();
        let next_cursor = keys.last().filter(|_| has_more).cloned();
        Self { items, has_more, next_cursor, keys }
    }
}
