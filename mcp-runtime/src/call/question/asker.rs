//! The runtime's side of one method's `Ask`: its open questions, and what it has been told so far.
//!
//! The method puts a question here, and waits. The execution's worker takes the open questions as a
//! [`Round`], and brings back their [`Resolutions`].

use std::collections::{BTreeMap, HashSet, VecDeque};
use std::mem::take;
use std::sync::Arc;

use parking_lot::{Mutex, MutexGuard};
use serde_json::{Value, json};
use tokio::sync::{Notify, oneshot};

use super::answer::read_answer;
use super::approvals::{RejectedAnswer, ShownAnswer};
use super::{
    Approval, Capability, CapabilitySet, InputRequest, InputResponse, Question, Resolution, Resolutions,
    Round, Subject, forms,
};
use crate::api::BoxFuture;
use crate::api::ask::{Asker, Query};
use crate::api::ask_error::AskError;
use crate::api::caller::Caller;
use crate::api::error::ToolError;
use crate::api::generated::erased::{Erased, erase};
use crate::arguments::ShownArgument;
use crate::audit::ApprovalNote;
use crate::call::caught::unwinding;
use crate::call::failure::{Failure, Ran};
use crate::legible::legible;
use crate::schema::form::FormSchema;
use crate::schema::ordered;
use crate::store::naming;
use crate::text::{cut, listed, visible};

/// The most questions of one execution, with those that are asked again, and the most at one time.
const MAX_QUESTIONS: usize = 1000;
const MAX_OPEN: usize = 32;

/// The most characters of a question that a person reads. To cut it would hide a part of what they approve.
const MAX_MESSAGE: usize = 10_000;

/// The most bytes of one answer, and of the earlier answers that an approver is shown.
const MAX_ANSWER: usize = 48 << 10;

/// The most bytes of one answer in the audit log.
const MAX_LOGGED: usize = 1024;

/// The most characters of a wrong answer's errors that the person is shown.
const MAX_ERRORS_SHOWN: usize = 1000;

/// The most characters of a question that an error repeats.
const MAX_QUOTED: usize = 200;

pub(in crate::call) struct MethodAsker {
    pub caller: Caller,
    /// Those of the client that has started the execution.
    pub capabilities: CapabilitySet,
    pub is_dry_run: bool,
    pub is_write: bool,
    pub subject: Subject,
    notes: Mutex<Notes>,
    /// Signalled when a question is put or dropped.
    changed: Notify,
}

/// An answer that was there before its question.
pub(in crate::call) struct EarlyAnswer {
    pub answer: InputResponse,
    /// If it holds only for one text: the hash of that.
    pub digest: Option<String>,
}

#[derive(Default)]
struct Notes {
    open: Vec<Open>,
    /// The ids of all questions so far.
    ids: HashSet<String>,
    /// By key. None of them confirms.
    early: BTreeMap<String, EarlyAnswer>,
    /// The keys and the texts to which the person has said no.
    declined: HashSet<(String, String)>,
    /// The answers so far, as approvers see them, and how many older ones have had to go.
    shown: VecDeque<ShownAnswer>,
    left_out: usize,
    /// The start of each confirmation that was approved.
    approved: Vec<String>,
    /// The answers for the audit log, each with its key.
    logged: Vec<(String, Value)>,
    approval: Option<ApprovalNote>,
    /// The last error of each kind that the method was given, with what the agent is told if it returns that.
    errors: Vec<(AskError, Failure)>,
    has_ended: bool,
}

struct Open {
    question: Question,
    /// As the method has put it, without the errors of a wrong answer.
    text: String,
    form: Option<Arc<FormSchema>>,
    waiter: oneshot::Sender<Result<Erased, AskError>>,
}

/// Tells the worker when the method stops waiting for an answer.
struct Waiting<'a> {
    answer: oneshot::Receiver<Result<Erased, AskError>>,
    changed: &'a Notify,
}

impl Drop for Waiting<'_> {
    fn drop(&mut self) {
        self.answer.close();
        self.changed.notify_one();
    }
}

impl Asker for MethodAsker {
    fn supports(&self, capability: &str) -> bool {
        Capability::named(capability).is_some_and(|capability| self.capabilities.has(capability))
    }

    fn ask<'a>(&'a self, key: &'a str, query: Query) -> BoxFuture<'a, Result<Erased, AskError>> {
        Box::pin(async move {
            let (waiter, answer) = oneshot::channel();
            let mut waiting = Waiting { answer, changed: &self.changed };
            if let Err(mistake) = self.put(key, query, waiter) {
                tracing::error!(?mistake, "a method has asked what cannot be asked");
                self.notes().fail_all(Failure::hidden(mistake, Ran::Yes));
                // A method that tries again in a loop must not keep its thread.
                tokio::task::yield_now().await;
                return Err(AskError::Unsupported);
            }
            self.changed.notify_one();
            (&mut waiting.answer).await.unwrap_or(Err(AskError::Ended))
        })
    }
}

impl MethodAsker {
    pub(in crate::call) fn new(
        caller: Caller,
        capabilities: CapabilitySet,
        (is_write, is_dry_run): (bool, bool),
        subject: Subject,
        early: BTreeMap<String, EarlyAnswer>,
    ) -> Self {
        let notes = Mutex::new(Notes { early, ..Notes::default() });
        Self { caller, capabilities, is_dry_run, is_write, subject, notes, changed: Notify::new() }
    }

    fn notes(&self) -> MutexGuard<'_, Notes> {
        let mut notes = self.notes.lock();
        notes.open.retain(|open| !open.waiter.is_closed());
        notes
    }

    /// Fails with the author's mistake.
    fn put(
        &self,
        key: &str,
        query: Query,
        waiter: oneshot::Sender<Result<Erased, AskError>>,
    ) -> Result<(), String> {
        let (request, form) = forms::request_of(query)?;
        let text = request.text().to_owned();
        let mut notes = self.notes();
        if notes.has_ended {
            return Ok(());
        }
        if text.chars().nth(MAX_MESSAGE).is_some() {
            return Err(format!(
                "the question `{key}` has more than {MAX_MESSAGE} characters: limit the values that go into it"
            ));
        }
        if notes.open.iter().any(|open| open.question.key == key) {
            return Err(format!("two questions wait under the key `{key}`: give each its own"));
        }
        if notes.open.len() >= MAX_OPEN || notes.ids.len() >= MAX_QUESTIONS {
            return Err(format!("a method can ask {MAX_QUESTIONS} questions, and {MAX_OPEN} at one time"));
        }
        let early = notes.early.remove(key).filter(|early| {
            !request.is_confirmation()
                && early.digest.as_ref().is_none_or(|digest| *digest == self.digest(&request))
        });
        let resolution = if notes.declined.contains(&(key.to_owned(), text.clone())) {
            Some(Resolution::Declined(None))
        } else if self.is_dry_run && request.is_confirmation() {
            Some(Resolution::Approved(None))
        } else {
            early.and_then(|early| read_answer(&request, &early.answer))
        };
        let question = Question { id: notes.new_id(key), key: key.to_owned(), request };
        let open = Open { question, text, form, waiter };
        match resolution {
            Some(resolution) => _ = self.settle(&mut notes, open, resolution),
            None => notes.open.push(open),
        }
        Ok(())
    }

    /// The hash under which release 0.2.0 has stored an answer to this question.
    fn digest(&self, request: &InputRequest) -> String {
        let whole = match request {
            InputRequest::Confirmation { message } => json!(["confirm", message]),
            InputRequest::Form { message, form } => json!(["form", message, form.schema]),
            InputRequest::Other { method, params } => json!(["request", method, params]),
        };
        naming::owned_by(&self.caller, &ordered::to_text(&whole))
    }

    /// Waits until the method has open questions.
    pub(in crate::call) async fn next_round(&self, number: u32) -> Round {
        loop {
            {
                let notes = self.notes();
                if !notes.open.is_empty() {
                    let questions: Vec<Question> =
                        notes.open.iter().map(|open| open.question.clone()).collect();
                    let mut subject = self.subject.clone();
                    let left_out = format!("({} earlier answers)", notes.left_out);
                    subject.shown.extend(
                        (notes.left_out > 0)
                            .then(|| ShownArgument { name: "…".to_owned(), value: left_out }),
                    );
                    subject.shown.extend(notes.shown.iter().map(as_argument));
                    subject.answers.extend(notes.shown.iter().cloned());
                    if !questions.iter().any(|question| question.request.fits_the_page()) {
                        subject = Subject::default();
                    }
                    return Round { number, questions, subject };
                }
            }
            self.changed.notified().await;
        }
    }

    /// Waits until the method has dropped every question of the round, as a `select!` can.
    pub(in crate::call) async fn has_dropped(&self, round: &Round) {
        let is_asked = |open: &Open| round.questions.iter().any(|question| question.id == open.question.id);
        while self.notes().open.iter().any(is_asked) {
            self.changed.notified().await;
        }
    }

    /// Lets the method go on with these. A question that has no resolution stays open. Gives the approvals of the
    /// page's answers that did not fit.
    pub(in crate::call) fn resolve(&self, mut resolutions: Resolutions) -> Vec<Approval> {
        let mut refused = Vec::new();
        let mut notes = self.notes();
        let (confirmations, others): (Vec<_>, Vec<_>) =
            take(&mut notes.open).into_iter().partition(|open| open.question.request.is_confirmation());
        let mut do_all_fit = true;
        for open in others.into_iter().chain(confirmations) {
            match resolutions.remove(&open.question.id) {
                // This yes came together with an answer that is about to change.
                Some(Resolution::Approved(None)) if !do_all_fit => notes.ask_again(open),
                Some(resolution) => {
                    let of_page = if let Resolution::AnsweredOnPage(_, approval) = &resolution {
                        Some(approval.clone())
                    } else {
                        None
                    };
                    if !self.settle(&mut notes, open, resolution) {
                        do_all_fit = false;
                        refused.extend(of_page);
                    }
                }
                None => notes.open.push(open),
            }
        }
        refused
    }

    /// False if the answer does not fit, and the question is asked again.
    fn settle(&self, notes: &mut Notes, mut open: Open, resolution: Resolution) -> bool {
        let is_confirmation = open.question.request.is_confirmation();
        let result = match resolution {
            Resolution::Approved(approval) => {
                notes.approval = approval.and_then(|approval| approval.note()).or(notes.approval.take());
                notes.approved.push(quoted(&open.text));
                Ok((erase(()), true.into()))
            }
            Resolution::AnsweredOnPage(answer, approval) => {
                notes.approval = approval.note();
                return self.settle(notes, open, Resolution::Answered(InputResponse::Accepted(answer)));
            }
            Resolution::Answered(answer) => match unwinding(|| {
                forms::read(&open.question.request, open.form.as_deref(), &answer, MAX_ANSWER)
            }) {
                Ok(Ok(value)) => Ok(value),
                Ok(Err(_)) if notes.ids.len() >= MAX_QUESTIONS => {
                    Err((AskError::Unanswered, Failure::unanswered("too many answers could not be used")))
                }
                Ok(Err(errors)) => {
                    open.reject(answer, &errors);
                    notes.ask_again(open);
                    return false;
                }
                Err(panic) => Err((AskError::Unanswered, Failure::of_application(&panic, Ran::Yes))),
            },
            Resolution::Declined(approval) => {
                notes.approval = approval.or(notes.approval.take());
                notes.declined.insert((open.question.key.clone(), open.text.clone()));
                Err((AskError::Declined, Failure::declined_question()))
            }
            Resolution::Unanswered(why) if is_confirmation => {
                Err((AskError::Unanswered, Failure::unconfirmed(&why)))
            }
            Resolution::Unanswered(why) => Err((AskError::Unanswered, Failure::unanswered(&why))),
            Resolution::CannotConfirm(why) => Err((AskError::Unsupported, Failure::unconfirmed(&why))),
            Resolution::Lacks(missing) => Err((AskError::Unsupported, Failure::missing_capability(missing))),
        };
        let (answer, shown) = match result {
            Ok((value, shown)) => (Ok(value), shown),
            Err((error, failure)) => {
                let shown = failure.code().into();
                let failure = Failure { ran: Ran::Yes, ..failure.and(self.stopped_at(notes, &open.text)) };
                notes.keep_error(error.clone(), failure);
                (Err(error), shown)
            }
        };
        notes.keep_answer(&open, shown);
        open.waiter.send(answer).ok();
        true
    }

    /// The sentence that tells the agent how far the method has come.
    fn stopped_at(&self, notes: &Notes, question: &str) -> String {
        let stopped = format!("The call has stopped at the question {}", quoted(question));
        match (self.is_write, &notes.approved[..]) {
            (false, _) => stopped,
            (true, []) => {
                format!("{stopped}, so nothing that needs the answer was done. Any earlier step stands")
            }
            (true, approved) => {
                format!(
                    "{stopped}, and what it did before that stands. The person had approved: {}",
                    listed(approved)
                )
            }
        }
    }

    pub(in crate::call) fn has_used_an_answer(&self) -> bool {
        !self.notes().logged.is_empty()
    }

    /// The method has returned. A task that it has left behind gets [`AskError::Ended`] from now on.
    /// Gives the answers and the last approver's decision, for the audit log.
    pub(in crate::call) fn end(&self) -> (Vec<(String, Value)>, Option<ApprovalNote>) {
        let mut notes = self.notes();
        notes.has_ended = true;
        notes.open.clear();
        (take(&mut notes.logged), notes.approval.take())
    }

    /// What the agent is told, if the method's error comes from one of its questions.
    pub(in crate::call) fn failure_behind(&self, error: &ToolError) -> Option<Failure> {
        let notes = self.notes();
        let (_, failure) = notes.errors.iter().find(|(own, _)| Some(own) == error.unanswered.as_ref())?;
        Some(failure.clone())
    }
}

impl Open {
    /// Has the form say why its last answer could not be used.
    fn reject(&mut self, answer: InputResponse, errors: &[String]) {
        let InputRequest::Form { message, form } = &mut self.question.request else { return };
        let shown = cut(&errors.join("\n"), MAX_ERRORS_SHOWN);
        *message = format!("{}\n\nThe last answer could not be used:\n{shown}", self.text);
        if let InputResponse::Accepted(mut answer) = answer {
            answer.retain(|name, value| {
                form.schema["properties"].get(name).is_some() && value.to_string().len() <= MAX_ANSWER
            });
            form.rejected = Some(RejectedAnswer::new(self.text.clone(), &form.schema, answer, errors));
        }
    }
}

impl Notes {
    fn new_id(&mut self, key: &str) -> String {
        let mut id = key.to_owned();
        while !self.ids.insert(id.clone()) {
            id = format!("{id}#{}", self.ids.len() + 1);
        }
        id
    }

    /// Under a new id, so that the earlier answer does not count a second time.
    fn ask_again(&mut self, mut open: Open) {
        open.question.id = self.new_id(&open.question.key);
        self.open.push(open);
    }

    fn keep_error(&mut self, error: AskError, failure: Failure) {
        self.errors.retain(|(earlier, _)| *earlier != error);
        self.errors.push((error, failure));
    }

    /// After an author's mistake, nobody is asked the questions that were to go with the wrong one.
    fn fail_all(&mut self, failure: Failure) {
        self.keep_error(AskError::Unsupported, failure);
        for open in self.open.drain(..) {
            open.waiter.send(Err(AskError::Unsupported)).ok();
        }
    }

    fn keep_answer(&mut self, open: &Open, mut answer: Value) {
        answer.sort_all_objects();
        let value = answer.to_string();
        let logged =
            if value.len() > MAX_LOGGED { format!("({} bytes)", value.len()).into() } else { answer };
        self.logged.push((open.question.key.clone(), logged));
        let schema = open.form.as_ref().map(|form| form.schema.clone()).unwrap_or_default();
        self.shown.push_back(ShownAnswer { question: open.text.clone(), value, schema });
        let size = |shown: &ShownAnswer| shown.question.len() + shown.value.len();
        while self.shown.len() > 1 && self.shown.iter().map(size).sum::<usize>() > MAX_ANSWER {
            self.shown.pop_front();
            self.left_out += 1;
        }
    }
}

fn as_argument(answer: &ShownAnswer) -> ShownArgument {
    let name = format!("answer to {}", Value::from(&*answer.question));
    ShownArgument { name: visible(&name), value: visible(&answer.value) }
}

fn quoted(question: &str) -> String {
    legible(&Value::from(cut(question, MAX_QUOTED)).to_string())
}
