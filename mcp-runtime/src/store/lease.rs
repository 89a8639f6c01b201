//! Lets any replica tell whether the one that runs a call is still alive.
//!
//! A process knows its own leases without asking the store, so no stall and no outage makes it take
//! itself for dead. For the other replicas, a shared store has a key that the holder keeps renewing.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::time::Instant;
use tokio_util::task::AbortOnDropHandle;

use super::account::Account;
use super::handle::{Put, Store, Unavailable, encode};

const TTL: Duration = Duration::from_secs(10);
const RENEW_EVERY: Duration = Duration::from_secs(2);

/// How long [`Leases::take_unpublished`] leaves the store alone.
const PUBLISH_AFTER: Duration = Duration::from_millis(500);

/// Leases also lapse while the store itself is away. Once it is back, a holder that is alive has
/// this long to renew before its lease counts as ended.
const GRACE: Duration = Duration::from_secs(5);

/// The leases of one deployment. Cheap to clone.
#[derive(Clone)]
pub(crate) struct Leases {
    store: Store,
    held_here: Arc<Mutex<HashSet<String>>>,
}

/// Held until it is dropped.
pub(crate) struct Lease {
    pub id: String,
    leases: Leases,
    _renewal: Option<AbortOnDropHandle<()>>,
}

impl Leases {
    pub(crate) fn new(store: Store) -> Self {
        Self { store, held_here: Arc::default() }
    }

    /// For a call that other replicas can look up by its id at any moment.
    pub(crate) async fn take(&self) -> Result<Arc<Lease>, Unavailable> {
        let lease = self.hold(RENEW_EVERY);
        if self.store.is_shared() {
            publish(&self.store, &key(&lease.id)).await?;
        }
        Ok(lease)
    }

    /// For a call that other replicas ask about only by [`has_abandoned`](Self::has_abandoned), which gives a
    /// lease the time to appear. Most calls have ended by then, which spares them a write to the store.
    pub(crate) fn take_unpublished(&self) -> Arc<Lease> {
        self.hold(PUBLISH_AFTER)
    }

    fn hold(&self, first_pause: Duration) -> Arc<Lease> {
        let id = ulid::Ulid::generate().to_string();
        let renew = || AbortOnDropHandle::new(tokio::spawn(renew(self.store.clone(), key(&id), first_pause)));
        let renewal = self.store.is_shared().then(renew);
        self.held_here.lock().insert(id.clone());
        Arc::new(Lease { id, leases: self.clone(), _renewal: renewal })
    }

    /// Whether the lease is held at this moment, as far as the store knows.
    pub(crate) async fn is_held(&self, id: &str) -> Result<bool, Unavailable> {
        if self.held_here.lock().contains(id) {
            return Ok(true);
        }
        Ok(self.store.is_shared() && self.store.get(&key(id)).await?.is_some())
    }

    /// Whether the holder of a lease is gone, and has left `key` with the text `unfinished`.
    ///
    /// A holder changes its record before it lets the lease go, so the record is read after the
    /// lease each time. In a shared store, the answer is yes only after a few seconds of looking.
    pub(crate) async fn has_abandoned(
        &self,
        id: &str,
        key: &str,
        unfinished: &str,
    ) -> Result<bool, Unavailable> {
        let deadline = Instant::now() + if self.store.is_shared() { GRACE } else { Duration::ZERO };
        let mut watch = self.store.watch(key);
        loop {
            if self.is_held(id).await?
                || self.store.remove_if_void(key, unfinished).await?
                || self.store.get(key).await?.as_deref() != Some(unfinished)
            {
                return Ok(false);
            }
            if Instant::now() >= deadline {
                return Ok(true);
            }
            watch.changed().await;
        }
    }
}

impl Drop for Lease {
    // The key in a shared store is left to lapse.
    fn drop(&mut self) {
        self.leases.held_here.lock().remove(&self.id);
    }
}

fn key(id: &str) -> String {
    format!("lease:{id}")
}

async fn publish(store: &Store, key: &str) -> Result<(), Unavailable> {
    store.set(Put { key, value: &encode(&()), ttl: TTL, owner: Account::LEASES }).await
}

async fn renew(store: Store, key: String, mut pause: Duration) {
    loop {
        tokio::time::sleep(pause).await;
        // A full store still prolongs a key, so the key is written only if it is not there.
        let renewed = match store.prolong(&key, TTL).await {
            Ok(false) => publish(&store, &key).await,
            prolonged => prolonged.map(drop),
        };
        pause = if renewed.is_ok() { RENEW_EVERY } else { RENEW_EVERY / 4 };
    }
}
