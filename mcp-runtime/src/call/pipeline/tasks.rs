//! What a client can ask about a task, by its id alone.

use std::sync::Arc;

use super::{Pipeline, hide};
use crate::call::execution::{self, ExecutionStatus, Task};
use crate::call::question::Answers;
use crate::call::request::Request;
use crate::deployment::operation::Operation;
use crate::store::Unavailable;

impl Pipeline {
    /// Attends the task with this id, and brings it these answers. `None` also for another caller's task, and
    /// for one whose tool is now out of this caller's reach.
    pub(crate) async fn task(
        &self,
        request: &Request,
        id: &str,
        answers: Answers,
    ) -> Result<Option<Task>, Unavailable> {
        let Some((operation, task)) = self.find_task(request, id).await? else { return Ok(None) };
        let task = execution::attend_task(self.context(operation, request), task.record, answers).await?;
        Ok(task.map(|task| hide::in_task(operation, task)))
    }

    /// Asks for the task to be cancelled, and gives it as it was.
    pub(crate) async fn cancel_task(&self, request: &Request, id: &str) -> Result<Option<Task>, Unavailable> {
        let Some((operation, task)) = self.find_task(request, id).await? else { return Ok(None) };
        // A lost task's worker may only have been cut off from the store, and still be at work.
        if matches!(task.record.status, ExecutionStatus::Working | ExecutionStatus::Lost) {
            self.shared.records.cancel(&request.caller, id).await?;
        }
        Ok(Some(hide::in_task(operation, task)))
    }

    async fn find_task<'a>(
        &'a self,
        Request { caller, headers, .. }: &'a Request,
        id: &str,
    ) -> Result<Option<(&'a Arc<Operation>, Task)>, Unavailable> {
        let Some(record) = self.shared.records.get(caller, id).await? else { return Ok(None) };
        let is_its =
            |tool: &&Arc<Operation>| tool.policy.long_running && tool.stored_name(headers) == record.method;
        let tool = self.table.tools.iter().filter(|tool| tool.policy.admits(caller)).find(is_its);
        Ok(tool.map(|tool| (tool, Task { record, questions: Vec::new() })))
    }
}
