//! Any text, as a URI, a cursor, a REST request, a search or a proxy tool's arguments, is read rightly or refused.
//!
//! An input's first byte picks which of those the rest is.

#![no_main]

use std::sync::LazyLock;

use axum::body::Body;
use http::Request;
use http_body_util::BodyExt;
use mcp_runtime::testing::{CallError, Client};
use mcp_runtime::{App, CursorPage, CursorRequest, mcp_api};
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::value::RawValue;
use serde_json::{Value, json};
use tokio::runtime::{Builder, Runtime};
use tower::ServiceExt;

const CONFIG: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/mcp.toml");

static RUNTIME: LazyLock<Runtime> =
    LazyLock::new(|| Builder::new_current_thread().enable_all().build().unwrap());
static SERVED: LazyLock<(Client, axum::Router)> = LazyLock::new(|| {
    let app = App::new("fuzz", "0").api(Shelf);
    let client = RUNTIME.block_on(Client::load(&app, CONFIG, "texts")).unwrap();
    (client, RUNTIME.block_on(app.load(CONFIG, "texts")).unwrap().router())
});

type Values = (String, String, Option<String>);

struct Shelf;

#[mcp_api(include_in_mcp)]
#[expect(clippy::unused_async, reason = "a method that is not async would run on another thread")]
impl Shelf {
    /// Gives back the variables of its URI.
    #[mcp_resource(uri = "f://é/{name}/x/{+path}.txt{?q}")]
    async fn file(name: String, path: String, q: Option<String>) -> Values {
        (name, path, q)
    }

    /// A page with one key: that of its cursor, or else `first`.
    #[mcp_tool(read_only)]
    async fn page(
        first: Option<String>,
        #[mcp(inject)] request: CursorRequest<String>,
    ) -> CursorPage<String> {
        let key = request.after().cloned().or(first).unwrap_or_default();
        CursorPage::new(vec![key], true, String::clone)
    }

    /// Gives back its arguments.
    #[mcp_tool(read_only, rest = "GET /items/{id}/{name}")]
    async fn get(id: u32, name: String, tags: Option<Vec<i8>>, note: Option<String>) -> Value {
        json!([id, name, tags, note])
    }

    /// Gives back its arguments.
    #[mcp_tool(rest = "PUT /items/{id}")]
    async fn put(id: i64, value: Option<String>) -> Value {
        json!([id, value])
    }
}

fn encoded(text: &str) -> String {
    utf8_percent_encode(text, NON_ALPHANUMERIC).to_string()
}

fn assert_refused(error: &CallError) {
    assert!(matches!(error.code(), Some("invalid_arguments" | "not_found")), "{error}");
}

/// No URI gives a value that leads out of a folder, and every other value comes through whole.
async fn uri(client: &Client, text: &str) {
    let stays_inside = |value: &str| {
        !value.is_empty()
            && !value.contains('\0')
            && !value.starts_with(['/', '\\'])
            && value.split(['/', '\\']).all(|segment| segment != "..")
    };
    match client.read::<Values>(&format!("f://é/{text}")).await {
        Ok((name, path, _)) => assert!(stays_inside(&name) && stays_inside(&path)),
        Err(error) => assert_refused(&error),
    }
    let read = client.read::<Values>(&format!("f://%c3%a9/{0}/x/{0}.txt", encoded(text))).await;
    assert_eq!(read.ok(), stays_inside(text).then(|| (text.to_owned(), text.to_owned(), None)));
}

/// Only a cursor that the method writes is taken, and any key comes back from its cursor.
async fn cursor(client: &Client, text: &str) {
    match client.call::<Value>("page", json!({ "cursor": text })).await {
        Ok(page) => assert!(page["next_cursor"] == text || matches!(text, "" | "null")),
        Err(error) => assert_refused(&error),
    }
    // A key's JSON may have 1,024 bytes.
    if json!(text).to_string().len() <= 1024 {
        let first: Value = client.call("page", json!({ "first": text })).await.unwrap();
        let next: Value = client.call("page", json!({ "cursor": first["next_cursor"] })).await.unwrap();
        assert_eq!(next, first);
    }
}

/// No request is the server's fault, and a text in the path or the query comes through whole.
async fn rest(router: &axum::Router, text: &str) {
    let send = async |method: &str, path: &str, body: &str| {
        let request = Request::builder().method(method).uri(format!("/api/items/{path}"));
        let request = request.header("host", "localhost").header("content-type", "application/json");
        let response = router.clone().oneshot(request.body(Body::from(body.to_owned())).ok()?).await.unwrap();
        assert!(!response.status().is_server_error());
        let body = response.into_body().collect().await.unwrap().to_bytes();
        Some(serde_json::from_slice::<Value>(&body).unwrap())
    };
    let (path, body) = text.split_once(' ').unwrap_or((text, ""));
    send(if body.is_empty() { "GET" } else { "PUT" }, path, body).await;
    let whole = format!("a{text}");
    let echoed = send("GET", &format!("7/{0}?note={0}", encoded(&whole)), "").await;
    assert_eq!(echoed, Some(json!([7, whole, null, whole])));
}

async fn search(client: &Client, text: &str) {
    if let Err(error) = client.content("find_tools", json!({ "query": text })).await {
        assert!(text.is_empty(), "{error}");
    }
}

/// A proxy tool's arguments are read or refused, and the call in them gets the answer of a direct call.
async fn proxy(client: &Client, text: &str) {
    let Ok(json) = serde_json::from_str::<&RawValue>(text) else { return };
    client.content("call_write_tool", json).await.err().iter().for_each(assert_refused);
    let around = RawValue::from_string(format!(r#"{{"name":"get","arguments":{json}}}"#)).unwrap();
    assert_eq!(client.content("call_read_tool", around).await, client.content("get", json).await);
}

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    // At three characters a byte, and twice in one URI, a longer text would pass the limit on a URI.
    let Some((pick, text)) = input.split_first().filter(|_| input.len() < 1300) else { return };
    let (Ok(text), (client, router)) = (str::from_utf8(text), &*SERVED) else { return };
    RUNTIME.block_on(async {
        match pick % 5 {
            0 => uri(client, text).await,
            1 => cursor(client, text).await,
            2 => rest(router, text).await,
            3 => search(client, text).await,
            _ => proxy(client, text).await,
        }
    });
});
