//! The budget for the memory that requests hold: bodies that are arriving, and the arguments of calls that run.
//!
//! `max_request_size` bounds one request, and `max_concurrent_calls` their number, but their product is gigabytes.

use std::sync::LazyLock;

use crate::schema::shape::Shapes;
use crate::shares::{Pool, PoolPermit, PoolUser};

/// In bytes, for all the deployments of a process.
static BUDGET: LazyLock<Pool> = LazyLock::new(|| Pool::new(256 << 20));

/// Up to this many bytes are not counted, so ordinary calls are served whatever the large ones hold.
const UNCOUNTED: usize = 32 << 10;

/// No request counts for more, so that one alone cannot shut out all other large ones.
const MOST_COUNTED: usize = 128 << 20;

/// What one request holds of the budget.
pub(crate) struct MemoryPermit {
    holder: PoolUser,
    lease: Option<PoolPermit>,
}

impl MemoryPermit {
    pub(crate) fn new(holder: PoolUser) -> Self {
        Self { holder, lease: None }
    }

    /// Whether the request may hold this many bytes in all.
    pub(crate) fn allows(&mut self, bytes: usize) -> bool {
        bytes <= UNCOUNTED
            || self
                .lease
                .get_or_insert_with(|| BUDGET.empty_lease(self.holder))
                .grow_to(bytes.min(MOST_COUNTED))
    }
}

/// About how many bytes a call holds once these arguments are decoded: their text, and their values.
///
/// A `1,` can become a `Value` of 32 bytes, and a small map gets a whole node of a tree.
pub(in crate::call) fn of_decoded(shapes: &Shapes, arguments: &str) -> usize {
    const OF_A_VALUE: usize = 32;
    const OF_A_MAP: usize = 640;
    if arguments.len() < 256 {
        return 0;
    }
    let count = |byte| memchr::memchr_iter(byte, arguments.as_bytes()).count();
    2 * arguments.len()
        + OF_A_VALUE * count(b',')
        + if shapes.takes_any_key() { OF_A_MAP * count(b'{') } else { 0 }
}
