//! A deployment's API keys, kept in step with the key file.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant, SystemTime};

use jiff::Timestamp;

use super::{Denied, key_file};
use crate::api::caller::Caller;

/// How long a look at the file is trusted, which spares a busy server most system calls.
const LOOK_EVERY: Duration = Duration::from_millis(1);
const RETRY_EVERY: Duration = Duration::from_secs(1);

pub struct KeyRing {
    file: PathBuf,
    deployment: String,
    state: Mutex<State>,
}

struct State {
    next_look: Instant,
    stamp: Option<Stamp>,
    /// By hash. `None` while the file cannot be read: it may hold a revocation.
    holders: Option<Holders>,
}

type Holders = HashMap<String, (Caller, Option<Timestamp>)>;

/// The time of the last change, the size and the inode.
type Stamp = (SystemTime, u64, u64);

impl KeyRing {
    pub fn open(file: &Path, deployment: &str) -> Result<Self, String> {
        let (stamp, holders) = (stamp(file), load(file, deployment)?);
        if holders.is_empty() {
            tracing::warn!(deployment, "there is no API key yet; make one with `key new`");
        }
        let state = Mutex::new(State { next_look: Instant::now(), stamp, holders: Some(holders) });
        Ok(Self { file: file.to_owned(), deployment: deployment.to_owned(), state })
    }

    pub fn check(&self, key: &str) -> Result<Caller, Denied> {
        let hash = key_file::hash(key);
        let mut state = self.state.lock().unwrap_or_else(PoisonError::into_inner);
        self.refresh(&mut state);
        match state.holders.as_ref().ok_or(Denied::Unavailable)?.get(&hash) {
            Some((_, Some(expires))) if *expires <= Timestamp::now() => {
                Err(Denied::Invalid("the key has expired"))
            }
            Some((caller, _)) => Ok(caller.clone()),
            None => Err(Denied::Invalid("the key is unknown here, or was revoked")),
        }
    }

    fn refresh(&self, state: &mut State) {
        let now = Instant::now();
        if now < state.next_look {
            return;
        }
        let stamp = stamp(&self.file);
        if stamp != state.stamp || state.holders.is_none() {
            state.stamp = stamp;
            state.holders = load(&self.file, &self.deployment)
                .inspect_err(|error| tracing::error!(?error, "no API key is taken"))
                .ok();
        }
        state.next_look = now + if state.holders.is_some() { LOOK_EVERY } else { RETRY_EVERY };
    }
}

fn stamp(file: &Path) -> Option<Stamp> {
    let metadata = file.metadata().ok()?;
    #[cfg(unix)]
    let inode = std::os::unix::fs::MetadataExt::ino(&metadata);
    #[cfg(not(unix))]
    let inode = 0;
    Some((metadata.modified().ok()?, metadata.len(), inode))
}

fn load(file: &Path, deployment: &str) -> Result<Holders, String> {
    let own =
        key_file::read(file)?.into_iter().filter(|key| key.deployment == deployment && key.revoked.is_none());
    Ok(own
        .map(|key| {
            (key.sha256, (Caller::from_parts(key.subject, key.tenant, key.scopes, key.claims), key.expires))
        })
        .collect())
}
