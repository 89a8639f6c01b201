//! The order of a call's steps.
//!
//! An `async fn` copies its arguments and the futures inside it, which shows in a small call's time.
//! So what is large is lent or boxed here, and so are the futures of the steps that most calls skip.

use std::collections::BTreeSet;
use std::mem::take;
use std::pin::pin;
use std::sync::Arc;

use foldhash::HashMap;
use tracing::Instrument;

use super::approvals::ApprovalDesk;
use super::asking::Round;
use super::commit::CommitStep;
use super::confirmation::heed_earlier_question;
use super::decode::decode;
use super::failure::{Failure, Ran};
use super::find::{Found, find};
use super::limit::CallPlace;
use super::once::Commitment;
use super::record::{CallRecord, Recorder};
use super::request::{Answer, Request, Stop};
use super::run::Job;
use super::shape::SizeLimits;
use super::shared::SharedState;
use super::task::{self, PolledCall, Task};
use crate::api::ask::RunLink;
use crate::api::caller::Caller;
use crate::api::cancellation::Cancellation;
use crate::api::context::{AddedValues, Call};
use crate::api::generated::tool::Values;
use crate::api::progress::Progress;
use crate::api::writes::IdempotencyKey;
use crate::arguments::Arguments;
use crate::audit::AuditLog;
use crate::deployment::operation::Operation;
use crate::deployment::registry::ServedObject;
use crate::deployment::table::Table;
use crate::store::Unavailable;

/// A deployment under one version of its config. A reload makes a new one, and a running call keeps
/// the one that it began under.
pub(crate) struct Pipeline {
    pub table: Table,
    /// The API objects, by their index in the registry.
    pub objects: HashMap<usize, ServedObject>,
    pub shared: Arc<SharedState>,
    recorder: Arc<Recorder>,
}

/// What the steps before the method have made of a request.
struct Prepared {
    call: Box<Call>,
    values: Values,
    place: CallPlace,
    commitment: Commitment,
    /// Present if the method takes an `Ask`.
    round: Option<Box<Round>>,
    /// Present if the client is to wait for the call's task, and may be told to call again.
    polled: Option<Box<PolledCall>>,
}

impl Pipeline {
    pub(crate) fn new(
        table: Table,
        objects: HashMap<usize, ServedObject>,
        shared: Arc<SharedState>,
        audit: Option<Arc<AuditLog>>,
    ) -> Self {
        let recorder = Arc::new(Recorder::new(table.config.name.clone(), shared.metrics.clone(), audit));
        Self { table, objects, shared, recorder }
    }

    pub(crate) fn audit_log(&self) -> Option<&Arc<AuditLog>> {
        self.recorder.audit_log()
    }

    /// Answers one request. Dropping the future is how a client leaves: see [`Job::run`].
    ///
    /// If the answer is [`Answer::Ask`], the same request can be given responses and passed in again.
    pub(crate) async fn call(&self, request: &mut Request) -> Answer {
        let found = find(&self.table, request);
        let record = self.recorder.open(found.operation(), request);
        let answer = match found {
            Found::Operation(operation) => {
                let span = record.span().clone();
                pin!(self.answer(&operation, request, record)).instrument(span).await
            }
            Found::Refused(_, failure) => record.stop(Stop::Refuse(failure)),
            Found::Nothing(failure) => record.not_found(failure),
        };
        self.recorder.await_written().await;
        answer
    }

    /// `None` also for another caller's task, and for one whose tool is now out of this caller's reach.
    pub(crate) async fn task(&self, caller: &Caller, id: &str) -> Result<Option<Task>, Unavailable> {
        let is_in_reach = |task: &Task| {
            self.table.visible_tools(caller).any(|operation| operation.selector() == task.method)
        };
        Ok(self.shared.tasks.get(caller, id).await?.filter(is_in_reach))
    }

    /// What the config or the doc comments say, and then what the builders of the caller's objects have added.
    pub(crate) fn instructions(&self, caller: &Caller) -> Option<String> {
        let reached: BTreeSet<usize> =
            self.table.visible(caller).map(|operation| operation.handler.object).collect();
        let added = reached
            .iter()
            .filter_map(|object| self.objects.get(object))
            .flat_map(|object| &object.instructions);
        let paragraphs: Vec<String> =
            self.table.instructions(caller).into_iter().chain(added.cloned()).collect();
        (!paragraphs.is_empty()).then(|| paragraphs.join("\n\n"))
    }

    /// `None` if the deployment has no approvals.
    pub(crate) fn approval_desk(&self) -> Option<ApprovalDesk<'_>> {
        let config = self.table.config.writes.approvals.as_ref()?;
        let (requests, unsettled) = (&self.shared.approvals, &self.shared.unsettled);
        Some(ApprovalDesk { requests, config, recorder: &self.recorder, unsettled })
    }

    async fn answer(
        &self,
        operation: &Arc<Operation>,
        request: &mut Request,
        mut record: Box<CallRecord>,
    ) -> Answer {
        let Prepared { call, values, place, mut commitment, round, polled } =
            match self.prepare(operation, request).await {
                Ok(prepared) => prepared,
                Err(stop) => return record.stop(stop),
            };
        record.note_approval(commitment.approved_by.take());
        let is_task = request.becomes_task(operation, &call.added);
        let (shared, operation, sizes) =
            (self.shared.clone(), operation.clone(), SizeLimits::of(&self.table.config.limits));
        let job = Box::new(Job { shared, operation, call, values, place, commitment, round, record, sizes });
        if let Some(polled) = polled {
            Box::pin(polled.start(job)).await
        } else if is_task {
            Box::pin(task::start(job, self.table.config.writes.task_ttl)).await
        } else {
            job.run().await
        }
    }

    /// The steps before the method, any of which can stop the call.
    async fn prepare(&self, operation: &Arc<Operation>, request: &mut Request) -> Result<Prepared, Stop> {
        let (config, shared) = (&self.table.config, &self.shared);
        let is_resumed = request.is_resumed(operation);
        let mut place = shared.limiter.admit(&config.limits, operation, &request.caller, is_resumed).await?;

        let decoded = decode(operation, &config.ignore_arguments, request).await?;
        let is_preview = decoded.bound.added.dry_run.is_requested();
        if is_preview && is_resumed && !operation.policy.may_ask {
            // Such a preview never asks, so this state is made up. To accept it would give the caller a
            // second rate: the separate count of the calls that come back with answers.
            return Err(Stop::ForeignState);
        }

        if let Some(responses) = request.responses_with_state().filter(|_| !operation.policy.has_questions())
        {
            heed_earlier_question(responses)?;
        }

        let call = self.describe(operation, request, &decoded.arguments, decoded.bound.added);
        let object = self.objects.get(&operation.handler.object);
        let object = object.ok_or_else(|| Failure::hidden("the API object was not built", Ran::No))?;
        let values = shared.hooks.prepare(operation, &call, &object.source, decoded.bound.values).await?;

        let (arguments, kept) = (&decoded.arguments, config.writes.task_ttl);
        let mut polled = PolledCall::of(shared, operation, request.abilities, &call, arguments, kept);
        let recorder = &self.recorder;
        let commit = CommitStep { config, shared, recorder, operation, request, call: &call, arguments };
        let passed = if commit.is_needed() {
            Box::pin(commit.pass(polled.as_deref_mut())).await
        } else {
            Ok((Commitment::default(), None))
        };
        let (commitment, round) = match passed {
            Ok(passed) => passed,
            Err(stop) => {
                // These can hold a connection or a lock, which a call that polls must not.
                drop(values);
                return Err(match (stop, polled) {
                    (Stop::Join(task), Some(polled)) => Box::pin(polled.follow(task, place)).await,
                    (stop, _) => stop,
                });
            }
        };
        // This comes after the commit step, so that a caller at its share can still get its replays.
        if operation.policy.long_running {
            shared.limiter.allow_long_work(&config.limits, &request.caller, &mut place)?;
        }
        Ok(Prepared { call, values, place, commitment, round, polled })
    }

    /// The call as interceptors and injected types see it.
    fn describe(
        &self,
        operation: &Operation,
        request: &mut Request,
        arguments: &Arguments,
        mut added: AddedValues,
    ) -> Box<Call> {
        if added.dry_run.is_requested() {
            // The method could pass the key on to another service, and a preview must not use it up there.
            added.key = IdempotencyKey::default();
        }
        if request.becomes_task(operation, &added) && !request.progress.is_heard() {
            request.progress = Progress::heard();
        }
        // A call that may ask can come again with the same request, and needs these a second time.
        let (headers, mut extensions) = if operation.policy.has_questions() {
            (request.headers.clone(), request.extensions.clone())
        } else {
            (take(&mut request.headers), take(&mut request.extensions))
        };
        if operation.policy.may_ask {
            extensions.insert(Arc::<RunLink>::default());
        }
        Box::new(Call {
            deployment: self.shared.info.clone(),
            tool: operation.id.clone(),
            caller: request.caller.clone(),
            headers,
            extensions,
            arguments: arguments.json.clone(),
            progress: request.progress.clone(),
            cancellation: Cancellation::new(),
            added,
            uri: operation.resource().map(|_| request.name.as_str().into()),
        })
    }
}
