//! The one way in which a request waits, and the bound on how many requests and methods do.

use std::collections::HashMap;
use std::future::pending;
use std::sync::Arc;

use parking_lot::Mutex;
use tokio::time::{Instant, sleep_until};
use tokio_util::sync::CancellationToken;

use crate::api::caller::Caller;
use crate::api::cancellation::Cancellation;
use crate::store::Account;

/// The slots of one deployment on one replica. Requests have this many, and so have methods.
const SLOTS: usize = 4096;
pub(super) const REQUESTS_OF_A_CALLER: usize = 128;
pub(super) const METHODS_OF_A_CALLER: usize = 256;

/// What waits keeps its arguments in memory, so it takes a further slot for each of these bytes.
const BYTES_OF_A_SLOT: usize = 64 << 10;

/// A request's wait for an execution, a client or an approver. It holds a slot, and nothing else.
pub(super) struct Wait<'a> {
    slot: Option<Slot>,
    /// `None` for a request that waits for the method which it has set running in this process. That
    /// method's permit already counts for it, and a shutdown lets it end.
    limits: Option<WaitLimits<'a>>,
}

pub(super) struct WaitLimits<'a> {
    pub slots: &'a WaitSlots,
    pub caller: &'a Caller,
    /// The size of the arguments, in bytes.
    pub size: usize,
    pub closing: &'a CancellationToken,
}

/// Why a wait has ended before its event.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Interrupted {
    Deadline,
    Shutdown,
    NoSlot,
}

impl<'a> Wait<'a> {
    pub(super) fn new(limits: Option<WaitLimits<'a>>) -> Self {
        Self { slot: None, limits }
    }

    pub(super) async fn until<T>(
        &mut self,
        deadline: Option<Instant>,
        event: impl Future<Output = T>,
    ) -> Result<T, Interrupted> {
        if let (Some(limits), None) = (&self.limits, &self.slot) {
            self.slot = Some(limits.slots.take(limits.caller, limits.size, None).ok_or(Interrupted::NoSlot)?);
        }
        let shutdown = async {
            match &self.limits {
                Some(limits) => limits.closing.cancelled().await,
                None => pending().await,
            }
        };
        tokio::select! {
            biased;
            () = shutdown => Err(Interrupted::Shutdown),
            Some(()) = async { sleep_until(deadline?).await; Some(()) } => Err(Interrupted::Deadline),
            happened = event => Ok(happened),
        }
    }
}

/// Cheap to clone.
#[derive(Clone)]
pub(super) struct WaitSlots {
    for_each_caller: usize,
    holders: Arc<Mutex<SlotUsages>>,
}

#[derive(Default)]
struct SlotUsages {
    /// Oldest first. A caller with no slot has no entry.
    by_caller: HashMap<Account, Vec<SlotUsage>>,
    taken: usize,
    next_number: u64,
}

struct SlotUsage {
    number: u64,
    slots: usize,
    eviction: Option<Cancellation>,
}

/// Held until it is dropped.
pub(super) struct Slot {
    slots: WaitSlots,
    owner: Account,
    number: u64,
}

impl WaitSlots {
    pub(super) fn new(for_each_caller: usize) -> Self {
        Self { for_each_caller, holders: Arc::default() }
    }

    /// `None` if there is no room. A wait that has an `eviction` is told through it when it has to give
    /// way to a newer one of the same caller.
    pub(super) fn take(&self, caller: &Caller, size: usize, eviction: Option<Cancellation>) -> Option<Slot> {
        let slots = (1 + size / BYTES_OF_A_SLOT).min(self.for_each_caller);
        let owner = Account::new(caller, "slots");
        let mut holders = self.holders.lock();
        loop {
            let own = holders.by_caller.get(&owner).map_or(&[][..], Vec::as_slice);
            let held: usize = own.iter().map(|holder| holder.slots).sum();
            if held + slots <= self.for_each_caller && holders.taken + slots <= SLOTS {
                break;
            }
            let oldest = own.iter().find(|holder| holder.eviction.is_some())?.number;
            holders.remove(owner, oldest)?.eviction?.cancel();
        }
        let number = holders.next_number;
        holders.next_number += 1;
        holders.taken += slots;
        holders.by_caller.entry(owner).or_default().push(SlotUsage { number, slots, eviction });
        Some(Slot { slots: self.clone(), owner, number })
    }
}

impl SlotUsages {
    fn remove(&mut self, owner: Account, number: u64) -> Option<SlotUsage> {
        let own = self.by_caller.get_mut(&owner)?;
        let holder = own.remove(own.iter().position(|holder| holder.number == number)?);
        if own.is_empty() {
            self.by_caller.remove(&owner);
        }
        self.taken -= holder.slots;
        Some(holder)
    }
}

impl Drop for Slot {
    fn drop(&mut self) {
        self.slots.holders.lock().remove(self.owner, self.number);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_caller_cannot_take_every_slot() {
        let slots = WaitSlots::new(3);
        let greedy = Caller::new("greedy");
        let held =
            [slots.take(&greedy, 0, None).unwrap(), slots.take(&greedy, BYTES_OF_A_SLOT, None).unwrap()];
        assert!(slots.take(&greedy, 0, None).is_none());
        assert!(slots.take(&Caller::new("other"), 0, None).is_some());
        drop(held);
        assert!(slots.holders.lock().by_caller.is_empty());
    }
}
