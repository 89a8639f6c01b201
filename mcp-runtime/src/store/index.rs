//! The entries of a store that this process keeps track of: when each expires, and what each owner holds.

use std::borrow::Borrow;
use std::collections::BTreeMap;

use super::account::Account;
use super::change::Millis;
use super::quota::{Bytes, Usage};

/// A sweep looks at every entry, so it waits a second, and one more for each of this many entries.
const ENTRIES_A_SECOND: usize = 100_000;

/// `V` is the value itself, or says where that is.
pub(super) struct KeyIndex<K, V> {
    entries: BTreeMap<K, Indexed<V>>,
    /// It includes the entries that have expired since the last sweep.
    pub usage: Usage,
    swept: Millis,
}

pub(super) struct Indexed<V> {
    pub value: V,
    pub expires: Millis,
    pub owner: Account,
    pub size: Bytes,
}

impl<K, V> Default for KeyIndex<K, V> {
    fn default() -> Self {
        Self { entries: BTreeMap::new(), usage: Usage::default(), swept: 0 }
    }
}

impl<K: Ord, V> KeyIndex<K, V> {
    /// The entry may have expired.
    pub(super) fn get<Q: Ord + ?Sized>(&self, key: &Q) -> Option<&Indexed<V>>
    where
        K: Borrow<Q>,
    {
        self.entries.get(key)
    }

    pub(super) fn insert(&mut self, key: K, entry: Indexed<V>) -> Option<Indexed<V>> {
        self.usage.add(entry.owner, entry.size);
        self.entries.insert(key, entry).inspect(|earlier| self.usage.add(earlier.owner, -earlier.size))
    }

    /// Takes out the expired entries and gives their values. `None` if the last sweep was too recent.
    pub(super) fn sweep(&mut self, now: Millis) -> Option<Vec<V>> {
        let pause = 1000 * (1 + self.entries.len() / ENTRIES_A_SECOND);
        if now.abs_diff(self.swept) < pause as Millis {
            return None;
        }
        self.swept = now;
        let mut values = Vec::new();
        for (_, entry) in self.entries.extract_if(.., |_, entry| entry.expires <= now) {
            self.usage.add(entry.owner, -entry.size);
            values.push(entry.value);
        }
        Some(values)
    }
}
