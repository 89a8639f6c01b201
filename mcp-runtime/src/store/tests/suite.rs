//! What every store must do. Each scenario gets two ways to one store, as two processes have.

use std::time::Duration;

use futures_util::future::join_all;
use tokio::time::sleep;
use tokio_util::task::TaskTracker;

use super::{LONG, SHORT, account, file_store, put, store};
use crate::store::memory::MemoryBackend;
use crate::store::{Put, Store, Unavailable, encode};

/// A server's own limit must be at most four times this.
const CAPACITY: i64 = 8 << 20;

async fn suite(open: impl AsyncFn(&str) -> Store) {
    let first = open("a").await;
    let second = open("a").await;
    one_of_many_gets_a_key(&first, &second).await;
    a_removal_needs_the_value(&first, &second).await;
    a_replacement_needs_the_value(&first, &second).await;
    no_update_is_lost(&first, &second).await;
    another_version_is_no_missing_record(&first).await;
    any_text_is_kept(&first, &second).await;
    an_expired_key_is_free(&first, &second).await;
    a_prolonged_key_stays(&first, &second).await;
    events_are_counted_together(&first, &second).await;
    deployments_are_apart(&first, &open("b").await).await;
    one_owner_leaves_room_for_another(&first, &second).await;
}

async fn one_of_many_gets_a_key(first: &Store, second: &Store) {
    let values: Vec<String> = (0..20).map(|n| n.to_string()).collect();
    for key in (0..10).map(|n| format!("claim {n}")) {
        let inserts = values.iter().zip([first, second].into_iter().cycle());
        let won = join_all(inserts.map(|(value, store)| store.insert(put(&key, value, LONG)))).await;
        let winners: Vec<_> =
            values.iter().zip(won).filter(|(_, won)| won.unwrap()).map(|(value, _)| value).collect();
        assert_eq!(winners, [&second.get(&key).await.unwrap().unwrap()]);
        assert_eq!(first.insert(put(&key, winners[0], LONG)).await, Ok(true), "a repeat");
    }
}

async fn a_removal_needs_the_value(first: &Store, second: &Store) {
    first.set(put("removed", "mine", LONG)).await.unwrap();
    second.remove("removed", "theirs").await.unwrap();
    assert!(first.get("removed").await.unwrap().is_some());
    second.remove("removed", "mine").await.unwrap();
    assert_eq!(first.get("removed").await, Ok(None));
    assert_eq!(first.insert(put("removed", "new", LONG)).await, Ok(true));
}

async fn a_replacement_needs_the_value(first: &Store, second: &Store) {
    assert_eq!(first.write_over(Some(""), put("replaced", "second", LONG)).await, Ok(false));
    first.set(put("replaced", "first", LONG)).await.unwrap();
    for (value, is_stored) in [("second", true), ("second", true), ("third", false)] {
        assert_eq!(second.write_over(Some("first"), put("replaced", value, LONG)).await, Ok(is_stored));
    }
    assert_eq!(first.get("replaced").await.unwrap().as_deref(), Some("second"));
}

async fn no_update_is_lost(first: &Store, second: &Store) {
    let append = async |(store, letter): (&Store, char)| {
        for _ in 0..1000 {
            let held = store.get("letters").await.unwrap();
            let value = format!("{}{letter}", held.as_deref().unwrap_or_default());
            if store.write_over(held.as_deref(), put("letters", &value, LONG)).await.unwrap() {
                return;
            }
        }
    };
    join_all([first, second].into_iter().cycle().zip('a'..='l').map(append)).await;
    assert_eq!(first.get("letters").await.unwrap().unwrap().len(), 12);
}

async fn another_version_is_no_missing_record(store: &Store) {
    store.set(put("record", &encode(&7), LONG)).await.unwrap();
    assert_eq!(store.read("record").await, Ok(Some((7, encode(&7)))));
    store.set(put("record", r#"{"version":2,"record":7}"#, LONG)).await.unwrap();
    assert_eq!(store.read::<u8>("record").await, Err(Unavailable::Down));
}

async fn any_text_is_kept(first: &Store, second: &Store) {
    for (key, value) in [("'; --\0{é}\r\n", "\0'\\\"🙂"), ("empty", ""), ("large", &"é".repeat(200_000))]
    {
        first.set(put(key, value, LONG)).await.unwrap();
        assert_eq!(second.get(key).await.unwrap().as_deref(), Some(value));
    }
}

async fn an_expired_key_is_free(first: &Store, second: &Store) {
    first.set(put("brief", "old", SHORT)).await.unwrap();
    first.count("brief count".into(), SHORT).await;
    sleep(SHORT * 3).await;
    assert_eq!(second.get("brief").await, Ok(None));
    assert_eq!(second.prolong("brief", LONG).await, Ok(false));
    assert_eq!(second.insert(put("brief", "new", LONG)).await, Ok(true));
    assert_eq!(second.count("brief count".into(), SHORT).await.events, 1);
}

async fn a_prolonged_key_stays(first: &Store, second: &Store) {
    first.set(put("prolonged", "value", LONG)).await.unwrap();
    assert_eq!(second.prolong("prolonged", LONG).await, Ok(true));
    assert_eq!(first.get("prolonged").await.unwrap().as_deref(), Some("value"));
    assert_eq!(second.prolong("prolonged", Duration::ZERO).await, Ok(true));
    sleep(SHORT).await;
    assert_eq!(first.get("prolonged").await, Ok(None));
}

async fn events_are_counted_together(first: &Store, second: &Store) {
    let stores = [first, second].into_iter().cycle().take(30);
    let counts = join_all(stores.map(|store| store.count("events".into(), LONG))).await;
    assert!(counts.iter().all(|count| count.remaining > LONG / 2 && count.remaining <= LONG), "{counts:?}");
    let mut events: Vec<_> = counts.iter().map(|count| count.events).collect();
    events.sort_unstable();
    assert_eq!(events, (1..=30).collect::<Vec<_>>());
}

async fn deployments_are_apart(store: &Store, other: &Store) {
    store.set(put("own", "value", LONG)).await.unwrap();
    assert_eq!(other.get("own").await, Ok(None));
}

async fn one_owner_leaves_room_for_another(first: &Store, second: &Store) {
    let value = "x".repeat(100_000);
    let of = |subject, key| Put { owner: account(subject), ..put(key, &value, LONG) };
    let keys: Vec<String> = (0..2000).map(|n| format!("hoard {n}")).collect();
    let mut taken = Vec::new();
    for store in [first, second] {
        for key in &keys[taken.len()..] {
            match store.insert(of("greedy", key)).await {
                Ok(_) => taken.push(key),
                Err(Unavailable::Full) => break,
                Err(Unavailable::Down) => panic!("the store is down"),
            }
        }
        // A server's other clients learn of it within a few seconds.
        sleep(Duration::from_secs(if std::env::var("TEST_STORE").is_ok() { 3 } else { 0 })).await;
    }
    assert!((40..keys.len()).contains(&taken.len()), "{}", taken.len());
    for (store, key) in [(first, "modest 1"), (second, "modest 2")] {
        assert_eq!(store.insert(of("modest", key)).await, Ok(true));
    }
    assert_eq!(
        second.insert(Put { owner: account("greedy"), ..put(taken[0], "other", LONG) }).await,
        Ok(false)
    );
    for key in taken {
        let note = Put { owner: account("greedy"), ..put(key, "it has run", SHORT) };
        assert_eq!(second.set(note).await, Ok(()));
    }
}

#[tokio::test]
async fn memory() {
    let stores = [(); 2].map(|()| store(MemoryBackend::new(CAPACITY)));
    suite(async |name| stores[usize::from(name == "b")].clone()).await;
}

#[tokio::test]
async fn file() {
    let folder = tempfile::tempdir().unwrap();
    suite(async |name| store(file_store(&folder.path().join("mcp.store"), name, CAPACITY))).await;
}

#[tokio::test]
#[ignore = "needs the Postgres or Redis that TEST_STORE names, as the config's `store` would; .ci/run starts them"]
async fn server() {
    let config = tempfile::NamedTempFile::new().unwrap();
    let servers = std::env::var("TEST_STORE").unwrap();
    let secret = "x".repeat(32);
    std::fs::write(&config, format!("[deployments.a]\napis = []\nsecret = '{secret}'\nstore = {servers}"))
        .unwrap();
    let (deployments, problems, _) = crate::config::load(Some(config.path()));
    assert_eq!(problems.found, []);
    let run = ulid::Ulid::generate();
    suite(async |name| {
        let backend =
            crate::store::open(&deployments[0].writes.store, format!("{run}:{name}")).await.unwrap();
        Store::new(backend, TaskTracker::new())
    })
    .await;
}
