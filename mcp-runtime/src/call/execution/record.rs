//! The record of an execution, which any replica can read by its id.
//!
//! ```text
//!            ┌──▶ completed   the method has ended, with a result or an error
//! working ───┼──▶ cancelled   after a request to cancel, a read was dropped or the method gave up
//!            └──▶ lost        a reader has found that the worker's lease has ended
//! ```
//!
//! The three ends are final. Readers and the worker both change a record only while it still says
//! `working`, so a worker that was taken for dead cannot bring its execution back.

use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::stored::ReleasedFailure;
use crate::api::caller::Caller;
use crate::api::progress::Report;
use crate::call::failure::{Code, Failure, Ran};
use crate::call::output::{Part, Reply};
use crate::call::question::{InputRequest, Round, from_now};
use crate::store::{Account, Lease, Leases, Put, Reservation, Store, Unavailable, encode, naming};
use crate::text::cut;

/// How long a request to cancel waits for the worker to see it.
const CANCEL_LIFETIME: Duration = Duration::from_mins(10);

/// The most characters of a record's message, and of a result that an error repeats.
pub(super) const MAX_MESSAGE: usize = 500;
const MAX_REPEATED: usize = 2000;

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Record {
    /// It is also the id of its lease, its task id and its `poll_id`.
    pub id: String,
    /// `Api.method`, as `Operation::stored_name` gives it.
    pub method: String,
    pub created: Timestamp,
    pub updated: Timestamp,
    pub expires: Timestamp,
    /// The latest progress in words, or why a cancelled method gave up.
    pub message: Option<String>,
    pub status: ExecutionStatus,
    pub(super) report: Option<Report>,
    /// The questions at which the method waits, and how many such rounds there have been.
    pub(super) asking: Option<Round>,
    pub(super) rounds: u32,
    /// The exact and the sent hash of its arguments, less the idempotency key.
    pub(super) arguments: Option<String>,
    pub(super) sent: Option<String>,
    /// See [`Senders`](super::Senders).
    pub(super) sender: Option<String>,
    /// The keys that lead an identical call here, until the ending has been delivered.
    pub(super) pointers: Vec<String>,
    /// Whether its ending is no answer to an identical call, which has waited only to see if it would ask. So it is
    /// for a write that never asked while its own request waited, and for a read that was dropped.
    pub(super) is_unshared: bool,
    /// False for one that only stands for a key's claim or for a run in this process.
    #[serde(skip)]
    pub(super) is_stored: bool,
    #[serde(skip_serializing)]
    pub(super) failure: ReleasedFailure,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum ExecutionStatus {
    #[default]
    Working,
    Completed(Reply),
    Cancelled,
    /// Its replica has gone.
    Lost,
}

/// An execution, for a client that follows it by its id.
pub(crate) struct Task {
    pub record: Record,
    /// What this client is asked, by the keys that its answers are to have.
    pub questions: Vec<(String, InputRequest)>,
}

impl Record {
    pub(super) fn is_working(&self) -> bool {
        matches!(self.status, ExecutionStatus::Working)
    }

    /// Notes a change at this moment, from which the record is kept for `ttl`.
    pub(super) fn touch(&mut self, ttl: Duration) {
        self.updated = Timestamp::now();
        self.expires = from_now(ttl);
    }

    pub(super) fn end(&mut self, status: ExecutionStatus, message: Option<String>, ttl: Duration) {
        self.status = status;
        self.message = message;
        self.report = None;
        self.asking = None;
        self.touch(ttl);
    }

    pub(super) fn set_report(&mut self, report: Option<Report>) {
        let Some(Report { done, total, message }) = report else { return };
        let message = message.map(|message| cut(&message, MAX_MESSAGE));
        let of_total = total.map(|total| format!(" of {total}")).unwrap_or_default();
        let words = message.as_ref().map(|message| format!(": {message}")).unwrap_or_default();
        self.message = Some(format!("{done}{of_total}{words}"));
        self.report = Some(Report { done, total, message });
    }

    /// What a request that has waited for it gets.
    pub(super) fn into_reply(self, is_read: bool) -> Reply {
        let failure = match self.status {
            ExecutionStatus::Completed(reply) => return reply,
            ExecutionStatus::Working => {
                let progress = self.message.map(|line| format!("\nProgress: {line}")).unwrap_or_default();
                let message = format!(
                    "the work goes on. To wait for its result, call this tool again with the same arguments and \
                     \"poll_id\": \"{}\". That does not start it again.{progress}",
                    self.id
                );
                Failure::new(Code::StillRunning, Ran::Unknown, message)
            }
            ExecutionStatus::Cancelled => {
                let reason = self
                    .message
                    .as_ref()
                    .map(|reason| format!("\nIt ended with: {reason}"))
                    .unwrap_or_default();
                let message = format!(
                    "the work was cancelled, and has no result; do not start it again unasked{reason}"
                );
                let mut failure = Failure::new(Code::TaskCancelled, Ran::Unknown, message);
                self.message.iter().for_each(|reason| failure.mark_quote(reason));
                failure
            }
            ExecutionStatus::Lost if is_read => {
                let message = "the server stopped while it ran this call, which only reads; make the call anew, \
                    without any `poll_id`";
                Failure::new(Code::Unavailable, Ran::Unknown, message)
            }
            ExecutionStatus::Lost => Failure::outcome_unknown(
                "the server stopped while it ran this call, which may or may not have taken effect. Look at the \
                 data, and make a new call only if it is still to do",
            ),
        };
        failure.into()
    }

    /// What an identical write is told, once, if this one's ending has reached nobody.
    pub(super) fn undelivered(self) -> Failure {
        let time = self.updated;
        let status = self.status.clone();
        let reply = self.into_reply(false);
        let is_own_text = matches!(&reply, Reply::Failed(failure) if failure.quote.is_none());
        let (ending, data) = match reply {
            Reply::Failed(failure) if status == ExecutionStatus::Lost => return *failure,
            Reply::Failed(failure) => ("this error: ", failure.to_string()),
            Reply::Data { json, .. } => ("this result: ", json),
            Reply::Content(ref parts) if let [Part::Text(text)] = &parts[..] => {
                ("this result: ", text.clone())
            }
            Reply::Content(_) | Reply::Items(_) => ("success", String::new()),
        };
        let data = cut(&data, MAX_REPEATED);
        let message = format!(
            "this request has not run the call, as the same call ended at {time:.0} and nobody was told. To send \
             it again runs it anew. It ended with {ending}{data}"
        );
        let mut failure = Failure::new(Code::AlreadyEnded, Ran::Yes, message);
        if !is_own_text && !data.is_empty() {
            failure.mark_quote(&data);
        }
        failure
    }
}

/// The records of one deployment. Each is found only by the caller that started it. Cheap to clone.
#[derive(Clone)]
pub(in crate::call) struct Records {
    store: Store,
    leases: Leases,
}

impl Records {
    pub(in crate::call) fn new(store: Store, leases: Leases) -> Self {
        Self { store, leases }
    }

    pub(super) async fn create(
        &self,
        caller: &Caller,
        record: &Record,
        lease: &Arc<Lease>,
    ) -> Result<Option<Reservation>, Unavailable> {
        let put = Put {
            key: &key(caller, &record.id),
            value: &encode(record),
            ttl: ttl(record),
            owner: owner(caller),
        };
        Reservation::take(&self.store, put, Some(lease.clone())).await
    }

    /// An execution whose worker has gone is marked as lost by the first reader to find out.
    pub(in crate::call) async fn get(
        &self,
        caller: &Caller,
        id: &str,
    ) -> Result<Option<Record>, Unavailable> {
        let Some((mut record, text)) = self.read(caller, id).await? else { return Ok(None) };
        if !record.is_working() || self.leases.is_held(id).await? {
            return Ok(Some(record));
        }
        if self.leases.has_abandoned(id, &key(caller, id), &text).await? {
            let remaining =
                Duration::try_from(record.expires.duration_since(Timestamp::now())).unwrap_or_default();
            record.end(ExecutionStatus::Lost, None, remaining);
            self.write(caller, Some(&text), &record).await?;
        }
        self.peek(caller, id).await
    }

    /// The record as it is stored, without asking whether its worker is still there.
    pub(super) async fn peek(&self, caller: &Caller, id: &str) -> Result<Option<Record>, Unavailable> {
        Ok(self.read(caller, id).await?.map(|(record, _)| record))
    }

    /// Stores the worker's new version. False if the stored one has ended, and so stays as it is.
    pub(super) async fn update(&self, caller: &Caller, record: &Record) -> Result<bool, Unavailable> {
        let over = match self.read(caller, &record.id).await? {
            Some((stored, _)) if !stored.is_working() => return Ok(false),
            Some((_, text)) => Some(text),
            // A failover can lose a record.
            None => None,
        };
        // If the record has changed since it was read, perhaps by an earlier update that came late,
        // this one has not been made, and counts as one that has to be tried again.
        self.write(caller, over.as_deref(), record).await?.then_some(true).ok_or(Unavailable::Down)
    }

    /// Lets a record go whose id nobody has been given. An identical call on another replica still sees its end.
    pub(super) async fn discard(&self, caller: &Caller, id: &str) {
        let left = Duration::from_secs(if self.store.is_shared() { 5 } else { 0 });
        self.store.prolong(&key(caller, id), left).await.ok();
    }

    /// Leaves a request for the worker, which may be on another replica.
    pub(in crate::call) async fn cancel(&self, caller: &Caller, id: &str) -> Result<(), Unavailable> {
        let owner = Account::new(caller, "cancellations");
        self.store.set(Put { key: &cancel_key(id), value: &encode(&()), ttl: CANCEL_LIFETIME, owner }).await
    }

    pub(super) async fn is_cancel_requested(&self, id: &str) -> bool {
        matches!(self.store.get(&cancel_key(id)).await, Ok(Some(_)))
    }

    /// An ending has been delivered, so the same call is new work from now on.
    pub(in crate::call) async fn remove_pointers(&self, id: &str, pointers: &[String]) {
        for pointer in pointers {
            let store = self.store.clone();
            let pointer = pointer.clone();
            let text = encode(&id);
            let remove = move || async move { store.remove(&pointer, &text).await };
            if remove.clone()().await.is_err() {
                self.store.keep_trying(CANCEL_LIFETIME, remove);
            }
        }
    }

    async fn read(&self, caller: &Caller, id: &str) -> Result<Option<(Record, String)>, Unavailable> {
        let Some((mut record, text)) = self.store.read::<Record>(&key(caller, id)).await? else {
            return Ok(None);
        };
        record.is_stored = true;
        if let Some(failure) = record.failure.take() {
            record.status = ExecutionStatus::Completed(Reply::Failed(failure));
        }
        Ok(Some((record, text)))
    }

    /// Writes only if the record still has the text `over`, or is missing if that is `None`.
    async fn write(&self, caller: &Caller, over: Option<&str>, record: &Record) -> Result<bool, Unavailable> {
        let put = Put {
            key: &key(caller, &record.id),
            value: &encode(record),
            ttl: ttl(record),
            owner: owner(caller),
        };
        self.store.write_over(over, put).await
    }
}

fn ttl(record: &Record) -> Duration {
    record.expires.duration_since(record.updated).unsigned_abs()
}

fn owner(caller: &Caller) -> Account {
    Account::new(caller, "tasks")
}

fn key(caller: &Caller, id: &str) -> String {
    format!("task:{}", naming::owned_by(caller, &id))
}

fn cancel_key(id: &str) -> String {
    format!("cancel:{id}")
}
