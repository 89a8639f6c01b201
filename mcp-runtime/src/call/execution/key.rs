//! An idempotency key's claim. It leads to the execution while that runs, and then keeps its reply.
//!
//! The key is claimed before the method starts, and is given back only if the method never does. So
//! when a claim's replica has gone, nobody knows the outcome, and the write is not run again.

use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::identity::{Comparison, Hashes};
use super::record::{ExecutionStatus, Record};
use super::stored::ReleasedFailure;
use crate::api::context::Call;
use crate::call::failure::{Code, Failure};
use crate::call::output::Reply;
use crate::store::{Account, Lease, Leases, Put, Reservation, Store, Unavailable, encode, naming};

/// However short a time results are kept, the claim of a write that was lost lasts at least this long.
const MIN_CLAIM_LIFETIME: Duration = Duration::from_hours(24);

#[derive(Serialize, Deserialize)]
struct ClaimRecord {
    /// The portable, the exact and the sent hash of the arguments.
    arguments: String,
    exact_arguments: Option<String>,
    sent: Option<String>,
    sender: Option<String>,
    state: ClaimState,
    #[serde(skip_serializing)]
    failure: ReleasedFailure,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum ClaimState {
    /// With the execution's id.
    Running(String),
    Done(Reply),
}

impl ClaimRecord {
    /// What it says of its execution. One that is done has no id.
    fn into_record(self) -> Record {
        let record = Record { sender: self.sender, ..Record::default() };
        match self.state {
            ClaimState::Running(id) => Record { id, ..record },
            ClaimState::Done(reply) => Record {
                status: ExecutionStatus::Completed(self.failure.map_or(reply, Reply::Failed)),
                ..record
            },
        }
    }
}

/// `None` for a call without a key.
pub(super) fn name_of(call: &Call) -> Option<String> {
    Some(format!("write:{}", naming::owned_by(&call.caller, &(call.stored_method(), call.added.key.get()?))))
}

/// The earlier call with this key. It fails unless that had the same arguments.
pub(super) async fn find(store: &Store, name: &str, hashes: &Hashes) -> Result<Option<Record>, Failure> {
    let Some((claim, _)) = store.read::<ClaimRecord>(name).await? else { return Ok(None) };
    match hashes.compare(claim.sent.as_deref(), claim.exact_arguments.as_deref(), &claim.arguments) {
        Comparison::SameCall => Ok(Some(claim.into_record())),
        Comparison::OtherCall => {
            let message = "this `idempotency_key` was used with other arguments, so this request was refused; \
                use a new key for a new action";
            Err(Failure::refusal(Code::IdempotencyKeyReused, message))
        }
        Comparison::Unknown => {
            Err(used_by_unknown("before the server was upgraded, perhaps for this very call"))
        }
    }
}

/// The key has been used, and nobody can tell whether for this call. `how` completes "was used".
pub(super) fn used_by_unknown(how: &str) -> Failure {
    Failure::outcome_unknown(format_args!(
        "this `idempotency_key` was used {how}. This request has started nothing. Look at the data to learn \
         whether the action is done, before you make a new call"
    ))
}

/// What has become of the execution `id`, which has the claim of this name. `None` if it has given that back.
pub(super) async fn look(
    store: &Store,
    leases: &Leases,
    name: &str,
    id: &str,
) -> Result<Option<Record>, Unavailable> {
    let Some((claim, text)) = store.read::<ClaimRecord>(name).await? else { return Ok(None) };
    let mut record = claim.into_record();
    if record.is_working() && record.id != id {
        return Ok(None);
    }
    if record.is_working() && leases.has_abandoned(id, name, &text).await? {
        record.status = ExecutionStatus::Lost;
    }
    Ok(Some(record))
}

/// The right to run a keyed write.
pub(super) struct Claim {
    pub name: String,
    pub hashes: Hashes,
    pub owner: Account,
    /// How long the result is kept.
    pub kept: Duration,
}

impl Claim {
    /// `None` if another call got there first.
    pub(super) async fn take(
        &self,
        store: &Store,
        lease: &Arc<Lease>,
        sender: Option<String>,
        timeout: Duration,
    ) -> Result<Option<Reservation>, Unavailable> {
        let value = self.text(ClaimState::Running(lease.id.clone()), sender);
        let put = Put { key: &self.name, value: &value, ttl: self.lifetime(timeout), owner: self.owner };
        Reservation::take(store, put, Some(lease.clone())).await
    }

    pub(super) fn lifetime(&self, timeout: Duration) -> Duration {
        timeout + self.kept.max(MIN_CLAIM_LIFETIME)
    }

    pub(super) async fn fill(
        &self,
        store: &Store,
        reply: Reply,
        sender: Option<String>,
    ) -> Result<(), Unavailable> {
        let value = self.text(ClaimState::Done(reply), sender);
        store.set(Put { key: &self.name, value: &value, ttl: self.kept, owner: self.owner }).await
    }

    fn text(&self, state: ClaimState, sender: Option<String>) -> String {
        let Hashes { sent, exact, portable, .. } = self.hashes.clone();
        encode(&ClaimRecord {
            arguments: portable,
            exact_arguments: Some(exact),
            sent: Some(sent),
            sender,
            state,
            failure: None,
        })
    }
}
