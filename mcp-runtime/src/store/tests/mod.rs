//! The memory store's limits, and leases and reservations in an outage.

mod file;
mod suite;

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use tokio::time::sleep;
use tokio_util::task::TaskTracker;

use super::batch::Batched;
use super::faulty::{Fault, Faulty};
use super::memory::MemoryBackend;
use super::{Account, Backend, Leases, Put, Reservation, Store, Unavailable};
use crate::api::caller::Caller;

const LONG: Duration = Duration::from_mins(10);
const SHORT: Duration = Duration::from_millis(20);

fn account(subject: &str) -> Account {
    Account::new(&Caller::new(subject), "tests")
}

fn put<'a>(key: &'a str, value: &'a str, ttl: Duration) -> Put<'a> {
    Put { key, value, ttl, owner: account("anyone") }
}

fn store(backend: impl Backend + 'static) -> Store {
    Store::new(Arc::new(backend), TaskTracker::new())
}

/// With workers of its own, as another process has.
fn file_store(path: &Path, namespace: &str, capacity: i64) -> Batched {
    Batched {
        workers: super::file::start_workers(path).unwrap().into(),
        namespace: namespace.to_owned(),
        capacity,
    }
}

#[tokio::test(start_paused = true)]
async fn full_memory_refuses_new_keys_and_evicts_none() {
    let store = store(MemoryBackend::new(1000));
    store.set(put("old", "running", LONG)).await.unwrap();
    store.set(put("large", &"x".repeat(400), SHORT)).await.unwrap();
    assert_eq!(store.insert(put("new", "", LONG)).await, Err(Unavailable::Full));
    store.set(put("old", "done, and longer", LONG)).await.unwrap();
    sleep(Duration::from_millis(1100)).await;
    assert_eq!(store.insert(put("new", "", LONG)).await, Ok(true));
    assert_eq!(store.get("old").await.unwrap().as_deref(), Some("done, and longer"));
}

#[tokio::test]
async fn values_that_grow_stay_within_the_capacity_and_leave_room_for_another_owner() {
    const CAPACITY: usize = 1 << 20;
    let store = store(MemoryBackend::new(CAPACITY.try_into().unwrap()));
    let large = "x".repeat(CAPACITY / 50);
    let keys: Vec<String> = (0..200).map(|number| number.to_string()).collect();
    for key in &keys {
        store.set(Put { owner: account("greedy"), ..put(key, "working", LONG) }).await.unwrap();
    }
    let mut held = 0;
    for key in &keys {
        match store.set(Put { owner: account("greedy"), ..put(key, &large, LONG) }).await {
            Ok(()) => held += large.len(),
            Err(_) => {
                store.set(Put { owner: account("greedy"), ..put(key, "too large", LONG) }).await.unwrap();
            }
        }
    }
    assert!((CAPACITY * 2 / 3..CAPACITY * 3 / 4).contains(&held), "{held}");
    assert_eq!(store.insert(Put { owner: account("other"), ..put("new", &large, LONG) }).await, Ok(true));
}

#[tokio::test(start_paused = true)]
async fn a_lease_in_memory_outlasts_a_stall_and_a_full_store() {
    let leases = Leases::new(store(MemoryBackend::new(0)));
    let lease = leases.take().await.unwrap();
    let id = lease.id.clone();
    tokio::time::advance(LONG).await;
    assert_eq!(leases.is_held(&id).await, Ok(true));
    drop(lease);
    assert_eq!(leases.is_held(&id).await, Ok(false));
}

#[tokio::test(start_paused = true)]
async fn a_holder_that_comes_back_with_the_store_is_not_taken_for_dead() {
    let backend = Faulty::new(1 << 20);
    let holder = Leases::new(backend.store());
    let other = Leases::new(backend.replica().store());
    backend.store().set(put("task", "working", LONG)).await.unwrap();
    let lease = holder.take().await.unwrap();
    let id = lease.id.clone();

    backend.fail_after(0, Fault::RequestLost);
    sleep(Duration::from_mins(1)).await;
    assert_eq!((holder.is_held(&id).await, other.is_held(&id).await), (Ok(true), Ok(false)));
    backend.recover();
    assert_eq!(other.has_abandoned(&id, "task", "working").await, Ok(false));

    drop(lease);
    sleep(Duration::from_secs(11)).await;
    assert_eq!(other.has_abandoned(&id, "task", "working").await, Ok(true));
    assert_eq!(other.has_abandoned(&id, "task", "an earlier text").await, Ok(false));
}

#[tokio::test(start_paused = true)]
async fn a_holder_whose_lease_is_not_published_yet_is_not_taken_for_dead() {
    let backend = Faulty::new(1 << 20);
    backend.store().set(put("write", "running", LONG)).await.unwrap();
    let lease = Leases::new(backend.store()).take_unpublished();
    let other = Leases::new(backend.replica().store());
    assert_eq!(other.is_held(&lease.id).await, Ok(false));
    assert_eq!(other.has_abandoned(&lease.id, "write", "running").await, Ok(false));
}

#[tokio::test(start_paused = true)]
async fn a_reservation_is_given_back_unless_it_is_kept() {
    let store = store(MemoryBackend::new(1 << 20));
    for (key, is_kept) in [("dropped", false), ("kept", true)] {
        let reservation = Reservation::take(&store, put(key, "mine", LONG), None).await.unwrap().unwrap();
        assert!(Reservation::take(&store, put(key, "theirs", LONG), None).await.unwrap().is_none());
        if is_kept {
            reservation.keep();
        } else {
            drop(reservation);
        }
        sleep(SHORT).await;
        assert_eq!(store.get(key).await.unwrap().is_some(), is_kept);
    }
}
