//! The API key file. It holds hashes, never keys.

use std::io;
use std::path::Path;

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::schema::Map;
use crate::text_file::{parse_versioned, read_text};

/// Starts every key, so that secret scanners and this server know one.
pub(crate) const PREFIX: &str = "mcp_";
const VERSION: u64 = 1;
const MAX_FILE_MIB: u64 = 64;

#[derive(Serialize, Deserialize)]
struct KeyFile {
    version: u64,
    keys: Vec<KeyEntry>,
}

/// Unknown members are refused: a misspelt `expires` would make a key last for ever.
#[derive(Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct KeyEntry {
    pub id: String,
    pub deployment: String,
    /// Of the whole key, in base64url.
    pub sha256: String,
    pub subject: String,
    pub tenant: Option<String>,
    pub scopes: Vec<String>,
    pub claims: Map,
    pub created: Timestamp,
    pub expires: Option<Timestamp>,
    pub revoked: Option<Timestamp>,
    /// A person's key signs in on the pages, and calls no tool.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub person: bool,
}

/// A key has 256 random bits, so a fast hash is as good as a slow one.
pub(crate) fn hash(key: &str) -> String {
    URL_SAFE_NO_PAD.encode(Sha256::digest(key))
}

/// A new id, and the key that starts with it.
pub(crate) fn generate() -> io::Result<(String, String)> {
    let mut secret = [0; 32];
    getrandom::fill(&mut secret)?;
    let id = format!("{:012x}", getrandom::u64()? >> 16);
    let key = format!("{PREFIX}{id}_{}", URL_SAFE_NO_PAD.encode(secret));
    Ok((id, key))
}

/// A file that is not there, or is empty, has no keys.
pub(crate) fn read(path: &Path) -> Result<Vec<KeyEntry>, String> {
    let parse = || match read_text(path, MAX_FILE_MIB)? {
        text if text.trim().is_empty() => Ok(Vec::new()),
        text => parse_versioned(&text, VERSION).map(|file: KeyFile| file.keys),
    };
    match parse() {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(Vec::new()),
        read => read.map_err(|error| format!("cannot read the key file {}: {error}", path.display())),
    }
}

/// Changes the file under a lock, and replaces it in one step.
#[cfg(feature = "cli")]
pub(crate) fn edit(path: &Path, change: impl FnOnce(&mut Vec<KeyEntry>)) -> Result<(), String> {
    use std::fs::File;

    // Every link to the file must lead to the same lock.
    let path = path.canonicalize().unwrap_or_else(|_| path.to_owned());
    let folder = path.parent().unwrap_or(Path::new("."));
    let failed = |error: io::Error| format!("cannot write the key file {}: {error}", path.display());
    std::fs::create_dir_all(folder).map_err(failed)?;
    // Beside the file, whose own inode changes with every edit.
    // Reading is enough to lock it, and all that is allowed if another user made it.
    let lock = path.with_added_extension("lock");
    let lock = File::create(&lock).or_else(|error| File::open(&lock).map_err(|_| error)).map_err(failed)?;
    lock.lock().map_err(failed)?;

    let mut file = KeyFile { version: VERSION, keys: read(&path)? };
    change(&mut file.keys);
    let write = || -> io::Result<()> {
        let text = serde_json::to_string_pretty(&file)? + "\n";
        if text.len() as u64 > MAX_FILE_MIB << 20 {
            return Err(io::Error::other("it would be larger than 64 MiB"));
        }
        crate::text_file::replace(&path, &text, None)
    };
    write().map_err(failed)
}
