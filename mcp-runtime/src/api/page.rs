//! Long lists, a part at a time.

use std::borrow::Cow;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Serialize};

/// Starts the schema id of every `Page`, which is how the runtime knows one behind an alias.
pub(crate) const SCHEMA_ID: &str = "mcp_runtime::Page<";

/// The part of a list that the agent wants. Injecting it adds the arguments `limit` and `offset`.
///
/// ```
/// use mcp_runtime::{Page, PageRequest, mcp_tool};
///
/// /// Lists the room numbers.
/// #[mcp_tool(read_only)]
/// fn rooms(#[mcp(inject)] page: PageRequest) -> Page<u32> {
///     Page::from_all(101..=199, page)
/// }
///
/// # fn main() {
/// assert_eq!(rooms(PageRequest::new(2, 10)).items, [111, 112]);
/// # }
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct PageRequest {
    limit: u32,
    offset: u32,
}

impl PageRequest {
    pub(crate) const MAX_LIMIT: u32 = 1000;

    /// For direct calls; `PageRequest::default()` is the first 50.
    pub fn new(limit: u32, offset: u32) -> Self {
        Self { limit, offset }
    }

    /// The most items to return. Agents can ask for 1 to 1,000.
    pub fn limit(self) -> u32 {
        self.limit
    }

    /// How many items to skip.
    pub fn offset(self) -> u32 {
        self.offset
    }
}

impl Default for PageRequest {
    fn default() -> Self {
        Self::new(50, 0)
    }
}

/// A part of a list. One that is over `max_result_size` is cut at an item.
///
/// ```
/// use mcp_runtime::{Page, PageRequest};
///
/// let request = PageRequest::new(2, 0);
/// let query = format!("SELECT name FROM parts LIMIT {} OFFSET {}", request.limit(), request.offset());
/// assert_eq!(query, "SELECT name FROM parts LIMIT 2 OFFSET 0");
///
/// // The rows of that query, and the count of all.
/// let page = Page::new(vec!["bolt", "hinge"], 5, request);
/// assert_eq!((page.has_more, page.next_offset), (true, Some(2)));
/// ```
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Page<T> {
    /// The items of this part.
    pub items: Vec<T>,
    /// How many items the whole list has.
    pub total: u64,
    /// Whether items follow these.
    pub has_more: bool,
    /// The `offset` of the next part.
    pub next_offset: Option<u64>,
}

impl<T> Page<T> {
    /// The items that were fetched for `request`, out of `total`.
    pub fn new(items: Vec<T>, total: u64, request: PageRequest) -> Self {
        Self::at(items, total, request.offset.into())
    }

    /// Takes the part that `request` asks for out of a whole list.
    pub fn from_all(all: impl IntoIterator<Item = T>, request: PageRequest) -> Self {
        let start = u64::from(request.offset);
        let wanted = start..start + u64::from(request.limit);
        let mut items = Vec::new();
        let mut total = 0;
        for item in all {
            if wanted.contains(&total) {
                items.push(item);
            }
            total += 1;
        }
        Self::new(items, total, request)
    }

    /// The page whose first item is at `offset` in the whole list.
    pub(crate) fn at(items: Vec<T>, total: u64, offset: u64) -> Self {
        let end = offset.saturating_add(items.len() as u64);
        // An empty page never has more. Its next offset would be its own, and an agent would ask forever.
        let has_more = end < total && !items.is_empty();
        // A total that was counted before the items were fetched can be too low. It is raised, since
        // the offset of a page that has to be cut is worked out from it.
        let total = if items.is_empty() { total } else { total.max(end) };
        Self { items, total, has_more, next_offset: has_more.then_some(end) }
    }
}

impl<T: JsonSchema> JsonSchema for Page<T> {
    fn inline_schema() -> bool {
        true
    }

    fn schema_name() -> Cow<'static, str> {
        format!("Page_of_{}", T::schema_name()).into()
    }

    fn schema_id() -> Cow<'static, str> {
        format!("{SCHEMA_ID}{}>", T::schema_id()).into()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        json_schema!({
            "type": "object",
            "properties": {
                "items": { "type": "array", "items": generator.subschema_for::<T>() },
                "total": { "type": "integer", "minimum": 0, "description": "How many items the whole list has." },
                "has_more": { "type": "boolean" },
                "next_offset": { "type": ["integer", "null"], "minimum": 0, "description": "The `offset` of the next page." },
            },
            "required": ["items", "total", "has_more", "next_offset"],
        })
    }
}
