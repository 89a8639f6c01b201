//! Why a question has no answer, and how that is found again inside another error.

use std::error::Error;
use std::fmt::{self, Display};

/// Why a question has no answer that the method can use.
///
/// A method that returns it, also as the source of another error, tells the agent where it has stopped.
///
/// ```
/// use mcp_runtime::{Ask, AskError, mcp_tool};
///
/// /// Books a room, with breakfast if the guest wants it.
/// #[mcp_tool]
/// async fn book(#[mcp(inject)] ask: Ask) -> Result<&'static str, AskError> {
///     match ask.confirm("breakfast", "Add breakfast?").await {
///         Ok(()) => Ok("booked, with breakfast"),
///         Err(AskError::Declined) => Ok("booked"),
///         Err(other) => Err(other),
///     }
/// }
/// # fn main() {}
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum AskError {
    /// The person said no.
    Declined,
    /// The question was closed with no decision, or no answer came.
    Unanswered,
    /// The client cannot be asked this.
    Unsupported,
    /// The method that this `Ask` was made for has returned, or has not started.
    Ended,
}

/// The source of an [`AskError`]. A wrapper such as `anyhow::Error` or `#[error(transparent)]` hides the
/// error's own type, but passes its source on.
#[derive(Debug)]
pub(super) struct AskCause(pub AskError);

impl Display for AskError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Declined => "the person declined",
            Self::Unanswered => "the question got no answer",
            Self::Unsupported => "the client cannot be asked this",
            Self::Ended => "an `Ask` was used outside the run of its method",
        })
    }
}

impl Error for AskError {
    fn source(&self) -> Option<&(dyn Error + 'static)> {
        Some(match self {
            Self::Declined => &AskCause(Self::Declined),
            Self::Unanswered => &AskCause(Self::Unanswered),
            Self::Unsupported => &AskCause(Self::Unsupported),
            Self::Ended => return None,
        })
    }
}

impl Display for AskCause {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("the method has asked a question")
    }
}

impl Error for AskCause {}
