//! The `confirm` of the attribute or the config, which is asked before anything starts.
//!
//! Nothing is held or stored while a person at a client thinks. Their yes becomes an [`Approval`], which the
//! start of the execution uses up. Their no is stored under the same id, so that no yes can follow it.

use std::convert::identity;
use std::time::Duration;

use jiff::Timestamp;
use ulid::Ulid;

use super::answer::{APPROVE, read_confirmation};
use super::approvals::{ApprovalStatus, PreviewDigest};
use super::preview::Preview;
use super::route::{Declared, Recipient, Referral, is_left_to_client, route};
use super::state::{Asked, DeclaredQuestion, RequestState};
use super::{Approval, InputRequest, InputResponse, QUESTION_LIFETIME, Resolution, Subject, from_now};
use crate::call::failure::Failure;
use crate::call::step::{Admitted, StepContext, Stop};
use crate::deployment::question::ConfirmTemplate;
use crate::legible::without_needless_escapes;

/// The question's key where the method has questions of its own, one of which could be [`APPROVE`].
const KEY_BESIDE_AN_ASK: &str = "mcp-runtime/confirm";

/// The most characters of a value in the question on the page.
const MAX_IN_HEADLINE: usize = 120;

/// A call's confirmation, to which nobody has said no.
pub(in crate::call) struct Confirmation<'a> {
    admitted: Admitted<'a>,
    question: Option<&'a ConfirmTemplate>,
    /// As [`DeclaredQuestion::shown`], for this request.
    shown: String,
    /// The question that the client has come back to, unless it has expired.
    asked: Option<&'a DeclaredQuestion>,
    /// Present if it is for approvers to decide.
    referral: Option<Box<Referral<'a>>>,
    yes: Option<Approval>,
}

/// The question that this call has to ask first, if any.
pub(in crate::call) fn question_of(admitted: Admitted<'_>) -> Option<&ConfirmTemplate> {
    let question = admitted.context.operation.policy.question.as_ref();
    question.filter(|_| !admitted.is_dry_run() && !is_left_to_client(admitted.context))
}

fn answer_to<'a>(context: StepContext<'a>, asked: &DeclaredQuestion) -> Option<&'a InputResponse> {
    context.request.responses.as_ref()?.answers.get(&asked.key)
}

impl<'a> Confirmation<'a> {
    /// Finds out where the confirmation stands, and stops the call unless it has a yes or somebody can be asked.
    ///
    /// `asked` counts even if a reload has taken the question away. `seen` is the request for approval that
    /// this request has last found open.
    pub(in crate::call) async fn look(
        admitted: Admitted<'a>,
        subject: &'a Subject,
        asked: Option<&'a DeclaredQuestion>,
        seen: &mut Option<String>,
    ) -> Result<Self, Stop> {
        let context = admitted.context;
        let question = question_of(admitted);
        // The preview is left out, so that it is the same question whatever the dry run gives.
        let message = question.map(|question| text(admitted, question, None, identity)).unwrap_or_default();
        let shown = context.shared.secret_name(&context.request.caller, &(&subject.exact, &message));

        // Only a yes can come too late, or be to other words.
        let is_live = |asked: &&DeclaredQuestion| asked.expires > Timestamp::now();
        let holds =
            |asked: &DeclaredQuestion| is_live(&asked) && (question.is_none() || asked.shown == shown);
        let answer = asked.and_then(|asked| {
            answer_to(context, asked).filter(|answer| read_confirmation(answer) != Some(true) || holds(asked))
        });
        let route = route(context, &InputRequest::Confirmation { message }, answer, subject, None).await?;

        let mut confirmation =
            Self { admitted, question, shown, asked: asked.filter(is_live), referral: None, yes: None };
        match route {
            Recipient::Settled(Resolution::Approved(_)) => {
                confirmation.yes = asked.map(|asked| Approval {
                    id: asked.id.clone(),
                    decided_by: None,
                    expires: asked.expires,
                    keep: Duration::ZERO,
                });
            }
            Recipient::Settled(Resolution::Declined(approval)) => {
                return Err(Failure::declined(approval).into());
            }
            Recipient::Settled(Resolution::Unanswered(why) | Resolution::CannotConfirm(why)) => {
                return Err(unconfirmed(&why));
            }
            Recipient::Settled(
                Resolution::Answered(_) | Resolution::AnsweredOnPage(..) | Resolution::Lacks(_),
            )
            | Recipient::Client => {}
            Recipient::Approvers(referral) => {
                // This request has waited for that very approval, and another has taken it.
                if referral.request(ApprovalStatus::Used).is_some_and(|used| seen.as_ref() == Some(&used.id))
                {
                    return Err(Failure::approval_used().into());
                }
                if let Some(pending) = referral.request(ApprovalStatus::Pending) {
                    *seen = Some(pending.id.clone());
                    return Err(referral.await_decision(pending));
                }
                if let Some(approved) = referral.request(ApprovalStatus::Approved) {
                    *seen = Some(approved.id.clone());
                    confirmation.yes = Some(approved.approval());
                }
                confirmation.referral = Some(referral);
            }
        }
        Ok(confirmation)
    }

    /// Whether the call has asked before, and was counted against its tool's rate then.
    pub(in crate::call) fn was_asked(&self) -> bool {
        self.asked.is_some() || self.yes.is_some()
    }

    pub(in crate::call) fn needs_preview(&self) -> bool {
        self.question.is_some() && self.admitted.context.operation.declared.preview
    }

    /// The yes, if it holds for this `preview`. Otherwise the call stops with the question.
    ///
    /// `sent` is the hash of what the agent has sent.
    pub(in crate::call) async fn conclude(
        self,
        preview: Option<&Preview>,
        sent: &str,
    ) -> Result<Option<Approval>, Stop> {
        let Self { admitted, shown, asked, referral, yes, .. } = self;
        let context = admitted.context;
        let Some(question) = self.question else { return Ok(yes) };
        let mut digest = preview.map(|preview| preview.digest(context));
        let stored = referral.as_ref().and_then(|referral| referral.stored.as_ref());
        if yes.is_some() {
            let approved = match stored {
                Some(stored) => stored.request.preview.as_ref().map(|preview| &preview.digest),
                None => asked.and_then(|asked| asked.preview.as_ref()),
            };
            match digest.as_mut().map_or(Ok(true), |digest| PreviewDigest::is_unchanged(digest, approved)) {
                Ok(true) => return Ok(yes),
                Ok(false) => {}
                Err(unsteady) => {
                    if let Some(stored) = stored {
                        context.shared.approvals.withdraw(stored).await?;
                    }
                    return Err(unsteady.into());
                }
            }
        }

        let message = without_needless_escapes(&text(admitted, question, preview, identity));
        if let Some(referral) = referral {
            let declared = Declared {
                headline: Some(text(admitted, question, preview, or_reference)),
                preview: preview.zip(digest).map(|(preview, digest)| preview.for_approvers(digest)),
            };
            return Err(referral.open(&InputRequest::Confirmation { message }, declared).await?.into());
        }
        let key = if context.operation.policy.may_ask { KEY_BESIDE_AN_ASK } else { APPROVE };
        let question = DeclaredQuestion {
            id: asked.map_or_else(|| Ulid::generate().to_string(), |asked| asked.id.clone()),
            key: key.to_owned(),
            shown,
            preview: digest,
            expires: from_now(QUESTION_LIFETIME),
        };
        let state = RequestState { sent: sent.to_owned(), asked: Asked::Declared(question) };
        Err(Stop::Ask(
            state.send_with(context, vec![(key.to_owned(), InputRequest::Confirmation { message })]).into(),
        ))
    }
}

/// `show` is given the JSON of each value that the question quotes.
fn text(
    admitted: Admitted<'_>,
    question: &ConfirmTemplate,
    preview: Option<&Preview>,
    show: fn(String) -> String,
) -> String {
    question.fill(
        |name| show(admitted.identity.arguments.quote(&admitted.context.operation.input, name)),
        |path| preview.map(|preview| show(preview.quote(path))).unwrap_or_default(),
    )
}

/// The page shows every value whole below its question, so the question repeats only those that read well.
fn or_reference(json: String) -> String {
    let is_structure = json.starts_with('{') || (json.starts_with('[') && json[1..].contains(['{', '[']));
    if is_structure || json.chars().nth(MAX_IN_HEADLINE).is_some() { "(see below)".to_owned() } else { json }
}

pub(in crate::call) fn unconfirmed(why: &str) -> Stop {
    Failure::unconfirmed(why).and("The call did not run").into()
}
