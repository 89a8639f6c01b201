//! Writes a reply as the protocol's `CallToolResult`.

use serde_json::{Value, json};

use crate::call::reply::{Part, Reply};
use crate::text::cut;

pub fn no_such_tool(name: &str) -> String {
    format!("unknown tool {}; tools/list has the tools that you can call", Value::from(cut(name, 80)))
}

/// The key in `_meta` that marks the result of an earlier call.
pub const REPLAYED: &str = "mcp-runtime/replayed";

pub fn to_json(reply: &Reply, replayed: bool) -> Vec<u8> {
    let mut out = b"{".to_vec();
    write_members(&mut out, reply, replayed);
    out.push(b'}');
    out
}

/// Data is already JSON text, and is copied and not parsed.
pub fn write_members(out: &mut Vec<u8>, reply: &Reply, replayed: bool) {
    if replayed {
        out.extend_from_slice(format!(r#""_meta":{{"{REPLAYED}":true}},"#).as_bytes());
    }
    out.extend_from_slice(br#""content":"#);
    match reply {
        Reply::Data { json, text } => {
            out.reserve(json.len() * 5 / 2 + 128);
            write_text(out, text.as_ref().unwrap_or(json));
            out.extend_from_slice(br#","structuredContent":"#);
            out.extend_from_slice(json.as_bytes());
        }
        Reply::Content(parts) => write(out, &parts.iter().map(block).collect::<Value>()),
        Reply::Error(text) => write_text(out, text),
    }
    out.extend_from_slice(if matches!(reply, Reply::Error(_)) {
        br#","isError":true"#
    } else {
        br#","isError":false"#
    });
}

fn write_text(out: &mut Vec<u8>, text: &str) {
    out.extend_from_slice(br#"[{"type":"text","text":"#);
    write(out, text);
    out.extend_from_slice(b"}]");
}

/// Neither text nor a `Value` can fail to be written to memory.
pub fn write(out: &mut Vec<u8>, value: &(impl serde::Serialize + ?Sized)) {
    serde_json::to_writer(out, value).ok();
}

fn block(part: &Part) -> Value {
    match part {
        Part::Text(text) => json!({ "type": "text", "text": text }),
        Part::Image { base64, mime_type } => {
            json!({ "type": "image", "data": base64, "mimeType": mime_type })
        }
        Part::Audio { base64, mime_type } => {
            json!({ "type": "audio", "data": base64, "mimeType": mime_type })
        }
        Part::TextFile { uri, text, mime_type } => {
            json!({ "type": "resource", "resource": { "uri": uri, "mimeType": mime_type, "text": text } })
        }
        Part::BinaryFile { uri, base64, mime_type } => {
            json!({ "type": "resource", "resource": { "uri": uri, "mimeType": mime_type, "blob": base64 } })
        }
        Part::Link { uri, name } => json!({ "type": "resource_link", "uri": uri, "name": name }),
    }
}

/// rmcp's form of JSON that this crate wrote.
pub fn for_rmcp<T: serde::de::DeserializeOwned>(json: &[u8]) -> Result<T, rmcp::ErrorData> {
    serde_json::from_slice(json)
        .map_err(|error| rmcp::ErrorData::internal_error(format!("the answer cannot be sent: {error}"), None))
}
