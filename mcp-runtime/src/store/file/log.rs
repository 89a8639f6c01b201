//! Keeps the entries as a log: each change appends a row, and the key's earlier row is deleted soon after.
//!
//! Keys are hashes, so in a tree sorted by key each change would rewrite a page of its own. Appended rows share
//! their pages, which makes a commit about three times as fast, whatever the size of the file. In exchange each
//! process keeps an index of the rows in memory. Before it uses that, it reads the rows that are new to it.

use std::collections::{BTreeSet, HashMap};
use std::fs::Metadata;
use std::io::ErrorKind;
#[cfg(unix)]
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant, SystemTime};

use parking_lot::Mutex;
use redb::{Database, ReadableDatabase, ReadableTable, WriteTransaction};
use sha2::{Digest, Sha256};

use super::format::{self, ABOUT, FileError, ROWS, Row};
use crate::store::batch::{Batch, WriteSet};
use crate::store::change::{Entry, Millis, millis};
use crate::store::index::{Indexed, KeyIndex};
use crate::store::quota::{Bytes, size};

/// Outdated rows are deleted together, as they share pages: when there are this many, which is more than a
/// commit can add, or else after this time.
const DELETED_AT_ONCE: usize = 512;
const DELETE_EVERY: Duration = Duration::from_millis(100);

/// A commit lets go of the write lock just before it returns. If its thread is stopped in between, this is
/// how long the index can still pass for complete.
const COMPLETE_FOR: Duration = Duration::from_millis(5);

/// What this process has seen of the file. A file that it opens again must be the same one, and no older copy.
#[derive(Clone, Default)]
pub(super) struct Seen {
    pub secret: Arc<OnceLock<[u8; 32]>>,
    next_row: Arc<AtomicU64>,
}

pub(super) struct Log {
    pub database: Database,
    path: PathBuf,
    /// As the file was when it was opened.
    metadata: Metadata,
    seen: Seen,
    known: Mutex<KnownRows>,
}

/// It learns only of rows that are committed.
#[derive(Default)]
struct KnownRows {
    /// The number of each key's row.
    index: KeyIndex<[u8; 16], u64>,
    /// The first row that the index has not seen.
    next: u64,
    /// Rows that have expired or been replaced. They are deleted oldest first, so that no key's earlier row
    /// outlasts its later one.
    outdated: BTreeSet<u64>,
    last_deletion: Option<Instant>,
    /// Set while this process has the write lock, so that no row can come which the index lacks.
    complete_since: Option<Instant>,
}

impl Log {
    pub(super) fn open(path: &Path, seen: &Seen) -> Result<Self, FileError> {
        if !path.try_exists()? {
            if seen.secret.get().is_some() {
                return Err(FileError::Replaced);
            }
            format::create(path)?;
        }
        let metadata = path.metadata()?;
        let (database, kept) = format::open(path)?;
        if *seen.secret.get_or_init(|| kept) != kept {
            return Err(FileError::Replaced);
        }
        let log =
            Self { database, path: path.to_owned(), metadata, seen: seen.clone(), known: Mutex::default() };
        let next_row = seen.next_row.load(Ordering::Relaxed);
        // This builds the index without holding the write lock.
        log.read(&mut Batch::default())?;
        if log.known.lock().next < next_row { Err(FileError::Replaced) } else { Ok(log) }
    }

    pub(super) fn read(&self, batch: &mut Batch) -> Result<(), FileError> {
        // The snapshot is taken under the lock, so that it is never older than the index.
        let mut known = self.known.lock();
        let snapshot = self.database.begin_read()?;
        known.decide(&snapshot.open_table(ABOUT)?, &snapshot.open_table(ROWS)?, batch, 0)?;
        self.seen.next_row.fetch_max(known.next, Ordering::Relaxed);
        drop((known, snapshot));
        batch.answer_keys(|_| true);
        Ok(())
    }

    /// Spares a new idempotency key the trip to the reading thread, while writes keep the other one busy.
    pub(super) fn is_known_free(&self, key: &str) -> bool {
        let hash = hash(key);
        self.known.try_lock().is_some_and(|known| {
            known.complete_since.is_some_and(|since| since.elapsed() < COMPLETE_FOR)
                && known.index.get(&hash).is_none()
        })
    }

    pub(super) fn write(&self, transaction: WriteTransaction, batch: &mut Batch) -> Result<(), FileError> {
        let disk_room = self.disk_room()?;
        let about = transaction.open_table(ABOUT)?;
        let mut rows = transaction.open_table(ROWS)?;
        let mut known = self.known.lock();
        let writes = known.decide(&about, &rows, batch, disk_room)?;
        let entries = &writes.entries;
        if entries.is_empty() {
            batch.answer_unchanged(&writes);
            return Ok(());
        }
        let outdated = known.take_outdated();
        let mut next = known.next;
        known.complete_since = Some(Instant::now());
        drop(known);
        batch.answer_unchanged(&writes);
        batch.answer_counts();

        for number in outdated {
            rows.remove(number)?;
        }
        for (key, entry) in entries {
            rows.insert(next, &*Row::encode(key, entry))?;
            next += 1;
        }
        drop((about, rows));
        transaction.commit()?;
        self.known.lock().complete_since = None;
        self.seen.next_row.fetch_max(next, Ordering::Relaxed);
        drop(writes);
        batch.answer_keys(|_| true);
        Ok(())
    }

    /// How much the disk lets the entries take. redb can need twice their size.
    ///
    /// It fails if the path no longer leads to this file, as other processes would then not see its claims.
    fn disk_room(&self) -> Result<Bytes, FileError> {
        let now = match self.path.metadata() {
            Err(error) if error.kind() == ErrorKind::NotFound => return Err(FileError::Replaced),
            metadata => metadata?,
        };
        cfg_select! {
            unix => {
                if (now.dev(), now.ino()) != (self.metadata.dev(), self.metadata.ino()) {
                    return Err(FileError::Replaced);
                }
                // Some file systems have no size.
                let disk = rustix::fs::statvfs(&self.path).ok().filter(|disk| disk.f_blocks > 0);
                let free = disk.map_or(u64::MAX, |disk| disk.f_bavail.saturating_mul(disk.f_frsize));
                Ok((free.saturating_add(now.blocks() * 512) / 2).cast_signed())
            }
            _ => {
                let is_same = now.created().ok() == self.metadata.created().ok();
                if is_same { Ok(Bytes::MAX) } else { Err(FileError::Replaced) }
            }
        }
    }
}

impl KnownRows {
    fn decide(
        &mut self,
        about: &impl ReadableTable<&'static str, &'static [u8]>,
        rows: &impl ReadableTable<u64, &'static [u8]>,
        batch: &mut Batch,
        disk_room: Bytes,
    ) -> Result<WriteSet, FileError> {
        format::check_version(about)?;
        let now = millis(SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default());
        self.catch_up(rows, now)?;
        let mut held = HashMap::new();
        for key in batch.keys() {
            // A row is missing only if another process has found its key expired or removed.
            let Some(indexed) = self.index.get(&hash(key)) else { continue };
            let Some(bytes) = rows.get(indexed.value)? else { continue };
            let row = Row::decode(bytes.value())?;
            if row.key != key {
                return Err(FileError::Damaged("a row has changed".to_owned()));
            }
            held.insert(
                key.to_owned(),
                Entry { value: row.value.into(), expires: row.expires, owner: row.owner },
            );
        }
        Ok(batch.decide(&held, now, |capacity, owner| self.index.usage.quota(capacity.min(disk_room), owner)))
    }

    fn catch_up(
        &mut self,
        rows: &impl ReadableTable<u64, &'static [u8]>,
        now: Millis,
    ) -> Result<(), FileError> {
        let next = rows.last()?.map_or(0, |(number, _)| number.value().saturating_add(1));
        if next < self.next {
            return Err(FileError::Replaced);
        }
        for row in rows.range(self.next..next)? {
            let (number, bytes) = row?;
            let Row { expires, owner, key, value } = Row::decode(bytes.value())?;
            let indexed = Indexed { value: number.value(), expires, owner, size: size(key, value.len()) };
            self.outdated.extend(self.index.insert(hash(key), indexed).map(|earlier| earlier.value));
        }
        self.next = next;
        if let Some(expired) = self.index.sweep(now) {
            // Other processes delete them too, which keeps the list short in a process that only reads.
            while let Some(first) = self.outdated.first()
                && rows.get(first)?.is_none()
            {
                self.outdated.pop_first();
            }
            self.outdated.extend(expired);
        }
        Ok(())
    }

    /// The rows that this commit is to delete.
    fn take_outdated(&mut self) -> Vec<u64> {
        let is_recent = self.last_deletion.is_some_and(|deletion| deletion.elapsed() < DELETE_EVERY);
        if is_recent && self.outdated.len() < DELETED_AT_ONCE {
            return Vec::new();
        }
        self.last_deletion = Some(Instant::now());
        std::iter::from_fn(|| self.outdated.pop_first()).take(DELETED_AT_ONCE).collect()
    }
}

fn hash(key: &str) -> [u8; 16] {
    Sha256::digest(key).first_chunk().copied().unwrap_or_default()
}
