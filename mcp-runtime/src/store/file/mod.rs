//! The store of one machine: a redb file, which several processes can have open at once.
//!
//! Two threads serve all deployments of a process that use one file. One answers reads from a snapshot. The other
//! takes the file's write lock, and makes a batch of changes in one commit.
//! `format.rs` makes and opens the file, and `log.rs` finds and writes the entries in it.

mod format;
mod log;

use std::collections::HashMap;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock, Weak};
use std::time::{Duration, Instant};
use std::{io, thread};

use parking_lot::Mutex;
use redb::{Database, TransactionError, WriteTransaction};

use self::format::FileError;
use self::log::{Log, Seen};
use super::batch::{self, Batch, Queue, TIMEOUT, Workers};

/// Opening reads the whole file, so after a failure it is not tried again at once.
const REOPEN_AFTER: Duration = Duration::from_secs(1);

/// The write lock has no queue, so a busy writer would keep it for ever. It steps aside after each turn, for
/// long enough that a process which waits tries once.
const TURN: Duration = Duration::from_millis(50);
const TRY_LOCK_EVERY: Duration = Duration::from_micros(200);

/// The workers of the file at `path`. They open it at their first request, and end with the last deployment.
pub(super) fn workers(path: &Path) -> io::Result<Arc<Workers>> {
    static RUNNING: LazyLock<Mutex<HashMap<PathBuf, Weak<Workers>>>> = LazyLock::new(Mutex::default);
    let mut running = RUNNING.lock();
    running.retain(|_, workers| workers.strong_count() > 0);
    if let Some(workers) = running.get(path).and_then(Weak::upgrade) {
        return Ok(workers);
    }
    let workers = Arc::new(start_workers(path)?);
    running.insert(path.to_owned(), Arc::downgrade(&workers));
    Ok(workers)
}

/// A second set of workers is to the file what another process is.
pub(super) fn start_workers(path: &Path) -> io::Result<Workers> {
    let file = Arc::new(SharedFile { path: path.to_owned(), seen: Seen::default(), state: Mutex::default() });
    let reads = file.spawn(Log::read)?;
    let mut turn_began = Instant::now();
    let changes = file.spawn(move |log, batch| {
        let Some(transaction) = begin_write(&log.database) else {
            batch.fail("another process does not let go of the store's file");
            return Ok(());
        };
        log.write(transaction?, batch)?;
        if turn_began.elapsed() > TURN {
            thread::sleep(2 * TRY_LOCK_EVERY);
            turn_began = Instant::now();
        }
        Ok(())
    })?;
    let secret = file.seen.secret.clone();
    let is_known_free = move |key: &str| {
        let log = file
            .state
            .try_lock()
            .and_then(|state| if let State::Open(log) = &*state { Some(log.clone()) } else { None });
        log.is_some_and(|log| log.is_known_free(key))
    };
    Ok(Workers { reads, counts: changes.clone(), changes, secret, is_known_free: Box::new(is_known_free) })
}

/// `None` if the lock does not come free in time.
fn begin_write(database: &Database) -> Option<Result<WriteTransaction, TransactionError>> {
    let started = Instant::now();
    while started.elapsed() < TIMEOUT.saturating_sub(Duration::from_secs(1)) {
        match database.try_begin_write() {
            Err(TransactionError::WouldBlock) => thread::sleep(TRY_LOCK_EVERY),
            begun => return Some(begun),
        }
    }
    None
}

struct SharedFile {
    path: PathBuf,
    seen: Seen,
    state: Mutex<State>,
}

#[derive(Default)]
enum State {
    #[default]
    Closed,
    Open(Arc<Log>),
    /// With the time and the cause.
    Failed(Instant, String),
}

impl SharedFile {
    fn spawn(
        self: &Arc<Self>,
        serve: impl FnMut(&Log, &mut Batch) -> Result<(), FileError> + Send + 'static,
    ) -> io::Result<tokio::sync::mpsc::Sender<batch::StoreRequest>> {
        let (requests, queue) = batch::queue();
        let file = self.clone();
        thread::Builder::new().name("mcp-store".to_owned()).spawn(move || file.work(queue, serve))?;
        Ok(requests)
    }

    fn work(&self, mut queue: Queue, mut serve: impl FnMut(&Log, &mut Batch) -> Result<(), FileError>) {
        let mut batch = Batch::default();
        while let Some(first) = queue.blocking_recv() {
            let log = self.open();
            batch.fill(Some(first), &mut queue);
            match log.map(|log| caught(|| serve(&log, &mut batch))) {
                Ok(Ok(())) => {}
                // After an error, redb serves nothing until the file is opened again.
                Ok(Err(error)) => batch.fail(&self.note_failure(&mut self.state.lock(), &error)),
                Err(cause) => batch.fail(&cause),
            }
        }
    }

    fn open(&self) -> Result<Arc<Log>, String> {
        let mut state = self.state.lock();
        match &*state {
            State::Open(log) => return Ok(log.clone()),
            State::Failed(since, cause) if since.elapsed() < REOPEN_AFTER => return Err(cause.clone()),
            State::Closed | State::Failed(..) => {}
        }
        let log = caught(|| Log::open(&self.path, &self.seen));
        let log = Arc::new(log.map_err(|error| self.note_failure(&mut state, &error))?);
        *state = State::Open(log.clone());
        Ok(log)
    }

    fn note_failure(&self, state: &mut State, error: &FileError) -> String {
        let cause = format!("the store's file {} {error}", self.path.display());
        *state = State::Failed(Instant::now(), cause.clone());
        cause
    }
}

/// redb checks a file when it opens it, and can panic at damage that comes later.
fn caught<T>(work: impl FnOnce() -> Result<T, FileError>) -> Result<T, FileError> {
    catch_unwind(AssertUnwindSafe(work))
        .unwrap_or_else(|_| Err(FileError::Damaged("a page makes no sense".to_owned())))
}
