//! A bound on the memory of all the answers that wait for their clients to read them.
//!
//! A timeout bounds how long one answer waits, but not how many do. So a connection whose write is
//! blocked is listed here. When the list is over its size, those that have been blocked the longest
//! must give up. A client that is reading is never blocked for long, so it is the last to go.

use std::collections::BTreeMap;
use std::pin::Pin;
use std::task::Context;

use parking_lot::Mutex;
use tokio::sync::oneshot;

/// Those of the whole process.
pub(super) static UNSENT: UnsentAnswers = UnsentAnswers::new(256 << 20);

pub(super) struct UnsentAnswers {
    max_bytes: usize,
    list: Mutex<BlockedWrites>,
}

struct BlockedWrites {
    next_number: u64,
    bytes: usize,
    /// In the order in which they were blocked: each one's size, and a sender whose drop ends its wait.
    by_number: BTreeMap<u64, (usize, oneshot::Sender<()>)>,
}

/// One blocked write's entry on the list, which it leaves when this is dropped.
pub(super) struct BlockedWrite {
    answers: &'static UnsentAnswers,
    number: u64,
    removed: oneshot::Receiver<()>,
}

impl UnsentAnswers {
    const fn new(max_bytes: usize) -> Self {
        Self {
            max_bytes,
            list: Mutex::new(BlockedWrites { next_number: 0, bytes: 0, by_number: BTreeMap::new() }),
        }
    }

    /// The new one is always listed, so that a single answer can be of any size.
    pub(super) fn add(&'static self, bytes: usize) -> BlockedWrite {
        let mut list = self.list.lock();
        while list.bytes + bytes > self.max_bytes
            && let Some((_, (freed, _))) = list.by_number.pop_first()
        {
            list.bytes -= freed;
        }
        let number = list.next_number;
        let (sender, removed) = oneshot::channel();
        list.next_number += 1;
        list.bytes += bytes;
        list.by_number.insert(number, (bytes, sender));
        BlockedWrite { answers: self, number, removed }
    }
}

impl BlockedWrite {
    /// If not, the task is woken when it must. Once this has said yes, it may not be asked again.
    pub(super) fn must_give_up(&mut self, context: &mut Context<'_>) -> bool {
        Pin::new(&mut self.removed).poll(context).is_ready()
    }
}

impl Drop for BlockedWrite {
    fn drop(&mut self) {
        let mut list = self.answers.list.lock();
        if let Some((freed, _)) = list.by_number.remove(&self.number) {
            list.bytes -= freed;
        }
    }
}

#[cfg(test)]
mod tests {
    use std::task::Waker;

    use super::*;

    #[test]
    fn the_write_that_is_blocked_the_longest_gives_up_first() {
        static ANSWERS: UnsentAnswers = UnsentAnswers::new(100);
        let context = &mut Context::from_waker(Waker::noop());
        let reading = ANSWERS.add(40);
        let mut stalled = ANSWERS.add(40);
        drop(reading);
        let mut reading = ANSWERS.add(40);
        assert!(!stalled.must_give_up(context));

        let mut third = ANSWERS.add(40);
        assert!(stalled.must_give_up(context));
        assert!(!reading.must_give_up(context) && !third.must_give_up(context));

        let mut over_the_limit = ANSWERS.add(500);
        assert!(!over_the_limit.must_give_up(context));
        drop((stalled, reading, third, over_the_limit));
        assert_eq!(ANSWERS.list.lock().bytes, 0);
    }
}
