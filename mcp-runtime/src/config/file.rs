//! Reads a text file that a person may have saved.

use std::io::{self, Read};
use std::path::Path;

pub fn read_text(path: &Path, max_mib: u64) -> io::Result<String> {
    let (mut bytes, limit) = (Vec::new(), max_mib << 20);
    if std::fs::File::open(path)?.take(limit + 1).read_to_end(&mut bytes)? as u64 > limit {
        return Err(io::Error::other(format!("it is larger than {max_mib} MiB")));
    }
    match encoding_rs::UTF_8.decode(&bytes) {
        (text, _, false) => Ok(text.replace("\r\n", "\n")),
        _ => Err(io::Error::other("it is not UTF-8")),
    }
}

/// A JSON file whose `version` member has to be this one.
pub fn parse_versioned<T: serde::de::DeserializeOwned>(text: &str, known: u64) -> io::Result<T> {
    #[derive(serde::Deserialize)]
    struct Versioned {
        version: u64,
    }
    match serde_json::from_str::<Versioned>(text)?.version {
        version if version == known => Ok(serde_json::from_str(text)?),
        other => Err(io::Error::other(format!(
            "its format is version {other}, and this program reads version {known}"
        ))),
    }
}
