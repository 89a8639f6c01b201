//! Keeps count of what each owner holds in Redis, in a record `share:OWNER` that all replicas add to.
//!
//! Keys expire without notice, so the record says how many bytes expire at which time. It is an estimate. A replica
//! adds to it only once it has a sizeable amount, and a key that is removed early counts until its time.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use parking_lot::Mutex;
use redis::{RedisResult, cmd};

use super::put_command;
use super::topology::Topology;
use crate::store::account::Account;
use crate::store::change::Condition;
use crate::store::quota::Bytes;

/// The most owners with an amount that is not yet in Redis. Such amounts are small, and can be forgotten.
const MAX_OWNERS: usize = 10_000;

/// Bytes, by the second since 1970 at which they expire.
type Ledger = BTreeMap<u64, Bytes>;

pub(super) struct Shares {
    topology: Arc<Topology>,
    prefix: String,
    unsent: Mutex<HashMap<Account, Unsent>>,
}

#[derive(Default)]
struct Unsent {
    ledger: Ledger,
    is_sending: bool,
}

impl Shares {
    pub(super) fn new(topology: Arc<Topology>, namespace: &str) -> Self {
        Self { topology, prefix: format!("{namespace}:share:"), unsent: Mutex::default() }
    }

    /// If the record cannot be read, only this replica's part counts.
    pub(super) async fn held_by(&self, owner: Account) -> Bytes {
        let unsent = self.unsent.lock().get(&owner).map_or(0, |unsent| live(&unsent.ledger));
        unsent + self.read(&self.key(owner)).await.map_or(0, |(ledger, _)| live(&ledger))
    }

    /// Each amount comes with how long it will be held.
    pub(super) fn charge(
        self: &Arc<Self>,
        owner: Account,
        amounts: impl Iterator<Item = (Bytes, Duration)>,
        capacity: Bytes,
    ) {
        let mut owners = self.unsent.lock();
        if owners.len() >= MAX_OWNERS {
            owners.clear();
        }
        let unsent = owners.entry(owner).or_default();
        add(&mut unsent.ledger, amounts.map(|(bytes, ttl)| (rounded_expiry(ttl), bytes)));
        if !unsent.is_sending && live(&unsent.ledger).abs() > (capacity / 256).min(1 << 20) {
            unsent.is_sending = true;
            tokio::spawn(self.clone().send(owner, unsent.ledger.clone()));
        }
    }

    /// What does not arrive stays for the next time.
    async fn send(self: Arc<Self>, owner: Account, amounts: Ledger) {
        let has_arrived = self.add_to_record(&self.key(owner), &amounts).await.unwrap_or(false);
        if let Some(unsent) = self.unsent.lock().get_mut(&owner).filter(|unsent| unsent.is_sending) {
            unsent.is_sending = false;
            if has_arrived {
                add(&mut unsent.ledger, amounts.into_iter().map(|(expiry, bytes)| (expiry, -bytes)));
            }
        }
    }

    async fn add_to_record(&self, key: &str, amounts: &Ledger) -> RedisResult<bool> {
        let (mut ledger, text) = self.read(key).await?;
        add(&mut ledger, amounts.clone());
        let ttl = Duration::from_secs(
            ledger.last_key_value().map_or(0, |(expiry, _)| expiry.saturating_sub(now())),
        );
        let value = serde_json::to_string(&ledger).unwrap_or_default();
        let command = put_command(key, &value, ttl, &text.map_or(Condition::IsFree, Condition::Has));
        Ok(self.topology.ask::<(bool, i64, i64)>(key, &command).await?.0)
    }

    async fn read(&self, key: &str) -> RedisResult<(Ledger, Option<String>)> {
        let text: Option<String> = self.topology.ask(key, cmd("GET").arg(key)).await?;
        Ok((text.as_deref().and_then(|text| serde_json::from_str(text).ok()).unwrap_or_default(), text))
    }

    fn key(&self, owner: Account) -> String {
        format!("{}{:016x}", self.prefix, owner.0)
    }
}

fn now() -> u64 {
    SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs()
}

/// Rounds up by at most an eighth of the lifetime, so that a ledger stays short.
fn rounded_expiry(ttl: Duration) -> u64 {
    (now() + ttl.as_secs() + 1).next_multiple_of((ttl.as_secs() / 16).next_power_of_two())
}

fn add(ledger: &mut Ledger, amounts: impl IntoIterator<Item = (u64, Bytes)>) {
    for (expiry, bytes) in amounts {
        *ledger.entry(expiry).or_default() += bytes;
    }
    let now = now();
    ledger.retain(|expiry, bytes| *expiry > now && *bytes != 0);
}

fn live(ledger: &Ledger) -> Bytes {
    ledger.range(now() + 1..).map(|(_, bytes)| bytes).sum()
}
