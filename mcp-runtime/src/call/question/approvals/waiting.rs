//! Each tenant's list of the requests that wait for a decision.
//!
//! The list is one record, so it needs nothing of the store but to replace a text that has not changed.
//! It only says where to look: the state of a request is in the request's own record. An entry that an
//! outage leaves behind does no harm, and ends when its request would have.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use tokio::sync::Mutex;

use crate::api::caller::Caller;
use crate::call::failure::{Code, Failure};
use crate::store::naming;
use crate::store::{Account, Store, Unavailable};

const MAX_OF_A_CALLER: usize = 50;
const MAX_OF_A_TENANT: usize = 1000;

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct WaitingEntry {
    pub call_name: String,
    /// Tells the requests for one call apart.
    pub earlier_runs: u32,
    pub expires: Timestamp,
}

#[derive(Serialize, Deserialize)]
struct OwnedEntry {
    /// A hash of the caller.
    asker: String,
    entry: WaitingEntry,
}

pub(super) struct WaitingLists {
    store: Store,
    /// One replica makes one change at a time, so that only replicas compete.
    turn: Mutex<()>,
}

impl WaitingLists {
    pub(super) fn new(store: Store) -> Self {
        Self { store, turn: Mutex::new(()) }
    }

    /// Those of this caller's tenant, or only its own, oldest first.
    pub(super) async fn entries(
        &self,
        member: &Caller,
        only_own: bool,
    ) -> Result<Vec<WaitingEntry>, Unavailable> {
        let name = asker_name(member);
        let list =
            self.store.read::<Vec<OwnedEntry>>(&key(member)).await?.into_iter().flat_map(|(list, _)| list);
        let list = list.filter(|owned| owned.is_live() && (!only_own || owned.asker == name));
        Ok(list.map(|owned| owned.entry).collect())
    }

    /// The entry takes the place of any other for the same call.
    pub(super) async fn add(&self, asker: &Caller, entry: WaitingEntry) -> Result<(), Failure> {
        let name = asker_name(asker);
        let add = |list: &mut Vec<OwnedEntry>| {
            list.retain(|owned| owned.entry.call_name != entry.call_name);
            if list.iter().filter(|owned| owned.asker == name).count() >= MAX_OF_A_CALLER {
                return Err(full(&format!("{MAX_OF_A_CALLER} of your calls")));
            }
            if list.len() >= MAX_OF_A_TENANT {
                return Err(full(&format!("{MAX_OF_A_TENANT} calls")));
            }
            list.push(OwnedEntry { asker: name.clone(), entry: entry.clone() });
            Ok(())
        };
        self.change(asker, add).await
    }

    pub(super) async fn remove(
        &self,
        asker: &Caller,
        call_name: &str,
        earlier_runs: u32,
    ) -> Result<(), Failure> {
        let remove = |list: &mut Vec<OwnedEntry>| {
            list.retain(|owned| {
                (&*owned.entry.call_name, owned.entry.earlier_runs) != (call_name, earlier_runs)
            });
            Ok(())
        };
        self.change(asker, remove).await
    }

    async fn change(
        &self,
        member: &Caller,
        edit: impl Fn(&mut Vec<OwnedEntry>) -> Result<(), Failure>,
    ) -> Result<(), Failure> {
        let _turn = self.turn.lock().await;
        let edit = |list: &mut Vec<OwnedEntry>| {
            list.retain(OwnedEntry::is_live);
            edit(list)?;
            Ok(list.iter().map(|owned| owned.entry.expires).max().unwrap_or_default())
        };
        self.store.edit(&key(member), Account::new(member, "requests"), edit).await
    }
}

impl OwnedEntry {
    fn is_live(&self) -> bool {
        self.entry.expires > Timestamp::now()
    }
}

fn asker_name(asker: &Caller) -> String {
    naming::owned_by(asker, &"asker")
}

fn key(member: &Caller) -> String {
    format!("waiting:{}", naming::of_tenant(member))
}

fn full(what: &str) -> Failure {
    let advice = "send it again when a person has decided some of them";
    Failure::refusal(
        Code::Busy,
        format_args!("{what} already wait for approval, so this request was refused; {advice}"),
    )
}
