//! The thread that writes an audit file.

use std::collections::VecDeque;
use std::io;
use std::path::Path;
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use super::file::LogFile;
use super::queue::{LineBatch, LineQueue, STALLED_AFTER, WaitingLine};
use crate::slow_io::{is_pipe, run_within};

/// A full pipe is tried again after a pause, which doubles from the first of these to the second.
const SHORTEST_PAUSE: Duration = Duration::from_micros(250);
const LONGEST_PAUSE: Duration = Duration::from_millis(20);

/// After a batch with several lines, the thread rests for this long for each of them, up to a limit.
const REST_PER_LINE: Duration = Duration::from_micros(50);
const LONGEST_REST: Duration = Duration::from_micros(500);

/// The queues of this process. Each path has one writer, so no line can land inside another one
/// that a pipe or a full disk took only in part.
static QUEUES: Mutex<Vec<Weak<LineQueue>>> = Mutex::new(Vec::new());

/// The queue for `path`, with one more user. Its thread is started if it has none.
pub(super) fn start_or_join(path: &Path) -> io::Result<Arc<LineQueue>> {
    let path = std::path::absolute(path)?;
    let file = open_first(&path)?;

    let mut queues = QUEUES.lock();
    queues.retain(|queue| queue.strong_count() > 0);
    if let Some(queue) =
        queues.iter().filter_map(Weak::upgrade).find(|queue| queue.path == path && queue.join())
    {
        // The thread may still hold a file that has been renamed since.
        queue.reopen();
        return Ok(queue);
    }
    let queue = Arc::new(LineQueue::new(path));
    if file.is_none() {
        queue.reopen();
    }
    let writer = AuditWriter { queue: queue.clone(), file, lines: VecDeque::new(), written_bytes: 0 };
    std::thread::Builder::new().name("mcp-audit".to_owned()).spawn(move || writer.run())?;
    queues.push(Arc::downgrade(&queue));
    Ok(queue)
}

/// `None` if the file is not ready, and the thread has to go on trying: it is a pipe that nobody
/// reads yet, or its file system is slow.
fn open_first(path: &Path) -> io::Result<Option<LogFile>> {
    let path = path.to_owned();
    let open = move || match LogFile::open(&path) {
        Err(error) if error.kind() != io::ErrorKind::PermissionDenied && is_pipe(&path) => Ok(None),
        opened => opened.map(Some),
    };
    run_within(STALLED_AFTER, open).unwrap_or(Ok(None))
}

struct AuditWriter {
    queue: Arc<LineQueue>,
    /// `None` while it cannot be opened.
    file: Option<LogFile>,
    /// The lines that were taken from the queue and are not wholly written, oldest first.
    lines: VecDeque<WaitingLine>,
    /// The size of the lines that this batch has written.
    written_bytes: usize,
}

impl AuditWriter {
    fn run(mut self) {
        while let Some(mut batch) = self.queue.begin_batch() {
            let new_lines = u32::try_from(batch.lines.len()).unwrap_or(u32::MAX);
            self.lines.extend(batch.lines.drain(..));
            let written = self.write(&batch);
            // What did reach the file is synced even if the rest could not be written.
            let synced = self.file.as_ref().filter(|_| batch.sync).map_or(Ok(()), LogFile::sync);
            self.queue.end_batch(&batch, std::mem::take(&mut self.written_bytes), written.and(synced));
            // Waking this thread costs more than writing a line. Several lines mean that calls
            // overlap, so the next ones are left to gather. A lone caller is never kept waiting.
            if new_lines > 1 {
                std::thread::sleep(LONGEST_REST.min(REST_PER_LINE * new_lines));
            }
        }
        if let Some(Err(error)) = self.file.as_ref().map(LogFile::sync) {
            tracing::error!(path = ?self.queue.path, %error, "cannot sync the audit log");
        }
    }

    /// Writes all the lines. Gives up on a full pipe after a while, so that a request to reopen is seen.
    fn write(&mut self, batch: &LineBatch) -> io::Result<()> {
        let path = &self.queue.path;
        self.file.take_if(|file| file.is_gone_from(path) || (batch.reopen && !file.is_at(path)));
        let file = match &mut self.file {
            Some(file) => file,
            closed => closed.insert(LogFile::open(path)?),
        };
        let started = Instant::now();
        let mut pause = SHORTEST_PAUSE;
        while !self.lines.is_empty() {
            match file.write(self.lines.iter().map(|line| line.bytes.as_slice())) {
                Ok(whole_lines) => {
                    for line in self.lines.drain(..whole_lines) {
                        self.written_bytes += line.bytes.len();
                        line.count_as_written();
                    }
                    pause = SHORTEST_PAUSE;
                }
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                Err(error)
                    if error.kind() == io::ErrorKind::WouldBlock && started.elapsed() < STALLED_AFTER =>
                {
                    std::thread::sleep(pause);
                    pause = LONGEST_PAUSE.min(pause * 2);
                }
                Err(error) => return Err(error),
            }
        }
        if batch.check { file.check_room() } else { Ok(()) }
    }
}
