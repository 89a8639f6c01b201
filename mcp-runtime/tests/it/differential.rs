//! Our transport gives the answers that rmcp would.

use std::cell::Cell;

use http::{HeaderMap, HeaderValue, Method};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use serde_json::{Value, json};

use crate::both_ways::assert_same;
use crate::support::{REVISION, Served, check, headers, message, tool_call};

const VERSION: &str = "/params/_meta/io.modelcontextprotocol~1protocolVersion";
const CAPABILITIES: &str = "/params/_meta/io.modelcontextprotocol~1clientCapabilities";

fn usual() -> Vec<Value> {
    let calls = [
        ("divide", json!({ "a": 6, "b": 3 })),
        ("divide", json!({ "A": "6", "b": 3.0 })),
        ("divide", json!({ "a": 6, "b": 0 })),
        ("divide", json!({ "a": -1, "c": "é\"\n" })),
        ("add", json!({ "text": "\u{2028}</a>" })),
        ("create", json!({ "text": "once", "idempotency_key": "k" })),
        ("list", json!({})),
        ("open", json!({})),
        ("count", json!({})),
        ("erase", json!({ "what": "all", "dry_run": true })),
        ("erase", json!({ "what": "all" })),
        ("work", json!({ "steps": 0 })),
        ("whoami", json!({})),
        ("seal", json!({})),
        ("missing", json!({})),
    ];
    let others = ["tools/list", "tools/list", "tools/list", "ping", "logging/setLevel", "nonesuch"];
    let others = others.map(|method| message(method, json!({})));
    let mut cancel = message("notifications/cancelled", json!({ "requestId": 1 }));
    cancel.as_object_mut().unwrap().remove("id");
    calls
        .into_iter()
        .map(|(tool, arguments)| tool_call(tool, arguments))
        .chain(others)
        .chain([cancel])
        .collect()
}

#[derive(Clone, Debug)]
enum Change {
    /// The member at this pointer gets this text as its value, or is left out.
    Member(&'static str, Option<&'static str>),
    /// In the body's text.
    Text(&'static str, &'static str),
    Header(&'static str, &'static str),
    HeaderTwice(&'static str),
    Method(Method),
}

fn change() -> impl Strategy<Value = Change> {
    let places = &[
        "/id",
        "/jsonrpc",
        "/method",
        "/params",
        "/extra",
        "/params/name",
        "/params/arguments",
        "/params/cursor",
        "/params/requestState",
        "/params/inputResponses",
        "/params/task",
        "/params/_meta",
        VERSION,
        CAPABILITIES,
        "/params/_meta/progressToken",
        "/params/_meta/traceparent",
        "/params/_meta/vendor",
        "/params/_meta/io.modelcontextprotocol~1clientInfo",
        "/params/_meta/io.modelcontextprotocol~1logLevel",
    ][..];
    let values = &[
        "null",
        "7",
        "-0",
        "1.0",
        "1e999",
        "9223372036854775808",
        "true",
        r#""""#,
        r#""a\u0062""#,
        r#""\ud800""#,
        "[]",
        r#"["list",{}]"#,
        "{}",
        r#"{"roots":1}"#,
        r#"{"sampling":{}}"#,
        r#""2025-06-18""#,
        r#""tools/list""#,
    ][..];
    let texts = &[
        ("\"id\":", "\"id\":2,\"id\":"),
        ("\"name\":", "\"name\":\"list\",\"name\":"),
        ("{", " \n{ "),
        ("{", "\u{feff}{"),
        ("\"_meta\":{", "\"_meta\":{\"x\":1,\"x\":2,"),
        ("\"_meta\":", "\"_meta\":{},\"_meta\":"),
        ("tools/", "tools\\/"),
        ("\"arguments\":", "\"arguments\":{},\"arguments\":"),
        ("\"params\"", "\"p\\u0061rams\""),
        ("{", "[{"),
        ("}}", "}"),
    ][..];
    let names = &[
        "mcp-protocol-version",
        "mcp-method",
        "mcp-name",
        "mcp-param-a",
        "mcp-session-id",
        "content-type",
        "accept",
    ][..];
    let contents = &[
        "",
        "x",
        "2025-03-26",
        "2025-11-25",
        REVISION,
        "2099-01-01",
        "tools/list",
        "=?base64?bGlzdA==?=",
        "é",
        "application/json; charset=utf-8",
        "APPLICATION/JSON",
        "text/event-stream",
        "*/*",
    ][..];
    prop_oneof![
        8 => (select(places), proptest::option::weighted(0.85, select(values))).prop_map(|(at, to)| Change::Member(at, to)),
        1 => Just(Change::Member("/params/_meta/progressToken", Some("7"))),
        2 => Just(Change::Member(CAPABILITIES, Some(r#"{"elicitation":{},"extensions":{"io.modelcontextprotocol/tasks":{}}}"#))),
        2 => select(texts).prop_map(|(from, to)| Change::Text(from, to)),
        4 => (select(names), select(contents)).prop_map(|(name, value)| Change::Header(name, value)),
        1 => select(names).prop_map(Change::HeaderTwice),
        1 => select(&[Method::GET, Method::PUT, Method::DELETE][..]).prop_map(Change::Method),
    ]
}

fn build(mut message: Value, older: Option<&str>, changes: &[Change]) -> (Method, HeaderMap, String) {
    let mut headers = match older {
        Some(version) => {
            message["params"]["_meta"] = json!({});
            headers(&message, &[("mcp-protocol-version", version), ("mcp-method", ""), ("mcp-name", "")])
        }
        None => headers(&message, &[]),
    };
    let (mut method, mut replacements) = (Method::POST, Vec::new());
    for (number, change) in changes.iter().enumerate() {
        match *change {
            Change::Member(pointer, value) => {
                let (parent, key) = pointer.rsplit_once('/').unwrap();
                let Some(Value::Object(parent)) = message.pointer_mut(parent) else { continue };
                parent.remove(&key.replace("~1", "/"));
                if let Some(value) = value {
                    parent.insert(key.replace("~1", "/"), format!("@{number}").into());
                    replacements.push((format!("\"@{number}\""), value));
                }
            }
            Change::Text(from, to) => replacements.push((from.to_owned(), to)),
            Change::Header(name, "") => _ = headers.remove(name),
            Change::Header(name, value) => {
                headers.insert(name, HeaderValue::from_bytes(value.as_bytes()).unwrap());
            }
            Change::HeaderTwice(name) => {
                headers.append(name, headers.get(name).cloned().unwrap_or(HeaderValue::from_static("x")));
            }
            Change::Method(ref other) => method = other.clone(),
        }
    }
    (
        method,
        headers,
        replacements.iter().fold(message.to_string(), |body, (from, to)| body.replacen(from, to, 1)),
    )
}

#[test]
fn valid_and_invalid_requests_get_the_same_answer_both_ways() {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    let configs = [
        "apis = ['Notes', 'Probe', 'Vault', 'Jobs.erase', 'Jobs.work']\nidempotency = 'optional'\ndefault_caller.scopes = ['vault']",
        "apis = ['Notes', 'Probe']\nschemas = 'full'",
    ];
    for config in configs {
        let config = format!("{config}\nstore = 'memory'");
        let served = [(); 2].map(|()| runtime.block_on(Served::new(&fixture::app(), &config)));
        let older =
            proptest::option::weighted(0.3, select(&["", "2024-11-05", "2025-06-18", "2025-11-25"][..]));
        let results = Cell::new(0);
        check(3000, &(select(usual()), older, vec(change(), 0..3)), |(message, older, changes)| {
            let (method, headers, body) = build(message, older, &changes);
            let routers = served.each_ref().map(|served| &served.router);
            results.set(
                results.get()
                    + u32::from(runtime.block_on(assert_same(routers, &method, &headers, body.as_bytes()))),
            );
        });
        assert!(results.get() > 300, "only {} requests got a result", results.get());
    }
}
