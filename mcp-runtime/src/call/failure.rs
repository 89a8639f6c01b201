//! Why a call gave no result.
//!
//! A failure stays a value from the step that finds it to the edge of the server, because several
//! readers need different things from it. The audit log wants its code and whether the method ran, a
//! task wants to know whether a write took effect, and a transport wants words or a status. None of
//! them may have to take a text apart: an application's own error can begin with any word, `busy`
//! and `timeout` included. The text that an agent reads is this type's [`Display`].
//!
//! A text that a resource or a prompt can get too speaks of "the call", and never of "the tool". One
//! that can refuse a request whose method is already running speaks of "this request", and never says that
//! nothing ran.

use std::fmt::{self, Display};
use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::question::Capability;
use crate::api::context::CallKind;
use crate::api::error::ToolError;
use crate::audit::ApprovalNote;
use crate::store::Unavailable;
use crate::text::cut;

/// The most characters of an application's error that an agent gets.
const MAX_MESSAGE: usize = 32_000;

/// The one code of an application's that the runtime knows: from a resource, it is the protocol's not-found.
const NOT_FOUND: &str = "not_found";

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Failure {
    pub class: Class,
    /// What happened and what to do about it, for an agent to read.
    pub message: String,
    pub ran: Ran,
    /// How long to wait before the same call can succeed.
    pub retry_after: Option<Duration>,
    /// What is wrong with the arguments, one place a line.
    #[serde(rename = "faults")]
    pub validation_errors: Box<[String]>,
    /// Present for an error that the agent must not read.
    pub hidden: Option<Box<Hidden>>,
    /// What the client lacks, if that is why the call has failed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub missing: Option<Capability>,
    /// The HTTP status that the application has given its error.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub status: Option<u16>,
    /// The bytes of the message that repeat the application's data, which can have a hidden property.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub quote: Option<Range<u16>>,
    /// The page at which a person decides, if the call waits for that. Such a failure is never stored.
    #[serde(skip)]
    pub approval_url: Option<Arc<String>>,
    /// The request for approval that this is about, for the audit log.
    #[serde(skip)]
    pub approval: Option<Box<ApprovalNote>>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Hidden {
    /// What the agent is told, and what leads to the cause in the server's log.
    pub reference: String,
    /// The error's own text. It goes to the log, and is never sent or stored.
    #[serde(skip)]
    pub cause: String,
}

/// Who has something to say.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Class {
    Runtime(Code),
    /// A method, an interceptor or an injected type, with the code that it gave.
    Application(Option<String>),
}

/// Whether the method ran.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Ran {
    No,
    Yes,
    /// It started, and nobody knows how it ended.
    Unknown,
}

macro_rules! codes {
    ($($variant:ident = $name:literal,)*) => {
        /// The runtime's own error codes. The book's page "What agents see" says what each means.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
        pub(crate) enum Code {
            $(#[serde(rename = $name)] $variant,)*
        }

        impl Code {
            pub(crate) fn name(self) -> &'static str {
                match self {
                    $(Self::$variant => $name,)*
                }
            }

            pub(crate) fn named(name: &str) -> Option<Self> {
                match name {
                    $($name => Some(Self::$variant),)*
                    _ => None,
                }
            }
        }
    };
}

codes! {
    InvalidArguments = "invalid_arguments",
    MissingClaim = "missing_claim",
    AccessRevoked = "access_revoked",
    Busy = "busy",
    RateLimited = "rate_limited",
    Unavailable = "unavailable",
    IdempotencyKeyReused = "idempotency_key_reused",
    InProgress = "in_progress",
    AlreadyEnded = "already_ended",
    ConfirmationRequired = "confirmation_required",
    ApprovalPending = "approval_pending",
    Declined = "declined",
    ApprovalUsed = "approval_used",
    PreviewChanged = "preview_changed",
    QuestionUnanswered = "question_unanswered",
    MissingCapability = "missing_capability",
    StillRunning = "still_running",
    UnknownPollId = "unknown_poll_id",
    TaskCancelled = "task_cancelled",
    Timeout = "timeout",
    OutcomeUnknown = "outcome_unknown",
    ResultTooLarge = "result_too_large",
    InvalidResult = "invalid_result",
    ResultNotSent = "result_not_sent",
    Internal = "internal",
}

impl Code {
    /// The runtime's code that an error's text begins with. It is for a reader that has only the text.
    pub(crate) fn leading(text: &str) -> Option<Self> {
        Self::named(text.split_once(':')?.0)
    }
}

impl Failure {
    pub(crate) fn new(code: Code, ran: Ran, message: impl Display) -> Self {
        Self::of_class(Class::Runtime(code), ran, message.to_string())
    }

    pub(super) fn of_class(class: Class, ran: Ran, message: String) -> Self {
        Self {
            class,
            message,
            ran,
            retry_after: None,
            validation_errors: Box::default(),
            hidden: None,
            missing: None,
            status: None,
            quote: None,
            approval_url: None,
            approval: None,
        }
    }

    /// The runtime stops a call before its method runs.
    pub(crate) fn refusal(code: Code, message: impl Display) -> Self {
        Self::new(code, Ran::No, message)
    }

    pub(crate) fn invalid_arguments(kind: CallKind, validation_errors: Vec<String>) -> Self {
        let again = if kind == CallKind::Tool { "call it again" } else { "try again" };
        let message = format!("{}. Correct these and {again}:", kind.did_not_run());
        Self { validation_errors: validation_errors.into(), ..Self::refusal(Code::InvalidArguments, message) }
    }

    /// An argument is bound to `part` of the caller, who has none that fits.
    pub(super) fn missing_claim(kind: CallKind, part: impl Display) -> Self {
        let message = format!(
            "the server needs your {part}, and your credentials have none that it can use, so {}. No argument \
             fixes that: it takes other credentials, or the server's operator",
            kind.did_not_run()
        );
        Self::refusal(Code::MissingClaim, message)
    }

    /// The same for a resource that does not exist, that is out of reach, or whose method gave `None`.
    pub(crate) fn no_such_resource(uri: &str) -> Self {
        let message = format!(
            "there is no resource at {}; resources/list and resources/templates/list have what you can read",
            serde_json::Value::from(cut(uri, 200))
        );
        Self::of_class(Class::Application(Some(NOT_FOUND.to_owned())), Ran::No, message)
    }

    /// A person has said no, before the method has started.
    pub(super) fn declined(approval: Option<ApprovalNote>) -> Self {
        let message = "the person did not approve, so this request has not started the call; do not ask again \
            unless they say so";
        Self { approval: approval.map(Box::new), ..Self::refusal(Code::Declined, message) }
    }

    pub(super) fn declined_question() -> Self {
        Self::new(Code::Declined, Ran::Yes, "the person said no; do not ask again unless they say so")
    }

    pub(super) fn approval_used() -> Self {
        let message = "another request has used this approval, and the call does not run again; look whether \
            it took effect";
        Self::refusal(Code::ApprovalUsed, message)
    }

    /// A person must approve the call, and nobody has decided. `why` is a clause that says how that came.
    pub(crate) fn unconfirmed(why: &str) -> Self {
        let message = format!(
            "a person must approve this call, and {why}. Tell the user so, and that the server's operator can set \
             `approvals.scope`, which lets people approve on a web page"
        );
        Self::refusal(Code::ConfirmationRequired, message)
    }

    /// A method cannot go on without an answer. `why` is a clause that says why it has none.
    pub(super) fn unanswered(why: &str) -> Self {
        Self::refusal(
            Code::QuestionUnanswered,
            format_args!("the call needs a person's answer, and {why}. Ask the user whether to try again"),
        )
    }

    pub(super) fn missing_capability(missing: Capability) -> Self {
        let (need, way_out) = match missing {
            Capability::Forms => (
                "show the user a form",
                "needs an assistant that can, or that the server's operator sets `approvals.scope`, which puts forms on a web page",
            ),
            Capability::Links => ("send the user to a web page", "needs an assistant that can"),
            Capability::Roots => ("know the user's folders", "needs an assistant that tells them"),
            Capability::Sampling | Capability::SamplingWithTools | Capability::SamplingWithContext => {
                ("use the client's model", "needs an assistant that lends it")
            }
        };
        let message = format!(
            "the call has to {need}, and this client lacks the capability for that (`{}`). To send it again will not \
             help. Tell the user that it {way_out}",
            missing.name()
        );
        Self { missing: Some(missing), ..Self::refusal(Code::MissingCapability, message) }
    }

    /// This refusal, for a request whose method has started earlier.
    pub(super) fn after_the_start(mut self) -> Self {
        let cause = match self.class {
            Class::Runtime(Code::InvalidArguments) => "the server no longer takes this call's arguments",
            Class::Runtime(Code::MissingClaim) => "your credentials no longer have what the server needs",
            Class::Runtime(Code::Timeout) => "the server's checks of this request took too long",
            _ => &self.message,
        };
        self.message = format!("{cause}. The call itself has started earlier, and what it has done stands");
        Self { ran: Ran::Unknown, ..self }
    }

    /// The same failure, with a further sentence.
    pub(super) fn and(self, sentence: impl Display) -> Self {
        Self { message: format!("{}. {sentence}", self.message), ..self }
    }

    /// Notes that this part of the message is the application's data.
    pub(super) fn mark_quote(&mut self, data: &str) {
        let offset = |at: usize| u16::try_from(at).unwrap_or(u16::MAX);
        self.quote = self.message.rfind(data).map(|start| offset(start)..offset(start + data.len()));
    }

    /// An error that the agent must not read. It gets a reference to the server's log.
    pub(crate) fn hidden(cause: impl Display, ran: Ran) -> Self {
        Self::with_reference(
            Code::Internal,
            ran,
            cause,
            "Tell the user that the server's operator can find the cause by it",
        )
    }

    fn with_reference(code: Code, ran: Ran, cause: impl Display, advice: &str) -> Self {
        let reference = ulid::Ulid::generate().to_string();
        let shown = Self::new(code, ran, format_args!("the call failed, reference {reference}. {advice}"));
        Self { hidden: Some(Box::new(Hidden { reference, cause: cause.to_string() })), ..shown }
    }

    /// What the application's own code has returned.
    pub(crate) fn of_application(error: &ToolError, ran: Ran) -> Self {
        if error.is_internal() {
            return Self::hidden(error.message(), ran);
        }
        let code = error.code().map(|code| cut(code, MAX_MESSAGE));
        Self {
            status: error.status,
            quote: error.body_length.map(|length| 0..length),
            ..Self::of_class(Class::Application(code), ran, cut(error.message(), MAX_MESSAGE))
        }
    }

    /// A read, or a step before a method, has used up the tool's time.
    pub(crate) fn timeout(limit: Duration, ran: Ran) -> Self {
        let limit = humantime::format_duration(limit);
        let advice = "ask for less, or try again later";
        Self::new(
            Code::Timeout,
            ran,
            format_args!("no answer within {limit}, and nothing was changed; {advice}"),
        )
    }

    pub(super) fn busy(reason: &str) -> Self {
        Self::refusal(
            Code::Busy,
            format_args!("{reason}, so this request was refused; send it again in a second"),
        )
    }

    /// A write has started, and nobody knows how it has ended or will end. `what` is a clause that says why.
    pub(super) fn outcome_unknown(what: impl Display) -> Self {
        Self::new(Code::OutcomeUnknown, Ran::Unknown, what)
    }

    /// A write has failed at a point where it may have taken effect. The agent must not read the cause.
    pub(super) fn failed_midway(cause: &str) -> Self {
        let advice = "It had started, so it may or may not have taken effect. Look at the data, and make a new call \
            only if it is still to do";
        Self::with_reference(Code::OutcomeUnknown, Ran::Unknown, cause, advice)
    }

    /// A write has succeeded, and for this reason its result does not reach the agent.
    pub(crate) fn result_not_sent(reason: impl Display) -> Self {
        let message = format!(
            "the call succeeded and must not be repeated, but its result cannot be sent ({reason}). Read the data to see it"
        );
        Self::new(Code::ResultNotSent, Ran::Yes, message)
    }

    pub(crate) fn code(&self) -> Option<&str> {
        match &self.class {
            Class::Runtime(code) => Some(code.name()),
            Class::Application(code) => code.as_deref(),
        }
    }

    pub(crate) fn is(&self, code: Code) -> bool {
        self.class == Class::Runtime(code)
    }

    pub(crate) fn is_not_found(&self) -> bool {
        self.code() == Some(NOT_FOUND)
    }

    /// Whether this is the application's error, and its text begins as one of the runtime's does.
    pub(crate) fn looks_like_the_runtimes(&self) -> bool {
        match &self.class {
            Class::Runtime(_) => false,
            Class::Application(Some(code)) => Code::named(code).is_some(),
            Class::Application(None) => Code::leading(&self.message).is_some(),
        }
    }
}

impl From<Unavailable> for Failure {
    fn from(_: Unavailable) -> Self {
        Self::refusal(
            Code::Unavailable,
            "the server's store is down or full, so this request was refused; send it again later, unchanged",
        )
    }
}

impl Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(code) = self.code() {
            write!(f, "{code}: ")?;
        }
        f.write_str(&self.message)?;
        if let Some(wait) = self.retry_after {
            write!(f, "; retry in {} seconds", wait.as_secs())?;
        }
        self.validation_errors.iter().try_for_each(|error| write!(f, "\n- {error}"))
    }
}
