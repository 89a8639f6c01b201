//! One suite for both stores.

use std::time::Duration;

use super::memory::Memory;
use super::{Store, Unavailable, encode};

const LONG: Duration = Duration::from_mins(10);
const SHORT: Duration = Duration::from_millis(20);

async fn suite(store: &(dyn Store + 'static)) {
    let get = async |key| store.get(key).await.unwrap();
    assert_eq!(get("a").await, None);
    let values: Vec<String> = (0..20).map(|n| format!("é {n}")).collect();
    let won = futures_util::future::join_all(values.iter().map(|value| store.insert("a", value, LONG))).await;
    assert_eq!(won.iter().filter(|won| **won == Ok(true)).count(), 1);
    let winner = get("a").await.unwrap();
    assert_eq!(store.insert("a", &winner, LONG).await, Ok(true));

    store.remove("a", "another value").await.unwrap();
    assert!(get("a").await.is_some());
    store.remove("a", &winner).await.unwrap();
    assert_eq!(get("a").await, None);

    store.set("b", &encode(&7), LONG).await.unwrap();
    assert_eq!(store.read("b").await, Ok(Some(7)));
    store.set("b", r#"{"version":2,"record":7}"#, LONG).await.unwrap();
    assert_eq!(store.read::<u8>("b").await, Err(Unavailable));

    store.set("b", "brief", SHORT).await.unwrap();
    store.count("brief".into(), SHORT).await;
    tokio::time::sleep(SHORT * 3).await;
    assert_eq!(store.prolong("b", LONG).await, Ok(false));
    assert_eq!(store.insert("b", "again", LONG).await, Ok(true));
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
    suite(&Memory::new(1 << 20)).await;
}

#[tokio::test]
async fn full_memory_refuses_new_keys_and_evicts_none() {
    let store = Memory::new(1000);
    store.set("old", "running", LONG).await.unwrap();
    store.set("large", &"x".repeat(1000), SHORT).await.unwrap();
    assert_eq!(store.insert("new", "", LONG).await, Err(Unavailable));
    store.set("old", "done", LONG).await.unwrap();
    tokio::time::sleep(Duration::from_millis(1100)).await;
    assert_eq!(store.insert("new", "", LONG).await, Ok(true));
    assert_eq!(store.get("old").await.unwrap().as_deref(), Some("done"));
}

#[cfg(feature = "redis")]
#[tokio::test]
#[ignore = "needs a server at TEST_REDIS_URL; .ci/run starts one"]
async fn redis() {
    let url = std::env::var("TEST_REDIS_URL").unwrap();
    let store = super::redis::Redis::open(&url, ulid::Ulid::generate().to_string()).unwrap();
    suite(&store).await;
}
