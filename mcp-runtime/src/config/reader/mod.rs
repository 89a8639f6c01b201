//! Reads typed values from the config's tables, and records what is declared about each key.
//!
//! A declaration is one chain of calls, in four parts:
//!
//! | Part | Calls | Where |
//! |---|---|---|
//! | The name | `table.key("secret")` | `table.rs` |
//! | Its rules, if it has any | `needs_restart`, `needed_for`, `hidden`, `shown_as` | `key.rs` |
//! | The form of its value | `flag`, `text`, `choice`, `duration`, `size`, `path`, `filled`, `list`, `data` | `key.rs` |
//! | Its default | `or(..)`, or `optional()` if it has none | `value.rs` |
//!
//! A nested table is `table.key("oauth").table(|oauth| ..)`. The keys inside it are declared in the
//! same way, and inherit its rules.
//!
//! The last call gives the value, and adds it to the deployment's [`KeyRecords`]. A key that no
//! declaration asks for is refused as unknown. A mistake never ends the reading: it is reported, and
//! the key counts as if it had no value.

mod key;
mod records;
mod state;
mod table;
mod value;

pub(crate) use self::key::byte_size;
pub(crate) use self::records::{HIDDEN, KeyRecords, Restart};
pub(crate) use self::state::ReadingState;
pub(crate) use self::table::TableReader;
pub(crate) use self::value::{At, ConfigValue};
