//! Decides which lookups run, so that a flood of made-up tokens does not hold up the good ones.
//!
//! Each lookup is in a [`Lane`], which has only a share of the requests to the issuer. Within a lane the
//! newest lookup goes first: a client that shares its address with a flood, as behind a proxy, then waits
//! for one answer and not for the whole backlog.

use std::collections::{HashMap, VecDeque};
use std::net::IpAddr;

const MAX_RUNNING_PER_LANE: usize = 16;
/// Of all addresses together. Renewals come on top.
const MAX_RUNNING: usize = 64;
const MAX_WAITING: usize = 1024;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Lane {
    /// Tokens that were active when the issuer was last asked. Nobody can make one up.
    Renewal,
    /// All other tokens from one address.
    Address(Option<IpAddr>),
}

pub(super) struct IntrospectionQueue<T> {
    /// The oldest is first.
    waiting: VecDeque<(Lane, T)>,
    /// Has only the lanes in which something runs.
    running: HashMap<Lane, usize>,
}

impl<T> Default for IntrospectionQueue<T> {
    fn default() -> Self {
        Self { waiting: VecDeque::new(), running: HashMap::new() }
    }
}

impl<T> IntrospectionQueue<T> {
    /// If the queue is full, this evicts and returns the oldest lookup, sparing renewals where it can.
    pub(super) fn push(&mut self, lane: Lane, lookup: T) -> Option<T> {
        self.waiting.push_back((lane, lookup));
        if self.waiting.len() <= MAX_WAITING {
            return None;
        }
        let oldest = self.waiting.iter().position(|(lane, _)| *lane != Lane::Renewal).unwrap_or(0);
        self.waiting.remove(oldest).map(|(_, evicted)| evicted)
    }

    /// Takes the newest lookup of the least busy lane that has room. It counts as running until [`Self::finish`].
    pub(super) fn start_next(&mut self) -> Option<(Lane, T)> {
        let running_in = |lane: Lane| self.running.get(&lane).copied().unwrap_or(0);
        let addresses_have_room =
            self.running.values().sum::<usize>() - running_in(Lane::Renewal) < MAX_RUNNING;
        let newest_first = self.waiting.iter().enumerate().rev();
        let (index, _) = newest_first
            .filter(|(_, (lane, _))| addresses_have_room || *lane == Lane::Renewal)
            .map(|(index, (lane, _))| (index, running_in(*lane)))
            .filter(|(_, running)| *running < MAX_RUNNING_PER_LANE)
            .min_by_key(|(_, running)| *running)?;
        let (lane, lookup) = self.waiting.remove(index)?;
        *self.running.entry(lane).or_default() += 1;
        Some((lane, lookup))
    }

    pub(super) fn finish(&mut self, lane: Lane) {
        if let Some(running) = self.running.remove(&lane).filter(|running| *running > 1) {
            self.running.insert(lane, running - 1);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn address(number: u8) -> Lane {
        Lane::Address(Some([192, 0, 2, number].into()))
    }

    /// A queue in which each of these addresses has sent 100 lookups, and all that may run do.
    fn flooded_by(addresses: u8) -> IntrospectionQueue<&'static str> {
        let mut queue = IntrospectionQueue::default();
        for number in (0..addresses).flat_map(|number| [number; 100]) {
            queue.push(address(number), "flood");
            queue.start_next();
        }
        queue
    }

    #[test]
    fn another_address_starts_at_once() {
        let mut queue = flooded_by(1);
        queue.push(address(9), "good");
        assert_eq!(queue.start_next(), Some((address(9), "good")));
        assert_eq!(queue.start_next(), None);
    }

    #[test]
    fn the_same_address_gets_the_next_free_slot() {
        let mut queue = flooded_by(1);
        queue.push(address(0), "good");
        assert_eq!(queue.start_next(), None);
        queue.finish(address(0));
        assert_eq!(queue.start_next(), Some((address(0), "good")));
    }

    #[test]
    fn an_idle_address_gets_the_next_free_slot_before_newer_lookups() {
        let mut queue = flooded_by(4);
        queue.push(address(9), "good");
        queue.push(address(0), "flood");
        assert_eq!(queue.start_next(), None);
        queue.finish(address(0));
        assert_eq!(queue.start_next(), Some((address(9), "good")));
    }

    #[test]
    fn a_renewal_starts_however_many_addresses_flood() {
        let mut queue = flooded_by(8);
        queue.push(Lane::Renewal, "good");
        assert_eq!(queue.start_next(), Some((Lane::Renewal, "good")));
    }

    #[test]
    fn a_full_queue_evicts_the_oldest_lookup_that_is_no_renewal() {
        let mut queue = IntrospectionQueue::default();
        queue.push(Lane::Renewal, 0);
        let evicted: Vec<_> = (1..=MAX_WAITING).filter_map(|number| queue.push(address(0), number)).collect();
        assert_eq!(evicted, [1]);
    }
}
