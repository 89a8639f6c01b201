//! The records of requests for approval, and of what has become of each yes.

use std::time::Duration;

use jiff::{SignedDuration, Timestamp};

use super::details::Details;
use super::history::History;
use super::outcome::{ApprovalUse, CallOutcome};
use super::request::{ApprovalRequest, ApprovalStatus, call_name_in};
use super::waiting::{WaitingEntry, WaitingLists};
use crate::api::caller::Caller;
use crate::call::failure::Failure;
use crate::call::question::{Approval, QUESTION_LIFETIME};
use crate::store::{Account, Leases, Put, Reservation, Store, Unavailable, Watch, encode};

/// How long after its start a call can still lack a lease that other replicas see.
const LEASE_DELAY: SignedDuration = SignedDuration::from_secs(5);

/// Those of one deployment.
pub(in crate::call) struct Approvals {
    store: Store,
    leases: Leases,
    pub(super) lists: WaitingLists,
    pub(super) history: History,
}

/// A request as it was read.
pub(in crate::call) struct StoredRequest {
    pub request: ApprovalRequest,
    /// What a change has to find unchanged.
    pub text: String,
}

impl Approvals {
    pub(in crate::call) fn new(store: Store, leases: Leases) -> Self {
        Self { lists: WaitingLists::new(store.clone()), history: History::new(store.clone()), store, leases }
    }

    /// The request that counts for a call now.
    pub(in crate::call) async fn read(&self, call_name: &str) -> Result<Option<StoredRequest>, Unavailable> {
        let Some((mut request, text)) = self.store.read::<ApprovalRequest>(&key(call_name)).await? else {
            return Ok(None);
        };
        if request.status == ApprovalStatus::Approved {
            match self.use_of(&request.id).await? {
                Some(ApprovalUse::Replaced(_) | ApprovalUse::Withdrawn) => {
                    return self.store.remove(&key(call_name), &text).await.map(|()| None);
                }
                Some(_) => request.status = ApprovalStatus::Used,
                None => {}
            }
        }
        Ok(Some(StoredRequest { request, text }))
    }

    /// As [`read`](Self::read), if that is still the request with this id.
    pub(super) async fn current(&self, id: &str) -> Result<Option<StoredRequest>, Unavailable> {
        Ok(self.read(call_name_in(id)).await?.filter(|stored| stored.request.id == id))
    }

    /// Any request that is still kept, with what has become of it.
    pub(super) async fn look_up(&self, id: &str) -> Result<Option<ApprovalRequest>, Unavailable> {
        let current = self.current(id).await?.map(|stored| stored.request);
        let is_current = current.is_some();
        let kept = if is_current { current } else { self.history.request(id).await? };
        let Some(mut request) = kept else { return Ok(None) };
        request.status = match (request.status, self.use_of(id).await?) {
            (status @ ApprovalStatus::Declined, _) | (status @ ApprovalStatus::Used, None) => status,
            (status, None) if is_current => status,
            (_, None) => ApprovalStatus::Expired,
            (_, Some(ApprovalUse::Withdrawn)) => ApprovalStatus::Withdrawn,
            (_, Some(ApprovalUse::Replaced(by))) => {
                request.replaced_by = by;
                ApprovalStatus::Replaced
            }
            (_, Some(ApprovalUse::Ran { execution, time, outcome, .. })) => {
                let is_running = outcome.is_none()
                    && (self.leases.is_held(&execution).await?
                        || Timestamp::now().duration_since(time) < LEASE_DELAY);
                request.outcome =
                    outcome.or(Some(if is_running { CallOutcome::Running } else { CallOutcome::Unknown }));
                ApprovalStatus::Used
            }
            (_, Some(ApprovalUse::Declined | ApprovalUse::Released(_))) => ApprovalStatus::Used,
        };
        Ok(Some(request))
    }

    /// The last request that the same call has opened, if it still counts.
    pub(super) async fn latest(
        &self,
        request: &ApprovalRequest,
    ) -> Result<Option<StoredRequest>, Unavailable> {
        let Some(name) = &request.repeat_name else { return Ok(None) };
        Ok(self.latest_of(name).await?.filter(|latest| latest.request.id != request.id))
    }

    /// The same, by [`ApprovalRequest::repeat_name`].
    pub(in crate::call) async fn latest_of(&self, name: &str) -> Result<Option<StoredRequest>, Unavailable> {
        match self.store.read::<String>(&latest_key(name)).await? {
            Some((id, _)) => self.current(&id).await,
            None => Ok(None),
        }
    }

    pub(in crate::call) fn watch(&self, id: &str) -> Watch {
        self.store.watch(&key(call_name_in(id)))
    }

    pub(in crate::call) async fn is_pending(&self, id: &str) -> Result<bool, Unavailable> {
        Ok(self.current(id).await?.is_some_and(|stored| stored.request.status == ApprovalStatus::Pending))
    }

    /// The declined request for the call with this [`ApprovalRequest::action_name`].
    pub(in crate::call) async fn declined(
        &self,
        action_name: &str,
    ) -> Result<Option<ApprovalRequest>, Unavailable> {
        let Some((call_name, _)) = self.store.read::<String>(&declined_key(action_name)).await? else {
            return Ok(None);
        };
        let request = self.read(&call_name).await?.map(|stored| stored.request);
        Ok(request.filter(|request| request.status == ApprovalStatus::Declined))
    }

    /// Stores a pending request in the place of `earlier`. Gives the one that is stored then, which is another
    /// if an identical call has opened one in the last moment.
    pub(in crate::call) async fn open(
        &self,
        request: ApprovalRequest,
        details: &Details,
        earlier: Option<&StoredRequest>,
        ttl: Duration,
    ) -> Result<ApprovalRequest, Failure> {
        // The entry comes first, so that no request exists which the limits have not counted.
        let call_name = request.call_name().to_owned();
        let entry = WaitingEntry { call_name, earlier_runs: request.earlier_uses, expires: request.expires };
        let asker = request.asker();
        self.lists.add(&asker, entry).await?;
        self.history.keep_details(&request, details, ttl).await?;
        self.history.keep(&request, &asker).await?;
        let outdated =
            self.latest(&request).await?.filter(|latest| latest.request.call_name() != request.call_name());
        if !self.write(&request, earlier.map(|earlier| &*earlier.text), ttl).await? {
            self.history.forget(&request.id).await?;
            return Ok(self.read(request.call_name()).await?.ok_or(Unavailable::Down)?.request);
        }

        let replaced = ApprovalUse::Replaced(Some(request.id.clone()));
        if let Some(earlier) = earlier {
            self.history.keep(&earlier.request, &asker).await?;
            self.close(&earlier.request, &replaced).await?;
        }
        if let Some(outdated) = outdated.filter(|outdated| outdated.request.is_open()) {
            self.remove(&outdated, &replaced).await?;
        }
        if let Some(name) = &request.repeat_name {
            let owner = Account::new(&asker, "requests");
            let put = Put {
                key: &latest_key(name),
                value: &encode(&request.id),
                ttl: ttl.saturating_mul(2),
                owner,
            };
            self.store.set(put).await?;
        }
        Ok(request)
    }

    /// Removes a request whose approval can no longer be used.
    pub(in crate::call) async fn withdraw(&self, stored: &StoredRequest) -> Result<(), Failure> {
        self.remove(stored, &ApprovalUse::Withdrawn).await
    }

    /// Removes a request whose question the person at the client has answered.
    pub(in crate::call) async fn overtake(&self, stored: &StoredRequest) -> Result<(), Failure> {
        self.remove(stored, &ApprovalUse::Replaced(None)).await
    }

    async fn remove(
        &self,
        StoredRequest { request, text }: &StoredRequest,
        why: &ApprovalUse,
    ) -> Result<(), Failure> {
        self.close(request, why).await?;
        self.store.remove(&key(request.call_name()), text).await?;
        self.lists.remove(&request.asker(), request.call_name(), request.earlier_uses).await
    }

    /// From now on no call can use the request's yes, unless one has already.
    async fn close(&self, request: &ApprovalRequest, why: &ApprovalUse) -> Result<(), Unavailable> {
        let owner = Account::new(&request.asker(), "approvals");
        let ttl = request.time_to_keep() + QUESTION_LIFETIME;
        self.store.insert(Put { key: &use_key(&request.id), value: &encode(why), ttl, owner }).await.map(drop)
    }

    /// Writes the request only if its record still has the text `over`, or is missing if that is `None`.
    pub(super) async fn write(
        &self,
        request: &ApprovalRequest,
        over: Option<&str>,
        ttl: Duration,
    ) -> Result<bool, Unavailable> {
        let owner = Account::new(&request.asker(), "requests");
        if let (ApprovalStatus::Declined, Some(action_name)) = (request.status, &request.action_name) {
            // This only says where to look, so it can come first, and no no is ever without it.
            let value = encode(&request.call_name());
            self.store.set(Put { key: &declined_key(action_name), value: &value, ttl, owner }).await?;
        }
        let put = Put { key: &key(request.call_name()), value: &encode(request), ttl, owner };
        self.store.write_over(over, put).await
    }

    pub(in crate::call) async fn use_of(&self, id: &str) -> Result<Option<ApprovalUse>, Unavailable> {
        let key = use_key(id);
        let Some((used, text)) = self.store.read(&key).await? else { return Ok(None) };
        Ok((!self.store.remove_if_void(&key, &text).await?).then_some(used))
    }

    /// Uses a yes up for this round of an execution. `None` if something else has become of it.
    pub(in crate::call) async fn spend(
        &self,
        caller: &Caller,
        approval: &Approval,
        execution: &str,
        round: u32,
    ) -> Result<Option<Reservation>, Unavailable> {
        let used = ApprovalUse::Ran {
            execution: execution.to_owned(),
            round,
            decided_by: approval.decided_by.clone(),
            time: Timestamp::now(),
            outcome: None,
        };
        let key = use_key(&approval.id);
        let owner = Account::new(caller, "approvals");
        Reservation::take(
            &self.store,
            Put { key: &key, value: &encode(&used), ttl: use_lifetime(approval), owner },
            None,
        )
        .await
    }

    /// Notes how the call has ended that has used this yes.
    pub(in crate::call) async fn conclude(
        &self,
        caller: &Caller,
        approval: &Approval,
        ending: &CallOutcome,
    ) -> Result<(), Unavailable> {
        let key = use_key(&approval.id);
        let Some((mut used, text)) = self.store.read(&key).await? else { return Ok(()) };
        let ApprovalUse::Ran { outcome, .. } = &mut used else { return Ok(()) };
        *outcome = Some(ending.clone());
        let owner = Account::new(caller, "approvals");
        let put = Put { key: &key, value: &encode(&used), ttl: use_lifetime(approval), owner };
        self.store.write_over(Some(&text), put).await.map(drop)
    }

    /// Stores a client's no, so that no yes to the same question can follow it. If the store is down, this
    /// fails and goes on in the background.
    pub(in crate::call) async fn refuse(&self, caller: &Caller, id: &str) -> Result<(), Unavailable> {
        let ttl = 2 * QUESTION_LIFETIME;
        let owner = Account::new(caller, "approvals");
        let store = self.store.clone();
        let key = use_key(id);
        let attempt = move || async move {
            store
                .insert(Put { key: &key, value: &encode(&ApprovalUse::Declined), ttl, owner })
                .await
                .map(drop)
        };
        attempt.clone()().await.inspect_err(|_| self.store.keep_trying(ttl, attempt))
    }
}

/// The record of a use outlasts the approval and its history by a margin, as the replicas' clocks may differ.
fn use_lifetime(approval: &Approval) -> Duration {
    approval.expires.duration_since(Timestamp::now()).unsigned_abs() + approval.keep + QUESTION_LIFETIME
}

fn key(call_name: &str) -> String {
    format!("request:{call_name}")
}

fn declined_key(action_name: &str) -> String {
    format!("declined:{action_name}")
}

fn latest_key(repeat_name: &str) -> String {
    format!("latest:{repeat_name}")
}

fn use_key(id: &str) -> String {
    format!("approval:{id}")
}
