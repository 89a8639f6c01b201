//! An execution is one run of a method. It goes from top to bottom, and is never started over.
//!
//! ```text
//! admitted ─▶ [declared confirmation] ─▶ running ◀─▶ asking ─▶ ended | lost
//! ```
//!
//! A request starts an execution or attends one, and gets its next event: a question, progress, or the end.
//! A plain call that ends within its request touches no store.
//!
//! | File | Does |
//! |---|---|
//! | `find.rs` | Finds the execution that a request means: by its state, its key, its `poll_id`, or as the same call |
//! | `start.rs` | Takes the names under which a new one will be found, and sets it running |
//! | `job.rs` | Calls the method, and makes its reply |
//! | `worker.rs` | Runs a method apart from its request: keeps its time, publishes its questions, stores its end |
//! | `attend.rs`, `task.rs` | A request's side: waits for the next event, and brings the answers to questions |
//! | `record.rs`, `key.rs`, `inbox.rs`, `stored.rs` | In the store: the execution's record, a key's claim, the answers to a round, and a reply |
//! | `local.rs` | In this process: the executions that run here, and the writes that nobody waits for |
//! | `released.rs` | Reads the answers that release 0.2.0 has stored |
//! | `identity.rs` | What makes two requests the same call |
//!
//! Each name leads to at most one execution, as it is taken by one atomic insert before the method starts.
//! Once a write has started, nothing here drops it, runs it again, or says that it did not run.

mod attend;
mod find;
mod identity;
mod inbox;
mod job;
mod key;
mod local;
mod record;
mod released;
mod start;
mod stored;
mod task;
mod worker;

pub(super) use self::attend::Attendance;
pub(super) use self::find::{ExecutionLookup, find, is_possible};
pub(super) use self::identity::{CallIdentity, Hashes, Senders};
pub(super) use self::job::Job;
pub(super) use self::local::LocalExecutions;
pub(super) use self::record::Records;
pub(crate) use self::record::{ExecutionStatus, Task};
pub(super) use self::start::{Started, needs_names, reserve, start};
pub(super) use self::task::attend_task;
