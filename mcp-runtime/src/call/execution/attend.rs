//! A request's side of an execution: waits for the next event, and brings the answers to its questions.

mod answer;

use std::future::pending;
use std::sync::Arc;
use std::time::Duration;

use tokio::sync::watch;
use tokio::time::{Instant, sleep};

use super::identity::Hashes;
use super::job::overdue;
use super::key;
use super::local::Execution;
use super::record::{ExecutionStatus, Record, Task};
use crate::api::caller::Caller;
use crate::api::cancellation::Cancellation;
use crate::api::progress::Report;
use crate::arguments::Arguments;
use crate::call::failure::{Code, Failure, Ran};
use crate::call::question::{Answers, InputRequest};
use crate::call::record::Ending;
use crate::call::request::Answer;
use crate::call::shared::SharedState;
use crate::call::step::{Admitted, StepContext, Stop};
use crate::call::wait::{Interrupted, Wait};
use crate::deployment::operation::Operation;
use crate::store::Unavailable;

/// How often a request looks at the progress of a method that reports to another request.
const PROGRESS_EVERY: Duration = Duration::from_millis(250);

/// How long a client with tasks waits for the worker to take its answers.
const TASK_PATIENCE: Duration = Duration::from_secs(2);

/// How long after its time a read's worker has to say that it has timed out.
const READ_MARGIN: Duration = Duration::from_secs(5);

/// How a request has come to an execution.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum RequestRole {
    Starter,
    /// It has brought the answers with which the method has gone on.
    Resumer,
    /// It names the execution by its id.
    Poller,
    /// It repeats an earlier request.
    Repeat,
}

/// It lasts for as long as its request, so that dropping it is how the execution learns that the client has left.
pub(in crate::call) struct Attendance {
    shared: Arc<SharedState>,
    caller: Caller,
    pub(super) id: String,
    role: RequestRole,
    /// By the ids of the questions.
    pub(super) answers: Answers,
    /// The claim and the pointers by which it was found.
    pub(super) key: Option<String>,
    pub(super) pointers: Vec<String>,
    /// Present if it was found by a key or by its arguments, which another user could have sent too.
    pub(super) sender: Option<String>,
    /// Of a write that has no name in the store: what the same call finds it by, should this request leave.
    pub(super) if_unattended: Option<(Arc<Operation>, Arguments)>,
    /// Whether nobody has its id, unless it asks.
    pub(super) is_private: bool,
    local: Option<(Arc<Execution>, watch::Receiver<Record>)>,
    client: FollowOptions,
    state: AttendanceState,
}

/// How the request's client follows an execution.
pub(super) struct FollowOptions {
    pub takes_task: bool,
    pub poll_after: Option<Duration>,
    /// The hash of what it has sent, for the state that goes out with a question.
    pub sent: String,
    pub cancel: Option<Cancellation>,
}

#[derive(Default)]
#[expect(clippy::struct_excessive_bools, reason = "they are independent")]
struct AttendanceState {
    /// Whether it has waited since its credential and the config were checked.
    has_waited: bool,
    /// Whether a cancel of the request is one of the execution.
    withdraws: bool,
    is_answered: bool,
    has_the_ending: bool,
    reported: Option<Report>,
}

impl Attendance {
    pub(super) fn new(admitted: Admitted<'_>, id: &str, role: RequestRole) -> Box<Self> {
        let context = admitted.context;
        let policy = &context.operation.policy;
        let client = FollowOptions {
            takes_task: admitted.is_task() && admitted.call.added.poll_id.is_none(),
            poll_after: policy
                .poll_after
                .filter(|_| context.request.abilities.polls && !admitted.is_dry_run()),
            sent: if policy.may_ask { admitted.hashes().sent.clone() } else { String::new() },
            cancel: context.request.cancel.as_ref().map(|cancel| cancel.signal.clone()),
        };
        Self::of(context, id, role, client)
    }

    pub(super) fn of(
        context: StepContext<'_>,
        id: &str,
        role: RequestRole,
        client: FollowOptions,
    ) -> Box<Self> {
        let policy = &context.operation.policy;
        Box::new(Self {
            shared: context.shared.clone(),
            caller: context.request.caller.clone(),
            id: id.to_owned(),
            role,
            answers: Answers::new(),
            key: None,
            pointers: Vec::new(),
            sender: None,
            if_unattended: None,
            is_private: false,
            local: None,
            client,
            state: AttendanceState {
                withdraws: role == RequestRole::Starter && policy.may_ask && !policy.long_running,
                ..AttendanceState::default()
            },
        })
    }

    pub(super) fn attach(&mut self, execution: Arc<Execution>) {
        let changes = execution.state.subscribe();
        self.local = Some((execution, changes));
    }

    /// Follows the execution until there is something to tell the client. The request has just passed the steps.
    pub(in crate::call) async fn attend(&mut self, context: StepContext<'_>) -> Stop {
        self.state.has_waited = false;
        let mut answered = 0;
        let stop = loop {
            let record = match self.next_event(context, answered, true).await {
                Ok(record) => record,
                Err(stop) => break stop,
            };
            if self.is_task(&record)
                && (record.is_working() || self.role == RequestRole::Starter)
                && record.asking.is_none()
            {
                break task(record, Vec::new());
            }
            let Some(round) = &record.asking else { break self.deliver(context, record).await };
            answered = round.number;
            match Box::pin(self.answer(context, round)).await {
                Ok(questions) if questions.is_empty() => {}
                Ok(questions) => {
                    if let Some(stop) = Box::pin(self.ask(context, &record, questions)).await {
                        break stop;
                    }
                }
                Err(Stop::Refuse(failure)) if self.is_task(&record) => {
                    break task_that_waits(record, &failure);
                }
                Err(Stop::AwaitDecision(undecided)) if self.is_task(&record) => {
                    break task_that_waits(record, &undecided.pending);
                }
                Err(stop) => break stop,
            }
        };
        self.state.is_answered = !matches!(stop, Stop::Recheck);
        stop
    }

    /// The record once it has ended, or has a later round than `answered`. For a client with tasks, that it runs
    /// is an event too. It stops the request when that can wait no longer.
    async fn next_event(
        &mut self,
        context: StepContext<'_>,
        answered: u32,
        has_deadline: bool,
    ) -> Result<Record, Stop> {
        let since = Instant::now();
        let mut watch = self.shared.store.watch(&self.id);
        let mut wait = None;
        let mut latest = Record { id: self.id.clone(), ..Record::default() };
        let mut interrupted = None;
        loop {
            // While the store does not say, the execution goes on all the same.
            if let Ok(found) = self.look().await {
                let Some(record) = found else { return Err(self.gone(context).await) };
                self.check_sender(&record)?;
                self.pass_on_progress(context, &record);
                let round = record.asking.as_ref().map(|round| round.number);
                if !record.is_working() || round.map_or(self.is_task(&record), |number| number > answered) {
                    return Ok(record);
                }
                latest = record;
            }
            if let Some(why) = interrupted {
                return Err(self.give_up(context, latest, why));
            }
            let deadline =
                self.patience(context, &latest).filter(|_| has_deadline).map(|patience| since + patience);
            let wait = wait.get_or_insert_with(|| {
                if self.has_own_method(&latest) { Wait::new(None) } else { context.wait() }
            });
            let follows_progress =
                self.role != RequestRole::Starter && context.request.progress.has_subscriber();
            let change = async {
                let Some((_, changes)) = &mut self.local else { return watch.changed().await };
                tokio::select! {
                    _ = changes.changed() => {}
                    () = async { if follows_progress { sleep(PROGRESS_EVERY).await } else { pending().await } } => {}
                }
            };
            interrupted = wait.until(deadline, change).await.err();
            // A client with tasks waits only for a moment.
            self.state.has_waited |= !self.is_task(&latest);
            if let Some(why) = interrupted.filter(|_| self.local.is_none()) {
                return Err(self.give_up(context, latest, why));
            }
        }
    }

    /// `None` if the execution is gone, as when it has given its names back without starting.
    async fn look(&mut self) -> Result<Option<Record>, Unavailable> {
        if let Some(execution) = self.local.is_none().then(|| self.shared.executions.get(&self.id)).flatten()
        {
            self.attach(execution);
        }
        if let Some((execution, changes)) = &mut self.local {
            changes.mark_unchanged();
            return Ok(Some(execution.record()));
        }
        let SharedState { store, leases, records, .. } = &*self.shared;
        if let Some(record) = records.get(&self.caller, &self.id).await? {
            return Ok(Some(record));
        }
        if let Some(key) = &self.key {
            return key::look(store, leases, key, &self.id).await;
        }
        // A failover can lose the record, which a worker that is alive writes again.
        Ok(leases.is_held(&self.id).await?.then(|| Record {
            id: self.id.clone(),
            is_stored: true,
            ..Record::default()
        }))
    }

    async fn gone(&mut self, context: StepContext<'_>) -> Stop {
        if self.sender.is_none() {
            return self
                .deliver(context, Record { status: ExecutionStatus::Lost, ..Record::default() })
                .await;
        }
        self.shared.records.remove_pointers(&self.id, &self.pointers).await;
        Stop::Retry
    }

    /// Stops a request that may be another user's.
    pub(super) fn check_sender(&self, record: &Record) -> Result<(), Stop> {
        match self.sender.as_ref().zip(record.sender.as_ref()) {
            Some((own, only)) if own != only && self.key.is_some() => Err(key::used_by_unknown(
                "by a request that may or may not have been yours, as the server has no `auth` that tells its callers apart",
            )
            .into()),
            Some((own, only)) if own != only => Err(Stop::Retry),
            Some(_) | None => Ok(()),
        }
    }

    fn pass_on_progress(&mut self, context: StepContext<'_>, record: &Record) {
        // The method reports to the request that has started it by itself.
        if self.role != RequestRole::Starter && record.report != self.state.reported {
            self.state.reported.clone_from(&record.report);
            record.report.iter().for_each(|report| context.request.progress.send(report.clone()));
        }
    }

    fn is_task(&self, record: &Record) -> bool {
        self.client.takes_task && record.is_stored
    }

    fn is_polled(&self, record: &Record) -> bool {
        self.client.poll_after.is_some() && record.is_stored
    }

    fn has_set_it_running(&self) -> bool {
        matches!(self.role, RequestRole::Starter | RequestRole::Resumer)
    }

    /// Whether the method runs in this process for this request, and so is told when that leaves.
    fn has_own_method(&self, record: &Record) -> bool {
        self.has_set_it_running() && self.local.is_some() && !self.is_task(record) && !self.is_polled(record)
    }

    /// How long the request waits for an event. `None` if it waits to the end.
    fn patience(&self, context: StepContext<'_>, record: &Record) -> Option<Duration> {
        let timeout = context.operation.policy.timeout;
        match self.role {
            _ if self.is_task(record) => Some(TASK_PATIENCE),
            _ if self.is_polled(record) => self.client.poll_after,
            RequestRole::Poller => None,
            _ if context.operation.is_read() => Some(timeout + READ_MARGIN),
            RequestRole::Starter | RequestRole::Resumer | RequestRole::Repeat => Some(timeout),
        }
    }

    fn give_up(&self, context: StepContext<'_>, record: Record, why: Interrupted) -> Stop {
        let timeout = context.operation.policy.timeout;
        let reply = if self.is_task(&record) {
            return task(Record { asking: None, ..record }, Vec::new());
        } else if self.is_polled(&record) || self.role == RequestRole::Poller {
            record.into_reply(false)
        } else if why != Interrupted::Deadline || !self.has_set_it_running() {
            let message = "the call is still running; send it again later, unchanged, to wait for its result";
            return Failure::new(Code::InProgress, Ran::Unknown, message).into();
        } else if context.operation.is_read() {
            Failure::timeout(timeout, Ran::Unknown).into()
        } else {
            overdue(timeout, self.key.is_some()).into()
        };
        Stop::Answer(Answer::Reply(reply), Some(Ending::Polled))
    }

    /// Gives the request the ending. From then on, the same call is new work.
    async fn deliver(&mut self, context: StepContext<'_>, record: Record) -> Stop {
        let SharedState { records, executions, .. } = &*self.shared;
        let is_other_call =
            record.is_unshared && self.role == RequestRole::Repeat && !self.pointers.is_empty();
        self.pointers.retain(|pointer| !record.pointers.contains(pointer));
        records.remove_pointers(&self.id, &[&record.pointers[..], &self.pointers].concat()).await;
        if is_other_call {
            return Stop::Retry;
        }
        if self.is_private && record.rounds == 0 {
            records.discard(&self.caller, &self.id).await;
        }
        if self.role != RequestRole::Starter {
            executions.forget_unattended(&self.caller, &self.id);
        }
        self.state.has_the_ending = true;
        let is_completed = matches!(record.status, ExecutionStatus::Completed(_));
        let reply = record.into_reply(context.operation.is_read());
        match self.role {
            RequestRole::Starter | RequestRole::Resumer if is_completed => {
                Stop::Answer(Answer::Reply(reply), None)
            }
            RequestRole::Repeat if is_completed => {
                Stop::Answer(Answer::Replay(reply), Some(Ending::Replayed))
            }
            _ => Stop::Answer(Answer::Reply(reply), Some(Ending::Polled)),
        }
    }
}

fn task(record: Record, questions: Vec<(String, InputRequest)>) -> Stop {
    Stop::Answer(Answer::Task(Box::new(Task { record, questions })), Some(Ending::Replayed))
}

/// A task cannot answer with an error and go on, so its message says what it waits for.
fn task_that_waits(record: Record, failure: &Failure) -> Stop {
    task(Record { message: Some(failure.to_string()), ..record }, Vec::new())
}

impl Drop for Attendance {
    fn drop(&mut self) {
        if self.state.has_the_ending {
            return;
        }
        let is_cancelled =
            self.state.withdraws && self.client.cancel.as_ref().is_some_and(Cancellation::is_cancelled);
        let Some((execution, _)) = &self.local else {
            if is_cancelled {
                let records = self.shared.records.clone();
                let caller = self.caller.clone();
                let id = self.id.clone();
                let cancel = move || async move { records.cancel(&caller, &id).await };
                self.shared.store.keep_trying(Duration::from_mins(1), cancel);
            }
            return;
        };
        if is_cancelled {
            execution.cancel.cancel();
        }
        // A method that waits at a question goes on waiting, as the same call can come again.
        let has_left = |record: &Record| record.asking.is_none() && self.has_own_method(record);
        if !self.state.is_answered && has_left(&execution.state.borrow()) {
            execution.call.cancellation.cancel();
        }
        if let Some((operation, arguments)) = &self.if_unattended {
            self.shared.executions.leave(execution, Hashes::of(arguments, operation).sent);
        }
    }
}
