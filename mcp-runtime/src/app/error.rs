//! Why a deployment could not be loaded.

use std::fmt::{self, Debug, Display};

use crate::config::problem::Problems;
use crate::running::StartError;

/// A deployment could not be loaded. The text has every cause, each with its fix.
///
/// ```
/// # struct Greeter;
/// # #[mcp_runtime::mcp_api(include_in_mcp)]
/// # impl Greeter {
/// #     #[mcp_tool(read_only)]
/// #     fn greet(name: &str) -> String { format!("Hello, {name}!") }
/// # }
/// # #[tokio::main] async fn main() -> Result<(), mcp_runtime::BoxError> {
/// let app = mcp_runtime::App::new("hello", "1.0.0").api(Greeter);
/// let error = app.load("no-such-file.toml", "support").await.unwrap_err();
/// assert!(error.to_string().contains("no-such-file.toml"));
/// # Ok(()) }
/// ```
pub struct LoadError(pub(crate) StartError);

#[doc(hidden)]
impl From<Problems> for LoadError {
    fn from(problems: Problems) -> Self {
        Self(problems.into())
    }
}

impl Display for LoadError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        Display::fmt(&self.0, f)
    }
}

impl Debug for LoadError {
    // A `main` that returns this error prints this form, so it is the readable one too.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        Display::fmt(self, f)
    }
}

impl std::error::Error for LoadError {}
