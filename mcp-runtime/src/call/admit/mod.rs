//! The admit step: finds what a request names (`find.rs`), and gives it a permit within its rates (`limit.rs`)
//! and the budget for memory (`memory.rs`).
//!
//! What a caller may not use must answer like what does not exist. Nothing queues here.

mod find;
mod limit;
mod memory;

pub(super) use self::find::{OperationLookup, find};
pub(super) use self::limit::{Limiter, Permit};
pub(crate) use self::memory::MemoryPermit;
pub(super) use self::memory::of_decoded;
