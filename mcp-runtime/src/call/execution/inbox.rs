//! Where the answers to one round of questions reach the worker, from any replica. The first to arrive stand.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::api::caller::Caller;
use crate::call::question::{QUESTION_LIFETIME, Resolutions};
use crate::store::{Account, Put, Store, Unavailable, Watch, encode, naming};

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum InboxMessage {
    /// Approvers have the request with this call name. The method waits for as long as that is open.
    Referred(String),
    /// The random id tells apart two requests that bring the same answers, so that only one counts as the first.
    Answered(Resolutions, String),
}

pub(super) struct Inbox<'a> {
    store: &'a Store,
    key: String,
    owner: Account,
}

impl<'a> Inbox<'a> {
    pub(super) fn new(store: &'a Store, caller: &Caller, execution: &str, round: u32) -> Self {
        let key = format!("round:{}", naming::owned_by(caller, &(execution, round)));
        Self { store, key, owner: Account::new(caller, "questions") }
    }

    pub(super) fn watch(&self) -> Watch {
        self.store.watch(&self.key)
    }

    pub(super) async fn read(&self) -> Result<Option<(InboxMessage, String)>, Unavailable> {
        self.store.read(&self.key).await
    }

    /// False if it no longer has the text `over`. The message outlasts a question, and `longer` besides.
    pub(super) async fn write(
        &self,
        over: Option<&str>,
        message: &InboxMessage,
        longer: Duration,
    ) -> Result<bool, Unavailable> {
        let ttl = (2 * QUESTION_LIFETIME).saturating_add(longer);
        self.store
            .write_over(over, Put { key: &self.key, value: &encode(message), ttl, owner: self.owner })
            .await
    }
}
