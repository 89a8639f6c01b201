//! A shared store for unit tests, which fails at the step that a test chooses.

use std::cell::RefCell;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use tokio_util::task::TaskTracker;

use super::backend::{Backend, BackendError, Pending};
use super::change::{Change, Condition};
use super::counters::WindowCount;
use super::handle::Store;
use super::memory::MemoryBackend;
use super::quota::Bytes;

/// How the first operation of an outage fails. Those after it have no effect.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Fault {
    /// The operation never reaches the store.
    RequestLost,
    /// The operation takes effect, and its answer is lost.
    AnswerLost,
    /// An insert is held up on its way, and takes effect at [`Faulty::deliver_late`].
    RequestLate,
}

thread_local! {
    /// The store that the next deployment to start on this thread gets, whatever its config says.
    pub(crate) static NEXT: RefCell<Option<Arc<Faulty>>> = const { RefCell::new(None) };
}

/// One replica's way to the values that all replicas share.
pub(crate) struct Faulty {
    values: Arc<MemoryBackend>,
    plan: Mutex<FailurePlan>,
    late: Mutex<Option<(String, Change)>>,
}

#[derive(Default)]
struct FailurePlan {
    /// How many operations still succeed, and how the next one then fails.
    coming: Option<(usize, Fault)>,
    is_down: bool,
}

impl Faulty {
    pub(crate) fn new(capacity: Bytes) -> Arc<Self> {
        Arc::new(Self {
            values: Arc::new(MemoryBackend::new(capacity)),
            plan: Mutex::default(),
            late: Mutex::default(),
        })
    }

    /// Another way to the same values, with outages of its own.
    pub(crate) fn replica(&self) -> Arc<Self> {
        Arc::new(Self { values: self.values.clone(), plan: Mutex::default(), late: Mutex::default() })
    }

    pub(crate) fn store(self: &Arc<Self>) -> Store {
        Store::new(self.clone(), TaskTracker::new())
    }

    /// An outage begins after this many more operations, and lasts until [`recover`](Self::recover).
    pub(crate) fn fail_after(&self, operations: usize, fault: Fault) {
        self.plan.lock().unwrap().coming = Some((operations, fault));
    }

    /// Ends the outage, and says whether it had begun.
    pub(crate) fn recover(&self) -> bool {
        std::mem::take(&mut *self.plan.lock().unwrap()).is_down
    }

    pub(crate) fn deliver_late(&self) {
        if let Some((key, insert)) = self.late.lock().unwrap().take() {
            drop(self.values.change(&key, insert));
        }
    }

    fn attempt<'a, T: Send + 'a>(&self, operation: impl FnOnce() -> Pending<'a, T>) -> Pending<'a, T> {
        let mut plan = self.plan.lock().unwrap();
        match plan.coming.take() {
            Some((0, fault)) => {
                plan.is_down = true;
                if let Fault::AnswerLost = fault {
                    // The memory store acts when it is called, and not when its answer is awaited.
                    drop(operation());
                }
            }
            coming => {
                plan.coming = coming.map(|(operations, fault)| (operations - 1, fault));
                if !plan.is_down {
                    return operation();
                }
            }
        }
        Box::pin(std::future::ready(Err(BackendError::Down("an outage".to_owned()))))
    }
}

impl Backend for Faulty {
    fn get<'a>(&'a self, key: &'a str) -> Pending<'a, Option<String>> {
        self.attempt(|| self.values.get(key))
    }

    fn change<'a>(&'a self, key: &'a str, change: Change) -> Pending<'a, bool> {
        if matches!(self.plan.lock().unwrap().coming, Some((0, Fault::RequestLate)))
            && matches!(change, Change::Put { only_if: Condition::IsFree, .. })
        {
            *self.late.lock().unwrap() = Some((key.to_owned(), change.clone()));
        }
        self.attempt(|| self.values.change(key, change))
    }

    fn count<'a>(&'a self, key: &'a str, window: Duration) -> Pending<'a, WindowCount> {
        self.values.count(key, window)
    }
}
