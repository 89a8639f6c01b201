//! Divides a store's room, so that no caller can fill it alone.
//!
//! A value is taken only if its owner then holds at most three times what is still free. An owner on its own
//! gets three quarters of the store, the next gets three quarters of the rest, and so there is room for a newcomer.

use std::collections::HashMap;

use super::account::Account;
use super::backend::BackendError;

/// What an entry costs beside its key and its value.
const OVERHEAD: usize = 128;
/// How many times the free room one owner may hold.
const SHARE_OF_FREE_ROOM: i64 = 3;
/// A value up to this size can replace an earlier one whatever its owner holds. A call that has
/// run can therefore always note that it has, if not always its whole result.
const SMALL_VALUE: usize = 8 << 10;

/// An amount of room. It is negative where it is a change that frees some.
pub(super) type Bytes = i64;

pub(super) fn size(key: &str, value_length: usize) -> Bytes {
    (key.len() + value_length + OVERHEAD).try_into().unwrap_or(Bytes::MAX)
}

/// How much is held, in all and by each owner that has any.
#[derive(Clone, Default)]
pub(super) struct Usage {
    pub total: Bytes,
    pub by_owner: HashMap<Account, Bytes>,
}

impl Usage {
    pub(super) fn add(&mut self, owner: Account, bytes: Bytes) {
        self.total += bytes;
        let held = self.by_owner.entry(owner).or_default();
        *held += bytes;
        if *held == 0 {
            self.by_owner.remove(&owner);
        }
    }

    pub(super) fn quota(&self, capacity: Bytes, owner: Account) -> Quota {
        Quota { capacity, used: 0, owned: 0 }.with(self, owner)
    }
}

/// How full a store is, for one owner.
#[derive(Clone, Copy)]
pub(super) struct Quota {
    pub capacity: Bytes,
    pub used: Bytes,
    pub owned: Bytes,
}

impl Quota {
    /// The room that is left once `more` is held too.
    pub(super) fn with(self, more: &Usage, owner: Account) -> Self {
        Self {
            used: self.used + more.total,
            owned: self.owned + more.by_owner.get(&owner).unwrap_or(&0),
            ..self
        }
    }

    /// Gives what the store grows by, if `value` may take the place of what the key has now.
    pub(super) fn admit(
        self,
        key: &str,
        held: Option<&str>,
        value: &str,
        owner: Account,
    ) -> Result<Bytes, BackendError> {
        let growth = size(key, value.len()) - held.map_or(0, |held| size(key, held.len()));
        let free = self.capacity - self.used - growth;
        let is_small_change = owner == Account::LEASES || (held.is_some() && value.len() <= SMALL_VALUE);
        // The last thirty-second part of the store is kept for those small changes.
        let share = (free - self.capacity / 32).max(0).saturating_mul(SHARE_OF_FREE_ROOM);
        let fits = if is_small_change { free >= 0 } else { self.owned.max(0) + growth <= share };
        if growth <= 0 || fits { Ok(growth) } else { Err(BackendError::Full) }
    }
}
