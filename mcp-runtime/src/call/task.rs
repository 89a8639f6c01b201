//! Runs a `long_running` call apart from its request, with its state in the store.

use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use tokio::time::Instant;
use tracing::Instrument;

use super::deduplicate::Claim;
use super::record::Record;
use super::reply::Reply;
use super::run::Job;
use super::{Answer, Pipeline, fingerprint};
use crate::api::caller::Caller;
use crate::api::progress::{Report, Reports};
use crate::deployment::entry::Entry;
use crate::store::lease::Lease;
use crate::store::{Unavailable, encode, persist};
use crate::text::cut;

/// How often a task stores its progress and looks for a request to cancel.
pub const BEAT: Duration = Duration::from_millis(250);

#[derive(Clone, Serialize, Deserialize)]
pub struct Task {
    pub id: String,
    /// `Api.method`.
    method: String,
    pub created: Timestamp,
    pub updated: Timestamp,
    pub expires: Timestamp,
    pub message: Option<String>,
    pub status: Status,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    Working,
    Completed(Reply),
    Cancelled,
    /// Its replica has gone.
    Lost,
}

fn key(caller: &Caller, id: &str) -> String {
    format!("task:{}", fingerprint::of_caller(caller, &id))
}

fn cancel_key(id: &str) -> String {
    format!("cancel:{id}")
}

impl Task {
    /// Notes a change, after which the task is kept for `ttl`.
    fn touch(&mut self, ttl: Duration) -> String {
        self.updated = Timestamp::now();
        self.expires = self.updated.checked_add(ttl).unwrap_or(Timestamp::MAX);
        encode(self)
    }
}

impl Pipeline {
    /// `None` also for another caller's task, and for one whose tool is now out of reach.
    pub async fn task(&self, caller: &Caller, id: &str) -> Result<Option<Task>, Unavailable> {
        let (store, key) = (&self.lasting.store, key(caller, id));
        let is_reached =
            |task: &Task| self.table.visible(caller).any(|entry| entry.selector() == task.method);
        let task = store.read::<Task>(&key).await?.filter(is_reached);
        if task.as_ref().is_none_or(|task| task.status != Status::Working)
            || Lease::is_held(&**store, id).await?
        {
            return Ok(task);
        }
        // It may have finished between the two reads.
        let lost = |task: Task| {
            if task.status == Status::Working { Task { status: Status::Lost, ..task } } else { task }
        };
        Ok(store.read(&key).await?.map(lost))
    }

    pub async fn cancel(&self, task: &Task) -> Result<(), Unavailable> {
        // One that seems lost may only be cut off from the store.
        if !matches!(task.status, Status::Working | Status::Lost) {
            return Ok(());
        }
        self.lasting.store.set(&cancel_key(&task.id), &encode(&()), Duration::from_mins(10)).await
    }

    /// While the store is down, the client waits for the call as one without tasks does.
    pub(super) async fn run_as_task(
        self: &Arc<Self>,
        mut job: Box<Job>,
        record: Box<Record>,
        reports: Reports,
    ) -> Answer {
        let Ok((task, lease)) = self.create(&job.entry, &job.call.caller, job.claim.as_ref()).await else {
            return Answer::Reply(self.run(job, record).await);
        };
        job.start();
        let (pipeline, running) = (self.clone(), task.clone());
        let work = async move {
            pipeline.lasting.halt.run_until_cancelled(pipeline.work(job, record, running, reports)).await;
            drop(lease);
        };
        self.lasting.unsettled.spawn(Box::pin(work.in_current_span()));
        Answer::Task(Box::new(task))
    }

    async fn create(
        &self,
        entry: &Entry,
        caller: &Caller,
        claim: Option<&Claim>,
    ) -> Result<(Task, Arc<Lease>), Unavailable> {
        let lease = match claim {
            Some(claim) => claim.lease.clone(),
            None => Lease::take(&self.lasting.store).await?,
        };
        let (id, method, now) = (lease.id.clone(), entry.selector().to_owned(), Timestamp::now());
        let mut task = Task {
            id,
            method,
            created: now,
            updated: now,
            expires: now,
            message: None,
            status: Status::Working,
        };
        let ttl = entry.timeout + self.table.config.writes.task_ttl;
        self.lasting.store.set(&key(caller, &lease.id), &task.touch(ttl), ttl).await?;
        Ok((task, lease))
    }

    async fn work(&self, job: Box<Job>, record: Box<Record>, mut task: Task, mut reports: Reports) {
        let (store, key, kept) =
            (&self.lasting.store, key(&job.call.caller, &task.id), self.table.config.writes.task_ttl);
        let (entry, signal, deadline) =
            (job.entry.clone(), job.call.cancellation.clone(), Instant::now() + job.entry.timeout);
        let mut cancelled = false;
        // It ends only to drop a cancelled read. A write is signalled, and runs to its end.
        let watch = async {
            while !(cancelled && entry.tool.read_only) {
                tokio::time::sleep(BEAT).await;
                let (report, is_late) = (reports.waiting().last(), Instant::now() >= deadline);
                if report.is_some() || is_late {
                    task.message = report.as_ref().map(describe).or(task.message.take());
                    store.set(&key, &task.touch(entry.timeout + kept), entry.timeout + kept).await.ok();
                }
                cancelled |= matches!(store.get(&cancel_key(&task.id)).await, Ok(Some(_)));
                if cancelled || is_late {
                    signal.cancel();
                }
            }
        };
        let reply = tokio::select! {
            reply = self.execute(job, record) => Some(reply),
            () = watch => None,
        };
        (task.status, task.message) = match reply {
            Some(Reply::Error(text)) if cancelled => (Status::Cancelled, Some(text)),
            Some(reply) => (Status::Completed(reply), None),
            None => (Status::Cancelled, None),
        };
        let ended = task.touch(kept);
        persist(|| store.set(&key, &ended, kept)).await;
    }
}

/// A task has no progress notifications, only this line.
fn describe(report: &Report) -> String {
    let total = report.total.map(|total| format!(" of {total}")).unwrap_or_default();
    let message =
        report.message.as_ref().map(|message| format!(": {}", cut(message, 500))).unwrap_or_default();
    format!("{}{total}{message}", report.done)
}
