//! A failed call, and how much of it the agent may read.

use std::borrow::Cow;
use std::error::Error;
use std::fmt::{self, Display};

use super::BoxError;
use super::ask_error::{AskCause, AskError};

/// Why a call failed. Agents read it, unless it is [internal](Self::internal).
///
/// ```
/// use mcp_runtime::ToolError;
///
/// let missing = ToolError::new("not_found", "no client has id 7");
/// assert_eq!(missing.to_string(), "not_found: no client has id 7");
/// assert_eq!((missing.code(), missing.message()), (Some("not_found"), "no client has id 7"));
///
/// // This one has no code.
/// assert_eq!(ToolError::shown("the shop is closed").to_string(), "the shop is closed");
///
/// // This one is logged, and the agent gets only a reference to the log.
/// assert!(ToolError::internal("the disk is full").is_internal());
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ToolError {
    code: Option<Cow<'static, str>>,
    message: String,
    internal: bool,
    /// What `#[mcp(status = ...)]` says.
    pub(crate) status: Option<u16>,
    /// How many of the message's first bytes are the body of a response.
    pub(crate) body_length: Option<u16>,
    /// Whether a write that ends with it may have taken effect all the same.
    pub(crate) is_uncertain: bool,
    /// The [`AskError`] that it was made of, or that was among its sources.
    pub(crate) unanswered: Option<AskError>,
}

impl ToolError {
    /// An error that agents read as `code: message`.
    pub fn new(code: impl Into<Cow<'static, str>>, message: impl Display) -> Self {
        Self { code: Some(code.into()), ..Self::shown(message) }
    }

    /// An error that agents read as its text. Suits `map_err = ToolError::shown`.
    pub fn shown(message: impl Display) -> Self {
        Self::from(message.to_string())
    }

    /// An error for the log alone, sources included. Agents get a reference to it.
    pub fn internal(error: impl Into<BoxError>) -> Self {
        Self::from_chain(&*error.into())
    }

    /// An internal error whose message is the text of `error`, followed by those of its sources.
    pub(crate) fn from_chain(error: &(impl Error + ?Sized)) -> Self {
        // The number of sources is bounded, since a faulty `source` can lead in a circle.
        let sources = std::iter::successors(error.source(), |&error| error.source()).take(32);
        let cause = sources.clone().find_map(|source| source.downcast_ref::<AskCause>());
        let texts: Vec<String> =
            [error.to_string()].into_iter().chain(sources.map(ToString::to_string)).collect();
        let unanswered = cause.map(|cause| cause.0.clone());
        Self { internal: true, unanswered, ..Self::new("internal", texts.join(": ")) }
    }

    /// The same error, after which nobody knows whether a write has taken effect.
    pub(crate) fn uncertain(self) -> Self {
        Self { is_uncertain: true, ..self }
    }

    /// The same error, with a further line.
    pub(crate) fn and(self, line: &str) -> Self {
        Self { message: format!("{}\n{line}", self.message), ..self }
    }

    /// For generated code.
    #[doc(hidden)]
    #[must_use]
    pub fn __mcp_status(self, status: u16) -> Self {
        Self { status: Some(status), ..self }
    }

    /// The code, such as `not_found`.
    pub fn code(&self) -> Option<&str> {
        self.code.as_deref()
    }

    /// The text after the code. For an internal error, the text that is logged.
    pub fn message(&self) -> &str {
        &self.message
    }

    /// Whether the message is kept from agents.
    pub fn is_internal(&self) -> bool {
        self.internal
    }
}

impl Display for ToolError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.code {
            Some(code) => write!(f, "{code}: {}", self.message),
            None => f.write_str(&self.message),
        }
    }
}

impl Error for ToolError {
    fn source(&self) -> Option<&(dyn Error + 'static)> {
        self.unanswered.as_ref()?.source()
    }
}

impl From<AskError> for ToolError {
    fn from(error: AskError) -> Self {
        let code = match error {
            AskError::Declined => "declined",
            AskError::Unanswered => "question_unanswered",
            AskError::Unsupported => "missing_capability",
            AskError::Ended => return Self::internal(error),
        };
        Self { unanswered: Some(error.clone()), ..Self::new(code, error) }
    }
}

impl From<String> for ToolError {
    fn from(message: String) -> Self {
        Self {
            code: None,
            message,
            internal: false,
            status: None,
            body_length: None,
            is_uncertain: false,
            unanswered: None,
        }
    }
}

impl From<&str> for ToolError {
    fn from(message: &str) -> Self {
        Self::shown(message)
    }
}

impl From<std::convert::Infallible> for ToolError {
    fn from(never: std::convert::Infallible) -> Self {
        match never {}
    }
}
