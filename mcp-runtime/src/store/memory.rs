//! The store of a single process.

use std::future::ready;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::time::Instant;

use super::backend::{Backend, BackendError, Pending};
use super::change::{Change, Entry, Millis, millis};
use super::counters::{Counters, WindowCount};
use super::index::{Indexed, KeyIndex};
use super::quota::{Bytes, size};

/// For each deployment.
pub(super) const CAPACITY: Bytes = 128 << 20;

type Entries = KeyIndex<String, Arc<str>>;

pub(super) struct MemoryBackend {
    capacity: Bytes,
    started: Instant,
    entries: Mutex<Entries>,
    counters: Counters<String>,
}

impl MemoryBackend {
    pub(super) fn new(capacity: Bytes) -> Self {
        Self { capacity, started: Instant::now(), entries: Mutex::default(), counters: Counters::default() }
    }

    /// Calls `act` at once, with what the key has.
    fn with<T: Send + 'static>(
        &self,
        key: &str,
        act: impl FnOnce(&mut Entries, Option<Entry>, Millis) -> Result<T, BackendError>,
    ) -> Pending<'_, T> {
        let mut entries = self.entries.lock();
        let now = millis(self.started.elapsed());
        entries.sweep(now);
        let live = entries.get(key).filter(|held| held.expires > now);
        let held =
            live.map(|held| Entry { value: held.value.clone(), expires: held.expires, owner: held.owner });
        Box::pin(ready(act(&mut entries, held, now)))
    }
}

impl Backend for MemoryBackend {
    fn is_shared(&self) -> bool {
        false
    }

    fn get<'a>(&'a self, key: &'a str) -> Pending<'a, Option<String>> {
        self.with(key, |_, held, _| Ok(held.map(|held| held.value.to_string())))
    }

    fn change<'a>(&'a self, key: &'a str, change: Change) -> Pending<'a, bool> {
        self.with(key, |entries, held, now| {
            let Some(Entry { value, expires, owner }) = change.apply(held.as_ref(), now) else {
                return Ok(false);
            };
            let held = held.as_ref().map(|held| &*held.value);
            entries.usage.quota(self.capacity, owner).admit(key, held, &value, owner)?;
            entries.insert(key.to_owned(), Indexed { size: size(key, value.len()), value, expires, owner });
            Ok(true)
        })
    }

    fn count<'a>(&'a self, key: &'a str, window: Duration) -> Pending<'a, WindowCount> {
        Box::pin(ready(Ok(self.counters.count(key.to_owned(), window))))
    }
}
