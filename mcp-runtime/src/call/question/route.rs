//! Decides who is asked a question, and what their answer comes to.
//!
//! It runs for each request that attends the question, by that request's client and the config of the moment.

use std::time::Duration;

use jiff::Timestamp;
use serde_json::json;
use tokio::time::Instant;

use super::answer::read_answer;
use super::approvals::{ApprovalRequest, ApprovalStatus, Details, ShownPreview, StoredRequest};
use super::{InputRequest, InputResponse, Resolution, Subject, forms, from_now};
use crate::call::failure::{Code, Failure, Ran};
use crate::call::step::{StepContext, Stop, Undecided};
use crate::config::approvals::{ApprovalsConfig, ApprovalsWhen};
use crate::schema::ordered;
use crate::store::Unavailable;

/// How long a request waits for an approver's decision. It is well within the patience of any client.
pub(in crate::call) const DECISION_WAIT: Duration = Duration::from_secs(20);

pub(in crate::call) enum Recipient<'a> {
    Settled(Resolution),
    Client,
    Approvers(Box<Referral<'a>>),
}

/// A confirmation or a form that goes to the page.
pub(in crate::call) struct Referral<'a> {
    context: StepContext<'a>,
    config: &'a ApprovalsConfig,
    subject: &'a Subject,
    execution: Option<&'a str>,
    pub call_name: String,
    /// Their request for it, if there is one. It is not a declined one.
    pub stored: Option<StoredRequest>,
}

/// What only a declared confirmation has.
#[derive(Default)]
pub(in crate::call) struct Declared {
    pub headline: Option<String>,
    /// As the request has it, and whole.
    pub preview: Option<(ShownPreview, String)>,
}

/// Whether a declared confirmation is left to the client's own means, under `confirm = "client"`.
pub(in crate::call) fn is_left_to_client(StepContext { config, request, .. }: StepContext<'_>) -> bool {
    !config.writes.enforce_confirm
        && config.writes.approvals.is_none()
        && request.abilities.may_confirm_itself
}

/// `answer` is the client's, if it has given one. `execution` is the id of the one that asks, if any does.
pub(in crate::call) async fn route<'a>(
    context: StepContext<'a>,
    question: &InputRequest,
    answer: Option<&InputResponse>,
    subject: &'a Subject,
    execution: Option<&'a str>,
) -> Result<Recipient<'a>, Failure> {
    let at_client = at_client(context, question, answer);
    let Some(config) = context.config.writes.approvals.as_ref().filter(|_| question.fits_the_page()) else {
        return Ok(at_client);
    };
    if matches!(at_client, Recipient::Settled(Resolution::Declined(_))) {
        return Ok(at_client);
    }

    // What approvers have comes first. So no client overrules their no, and one with nobody in front of it
    // is not asked on every repeat.
    let call_name = call_name(context, config, question, subject);
    let approvals = &context.shared.approvals;
    let mut stored = approvals.read(&call_name).await?;
    // A replica of release 0.2.0 takes a form for a confirmation, and stores its yes without an answer.
    let lacks_answer = |stored: &mut StoredRequest| {
        let request = &stored.request;
        !question.is_confirmation() && request.status == ApprovalStatus::Approved && request.answer.is_none()
    };
    if let Some(unusable) = stored.take_if(lacks_answer) {
        approvals.withdraw(&unusable).await?;
    }
    let declined = match stored.as_ref().map(|stored| &stored.request) {
        Some(own) if own.status == ApprovalStatus::Declined => Some(own.clone()),
        // A method that has been given a no may go on to ask something else.
        _ => declined_call(context, &subject.action)
            .await?
            .filter(|no| execution.is_none() || no.execution.as_deref() != execution),
    };
    if let Some(declined) = declined {
        return Ok(Recipient::Settled(Resolution::Declined(Some(declined.note()))));
    }
    let is_open = stored.as_ref().is_some_and(|stored| stored.request.status != ApprovalStatus::Used);
    let client_decides = matches!(
        at_client,
        Recipient::Client | Recipient::Settled(Resolution::Approved(_) | Resolution::Answered(_))
    );
    let needs_approver = question.is_confirmation() && config.when == ApprovalsWhen::Always;
    if client_decides && !is_open && !needs_approver {
        // The page may have this question under the terms of an earlier config.
        let is_same_question = |request: &ApprovalRequest| {
            request.execution.as_deref() == execution
                && (execution.is_none() || request.question == question.text())
        };
        if matches!(at_client, Recipient::Settled(_))
            && let Some(outdated) = approvals.latest_of(&repeat_name(context, subject)).await?
            && outdated.request.is_open()
            && is_same_question(&outdated.request)
        {
            approvals.overtake(&outdated).await?;
        }
        return Ok(at_client);
    }
    let referral = Box::new(Referral { context, config, subject, execution, call_name, stored });
    Ok(match referral.obstacle() {
        None => Recipient::Approvers(referral),
        Some(why) if question.is_confirmation() => {
            Recipient::Settled(Resolution::CannotConfirm(why.to_owned()))
        }
        Some(_) => at_client,
    })
}

fn at_client<'a>(
    context: StepContext<'_>,
    question: &InputRequest,
    answer: Option<&InputResponse>,
) -> Recipient<'a> {
    let abilities = context.request.abilities;
    let unable = || {
        if question.is_confirmation() {
            return abilities.forms.err().map(|why| Resolution::CannotConfirm(why.to_owned()));
        }
        forms::needs_of(question)
            .into_iter()
            .find(|&needed| !abilities.inputs.has(needed))
            .map(Resolution::Lacks)
    };
    answer
        .and_then(|answer| read_answer(question, answer))
        .or_else(unable)
        .map_or(Recipient::Client, Recipient::Settled)
}

/// The request with which approvers have declined this call, whatever its idempotency key.
pub(in crate::call) async fn declined_call(
    context: StepContext<'_>,
    action: &str,
) -> Result<Option<ApprovalRequest>, Unavailable> {
    if context.config.writes.approvals.is_none() {
        return Ok(None);
    }
    context.shared.approvals.declined(&action_name(context, action)).await
}

fn action_name(context: StepContext<'_>, action: &str) -> String {
    let method = context.operation.stored_name(&context.request.headers);
    context.shared.secret_name(&context.request.caller, &("action", method, action))
}

fn repeat_name(context: StepContext<'_>, subject: &Subject) -> String {
    let method = context.operation.stored_name(&context.request.headers);
    context.shared.secret_name(&context.request.caller, &("repeat", method, &subject.sent))
}

/// It covers all that a decision rests on, so that none holds for a call under other terms. The arguments
/// are there twice: the hash has those that are cut or hidden, and the shown ones have the defaults.
fn call_name(
    context: StepContext<'_>,
    config: &ApprovalsConfig,
    question: &InputRequest,
    subject: &Subject,
) -> String {
    let hidden = &context.operation.output.hidden;
    let question = match question {
        _ if context.operation.declared.preview && !hidden.is_empty() => {
            json!([question.text(), hidden.written])
        }
        InputRequest::Form { message, form } => json!([message, ordered::to_text(&form.schema)]),
        InputRequest::Confirmation { .. } | InputRequest::Other { .. } => question.text().into(),
    };
    let terms = (&config.scope, is_open_to_its_subject(context, config));
    let call = (
        context.operation.stored_name(&context.request.headers),
        &subject.exact,
        question,
        &subject.shown,
        terms,
    );
    context.shared.secret_name(&context.request.caller, &call)
}

/// An agent whose own credential could approve must not be able to approve its own call.
fn is_open_to_its_subject(context: StepContext<'_>, config: &ApprovalsConfig) -> bool {
    config.when != ApprovalsWhen::Always && !config.is_approver(&context.request.caller)
}

impl Referral<'_> {
    /// Their request, if it has this status.
    pub(in crate::call) fn request(&self, status: ApprovalStatus) -> Option<&ApprovalRequest> {
        self.stored.as_ref().map(|stored| &stored.request).filter(|request| request.status == status)
    }

    /// The stop of a request that finds this one pending.
    pub(in crate::call) fn await_decision(&self, request: &ApprovalRequest) -> Stop {
        Stop::AwaitDecision(Box::new(Undecided { id: request.id.clone(), pending: self.pending(request) }))
    }

    /// What the yes of their request comes to, if it has one.
    pub(in crate::call) fn approval(&self) -> Option<Resolution> {
        let request = self.request(ApprovalStatus::Approved)?;
        Some(match request.form {
            Some(_) => {
                Resolution::AnsweredOnPage(request.answer.clone().unwrap_or_default(), request.approval())
            }
            None => Resolution::Approved(Some(request.approval())),
        })
    }

    /// The page's address. A call that did not come over HTTP can be shown by another process, if the two
    /// share a store.
    fn url(&self) -> Option<String> {
        let StepContext { shared, config, request, .. } = self.context;
        let of_config = || config.network.resource().filter(|_| shared.store.is_shared());
        request.url.clone().or_else(of_config).map(|url| url.trim_end_matches('/').to_owned())
    }

    /// A clause that says why the page cannot show the call.
    fn obstacle(&self) -> Option<&'static str> {
        if self.url().is_none() {
            return Some(
                "the deployment's page cannot show a call that did not come over HTTP. Send it over HTTP, or have \
                 the operator give the deployment a `store` other than memory, and a `public_url`",
            );
        }
        self.subject
            .arguments
            .is_none()
            .then_some("its arguments are too large for a person to read. Send less at a time")
    }

    /// Opens a request in the place of any earlier one, and gives what the agent is told.
    pub(in crate::call) async fn open(
        &self,
        question: &InputRequest,
        declared: Declared,
    ) -> Result<Failure, Failure> {
        let Self { context, config, subject, call_name, .. } = self;
        let (preview, whole_preview) = declared.preview.unzip();
        let arguments = subject.arguments.clone().unwrap_or_default();
        let details = Details::new(context.operation, arguments, subject.answers.clone(), whole_preview);
        let form = if let InputRequest::Form { form, .. } = question { Some(form.clone()) } else { None };
        let rejected = form.as_ref().and_then(|form| form.rejected.as_ref());
        let caller = &context.request.caller;
        let earlier = self.stored.as_ref().map(|stored| &stored.request);
        let used = self.request(ApprovalStatus::Used);
        let is_asked_again =
            self.execution.is_some() && used.is_some_and(|used| used.execution.as_deref() == self.execution);
        let request = ApprovalRequest {
            id: format!("{call_name}{}", ulid::Ulid::generate()),
            tool: context.operation.name().to_owned(),
            question: question.text().to_owned(),
            headline: declared.headline.or_else(|| rejected.map(|rejected| rejected.question.clone())),
            arguments: subject.shown.clone(),
            preview,
            hidden: context.operation.output.hidden.written.clone(),
            form,
            answer: None,
            subject: caller.subject().to_owned(),
            tenant: caller.tenant().map(str::to_owned),
            asked: Timestamp::now(),
            expires: from_now(config.ttl),
            status: ApprovalStatus::Pending,
            decided_by: None,
            decided: None,
            asker_name: Some(caller.known_as().to_owned()),
            decider_name: None,
            keep: config.keep,
            earlier_uses: earlier
                .map_or(0, |earlier| earlier.earlier_uses)
                .saturating_add(used.is_some().into()),
            asked_again: earlier
                .map_or(0, |earlier| earlier.asked_again)
                .saturating_add(is_asked_again.into()),
            is_dry_run: subject.is_dry_run,
            is_open_to_its_subject: is_open_to_its_subject(*context, config),
            action_name: Some(action_name(*context, &subject.action)),
            execution: self.execution.map(str::to_owned),
            repeat_name: Some(repeat_name(*context, subject)),
            outcome: None,
            replaced_by: None,
        };
        let opened =
            context.shared.approvals.open(request, &details, self.stored.as_ref(), config.ttl).await?;
        Ok(self.pending(&opened))
    }

    fn pending(&self, request: &ApprovalRequest) -> Failure {
        let link = format!("{}/approvals/{}", self.url().unwrap_or_default(), request.id);
        let who = if request.is_open_to_its_subject { "a person" } else { "an approver other than you" };
        let (ran, state) = match self.execution {
            Some(_) if request.form.is_some() => {
                (Ran::Unknown, format!("the call has started, and waits until {who} fills in a form"))
            }
            Some(_) => {
                (Ran::Unknown, format!("the call has started, and waits until {who} approves its next step"))
            }
            None if request.earlier_runs() > 0 => {
                (Ran::No, format!("{who} must approve this call before it runs again"))
            }
            None => (Ran::No, format!("nothing has run, as {who} must approve this call")),
        };
        let warning = if request.earlier_runs() > 0 {
            " An identical call was approved before and has already run, so go on only to do it once more."
        } else {
            ""
        };
        let message = format!(
            "{state}.{warning} Have them open {link} and decide there. Then send the same call again, with the \
             same arguments. It waits up to {} seconds for the decision.",
            DECISION_WAIT.as_secs()
        );
        let approval = Some(Box::new(request.note()));
        Failure {
            approval_url: Some(link.into()),
            approval,
            ..Failure::new(Code::ApprovalPending, ran, message)
        }
    }
}

/// Waits until the request for approval is no longer pending. It looks on through an outage of the store.
pub(in crate::call) async fn await_decision(
    context: StepContext<'_>,
    undecided: Undecided,
    deadline: Instant,
) -> Stop {
    let approvals = &context.shared.approvals;
    let mut wait = context.wait();
    let mut watch = approvals.watch(&undecided.id);
    while approvals.is_pending(&undecided.id).await != Ok(false) {
        if wait.until(Some(deadline), watch.changed()).await.is_err() {
            return undecided.pending.into();
        }
    }
    Stop::Recheck
}
