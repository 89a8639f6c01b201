//! The record step: notes how every call ended, and decides what the agent reads of an error.

pub mod audit;
pub mod metrics;
mod redact;
mod span;

use std::sync::Arc;
use std::time::Instant;

use serde_json::value::RawValue;
use tracing::Span;
use ulid::Ulid;

use super::reply::Reply;
use super::{Pipeline, Request};
use crate::api::caller::Caller;
use crate::api::error::ToolError;
use crate::deployment::entry::Entry;
use crate::text::cut;

/// The most characters of an error that an agent gets.
const MAX_ERROR: usize = 32_000;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Outcome {
    Ok,
    /// The method ran and failed.
    Error,
    Internal,
    /// The method did not run.
    Refused,
    UnknownTool,
    /// Answered from an earlier call with the same key.
    Replayed,
    /// A person is being asked; the call comes again with the answer.
    Asked,
    /// The client left before a read had ended or a write had started, or the process ended.
    Abandoned,
}

impl Outcome {
    fn name(self) -> &'static str {
        match self {
            Self::Ok => "ok",
            Self::Error => "error",
            Self::Internal => "internal",
            Self::Refused => "refused",
            Self::UnknownTool => "unknown_tool",
            Self::Replayed => "replayed",
            Self::Asked => "asked",
            Self::Abandoned => "abandoned",
        }
    }
}

/// Written when it is dropped, so that no way out of the pipeline can skip it.
pub struct Record {
    pipeline: Arc<Pipeline>,
    entry: Option<Arc<Entry>>,
    span: Span,
    started: Instant,
    /// Only for the audit log.
    asked: Option<Box<Asked>>,
    outcome: Outcome,
    code: Option<String>,
    reference: Option<Ulid>,
}

struct Asked {
    caller: Caller,
    tool: String,
    arguments: Option<Box<RawValue>>,
}

#[expect(clippy::boxed_local, reason = "the box keeps small the futures that it passes through")]
impl Record {
    pub(super) fn open(
        pipeline: &Arc<Pipeline>,
        entry: Option<&Arc<Entry>>,
        request: &Request<'_>,
    ) -> Box<Self> {
        let asked = || Asked {
            caller: request.caller.clone(),
            tool: cut(entry.map_or(request.name, |entry| entry.name()), 80),
            // Without a tool, nothing says which of the arguments are sensitive.
            arguments: entry.and_then(|entry| redact::arguments(&entry.input.shapes, request.arguments?)),
        };
        Box::new(Self {
            pipeline: pipeline.clone(),
            entry: entry.cloned(),
            span: span::open(&pipeline.table.config.name, entry.map(|entry| entry.name()), request),
            started: Instant::now(),
            asked: pipeline.audit.as_ref().map(|_| Box::new(asked())),
            outcome: Outcome::Abandoned,
            code: None,
            reference: None,
        })
    }

    pub(super) fn span(&self) -> &Span {
        &self.span
    }

    pub(super) fn close(mut self: Box<Self>, outcome: Outcome) {
        self.outcome = outcome;
    }

    pub(super) fn succeed(self: Box<Self>, reply: Reply) -> Reply {
        self.close(Outcome::Ok);
        reply
    }

    pub(super) fn refuse(mut self: Box<Self>, error: &ToolError) -> Reply {
        Reply::Error(self.tell(Outcome::Refused, error))
    }

    pub(super) fn fail(mut self: Box<Self>, error: &ToolError) -> Reply {
        Reply::Error(self.tell(Outcome::Error, error))
    }

    /// The method succeeded, but its value cannot be sent.
    pub(super) fn withhold(mut self: Box<Self>, reason: &ToolError) -> Reply {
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
        self.code = error.code().map(|code| cut(code, 80));
        if !error.is_internal() {
            self.outcome = outcome;
            return cut(&error.to_string(), MAX_ERROR);
        }
        let reference = Ulid::generate();
        (self.outcome, self.reference) = (Outcome::Internal, Some(reference));
        tracing::error!(deployment = self.deployment(), tool = self.tool(), %reference, error = ?error.message(), "call failed");
        format!("internal: the call failed, reference {reference}")
    }

    fn deployment(&self) -> &str {
        &self.pipeline.table.config.name
    }

    /// `None` for an unknown one, whose name is the caller's own text.
    fn tool(&self) -> Option<&str> {
        self.entry.as_ref().map(|entry| entry.name())
    }
}

impl Drop for Record {
    fn drop(&mut self) {
        let duration = self.started.elapsed();
        span::close(&self.span, self.outcome);
        if let Some(metrics) = self.pipeline.lasting.metrics.get() {
            metrics.call(self.deployment(), self.tool(), self.outcome, duration);
        }
        if let (Some(log), Some(asked)) = (&self.pipeline.audit, &self.asked) {
            log.append(&audit::Line {
                version: audit::VERSION,
                time: jiff::Timestamp::now(),
                deployment: self.deployment(),
                caller: audit::Who { subject: asked.caller.subject(), tenant: asked.caller.tenant() },
                tool: &asked.tool,
                arguments: asked.arguments.as_deref(),
                outcome: self.outcome.name(),
                code: self.code.as_deref(),
                duration_ms: (duration.as_secs_f64() * 1e6).round() / 1e3,
                reference: self.reference.map(|reference| reference.to_string()),
            });
        }
    }
}
