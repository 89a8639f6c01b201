//! Questions to a person. The declared `confirm` and a method's `Ask` make the same [`InputRequest`].
//!
//! | File | Does |
//! |---|---|
//! | `route.rs` | Decides who is asked, and what their answer comes to. No other file does. |
//! | `declared.rs`, `preview.rs` | The `confirm` of the attribute or the config, which is asked before anything starts |
//! | `asker.rs`, `forms.rs` | The method's side of an `Ask`: its open questions, and the check of their answers |
//! | `state.rs` | A current client gets its questions in a result, and brings the answers back with this sealed state |
//! | `link.rs`, `relay.rs` | Any other client is asked while its request waits |
//! | `approvals/` | A person decides on the page |
//! | `answer.rs`, `capability.rs` | What a client's answer means, and what a client can be asked |
//!
//! Nothing here may run a method, take anything but a yes for one, or let a yes follow a no.

mod answer;
pub(super) mod approvals;
mod asker;
mod capability;
pub(super) mod declared;
mod forms;
mod link;
pub(super) mod preview;
mod relay;
pub(super) mod route;
pub(super) mod state;

use std::collections::BTreeMap;
use std::time::Duration;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::Value;

pub(crate) use self::answer::{confirmation_schema, scripted_response};
use self::approvals::{PageForm, ShownAnswer};
pub(super) use self::asker::{EarlyAnswer, MethodAsker};
pub(crate) use self::capability::{Capability, CapabilitySet};
pub(crate) use self::link::ClientLink;
pub(super) use self::link::ask_client;
pub(crate) use self::relay::Relay;
use crate::arguments::ShownArgument;
use crate::audit::ApprovalNote;
use crate::schema::Map;

/// How long a person at a client has to answer.
pub(super) const QUESTION_LIFETIME: Duration = Duration::from_mins(10);

/// What a current client is asked.
pub(crate) struct Questions {
    /// Each under the key that its response is to come back with.
    pub requests: Vec<(String, InputRequest)>,
    /// Sealed, so that the client can only hand it back.
    pub state: String,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum InputRequest {
    /// A person is to say yes or no.
    Confirmation { message: String },
    /// A form for a person to fill in.
    Form { message: String, form: Box<PageForm> },
    /// A request that a method has written itself.
    Other { method: String, params: Value },
}

impl InputRequest {
    /// What names it to a reader: its message, or else its method.
    pub(crate) fn text(&self) -> &str {
        let (Self::Confirmation { message: text }
        | Self::Form { message: text, .. }
        | Self::Other { method: text, .. }) = self;
        text
    }

    pub(crate) fn is_confirmation(&self) -> bool {
        matches!(self, Self::Confirmation { .. })
    }

    /// Whether the page can put it to a person.
    pub(super) fn fits_the_page(&self) -> bool {
        matches!(self, Self::Confirmation { .. } | Self::Form { .. })
    }
}

/// What the client has brought back to earlier [`Questions`].
#[derive(Clone)]
pub(crate) struct Responses {
    /// `None` if the client has sent answers without having been asked.
    pub state: Option<String>,
    pub answers: Answers,
}

/// A question that got no answer has no entry.
pub(crate) type Answers = BTreeMap<String, InputResponse>;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum InputResponse {
    /// The form was sent in, with these values. Nobody has checked them yet.
    Accepted(Map),
    /// The person said no.
    Declined,
    /// The question was closed with no decision. A client with nobody in front of it answers so.
    Cancelled,
    /// The result of a request that is no form.
    Other(Map),
    /// The client was asked, and nothing came back. It has a clause that says why.
    Missing(String),
}

impl InputResponse {
    pub(crate) fn none_came() -> Self {
        Self::Missing("they were asked, but no answer came".to_owned())
    }
}

/// The questions that a method has open at one time. They go out together.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Round {
    /// It counts from 1 within an execution.
    pub number: u32,
    pub questions: Vec<Question>,
    pub subject: Subject,
}

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Question {
    /// No other question of the execution has it. It is the key, unless that has been used before.
    pub id: String,
    /// What the method calls it.
    pub key: String,
    pub request: InputRequest,
}

/// The call that a question is about, as approvers see it and as their decision covers it.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct Subject {
    /// The hash of what the method gets, with the idempotency key.
    pub exact: String,
    /// The hash of what the agent has sent, without the key.
    pub action: String,
    /// The same, with the key.
    pub sent: String,
    /// The arguments, and then the answers so far. Nothing sensitive is among them, and long ones are cut.
    pub shown: Vec<ShownArgument>,
    /// The same two for the page, whole. `None` if the arguments are too large for it.
    pub arguments: Option<Vec<ShownArgument>>,
    pub answers: Vec<ShownAnswer>,
    pub is_dry_run: bool,
}

/// What a question has come to.
#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Resolution {
    /// The client's answer to a form or a request. Nobody has checked it yet.
    Answered(InputResponse),
    /// An answer that was given on the page. The form's type has not checked it yet.
    AnsweredOnPage(Map, Approval),
    /// It has the approval if that is an approver's.
    Approved(Option<Approval>),
    Declined(Option<ApprovalNote>),
    /// With a clause that says why.
    Unanswered(String),
    /// The client cannot be asked for a confirmation. With a clause that says why.
    CannotConfirm(String),
    Lacks(Capability),
}

/// By the id of the question.
pub(super) type Resolutions = BTreeMap<String, Resolution>;

/// A yes that holds once.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Approval {
    pub id: String,
    /// The approver's subject. `None` for a yes at the client.
    pub decided_by: Option<String>,
    pub expires: Timestamp,
    /// How long after that the page still says what became of it.
    pub keep: Duration,
}

impl Approval {
    /// What the audit log says of an approver's yes.
    pub(super) fn note(&self) -> Option<ApprovalNote> {
        self.decided_by.is_some().then(|| ApprovalNote {
            id: self.id.clone(),
            decided_by: self.decided_by.clone(),
            question: None,
        })
    }
}

pub(super) fn from_now(time: Duration) -> Timestamp {
    Timestamp::now().checked_add(time).unwrap_or(Timestamp::MAX)
}
