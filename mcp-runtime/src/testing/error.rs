//! Why a test's call gave no value.

use std::fmt::{self, Display};

use crate::call::Failure;

/// Why a call gave no value.
///
/// ```
/// # struct Greeter;
/// # #[mcp_runtime::mcp_api(include_in_mcp)]
/// # impl Greeter {
/// #     #[mcp_tool(read_only)]
/// #     fn greet(name: &str) -> String { format!("Hello, {name}!") }
/// # }
/// # #[tokio::main] async fn main() -> Result<(), mcp_runtime::BoxError> {
/// use mcp_runtime::{App, testing::Client};
/// use serde_json::json;
///
/// let client = Client::new(&App::new("hello", "1.0.0").api(Greeter)).await?;
/// let error = client.call::<String>("greet", json!({})).await.unwrap_err();
/// assert_eq!(error.code(), Some("invalid_arguments"));
/// # Ok(()) }
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum CallError {
    /// The tool does not exist, or is out of this caller's reach.
    UnknownTool,
    /// The call was refused or the method failed. This is the text that an agent reads.
    Failed(String),
    /// The test's own mistake: its arguments are not JSON, the result is not of the type asked for, or
    /// it asks for approvals that the deployment does not have.
    Mismatch(String),
    /// The prompt does not exist, or is out of this caller's reach.
    UnknownPrompt,
}

impl CallError {
    /// The code that the text starts with, such as `not_found`.
    pub fn code(&self) -> Option<&str> {
        let Self::Failed(text) = self else { return None };
        text.split_once(": ").map(|(code, _)| code).filter(|code| !code.contains(char::is_whitespace))
    }

    pub(super) fn failed(failure: &Failure) -> Self {
        Self::Failed(failure.to_string())
    }

    pub(super) fn not_json(error: &serde_json::Error) -> Self {
        Self::Mismatch(format!("the arguments are not JSON: {error}"))
    }

    pub(super) fn not_of_type<T>(error: &serde_json::Error) -> Self {
        Self::Mismatch(format!("the result is not a `{}`: {error}", std::any::type_name::<T>()))
    }
}

impl Display for CallError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::UnknownTool => "unknown tool",
            Self::UnknownPrompt => "unknown prompt",
            Self::Failed(text) | Self::Mismatch(text) => text,
        })
    }
}

impl std::error::Error for CallError {}
