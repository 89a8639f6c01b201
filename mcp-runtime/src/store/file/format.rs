//! What the store's file holds, and how it is made and opened.
//!
//! | Table | Key | Value |
//! |---|---|---|
//! | `about` | `format` | The format version, as decimal digits |
//! | | `secret` | 32 random bytes |
//! | `rows` | The row's number | Its expiry in milliseconds since 1970, its owner, the length of its key, the key, the value |
//!
//! Numbers in a value have eight bytes, big-endian. Of a key's rows the last one counts. A commit that deletes rows
//! also appends one, so no number is used twice.

use std::fmt::{self, Display};
use std::io;
use std::path::Path;

use redb::{ConcurrencyMode, Database, ReadableDatabase, ReadableTable, TableDefinition};

use crate::store::account::Account;
use crate::store::change::{Entry, Millis};

const VERSION: &str = "1";

pub(super) const ABOUT: TableDefinition<'_, &str, &[u8]> = TableDefinition::new("about");
pub(super) const ROWS: TableDefinition<'_, u64, &[u8]> = TableDefinition::new("rows");

/// redb's own default is 1 GiB.
const CACHE_BYTES: usize = 8 << 20;

/// Each completes "the store's file".
pub(super) enum FileError {
    CannotCreate(io::Error),
    Damaged(String),
    OtherFormat(String),
    Replaced,
    Unusable(String),
}

impl Display for FileError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::CannotCreate(error) => write!(
                f,
                "cannot be created: {error}; set `store.file` to a path in a folder that can be written and has room"
            ),
            Self::Damaged(how) => write!(
                f,
                "is damaged, or is no store: {how}; to start anew and forget its keys and approvals, move it away and restart"
            ),
            Self::OtherFormat(version) => write!(
                f,
                "has format version {version:?}, and this program knows only {VERSION}; run the newer release that wrote it"
            ),
            Self::Replaced => {
                f.write_str("was removed or replaced while it was in use; put it back, or restart")
            }
            Self::Unusable(cause) => write!(f, "cannot be used: {cause}"),
        }
    }
}

impl<E: Into<redb::Error>> From<E> for FileError {
    fn from(error: E) -> Self {
        use redb::Error::{Corrupted, Io, TableDoesNotExist, TableTypeMismatch};
        match error.into() {
            Io(error)
                if matches!(error.kind(), io::ErrorKind::InvalidData | io::ErrorKind::UnexpectedEof) =>
            {
                Self::Damaged(error.to_string())
            }
            error @ (Corrupted(_) | TableDoesNotExist(_) | TableTypeMismatch(_)) => {
                Self::Damaged(error.to_string())
            }
            error => Self::Unusable(error.to_string()),
        }
    }
}

fn builder() -> redb::Builder {
    let mut builder = Database::builder();
    builder.set_concurrency_mode(ConcurrencyMode::MultiWriter).set_cache_size(CACHE_BYTES);
    builder
}

/// Makes the file under another name, and then moves it into place. So a file at `path` was once whole, and one
/// that is empty or cut short has lost something.
pub(super) fn create(path: &Path) -> Result<(), FileError> {
    let folder = path.parent().unwrap_or(path);
    // It gets mode 0600.
    let draft =
        tempfile::Builder::new().prefix(".mcp-store").tempfile_in(folder).map_err(FileError::CannotCreate)?;
    let mut secret = [0; 32];
    getrandom::fill(&mut secret).map_err(io::Error::other)?;
    let database = builder().create(draft.path())?;
    let transaction = database.begin_write()?;
    transaction.open_table(ROWS)?;
    for (name, value) in [("format", VERSION.as_bytes()), ("secret", &secret)] {
        transaction.open_table(ABOUT)?.insert(name, value)?;
    }
    transaction.commit()?;
    database.close()?;
    match draft.persist_noclobber(path) {
        Err(failed) if failed.error.kind() != io::ErrorKind::AlreadyExists => {
            Err(FileError::CannotCreate(failed.error))
        }
        // Either this process or another has put a file there, whose name must outlast a power cut too.
        _ if cfg!(unix) => Ok(std::fs::File::open(folder)?.sync_all()?),
        _ => Ok(()),
    }
}

/// Checks every page's checksum. Gives the file and its secret.
pub(super) fn open(path: &Path) -> Result<(Database, [u8; 32]), FileError> {
    // A reader checks without the write lock, which other processes need. But it cannot finish what a crash has left.
    let needs_repair = match builder().set_check_integrity_on_open(true).open_read_only(path) {
        Ok(checked) => {
            check_version(&checked.begin_read()?.open_table(ABOUT)?)?;
            false
        }
        Err(_) => true,
    };
    let database = builder().set_check_integrity_on_open(needs_repair).open(path)?;
    let about = database.begin_read()?.open_table(ABOUT)?;
    check_version(&about)?;
    let secret = about.get("secret")?.and_then(|secret| secret.value().try_into().ok());
    Ok((database, secret.ok_or_else(|| FileError::Damaged("it has no secret".to_owned()))?))
}

/// A newer release can change the format while this one has the file open.
pub(super) fn check_version(
    about: &impl ReadableTable<&'static str, &'static [u8]>,
) -> Result<(), FileError> {
    match about.get("format")? {
        Some(version) if version.value() == VERSION.as_bytes() => Ok(()),
        Some(version) => Err(FileError::OtherFormat(String::from_utf8_lossy(version.value()).into_owned())),
        None => Err(FileError::Damaged("it has no format version".to_owned())),
    }
}

pub(super) struct Row<'a> {
    pub expires: Millis,
    pub owner: Account,
    pub key: &'a str,
    pub value: &'a str,
}

impl<'a> Row<'a> {
    pub(super) fn encode(key: &str, entry: &Entry) -> Vec<u8> {
        let numbers =
            [entry.expires.to_be_bytes(), entry.owner.0.to_be_bytes(), (key.len() as u64).to_be_bytes()];
        [numbers.as_flattened(), key.as_bytes(), entry.value.as_bytes()].concat()
    }

    pub(super) fn decode(bytes: &'a [u8]) -> Result<Self, FileError> {
        let row = || {
            let (expires, rest) = bytes.split_first_chunk()?;
            let (owner, rest) = rest.split_first_chunk()?;
            let (key_length, rest) = rest.split_first_chunk()?;
            let key_length = u64::from_be_bytes(*key_length).try_into().ok()?;
            let (key, value) = str::from_utf8(rest).ok()?.split_at_checked(key_length)?;
            Some(Self {
                expires: u64::from_be_bytes(*expires),
                owner: Account(i64::from_be_bytes(*owner)),
                key,
                value,
            })
        };
        row().ok_or_else(|| FileError::Damaged("a row cannot be read".to_owned()))
    }
}
