//! The order of a call's steps.
//!
//! A request makes a *pass* through the steps, and never waits for a person or another request inside one.
//! It waits between passes (`passes.rs`), where it holds nothing, and each further pass checks everything anew.
//!
//! An `async fn` copies its arguments and the futures inside it, which shows in a small call's time.
//! So the futures of the steps that most calls skip are boxed.

mod hide;
mod passes;
mod prepare;
mod tasks;

use std::collections::BTreeSet;
use std::mem::replace;
use std::pin::pin;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock, Weak};

use foldhash::HashMap;
use tracing::Instrument;

use super::admit::{self, MemoryPermit};
use super::decode::decode;
use super::execution::{self, Attendance, CallIdentity, ExecutionLookup, Started};
use super::failure::{Failure, Ran};
use super::question::Approval;
use super::question::approvals::ApproverApi;
use super::question::state::RequestState;
use super::record::{CallRecord, Ending, Recorder};
use super::request::{Answer, Request};
use super::shared::SharedState;
use super::step::{Admitted, StepContext, Stop};
use crate::api::BoxFuture;
use crate::api::caller::Caller;
use crate::arguments::Decoded;
use crate::audit::AuditLog;
use crate::config::writes::Idempotency;
use crate::deployment::operation::Operation;
use crate::deployment::registry::ServedObject;
use crate::deployment::table::Table;
use crate::service::Service;

/// A deployment under one version of its config. A reload makes a new one, and a running method keeps
/// the one that it began under.
pub(crate) struct Pipeline {
    pub table: Table,
    /// The API objects, by their index in the registry.
    pub objects: HashMap<usize, ServedObject>,
    /// Present once a web handler has been served.
    pub service: Option<Service>,
    pub shared: Arc<SharedState>,
    /// It is set once the deployment runs, and is the same for all of its pipelines.
    pub deployment: Arc<OnceLock<Weak<dyn Recheck>>>,
    recorder: Arc<Recorder>,
    /// Whether a reload has made a newer one.
    has_successor: AtomicBool,
}

pub(crate) trait Recheck: Send + Sync {
    /// Checks a request's credential again, and updates its caller. Gives the pipeline of the current config.
    fn recheck<'a>(&'a self, request: &'a mut Request) -> BoxFuture<'a, Result<Arc<Pipeline>, Failure>>;

    /// The pipeline of the current config.
    fn pipeline(&self) -> Arc<Pipeline>;
}

/// What a request keeps from one pass to the next.
#[derive(Default)]
struct Passes {
    operation: Option<Arc<Operation>>,
    /// `None` while the execution that this request has started has it.
    record: Option<Box<CallRecord>>,
    attendance: Option<Box<Attendance>>,
    /// Whether it has come with the state of a method's question.
    answers_a_method: bool,
    is_counted: bool,
    is_counted_as_call: bool,
    /// The id of the request for approval that it has last found open.
    approval_seen: Option<String>,
}

impl Pipeline {
    /// It takes the state of the `earlier` pipeline of the same deployment.
    pub(crate) fn new(
        table: Table,
        objects: HashMap<usize, ServedObject>,
        service: Option<Service>,
        shared: Arc<SharedState>,
        audit: Option<Arc<AuditLog>>,
        earlier: Option<&Self>,
    ) -> Self {
        let recorder = Arc::new(Recorder::new(table.config.name.clone(), shared.metrics.clone(), audit));
        let deployment = earlier.map(|earlier| earlier.deployment.clone()).unwrap_or_default();
        // No store has to remember a cursor, so the config's secret serves even with memory.
        let secret =
            table.config.writes.secret.as_deref().map_or_else(|| shared.secret.bytes(), str::as_bytes);
        let cursors = table.operations().filter_map(|operation| operation.input.cursors.as_ref());
        cursors.for_each(|cursors| cursors.set_secret(secret));
        if let Some(earlier) = earlier {
            earlier.has_successor.store(true, Ordering::Release);
        }
        Self { table, objects, service, shared, deployment, recorder, has_successor: AtomicBool::new(false) }
    }

    /// Answers one request. Dropping the future is how a client leaves.
    pub(crate) async fn call(self: &Arc<Self>, request: &mut Request) -> Answer {
        if self.shared.senders.has_host {
            return Box::pin(self.call_on_own_task(request)).await;
        }
        self.answer(request).await
    }

    /// The admit step's first half, and then all others.
    async fn pass(&self, request: &mut Request, passes: &mut Passes) -> Stop {
        let found = admit::find(&self.table, request);
        let record = passes.record.get_or_insert_with(|| self.recorder.open(found.operation(), request));
        let span = record.span().clone();
        match (found, &passes.operation) {
            // A reload can give the name to another method while the request waits.
            (admit::OperationLookup::Operation(found), earlier)
                if earlier.as_ref().is_none_or(|earlier| earlier.selector() == found.selector()) =>
            {
                let ended = pin!(self.pass_steps(&found, request, passes)).instrument(span).await;
                passes.operation = Some(found);
                let has_started = passes.answers_a_method || passes.attendance.is_some();
                match ended {
                    Ok(answer) => Stop::Answer(answer, None),
                    Err(Stop::Refuse(failure)) if has_started && failure.ran == Ran::No => {
                        failure.after_the_start().into()
                    }
                    Err(stop) => stop,
                }
            }
            (admit::OperationLookup::Refused(_, failure), _) => Stop::Refuse(failure),
            (admit::OperationLookup::Nothing(Some(failure)), _) => {
                Stop::Answer(Answer::Reply((*failure).into()), Some(Ending::UnknownTool))
            }
            (admit::OperationLookup::Nothing(None) | admit::OperationLookup::Operation(_), _) => {
                Stop::Answer(Answer::NotFound, Some(Ending::UnknownTool))
            }
        }
    }

    async fn pass_steps(
        &self,
        operation: &Arc<Operation>,
        request: &mut Request,
        passes: &mut Passes,
    ) -> Result<Answer, Stop> {
        let config = &self.table.config;
        let shared = &self.shared;

        // Admit.
        let state = RequestState::open(self.context(operation, request))?;
        if let Some(state) = &state {
            passes.answers_a_method = state.declared().is_none();
            Box::pin(state.store_declines(self.context(operation, request))).await?;
        }
        let mut permit = shared.limiter.permit(config, request)?;
        if let (Some(rate), false) = (config.limits.rate, replace(&mut passes.is_counted, true)) {
            let has_answers = state.as_ref().is_some_and(|state| state.is_live());
            shared.limiter.count_request(rate, &request.caller, has_answers).await?;
        }

        // Decode, and guard.
        let Decoded { arguments, params } = decode(operation, &config.ignore_arguments, request).await?;
        permit.hold_decoded(operation, &arguments.json)?;
        let call = self.describe(operation, request, &arguments.json, params.added);
        let object = self.before(operation, &call).await?;
        let identity = CallIdentity::new(arguments);
        let context = self.context(operation, request);
        let admitted = Admitted { context, call: &call, identity: &identity };

        // Attend an execution, if the request means one.
        let mut pointers = Vec::new();
        if passes.attendance.is_none() && execution::is_possible(admitted) {
            match Box::pin(execution::find(admitted, state.as_deref())).await? {
                ExecutionLookup::Execution(attendance) => passes.attendance = Some(attendance),
                ExecutionLookup::Nothing { pointers: free } => pointers = free,
            }
        }
        if passes.attendance.is_some() {
            return Err(Stop::Attend);
        }

        // Otherwise confirm, and inject.
        if admitted.is_write() {
            require_key(admitted)?;
            context.check_audit_log().await?;
        }
        let (mut values, approval, approved) = if operation.policy.has_questions() || state.is_some() {
            let confirmed = self.confirm(admitted, state.as_deref(), passes, object, params.values);
            Box::pin(confirmed).await?
        } else {
            self.count_call(context, passes).await?;
            (self.inject(context, &call, object, params.values).await?, None, None)
        };
        shared.limiter.allow_method(&config.limits, operation, &mut permit)?;

        // Start.
        let transaction = self.begin(operation, &call, &mut values).await?;
        let mut reserved = None;
        if execution::needs_names(admitted, approval.as_ref()) {
            reserved = Some(Box::pin(execution::reserve(admitted, pointers, approval.as_ref())).await?);
        }
        let mut job = self.job(context, call.clone(), permit, transaction);
        job.approved = approved;
        job.record = passes.record.take();
        job.record
            .iter_mut()
            .for_each(|record| record.note_approval(approval.as_ref().and_then(Approval::note)));
        if operation.is_read() && reserved.is_none() {
            return Ok(Answer::Reply(job.run_in_request(values).await));
        }
        match execution::start(admitted, job, values, reserved) {
            Started::Ended(reply) => Ok(Answer::Reply(reply)),
            Started::Running(attendance) => {
                passes.attendance = Some(attendance);
                Err(Stop::Attend)
            }
        }
    }

    fn context<'a>(&'a self, operation: &'a Arc<Operation>, request: &'a Request) -> StepContext<'a> {
        StepContext {
            shared: &self.shared,
            config: &self.table.config,
            recorder: &self.recorder,
            operation,
            request,
        }
    }

    /// The part of the memory budget for a body that this caller sends.
    pub(crate) fn memory_for(&self, caller: &Caller) -> MemoryPermit {
        MemoryPermit::new(self.shared.limiter.holder(&self.table.config, caller))
    }

    pub(crate) fn audit_log(&self) -> Option<&Arc<AuditLog>> {
        self.recorder.audit_log()
    }

    /// What the config or the doc comments say, and then what the builders of the caller's objects have added.
    pub(crate) fn instructions(&self, caller: &Caller) -> Option<String> {
        let reached: BTreeSet<usize> = self.table.visible(caller).map(|operation| operation.object).collect();
        let added = reached
            .iter()
            .filter_map(|object| self.objects.get(object))
            .flat_map(|object| &object.instructions);
        let paragraphs: Vec<String> =
            self.table.instructions(caller).into_iter().chain(added.cloned()).collect();
        (!paragraphs.is_empty()).then(|| paragraphs.join("\n\n"))
    }

    /// `None` if the deployment has no approvals.
    pub(crate) fn approver_api(&self) -> Option<ApproverApi<'_>> {
        let config = self.table.config.writes.approvals.as_ref()?;
        let requests = &self.shared.approvals;
        let in_flight = &self.shared.in_flight;
        Some(ApproverApi { requests, config, tools: &self.table.tools, recorder: &self.recorder, in_flight })
    }
}

fn require_key(Admitted { context, call, .. }: Admitted<'_>) -> Result<(), Failure> {
    if context.config.writes.idempotency != Idempotency::Required || call.added.key.get().is_some() {
        return Ok(());
    }
    let error = "idempotency_key: missing, expected a string of 1 to 200 characters";
    Err(Failure::invalid_arguments(call.kind(), vec![error.to_owned()]))
}
