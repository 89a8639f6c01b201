//! State that outlasts a call: idempotency keys, approvals, questions that wait, tasks and rate counts.
//!
//! The steps in `call/` decide what a record holds. This folder keeps records, and gives those steps
//! three tools on top of a plain key-value [`Backend`]:
//!
//! - [`Store`] reads and writes records with their format version, watches a key, and retries a change
//!   that has to outlast an outage.
//! - A [`Reservation`] is a key that a call takes before its method starts, and that is given back
//!   if the method never does.
//! - A [`Lease`] tells other replicas that the one which runs a call is still alive.
//!
//! `naming.rs` makes the names under which one caller's records are kept, and `secret.rs` has the
//! secret that lasts as long as they do.
//!
//! The backends are `memory.rs`, `file/`, `postgres/` and `redis/`. They share these parts:
//!
//! | File | Has | For |
//! |---|---|---|
//! | `change.rs` | What each change does to a key | All |
//! | `account.rs`, `quota.rs` | Each caller's share of the room | All |
//! | `index.rs` | Entries in memory, with their expiry | Memory and the file |
//! | `batch.rs` | Many changes in one commit | The file and Postgres |
//! | `replication.rs` | How many of a server's replicas a change waits for | Postgres and Redis |
//!
//! Two things must never happen here, because a write would then run twice: a live record is never
//! dropped to make room, and a record that cannot be read is never taken for a missing one.

mod account;
mod backend;
mod batch;
mod change;
pub(crate) mod counters;
#[cfg(test)]
pub(crate) mod faulty;
mod file;
mod handle;
mod index;
mod lease;
mod memory;
pub(crate) mod naming;
#[cfg(feature = "postgres")]
mod postgres;
mod quota;
#[cfg(feature = "redis")]
mod redis;
#[cfg(any(feature = "postgres", feature = "redis"))]
mod replication;
mod reservation;
mod secret;
#[cfg(test)]
mod tests;

use std::sync::Arc;

pub(crate) use self::account::Account;
pub(crate) use self::backend::Backend;
use self::batch::Batched;
pub(crate) use self::handle::{Put, Store, Unavailable, Watch, encode};
pub(crate) use self::lease::{Lease, Leases};
pub(crate) use self::reservation::Reservation;
pub(crate) use self::secret::Secret;
use crate::config::store::{ServerConfig, StoreConfig};

/// It keeps apart the deployments that share a store.
pub(crate) fn namespace(application: &str, deployment: &str) -> String {
    format!("mcp:{application}:{deployment}")
}

/// Opens the backend that the config names.
///
/// A store that is down or damaged is no error here. It is logged, and calls that need no store are served.
pub(crate) async fn open(config: &StoreConfig, namespace: String) -> Result<Arc<dyn Backend>, String> {
    #[cfg(test)]
    if let Some(backend) = faulty::NEXT.take() {
        return Ok(backend);
    }
    match config {
        StoreConfig::Memory => Ok(Arc::new(memory::MemoryBackend::new(memory::CAPACITY))),
        StoreConfig::File { path, max_size } => {
            let workers = file::workers(path).map_err(|error| error.to_string())?;
            let file = Batched { workers, namespace, capacity: max_size.cast_signed() };
            // The first request opens the file, and with it the secret.
            if let Err(error) = file.get("").await {
                handle::log_failure(&error);
            }
            Ok(Arc::new(file))
        }
        StoreConfig::Server(config) => {
            connect(config, namespace).map_err(|cause| format!("`store`: {cause}"))
        }
    }
}

#[cfg_attr(not(any(feature = "postgres", feature = "redis")), expect(unused_variables))]
fn connect(config: &ServerConfig, namespace: String) -> Result<Arc<dyn Backend>, String> {
    match config.postgres_url() {
        #[cfg(feature = "postgres")]
        Some(url) => {
            let workers = postgres::workers(config, url, &namespace)?.into();
            Ok(Arc::new(Batched { workers, namespace, capacity: config.max_size.cast_signed() }))
        }
        #[cfg(feature = "redis")]
        None => Ok(Arc::new(redis::Redis::open(config, namespace)?)),
        #[cfg(not(all(feature = "postgres", feature = "redis")))]
        _ => Err("this program was built without its driver".to_owned()),
    }
}

/// Reports what is wrong with the store's URLs. It connects to nothing.
pub(crate) fn check(config: &StoreConfig) -> Result<(), String> {
    let StoreConfig::Server(config) = config else { return Ok(()) };
    match config.postgres_url() {
        // A URL that waits for a variable is checked when that is set.
        None if config.servers.urls().is_empty() => Ok(()),
        #[cfg(feature = "postgres")]
        Some(url) => postgres::check(url),
        #[cfg(feature = "redis")]
        None => redis::check(config),
        #[cfg(not(all(feature = "postgres", feature = "redis")))]
        _ => Ok(()),
    }
}
