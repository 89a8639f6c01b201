//! The audit log, metrics, spans and the health route.

use std::path::Path;

use serde_json::{Value, json};

use crate::process::{Running, answer, command, open, send};
use crate::support::{Served, eventually, folder, headers, message, tool_call};

pub(crate) fn lines(log: &Path) -> Vec<Value> {
    std::fs::read_to_string(log).unwrap_or_default().lines().map(|line| line.parse().unwrap()).collect()
}

#[tokio::test]
async fn every_call_has_one_line() {
    let served =
        Served::fixture("audit = 'audit.jsonl'\ndefault_caller = { subject = \"a\\nb\", tenant = 'acme' }")
            .await;
    served.data("create", json!({ "text": "é".repeat(300) })).await;
    served.failure("add", json!({})).await;
    let internal = served.failure("open", json!({})).await;
    served.post(&tool_call("nonesuch", json!({ "password": 1 })), &[]).await;

    let mut lines = lines(&served.folder.path().join("audit.jsonl"));
    let outcomes: Vec<_> = lines
        .iter()
        .map(|line| format!("{} {} {}", line["tool"], line["outcome"], line["code"]).replace('"', ""))
        .collect();
    assert_eq!(
        outcomes,
        [
            "add ok null",
            "add refused invalid_arguments",
            "open internal internal",
            "nonesuch unknown_tool null"
        ]
    );
    assert!(internal.contains(lines[2]["reference"].as_str().unwrap()) && lines[3]["arguments"].is_null());
    assert!(lines[0]["time"].take().is_string() && lines[0]["duration_ms"].take().is_number());
    let expected = json!({
        "version": 1, "time": null, "deployment": "test", "caller": { "subject": "a\nb", "tenant": "acme" }, "tool": "add",
        "arguments": { "text": "é".repeat(200) + "…" }, "outcome": "ok", "code": null, "duration_ms": null, "reference": null,
    });
    assert_eq!(lines[0], expected);
}

// With a paused clock, a timeout must not run out before the thread has written the line.
#[tokio::test(start_paused = true)]
async fn a_line_is_in_the_file_when_its_call_is_answered() {
    let served = Served::fixture("audit = 'audit.jsonl'").await;
    for calls in 1..=50 {
        served.data("add", json!({ "text": "a" })).await;
        assert_eq!(lines(&served.folder.path().join("audit.jsonl")).len(), calls);
    }
}

#[test]
fn deployments_that_share_a_file_write_whole_lines_to_it() {
    let folder = folder(
        "[defaults]\nlisten = '127.0.0.1:0'\naudit = 'audit.jsonl'
        [deployments.a]\napis = ['Notes']\n[deployments.b]\napis = ['Notes']",
    );
    let server = Running::new(folder.path(), &["serve", "--all"]);
    let urls = [server.url("a"), server.url("b")];
    std::thread::scope(|scope| {
        for url in urls.iter().cycle().take(6) {
            scope.spawn(move || (0..50).for_each(|_| drop(send(url, &tool_call("list", json!({})), &[]))));
        }
    });
    let lines = lines(&folder.path().join("audit.jsonl"));
    assert_eq!((lines.len(), lines.iter().filter(|line| line["deployment"] == "a").count()), (300, 150));
}

#[cfg(unix)]
#[tokio::test]
async fn a_deleted_log_is_made_again() {
    let served = Served::fixture("audit = 'audit.jsonl'").await;
    let log = served.folder.path().join("audit.jsonl");
    std::fs::remove_file(&log).unwrap();
    served.data("list", json!({})).await;
    assert_eq!(lines(&log).len(), 1);
}

#[tokio::test]
async fn sensitive_values_are_hidden_however_they_are_sent() {
    let served =
        Served::new(&mcp_runtime::App::new("t", "0").api(crate::types::Echo), "audit = 'audit.jsonl'").await;
    let login = json!({ "user": "bot", "password": "hunter2" });
    for sent in [
        json!({ "pin": "hunter2", "login": login }),
        json!({ "PIN": "hunter2", "login": login.to_string() }),
        json!({ "login": { "pasword": "hunter2" }, "other": login }),
        json!({ "login": ["bot", "hunter2"] }),
        json!({ "login": login }).to_string().into(),
    ] {
        served.call("secret", sent).await;
    }
    served.call("any", json!({ "v": vec![vec!["a".repeat(100); 100]; 100] })).await;
    let lines = lines(&served.folder.path().join("audit.jsonl"));
    assert_eq!(
        lines[0]["arguments"],
        json!({ "pin": "(hidden)", "login": { "user": "bot", "password": "(hidden)" } })
    );
    assert!(
        lines.len() == 6
            && lines.iter().map(Value::to_string).all(|line| !line.contains("hunter2") && line.len() < 5000)
    );
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn writes_are_refused_while_the_log_cannot_be_written() {
    let served = Served::fixture("audit = '/dev/full'").await;
    assert!(served.failure("add", json!({ "text": "a" })).await.starts_with("unavailable: the audit log"));
    assert_eq!(served.data("list", json!({})).await, json!({ "result": [] }));
}

#[cfg(unix)]
#[tokio::test]
async fn the_log_is_reopened_and_loses_no_line_in_an_outage() {
    let folder = folder("[deployments.a]\napis = ['Notes']\naudit = 'logs/audit.jsonl'");
    let (logs, rotated) = (folder.path().join("logs"), folder.path().join("rotated"));
    std::fs::create_dir(&logs).unwrap();
    let mut server = Running::new(folder.path(), &["stdio", "a"]);
    let add = |server: &mut Running| {
        server.ask(&tool_call("add", json!({ "text": "a" })))["result"]["isError"] == false
    };
    assert!(add(&mut server));
    std::fs::rename(&logs, &rotated).unwrap();
    server.signal("HUP");
    server.said("cannot write the audit log");
    assert!(!add(&mut server));
    std::fs::create_dir(&logs).unwrap();
    assert!(add(&mut server));
    eventually(async || lines(&logs.join("audit.jsonl")).len() == 2).await;
    assert_eq!(lines(&rotated.join("audit.jsonl")).len(), 1);
}

#[test]
fn metrics_have_bounded_labels_and_health_needs_nothing() {
    let folder = folder(
        "[deployments.a]\napis = ['Notes']\nlisten = '127.0.0.1:0'\nmetrics_listen = '127.0.0.1:0'\nauth.keys = 'keys.json'",
    );
    let key = crate::keys::new_key(folder.path(), &["a", "--subject", "bot"]);
    let server = Running::new(folder.path(), &[]);
    let (url, metrics) = (server.url("a"), server.url("metrics"));
    for (tool, key) in [("list", &*key), ("list", &key), ("made_up", &key), ("list", "")] {
        send(&url, &tool_call(tool, json!({})), &[("authorization", key)]);
    }
    let get = |url: &str| answer(open("GET", url, &headers(&json!({}), &[("host", "10.1.2.3")]), ""));
    let text = get(&metrics).body;
    for line in [
        r#"mcp_calls_total{deployment="a",tool="list",outcome="ok"} 2"#,
        r#"mcp_calls_total{deployment="a",tool="",outcome="unknown_tool"} 1"#,
        r#"mcp_call_duration_seconds_count{deployment="a",tool="list"} 2"#,
        r#"mcp_http_refusals_total{deployment="a",status="401"} 1"#,
    ] {
        assert!(text.contains(line), "{text}");
    }
    assert_eq!(get(&url.replace("/mcp", "/health")).body, "ok\n");
    assert_eq!(get(&url.replace("/mcp", "/metrics")).status, 404);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_span_continues_the_callers_trace() {
    let (sender, mut exports) = tokio::sync::mpsc::unbounded_channel();
    let collect = async move |body: axum::body::Bytes| sender.send(body).unwrap();
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let endpoint = format!("http://{}", listener.local_addr().unwrap());
    tokio::spawn(
        axum::serve(listener, axum::Router::new().route("/v1/traces", axum::routing::post(collect)))
            .into_future(),
    );

    let folder = folder("[deployments.a]\napis = ['Notes']");
    let mut server = Running::spawn(
        command(folder.path(), &["stdio", "a"])
            .env("OTEL_EXPORTER_OTLP_ENDPOINT", endpoint)
            .env("RUST_LOG", "warn"),
    );
    // The ids spell "TTTT…" and "PPPP…" in the protobuf.
    let traceparent = format!("00-{}-{}-01", "54".repeat(16), "50".repeat(8));
    server.ask(&message("tools/call", json!({ "name": "list", "_meta": { "traceparent": traceparent } })));
    let meta = json!({ "traceparent": traceparent, "tracestate": "vendor=kept" });
    server.ask(&message("tools/call", json!({ "name": "add", "_meta": meta })));
    assert_eq!(server.wait().0, Some(0));
    let export = String::from_utf8_lossy(&exports.try_recv().unwrap()).into_owned();
    for text in [&"T".repeat(16), &"P".repeat(8), "tools/call", "fixture", "outcome", "deployment", "subject"]
    {
        assert!(export.contains(text), "{text}: {export:?}");
    }
    // In the protobuf, a span's kind follows its name, and `0\x02` is SERVER.
    for text in
        ["tools/call list0\x02", "tools/call add0\x02", "vendor=kept", "mcp.method.name", "gen_ai.tool.name"]
    {
        assert!(export.contains(text), "{text}: {export:?}");
    }
    assert_eq!((export.matches("error.type").count(), export.matches("tool_error").count()), (1, 1));
}
