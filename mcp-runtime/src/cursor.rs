//! The cursors of a `CursorPage`: a key's JSON behind a checksum, in base64.
//!
//! The checksum also covers the method's name, and the *query*: a hash of the call's other arguments. So a cursor
//! that a model has copied wrongly, has taken from another tool or sends with another sort order is refused, and never
//! leads to a wrong page. It has no secret in it: any replica reads any cursor, and anyone can make one.
//!
//! But a key can be a hidden property. So a method that hides any encrypts its cursors, and takes no others.

use std::sync::OnceLock;

use aes_siv::KeyInit;
use aes_siv::siv::Aes256Siv;
use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use sha2::{Digest, Sha256, Sha512};

/// The most bytes of a key's JSON.
const MAX_KEY: usize = 1024;
const CHECKSUM_SIZE: usize = 6;

/// An encrypted cursor starts with this, which base64 does not have.
const ENCRYPTED: char = '~';
/// It is padded to a multiple of this many bytes, which blurs the length of its key, and then gets a tag.
const PADDING: usize = 32;
const TAG_SIZE: usize = 16;

/// Writes and reads the cursors of one method.
pub(crate) struct Cursors {
    /// `Api.method`, which stays when a deployment renames the tool.
    method: String,
    /// Whether a JSON text is a key of the type that the method takes.
    is_key: fn(&str) -> bool,
    /// Present if they are encrypted. It is set when the deployment starts.
    secret: Option<OnceLock<Vec<u8>>>,
}

impl Cursors {
    pub(crate) fn new(method: &str, is_key: fn(&str) -> bool, are_encrypted: bool) -> Self {
        Self { method: method.to_owned(), is_key, secret: are_encrypted.then(OnceLock::new) }
    }

    pub(crate) fn are_encrypted(&self) -> bool {
        self.secret.is_some()
    }

    pub(crate) fn set_secret(&self, secret: &[u8]) {
        self.secret.iter().for_each(|own| _ = own.set(secret.to_vec()));
    }

    /// The characters of a cursor whose key has this many bytes.
    pub(crate) fn length(&self, key_size: usize) -> usize {
        let in_base64 = |bytes: usize| (bytes * 4).div_ceil(3);
        let plain = in_base64(key_size + CHECKSUM_SIZE);
        if self.are_encrypted() { 1 + in_base64(plain.next_multiple_of(PADDING) + TAG_SIZE) } else { plain }
    }

    /// Fails, with the cause for the log, if the cursor could not be read again.
    pub(crate) fn write(&self, query: &str, key: &str) -> Result<String, String> {
        if key.len() > MAX_KEY {
            return Err(format!(
                "a key of its `CursorPage` has {} bytes of JSON, and the limit is {MAX_KEY}",
                key.len()
            ));
        }
        if !(self.is_key)(key) {
            return Err("the keys of its `CursorPage` are not of the type of its `CursorRequest`".to_owned());
        }
        Ok(self.encrypted(&URL_SAFE_NO_PAD.encode([&self.checksum(query, key), key.as_bytes()].concat())))
    }

    /// The cursor as this method sends it now, whether or not it was written while it hid anything.
    pub(crate) fn encrypted(&self, cursor: &str) -> String {
        if !self.are_encrypted() || cursor.starts_with(ENCRYPTED) {
            return cursor.to_owned();
        }
        let padded = format!("{cursor:0$}", cursor.len().next_multiple_of(PADDING));
        let sealed =
            self.cipher().and_then(|mut cipher| cipher.encrypt([&self.method], padded.as_bytes()).ok());
        format!("{ENCRYPTED}{}", URL_SAFE_NO_PAD.encode(sealed.unwrap_or_default()))
    }

    /// The JSON of the key. `None` unless this method could have written the cursor for this query.
    pub(crate) fn read(&self, query: &str, cursor: &str) -> Option<String> {
        let decode =
            |text: &[u8]| (text.len() <= self.length(MAX_KEY)).then(|| URL_SAFE_NO_PAD.decode(text))?.ok();
        let bytes = if self.are_encrypted() {
            let sealed = decode(cursor.strip_prefix(ENCRYPTED)?.as_bytes())?;
            decode(self.cipher()?.decrypt([&self.method], &sealed).ok()?.trim_ascii_end())?
        } else {
            decode(cursor.as_bytes())?
        };
        let (checksum, key) = bytes.split_at_checked(CHECKSUM_SIZE)?;
        let key = str::from_utf8(key).ok()?;
        (checksum == self.checksum(query, key) && (self.is_key)(key)).then(|| key.to_owned())
    }

    fn cipher(&self) -> Option<Aes256Siv> {
        let secret = self.secret.as_ref()?.get()?;
        Some(Aes256Siv::new(
            &Sha512::new_with_prefix("mcp-runtime cursors\0").chain_update(secret).finalize(),
        ))
    }

    fn checksum(&self, query: &str, key: &str) -> Vec<u8> {
        let hash = Sha256::digest([&self.method, query, key].join("\0"));
        hash[..CHECKSUM_SIZE].to_vec()
    }
}
