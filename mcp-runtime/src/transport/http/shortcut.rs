//! Answers a plain `tools/call` or `tools/list` from the pipeline, without rmcp's service loop.
//!
//! It refuses nothing: whatever it does not know to be valid, or may not end in one JSON result,
//! is left to rmcp. What it takes, it must answer exactly as rmcp would.

use std::mem::take;
use std::sync::Arc;

use axum::body::Body;
use axum::response::{IntoResponse, Response};
use http::header::CONTENT_TYPE;
use http::request::Parts;
use http::{HeaderValue, Method, StatusCode};
use rmcp::model::{ClientCapabilities, ProtocolVersion};
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::Value;
use serde_json::value::RawValue;

use crate::api::caller::Caller;
use crate::call::{Answer, Pipeline, Request};
use crate::schema::Map;
use crate::transport::handler::LIST_TTL_MS;
use crate::transport::result;

static CURRENT: ProtocolVersion = ProtocolVersion::V_2026_07_28;

// A flattened member makes serde read a struct from an object alone, and read every other member as
// strictly as rmcp does.
#[derive(Deserialize)]
struct Message<'a> {
    jsonrpc: &'a str,
    id: Value,
    method: &'a str,
    #[serde(borrow, default)]
    params: Params<'a>,
    #[serde(flatten)]
    unknown: Map,
}

#[derive(Default, Deserialize)]
struct Params<'a> {
    name: Option<&'a str>,
    #[serde(borrow)]
    arguments: Option<&'a RawValue>,
    #[serde(borrow, default, rename = "_meta")]
    meta: Meta<'a>,
    #[serde(flatten)]
    unknown: Map,
}

#[derive(Default, Deserialize)]
struct Meta<'a> {
    #[serde(rename = "io.modelcontextprotocol/protocolVersion")]
    version: Option<&'a str>,
    #[serde(rename = "io.modelcontextprotocol/clientCapabilities")]
    capabilities: Option<Value>,
    #[serde(rename = "progressToken")]
    progress_token: Option<Value>,
    traceparent: Option<&'a str>,
    #[serde(flatten)]
    _others: IgnoredAny,
}

/// A request that the short cut can answer.
pub struct Plain<'a> {
    message: Message<'a>,
    /// Of revision 2026-07-28, whose results have more members.
    is_current: bool,
}

impl<'a> Plain<'a> {
    pub fn read(pipeline: &Pipeline, caller: &Caller, request: &Parts, body: &'a [u8]) -> Option<Self> {
        let [version, method, name] = protocol_headers(request)?;
        let message: Message<'a> = serde_json::from_str(str::from_utf8(body).ok()?).ok()?;
        let Params { name: tool, arguments, meta, unknown } = &message.params;

        let is_current = version == Some(CURRENT.as_str());
        let fits_revision = if is_current {
            (meta.version, method, name) == (version, Some(message.method), *tool)
                && meta.capabilities.as_ref().is_some_and(|sent| {
                    sent.as_object().is_some_and(Map::is_empty)
                        || ClientCapabilities::deserialize(sent).is_ok()
                })
        } else {
            let known = ProtocolVersion::KNOWN_VERSIONS.iter().map(ProtocolVersion::as_str);
            let mut older = known.filter(|known| *known < CURRENT.as_str());
            meta.version.is_none() && version.is_none_or(|version| older.any(|older| older == version))
        };
        let ends_in_one_result = match (message.method, tool) {
            ("tools/list", None) => arguments.is_none(),
            ("tools/call", Some(tool)) => {
                let entry = pipeline.table.find(tool, caller)?;
                let reports = meta.progress_token.is_some() && pipeline.may_report(entry);
                entry.question.is_none() && !entry.tool.long_running && !reports
            }
            _ => false,
        };
        let is_request = message.jsonrpc == "2.0" && (message.id.is_i64() || message.id.is_string());
        let is_understood = message.unknown.is_empty() && unknown.is_empty();
        (is_request && is_understood && fits_revision && ends_in_one_result)
            .then_some(Self { message, is_current })
    }

    pub async fn answer(&self, pipeline: &Arc<Pipeline>, caller: Caller, parts: &mut Parts) -> Response {
        let Message { id, params, .. } = &self.message;
        let mut out = Vec::with_capacity(1024);
        out.extend_from_slice(br#"{"jsonrpc":"2.0","id":"#);
        result::write(&mut out, id);
        out.extend_from_slice(br#","result":{"#);
        if self.is_current {
            out.extend_from_slice(br#""resultType":"complete","#);
        }
        if let Some(name) = params.name {
            let mut request = Request::new(name, params.arguments, caller);
            (request.headers, request.extensions) = (take(&mut parts.headers), take(&mut parts.extensions));
            request.traceparent = params.meta.traceparent;
            match pipeline.call(&mut request).await {
                Answer::Reply(reply) => result::write_members(&mut out, &reply, false),
                Answer::Replay(reply) => result::write_members(&mut out, &reply, true),
                // `read` found the tool, and it neither asks nor makes a task.
                _ => return StatusCode::INTERNAL_SERVER_ERROR.into_response(),
            }
        } else {
            if self.is_current {
                let scope = if pipeline.table.is_private() { "private" } else { "public" };
                out.extend(format!(r#""ttlMs":{LIST_TTL_MS},"cacheScope":"{scope}","#).bytes());
            }
            out.extend_from_slice(br#""tools":"#);
            pipeline.table.write_listing(&caller, &mut out);
        }
        out.extend_from_slice(b"}}");
        let mut response = Response::new(Body::from(out));
        response.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
        response
    }
}

/// The version, method and name, of a POST of JSON that has no other `Mcp-` header and none twice.
fn protocol_headers(request: &Parts) -> Option<[Option<&str>; 3]> {
    let media = request.headers.get(CONTENT_TYPE)?;
    let is_json = media == "application/json" || media.to_str().ok()?.starts_with("application/json;");
    let mut found = [None; 3];
    for (name, value) in &request.headers {
        if let Some(name) = name.as_str().strip_prefix("mcp-") {
            let place = ["protocol-version", "method", "name"].iter().position(|known| *known == name)?;
            if found[place].replace(value.to_str().ok()?).is_some() {
                return None;
            }
        }
    }
    (request.method == Method::POST && is_json).then_some(found)
}
