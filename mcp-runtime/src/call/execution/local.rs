//! The executions that run in this process.
//!
//! A request that attends one here learns of its events at once and not from the store. So it also gets a
//! result that the store has no room for, or that comes while the store is down.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::watch;
use tokio::time::Instant;

use super::identity::Senders;
use super::record::Record;
use crate::api::caller::Caller;
use crate::api::cancellation::Cancellation;
use crate::api::context::Call;
use crate::call::failure::Failure;
use crate::store::Account;

/// The most endings of unattended writes that are kept for one caller, and the most callers that have any.
const MAX_ENDINGS_OF_A_CALLER: usize = 64;
const MAX_CALLERS: usize = 1024;

pub(in crate::call) struct Execution {
    pub(super) call: Arc<Call>,
    /// Only its worker changes it.
    pub(super) state: watch::Sender<Record>,
    /// Fired by a cancel of its task, or of the request that it has asked.
    pub(super) cancel: Cancellation,
    /// Present if the deployment does not tell callers apart.
    pub(super) senders: Option<Senders>,
    /// How long its ending is kept.
    pub(super) kept: Duration,
}

impl Execution {
    /// Its record as of now.
    pub(super) fn record(&self) -> Record {
        let mut record = self.state.borrow().clone();
        record.sender = self.senders.as_ref().and_then(|senders| senders.only(&self.call));
        if record.is_working() {
            record.set_report(self.call.progress.latest());
        }
        record
    }
}

#[derive(Default)]
pub(in crate::call) struct LocalExecutions {
    /// Those that have a name in the store, by id. They are limited as all calls are.
    named: Mutex<HashMap<String, Arc<Execution>>>,
    /// The other writes whose request has gone, oldest first. A caller with none has no entry.
    unattended: Mutex<HashMap<Account, Vec<Unattended>>>,
}

struct Unattended {
    id: String,
    /// The method, and the hash of what the agent has sent.
    call: (String, String),
    sender: Option<String>,
    state: UnattendedState,
}

#[derive(Clone)]
pub(super) enum UnattendedState {
    Running(Arc<Execution>),
    /// What the same call is told, and until when.
    Ended(Box<Failure>, Instant),
}

impl LocalExecutions {
    pub(super) fn add(&self, id: String, execution: Arc<Execution>) {
        self.named.lock().insert(id, execution);
    }

    pub(super) fn remove(&self, id: &str) {
        self.named.lock().remove(id);
    }

    /// This does not ask whose execution it is, so the id must come from the caller's own record or state.
    pub(super) fn get(&self, id: &str) -> Option<Arc<Execution>> {
        self.named.lock().get(id).cloned()
    }

    /// Nobody waits for this write any more. `sent` is the hash of what the agent has sent.
    pub(super) fn leave(&self, execution: &Arc<Execution>, sent: String) {
        let Record { id, method, sender, .. } = execution.record();
        let left = Unattended {
            id,
            call: (method, sent),
            sender,
            state: UnattendedState::Running(execution.clone()),
        };
        self.unattended.lock().entry(owner(&execution.call.caller)).or_default().push(left);
        self.keep_endings(&execution.call.caller);
    }

    /// Keeps only a short notice of each unattended write of this caller that has ended.
    pub(super) fn keep_endings(&self, caller: &Caller) {
        let mut unattended = self.unattended.lock();
        if unattended.len() > MAX_CALLERS {
            unattended.retain(|_, own| own.iter().any(Unattended::is_live));
        }
        let room = if unattended.len() > MAX_CALLERS { 0 } else { MAX_ENDINGS_OF_A_CALLER };
        let Some(own) = unattended.get_mut(&owner(caller)) else { return };
        for left in own.iter_mut() {
            if let UnattendedState::Running(execution) = &left.state
                && !execution.state.borrow().is_working()
            {
                let record = execution.record();
                left.sender.clone_from(&record.sender);
                left.state =
                    UnattendedState::Ended(record.undelivered().into(), Instant::now() + execution.kept);
            }
        }
        let has_ended = |left: &Unattended| matches!(left.state, UnattendedState::Ended(..));
        let surplus = own.iter().filter(|left| has_ended(left)).count().saturating_sub(room);
        own.extract_if(.., |left| has_ended(left)).take(surplus).for_each(drop);
        own.retain(Unattended::is_live);
        if own.is_empty() {
            unattended.remove(&owner(caller));
        }
    }

    /// Whether it is worth working out the hash for [`find_unattended`](Self::find_unattended).
    pub(super) fn has_unattended(&self, call: &Call) -> bool {
        let unattended = self.unattended.lock();
        !unattended.is_empty()
            && unattended
                .get(&owner(&call.caller))
                .is_some_and(|own| own.iter().any(|left| left.call.0 == call.stored_method()))
    }

    /// The id and the state of the same write. An ending is given only once.
    pub(super) fn find_unattended(
        &self,
        call: &Call,
        sent: &str,
        sender: &str,
    ) -> Option<(String, UnattendedState)> {
        let mut unattended = self.unattended.lock();
        let own = unattended.get_mut(&owner(&call.caller))?;
        let index = own.iter().position(|left| {
            left.is_live()
                && (&*left.call.0, &*left.call.1) == (call.stored_method(), sent)
                && left.sender.as_ref().is_none_or(|only| only == sender)
        })?;
        let found = (own[index].id.clone(), own[index].state.clone());
        if let UnattendedState::Ended(..) = found.1 {
            own.remove(index);
        }
        Some(found)
    }

    /// The write's ending has been delivered after all.
    pub(super) fn forget_unattended(&self, caller: &Caller, id: &str) {
        if let Some(own) = self.unattended.lock().get_mut(&owner(caller)) {
            own.retain(|left| left.id != id);
        }
    }
}

impl Unattended {
    fn is_live(&self) -> bool {
        !matches!(self.state, UnattendedState::Ended(_, expires) if expires <= Instant::now())
    }
}

fn owner(caller: &Caller) -> Account {
    Account::new(caller, "unattended")
}
