//! What the calls and the writer's thread share. Its lock is never held while the file is touched.
//!
//! Each request to the thread, be it a line, a check or a sync, gets the next number. The thread
//! works in batches: it takes everything that was requested, does it, and announces the last number
//! that it has dealt with. Whoever waits, waits for its own number.

use std::fmt::Display;
use std::io;
use std::mem::{replace, take};
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};

use parking_lot::{Condvar, Mutex, MutexGuard};
use tokio::sync::watch;

use crate::slow_io::wait_for_thread;

/// Lines wait in memory while the file cannot be written, up to this many bytes.
pub(super) const MAX_WAITING_BYTES: usize = 8 << 20;
/// A batch that takes this long has stalled. It is also the longest that a call waits for one.
pub(super) const STALLED_AFTER: Duration = Duration::from_millis(750);
/// How long a check of the file is trusted, which spares a busy server's writes most of the waiting.
const CHECK_HOLDS_FOR: Duration = Duration::from_millis(10);
/// How often a failing log is tried when no call asks for it.
const RETRY_EVERY: Duration = Duration::from_millis(250);
const CLOSE_WITHIN: Duration = Duration::from_secs(2);
const LEAVE_WITHIN: Duration = Duration::from_millis(100);

/// Counts the lines of one [`AuditLog`](super::AuditLog) that are not in the file.
#[derive(Default)]
pub(super) struct Tally {
    /// A line counts from its appending until it is written, so a dropped one counts for ever.
    unwritten: AtomicU64,
    /// The number that the last closing reported.
    reported: AtomicU64,
}

impl Tally {
    pub(super) fn unwritten(&self) -> u64 {
        self.unwritten.load(Ordering::Acquire)
    }
}

/// A line on its way to the file, with its line break.
pub(super) struct WaitingLine {
    pub bytes: Vec<u8>,
    tally: Arc<Tally>,
}

impl WaitingLine {
    pub(super) fn count_as_written(self) {
        self.tally.unwritten.fetch_sub(1, Ordering::Release);
    }
}

/// What the thread is asked to do in one batch.
#[derive(Default)]
pub(super) struct LineBatch {
    pub lines: Vec<WaitingLine>,
    pub reopen: bool,
    /// Find out whether a further line would fit.
    pub check: bool,
    pub sync: bool,
}

/// The overview of this folder says what each of these means for a call.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Health {
    #[default]
    Healthy,
    Failing,
    Stalled,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Activity {
    #[default]
    BetweenBatches,
    Asleep,
    WorkingSince(Instant),
    Ended,
}

#[derive(Default)]
struct QueueState {
    next: LineBatch,
    /// The number of the last request, and that of the last one which the thread has taken.
    requested: u64,
    taken: u64,
    /// The size of all lines that are not written yet, those that the thread holds included.
    waiting_bytes: usize,
    /// The lines that found the queue full since the log was last healthy.
    dropped: u64,
    health: Health,
    activity: Activity,
    /// When the last batch that checked the file began.
    checked: Option<Instant>,
    /// A closing has waited in vain since the last batch that came to an end.
    has_outlasted_closing: bool,
    /// How many `AuditLog`s use this queue.
    users: usize,
}

pub(super) struct LineQueue {
    pub path: PathBuf,
    state: Mutex<QueueState>,
    /// Wakes the thread.
    work: Condvar,
    /// The number of the last request that the thread has dealt with, successfully or not.
    served: watch::Sender<u64>,
}

/// The side of the calls.
impl LineQueue {
    /// A queue with one user.
    pub(super) fn new(path: PathBuf) -> Self {
        let state = Mutex::new(QueueState { users: 1, ..QueueState::default() });
        Self { path, state, work: Condvar::new(), served: watch::Sender::new(0) }
    }

    /// Adds a user, unless the thread has ended.
    pub(super) fn join(&self) -> bool {
        let mut state = self.state.lock();
        let is_running = state.activity != Activity::Ended;
        state.users += usize::from(is_running);
        is_running
    }

    /// Takes a user away. After the last one, the thread writes what is left and ends.
    ///
    /// A host may exit without a shutdown, just after its unfinished calls were dropped and
    /// recorded. So a healthy log gets a moment to write those lines.
    pub(super) fn leave(&self) {
        let started = Instant::now();
        let mut state = self.state.lock();
        state.users -= 1;
        self.work.notify_one();
        while state.users == 0
            && state.waiting_bytes > 0
            && state.health == Health::Healthy
            && started.elapsed() < LEAVE_WITHIN
        {
            drop(state);
            std::thread::sleep(Duration::from_millis(1));
            state = self.state.lock();
        }
    }

    pub(super) fn push(&self, bytes: Vec<u8>, tally: &Arc<Tally>) {
        tally.unwritten.fetch_add(1, Ordering::Relaxed);
        let mut state = self.state.lock();
        if state.waiting_bytes < MAX_WAITING_BYTES {
            state.waiting_bytes += bytes.len();
            state.next.lines.push(WaitingLine { bytes, tally: tally.clone() });
            self.request(state);
            return;
        }
        state.dropped += 1;
        let is_first = state.dropped == 1;
        drop(state);
        if is_first {
            tracing::error!(path = ?self.path, "8 MiB of lines wait for the audit log, so further ones are lost");
        }
    }

    pub(super) fn reopen(&self) {
        let mut state = self.state.lock();
        state.next.reopen = true;
        state.checked = None;
        self.request(state);
    }

    pub(super) async fn written(&self) {
        let number = {
            let state = self.state.lock();
            if state.waiting_bytes == 0 || state.health != Health::Healthy {
                return;
            }
            state.requested
        };
        self.wait_for(number, STALLED_AFTER).await;
    }

    pub(super) async fn is_writable(&self) -> bool {
        let number = {
            let mut state = self.state.lock();
            let is_checked = state.checked.is_some_and(|checked| checked.elapsed() < CHECK_HOLDS_FOR);
            match state.health {
                Health::Stalled => return false,
                Health::Healthy if is_checked => return state.waiting_bytes < MAX_WAITING_BYTES,
                Health::Healthy | Health::Failing => state.next.check = true,
            }
            self.request(state)
        };
        self.wait_for(number, STALLED_AFTER).await && self.state.lock().health == Health::Healthy
    }

    pub(super) async fn close(&self, tally: &Tally) -> u64 {
        let number = {
            let mut state = self.state.lock();
            state.next.sync = true;
            let is_in_vain = state.has_outlasted_closing || state.activity == Activity::Ended;
            (!is_in_vain).then(|| self.request(state))
        };
        if let Some(number) = number
            && !self.wait_for(number, CLOSE_WITHIN).await
        {
            self.state.lock().has_outlasted_closing = true;
        }
        let lines_lost = tally.unwritten();
        if tally.reported.swap(lines_lost, Ordering::Relaxed) < lines_lost {
            tracing::error!(path = ?self.path, lines_lost, "the audit log is closed with lines missing");
        }
        lines_lost
    }

    /// Numbers what was just put into the next batch, and wakes the thread if it sleeps.
    fn request(&self, mut state: MutexGuard<'_, QueueState>) -> u64 {
        state.requested += 1;
        let number = state.requested;
        if state.activity == Activity::Asleep {
            state.activity = Activity::BetweenBatches;
            drop(state);
            self.work.notify_one();
        }
        number
    }

    /// Whether the thread dealt with this request in time.
    async fn wait_for(&self, number: u64, limit: Duration) -> bool {
        let mut served = self.served.subscribe();
        let reached = async { served.wait_for(|served| *served >= number).await.is_ok() };
        // The box keeps the timer out of the future of every call, with an audit log or without.
        if Box::pin(wait_for_thread(limit, reached)).await.is_some() {
            return true;
        }
        // A thread that is stuck in a system call cannot say so itself. Between two batches it is
        // not stuck, and nothing would come to take the verdict back.
        let state = self.state.lock();
        if matches!(state.activity, Activity::WorkingSince(_)) {
            self.set_unhealthy(state, Health::Stalled, "it has not taken its lines in time");
        }
        false
    }

    /// Only the change from a healthy log is logged.
    fn set_unhealthy(&self, mut state: MutexGuard<'_, QueueState>, health: Health, error: impl Display) {
        let was_healthy = replace(&mut state.health, health) == Health::Healthy;
        drop(state);
        if was_healthy {
            tracing::error!(path = ?self.path, %error, "cannot write the audit log, so writes are refused");
        }
    }
}

/// The side of the thread.
impl LineQueue {
    /// Sleeps until there is something to do. `None` once the queue has no user and no line left.
    pub(super) fn begin_batch(&self) -> Option<LineBatch> {
        let mut state = self.state.lock();
        while state.taken == state.requested {
            if state.users == 0 && state.waiting_bytes == 0 {
                state.activity = Activity::Ended;
                return None;
            }
            state.activity = Activity::Asleep;
            match state.health {
                Health::Healthy => self.work.wait(&mut state),
                Health::Failing => {
                    self.work.wait_for(&mut state, RETRY_EVERY);
                    break;
                }
                // The batch itself waits for the reader.
                Health::Stalled => break,
            }
        }
        let mut batch = take(&mut state.next);
        // Only a check can show that a log with no lines to write has recovered.
        batch.check |= state.health != Health::Healthy;
        state.taken = state.requested;
        state.activity = Activity::WorkingSince(Instant::now());
        Some(batch)
    }

    /// Notes how the batch went. The error `WouldBlock` means that a pipe is still full: the batch's
    /// requests then stay open, and the next batch goes on with them.
    pub(super) fn end_batch(&self, batch: &LineBatch, written_bytes: usize, result: io::Result<()>) {
        let mut state = self.state.lock();
        state.waiting_bytes -= written_bytes;
        if let Activity::WorkingSince(began) = replace(&mut state.activity, Activity::BetweenBatches)
            && batch.check
            && !state.next.reopen
        {
            state.checked = Some(began);
        }
        if result.as_ref().is_err_and(|error| error.kind() == io::ErrorKind::WouldBlock) {
            state.next.sync |= batch.sync;
            self.set_unhealthy(state, Health::Stalled, "its reader does not take the lines");
            return;
        }
        state.has_outlasted_closing = false;
        let number = state.taken;
        if let Err(error) = result {
            self.set_unhealthy(state, Health::Failing, error);
        } else {
            let was_healthy = replace(&mut state.health, Health::Healthy) == Health::Healthy;
            let lines_lost = take(&mut state.dropped);
            drop(state);
            if !was_healthy || lines_lost > 0 {
                tracing::warn!(path = ?self.path, lines_lost, "the audit log is written again");
            }
        }
        self.served.send_replace(number);
    }
}
