//! JSON-RPC messages as bytes.

use rmcp::ErrorData;
use serde::Serialize;
use serde_json::{Value, json};

use super::client::Revision;

const LARGE: usize = 1 << 20;

/// Appends a value as JSON. Nothing that is written here can fail to serialise, or to fit in memory.
pub(super) fn write(out: &mut Vec<u8>, value: &(impl Serialize + ?Sized)) {
    serde_json::to_writer(out, value).ok();
}

pub(super) fn to_bytes(value: &impl Serialize) -> Vec<u8> {
    let mut out = Vec::new();
    write(&mut out, value);
    out
}

/// A response whose result has the members that `write_members` appends.
pub(super) fn result(id: &Value, write_members: impl FnOnce(&mut Vec<u8>)) -> Vec<u8> {
    let mut out = Vec::with_capacity(1024);
    out.extend_from_slice(br#"{"jsonrpc":"2.0","id":"#);
    write(&mut out, id);
    out.extend_from_slice(br#","result":{"#);
    write_members(&mut out);
    out.extend_from_slice(b"}}");
    // A large answer can wait long for its client, and growing it may have doubled its memory. The
    // byte to spare is for the end of a line.
    if out.capacity() > LARGE {
        out.shrink_to(out.len() + 1);
    }
    out
}

/// A response whose result is final. The stateless revisions have every result say which kind it is.
pub(super) fn complete(id: &Value, revision: Revision, write_members: impl FnOnce(&mut Vec<u8>)) -> Vec<u8> {
    result(id, |out| {
        if revision.is_stateless() {
            out.extend_from_slice(br#""resultType":"complete","#);
        }
        write_members(out);
    })
}

/// For how long a result may be kept, and whether only for its own caller.
#[derive(Clone, Copy)]
pub(super) struct Caching {
    pub ttl_ms: u64,
    pub is_private: bool,
}

impl Caching {
    /// For what the application's code has made, which can change at any time and can depend on who asks.
    pub(super) const NEVER: Self = Self { ttl_ms: 0, is_private: true };
}

/// A final response whose result says how it may be cached, and then has the member `key`.
pub(super) fn cacheable(
    id: &Value,
    revision: Revision,
    caching: Caching,
    key: &str,
    write_value: impl FnOnce(&mut Vec<u8>),
) -> Vec<u8> {
    complete(id, revision, |out| {
        if revision.is_stateless() {
            let ttl = caching.ttl_ms;
            let scope = if caching.is_private { "private" } else { "public" };
            out.extend_from_slice(format!(r#""ttlMs":{ttl},"cacheScope":"{scope}","#).as_bytes());
        }
        write(out, key);
        out.push(b':');
        write_value(out);
    })
}

/// An error response. It has no `id` if that of the request could not be read.
pub(super) fn error(id: Option<&Value>, error: &ErrorData) -> Vec<u8> {
    let mut message = json!({ "jsonrpc": "2.0", "error": error });
    if let Some(id) = id {
        message["id"] = id.clone();
    }
    to_bytes(&message)
}

/// The same JSON with nothing in it that any reader takes for the end of a line.
///
/// An event or a line of stdio ends at a line break, and some clients also split at Unicode's other
/// three. In JSON, `\n` and `\r` can only be white space, as from an application's `RawValue`, and
/// the other three can only be inside a string, where an escape means the same.
pub(super) fn on_one_line(json: Vec<u8>) -> Vec<u8> {
    const BREAKS: [(&str, &str); 5] =
        [("\n", " "), ("\r", " "), ("\u{85}", "\\u0085"), ("\u{2028}", "\\u2028"), ("\u{2029}", "\\u2029")];
    // One look at the bytes settles it for nearly every message.
    if json.is_ascii() && memchr::memchr2(b'\n', b'\r', &json).is_none() {
        return json;
    }
    BREAKS.iter().fold(json, |json, (line_break, replacement)| {
        if memchr::memmem::find(&json, line_break.as_bytes()).is_none() {
            return json;
        }
        String::from_utf8_lossy(&json).replace(line_break, replacement).into_bytes()
    })
}
