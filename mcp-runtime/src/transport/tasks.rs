//! Tasks, as the protocol's Tasks extension has them.

use rmcp::ErrorData;
use rmcp::model::{self, DetailedTask, TaskPayload};
use serde_json::json;

use super::handler::Admitted;
use super::result::{for_rmcp, to_json};
use crate::call::task::{Status, Task};
use crate::store::Unavailable;

const POLL_INTERVAL_MS: u64 = 1000;
const LOST: &str = "the server stopped while it ran this task, which may or may not have taken effect";

pub async fn find(admitted: &Admitted, id: &str) -> Result<Task, ErrorData> {
    let task = admitted.pipeline.task(&admitted.caller, id).await.map_err(unavailable)?;
    task.ok_or_else(|| ErrorData::invalid_params("unknown task; it may have expired", None))
}

pub fn unavailable(_: Unavailable) -> ErrorData {
    ErrorData::internal_error("the server's store is down or full; try again later", None)
}

pub fn describe(task: &Task) -> Result<DetailedTask, ErrorData> {
    let payload = match &task.status {
        Status::Working => TaskPayload::Working,
        Status::Completed(reply) => TaskPayload::Completed { result: for_rmcp(&to_json(reply, false))? },
        Status::Cancelled => TaskPayload::Cancelled,
        Status::Lost => {
            TaskPayload::Failed { error: crate::schema::object(json!({ "code": -32603, "message": LOST })) }
        }
    };
    let mut described = model::Task::new(
        &task.id,
        payload.status(),
        format!("{:.3}", task.created),
        format!("{:.3}", task.updated),
    );
    described.status_message =
        if task.status == Status::Lost { Some(LOST.to_owned()) } else { task.message.clone() };
    described.ttl_ms = u64::try_from(task.expires.duration_since(task.created).as_millis()).ok();
    Ok(DetailedTask::new(described.with_poll_interval_ms(POLL_INTERVAL_MS), payload))
}
