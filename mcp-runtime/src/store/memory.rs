//! The store of a single process.

use std::collections::HashMap;
use std::future::ready;
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use tokio::time::Instant;

use super::counters::{Count, Counters};
use super::{Pending, Store, Unavailable};
use crate::api::BoxFuture;

/// In bytes, for each deployment.
pub const CAPACITY: usize = 128 << 20;
/// What an entry costs beside its text.
const OVERHEAD: usize = 128;

pub struct Memory {
    capacity: usize,
    values: Mutex<Values>,
    counters: Counters<String>,
}

struct Values {
    entries: HashMap<String, (String, Instant)>,
    size: usize,
    swept: Instant,
}

fn size(key: &str, value: &str) -> usize {
    key.len() + value.len() + OVERHEAD
}

impl Memory {
    pub fn new(capacity: usize) -> Self {
        let values = Mutex::new(Values { entries: HashMap::new(), size: 0, swept: Instant::now() });
        Self { capacity, values, counters: Counters::default() }
    }

    fn with<T: Send + 'static>(
        &self,
        act: impl FnOnce(&mut Values) -> Result<T, Unavailable>,
    ) -> Pending<'_, T> {
        let mut values = self.values.lock().unwrap_or_else(PoisonError::into_inner);
        let is_full = values.size >= self.capacity;
        if values.swept.elapsed() >= Duration::from_secs(if is_full { 1 } else { 10 }) {
            values.sweep();
            if values.size >= self.capacity {
                tracing::error!(
                    "the memory store is full, so keyed writes are refused; lower `idempotency_ttl`, or use Redis"
                );
            }
        }
        Box::pin(ready(act(&mut values)))
    }
}

impl Values {
    fn sweep(&mut self) {
        let now = Instant::now();
        self.entries.retain(|_, (_, end)| *end > now);
        (self.size, self.swept) = (self.entries.iter().map(|(key, (value, _))| size(key, value)).sum(), now);
    }

    fn get(&self, key: &str) -> Option<&str> {
        self.entries.get(key).filter(|(_, end)| *end > Instant::now()).map(|(value, _)| value.as_str())
    }

    /// A key that is there can always be changed, so a write that has run keeps its result.
    fn set(&mut self, key: &str, value: &str, ttl: Duration, capacity: usize) -> Result<(), Unavailable> {
        if self.size >= capacity && self.get(key).is_none() {
            return Err(Unavailable);
        }
        self.remove(key);
        self.size += size(key, value);
        self.entries.insert(key.to_owned(), (value.to_owned(), Instant::now() + ttl));
        Ok(())
    }

    fn remove(&mut self, key: &str) {
        self.size -= self.entries.remove(key).map_or(0, |(value, _)| size(key, &value));
    }
}

impl Store for Memory {
    fn get<'a>(&'a self, key: &'a str) -> Pending<'a, Option<String>> {
        self.with(|values| Ok(values.get(key).map(str::to_owned)))
    }

    fn insert<'a>(&'a self, key: &'a str, value: &'a str, ttl: Duration) -> Pending<'a, bool> {
        self.with(|values| match values.get(key) {
            Some(held) => Ok(held == value),
            None => values.set(key, value, ttl, self.capacity).map(|()| true),
        })
    }

    fn set<'a>(&'a self, key: &'a str, value: &'a str, ttl: Duration) -> Pending<'a, ()> {
        self.with(|values| values.set(key, value, ttl, self.capacity))
    }

    fn prolong<'a>(&'a self, key: &'a str, ttl: Duration) -> Pending<'a, bool> {
        let now = Instant::now();
        self.with(|values| {
            Ok(values
                .entries
                .get_mut(key)
                .filter(|(_, end)| *end > now)
                .map(|(_, end)| *end = now + ttl)
                .is_some())
        })
    }

    fn remove<'a>(&'a self, key: &'a str, value: &'a str) -> Pending<'a, ()> {
        self.with(|values| {
            if values.get(key) == Some(value) {
                values.remove(key);
            }
            Ok(())
        })
    }

    fn count(&self, key: String, window: Duration) -> BoxFuture<'_, Count> {
        Box::pin(ready(self.counters.count(key, window)))
    }
}
