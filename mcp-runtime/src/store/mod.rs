//! State that outlasts a call: idempotency keys, used approvals, tasks and rate counters.

pub mod counters;
pub mod lease;
mod memory;
#[cfg(feature = "redis")]
mod redis;
#[cfg(test)]
mod tests;

use std::sync::Arc;
use std::time::Duration;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use self::counters::Count;
use crate::api::BoxFuture;
use crate::config::writes::StoreConfig;

/// Of every record.
const VERSION: u32 = 1;

/// The store is down or full. It has logged why.
#[derive(Debug, PartialEq, Eq)]
pub struct Unavailable;

pub type Pending<'a, T> = BoxFuture<'a, Result<T, Unavailable>>;

/// Every value has a lifetime, and none is dropped before it ends.
pub trait Store: Send + Sync {
    fn get<'a>(&'a self, key: &'a str) -> Pending<'a, Option<String>>;
    /// Only if the key is free. True if it now has this value, so that it is safe to repeat.
    fn insert<'a>(&'a self, key: &'a str, value: &'a str, ttl: Duration) -> Pending<'a, bool>;
    fn set<'a>(&'a self, key: &'a str, value: &'a str, ttl: Duration) -> Pending<'a, ()>;
    /// Gives a key a new lifetime, even when the store is full. False if the key is not there.
    fn prolong<'a>(&'a self, key: &'a str, ttl: Duration) -> Pending<'a, bool>;
    /// Only if it still has this value.
    fn remove<'a>(&'a self, key: &'a str, value: &'a str) -> Pending<'a, ()>;
    /// Counts an event in a fixed window. While the store is down, each process counts alone.
    fn count(&self, key: String, window: Duration) -> BoxFuture<'_, Count>;
}

/// `namespace` keeps deployments that share a server apart.
#[cfg_attr(not(feature = "redis"), expect(unused_variables, clippy::unnecessary_wraps))]
pub fn open(config: Option<&StoreConfig>, namespace: String) -> Result<Arc<dyn Store>, String> {
    #[cfg(feature = "redis")]
    if let Some(StoreConfig::Redis(url)) = config {
        return Ok(Arc::new(redis::Redis::open(url, namespace)?));
    }
    Ok(Arc::new(memory::Memory::new(memory::CAPACITY)))
}

#[derive(Serialize, Deserialize)]
struct Versioned<T> {
    version: u32,
    record: T,
}

pub fn encode(record: &impl Serialize) -> String {
    serde_json::to_string(&Versioned { version: VERSION, record }).unwrap_or_default()
}

impl dyn Store {
    /// A record that cannot be read is not a missing one, or a write could run twice.
    pub async fn read<T: DeserializeOwned>(&self, key: &str) -> Result<Option<T>, Unavailable> {
        let Some(text) = self.get(key).await? else { return Ok(None) };
        if let Ok(Versioned { version: VERSION, record }) = serde_json::from_str(&text) {
            return Ok(Some(record));
        }
        tracing::error!(key, "a record in the store is not of format version {VERSION}");
        Err(Unavailable)
    }
}

/// Tries every second for a minute, for a change that should outlast a short outage.
pub async fn persist<'a>(attempt: impl Fn() -> Pending<'a, ()>) {
    for _ in 0..60 {
        if attempt().await.is_ok() {
            return;
        }
        tokio::time::sleep(Duration::from_secs(1)).await;
    }
}
