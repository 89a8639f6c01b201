//! Starts an execution: takes each name under which it will be found, and then sets the method running.
//!
//! Each name is a [`Reservation`], which is given back if the method never starts, whatever the reason. The
//! record comes first, so that every other name leads somewhere. The approval comes last, so that no refusal
//! costs a person's yes.

use std::collections::BTreeMap;
use std::sync::Arc;

use futures_util::FutureExt;
use jiff::Timestamp;
use tokio::sync::watch;
use ulid::Ulid;

use super::attend::{Attendance, RequestRole};
use super::job::Job;
use super::key::{self, Claim};
use super::local::Execution;
use super::record::Record;
use super::released;
use super::worker::{StoreClaims, Worker, lifetime};
use crate::api::ask::AskerSlot;
use crate::api::cancellation::Cancellation;
use crate::api::generated::tool::Values;
use crate::call::output::Reply;
use crate::call::question::{Approval, EarlyAnswer, InputResponse, MethodAsker};
use crate::call::step::{Admitted, Stop};
use crate::store::{Account, Put, Reservation, Unavailable, encode};

/// What a call holds in the store, from just before its method starts.
#[derive(Default)]
pub(in crate::call) struct Reserved {
    names: StoreClaims,
    record: Option<Record>,
    taken: Vec<Reservation>,
    /// Whether a state that a client has leads to the record.
    is_confirmed: bool,
    early_answers: BTreeMap<String, EarlyAnswer>,
}

pub(in crate::call) enum Started {
    /// A write that has ended without ever waiting.
    Ended(Reply),
    Running(Box<Attendance>),
}

/// Whether the call needs any name in the store.
pub(in crate::call) fn needs_names(admitted: Admitted<'_>, approval: Option<&Approval>) -> bool {
    approval.is_some() || admitted.call.added.key.get().is_some() || needs_record(admitted, approval)
}

/// Whether a request can come back to it by its id.
fn needs_record(admitted: Admitted<'_>, approval: Option<&Approval>) -> bool {
    admitted.context.operation.policy.may_ask
        || admitted.is_task()
        || admitted.is_polled()
        || approval.is_some_and(|approval| approval.decided_by.is_none())
}

pub(in crate::call) async fn reserve(
    admitted: Admitted<'_>,
    pointers: Vec<String>,
    approval: Option<&Approval>,
) -> Result<Box<Reserved>, Stop> {
    // Without the store, nobody can tell whether the same call runs. A read may run twice, and a task that
    // nothing guards can run as an ordinary call.
    let is_guarded = approval.is_some()
        || admitted.call.added.key.get().is_some()
        || (admitted.is_write() && !pointers.is_empty());
    let mut reserved = Box::<Reserved>::default();
    match reserved.take_names(admitted, pointers, approval).await {
        Ok(true) => {}
        Ok(false) => {
            while let Some(reservation) = reserved.taken.pop() {
                reservation.give_back().await;
            }
            return Err(Stop::Retry);
        }
        Err(unavailable) if is_guarded => return Err(unavailable.into()),
        Err(_) => reserved = Box::default(),
    }
    if let Some(answers) = admitted.early_answers() {
        let early = |(key, answer): (&String, &InputResponse)| {
            (key.clone(), EarlyAnswer { answer: answer.clone(), digest: None })
        };
        reserved.early_answers = answers.iter().map(early).collect();
    } else if admitted.context.operation.policy.may_ask && admitted.context.config.writes.approvals.is_some()
    {
        reserved.early_answers = released::take_answers(admitted).await.unwrap_or_default();
    }
    Ok(reserved)
}

impl Reserved {
    /// False if another request has one of them.
    async fn take_names(
        &mut self,
        admitted: Admitted<'_>,
        pointers: Vec<String>,
        approval: Option<&Approval>,
    ) -> Result<bool, Unavailable> {
        let Admitted { context, call, .. } = admitted;
        let shared = context.shared;
        let caller = &call.caller;
        let lease = if needs_record(admitted, approval) {
            shared.leases.take().await?
        } else {
            shared.leases.take_unpublished()
        };
        let sender = admitted.senders().and_then(|senders| senders.only(call));
        let mut record = new_record(admitted, lease.id.clone());
        let mut has_all = true;

        if needs_record(admitted, approval) {
            let hashes = admitted.hashes_without_key();
            record.arguments = Some(hashes.exact.clone());
            record.sent = Some(hashes.sent.clone());
            record.sender.clone_from(&sender);
            record.pointers = pointers;
            record.is_stored = true;
            has_all = self.hold(shared.records.create(caller, &record, &lease).await?);
        }
        if let Some(name) = key::name_of(call) {
            let hashes = admitted.hashes().clone();
            let owner = Account::new(caller, "writes");
            let claim = Claim { name, hashes, owner, kept: context.config.writes.idempotency_ttl };
            has_all = has_all
                && self
                    .hold(claim.take(&shared.store, &lease, sender, context.operation.policy.timeout).await?);
            self.names.claim = Some(claim);
        }
        for pointer in &record.pointers {
            let ttl = lifetime(context.operation.policy.timeout, context.config.writes.task_ttl);
            let put =
                Put { key: pointer, value: &encode(&lease.id), ttl, owner: Account::new(caller, "polls") };
            has_all = has_all && self.hold(Reservation::take(&shared.store, put, Some(lease.clone())).await?);
        }
        if let Some(approval) = approval {
            has_all = has_all && self.hold(shared.approvals.spend(caller, approval, &lease.id, 0).await?);
            self.is_confirmed = approval.decided_by.is_none();
            self.names.approvals.extend((!self.is_confirmed).then(|| approval.clone()));
        }
        self.names.lease = Some(lease);
        self.record = Some(record);
        Ok(has_all)
    }

    fn hold(&mut self, reservation: Option<Reservation>) -> bool {
        reservation.map(|reservation| self.taken.push(reservation)).is_some()
    }
}

/// Sets the method running so that it outlives its request. From here on its names are used, however it ends.
pub(in crate::call) fn start(
    admitted: Admitted<'_>,
    mut job: Box<Job>,
    values: Values,
    reserved: Option<Box<Reserved>>,
) -> Started {
    let Admitted { context, call, .. } = admitted;
    let mut method = job.call_method(values);
    let mut ended = None;
    if reserved.is_none() && !context.shared.hooks.has_interceptors() {
        // A write that ends without ever waiting needs no task, which spares it most of its cost.
        ended = (&mut method).now_or_never();
    }
    if ended.is_some() {
        return Started::Ended(job.conclude(ended, None).0);
    }

    let Reserved { names, record, taken, is_confirmed, early_answers } = *reserved.unwrap_or_default();
    taken.into_iter().for_each(Reservation::keep);
    let asker = call.extensions.get::<AskerSlot>().map(|slot| {
        let capabilities = context.request.abilities.inputs;
        let effect = (admitted.is_write(), admitted.is_dry_run());
        let asker = Arc::new(MethodAsker::new(
            call.caller.clone(),
            capabilities,
            effect,
            admitted.subject(),
            early_answers,
        ));
        slot.get_or_init(|| asker.clone());
        asker
    });
    let record = record.unwrap_or_else(|| new_record(admitted, Ulid::generate().to_string()));
    let mut attendance = Attendance::new(admitted, &record.id, RequestRole::Starter);
    attendance.key = names.claim.as_ref().map(|claim| claim.name.clone());
    attendance.is_private = record.is_stored && !is_confirmed && !admitted.is_task() && !admitted.is_polled();
    let is_found_again =
        attendance.key.is_some() || !record.pointers.is_empty() || (record.is_stored && admitted.is_task());
    if admitted.is_write() && !is_found_again {
        attendance.if_unattended = Some((context.operation.clone(), admitted.identity.arguments.clone()));
    }
    let execution = Arc::new(Execution {
        call: job.call.clone(),
        state: watch::Sender::new(record),
        cancel: Cancellation::new(),
        senders: admitted.senders().cloned(),
        kept: context.config.writes.task_ttl,
    });
    attendance.attach(execution.clone());
    Worker::spawn(job, method, execution, names, asker);
    Started::Running(attendance)
}

fn new_record(admitted: Admitted<'_>, id: String) -> Record {
    let context = admitted.context;
    let mut record = Record {
        id,
        method: admitted.call.stored_method().to_owned(),
        created: Timestamp::now(),
        ..Record::default()
    };
    record.touch(lifetime(context.operation.policy.timeout, context.config.writes.task_ttl));
    record
}
