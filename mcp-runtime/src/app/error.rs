//! Why a deployment could not be started.

use std::fmt::{self, Debug, Display};

use crate::config::problem::Problems;

/// A deployment could not be loaded. The text has every cause, each with its fix.
pub struct LoadError(pub(crate) Cause);

pub enum Cause {
    Config(Problems),
    /// The config is sound, but something that it names failed.
    Start(String),
}

impl LoadError {
    pub(crate) fn start(deployment: &str, reason: impl Display) -> Self {
        Self(Cause::Start(format!("deployment `{deployment}` cannot start: {reason}")))
    }
}

#[doc(hidden)]
impl From<Problems> for LoadError {
    fn from(problems: Problems) -> Self {
        Self(Cause::Config(problems))
    }
}

impl Display for LoadError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.0 {
            Cause::Config(problems) => Display::fmt(problems, f),
            Cause::Start(reason) => f.write_str(reason),
        }
    }
}

impl Debug for LoadError {
    // A `main` that returns this error prints this form.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        Display::fmt(self, f)
    }
}

impl std::error::Error for LoadError {}
