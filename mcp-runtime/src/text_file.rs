//! Reads and replaces a text file that a person may have saved.

use std::io::{self, Read};
use std::path::Path;

/// Drops a byte order mark, and turns Windows' line ends into plain ones.
pub(crate) fn read_text(path: &Path, max_mib: u64) -> io::Result<String> {
    Ok(decode(&read_bytes(path, max_mib)?)?.replace("\r\n", "\n"))
}

pub(crate) fn read_bytes(path: &Path, max_mib: u64) -> io::Result<Vec<u8>> {
    let limit = max_mib << 20;
    let mut bytes = Vec::new();
    std::fs::File::open(path)?.take(limit + 1).read_to_end(&mut bytes)?;
    if bytes.len() as u64 > limit {
        return Err(io::Error::other(format!("it is larger than {max_mib} MiB")));
    }
    Ok(bytes)
}

/// The text without its byte order mark.
pub(crate) fn decode(bytes: &[u8]) -> io::Result<String> {
    let (text, _, is_malformed) = encoding_rs::UTF_8.decode(bytes);
    if is_malformed { Err(io::Error::other("it is not UTF-8")) } else { Ok(text.into_owned()) }
}

/// Puts this text in the file's place in one step, so that a reader gets all of the old text or all of
/// the new. It keeps the file's owner. Without `permissions`, only that owner may read it.
#[cfg(feature = "cli")]
pub(crate) fn replace(path: &Path, text: &str, permissions: Option<std::fs::Permissions>) -> io::Result<()> {
    // Through a link, it is the target that must be replaced.
    let path = path.canonicalize().or_else(|_| std::path::absolute(path))?;
    let folder = path.parent().unwrap_or(&path);
    std::fs::create_dir_all(folder)?;
    let mut new = tempfile::NamedTempFile::new_in(folder)?;
    io::Write::write_all(&mut new, text.as_bytes())?;
    // Under sudo, the file's own user must still be able to read it.
    #[cfg(unix)]
    if let Ok(old) = path.metadata() {
        use std::os::unix::fs::{MetadataExt, fchown};
        fchown(new.as_file(), Some(old.uid()), Some(old.gid())).ok();
    }
    if let Some(permissions) = permissions {
        new.as_file().set_permissions(permissions)?;
    }
    new.as_file().sync_all()?;
    new.persist(&path)?;
    #[cfg(unix)]
    std::fs::File::open(folder)?.sync_all()?;
    Ok(())
}

/// Parses a JSON file, unless its `version` member is another than the `known` one.
pub(crate) fn parse_versioned<T: serde::de::DeserializeOwned>(text: &str, known: u64) -> io::Result<T> {
    #[derive(serde::Deserialize)]
    struct VersionOnly {
        version: u64,
    }
    match serde_json::from_str::<VersionOnly>(text)?.version {
        version if version == known => Ok(serde_json::from_str(text)?),
        other => Err(io::Error::other(format!(
            "its format is version {other}, and this program reads version {known}"
        ))),
    }
}
