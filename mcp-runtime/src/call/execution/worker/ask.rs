//! The worker's wait for the answers to a round of questions.

use std::time::Duration;

use tokio::time::{Instant, sleep_until};

use super::{Run, Worker};
use crate::api::cancellation::Cancellation;
use crate::call::admit::Permit;
use crate::call::execution::inbox::{Inbox, InboxMessage};
use crate::call::execution::job::Job;
use crate::call::execution::record::Record;
use crate::call::question::approvals::{ApprovalStatus, CallOutcome};
use crate::call::question::{MethodAsker, QUESTION_LIFETIME, Question, Resolution, Resolutions, Round};

/// How much longer a method waits than a client is given. A question at which nobody has answered can then
/// still go to the approvers.
const GRACE: Duration = Duration::from_mins(1);

const CANCELLED: &str = "the call was cancelled";
const SHUTTING_DOWN: &str = "the server is shutting down";
const CROWDED: &str = "too many calls wait for a person";

impl Worker {
    /// Has a round of questions answered, and lets the method go on.
    pub(super) async fn ask(&mut self, asker: &MethodAsker, round: Round) {
        self.job.permit.iter_mut().for_each(Permit::suspend);
        let resolutions = match self.await_resolutions(asker, &round).await {
            Ok(resolutions) => self.unless_refused(resolutions).await,
            Err(why) => {
                self.is_stale = true;
                if why == CANCELLED {
                    self.withdraw_from_approvers(&round).await;
                }
                let unanswered =
                    |question: &Question| (question.id.clone(), Resolution::Unanswered(why.to_owned()));
                round.questions.iter().map(unanswered).collect()
            }
        };
        self.job.permit.iter_mut().for_each(|permit| self.run.shared.limiter.resume(permit));
        self.run.execution.state.send_modify(|record| {
            record.rounds = round.number;
            record.asking = None;
        });
        for refused in asker.resolve(resolutions) {
            let Run { shared, execution, names, .. } = &mut self.run;
            names.approvals.retain(|approval| approval.id != refused.id);
            // If this fails, the page says that the outcome is unknown.
            shared
                .approvals
                .conclude(&execution.call.caller, &refused, &CallOutcome::AnswerRefused)
                .await
                .ok();
        }
        // The method takes these before the questions that are left make a new round.
        tokio::task::yield_now().await;
    }

    /// Fails with a clause that says why there are none.
    async fn await_resolutions(
        &mut self,
        asker: &MethodAsker,
        round: &Round,
    ) -> Result<Resolutions, &'static str> {
        let shared = self.run.shared.clone();
        let execution = self.run.execution.clone();
        let call = &execution.call;
        if !self.run.is_stored {
            return Err("the server's store is down or full");
        }
        if execution.cancel.is_cancelled() || shared.closing.is_cancelled() {
            return Err(if shared.closing.is_cancelled() { SHUTTING_DOWN } else { CANCELLED });
        }
        let evicted = Cancellation::new();
        let eviction = (!asker.has_used_an_answer()).then(|| evicted.clone());
        let _slot =
            shared.waiting_methods.take(&call.caller, call.arguments.len(), eviction).ok_or(CROWDED)?;

        let inbox = Inbox::new(&shared.store, &call.caller, &self.run.id, round.number);
        let mut watch = inbox.watch();
        let publish = |record: &mut Record| {
            record.rounds = round.number;
            record.asking = Some(round.clone());
        };
        self.is_stale = self.store_record(publish).await.is_err();
        execution.state.send_modify(publish);

        let mut expires = Instant::now() + QUESTION_LIFETIME + GRACE;
        let mut answered = None;
        loop {
            match if answered.is_none() { inbox.read().await } else { Ok(None) } {
                Ok(Some((InboxMessage::Answered(resolutions, _), _))) => {
                    answered = Some(self.spend_approvals(resolutions, round).await);
                }
                Ok(Some((InboxMessage::Referred(call_name), _))) => {
                    match shared.approvals.read(&call_name).await {
                        Ok(Some(stored)) if stored.request.status != ApprovalStatus::Used => {
                            expires = Instant::now() + GRACE;
                        }
                        Ok(_) => return Err("no approver has decided in time"),
                        Err(_) => {}
                    }
                }
                Ok(None) | Err(_) => {}
            }
            // This comes second, so that a cancel which was sent before an answer is never missed.
            self.beat().await;
            if execution.cancel.is_cancelled() {
                return Err(CANCELLED);
            }
            // Somebody who was told that the execution is lost may have done its work by now.
            if answered.is_some()
                && let Ok(is_alive) = self.store_record(|record| record.asking = None).await
            {
                return answered
                    .filter(|_| is_alive)
                    .ok_or("the server was cut off from its store for too long");
            }
            tokio::select! {
                biased;
                () = shared.closing.cancelled() => return Err(SHUTTING_DOWN),
                () = evicted.cancelled() => return Err(CROWDED),
                () = execution.cancel.cancelled() => return Err(CANCELLED),
                () = asker.has_dropped(round) => return Err(CANCELLED),
                () = sleep_until(expires) => return Err("no answer came in time"),
                () = watch.changed() => {}
            }
        }
    }

    /// An answer can reach a task without a call, and so without the interceptors that guard one.
    async fn unless_refused(&self, mut resolutions: Resolutions) -> Resolutions {
        let Job { shared, operation, call, .. } = &*self.job;
        if operation.policy.long_running && shared.hooks.before_resuming(operation, call).await.is_err() {
            for resolution in
                resolutions.values_mut().filter(|resolution| !matches!(resolution, Resolution::Declined(_)))
            {
                *resolution =
                    Resolution::Unanswered("the server has refused to let the call go on".to_owned());
            }
        }
        resolutions
    }

    /// Takes the round's request off the approvers' page, so that its yes cannot serve a later call. A no stays.
    async fn withdraw_from_approvers(&self, round: &Round) {
        let Run { shared, execution, id, .. } = &self.run;
        let inbox = Inbox::new(&shared.store, &execution.call.caller, id, round.number);
        if let Ok(Some((InboxMessage::Referred(call_name), _))) = inbox.read().await
            && let Ok(Some(stored)) = shared.approvals.read(&call_name).await
            && stored.request.is_open()
        {
            shared.approvals.withdraw(&stored).await.ok();
        }
    }

    /// Uses up the approvers' approvals. A question whose approval cannot be had stays open.
    async fn spend_approvals(&mut self, resolutions: Resolutions, round: &Round) -> Resolutions {
        let Run { shared, execution, id, names, .. } = &mut self.run;
        let mut usable = Resolutions::new();
        for (question, resolution) in resolutions {
            if let Resolution::Approved(Some(approval)) | Resolution::AnsweredOnPage(_, approval) =
                &resolution
            {
                let spent = shared.approvals.spend(&execution.call.caller, approval, id, round.number).await;
                let Ok(Some(spent)) = spent else { continue };
                spent.keep();
                names.approvals.push(approval.clone());
            }
            usable.insert(question, resolution);
        }
        usable
    }
}
