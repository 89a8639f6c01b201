//! Gets a round of a method's questions answered, and brings the answers to its worker.

use std::collections::BTreeMap;
use std::time::Duration;

use super::{Attendance, RequestRole, task};
use crate::call::execution::inbox::{Inbox, InboxMessage};
use crate::call::execution::record::Record;
use crate::call::failure::{Failure, Ran};
use crate::call::question::approvals::{ApprovalStatus, ApprovalUse};
use crate::call::question::route::{Declared, Recipient, Referral, route};
use crate::call::question::state::{Asked, RequestState, is_refused, store_declines};
use crate::call::question::{Question, Resolution, Resolutions, Round, ask_client};
use crate::call::record::Ending;
use crate::call::request::Answer;
use crate::call::step::{StepContext, Stop};

impl Attendance {
    /// Brings the worker whatever is settled of this round. If nothing is, it gives the questions that are for
    /// the client. It gives none once the round has been answered, by this request or by another.
    pub(super) async fn answer(
        &mut self,
        context: StepContext<'_>,
        round: &Round,
    ) -> Result<Vec<Question>, Stop> {
        let inbox = Inbox::new(&context.shared.store, &self.caller, &self.id, round.number);
        let held = match inbox.read().await? {
            Some((InboxMessage::Answered(..), _)) => return Ok(Vec::new()),
            held => held.map(|(_, text)| text),
        };
        let mut resolutions = Resolutions::new();
        let mut for_client = Vec::new();
        let mut for_approvers = None;
        for question in &round.questions {
            if question.request.is_confirmation() && is_refused(context, &self.id, &question.id).await? {
                resolutions.insert(question.id.clone(), Resolution::Declined(None));
                continue;
            }
            let answer = self.answers.get(&question.id);
            let resolution =
                match route(context, &question.request, answer, &round.subject, Some(&self.id)).await? {
                    Recipient::Settled(no @ Resolution::Declined(_)) => no,
                    _ if !is_due(context, round, question) => continue,
                    Recipient::Settled(resolution) => resolution,
                    Recipient::Client => {
                        for_client.push(question.clone());
                        continue;
                    }
                    Recipient::Approvers(referral) => {
                        let Some(resolution) = referral.approval() else {
                            for_approvers.get_or_insert((question, referral));
                            continue;
                        };
                        resolution
                    }
                };
            resolutions.insert(question.id.clone(), self.unless_unable(resolution)?);
        }
        if !resolutions.is_empty() {
            if self.state.has_waited {
                return Err(Stop::Recheck);
            }
            context.check_audit_log().await?;
            let message = InboxMessage::Answered(resolutions, ulid::Ulid::generate().to_string());
            if inbox.write(held.as_deref(), &message, Duration::ZERO).await? {
                self.role = if self.role == RequestRole::Starter {
                    RequestRole::Starter
                } else {
                    RequestRole::Resumer
                };
                self.state.withdraws = !context.operation.policy.long_running;
                return Ok(Vec::new());
            }
            // It has changed in the last moment, but perhaps not by an answer.
            return Box::pin(self.answer(context, round)).await;
        }
        let Some((question, referral)) = for_approvers else { return Ok(for_client) };
        let Some(stop) = self.refer(question, &referral, round).await? else { return Ok(Vec::new()) };
        let ttl = context
            .config
            .writes
            .approvals
            .as_ref()
            .map_or(Duration::ZERO, |config| config.ttl.saturating_mul(2));
        inbox.write(held.as_deref(), &InboxMessage::Referred(referral.call_name.clone()), ttl).await?;
        Err(stop)
    }

    /// A client that only repeats a call, and cannot be asked, must not end the question for the one that can.
    fn unless_unable(&self, resolution: Resolution) -> Result<Resolution, Failure> {
        let failure = match resolution {
            Resolution::CannotConfirm(why) if self.role == RequestRole::Repeat => Failure::unconfirmed(&why),
            Resolution::Lacks(missing) if self.role == RequestRole::Repeat => {
                Failure::missing_capability(missing)
            }
            resolution => return Ok(resolution),
        };
        Err(Failure {
            ran: Ran::Unknown,
            ..failure.and("The same call has started, and waits for that answer")
        })
    }

    /// Opens a request for approval, unless one is pending. `None` if its approval has just answered this round.
    async fn refer(
        &self,
        question: &Question,
        referral: &Referral<'_>,
        round: &Round,
    ) -> Result<Option<Stop>, Stop> {
        if let Some(pending) = referral.request(ApprovalStatus::Pending) {
            return Ok(Some(referral.await_decision(pending)));
        }
        if let Some(used) = referral.request(ApprovalStatus::Used)
            && let Some(ApprovalUse::Ran { execution, round: number, .. }) =
                self.shared.approvals.use_of(&used.id).await?
            && (execution, number) == (self.id.clone(), round.number)
        {
            return Ok(None);
        }
        Ok(Some(referral.open(&question.request, Declared::default()).await?.into()))
    }

    /// Puts questions to the client. `None` if the execution has gone on before their answers came.
    pub(super) async fn ask(
        &mut self,
        context: StepContext<'_>,
        record: &Record,
        questions: Vec<Question>,
    ) -> Option<Stop> {
        if self.is_task(record) {
            let by_id = questions.into_iter().map(|question| (question.id, question.request));
            return Some(task(record.clone(), by_id.collect()));
        }
        let ids: BTreeMap<_, _> =
            questions.iter().map(|question| (question.key.clone(), question.id.clone())).collect();
        let requests: Vec<_> =
            questions.into_iter().map(|question| (question.key, question.request)).collect();
        let Some(client) = &context.request.client else {
            let state = RequestState {
                sent: self.client.sent.clone(),
                asked: Asked::ByMethod { execution: self.id.clone(), ids },
            };
            return Some(Stop::Answer(
                Answer::Ask(state.send_with(context, requests).into()),
                Some(Ending::Asked),
            ));
        };
        self.state.withdraws = true;
        let answers = tokio::select! {
            biased;
            event = self.next_event(context, record.rounds, false) => return event.err(),
            answers = ask_client(&**client, &requests) => answers,
        };
        let answers = match answers {
            Ok(answers) => {
                requests.iter().filter_map(|(key, _)| ids.get(key).cloned()).zip(answers).collect()
            }
            Err(failure) => return Some(failure.into()),
        };
        // If the store is down, this goes on in the background.
        store_declines(context, &self.id, &answers).await.ok();
        self.answers.extend(answers);
        Some(Stop::Recheck)
    }
}

/// An approval covers all answers before its confirmation. So where there are approvers, a confirmation goes
/// out alone, and only when no other kind of question is open.
fn is_due(context: StepContext<'_>, round: &Round, question: &Question) -> bool {
    context.config.writes.approvals.is_none()
        || !question.request.is_confirmation()
        || (round.questions.iter().all(|other| other.request.is_confirmation())
            && round.questions.first().is_some_and(|first| first.id == question.id))
}
