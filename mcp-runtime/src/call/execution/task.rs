//! An execution as a client with tasks follows it: by its id alone.

use super::attend::{Attendance, FollowOptions, RequestRole};
use super::record::{Record, Task};
use crate::call::question::Answers;
use crate::call::question::state::store_declines;
use crate::call::request::Answer;
use crate::call::step::{StepContext, Stop};
use crate::store::Unavailable;

/// The task as it is now. A look attends it: if its method asks, this brings it `answers` or an approver's
/// decision, and gives the questions that are left. `None` if it has expired meanwhile.
pub(in crate::call) async fn attend_task(
    context: StepContext<'_>,
    mut record: Record,
    mut answers: Answers,
) -> Result<Option<Task>, Unavailable> {
    let records = &context.shared.records;
    if let Some(round) = &record.asking {
        answers.retain(|id, _| round.questions.iter().any(|question| question.id == *id));
        store_declines(context, &record.id, &answers).await?;
        let client = FollowOptions { takes_task: true, poll_after: None, sent: String::new(), cancel: None };
        let mut attendance = Attendance::of(context, &record.id, RequestRole::Poller, client);
        attendance.answers = answers;
        if let Stop::Answer(Answer::Task(task), _) = attendance.attend(context).await {
            return Ok(Some(*task));
        }
        let Some(ended) = records.get(&context.request.caller, &record.id).await? else { return Ok(None) };
        record = ended;
    }
    if !record.is_working() {
        records.remove_pointers(&record.id, &record.pointers).await;
    }
    Ok(Some(Task { record, questions: Vec::new() }))
}
