//! A shared store for unit tests, which fails at the step that a test chooses.

use std::cell::RefCell;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use tokio_util::task::TaskTracker;

use super::backend::{Account, Backend, Pending, Put, Unavailable};
use super::counters::WindowCount;
use super::handle::Store;
use super::memory::Memory;
use crate::api::BoxFuture;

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
    values: Arc<Memory>,
    plan: Mutex<FailurePlan>,
    late: Mutex<Option<(String, String, Duration, Account)>>,
}

#[derive(Default)]
struct FailurePlan {
    /// How many operations still succeed, and how the next one then fails.
    coming: Option<(usize, Fault)>,
    is_down: bool,
}

impl Faulty {
    pub(crate) fn new(capacity: usize) -> Arc<Self> {
        Arc::new(Self {
            values: Arc::new(Memory::new(capacity)),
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
        if let Some((key, value, ttl, owner)) = self.late.lock().unwrap().take() {
            drop(self.values.insert(Put { key: &key, value: &value, ttl, owner }));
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
        Box::pin(std::future::ready(Err(Unavailable::Down)))
    }
}

impl Backend for Faulty {
    fn is_shared(&self) -> bool {
        true
    }

    fn get<'a>(&'a self, key: &'a str) -> Pending<'a, Option<String>> {
        self.attempt(|| self.values.get(key))
    }

    fn insert<'a>(&'a self, put: Put<'a>) -> Pending<'a, bool> {
        if matches!(self.plan.lock().unwrap().coming, Some((0, Fault::RequestLate))) {
            *self.late.lock().unwrap() = Some((put.key.to_owned(), put.value.to_owned(), put.ttl, put.owner));
        }
        self.attempt(|| self.values.insert(put))
    }

    fn set<'a>(&'a self, put: Put<'a>) -> Pending<'a, ()> {
        self.attempt(|| self.values.set(put))
    }

    fn replace<'a>(&'a self, expected: &'a str, put: Put<'a>) -> Pending<'a, bool> {
        self.attempt(|| self.values.replace(expected, put))
    }

    fn prolong<'a>(&'a self, key: &'a str, ttl: Duration) -> Pending<'a, bool> {
        self.attempt(|| self.values.prolong(key, ttl))
    }

    fn remove<'a>(&'a self, key: &'a str, value: &'a str) -> Pending<'a, ()> {
        self.attempt(|| self.values.remove(key, value))
    }

    fn count(&self, key: String, window: Duration) -> BoxFuture<'_, WindowCount> {
        self.values.count(key, window)
    }
}
