//! A deployment's API keys, kept in step with the key file.
//!
//! A revocation must hold at once, so a key is judged only by a look at the file that began at most
//! a millisecond before its request. A thread of the ring's own does the looking. On a busy server
//! it is asked early enough that most requests find a fresh look, and wait for nothing.

use std::collections::HashMap;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, mpsc};
use std::time::{Duration, Instant, SystemTime};

use jiff::Timestamp;
use tokio::sync::watch;

use super::key_file;
use crate::api::caller::Caller;
use crate::slow_io::{is_pipe, run_within, wait_for_thread};

/// How long a look at the file is trusted, which spares a busy server most system calls.
const LOOK_HOLDS_FOR: Duration = Duration::from_millis(1);
/// From this age of the last look, a request asks for the next one.
const LOOK_AGAIN_AFTER: Duration = Duration::from_micros(750);
/// How long a request waits for a look.
const LOOK_WITHIN: Duration = Duration::from_secs(2);
/// How long a start or a reload waits for the file.
const OPEN_WITHIN: Duration = Duration::from_secs(5);
/// How often a file that could not be read is read again, though it has not changed.
const RETRY_EVERY: Duration = Duration::from_secs(1);

/// Why a key does not identify a caller.
#[derive(Debug, PartialEq, Eq)]
pub(super) enum KeyRefusal {
    Unknown,
    Expired,
    Revoked,
    /// The file cannot be read, or not in time. It may hold a revocation, so no key is taken.
    Unreadable,
}

/// The keys of one deployment. Its thread ends when it is dropped.
pub(super) struct KeyRing {
    /// Asks the thread for a look. It holds one request, which stands for all that come meanwhile.
    ask: mpsc::SyncSender<()>,
    latest: watch::Receiver<Snapshot>,
    /// Whether the log already says that the file does not answer.
    is_stalled: AtomicBool,
}

/// What one look at the file found.
struct Snapshot {
    began: Instant,
    /// `None` if the file could not be read.
    holders: Option<Arc<KeyOwners>>,
}

/// The holders of the deployment's keys, by the hash of the key.
type KeyOwners = HashMap<String, KeyOwner>;

struct KeyOwner {
    caller: Caller,
    expires: Option<Timestamp>,
    is_revoked: bool,
}

impl KeyRing {
    /// Reads the file for the first time, and fails if it cannot be read.
    pub(super) fn open(file: &Path, deployment: &str) -> Result<Self, String> {
        let failed = |error: io::Error| format!("cannot read the key file {}: {error}", file.display());
        let began = Instant::now();
        let path = file.to_owned();
        let name = deployment.to_owned();
        let mut reader =
            run_within(OPEN_WITHIN, move || KeyFileReader::open(path, name)).map_err(failed)??;
        let holders = reader.holders.clone();
        if holders.iter().flat_map(|holders| holders.values()).all(|holder| holder.is_revoked) {
            tracing::warn!(deployment, "there is no API key yet; make one with `key new`");
        }
        Self::start(Snapshot { began, holders }, move || reader.look()).map_err(failed)
    }

    /// Starts the thread, which calls `look` whenever it is asked to.
    fn start(
        first: Snapshot,
        mut look: impl FnMut() -> Option<Arc<KeyOwners>> + Send + 'static,
    ) -> io::Result<Self> {
        let (ask, asked) = mpsc::sync_channel(1);
        let (publish, latest) = watch::channel(first);
        std::thread::Builder::new().name("mcp-keys".to_owned()).spawn(move || {
            for () in asked {
                let began = Instant::now();
                publish.send_replace(Snapshot { began, holders: look() });
            }
        })?;
        Ok(Self { ask, latest, is_stalled: AtomicBool::new(false) })
    }

    pub(super) async fn check(&self, key: &str) -> Result<Caller, KeyRefusal> {
        self.check_hash(&key_file::hash(key)).await
    }

    pub(super) async fn check_hash(&self, hash: &str) -> Result<Caller, KeyRefusal> {
        let arrived = Instant::now();
        let age = arrived.saturating_duration_since(self.latest.borrow().began);
        if age > LOOK_AGAIN_AFTER {
            self.ask.try_send(()).ok();
        }
        if age > LOOK_HOLDS_FOR {
            Box::pin(self.wait_for_look(arrived)).await?;
        }
        let look = self.latest.borrow();
        let holders = look.holders.as_ref().ok_or(KeyRefusal::Unreadable)?;
        match holders.get(hash) {
            None => Err(KeyRefusal::Unknown),
            Some(KeyOwner { is_revoked: true, .. }) => Err(KeyRefusal::Revoked),
            Some(KeyOwner { expires: Some(end), .. }) if *end <= Timestamp::now() => Err(KeyRefusal::Expired),
            Some(holder) => Ok(holder.caller.clone()),
        }
    }

    /// Waits for a look that is fresh enough for a request which came at `arrived`.
    async fn wait_for_look(&self, arrived: Instant) -> Result<(), KeyRefusal> {
        let mut latest = self.latest.clone();
        let fresh = async { latest.wait_for(|look| look.began + LOOK_HOLDS_FOR >= arrived).await.is_ok() };
        let has_come = wait_for_thread(LOOK_WITHIN, fresh).await == Some(true);
        let was_stalled = self.is_stalled.swap(!has_come, Ordering::Relaxed);
        if has_come {
            return Ok(());
        }
        if !was_stalled {
            tracing::error!("the key file was not read within 2 seconds, so no API key is taken");
        }
        Err(KeyRefusal::Unreadable)
    }
}

/// Reads the key file again when it has changed. Every function of it can block.
struct KeyFileReader {
    file: PathBuf,
    deployment: String,
    /// The file's stamp, taken just before `holders` were read.
    stamp: Option<Stamp>,
    read_at: Instant,
    holders: Option<Arc<KeyOwners>>,
}

impl KeyFileReader {
    fn open(file: PathBuf, deployment: String) -> Result<Self, String> {
        let stamp = Stamp::of(&file);
        let holders = Some(load(&file, &deployment)?);
        Ok(Self { file, deployment, stamp, read_at: Instant::now(), holders })
    }

    fn look(&mut self) -> Option<Arc<KeyOwners>> {
        let stamp = Stamp::of(&self.file);
        if stamp != self.stamp || (self.holders.is_none() && self.read_at.elapsed() >= RETRY_EVERY) {
            self.stamp = stamp;
            self.holders = load(&self.file, &self.deployment)
                .inspect_err(|error| tracing::error!(?error, "no API key is taken"))
                .ok();
            self.read_at = Instant::now();
        }
        self.holders.clone()
    }
}

/// What tells one version of a file from the next, without reading it.
#[derive(PartialEq, Eq)]
struct Stamp {
    modified: SystemTime,
    size: u64,
    inode: u64,
}

impl Stamp {
    fn of(file: &Path) -> Option<Self> {
        let metadata = file.metadata().ok()?;
        #[cfg(unix)]
        let inode = std::os::unix::fs::MetadataExt::ino(&metadata);
        #[cfg(not(unix))]
        let inode = 0;
        Some(Self { modified: metadata.modified().ok()?, size: metadata.len(), inode })
    }
}

fn load(file: &Path, deployment: &str) -> Result<Arc<KeyOwners>, String> {
    // The thread would wait for the pipe's writer even after a proper file has taken its place.
    if is_pipe(file) {
        return Err(format!("cannot read the key file {}: it is a pipe", file.display()));
    }
    let mut holders = KeyOwners::new();
    for key in key_file::read(file)?.into_iter().filter(|key| key.deployment == deployment) {
        let is_revoked = key.revoked.is_some();
        // A key that is listed twice, revoked once and issued again, is valid in either order.
        if !(is_revoked && holders.contains_key(&key.sha256)) {
            let caller = Caller::from_parts(key.subject, key.tenant, key.scopes, key.claims);
            let caller = if key.person { caller.into_person() } else { caller };
            holders.insert(key.sha256, KeyOwner { caller, expires: key.expires, is_revoked });
        }
    }
    Ok(Arc::new(holders))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn no_key_is_taken_while_the_file_does_not_answer() {
        let holder = KeyOwner { caller: Caller::new("bot"), expires: None, is_revoked: false };
        let holders = Some(Arc::new(KeyOwners::from([(key_file::hash("key"), holder)])));
        let first =
            Snapshot { began: Instant::now().checked_sub(LOOK_WITHIN).unwrap(), holders: holders.clone() };
        let (outage, end_of_outage) = mpsc::channel::<()>();
        let ring = KeyRing::start(first, move || {
            end_of_outage.recv().ok();
            holders.clone()
        })
        .unwrap();

        // Both wait on this test's only thread, so neither can be blocking it.
        let (one, other) = tokio::join!(ring.check("key"), ring.check("wrong"));
        assert_eq!((one, other), (Err(KeyRefusal::Unreadable), Err(KeyRefusal::Unreadable)));
        drop(outage);
        assert_eq!(ring.check("key").await, Ok(Caller::new("bot")));
    }
}
