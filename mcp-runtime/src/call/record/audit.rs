//! The audit log: one JSON line a call.

use std::fs::File;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};

use serde::Serialize;
use serde_json::value::RawValue;

pub const VERSION: u32 = 1;

/// Lines wait in memory while the file cannot be written, up to this many bytes.
const MAX_BACKLOG: usize = 8 << 20;

#[derive(Serialize)]
pub struct Line<'a> {
    pub version: u32,
    /// When the call ended.
    pub time: jiff::Timestamp,
    pub deployment: &'a str,
    pub caller: Who<'a>,
    pub tool: &'a str,
    pub arguments: Option<&'a RawValue>,
    pub outcome: &'a str,
    pub code: Option<&'a str>,
    pub duration_ms: f64,
    pub reference: Option<String>,
}

#[derive(Serialize)]
pub struct Who<'a> {
    pub subject: &'a str,
    pub tenant: Option<&'a str>,
}

pub struct Audit {
    pub path: PathBuf,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    file: Option<File>,
    backlog: Vec<u8>,
    failing: bool,
    lost: u64,
}

impl Audit {
    pub fn open(path: &Path) -> Result<Self, String> {
        let file =
            open(path).map_err(|error| format!("cannot open the audit log {}: {error}", path.display()))?;
        Ok(Self { path: path.to_owned(), state: Mutex::new(State { file: Some(file), ..State::default() }) })
    }

    pub fn append(&self, line: &Line<'_>) {
        let mut bytes = serde_json::to_vec(line).unwrap_or_default();
        bytes.push(b'\n');
        let mut state = self.state();
        if state.backlog.len() < MAX_BACKLOG {
            state.backlog.extend(bytes);
        } else {
            state.lost += 1;
        }
        self.attempt(&mut state, |_| Ok(()));
    }

    /// Whether the line of a write that starts now can be expected to reach the file.
    pub fn is_writable(&self) -> bool {
        self.attempt(&mut self.state(), has_room)
    }

    /// After the file was rotated.
    pub fn reopen(&self) {
        let mut state = self.state();
        state.file = None;
        self.attempt(&mut state, |_| Ok(()));
    }

    pub fn flush(&self) {
        self.attempt(
            &mut self.state(),
            |file| if file.metadata()?.is_file() { file.sync_data() } else { Ok(()) },
        );
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Writes the backlog, and then does `more`. Only a change of health is logged.
    fn attempt(&self, state: &mut State, more: impl FnOnce(&mut File) -> io::Result<()>) -> bool {
        let result = state.write(&self.path).and_then(more);
        match (&result, std::mem::replace(&mut state.failing, result.is_err())) {
            (Err(error), false) => {
                tracing::error!(path = ?self.path, %error, "cannot write the audit log, so writes are refused");
            }
            (Ok(()), true) => {
                tracing::warn!(path = ?self.path, lines_lost = std::mem::take(&mut state.lost), "the audit log is written again");
            }
            _ => {}
        }
        result.is_ok()
    }
}

impl State {
    fn write(&mut self, path: &Path) -> io::Result<&mut File> {
        // Lines that go to a deleted file are lost without an error.
        #[cfg(unix)]
        self.file.take_if(|file| {
            file.metadata()
                .is_ok_and(|file| file.is_file() && std::os::unix::fs::MetadataExt::nlink(&file) == 0)
        });
        let file = match &mut self.file {
            Some(file) => file,
            closed => closed.insert(open(path)?),
        };
        // Not `write_all`, which on failure does not say how much is still to write.
        while !self.backlog.is_empty() {
            match file.write(&self.backlog)? {
                0 => return Err(io::ErrorKind::WriteZero.into()),
                written => drop(self.backlog.drain(..written)),
            }
        }
        Ok(file)
    }
}

fn open(path: &Path) -> io::Result<File> {
    let mut options = File::options();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    options.create(true).append(true).open(path)
}

fn has_room(file: &mut File) -> io::Result<()> {
    #[cfg(unix)]
    if file.metadata()?.is_file()
        && rustix::fs::fstatvfs(&*file).is_ok_and(|disk| disk.f_blocks > 0 && disk.f_bavail == 0)
    {
        return Err(io::ErrorKind::StorageFull.into());
    }
    // A device says here whether it takes anything.
    file.write(&[]).map(drop)
}
