//! One suite for both backends, the memory store's limits, and leases and reservations in an outage.

use std::sync::Arc;
use std::time::Duration;

use tokio::time::sleep;
use tokio_util::task::TaskTracker;

use super::faulty::{Fault, Faulty};
use super::memory::Memory;
use super::{Account, Backend, Leases, Put, Reservation, Store, Unavailable, encode};
use crate::api::caller::Caller;

const LONG: Duration = Duration::from_mins(10);
const SHORT: Duration = Duration::from_millis(20);

fn put<'a>(key: &'a str, value: &'a str, ttl: Duration) -> Put<'a> {
    Put { key, value, ttl, owner: Account::RUNTIME }
}

fn store(backend: impl Backend + 'static) -> Store {
    Store::new(Arc::new(backend), TaskTracker::new())
}

async fn suite(store: Store) {
    let get = async |key| store.get(key).await.unwrap();
    assert_eq!(get("a").await, None);
    let values: Vec<String> = (0..20).map(|n| format!("é {n}")).collect();
    let inserts = values.iter().map(|value| store.insert(put("a", value, LONG)));
    let won = futures_util::future::join_all(inserts).await;
    assert_eq!(won.iter().filter(|won| **won == Ok(true)).count(), 1);
    let winner = get("a").await.unwrap();
    assert_eq!(store.insert(put("a", &winner, LONG)).await, Ok(true));

    store.remove("a", "another value").await.unwrap();
    assert!(get("a").await.is_some());
    store.remove("a", &winner).await.unwrap();
    assert_eq!(get("a").await, None);

    assert_eq!(store.replace("", put("a", "second", LONG)).await, Ok(false));
    store.set(put("a", "first", LONG)).await.unwrap();
    for (value, is_stored) in [("second", true), ("second", true), ("third", false)] {
        assert_eq!(store.replace("first", put("a", value, LONG)).await, Ok(is_stored));
    }
    assert_eq!(get("a").await.as_deref(), Some("second"));

    store.set(put("b", &encode(&7), LONG)).await.unwrap();
    assert_eq!(store.read("b").await, Ok(Some((7, encode(&7)))));
    store.set(put("b", r#"{"version":2,"record":7}"#, LONG)).await.unwrap();
    assert_eq!(store.read::<u8>("b").await, Err(Unavailable::Down));

    store.set(put("b", "brief", SHORT)).await.unwrap();
    store.count("brief".into(), SHORT).await;
    sleep(SHORT * 3).await;
    assert_eq!(store.prolong("b", LONG).await, Ok(false));
    assert_eq!(store.insert(put("b", "again", LONG)).await, Ok(true));
    assert_eq!(store.prolong("b", LONG).await, Ok(true));
    assert_eq!(store.count("brief".into(), SHORT).await.events, 1);
    for expected in 1..=3 {
        let count = store.count("long".into(), LONG).await;
        assert!(
            count.events == expected && count.remaining > LONG / 2 && count.remaining <= LONG,
            "{count:?}"
        );
    }
}

#[tokio::test]
async fn memory() {
    suite(store(Memory::new(1 << 20))).await;
}

#[cfg(feature = "redis")]
#[tokio::test]
#[ignore = "needs the servers that TEST_STORE names, as the config's `store` would; .ci/run starts them"]
async fn redis() {
    let config = tempfile::NamedTempFile::new().unwrap();
    let (servers, secret) = (std::env::var("TEST_STORE").unwrap(), "x".repeat(32));
    std::fs::write(&config, format!("[deployments.a]\napis = []\nsecret = '{secret}'\nstore = {servers}"))
        .unwrap();
    let (deployments, problems, _) = crate::config::load(Some(config.path()));
    assert_eq!(problems.found, []);
    let backend =
        super::open(deployments[0].writes.store.as_ref(), ulid::Ulid::generate().to_string()).unwrap();
    assert!(backend.is_shared());
    suite(Store::new(backend, TaskTracker::new())).await;
}

#[tokio::test(start_paused = true)]
async fn full_memory_refuses_new_keys_and_evicts_none() {
    let store = Memory::new(1000);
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
    let (store, large) = (Memory::new(CAPACITY), "x".repeat(CAPACITY / 50));
    let of = |subject| Account::new(&Caller::new(subject), "tasks");
    let keys: Vec<String> = (0..200).map(|number| number.to_string()).collect();
    for key in &keys {
        store.set(Put { owner: of("greedy"), ..put(key, "working", LONG) }).await.unwrap();
    }
    let mut held = 0;
    for key in &keys {
        match store.set(Put { owner: of("greedy"), ..put(key, &large, LONG) }).await {
            Ok(()) => held += large.len(),
            Err(_) => store.set(Put { owner: of("greedy"), ..put(key, "too large", LONG) }).await.unwrap(),
        }
    }
    assert!((CAPACITY * 2 / 3..CAPACITY * 3 / 4).contains(&held), "{held}");
    assert_eq!(store.insert(Put { owner: of("other"), ..put("new", &large, LONG) }).await, Ok(true));
}

#[tokio::test(start_paused = true)]
async fn a_lease_in_memory_outlasts_a_stall_and_a_full_store() {
    let leases = Leases::new(store(Memory::new(0)));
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
    let (holder, other) = (Leases::new(backend.store()), Leases::new(backend.replica().store()));
    backend.set(put("task", "working", LONG)).await.unwrap();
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
async fn a_reservation_is_given_back_unless_it_is_kept() {
    let store = store(Memory::new(1 << 20));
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
