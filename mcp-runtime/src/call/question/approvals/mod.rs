//! Approvals that a person gives apart from the agent's client: on a page, or through a program.
//!
//! | File | Does |
//! |---|---|
//! | `request.rs` | A request for approval, as the store holds it |
//! | `records.rs` | Reads and writes requests, and the record that a yes has been used |
//! | `waiting.rs` | Each tenant's list of the requests that wait, which also bounds their number |
//! | `approver.rs` | The approver's side: lists requests, and takes a decision |
//!
//! ```text
//!                      ┌──▶ approved ──(the same call comes again)──▶ used
//! (a call) ─▶ pending ─┤
//!                      └──▶ declined
//! ```
//!
//! A request's record is named after its call, so a repeat finds it with no id to remember. Each state
//! ends after `approvals.ttl`. The same call then opens a new request, as it does after `used`.
//!
//! A decision must never run anything: only the caller's own repeat does, with its credential of that
//! moment. No record may hold a sensitive argument.

mod approver;
mod records;
mod request;
mod waiting;

pub(crate) use self::approver::{ApproverApi, ApproverError};
pub(in crate::call) use self::records::{ApprovalUse, Approvals, StoredRequest};
pub(crate) use self::request::{ApprovalRequest, ApprovalStatus};
pub(in crate::call) use self::request::{PreviewDigest, ShownPreview};
