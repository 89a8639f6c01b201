//! Adds a server to a file that a person keeps by hand.
//!
//! 1. `jsonc.rs` or `toml.rs` parses the file, and keeps its comments and its layout.
//! 2. `edits.rs` compares the file's values with those that are wanted, and lists the [`Edit`]s.
//! 3. The same parser makes those edits, and touches nothing else.
//! 4. The new text is parsed again. Only if it needs no further edit does it replace the file.
//!
//! A file that cannot be understood must stay as it is. No message may quote it, as it can hold secrets.

mod edits;
mod jsonc;
mod toml;

use std::io;
use std::path::Path;

use serde_json::Value;

use self::edits::Edit;
pub(crate) use self::edits::Edits;
use super::profile::{ClientProfile, FileSyntax};
use crate::text_file;

const MAX_FILE_MIB: u64 = 16;
const BYTE_ORDER_MARK: &str = "\u{feff}";

/// A parsed file that can be edited in place. Displaying it gives its text.
trait EditableFile: std::fmt::Display + Sized {
    /// Fails with the place and the reason.
    fn parse(text: &str) -> Result<Self, String>;
    fn value(&self) -> Value;
    /// `None` if the edit's path leads through something that is no table.
    fn apply(&mut self, edit: &Edit) -> Option<()>;
}

/// `wanted` is the whole of a file that has only this server. Gives the edits that were made.
pub(crate) fn update(profile: &ClientProfile, path: &Path, wanted: &Value) -> io::Result<Edits> {
    let (bytes, permissions) = match path.metadata() {
        Ok(found) if found.is_file() => {
            (text_file::read_bytes(path, MAX_FILE_MIB)?, Some(found.permissions()))
        }
        Ok(_) => return Err(io::Error::other("it is not a file")),
        Err(_) if path.is_symlink() => return Err(io::Error::other("it is a link that leads nowhere")),
        Err(error) if error.kind() == io::ErrorKind::NotFound => (Vec::new(), None),
        Err(error) => return Err(error),
    };
    let text = text_file::decode(&bytes)?;
    let edited = match profile.syntax {
        FileSyntax::Json => edit::<jsonc::JsoncFile>(&text, profile, wanted),
        FileSyntax::Toml => edit::<toml::TomlFile>(&text, profile, wanted),
    };
    let (text, edits) = edited.map_err(io::Error::other)?;
    if edits.edits.is_empty() {
        return Ok(edits);
    }
    // Replacing a file needs only the right to write in its folder, so the system would refuse neither of these.
    if permissions.as_ref().is_some_and(std::fs::Permissions::readonly) {
        return Err(io::Error::other("it is read-only"));
    }
    if permissions.is_some() {
        std::fs::File::options().write(true).open(path)?;
    }
    let mark = if bytes.starts_with(BYTE_ORDER_MARK.as_bytes()) { BYTE_ORDER_MARK } else { "" };
    text_file::replace(path, &format!("{mark}{text}"), permissions)?;
    Ok(edits)
}

fn edit<D: EditableFile>(
    text: &str,
    profile: &ClientProfile,
    wanted: &Value,
) -> Result<(String, Edits), String> {
    let needed = |document: &D| Edits::between(&document.value(), wanted, profile.servers_key);
    let mut document = D::parse(text)?;
    let edits = needed(&document)?;
    let applied = edits.edits.iter().try_for_each(|edit| document.apply(edit));
    let text = document.to_string();
    // Of a repeated key, a client reads the last and an edit changes the first.
    if applied.is_none() || !needed(&D::parse(&text)?)?.edits.is_empty() {
        return Err(format!("it has `{}`, or a key inside that, more than once", profile.servers_key));
    }
    Ok((text, edits))
}
