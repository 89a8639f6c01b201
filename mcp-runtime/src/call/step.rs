//! What the steps of the pipeline are given, and how one of them ends a pass.

use std::sync::Arc;

use super::execution::{CallIdentity, Hashes, Senders};
use super::failure::{Code, Failure};
use super::question::{Answers, Questions, Subject};
use super::record::{Ending, Recorder};
use super::request::{Answer, Request};
use super::shared::SharedState;
use super::wait::{Wait, WaitLimits};
use crate::api::context::Call;
use crate::config::deployment::DeploymentConfig;
use crate::deployment::operation::Operation;
use crate::store::Unavailable;

/// A request, with the operation that it names and the config that it was last checked under.
#[derive(Clone, Copy)]
pub(super) struct StepContext<'a> {
    pub shared: &'a Arc<SharedState>,
    pub config: &'a DeploymentConfig,
    pub recorder: &'a Recorder,
    pub operation: &'a Arc<Operation>,
    pub request: &'a Request,
}

/// A call whose arguments are valid, and which every interceptor has let pass.
#[derive(Clone, Copy)]
pub(super) struct Admitted<'a> {
    pub context: StepContext<'a>,
    pub call: &'a Call,
    pub identity: &'a CallIdentity,
}

/// Why a pass through the steps has ended before the method.
pub(super) enum Stop {
    Refuse(Box<Failure>),
    /// The request has its answer. It has no ending to record if the execution's own record stands for it.
    Answer(Answer, Option<Ending>),
    /// The client is to be asked for the declared confirmation.
    Ask(Box<Questions>),
    /// Approvers have not decided yet.
    AwaitDecision(Box<Undecided>),
    /// The request attends an execution.
    Attend,
    /// The request has waited. It passes the steps again, under the credential and the config of now.
    Recheck,
    /// Another request was faster in the store. The next pass finds what that one has left.
    Retry,
}

pub(super) struct Undecided {
    /// The id of the request for approval.
    pub id: String,
    /// What the agent is told if no decision comes.
    pub pending: Failure,
}

impl<'a> StepContext<'a> {
    /// A wait that counts against the caller's share.
    pub(super) fn wait(self) -> Wait<'a> {
        Wait::new(Some(WaitLimits {
            slots: &self.shared.waiting_requests,
            caller: &self.request.caller,
            size: self.request.arguments.as_ref().map_or(0, |arguments| arguments.get().len()),
            closing: &self.shared.closing,
        }))
    }

    /// No write may start or go on that could not be recorded.
    pub(super) async fn check_audit_log(self) -> Result<(), Failure> {
        if self.operation.is_read() || self.recorder.can_record().await {
            return Ok(());
        }
        let message = "the audit log cannot be written, so this request was refused; reads still work";
        Err(Failure::refusal(Code::Unavailable, message))
    }
}

impl<'a> Admitted<'a> {
    pub(super) fn is_dry_run(self) -> bool {
        self.call.added.dry_run.is_requested()
    }

    /// Whether the method can change anything.
    pub(super) fn is_write(self) -> bool {
        !self.context.operation.is_read() && !self.is_dry_run()
    }

    /// Whether the client gets a task in place of the reply.
    pub(super) fn is_task(self) -> bool {
        self.context.operation.policy.long_running
            && self.context.request.abilities.tasks
            && !self.is_dry_run()
    }

    /// Whether the client is told to call again if the work takes long.
    pub(super) fn is_polled(self) -> bool {
        let abilities = self.context.request.abilities;
        self.context.operation.policy.poll_after.is_some()
            && abilities.polls
            && !abilities.tasks
            && !self.is_dry_run()
    }

    /// Answers that have come with no state. They start a new read, and a write takes none.
    pub(super) fn early_answers(self) -> Option<&'a Answers> {
        let responses = self.context.request.responses.as_ref()?;
        (responses.state.is_none() && self.context.operation.is_read()).then_some(&responses.answers)
    }

    pub(super) fn hashes(self) -> &'a Hashes {
        self.identity.whole(self.context.operation)
    }

    pub(super) fn hashes_without_key(self) -> &'a Hashes {
        self.identity.without_key(self.context.operation, self.call)
    }

    /// Present if the deployment does not tell its callers apart.
    pub(super) fn senders(self) -> Option<&'a Senders> {
        (!self.context.config.access.auth.identifies()).then_some(&self.context.shared.senders)
    }

    pub(super) fn subject(self) -> Subject {
        let arguments = &self.identity.arguments;
        let input = &self.context.operation.input;
        let shown = arguments.show_all(input);
        let has_page = self.context.config.writes.approvals.is_some();
        Subject {
            is_dry_run: self.is_dry_run(),
            exact: self.hashes().exact.clone(),
            action: self.hashes_without_key().sent.clone(),
            sent: self.hashes().sent.clone(),
            arguments: if has_page { arguments.show_whole(input) } else { Some(shown.clone()) },
            shown,
            answers: Vec::new(),
        }
    }
}

impl Stop {
    pub(super) fn foreign_state() -> Self {
        Self::Answer(Answer::ForeignState, Some(Ending::Refused))
    }
}

impl From<Failure> for Stop {
    fn from(failure: Failure) -> Self {
        Self::Refuse(Box::new(failure))
    }
}

impl From<Unavailable> for Stop {
    fn from(unavailable: Unavailable) -> Self {
        Failure::from(unavailable).into()
    }
}
