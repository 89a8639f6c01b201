//! The record step: notes how every call has ended, in its span, the metrics and the audit log.
//!
//! A deployment's [`Recorder`] opens a [`CallRecord`] as soon as the admit step has looked. The record is written
//! when it is dropped, so no way out of the pipeline can skip it, not even a client that leaves. It says which
//! `ending.rs` the call had to its `span.rs`, to the crate's `metrics.rs` and to `audit/`.
//!
//! No record may hold a sensitive argument or a result, and no metric's label a caller's own text.

mod ending;
mod span;
mod trace_context;

use std::sync::Arc;
use std::time::{Duration, Instant};

use foldhash::HashMap;
use parking_lot::RwLock;
use serde_json::Value;
use serde_json::value::RawValue;
use tracing::Span;

pub(super) use self::ending::Ending;
use self::span::CallSpan;
use super::failure::{Code, Failure, Hidden};
use super::output::Reply;
use super::request::{Answer, Request};
use crate::api::caller::Caller;
use crate::api::context::CallKind;
use crate::arguments::redact;
use crate::audit::{self, ApprovalNote, AuditLog};
use crate::deployment::operation::Operation;
use crate::metrics::{CallSeries, MetricsSlot};
use crate::schema::Map;
use crate::text::cut;

/// The most characters of a tool's name, or of a code, in the audit log.
const MAX_NAME: usize = 80;

/// Where one deployment's records go.
pub(crate) struct Recorder {
    deployment: String,
    metrics: MetricsSlot,
    /// Finding a series by its labels takes far longer than counting in it. There is at most one entry for
    /// each of the table's operations, known by its address, and each ending.
    series: RwLock<HashMap<(usize, CallKind, Ending), CallSeries>>,
    audit: Option<Arc<AuditLog>>,
}

impl Recorder {
    pub(super) fn new(deployment: String, metrics: MetricsSlot, audit: Option<Arc<AuditLog>>) -> Self {
        Self { deployment, metrics, series: RwLock::default(), audit }
    }

    pub(super) fn audit_log(&self) -> Option<&Arc<AuditLog>> {
        self.audit.as_ref()
    }

    /// `operation` is `None` if the request names no tool that its caller may use.
    pub(super) fn open(
        self: &Arc<Self>,
        operation: Option<&Arc<Operation>>,
        request: &Request,
    ) -> Box<CallRecord> {
        let audited = || Audited {
            caller: request.caller.clone(),
            tool: cut(operation.map_or(&request.name, |operation| operation.name()), MAX_NAME),
            // Without a tool, nothing says which of the arguments are sensitive.
            arguments: operation
                .and_then(|operation| redact::arguments(operation, request.arguments.as_ref()?)),
            bound: operation.and_then(|operation| redact::bound(operation, &request.caller)),
            approval: None,
            answers: Map::new(),
        };
        Box::new(CallRecord {
            recorder: self.clone(),
            kind: request.target.kind(),
            operation: operation.cloned(),
            span: CallSpan::open(&self.deployment, operation.map(|operation| operation.name()), request),
            started: (self.audit.is_some() || self.metrics.get().is_some()).then(Instant::now),
            audited: self.audit.as_ref().map(|_| Box::new(audited())),
            ending: Some(Ending::Abandoned),
            is_tool_error: false,
            code: None,
            reference: None,
        })
    }

    /// Writes the line of an approver's decision. `outcome` is `approved` or `declined`.
    pub(super) fn decision(&self, approver: &Caller, tool: &str, outcome: &str, approval: &ApprovalNote) {
        let Some(log) = &self.audit else { return };
        log.append(&audit::Line {
            version: audit::VERSION,
            time: jiff::Timestamp::now(),
            deployment: &self.deployment,
            caller: audit::Who::from(approver),
            kind: None,
            tool,
            arguments: None,
            bound: None,
            outcome,
            code: None,
            duration_ms: 0.0,
            reference: None,
            approval: Some(approval),
            question: approval.question.as_deref(),
            answers: None,
        });
    }

    /// Whether the line of a write that starts now can be expected to reach the audit log.
    pub(super) async fn can_record(&self) -> bool {
        match &self.audit {
            Some(audit) => audit.is_writable().await,
            None => true,
        }
    }

    /// Waits briefly for the audit log, so that a call's line is normally there before its answer is.
    pub(super) async fn await_written(&self) {
        if let Some(audit) = &self.audit {
            Box::pin(audit.written()).await;
        }
    }
}

/// One call's record. Unless it is told how the call has ended, it says that the call was abandoned.
pub(crate) struct CallRecord {
    recorder: Arc<Recorder>,
    kind: CallKind,
    operation: Option<Arc<Operation>>,
    span: CallSpan,
    /// `None` if nothing is kept that has a duration.
    started: Option<Instant>,
    /// Present if there is an audit log.
    audited: Option<Box<Audited>>,
    /// `None` if it is not to be written.
    ending: Option<Ending>,
    /// Whether the client gets a result that is marked as an error.
    is_tool_error: bool,
    code: Option<String>,
    reference: Option<String>,
}

/// What only the audit log needs of a request.
struct Audited {
    caller: Caller,
    tool: String,
    arguments: Option<Box<RawValue>>,
    bound: Option<Box<RawValue>>,
    approval: Option<ApprovalNote>,
    answers: Map,
}

#[expect(clippy::boxed_local, reason = "the box keeps small the futures that it passes through")]
impl CallRecord {
    pub(super) fn span(&self) -> &Span {
        &self.span.span
    }

    pub(super) fn recorder(&self) -> Arc<Recorder> {
        self.recorder.clone()
    }

    pub(super) fn note_approval(&mut self, approval: Option<ApprovalNote>) {
        if let Some(audited) = &mut self.audited {
            audited.approval = approval.or(audited.approval.take());
        }
    }

    /// The answers that the method has used. Of a key that it has asked more than once, each has a number.
    pub(super) fn note_answers(&mut self, answers: Vec<(String, Value)>) {
        let Some(audited) = &mut self.audited else { return };
        for (number, (key, answer)) in (1..).zip(answers) {
            let key = cut(&key, MAX_NAME);
            let key = if audited.answers.contains_key(&key) { format!("{key}#{number}") } else { key };
            audited.answers.insert(key, answer);
        }
    }

    /// The request has run no method to its end.
    pub(super) fn end(mut self: Box<Self>, mut ending: Ending, answer: Option<&Answer>) {
        if let Some(Answer::Reply(Reply::Failed(failure)) | Answer::Replay(Reply::Failed(failure))) = answer {
            self.note_approval(failure.approval.as_deref().cloned());
            match ending {
                Ending::Refused | Ending::Asked => ending = self.note(failure, ending),
                Ending::Polled => {
                    (self.is_tool_error, self.code) = (true, failure.code().map(|code| cut(code, MAX_NAME)));
                }
                Ending::Replayed => self.is_tool_error = true,
                _ => {}
            }
        }
        self.ending = Some(ending);
    }

    /// The request has got the ending of the execution that it has set running, whose own record stands for it.
    pub(super) fn discard(mut self: Box<Self>) {
        self.ending = None;
    }

    pub(super) fn succeed(mut self: Box<Self>, reply: Reply) -> Reply {
        self.ending = Some(Ending::Ok);
        reply
    }

    /// The method has run and failed.
    pub(super) fn fail(mut self: Box<Self>, failure: Failure) -> Reply {
        self.ending = Some(self.note(&failure, Ending::Error));
        failure.into()
    }

    /// The method has succeeded, but for this reason its value cannot be sent.
    ///
    /// That fails a read. A write has taken effect all the same, which the log and the agent must know.
    pub(super) fn withhold(mut self: Box<Self>, reason: Failure) -> Reply {
        if self.operation.as_ref().is_some_and(|operation| operation.is_read()) {
            return self.fail(reason);
        }
        self.note(&reason, Ending::Error);
        self.ending = Some(Ending::Ok);
        Failure::result_not_sent(reason).into()
    }

    /// Notes the failure's code, and logs the cause of a hidden one. The call ends as `if_shown`,
    /// unless the failure is hidden.
    fn note(&mut self, failure: &Failure, if_shown: Ending) -> Ending {
        self.is_tool_error = true;
        self.code = failure.code().map(|code| cut(code, MAX_NAME));
        if let Some(Hidden { reference, cause }) = failure.hidden.as_deref() {
            let deployment = &*self.recorder.deployment;
            let tool = self.tool();
            tracing::error!(deployment, tool, %reference, error = ?cause, "call failed");
            self.reference = Some(reference.clone());
        }
        if failure.is(Code::Internal) { Ending::Internal } else { if_shown }
    }

    fn count(&self, kind: Option<&str>, ending: Ending, duration: Duration) {
        let Recorder { deployment, metrics, series, .. } = &*self.recorder;
        let Some(metrics) = metrics.get() else { return };
        let key =
            (self.operation.as_ref().map_or(0, |operation| Arc::as_ptr(operation).addr()), self.kind, ending);
        if let Some(known) = series.read().get(&key) {
            return known.count(duration);
        }
        let new = metrics.series(deployment, kind, self.tool(), ending.name());
        new.count(duration);
        series.write().insert(key, new);
    }

    /// `None` for an unknown tool, whose name is the caller's own text.
    fn tool(&self) -> Option<&str> {
        self.operation.as_ref().map(|operation| operation.name())
    }
}

impl Drop for CallRecord {
    fn drop(&mut self) {
        let Some(ending) = self.ending else { return };
        self.span.close(ending, self.is_tool_error, self.code.as_deref());
        let Some(duration) = self.started.map(|started| started.elapsed()) else { return };
        let Recorder { deployment, audit, .. } = &*self.recorder;
        // What is recorded of a tool's call names no kind, as version 1 of the audit log has none there.
        let kind = (self.kind != CallKind::Tool).then(|| self.kind.name());
        self.count(kind, ending, duration);
        if let (Some(log), Some(audited)) = (audit, &self.audited) {
            log.append(&audit::Line {
                version: audit::VERSION,
                time: jiff::Timestamp::now(),
                deployment,
                caller: audit::Who::from(&audited.caller),
                kind,
                tool: &audited.tool,
                arguments: audited.arguments.as_deref(),
                bound: audited.bound.as_deref(),
                outcome: ending.name(),
                code: self.code.as_deref(),
                duration_ms: (duration.as_secs_f64() * 1e6).round() / 1e3,
                reference: self.reference.clone(),
                approval: audited.approval.as_ref(),
                question: audited.approval.as_ref().and_then(|approval| approval.question.as_deref()),
                answers: Some(&audited.answers).filter(|answers| !answers.is_empty()),
            });
        }
    }
}
