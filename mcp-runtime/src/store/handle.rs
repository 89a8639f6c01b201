//! A deployment's handle on its store: versioned records, waiting for a change, and changes that outlast an outage.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use parking_lot::{Mutex, MutexGuard};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use tokio::sync::{Semaphore, watch};
use tokio::time::Instant;
use tokio_util::task::TaskTracker;

use super::account::Account;
use super::backend::{Backend, BackendError};
use super::change::{Change, Condition};
use super::counters::{Counters, WindowCount};
use super::naming;
use crate::api::BoxFuture;

/// The format version of every record. Releases run side by side and take any other version for an
/// outage, so a record grows by members that an earlier release ignores.
const VERSION: u32 = 1;

/// The pause between two attempts at a change that must not be lost.
const RETRY_EVERY: Duration = Duration::from_secs(1);

/// The most changes that wait in the background for the store to come back.
const MAX_RETRIES: usize = 10_000;

/// How often an edit is tried while other replicas change the same record.
const MAX_EDITS: usize = 100;

/// Keys share this many signals of a change. A watcher that is woken for another key only looks once more.
const SIGNALS: usize = 256;

/// A [`Watch`] pauses for a quarter of the time that it has waited, within these bounds.
const SHORTEST_PAUSE: Duration = Duration::from_millis(5);
const LONGEST_PAUSE: Duration = Duration::from_secs(1);

/// For this long after a failure, no further one is logged, and rate limits do not wait for a store that is down.
const COOLDOWN: Duration = Duration::from_secs(5);

/// Why the store did not do what it was asked. The details have been logged.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Unavailable {
    /// No usable answer came, so a change may or may not have taken effect.
    Down,
    /// There is no room for the value, and nothing has changed.
    Full,
}

/// A value to store.
#[derive(Clone, Copy)]
pub(crate) struct Put<'a> {
    pub key: &'a str,
    pub value: &'a str,
    pub ttl: Duration,
    pub owner: Account,
}

#[derive(Serialize, Deserialize)]
struct Versioned<T> {
    version: u32,
    record: T,
}

/// A record as the text that is stored.
pub(crate) fn encode(record: &impl Serialize) -> String {
    serde_json::to_string(&Versioned { version: VERSION, record }).unwrap_or_default()
}

/// Cheap to clone.
#[derive(Clone)]
pub(crate) struct Store {
    backend: Arc<dyn Backend>,
    /// Shutting down waits for the retries that are tracked here.
    background: TaskTracker,
    retry_permits: Arc<Semaphore>,
    signals: Arc<[watch::Sender<()>]>,
    /// When the store was last logged as down, and as full.
    failures: Arc<[Mutex<Option<Instant>>; 2]>,
    /// Where rates are counted while the store is down.
    local_counters: Arc<Counters<String>>,
}

/// Says when a key is worth reading again: at once if this process writes it, and otherwise after a pause.
pub(crate) struct Watch {
    signal: watch::Receiver<()>,
    since: Instant,
}

impl Watch {
    pub(crate) async fn changed(&mut self) {
        let pause = (self.since.elapsed() / 4).clamp(SHORTEST_PAUSE, LONGEST_PAUSE);
        tokio::time::timeout(pause, self.signal.changed()).await.ok();
    }
}

impl Store {
    pub(crate) fn new(backend: Arc<dyn Backend>, background: TaskTracker) -> Self {
        let signals = (0..SIGNALS).map(|_| watch::Sender::new(())).collect();
        Self {
            backend,
            background,
            retry_permits: Arc::new(Semaphore::new(MAX_RETRIES)),
            signals,
            failures: Arc::default(),
            local_counters: Arc::default(),
        }
    }

    /// Whether other processes see the same values.
    pub(crate) fn is_shared(&self) -> bool {
        self.backend.is_shared()
    }

    /// The secret that the store keeps, if it does and could be opened.
    pub(crate) fn secret(&self) -> Option<[u8; 32]> {
        self.backend.secret()
    }

    pub(crate) async fn get(&self, key: &str) -> Result<Option<String>, Unavailable> {
        self.backend.get(key).await.map_err(|error| self.failed(&error))
    }

    /// Stores the value only if the key is free. True if the key now has this value.
    pub(crate) async fn insert(&self, put: Put<'_>) -> Result<bool, Unavailable> {
        self.put(put, Condition::IsFree).await
    }

    pub(crate) async fn set(&self, put: Put<'_>) -> Result<(), Unavailable> {
        self.put(put, Condition::Always).await.map(drop)
    }

    /// Gives a key a new lifetime, even when the store is full. False if the key is not there.
    pub(crate) async fn prolong(&self, key: &str, ttl: Duration) -> Result<bool, Unavailable> {
        self.change(key, Change::Prolong(ttl)).await
    }

    /// Removes the key only if it still has this value.
    pub(crate) async fn remove(&self, key: &str, value: &str) -> Result<(), Unavailable> {
        self.change(key, Change::Remove(value.to_owned())).await.map(drop)
    }

    /// Counts an event in a fixed window. While the store is down or full, each process counts alone.
    pub(crate) async fn count(&self, key: String, window: Duration) -> WindowCount {
        let is_down = self.recent_failure(Unavailable::Down).is_some();
        if !is_down
            && let Ok(count) = self.backend.count(&key, window).await.map_err(|error| self.failed(&error))
        {
            return count;
        }
        self.local_counters.count(key, window)
    }

    async fn put(
        &self,
        Put { key, value, ttl, owner }: Put<'_>,
        only_if: Condition,
    ) -> Result<bool, Unavailable> {
        self.change(key, Change::Put { value: value.into(), ttl, owner, only_if }).await
    }

    async fn change(&self, key: &str, change: Change) -> Result<bool, Unavailable> {
        self.backend.change(key, change).await.map_err(|error| self.failed(&error))
    }

    fn failed(&self, error: &BackendError) -> Unavailable {
        let kind = if *error == BackendError::Full { Unavailable::Full } else { Unavailable::Down };
        self.recent_failure(kind).get_or_insert_with(|| {
            log_failure(error);
            Instant::now()
        });
        kind
    }

    fn recent_failure(&self, kind: Unavailable) -> MutexGuard<'_, Option<Instant>> {
        let mut failed_at = self.failures[kind as usize].lock();
        failed_at.take_if(|failed_at| failed_at.elapsed() > COOLDOWN);
        failed_at
    }

    /// Make the watch before the first read, so that no change falls between the two.
    pub(crate) fn watch(&self, key: &str) -> Watch {
        Watch { signal: self.signal(key).subscribe(), since: Instant::now() }
    }

    /// Wakes this process's watchers of the key.
    pub(crate) fn announce(&self, key: &str) {
        self.signal(key).send(()).ok();
    }

    #[expect(clippy::cast_possible_truncation, reason = "any bits of the hash will do")]
    fn signal(&self, key: &str) -> &watch::Sender<()> {
        &self.signals[BuildHasherDefault::<DefaultHasher>::new().hash_one(key) as usize % SIGNALS]
    }

    /// Gives the record, and the stored text, which is what [`write_over`](Self::write_over) compares.
    pub(crate) async fn read<T: DeserializeOwned>(
        &self,
        key: &str,
    ) -> Result<Option<(T, String)>, Unavailable> {
        let Some(text) = self.get(key).await? else { return Ok(None) };
        if let Ok(Versioned { version: VERSION, record }) = serde_json::from_str(&text) {
            return Ok(Some((record, text)));
        }
        // If this counted as a missing record, its write could run a second time.
        tracing::error!(key, "a record in the store is not of format version {VERSION}");
        Err(Unavailable::Down)
    }

    /// Writes only if the record still has the text `over`, or is missing if that is `None`.
    /// True if the key now has this value.
    pub(crate) async fn write_over(&self, over: Option<&str>, put: Put<'_>) -> Result<bool, Unavailable> {
        let written =
            self.put(put, over.map_or(Condition::IsFree, |text| Condition::Has(text.to_owned()))).await;
        // Watchers that write when they wake would otherwise keep each other awake while the store refuses.
        if written.is_ok() {
            self.announce(put.key);
        }
        written
    }

    /// Changes a record that other replicas change too. `edit` gives the time at which the record is to expire.
    pub(crate) async fn edit<T: Default + Serialize + DeserializeOwned, E: From<Unavailable>>(
        &self,
        key: &str,
        owner: Account,
        edit: impl Fn(&mut T) -> Result<Timestamp, E>,
    ) -> Result<(), E> {
        for _ in 0..MAX_EDITS {
            let (record, earlier) = self.read::<T>(key).await?.unzip();
            let mut record = record.unwrap_or_default();
            let ttl = edit(&mut record)?.duration_since(Timestamp::now()).try_into().unwrap_or_default();
            if self.write_over(earlier.as_deref(), Put { key, value: &encode(&record), ttl, owner }).await? {
                return Ok(());
            }
        }
        Err(Unavailable::Down.into())
    }

    /// Removes the key if its text is that of a reservation which arrived after it was given back.
    pub(crate) async fn remove_if_void(&self, key: &str, text: &str) -> Result<bool, Unavailable> {
        if self.get(&naming::void(key, text)).await?.is_none() {
            return Ok(false);
        }
        self.remove(key, text).await.map(|()| true)
    }

    /// Runs `work` to its end even if this future is dropped. A shutdown waits for it. `None` if it has panicked.
    #[cfg(feature = "oauth")]
    pub(crate) async fn finish<T: Send + 'static>(
        &self,
        work: impl Future<Output = T> + Send + 'static,
    ) -> Option<T> {
        self.background.spawn(work).await.ok()
    }

    /// Makes `attempt` in the background, and again every second until it succeeds.
    ///
    /// It gives up after `worth`, which is how long the change would matter. Each attempt is a clone, and `attempt`
    /// itself is dropped last, so whatever it holds, such as a lease, lives until the change is made.
    pub(crate) fn keep_trying<Attempt>(
        &self,
        worth: Duration,
        attempt: impl FnOnce() -> Attempt + Clone + Send + 'static,
    ) where
        Attempt: Future<Output = Result<(), Unavailable>> + Send + 'static,
    {
        self.spawn_attempts(worth, Box::new(move || Box::pin(attempt.clone()())));
    }

    fn spawn_attempts(
        &self,
        worth: Duration,
        attempt: Box<dyn Fn() -> BoxFuture<'static, Result<(), Unavailable>> + Send>,
    ) {
        // There is no runtime if this is called from a `Drop` while the process ends.
        let Ok(runtime) = tokio::runtime::Handle::try_current() else { return };
        let permits = self.retry_permits.clone();
        let deadline = Instant::now() + worth;
        let retries = async move {
            if attempt().await.is_ok() {
                return;
            }
            let Ok(_permit) = permits.try_acquire() else {
                tracing::error!("{MAX_RETRIES} changes already wait for the store, so this one is given up");
                return;
            };
            while Instant::now() < deadline {
                tokio::time::sleep(RETRY_EVERY).await;
                if attempt().await.is_ok() {
                    return;
                }
            }
        };
        self.background.spawn_on(retries, &runtime);
    }
}

pub(super) fn log_failure(error: &BackendError) {
    match error {
        BackendError::Down(cause) => {
            tracing::error!(cause, "the store failed, so keyed and confirmed writes are refused");
        }
        BackendError::Full => tracing::error!(
            "the store or its disk is full, or one caller has used up its share; \
             give the store more room, or lower `idempotency_ttl` or `task_ttl`"
        ),
    }
}
