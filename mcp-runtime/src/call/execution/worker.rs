//! Runs a method apart from its request: keeps its time, publishes its questions, and stores its end.

mod ask;

use std::future::pending;
use std::sync::Arc;
use std::time::Duration;

use tokio::time::{Instant, sleep, sleep_until};
use tracing::Instrument;

use super::job::Job;
use super::key::Claim;
use super::local::Execution;
use super::record::{ExecutionStatus, MAX_MESSAGE, Record};
use super::stored;
use crate::api::BoxFuture;
use crate::api::generated::output::Finished;
use crate::api::progress::Report;
use crate::call::failure::Code;
use crate::call::output::Reply;
use crate::call::question::approvals::CallOutcome;
use crate::call::question::{Approval, MethodAsker};
use crate::call::shared::SharedState;
use crate::deployment::operation::Operation;
use crate::store::{Lease, Unavailable};
use crate::text::cut;

/// How often a running method's progress is stored, and a request to cancel is looked for.
const BEAT: Duration = Duration::from_millis(250);

/// How often the names of an execution get their lifetime anew, as a write or a wait can outlast any.
const RENEW_EVERY: Duration = Duration::from_mins(1);

/// How long the record and the pointers of a running execution last, unless they are renewed.
pub(super) fn lifetime(timeout: Duration, kept: Duration) -> Duration {
    timeout + kept + 2 * RENEW_EVERY
}

/// What an execution holds in the store beside its record.
#[derive(Default)]
pub(super) struct StoreClaims {
    /// Held until the end is stored. `None` if the store knows nothing of the execution.
    pub lease: Option<Arc<Lease>>,
    pub claim: Option<Claim>,
    /// Those from the page that it has used. Each is told how it has ended.
    pub approvals: Vec<Approval>,
}

pub(super) struct Worker {
    job: Box<Job>,
    asker: Option<Arc<MethodAsker>>,
    run: Run,
    /// The progress that the store has, and whether it lacks another change.
    stored_report: Option<Report>,
    is_stale: bool,
    renewed: Instant,
}

/// Keeps an execution among those of this process, until its end is in the store.
struct Run {
    shared: Arc<SharedState>,
    execution: Arc<Execution>,
    id: String,
    is_stored: bool,
    operation: Arc<Operation>,
    names: StoreClaims,
}

/// Why a read is dropped.
enum Interruption {
    Timeout,
    Cancelled,
}

impl Worker {
    pub(super) fn spawn(
        job: Box<Job>,
        method: BoxFuture<'static, Finished>,
        execution: Arc<Execution>,
        names: StoreClaims,
        asker: Option<Arc<MethodAsker>>,
    ) {
        let shared = job.shared.clone();
        let Record { id, is_stored, .. } = execution.state.borrow().clone();
        if names.lease.is_some() {
            shared.executions.add(id.clone(), execution.clone());
        }
        let run =
            Run { shared: shared.clone(), execution, id, is_stored, operation: job.operation.clone(), names };
        // The stored sender is the strictest one, as no `around` had run yet.
        let is_stale = run.execution.senders.is_some() && shared.hooks.has_wrappers();
        let worker = Self { job, asker, run, stored_report: None, is_stale, renewed: Instant::now() };
        let halt = shared.halt.clone();
        shared.in_flight.spawn(
            Box::pin(async move { halt.run_until_cancelled(worker.work(method)).await }).in_current_span(),
        );
    }

    async fn work(mut self, method: BoxFuture<'static, Finished>) {
        let ended = tokio::select! {
            // The method goes as far as it can first, so the questions that it awaits together make one round.
            biased;
            ended = method => Ok(ended),
            interruption = self.supervise() => Err(interruption),
        };
        let Self { mut job, asker, run, .. } = self;
        let execution = run.execution.clone();
        let recorder = job.record.as_ref().map(|record| record.recorder());
        if let (Some((answers, approval)), Some(record)) =
            (asker.as_ref().map(|asker| asker.end()), &mut job.record)
        {
            record.note_answers(answers);
            record.note_approval(approval);
        }
        let (reply, outcome) = match ended {
            Err(Interruption::Cancelled) => (None, None),
            ended => {
                let (reply, outcome) = job.conclude(ended.ok(), asker.as_deref());
                (Some(reply), outcome)
            }
        };
        job.record = None;
        job.permit = None;
        let (status, message) = match &reply {
            // A write whose result is withheld has succeeded, and "cancelled" would deny that.
            Some(Reply::Failed(failure))
                if execution.cancel.is_cancelled()
                    && !failure.is(Code::ResultNotSent)
                    && !failure.is(Code::OutcomeUnknown) =>
            {
                (ExecutionStatus::Cancelled, Some(cut(&failure.to_string(), MAX_MESSAGE)))
            }
            Some(reply) => (ExecutionStatus::Completed(reply.clone()), None),
            None => (ExecutionStatus::Cancelled, None),
        };
        // Nobody is woken yet. But a request whose time runs out during the next steps finds its result.
        execution.state.send_if_modified(|record| {
            let is_own = record.rounds == 0 && !execution.call.cancellation.is_cancelled();
            record.is_unshared = !job.operation.policy.long_running
                && if run.operation.is_read() { status == ExecutionStatus::Cancelled } else { is_own };
            record.end(status, message, execution.kept);
            false
        });
        job.shared.executions.keep_endings(&job.call.caller);

        let run = Arc::new(run);
        let reply = reply.map(Arc::new);
        if let Some(recorder) = recorder.filter(|_| run.is_stored) {
            recorder.await_written().await;
        }
        if run.store_end(reply.as_deref()).await.is_err() {
            let run = run.clone();
            let worth =
                execution.kept.max(run.names.claim.as_ref().map_or(Duration::ZERO, |claim| claim.kept));
            job.shared.store.keep_trying(worth, move || async move { run.store_end(reply.as_deref()).await });
        }
        job.follow_up(outcome).await;
        execution.state.send_modify(|_| {});
    }

    /// Returns only when a read is to be dropped. A write is signalled, and goes on.
    async fn supervise(&mut self) -> Interruption {
        let execution = self.run.execution.clone();
        let asker = self.asker.clone();
        let signal = &execution.call.cancellation;
        let mut deadline = Instant::now() + self.job.operation.policy.timeout;
        loop {
            let number = execution.state.borrow().rounds + 1;
            let next_round = async {
                match &asker {
                    Some(asker) => (asker, asker.next_round(number).await),
                    None => pending().await,
                }
            };
            tokio::select! {
                biased;
                () = execution.cancel.cancelled(), if !signal.is_cancelled() => signal.cancel(),
                () = signal.cancelled(), if self.run.operation.is_read() => return Interruption::Cancelled,
                () = sleep_until(deadline), if !signal.is_cancelled() => {
                    if self.run.operation.is_read() {
                        return Interruption::Timeout;
                    }
                    signal.cancel();
                }
                (asker, round) = next_round => {
                    // The person's time does not count.
                    let since = Instant::now();
                    Box::pin(self.ask(asker, round)).await;
                    deadline += since.elapsed();
                }
                () = sleep(BEAT), if self.run.names.lease.is_some() => self.beat().await,
            }
        }
    }

    /// Brings the store up to date, and looks there for a request to cancel.
    async fn beat(&mut self) {
        let Run { shared, execution, id, is_stored, names, .. } = &self.run;
        let timeout = self.job.operation.policy.timeout;
        if self.renewed.elapsed() >= RENEW_EVERY {
            self.renewed = Instant::now();
            self.is_stale = true;
            let pointers = execution.state.borrow().pointers.clone();
            for pointer in &pointers {
                shared.store.prolong(pointer, lifetime(timeout, execution.kept)).await.ok();
            }
            if let Some(claim) = &names.claim {
                shared.store.prolong(&claim.name, claim.lifetime(timeout)).await.ok();
            }
        }
        if !is_stored {
            return;
        }
        let report = execution.call.progress.latest();
        if self.is_stale || report != self.stored_report {
            self.is_stale = self.store_record(|_| {}).await.is_err();
            self.stored_report = report;
        }
        if shared.records.is_cancel_requested(id).await {
            execution.cancel.cancel();
        }
    }

    /// Stores the record as `edit` changes it. False if another replica has reported the execution as lost.
    async fn store_record(&self, edit: impl FnOnce(&mut Record)) -> Result<bool, Unavailable> {
        let Run { shared, execution, .. } = &self.run;
        let mut record = execution.record();
        edit(&mut record);
        record.touch(lifetime(self.job.operation.policy.timeout, execution.kept));
        shared.records.update(&execution.call.caller, &record).await
    }
}

impl Run {
    /// `reply` is `None` for a read that was dropped.
    async fn store_end(&self, reply: Option<&Reply>) -> Result<(), Unavailable> {
        self.store_reply(reply).await?;
        for approval in &self.names.approvals {
            let outcome = CallOutcome::of(reply, &self.operation);
            self.shared.approvals.conclude(&self.execution.call.caller, approval, &outcome).await?;
        }
        Ok(())
    }

    async fn store_reply(&self, reply: Option<&Reply>) -> Result<(), Unavailable> {
        if !self.is_stored && self.names.claim.is_none() {
            return Ok(());
        }
        let mut record = self.execution.record();
        // What matters most is that a repeat learns that the write has run, if not all of its result.
        let brief = |reply: &Reply| stored::brief(reply, self.operation.is_read());
        if let (Some(claim), Some(reply)) = (&self.names.claim, reply) {
            let store = &self.shared.store;
            match claim.fill(store, reply.clone(), record.sender.clone()).await {
                Err(Unavailable::Full) => claim.fill(store, brief(reply), record.sender.clone()).await?,
                filled => filled?,
            }
        }
        if !self.is_stored {
            return Ok(());
        }
        let records = &self.shared.records;
        let caller = &self.execution.call.caller;
        match (records.update(caller, &record).await, &record.status) {
            (Err(Unavailable::Full), ExecutionStatus::Completed(reply)) => {
                record.status = ExecutionStatus::Completed(brief(reply));
                records.update(caller, &record).await.map(drop)
            }
            (updated, _) => updated.map(drop),
        }
    }
}

impl Drop for Run {
    fn drop(&mut self) {
        if self.names.lease.is_some() {
            self.shared.executions.remove(&self.id);
        }
        // It is still working only if the process has given up on it.
        self.execution.state.send_modify(|record| {
            if record.is_working() {
                record.end(ExecutionStatus::Lost, None, self.execution.kept);
            }
        });
    }
}
