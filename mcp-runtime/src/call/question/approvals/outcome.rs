//! What has become of a yes: the record of its use, and how the call then ended.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::call::failure::{Class, Code, Failure, Ran};
use crate::call::output::Reply;
use crate::deployment::operation::Operation;
use crate::schema::shape::Shapes;
use crate::text::cut;

/// The most characters of an error that an approver is shown.
const MAX_REASON: usize = 1000;

/// What has become of the approval with some id. The first such record stands, and only its `outcome` is added later.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(in crate::call) enum ApprovalUse {
    /// It has started this execution, in round 0, or has let it go on in a later round.
    Ran {
        execution: String,
        round: u32,
        decided_by: Option<String>,
        #[serde(default)]
        time: Timestamp,
        #[serde(default)]
        outcome: Option<CallOutcome>,
    },
    /// The person at the client has said no.
    Declined,
    /// The request with this id has taken its place, or else a yes at the client has.
    Replaced(Option<String>),
    /// Its call no longer waits for it.
    Withdrawn,
    /// Releases up to 0.2.0 have stored only a random text.
    #[serde(untagged)]
    Released(String),
}

/// How an approved call has ended.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum CallOutcome {
    /// It is never stored.
    Running,
    Succeeded,
    /// With the error, unless that could hold a secret.
    Failed(Option<String>),
    /// It was cancelled, or a later question got no yes.
    Stopped,
    /// The form's type did not take the answer, and the form was asked again.
    AnswerRefused,
    Unknown,
}

impl CallOutcome {
    /// `reply` is `None` for a call that was cancelled.
    pub(in crate::call) fn of(reply: Option<&Reply>, operation: &Operation) -> Self {
        let failure = match reply {
            None => return Self::Stopped,
            Some(Reply::Failed(failure)) => failure,
            Some(Reply::Data { .. } | Reply::Content(_) | Reply::Items(_)) => return Self::Succeeded,
        };
        match failure.class {
            Class::Runtime(Code::ResultNotSent) => Self::Succeeded,
            Class::Runtime(
                Code::Declined
                | Code::QuestionUnanswered
                | Code::ConfirmationRequired
                | Code::MissingCapability,
            ) => Self::Stopped,
            _ if failure.ran == Ran::Unknown && !operation.is_read() => Self::Unknown,
            _ => Self::Failed(reason(failure, operation)),
        }
    }

    pub(crate) fn name(&self) -> &'static str {
        match self {
            Self::Running => "running",
            Self::Succeeded => "succeeded",
            Self::Failed(_) => "failed",
            Self::Stopped => "stopped",
            Self::AnswerRefused => "answer_refused",
            Self::Unknown => "unknown",
        }
    }
}

/// An application's error can quote an argument.
fn reason(failure: &Failure, operation: &Operation) -> Option<String> {
    let may_hold_secret = failure.hidden.is_none() && operation.input.shapes[Shapes::ROOT].holds_sensitive;
    (!may_hold_secret).then(|| cut(&failure.message, MAX_REASON))
}
