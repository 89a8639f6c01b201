//! What is kept of requests for `approvals.keep`: a copy of each, its details, and lists of the decided ones.
//!
//! No call reads any of this, so a store that has no room for it stops no approval.

use std::time::Duration;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::details::Details;
use super::request::ApprovalRequest;
use crate::api::caller::Caller;
use crate::call::question::from_now;
use crate::store::{Account, Put, Store, Unavailable, encode, naming};

/// The most decisions that are listed for a tenant and for a caller, and for one call.
const MAX_LISTED: usize = 2000;
const MAX_OF_A_CALL: usize = 10;

/// Details of more bytes than this are kept only once somebody has decided.
const MAX_KEPT_UNDECIDED: usize = 256 << 10;

pub(super) struct History {
    store: Store,
}

/// A list of decided requests.
#[derive(Clone, Copy)]
pub(super) enum Decisions<'a> {
    Tenant(&'a Caller),
    Caller(&'a Caller),
    /// Holds an [`ApprovalRequest::action_name`].
    Call(&'a str),
}

#[derive(Serialize, Deserialize)]
struct HistoryEntry {
    id: String,
    expires: Timestamp,
}

impl History {
    pub(super) fn new(store: Store) -> Self {
        Self { store }
    }

    pub(super) async fn request(&self, id: &str) -> Result<Option<ApprovalRequest>, Unavailable> {
        Ok(self.store.read(&request_key(id)).await?.map(|(request, _)| request))
    }

    /// `None` for a request of release 0.2.0, and where the history had no room.
    pub(super) async fn details(&self, id: &str) -> Result<Option<Details>, Unavailable> {
        Ok(self.store.read(&details_key(id)).await?.map(|(details, _)| details))
    }

    /// The ids, newest first.
    pub(super) async fn decided(&self, list: Decisions<'_>) -> Result<Vec<String>, Unavailable> {
        let listed = self.store.read::<Vec<HistoryEntry>>(&list.key()).await?.map(|(listed, _)| listed);
        Ok(listed.into_iter().flatten().rev().map(|listed| listed.id).collect())
    }

    /// Keeps a copy of the request, in the room of `owner`.
    pub(super) async fn keep(&self, request: &ApprovalRequest, owner: &Caller) -> Result<(), Unavailable> {
        let key = request_key(&request.id);
        let value = encode(request);
        let put = Put { key: &key, value: &value, ttl: request.time_to_keep(), owner: account(owner) };
        unless_full(self.store.set(put).await)
    }

    /// Nobody could decide without the details, so they are stored for `ttl` whatever room the history has.
    pub(super) async fn keep_details(
        &self,
        request: &ApprovalRequest,
        details: &Details,
        ttl: Duration,
    ) -> Result<(), Unavailable> {
        let key = details_key(&request.id);
        let value = encode(details);
        let asker = request.asker();
        let put = Put { key: &key, value: &value, ttl: request.time_to_keep(), owner: account(&asker) };
        if value.len() <= MAX_KEPT_UNDECIDED && self.store.set(put).await.is_ok() {
            return Ok(());
        }
        self.store
            .set(Put { ttl: ttl.saturating_mul(2), owner: Account::new(&asker, "requests"), ..put })
            .await
    }

    /// Removes what was kept for a request that never came to be.
    pub(super) async fn forget(&self, id: &str) -> Result<(), Unavailable> {
        for key in [request_key(id), details_key(id)] {
            if let Some(text) = self.store.get(&key).await? {
                self.store.remove(&key, &text).await?;
            }
        }
        Ok(())
    }

    /// It is safe to repeat.
    pub(super) async fn add_decision(
        &self,
        request: &ApprovalRequest,
        approver: &Caller,
    ) -> Result<(), Unavailable> {
        let ttl = request.time_to_keep();
        self.keep(request, approver).await?;
        let key = details_key(&request.id);
        if let Some(details) = self.store.get(&key).await? {
            unless_full(
                self.store.set(Put { key: &key, value: &details, ttl, owner: account(approver) }).await,
            )?;
        }
        let asker = request.asker();
        let lists = [Decisions::Tenant(&asker), Decisions::Caller(&asker)];
        for list in lists.into_iter().chain(request.action_name.as_deref().map(Decisions::Call)) {
            let most = if matches!(list, Decisions::Call(_)) { MAX_OF_A_CALL } else { MAX_LISTED };
            let add = |all: &mut Vec<HistoryEntry>| {
                let now = Timestamp::now();
                all.retain(|listed| listed.expires > now && listed.id != request.id);
                all.push(HistoryEntry { id: request.id.clone(), expires: from_now(ttl) });
                all.drain(..all.len().saturating_sub(most));
                Ok(all.iter().map(|listed| listed.expires).max().unwrap_or(now))
            };
            unless_full(self.store.edit(&list.key(), account(approver), add).await)?;
        }
        Ok(())
    }
}

impl Decisions<'_> {
    fn key(self) -> String {
        let name = match self {
            Self::Tenant(member) => naming::of_tenant(member),
            Self::Caller(caller) => naming::owned_by(caller, &"decisions"),
            Self::Call(action_name) => action_name.to_owned(),
        };
        format!("decided:{name}")
    }
}

fn unless_full(result: Result<(), Unavailable>) -> Result<(), Unavailable> {
    if result == Err(Unavailable::Full) { Ok(()) } else { result }
}

fn account(owner: &Caller) -> Account {
    Account::new(owner, "history")
}

fn request_key(id: &str) -> String {
    format!("history:{id}")
}

fn details_key(id: &str) -> String {
    format!("details:{id}")
}
