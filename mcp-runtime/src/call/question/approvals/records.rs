//! The records of requests for approval, and of what has become of each yes.

use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::request::{ApprovalRequest, ApprovalStatus, call_name_in};
use super::waiting::{WaitingEntry, WaitingLists};
use crate::api::caller::Caller;
use crate::call::failure::Failure;
use crate::call::question::{Approval, QUESTION_LIFETIME};
use crate::store::{Account, Put, Reservation, Store, Unavailable, Watch, encode};

/// Those of one deployment.
pub(in crate::call) struct Approvals {
    store: Store,
    pub(super) lists: WaitingLists,
}

/// A request as it was read.
pub(in crate::call) struct StoredRequest {
    pub request: ApprovalRequest,
    /// What a change has to find unchanged.
    pub text: String,
}

/// What has become of the approval with some id. The first such record stands.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(in crate::call) enum ApprovalUse {
    /// It has started this execution, in round 0, or has let it go on in a later round.
    Ran { execution: String, round: u32, decided_by: Option<String> },
    /// The person at the client has said no.
    Declined,
    /// Releases up to 0.2.0 have stored only a random text.
    #[serde(untagged)]
    Released(String),
}

impl Approvals {
    pub(in crate::call) fn new(store: Store) -> Self {
        Self { lists: WaitingLists::new(store.clone()), store }
    }

    pub(in crate::call) async fn read(&self, call_name: &str) -> Result<Option<StoredRequest>, Unavailable> {
        let Some((mut request, text)) = self.store.read::<ApprovalRequest>(&key(call_name)).await? else {
            return Ok(None);
        };
        if request.status == ApprovalStatus::Approved && self.use_of(&request.id).await?.is_some() {
            request.status = ApprovalStatus::Used;
        }
        Ok(Some(StoredRequest { request, text }))
    }

    pub(in crate::call) fn watch(&self, id: &str) -> Watch {
        self.store.watch(&key(call_name_in(id)))
    }

    pub(in crate::call) async fn is_pending(&self, id: &str) -> Result<bool, Unavailable> {
        let stored = self.read(call_name_in(id)).await?;
        Ok(stored.is_some_and(|stored| {
            stored.request.id == id && stored.request.status == ApprovalStatus::Pending
        }))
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
        earlier: Option<&StoredRequest>,
        ttl: Duration,
    ) -> Result<ApprovalRequest, Failure> {
        // The entry comes first, so that no request exists which the limits have not counted.
        let call_name = request.call_name().to_owned();
        let entry = WaitingEntry { call_name, earlier_runs: request.earlier_runs, expires: request.expires };
        self.lists.add(&request.asker(), entry).await?;
        if self.write(&request, earlier.map(|earlier| &*earlier.text), ttl).await? {
            return Ok(request);
        }
        Ok(self.read(request.call_name()).await?.ok_or(Unavailable::Down)?.request)
    }

    /// Removes a request whose approval can no longer be used.
    pub(in crate::call) async fn withdraw(&self, stored: &StoredRequest) -> Result<(), Failure> {
        let request = &stored.request;
        self.store.remove(&key(request.call_name()), &stored.text).await?;
        self.lists.remove(&request.asker(), request.call_name(), request.earlier_runs).await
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
        };
        // The record outlasts the approval by a margin, as the replicas' clocks may differ.
        let ttl = approval.expires.duration_since(Timestamp::now()).unsigned_abs() + QUESTION_LIFETIME;
        let put = Put {
            key: &use_key(&approval.id),
            value: &encode(&used),
            ttl,
            owner: Account::new(caller, "approvals"),
        };
        Reservation::take(&self.store, put, None).await
    }

    /// Stores a client's no, so that no yes to the same question can follow it. If the store is down, this
    /// fails and goes on in the background.
    pub(in crate::call) async fn refuse(&self, caller: &Caller, id: &str) -> Result<(), Unavailable> {
        let ttl = 2 * QUESTION_LIFETIME;
        let owner = Account::new(caller, "approvals");
        let target = Arc::new((self.store.clone(), use_key(id)));
        let attempt = move || {
            let target = target.clone();
            async move {
                let (store, key) = &*target;
                store.insert(Put { key, value: &encode(&ApprovalUse::Declined), ttl, owner }).await.map(drop)
            }
        };
        attempt().await.inspect_err(|_| self.store.keep_trying(ttl, attempt))
    }
}

fn key(call_name: &str) -> String {
    format!("request:{call_name}")
}

fn declined_key(action_name: &str) -> String {
    format!("declined:{action_name}")
}

fn use_key(id: &str) -> String {
    format!("approval:{id}")
}
