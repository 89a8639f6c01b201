//! Finds the execution that a request means, if it does not start a new one.

use super::attend::{Attendance, RequestRole};
use super::identity::Comparison;
use super::key;
use super::local::UnattendedState;
use super::record::{ExecutionStatus, Record};
use crate::api::context::CallKind;
use crate::call::failure::{Code, Failure, Ran};
use crate::call::question::approvals::ApprovalUse;
use crate::call::question::state::{Asked, RequestState, answers_by_id};
use crate::call::record::Ending;
use crate::call::request::Answer;
use crate::call::step::{Admitted, Stop};
use crate::store::naming;

pub(in crate::call) enum ExecutionLookup {
    Execution(Box<Attendance>),
    /// There is none. A new one takes these pointers, so that the same call finds it.
    Nothing {
        pointers: Vec<String>,
    },
}

/// Whether a request could mean an earlier execution. Most calls skip the step.
pub(in crate::call) fn is_possible(admitted: Admitted<'_>) -> bool {
    let Admitted { context, call, .. } = admitted;
    let policy = &context.operation.policy;
    context.request.responses.is_some()
        || policy.may_ask
        || policy.poll_after.is_some()
        || (admitted.is_write()
            && (call.added.key.get().is_some() || context.shared.executions.has_unattended(call)))
}

pub(in crate::call) async fn find(
    admitted: Admitted<'_>,
    state: Option<&RequestState>,
) -> Result<ExecutionLookup, Stop> {
    let Admitted { context, call, .. } = admitted;
    if state.is_some_and(|state| state.sent != admitted.hashes().sent) {
        return Err(Stop::foreign_state());
    }
    let declared = state.and_then(RequestState::declared);
    if let Some(Asked::ByMethod { execution, ids }) = state.map(|state| &state.asked) {
        let mut attendance = match by_id(admitted, execution).await? {
            Some(attendance) => attendance,
            None => by_key(admitted).await?.ok_or_else(|| forgotten(admitted))?,
        };
        if attendance.id == *execution {
            attendance.answers = answers_by_id(context, ids);
        }
        return Ok(ExecutionLookup::Execution(attendance));
    }
    if let Some(id) = call.added.poll_id.as_ref().filter(|_| !admitted.is_dry_run()) {
        return Ok(ExecutionLookup::Execution(by_poll_id(admitted, id).await?));
    }
    if let Some(attendance) = by_key(admitted).await? {
        return Ok(ExecutionLookup::Execution(attendance));
    }
    if let Some(asked) = declared {
        match context.shared.approvals.use_of(&asked.id).await? {
            Some(ApprovalUse::Ran { execution, .. }) => {
                return Ok(ExecutionLookup::Execution(
                    by_id(admitted, &execution).await?.ok_or_else(Failure::approval_used)?,
                ));
            }
            Some(ApprovalUse::Declined | ApprovalUse::Released(_)) => {
                return Err(Failure::declined(None).into());
            }
            Some(ApprovalUse::Replaced(_) | ApprovalUse::Withdrawn) | None => {}
        }
    }
    if call.added.key.get().is_some() {
        return Ok(ExecutionLookup::Nothing { pointers: Vec::new() });
    }
    match unattended(admitted)? {
        Some(attendance) => Ok(ExecutionLookup::Execution(attendance)),
        None => by_arguments(admitted).await,
    }
}

/// `id` comes from a sealed state.
async fn by_id(admitted: Admitted<'_>, id: &str) -> Result<Option<Box<Attendance>>, Stop> {
    let shared = admitted.context.shared;
    let exists = shared.executions.get(id).is_some()
        || shared.records.peek(&admitted.call.caller, id).await?.is_some();
    Ok(exists.then(|| Attendance::new(admitted, id, RequestRole::Repeat)))
}

fn forgotten(admitted: Admitted<'_>) -> Failure {
    let late = "these answers come too late, as their call has ended and its result is no longer kept";
    if admitted.is_write() {
        Failure::outcome_unknown(late).and("Look at the data, and make a new call only if it is still to do")
    } else {
        Failure::new(Code::QuestionUnanswered, Ran::Unknown, late).and("Make the call anew")
    }
}

async fn by_poll_id(admitted: Admitted<'_>, id: &str) -> Result<Box<Attendance>, Stop> {
    let Admitted { context, call, .. } = admitted;
    let record = context
        .shared
        .records
        .peek(&call.caller, id)
        .await?
        .filter(|record| record.method == call.stored_method());
    // Another caller's id, and another tool's, get this too.
    let record = record.ok_or_else(|| {
        let message = "no call of this tool has this `poll_id`, and this request has started nothing. It may be \
            mistyped, or have expired. A call without `poll_id` starts the work, unless the same call still runs; \
            if the tool changes data, look first whether that is done";
        Failure::refusal(Code::UnknownPollId, message)
    })?;
    // Models are told to make a new key for each action, and some take a poll for one. But one that copies
    // its last call and changes a value must not take the old result for the new.
    let own = admitted.hashes_without_key();
    match record.arguments.as_deref().map(|exact| own.compare(record.sent.as_deref(), Some(exact), "")) {
        None | Some(Comparison::SameCall) => {}
        Some(Comparison::OtherCall) => {
            let message = "this `poll_id` belongs to a call with other arguments, and this request has started \
                nothing. Send that call's arguments to get its result, or leave out `poll_id` to start new work";
            return Err(Failure::refusal(Code::UnknownPollId, message).into());
        }
        Some(Comparison::Unknown) => {
            let message = "this `poll_id` is from before the server was upgraded, and may belong to this very call. \
                Look at the data to learn whether the work is done, before you make a new call";
            return Err(Failure::outcome_unknown(message).into());
        }
    }
    let mut attendance = Attendance::new(admitted, id, RequestRole::Poller);
    attendance.pointers = pointers(admitted);
    Ok(attendance)
}

async fn by_key(admitted: Admitted<'_>) -> Result<Option<Box<Attendance>>, Stop> {
    let Some(name) = key::name_of(admitted.call) else { return Ok(None) };
    let Some(earlier) = key::find(&admitted.context.shared.store, &name, admitted.hashes()).await? else {
        return Ok(None);
    };
    let mut attendance = Attendance::new(admitted, &earlier.id, RequestRole::Repeat);
    attendance.key = Some(name);
    attendance.sender = Some(admitted.context.shared.senders.of(admitted.call));
    attendance.check_sender(&earlier)?;
    if let ExecutionStatus::Completed(reply) = earlier.status {
        return Err(Stop::Answer(Answer::Replay(reply), Some(Ending::Replayed)));
    }
    Ok(Some(attendance))
}

/// The same write, if it was made in this process and its request has gone.
fn unattended(admitted: Admitted<'_>) -> Result<Option<Box<Attendance>>, Stop> {
    let Admitted { context, call, .. } = admitted;
    if !admitted.is_write() || !context.shared.executions.has_unattended(call) {
        return Ok(None);
    }
    let sender = context.shared.senders.of(call);
    match context.shared.executions.find_unattended(call, &admitted.hashes().sent, &sender) {
        Some((id, UnattendedState::Running(execution))) => {
            let mut attendance = Attendance::new(admitted, &id, RequestRole::Repeat);
            attendance.sender = Some(sender);
            attendance.attach(execution);
            Ok(Some(attendance))
        }
        Some((_, UnattendedState::Ended(notice, _))) => Err(Stop::Refuse(notice)),
        None => Ok(None),
    }
}

/// The same call, if it is polled work or its method asks.
async fn by_arguments(admitted: Admitted<'_>) -> Result<ExecutionLookup, Stop> {
    let Admitted { context, call, .. } = admitted;
    let shared = context.shared;
    let policy = &context.operation.policy;
    let may_be_polled = policy.poll_after.is_some() && !admitted.is_dry_run();
    if !(policy.may_ask || may_be_polled) || admitted.early_answers().is_some() {
        return Ok(ExecutionLookup::Nothing { pointers: Vec::new() });
    }
    let pointers = pointers(admitted);
    let sender = shared.senders.of(call);
    for pointer in &pointers {
        let found = async {
            let Some((id, _)) = shared.store.read::<String>(pointer).await? else { return Ok(None) };
            let record = shared.records.peek(&call.caller, &id).await?;
            Ok(Some(record.unwrap_or(Record { id, ..Record::default() })))
        };
        // If the store is down, the start finds that out too, and knows whether the call can do without it.
        let found: Result<_, Failure> = found.await;
        let Ok(Some(record)) = found else { continue };
        if record.sender.as_ref().is_some_and(|only| *only != sender) {
            return Ok(ExecutionLookup::Nothing { pointers: Vec::new() });
        }
        if record.is_working() {
            let mut attendance = Attendance::new(admitted, &record.id, RequestRole::Repeat);
            attendance.sender = Some(sender);
            attendance.pointers = pointers;
            return Ok(ExecutionLookup::Execution(attendance));
        }
        // An ending that was never delivered is not passed off as new.
        shared.records.remove_pointers(&record.id, &[&record.pointers[..], &pointers].concat()).await;
        if admitted.is_write() && !record.is_unshared {
            return Err(record.undelivered().into());
        }
    }
    Ok(ExecutionLookup::Nothing {
        pointers: if policy.may_ask || admitted.is_polled() { pointers } else { Vec::new() },
    })
}

/// The keys that lead from a call to its execution: by what the agent has sent, and by what the method gets.
fn pointers(admitted: Admitted<'_>) -> Vec<String> {
    let call = admitted.call;
    let method = match call.kind() {
        CallKind::Tool => call.stored_method().to_owned(),
        kind => format!("{} {}", kind.name(), call.stored_method()),
    };
    let hashes = admitted.hashes();
    let name = |hash: &String| format!("poll:{}", naming::owned_by(&call.caller, &(&method, hash)));
    let mut pointers = vec![name(&hashes.sent), name(&hashes.exact)];
    pointers.dedup();
    pointers
}
