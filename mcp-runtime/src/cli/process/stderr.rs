//! Standard error, for the log, for `say` and for the messages of panics.
//!
//! Stderr is often a pipe, and a write to a pipe waits for as long as its reader pauses. A command
//! that only prints may wait with it. One that serves tools must not, so it has [`start_queue`] called.
//! From then on messages go into a bounded queue, which a thread of its own writes out in order.
//! What does not fit is dropped, and a line in its place says how much.

use std::io::{self, Write};
use std::mem::take;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use parking_lot::{Condvar, Mutex};

use crate::text::count;

/// A message is dropped if this many bytes wait already. The thread can hold as many again.
const MAX_WAITING_BYTES: usize = 1 << 20;
const FLUSH_WITHIN: Duration = Duration::from_secs(1);
/// A reader that leaves a message waiting for this long has fallen behind.
const BEHIND_AFTER: Duration = Duration::from_millis(100);

static QUEUE: OnceLock<Arc<MessageQueue>> = OnceLock::new();
/// Set by [`flush`]. The application may still log on its way out, with no further flush to come.
static IS_EXITING: AtomicBool = AtomicBool::new(false);

/// Sends all later messages through the queue. Gives false if the process has a queue already.
pub(super) fn start_queue() -> io::Result<bool> {
    IS_EXITING.store(false, Ordering::Relaxed);
    Ok(QUEUE.get().is_none() && QUEUE.set(MessageQueue::start(io::stderr())?).is_ok())
}

/// Writes one message, which ends with a line break. A closed stderr is no failure.
pub(crate) fn write(message: &[u8]) {
    match QUEUE.get() {
        Some(queue) => queue.push(message),
        None => drop(io::stderr().write_all(message)),
    }
    if IS_EXITING.load(Ordering::Relaxed) {
        catch_up();
    }
}

/// Blocks until everything is written, for at most a second. Call it just before the process exits.
pub(crate) fn flush() {
    IS_EXITING.store(true, Ordering::Relaxed);
    if let Some(queue) = QUEUE.get() {
        queue.wait_until_empty(FLUSH_WITHIN);
    }
}

/// Gives a reader that keeps up a moment to take everything. Returns at once if it has fallen behind.
pub(crate) fn catch_up() {
    if let Some(queue) = QUEUE.get() {
        queue.wait_until_empty(BEHIND_AFTER.saturating_sub(queue.backlog_age()));
    }
}

/// Gives [`write()`] to the `tracing` subscriber, which writes each event in one piece.
pub(crate) struct LogWriter;

impl Write for LogWriter {
    fn write(&mut self, message: &[u8]) -> io::Result<usize> {
        write(message);
        Ok(message.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

#[derive(Default)]
struct MessageQueue {
    state: Mutex<Backlog>,
    has_messages: Condvar,
    is_empty: Condvar,
}

#[derive(Default)]
struct Backlog {
    messages: Vec<Vec<u8>>,
    bytes: usize,
    /// The lines that were dropped, all of which came after `messages`.
    dropped_lines: usize,
    /// When the thread last had nothing to write. `None` while that is so.
    since: Option<Instant>,
}

impl MessageQueue {
    /// Starts the thread, which runs for as long as the process does.
    fn start(mut output: impl Write + Send + 'static) -> io::Result<Arc<Self>> {
        let queue = Arc::new(Self::default());
        let shared = queue.clone();
        std::thread::Builder::new().name("mcp-stderr".to_owned()).spawn(move || {
            loop {
                for message in shared.take_messages() {
                    write_patiently(&mut output, &message);
                }
            }
        })?;
        Ok(queue)
    }

    fn push(&self, message: &[u8]) {
        let mut backlog = self.state.lock();
        if backlog.bytes >= MAX_WAITING_BYTES {
            backlog.dropped_lines += memchr::memchr_iter(b'\n', message).count();
            return;
        }
        backlog.bytes += message.len();
        backlog.messages.push(message.to_owned());
        if backlog.since.is_none() {
            backlog.since = Some(Instant::now());
            self.has_messages.notify_one();
        }
    }

    /// Sleeps until there are messages, and takes them all.
    fn take_messages(&self) -> Vec<Vec<u8>> {
        let mut backlog = self.state.lock();
        while backlog.messages.is_empty() {
            backlog.since = None;
            self.is_empty.notify_all();
            self.has_messages.wait(&mut backlog);
        }
        backlog.bytes = 0;
        let mut messages = take(&mut backlog.messages);
        if backlog.dropped_lines > 0 {
            let lines = count(take(&mut backlog.dropped_lines), "line");
            messages
                .push(format!("warning: dropped {lines} here, because stderr was not read in time\n").into());
        }
        messages
    }

    fn backlog_age(&self) -> Duration {
        self.state.lock().since.map_or(Duration::ZERO, |since| since.elapsed())
    }

    fn wait_until_empty(&self, limit: Duration) {
        self.is_empty.wait_while_for(&mut self.state.lock(), |backlog| backlog.since.is_some(), limit);
    }
}

/// As `write_all`, but it also waits for a full pipe that the parent process has made non-blocking.
fn write_patiently(output: &mut impl Write, mut message: &[u8]) {
    while !message.is_empty() {
        match output.write(message) {
            Err(error) if matches!(error.kind(), io::ErrorKind::WouldBlock | io::ErrorKind::Interrupted) => {
                std::thread::sleep(Duration::from_millis(5));
            }
            // Stderr is closed, so there is nobody left to tell.
            Ok(0) | Err(_) => return,
            Ok(written) => message = &message[written..],
        }
    }
}

#[cfg(test)]
mod tests {
    use std::io::{BufRead, BufReader};

    use super::*;

    #[test]
    fn lines_keep_their_order_and_those_that_are_dropped_are_counted_in_their_place() {
        const LINES: usize = 5000;
        let (reader, writer) = io::pipe().unwrap();
        let queue = MessageQueue::start(writer).unwrap();
        (0..LINES).for_each(|number| queue.push(format!("{number:1000}\n").as_bytes()));

        let mut lines = BufReader::new(reader).lines().map(Result::unwrap);
        let mut next = 0;
        let mut dropped = 0;
        while next < LINES {
            let line = lines.next().unwrap();
            if let Some(notice) = line.strip_prefix("warning: dropped ") {
                let number: usize = notice.split(' ').next().unwrap().parse().unwrap();
                (next, dropped) = (next + number, dropped + number);
            } else {
                assert_eq!(line.trim(), next.to_string());
                next += 1;
            }
        }
        assert!(next == LINES && dropped > 0);
        queue.push(b"afterwards\n");
        assert_eq!(lines.next().unwrap(), "afterwards");
    }
}
