//! Remembers what the issuer has said of tokens, by their hashes.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use tokio::time::Instant;

use crate::schema::Map;

/// How long an answer is used, which is how long a revoked token can still get in.
const ANSWER_TTL: Duration = Duration::from_secs(30);
const FAILURE_TTL: Duration = Duration::from_secs(1);
/// Of active tokens, and again of all others.
const MAX_ENTRIES: usize = 10_000;

pub(super) type TokenHash = [u8; 32];

/// An active token's claims, `None` for an inactive one, or why the issuer gave no answer.
pub(super) type TokenStatus = Result<Option<Arc<Map>>, Arc<str>>;

#[derive(Default)]
pub(super) struct IntrospectionCache {
    active: Entries,
    others: Entries,
}

impl IntrospectionCache {
    /// `None` unless there is an outcome that is still fresh.
    pub(super) fn get(&self, hash: &TokenHash) -> Option<TokenStatus> {
        let mut entries = [&self.active, &self.others].into_iter().filter_map(|entries| entries.get(hash));
        entries.find(|entry| Instant::now() < entry.expires).map(|entry| entry.outcome.clone())
    }

    /// Whether the issuer's last answer, however old, called this token active.
    pub(super) fn was_active(&self, hash: &TokenHash) -> bool {
        self.active.get(hash).is_some()
    }

    pub(super) fn insert(&mut self, hash: TokenHash, outcome: &TokenStatus) {
        let entry = |ttl| Entry { expires: Instant::now() + ttl, outcome: outcome.clone() };
        match outcome {
            Ok(Some(_)) => self.active.insert(hash, entry(ANSWER_TTL)),
            Ok(None) => {
                self.active.remove(&hash);
                self.others.insert(hash, entry(ANSWER_TTL));
            }
            Err(_) => self.others.insert(hash, entry(FAILURE_TTL)),
        }
    }
}

struct Entry {
    expires: Instant,
    outcome: TokenStatus,
}

/// A map that drops its older half when it is full.
#[derive(Default)]
struct Entries {
    newer: HashMap<TokenHash, Entry>,
    older: HashMap<TokenHash, Entry>,
}

impl Entries {
    fn get(&self, hash: &TokenHash) -> Option<&Entry> {
        self.newer.get(hash).or_else(|| self.older.get(hash))
    }

    fn insert(&mut self, hash: TokenHash, entry: Entry) {
        if self.newer.len() >= MAX_ENTRIES / 2 {
            self.older = std::mem::take(&mut self.newer);
        }
        self.newer.insert(hash, entry);
    }

    fn remove(&mut self, hash: &TokenHash) {
        self.newer.remove(hash);
        self.older.remove(hash);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn hash(number: usize) -> TokenHash {
        let mut hash = TokenHash::default();
        hash[..size_of::<usize>()].copy_from_slice(&number.to_le_bytes());
        hash
    }

    #[test]
    fn inactive_tokens_evict_only_each_other() {
        let mut cache = IntrospectionCache::default();
        cache.insert(hash(0), &Ok(Some(Arc::default())));
        for number in 1..=3 * MAX_ENTRIES {
            cache.insert(hash(number), &Ok(None));
        }
        assert!(cache.was_active(&hash(0)));
        assert_eq!(cache.others.newer.len() + cache.others.older.len(), MAX_ENTRIES);
    }
}
