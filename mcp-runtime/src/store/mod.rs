//! State that outlasts a call: idempotency keys, approvals, questions that wait, tasks and rate counts.
//!
//! The steps in `call/` decide what a record holds. This folder keeps records, and gives those steps
//! three tools on top of a plain key-value [`Backend`], which is memory or Redis:
//!
//! - [`Store`] reads and writes records with their format version, watches a key, and retries a change
//!   that has to outlast an outage.
//! - A [`Reservation`] is a key that a call takes before its method starts, and that is given back
//!   if the method never does.
//! - A [`Lease`] tells other replicas that the one which runs a call is still alive.
//!
//! `naming.rs` makes the names under which one caller's records are kept.
//!
//! Two things must never happen here, because a write would then run twice: a live record is never
//! dropped to make room, and a record that cannot be read is never taken for a missing one.

mod backend;
pub(crate) mod counters;
#[cfg(test)]
pub(crate) mod faulty;
mod handle;
mod lease;
mod memory;
pub(crate) mod naming;
#[cfg(feature = "redis")]
mod redis;
mod reservation;
#[cfg(test)]
mod tests;

use std::sync::Arc;

pub(crate) use self::backend::{Account, Backend, Put, Unavailable};
pub(crate) use self::handle::{Store, Watch, encode};
pub(crate) use self::lease::{Lease, Leases};
pub(crate) use self::reservation::Reservation;
use crate::config::store::StoreConfig;

/// Opens the backend that the config names. `namespace` keeps apart the deployments that share a server.
#[cfg_attr(not(feature = "redis"), expect(unused_variables, clippy::unnecessary_wraps))]
pub(crate) fn open(config: Option<&StoreConfig>, namespace: String) -> Result<Arc<dyn Backend>, String> {
    #[cfg(test)]
    if let Some(backend) = faulty::NEXT.take() {
        return Ok(backend);
    }
    #[cfg(feature = "redis")]
    if let Some(StoreConfig::Redis(servers)) = config {
        return Ok(Arc::new(redis::Redis::open(servers, namespace)?));
    }
    Ok(Arc::new(memory::Memory::new(memory::CAPACITY)))
}
