//! Divides something scarce, such as threads or memory, so that nobody can take all of it.
//!
//! A limit on the whole lets one caller stop the rest. Fixed shares would waste most of it, as the number of
//! callers is not known. So a share is a part of what the others leave: a deployment can have three quarters of
//! what other deployments leave, and a caller half of what other callers leave of that. One caller
//! or deployment therefore always leaves room for the next.

use std::collections::VecDeque;
use std::hash::{BuildHasher, Hash};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, LazyLock};

use foldhash::HashMap;
use foldhash::quality::RandomState;
use parking_lot::{Mutex, MutexGuard};
use tokio::sync::oneshot;

use crate::api::caller::Caller;

/// Who takes from a pool.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct PoolUser {
    /// `None` in a pool that belongs to one deployment.
    deployment: Option<u64>,
    /// `None` where callers are not told apart. They then have their deployment's share together.
    caller: Option<u64>,
}

impl PoolUser {
    /// A deployment as a whole, unlike any other in this process.
    pub(crate) fn new_deployment() -> Self {
        static NEXT: AtomicU64 = AtomicU64::new(0);
        Self { deployment: Some(NEXT.fetch_add(1, Ordering::Relaxed)), caller: None }
    }

    pub(crate) fn with_caller(self, caller: &Caller) -> Self {
        static HASHER: LazyLock<RandomState> = LazyLock::new(RandomState::default);
        Self { caller: Some(HASHER.hash_one((caller.subject(), caller.tenant()))), ..self }
    }

    /// The same caller, for a pool of its deployment's own.
    pub(crate) fn within_deployment(self) -> Self {
        Self { deployment: None, ..self }
    }

    pub(crate) fn is_one_caller(self) -> bool {
        self.caller.is_some()
    }
}

/// Cheap to clone.
#[derive(Clone, Default)]
pub(crate) struct Pool(Arc<Mutex<State>>);

/// Whoever holds nothing has no entry.
#[derive(Default)]
struct State {
    capacity: usize,
    total: usize,
    by_deployment: HashMap<Option<u64>, usize>,
    by_holder: HashMap<PoolUser, usize>,
    /// Each waits for one unit. The users of a pool bound how many do.
    waiting: HashMap<PoolUser, VecDeque<oneshot::Sender<PoolPermit>>>,
}

/// Goes back to its pool when it is dropped.
pub(crate) struct PoolPermit {
    pool: Pool,
    holder: PoolUser,
    amount: usize,
}

impl Pool {
    pub(crate) fn new(capacity: usize) -> Self {
        Self(Arc::new(Mutex::new(State { capacity, ..State::default() })))
    }

    /// What is held stays, even if it is more than the new capacity.
    pub(crate) fn resize(&self, capacity: usize) -> &Self {
        self.state().capacity = capacity;
        self
    }

    /// A lease of nothing, to [grow](Lease::grow_to).
    pub(crate) fn empty_lease(&self, holder: PoolUser) -> PoolPermit {
        PoolPermit { pool: self.clone(), holder, amount: 0 }
    }

    /// One unit. `None` if the holder has its share.
    pub(crate) fn take(&self, holder: PoolUser) -> Option<PoolPermit> {
        let mut lease = self.empty_lease(holder);
        lease.grow_to(1).then_some(lease)
    }

    /// One unit, even beyond the holder's share.
    pub(crate) fn take_anyway(&self, holder: PoolUser) -> PoolPermit {
        self.state().add(holder, 1);
        PoolPermit { pool: self.clone(), holder, amount: 1 }
    }

    /// Waits for one unit, behind the same holder's earlier waits and nobody else's.
    pub(crate) async fn wait(&self, holder: PoolUser) -> Option<PoolPermit> {
        let turn = {
            let mut state = self.state();
            if state.has_room(holder, 0, 1) {
                state.add(holder, 1);
                return Some(PoolPermit { pool: self.clone(), holder, amount: 1 });
            }
            let (sender, turn) = oneshot::channel();
            let queue = state.waiting.entry(holder).or_default();
            queue.retain(|sender| !sender.is_closed());
            queue.push_back(sender);
            turn
        };
        turn.await.ok()
    }

    /// The next wait that there is room for, of the holder who has the least, with its lease.
    fn next_turn(&self, state: &mut State) -> Option<(oneshot::Sender<PoolPermit>, PoolPermit)> {
        loop {
            let with_room = state.waiting.keys().copied().filter(|holder| state.has_room(*holder, 0, 1));
            let holder = with_room.min_by_key(|holder| state.by_holder.get(holder).copied())?;
            let queue = state.waiting.get_mut(&holder)?;
            let sender = queue.pop_front();
            if queue.is_empty() {
                state.waiting.remove(&holder);
            }
            if let Some(sender) = sender.filter(|sender| !sender.is_closed()) {
                state.add(holder, 1);
                return Some((sender, PoolPermit { pool: self.clone(), holder, amount: 1 }));
            }
        }
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.0.lock()
    }
}

impl State {
    /// Whether a lease of this holder's may grow from `own` to `wanted`.
    fn has_room(&self, holder: PoolUser, own: usize, wanted: usize) -> bool {
        let of_deployment = self.by_deployment.get(&holder.deployment).copied().unwrap_or(0);
        let held = self.by_holder.get(&holder).copied().unwrap_or(0);
        let mut share = self.capacity.saturating_sub(self.total - of_deployment);
        if holder.deployment.is_some() {
            share -= share / 4;
        }
        let left = share.saturating_sub(of_deployment - held);
        let share = if holder.caller.is_some() { left.div_ceil(2) } else { left };
        let is_only_lease = held == own && (wanted <= left || (of_deployment == own && left > 0));
        held - own + wanted <= share || is_only_lease
    }

    fn add(&mut self, holder: PoolUser, amount: usize) {
        self.total += amount;
        *self.by_deployment.entry(holder.deployment).or_default() += amount;
        *self.by_holder.entry(holder).or_default() += amount;
    }

    fn remove(&mut self, holder: PoolUser, amount: usize) {
        fn subtract<K: Eq + Hash>(amounts: &mut HashMap<K, usize>, key: K, amount: usize) {
            if let Some(rest @ 1..) = amounts.remove(&key).map(|held| held - amount) {
                amounts.insert(key, rest);
            }
        }
        self.total -= amount;
        subtract(&mut self.by_deployment, holder.deployment, amount);
        subtract(&mut self.by_holder, holder, amount);
    }
}

impl PoolPermit {
    /// Fails if that is beyond the holder's share. A holder's only lease may take what its deployment has
    /// left, and a deployment's only lease any amount, so that a request of any allowed size can be served alone.
    pub(crate) fn grow_to(&mut self, amount: usize) -> bool {
        if amount <= self.amount {
            return true;
        }
        let mut state = self.pool.state();
        let has_room = state.has_room(self.holder, self.amount, amount);
        if has_room {
            state.add(self.holder, amount - self.amount);
            self.amount = amount;
        }
        has_room
    }
}

impl Drop for PoolPermit {
    fn drop(&mut self) {
        if self.amount == 0 {
            return;
        }
        let mut state = self.pool.state();
        state.remove(self.holder, self.amount);
        let turns: Vec<_> = std::iter::from_fn(|| self.pool.next_turn(&mut state)).collect();
        // A lease that nobody receives is dropped, which takes the lock again.
        drop(state);
        for (sender, lease) in turns {
            sender.send(lease).ok();
        }
    }
}

#[cfg(test)]
mod tests {
    use futures_util::FutureExt;

    use super::*;

    fn take_all(pool: &Pool, holder: PoolUser) -> Vec<PoolPermit> {
        std::iter::from_fn(|| pool.take(holder)).take(10_000).collect()
    }

    #[test]
    fn each_caller_gets_half_of_what_the_others_leave() {
        let pool = Pool::new(1024);
        let deployment = PoolUser::new_deployment().within_deployment();
        let held = ["a", "b", "c"].map(|name| take_all(&pool, deployment.with_caller(&Caller::new(name))));
        assert_eq!(held.each_ref().map(Vec::len), [512, 256, 128]);
    }

    #[test]
    fn a_deployments_many_callers_leave_room_for_another_deployment() {
        let pool = Pool::new(256);
        let crowded = PoolUser::new_deployment();
        let callers = (0..100).map(|number| crowded.with_caller(&Caller::new(number.to_string())));
        let held: Vec<PoolPermit> = callers.flat_map(|caller| take_all(&pool, caller)).collect();
        assert_eq!(held.len(), 192);
        assert_eq!(take_all(&pool, PoolUser::new_deployment()).len(), 48);
    }

    #[test]
    fn one_lease_can_be_larger_than_the_pool() {
        let pool = Pool::new(100);
        let holder = PoolUser::new_deployment();
        let mut large = pool.empty_lease(holder);
        assert!(large.grow_to(200) && large.grow_to(400));
        assert!(pool.take(holder).is_none());
        drop(large);
        assert!(pool.state().by_holder.is_empty());
    }

    #[test]
    fn large_leases_of_two_callers_leave_room_for_another_deployment() {
        let pool = Pool::new(256);
        let deployment = PoolUser::new_deployment();
        let mut leases = ["a", "b"].map(|name| pool.empty_lease(deployment.with_caller(&Caller::new(name))));
        assert_eq!(leases.each_mut().map(|lease| lease.grow_to(128)), [true, false]);
    }

    #[tokio::test]
    async fn a_wait_is_behind_only_its_own_holders() {
        let pool = Pool::new(8);
        let deployment = PoolUser::new_deployment();
        let greedy = deployment.with_caller(&Caller::new("greedy"));
        let mut held = take_all(&pool, greedy);
        let mut left = Box::pin(pool.wait(greedy));
        let mut waiting = Box::pin(pool.wait(greedy));
        assert!((&mut left).now_or_never().is_none() && (&mut waiting).now_or_never().is_none());
        assert!(pool.wait(deployment.with_caller(&Caller::new("other"))).now_or_never().is_some());
        drop(left);
        held.pop();
        assert!(waiting.now_or_never().flatten().is_some());
    }
}
