//! Approvals that a person gives apart from the agent's client: on a page, or through a program.
//!
//! | File | Does |
//! |---|---|
//! | `request.rs`, `details.rs`, `form.rs` | A request as the store holds it, all that the page shows of it, and its form |
//! | `records.rs`, `outcome.rs` | Read and write requests, and the record of what has become of a yes |
//! | `waiting.rs` | Each tenant's list of the requests that wait, which also bounds their number |
//! | `history.rs` | Keeps requests after they have ended, and lists the decided ones |
//! | `approver.rs` | The approver's side: lists requests, and takes a decision |
//!
//! ```text
//! (a call) ─▶ pending ─┬──▶ approved ──(the same call comes again)──▶ used
//!                │     └──▶ declined
//!                └──────────────▶ replaced | withdrawn | expired, which an approved one can become too
//! ```
//!
//! A request's record is named after its call, so a repeat finds it with no id to remember. Each state
//! ends after `approvals.ttl`. The same call then opens a new request, as it does after `used`.
//!
//! A decision must never run anything: only the caller's own repeat does, with its credential of that
//! moment. No record may hold a sensitive argument.

mod approver;
mod details;
mod form;
mod history;
mod outcome;
mod records;
mod request;
#[cfg(test)]
mod tests;
mod waiting;

pub(crate) use self::approver::{ApproverApi, ApproverError, Decision, PastDecisions, RequestInFull};
pub(crate) use self::details::{Details, ShownAnswer};
pub(crate) use self::form::{FieldErrors, PageForm, RejectedAnswer};
pub(in crate::call) use self::outcome::ApprovalUse;
pub(crate) use self::outcome::CallOutcome;
pub(in crate::call) use self::records::{Approvals, StoredRequest};
pub(crate) use self::request::{ApprovalRequest, ApprovalStatus};
pub(in crate::call) use self::request::{PreviewDigest, ShownPreview};
