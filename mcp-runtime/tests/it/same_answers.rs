//! A call's answer does not depend on its transport, or on what else its request carries.

use std::cell::RefCell;

use mcp_runtime::{App, Caller, mcp_api};
use proptest::prelude::*;
use proptest::sample::select;
use serde_json::{Value, json};

use crate::both_ways::without_what_varies;
use crate::process::{Running, answer, open};
use crate::support::{Served, check, folder, headers, message, post, text};

fn arguments() -> impl Strategy<Value = (&'static str, String)> {
    let numbers =
        select(&["0", "3", "\"3\"", "3.0", "-1", "1e400", "18446744073709551615", "0.1", "null", "[]"][..]);
    let leaf = prop_oneof![
        numbers.clone().prop_map(str::to_owned),
        ".{0,5}".prop_map(|text| json!(text).to_string())
    ];
    let value = leaf.prop_recursive(4, 12, 3, |inner| {
        prop_oneof![
            proptest::collection::vec(inner.clone(), 0..3).prop_map(|items| format!("[{}]", items.join(","))),
            (select(&["a", "$raw", "\\u2028"][..]), inner)
                .prop_map(|(key, value)| format!("{{\"{key}\": {value}}}")),
        ]
    });
    prop_oneof![
        4 => value.clone().prop_map(|value| ("echo", format!(r#"{{"value":{value}}}"#))),
        2 => (numbers.clone(), numbers).prop_map(|(a, b)| ("divide", format!(r#"{{"a":{a},"B":{b}}}"#))),
        2 => (value.clone(), 0..4).prop_map(|(text, key)| ("add", format!(r#"{{"text":{text},"idempotency_key":"{key}"}}"#))),
        1 => value.clone().prop_map(|what| ("erase", format!(r#"{{"what":{what}}}"#))),
        1 => Just(("work", r#"{"steps":0,"idempotency_key":null}"#.to_owned())),
        2 => (select(&["count", "list", "open", "nonesuch"][..]), prop_oneof![Just("{}".to_owned()), value]),
    ]
}

/// Without the reference of an internal error, which is a new one each time.
fn comparable(message: Value) -> Value {
    let mut message = without_what_varies(message);
    if let Some(Value::String(text)) = message.pointer_mut("/result/content/0/text")
        && text.starts_with("internal: ")
    {
        text.truncate("internal: the call failed".len());
    }
    message
}

#[test]
fn generated_calls_get_the_same_messages_over_http_and_stdio() {
    let folder = folder(
        "[deployments.a]\napis = ['Notes', 'Probe', 'Jobs']\nlisten = '127.0.0.1:0'\nidempotency = 'optional'\nstore = 'memory'",
    );
    let (http, stdio) =
        (Running::new(folder.path(), &[]), RefCell::new(Running::new(folder.path(), &["stdio", "a"])));
    let url = http.url("a");
    let capabilities = select(vec![
        json!({}),
        json!({ "elicitation": {}, "extensions": { "io.modelcontextprotocol/tasks": {} } }),
    ]);
    let revision = select(&["2026-07-28", "2026-07-28", "2025-06-18", "2024-11-05"][..]);
    check(
        600,
        &(arguments(), capabilities, revision, any::<bool>()),
        |((tool, arguments), can, revision, reports)| {
            // How an older client is asked is the one thing that depends on its transport.
            let revision = if tool == "erase" { "2026-07-28" } else { revision };
            let mut call = message("tools/call", json!({ "name": tool, "arguments": "@" }));
            call["params"]["_meta"] = json!({
                "io.modelcontextprotocol/protocolVersion": revision,
                "io.modelcontextprotocol/clientCapabilities": can,
                "progressToken": reports.then_some(1),
            });
            let sent = call.to_string().replacen("\"@\"", &arguments, 1);
            let over_http = answer(open("POST", &url, &headers(&call, &[]), &sent)).messages();
            stdio.borrow_mut().write(&sent);
            for expected in over_http {
                assert_eq!(comparable(stdio.borrow_mut().read()), comparable(expected), "{sent}");
            }
        },
    );
}

tokio::task_local! {
    static TENANT: &'static str;
}

struct Exact;

#[mcp_api(include_in_mcp)]
impl Exact {
    #[mcp_tool(read_only, long_running, outputs(huge, deep))]
    async fn extremes(#[mcp(inject)] _caller: Caller) -> (u128, Value) {
        tokio::task::yield_now().await;
        (u128::MAX, (0..200).fold(json!(1), |inner, _| json!([inner])))
    }

    #[mcp_tool(read_only)]
    async fn tenant(#[mcp(inject)] _caller: Caller) -> String {
        let tenant = || TENANT.try_with(|tenant| *tenant).unwrap_or("none");
        let before = tenant();
        tokio::task::yield_now().await;
        format!("{before} {}", tenant())
    }
}

#[tokio::test]
async fn a_result_is_exact_and_no_task_local_is_seen_whatever_the_request_carries() {
    let served = Served::new(&App::new("t", "0").api(Exact), "store = 'memory'").await;
    let exact = format!(r#""structuredContent":{{"huge":{},"deep":{}1"#, u128::MAX, "[".repeat(200));
    for (meta, header) in [
        (json!({}), ("x-other", "")),
        (json!({ "progressToken": 1 }), ("x-other", "")),
        (json!({}), ("mcp-session-id", "stale")),
        (json!({}), ("mcp-param-a", "1")),
    ] {
        let call = |tool| {
            post(&message("tools/call", json!({ "name": tool, "_meta": meta, "unknown": 1 })), &[header])
        };
        assert!(served.send(call("extremes")).await.body.contains(&exact));
        assert_eq!(text(&TENANT.scope("acme", served.send(call("tenant"))).await.result()), "none none");
    }
    let task = served
        .post(&crate::tasks::with_tasks("tools/call", json!({ "name": "extremes" })), &[])
        .await
        .result();
    let get = crate::tasks::with_tasks("tasks/get", json!({ "taskId": task["taskId"] }));
    crate::support::eventually(async || served.post(&get, &[]).await.body.contains(&exact)).await;
}
