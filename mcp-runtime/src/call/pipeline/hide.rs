//! Holds an answer that has waited, or was stored, to what the deployment hides now.

use std::mem::take;
use std::sync::{Arc, Weak};

use super::Pipeline;
use crate::call::execution::{ExecutionStatus, Task};
use crate::call::output::hide;
use crate::call::request::Answer;
use crate::deployment::operation::Operation;

impl Pipeline {
    /// `own` is the operation as the request has last found it.
    pub(super) fn hide_in(self: &Arc<Self>, answer: Answer, own: &Arc<Operation>) -> Answer {
        let current = self.deployment.get().and_then(Weak::upgrade).map(|deployment| deployment.pipeline());
        let newer = current.as_ref().filter(|current| !Arc::ptr_eq(current, self));
        let is_it =
            |other: &&Arc<Operation>| (other.selector(), other.id.kind) == (own.selector(), own.id.kind);
        let operation = newer.and_then(|newer| newer.table.operations().find(is_it)).unwrap_or(own);
        match answer {
            Answer::Reply(reply) => Answer::Reply(hide::in_reply(operation, reply)),
            Answer::Replay(reply) => Answer::Replay(hide::in_reply(operation, reply)),
            Answer::Task(task) => Answer::Task(Box::new(in_task(operation, *task))),
            Answer::Ask(_) | Answer::NotFound | Answer::ForeignState => answer,
        }
    }
}

pub(super) fn in_task(operation: &Operation, mut task: Task) -> Task {
    let record = &mut task.record;
    record.status = match take(&mut record.status) {
        ExecutionStatus::Completed(reply) => ExecutionStatus::Completed(hide::in_reply(operation, reply)),
        status => status,
    };
    // It is the text of the error with which the method gave up, which can be a response's body.
    if record.status == ExecutionStatus::Cancelled && !operation.output.hidden.is_empty() {
        record.message = None;
    }
    task
}
