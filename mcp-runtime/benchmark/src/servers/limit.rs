//! The limit: reads the request once, calls the method and writes the answer once. It checks nothing.

use axum::body::Bytes;
use axum::http::header::CONTENT_TYPE;
use serde::Deserialize;

use crate::clients::{self, Client};

#[derive(Deserialize)]
struct Request<'a> {
    id: u64,
    #[serde(borrow)]
    params: Params<'a>,
}

#[derive(Deserialize)]
struct Params<'a> {
    name: &'a str,
    arguments: Arguments,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Arguments {
    client_id: u32,
    count: u32,
    clients: Vec<Client>,
}

pub(super) fn router() -> axum::Router {
    let handler =
        async |body: Bytes| ([(CONTENT_TYPE, "application/json")], answer(&body).unwrap_or_default());
    axum::Router::new().route("/mcp", axum::routing::post(handler))
}

fn answer(body: &[u8]) -> anyhow::Result<Vec<u8>> {
    let Request { id, params: Params { name, arguments } } = serde_json::from_str(str::from_utf8(body)?)?;
    let json = match name {
        "get_client" => serde_json::to_string(&clients::get(arguments.client_id)),
        "list_clients" => serde_json::to_string(&clients::list(arguments.count)),
        _ => serde_json::to_string(&clients::import(&arguments.clients)),
    }?;
    let mut out = Vec::with_capacity(json.len() * 5 / 2 + 160);
    out.extend_from_slice(br#"{"jsonrpc":"2.0","id":"#);
    serde_json::to_writer(&mut out, &id)?;
    out.extend_from_slice(br#","result":{"resultType":"complete","content":[{"type":"text","text":"#);
    serde_json::to_writer(&mut out, &json)?;
    out.extend_from_slice(br#"}],"structuredContent":"#);
    out.extend_from_slice(json.as_bytes());
    out.extend_from_slice(br#","isError":false}}"#);
    Ok(out)
}
