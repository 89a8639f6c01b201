//! What a write has to say beside the record that it returns.

use schemars::JsonSchema;
use serde::Serialize;

/// A remark on a write that succeeded.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, JsonSchema)]
pub struct Message {
    /// How much it matters.
    pub level: Level,
    /// A sentence to pass on to the user.
    pub text: String,
}

/// How much a message matters.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Level {
    /// Says what was done.
    Info,
    /// Someone should follow it up.
    Warning,
}

impl Message {
    pub(crate) fn info(text: impl Into<String>) -> Self {
        Self { level: Level::Info, text: text.into() }
    }

    pub(crate) fn warning(text: impl Into<String>) -> Self {
        Self { level: Level::Warning, text: text.into() }
    }
}
