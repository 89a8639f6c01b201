//! Reads JSON exactly as it was written.
//!
//! A `serde_json::Value` rounds long numbers, merges repeated keys, reorders the others, and takes
//! many times the memory of its text. So it cannot hold what an agent sent.
//!
//! A [`JsonText`] is a text whose syntax `serde_json` has checked, and a [`Scanner`] steps through one.
//! [`Json`] makes one such
//! pass, and notes where each value begins and ends. A [`Node`] is one value of it: it gives its own text,
//! and walks its parts without allocating. [`Exact`] reads a number with every digit. [`write_normalized`] and
//! [`indented`] write a text again, the first for comparing and the second for reading.
//! [`without_members`] copies one with gaps.
//!
//! Nothing here knows about tools, schemas or the protocol, and nothing changes a value. Whatever
//! recurses does so only over a [`Json`], whose depth was limited when it was indexed.

mod index;
mod number;
mod remove;
pub(crate) mod scalar;
mod scan;
mod text;
mod write;

pub(crate) use self::index::{Json, MAX_DEPTH, Node};
pub(crate) use self::number::{Exact, MAX_SAFE_INTEGER};
pub(crate) use self::remove::without_members;
pub(crate) use self::scan::{Scanner, Type};
pub(crate) use self::text::JsonText;
#[cfg(feature = "cli")]
pub(crate) use self::write::indented;
pub(crate) use self::write::write_normalized;
