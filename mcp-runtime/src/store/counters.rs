//! Counts events in fixed windows, in this process.

use std::collections::HashMap;
use std::hash::Hash;
use std::time::{Duration, Instant};

use parking_lot::Mutex;

/// The most windows that are open at once.
const MAX_KEYS: usize = 100_000;
const SWEEP_EVERY: Duration = Duration::from_secs(1);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct WindowCount {
    /// This event included.
    pub events: u64,
    /// Until the window ends.
    pub remaining: Duration,
}

pub(crate) struct Counters<K>(Mutex<Windows<K>>);

struct Windows<K> {
    open: HashMap<K, (u64, Instant)>,
    swept: Instant,
}

impl<K> Default for Counters<K> {
    fn default() -> Self {
        Self(Mutex::new(Windows { open: HashMap::new(), swept: Instant::now() }))
    }
}

impl<K: Hash + Eq> Counters<K> {
    /// A window opens with its first event. When there is no room for one, any limit is exceeded.
    pub(crate) fn count(&self, key: K, window: Duration) -> WindowCount {
        let now = Instant::now();
        let mut windows = self.0.lock();
        if windows.open.len() >= MAX_KEYS.min(windows.open.capacity()) && now >= windows.swept + SWEEP_EVERY {
            windows.open.retain(|_, (_, end)| *end > now);
            windows.swept = now;
        }
        if windows.open.len() >= MAX_KEYS && !windows.open.contains_key(&key) {
            return WindowCount { events: u64::MAX, remaining: SWEEP_EVERY };
        }
        let (events, end) = windows.open.entry(key).or_insert((0, now));
        if *end <= now {
            (*events, *end) = (0, now + window);
        }
        *events += 1;
        WindowCount { events: *events, remaining: *end - now }
    }
}

impl WindowCount {
    pub(crate) fn retry_seconds(self) -> u64 {
        self.remaining.as_secs() + 1
    }
}
