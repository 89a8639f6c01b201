//! Tasks, as the protocol's Tasks extension has them.

use rmcp::ErrorData;
use serde_json::{Value, json};

use super::client::Revision;
use super::request::TaskMethod;
use super::{input, result, wire};
use crate::call::{Answers, ExecutionStatus, Pipeline, Request, Task};
use crate::store::Unavailable;

const POLL_INTERVAL_MS: u64 = 1000;
const LOST: &str = "the server stopped while it ran this task, which may or may not have taken effect";

pub(super) async fn answer(
    id: &Value,
    pipeline: &Pipeline,
    request: &Request,
    method: TaskMethod,
    task_id: &str,
    revision: Revision,
) -> Result<Vec<u8>, ErrorData> {
    let is_get = matches!(method, TaskMethod::Get);
    let task = match method {
        TaskMethod::Get => pipeline.task(request, task_id, Answers::new()).await,
        TaskMethod::Update(answers) => pipeline.task(request, task_id, answers).await,
        TaskMethod::Cancel => pipeline.cancel_task(request, task_id).await,
    };
    let task = task
        .map_err(unavailable)?
        .ok_or_else(|| ErrorData::invalid_params("unknown task; it may have expired", None))?;
    if is_get {
        return Ok(wire::complete(id, revision, |out| write_details(out, &task, revision)));
    }
    Ok(wire::result(id, |out| {
        if revision.is_stateless() {
            out.extend_from_slice(br#""resultType":"complete""#);
        }
    }))
}

fn unavailable(_: Unavailable) -> ErrorData {
    ErrorData::internal_error("the server's store is down or full; try again later", None)
}

/// The members that every description of a task has. They are all that a new task's answer has.
pub(super) fn write_summary(out: &mut Vec<u8>, Task { record: task, questions }: &Task) {
    let (status, message) = match task.status {
        ExecutionStatus::Working if !questions.is_empty() => ("input_required", None),
        ExecutionStatus::Working => ("working", task.message.as_deref()),
        ExecutionStatus::Completed(_) => ("completed", task.message.as_deref()),
        ExecutionStatus::Cancelled => ("cancelled", task.message.as_deref()),
        ExecutionStatus::Lost => ("failed", Some(LOST)),
    };
    let mut summary = json!({
        "taskId": task.id,
        "status": status,
        "createdAt": format!("{:.3}", task.created),
        "lastUpdatedAt": format!("{:.3}", task.updated),
        "ttlMs": u64::try_from(task.expires.duration_since(task.created).as_millis()).ok(),
        "pollIntervalMs": POLL_INTERVAL_MS,
    });
    if let Some(message) = message {
        summary["statusMessage"] = message.into();
    }
    // The members go into an object that is already open, so their own braces are left off.
    let object = wire::to_bytes(&summary);
    out.extend_from_slice(&object[1..object.len() - 1]);
}

/// The members of the answer to `tasks/get`.
fn write_details(out: &mut Vec<u8>, task: &Task, revision: Revision) {
    write_summary(out, task);
    match &task.record.status {
        ExecutionStatus::Working if !task.questions.is_empty() => {
            input::write_input_requests(out, &task.questions);
        }
        ExecutionStatus::Working | ExecutionStatus::Cancelled => {}
        ExecutionStatus::Completed(reply) => {
            out.extend_from_slice(br#","result":{"#);
            result::write_reply(out, reply, false, revision);
            out.push(b'}');
        }
        ExecutionStatus::Lost => {
            out.extend_from_slice(br#","error":"#);
            wire::write(out, &ErrorData::internal_error(LOST, None));
        }
    }
}
