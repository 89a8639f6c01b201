//! Gathers the requests that come while a commit is under way, so that the next commit serves them all.
//!
//! The file and Postgres are both a [`Batched`] backend in front of workers of their own. A worker takes a
//! [`Batch`] from its queue, reads what the batch's keys have, has the batch [decide](Batch::decide), and writes.

use std::collections::{BTreeMap, HashMap};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use tokio::runtime::Handle;
use tokio::sync::{mpsc, oneshot};

use super::account::Account;
use super::backend::{Backend, BackendError, Pending};
use super::change::{Change, Entry, Millis, millis};
use super::counters::WindowCount;
use super::quota::{Bytes, Quota, Usage};
use crate::slow_io::wait_for_thread;

/// How long a request waits for its answer.
pub(super) const TIMEOUT: Duration = Duration::from_secs(5);

/// A batch takes no further request once it has this many, or this many bytes of values.
const MAX_REQUESTS: usize = 256;
const MAX_BYTES: usize = 4 << 20;

pub(super) type Queue = mpsc::Receiver<StoreRequest>;

pub(super) fn queue() -> (mpsc::Sender<StoreRequest>, Queue) {
    mpsc::channel(MAX_REQUESTS)
}

/// Where each kind of request goes. Reads have another worker than changes, so they never wait for a disk.
pub(super) struct Workers {
    pub reads: mpsc::Sender<StoreRequest>,
    pub changes: mpsc::Sender<StoreRequest>,
    pub counts: mpsc::Sender<StoreRequest>,
    pub secret: Arc<OnceLock<[u8; 32]>>,
    /// True only if the key has no value. It never waits.
    pub is_known_free: Box<dyn Fn(&str) -> bool + Send + Sync>,
}

/// One deployment's way to the workers.
pub(super) struct Batched {
    pub workers: Arc<Workers>,
    pub namespace: String,
    pub capacity: Bytes,
}

pub(super) struct StoreRequest {
    task: StoreOp,
    /// The whole task goes back. A worker that freed it would wait for the lock of the sender's allocator.
    reply: oneshot::Sender<StoreOp>,
    runtime: Handle,
}

struct StoreOp {
    /// With its namespace.
    key: String,
    action: Action,
    capacity: Bytes,
    answer: PendingAnswer,
}

enum Action {
    Get,
    Change(Change),
    Count(Duration),
}

/// The key's value and what is left of its lifetime. `None` if it has none, or a change does not apply.
type PendingAnswer = Result<Option<(Arc<str>, Duration)>, BackendError>;

impl Batched {
    async fn ask(&self, worker: &mpsc::Sender<StoreRequest>, key: &str, action: Action) -> PendingAnswer {
        let key = format!("{}:{key}", self.namespace);
        if matches!(action, Action::Get) && (self.workers.is_known_free)(&key) {
            return Ok(None);
        }
        let (reply, answer) = oneshot::channel();
        let task = StoreOp { key, action, capacity: self.capacity, answer: Ok(None) };
        let request = StoreRequest { task, reply, runtime: Handle::current() };
        let answer = async {
            worker.send(request).await.ok()?;
            answer.await.ok()
        };
        let silence = || BackendError::Down(format!("the store did not answer within {TIMEOUT:?}"));
        wait_for_thread(TIMEOUT, answer).await.flatten().ok_or_else(silence)?.answer
    }
}

impl Backend for Batched {
    fn secret(&self) -> Option<[u8; 32]> {
        self.workers.secret.get().copied()
    }

    fn get<'a>(&'a self, key: &'a str) -> Pending<'a, Option<String>> {
        Box::pin(async {
            Ok(self.ask(&self.workers.reads, key, Action::Get).await?.map(|held| held.0.to_string()))
        })
    }

    fn change<'a>(&'a self, key: &'a str, mut change: Change) -> Pending<'a, bool> {
        if let Change::Put { owner, .. } = &mut change {
            *owner = owner.within(&self.namespace);
        }
        Box::pin(async { Ok(self.ask(&self.workers.changes, key, Action::Change(change)).await?.is_some()) })
    }

    fn count<'a>(&'a self, key: &'a str, window: Duration) -> Pending<'a, WindowCount> {
        Box::pin(async move {
            let (count, remaining) =
                self.ask(&self.workers.counts, key, Action::Count(window)).await?.unwrap_or_default();
            Ok(WindowCount { events: events(&count), remaining })
        })
    }
}

/// A count that cannot be read exceeds any limit.
fn events(count: &str) -> u64 {
    count.parse().unwrap_or(u64::MAX)
}

/// The requests that a worker has taken, and has not answered yet.
#[derive(Default)]
pub(super) struct Batch(Vec<StoreRequest>);

/// What has to be written before a batch's answers hold.
#[derive(Default)]
pub(super) struct WriteSet {
    pub entries: BTreeMap<String, Entry>,
    pub growth: Usage,
}

impl Batch {
    /// Adds `first` and the requests that wait behind it, and drops those whose senders have given up.
    pub(super) fn fill(&mut self, first: Option<StoreRequest>, queue: &mut Queue) {
        self.0.extend(first);
        let mut bytes: usize = self.0.iter().map(StoreRequest::bytes).sum();
        while self.0.len() < MAX_REQUESTS
            && bytes < MAX_BYTES
            && let Ok(request) = queue.try_recv()
        {
            bytes += request.bytes();
            self.0.push(request);
        }
        self.0.retain(|request| !request.reply.is_closed());
    }

    #[cfg(feature = "postgres")]
    pub(super) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(super) fn keys(&self) -> impl Iterator<Item = &str> {
        self.0.iter().map(|request| &*request.task.key)
    }

    /// Works out each answer, as if the requests ran one after another.
    ///
    /// `held` has the entries of the batch's keys. `quota` is given a request's capacity and the owner of its value.
    pub(super) fn decide(
        &mut self,
        held: &HashMap<String, Entry>,
        now: Millis,
        quota: impl Fn(Bytes, Account) -> Quota,
    ) -> WriteSet {
        let mut writes = WriteSet::default();
        for StoreRequest { task, .. } in &mut self.0 {
            let entry = writes.entries.get(&task.key).or_else(|| held.get(&task.key));
            let entry = entry.filter(|entry| entry.expires > now).cloned();
            let answer = |entry: &Entry| {
                (entry.value.clone(), Duration::from_millis(entry.expires.saturating_sub(now)))
            };
            let next = match &task.action {
                Action::Get => {
                    task.answer = Ok(entry.as_ref().map(answer));
                    continue;
                }
                Action::Change(change) => change.apply(entry.as_ref(), now),
                Action::Count(window) => Some(counted(entry.as_ref(), now.saturating_add(millis(*window)))),
            };
            task.answer = next.map_or(Ok(None), |next| {
                let quota = quota(task.capacity, next.owner).with(&writes.growth, next.owner);
                let held = entry.as_ref().map(|entry| &*entry.value);
                writes.growth.add(next.owner, quota.admit(&task.key, held, &next.value, next.owner)?);
                let answer = answer(&next);
                writes.entries.insert(task.key.clone(), next);
                Ok(Some(answer))
            });
        }
        writes
    }

    /// Sends the answers that hold whether or not `writes` are made.
    pub(super) fn answer_unchanged(&mut self, writes: &WriteSet) {
        self.answer_keys(|key| !writes.entries.contains_key(key));
    }

    /// Sends the answers for these keys. The other requests stay.
    pub(super) fn answer_keys(&mut self, is_settled: impl Fn(&str) -> bool) {
        self.answer_if(|task| is_settled(&task.key));
    }

    pub(super) fn answer_counts(&mut self) {
        self.answer_if(|task| matches!(task.action, Action::Count(_)));
    }

    pub(super) fn fail(&mut self, cause: &str) {
        self.0.iter_mut().for_each(|request| request.task.answer = Err(BackendError::Down(cause.to_owned())));
        self.answer_if(|_| true);
    }

    fn answer_if(&mut self, is_settled: impl Fn(&StoreOp) -> bool) {
        // A worker that woke each sender itself would lose its core to them, while the next batch waits.
        while let Some(first) = self.0.iter().find(|request| is_settled(&request.task)) {
            let runtime = first.runtime.clone();
            let is_due = |request: &mut StoreRequest| {
                request.runtime.id() == runtime.id() && is_settled(&request.task)
            };
            let due: Vec<_> = self.0.extract_if(.., is_due).collect();
            runtime.spawn(async {
                for request in due {
                    request.reply.send(request.task).ok();
                }
            });
        }
    }
}

impl StoreRequest {
    fn bytes(&self) -> usize {
        if let Action::Change(Change::Put { value, .. }) = &self.task.action { value.len() } else { 0 }
    }
}

/// A window opens with its first event, and lasts until `end`.
fn counted(held: Option<&Entry>, end: Millis) -> Entry {
    let (earlier, expires) = held.map_or((0, end), |held| (events(&held.value), held.expires));
    Entry { value: earlier.saturating_add(1).to_string().into(), expires, owner: Account::RATES }
}
