//! The record step: notes how every call ended, and decides what the agent reads of an error.

use std::sync::Arc;
use std::time::Instant;

use super::reply::Reply;
use super::{Pipeline, cut};
use crate::api::error::ToolError;
use crate::deployment::entry::Entry;

/// The most characters of an error that an agent gets.
const MAX_ERROR: usize = 32_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Outcome {
    Ok,
    /// The method ran and failed.
    Error,
    Internal,
    /// The method did not run.
    Refused,
    UnknownTool,
    /// The client left before a read had ended, or before a write had started.
    Abandoned,
}

/// Written when it is dropped, so that no way out of the pipeline can skip it.
pub struct Record {
    pipeline: Arc<Pipeline>,
    entry: Option<Arc<Entry>>,
    started: Instant,
    outcome: Outcome,
}

impl Record {
    pub(super) fn open(pipeline: &Arc<Pipeline>, entry: Option<&Arc<Entry>>) -> Self {
        Self {
            pipeline: pipeline.clone(),
            entry: entry.cloned(),
            started: Instant::now(),
            outcome: Outcome::Abandoned,
        }
    }

    pub(super) fn close(mut self, outcome: Outcome) {
        self.outcome = outcome;
    }

    pub(super) fn succeed(self, reply: Reply) -> Reply {
        self.close(Outcome::Ok);
        reply
    }

    pub(super) fn refuse(mut self, error: &ToolError) -> Reply {
        Reply::Error(self.tell(Outcome::Refused, error))
    }

    pub(super) fn fail(mut self, error: &ToolError) -> Reply {
        Reply::Error(self.tell(Outcome::Error, error))
    }

    /// The method succeeded, but its value cannot be sent.
    pub(super) fn withhold(mut self, reason: &ToolError) -> Reply {
        let text = self.tell(Outcome::Error, reason);
        if self.entry.as_ref().is_some_and(|entry| entry.tool.read_only) {
            return Reply::Error(text);
        }
        self.outcome = Outcome::Ok;
        Reply::Error(format!(
            "result_not_sent: the call succeeded and must not be repeated, but its result cannot be sent ({text})"
        ))
    }

    fn tell(&mut self, outcome: Outcome, error: &ToolError) -> String {
        if !error.is_internal() {
            self.outcome = outcome;
            return cut(&error.to_string(), MAX_ERROR);
        }
        self.outcome = Outcome::Internal;
        let reference = ulid::Ulid::generate();
        tracing::error!(deployment = self.deployment(), tool = self.tool(), %reference, error = ?error.message(), "call failed");
        format!("internal: the call failed, reference {reference}")
    }

    fn deployment(&self) -> &str {
        &self.pipeline.table.config.name
    }

    fn tool(&self) -> Option<&str> {
        self.entry.as_ref().map(|entry| entry.name())
    }
}

impl Drop for Record {
    fn drop(&mut self) {
        let (outcome, duration) = (self.outcome, self.started.elapsed());
        tracing::debug!(
            deployment = self.deployment(),
            tool = self.tool(),
            ?outcome,
            ?duration,
            "call ended"
        );
    }
}
