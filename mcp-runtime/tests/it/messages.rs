//! Messages that are unusual or not valid, and results that some client would throw away.

use std::io::Write;

use mcp_runtime::{App, Content, McpError, mcp_api};
use serde_json::{Value, json};

use crate::process::{Running, answer, command, run};
use crate::support::{Served, folder, headers, listen, message, post, text, tool_call};

const INITIALIZED: &str = "[deployments.a]\napis = ['Notes', 'Probe']\nlisten = '127.0.0.1:0'";

/// A message's text, and the id, the code and a part of the message of the error that it gets.
fn invalid_messages() -> Vec<(String, Value, i64, &'static str)> {
    let many_values = json!({ "jsonrpc": "2.0", "id": 5, "method": "ping", "params": { "_meta": { "x": vec![json!({}); 3000] } } });
    let long_text = json!({ "jsonrpc": "2.0", "id": 6, "method": "tools/call", "params": { "name": "list", "x": "x".repeat(200_000) } });
    let request = |method: &str, params: Value| {
        json!({ "jsonrpc": "2.0", "id": 7, "method": method, "params": params }).to_string()
    };
    vec![
        (r#"{"id": 41, "method": "tools/list"}"#.to_owned(), json!(41), -32600, "Invalid request"),
        (r#"{"jsonrpc":"2.0","id":1,"method":"tools/li"#.to_owned(), Value::Null, -32700, "Parse error"),
        (format!("[{}]", request("ping", json!({}))), Value::Null, -32600, "batches are not supported"),
        (many_values.to_string(), json!(5), -32600, "2,048 values"),
        (long_text.to_string(), json!(6), -32600, "128 KiB"),
        (request("tools/list", json!({ "cursor": "made up" })), json!(7), -32602, "cursor"),
        (request("resources/list", json!({ "cursor": "made up" })), json!(7), -32602, "cursor"),
        (request("tools/call", json!({})), json!(7), -32602, "`name`"),
        (
            request("initialize", json!({ "protocolVersion": "2025-06-18", "capabilities": {} })),
            json!(7),
            -32602,
            "`clientInfo`",
        ),
        (request("nonesuch", json!({})), json!(7), -32601, "nonesuch"),
    ]
}

#[test]
fn an_invalid_message_is_refused_with_its_id_and_its_cause() {
    let folder = folder(INITIALIZED);
    let (http, mut stdio) = (Running::new(folder.path(), &[]), Running::new(folder.path(), &["stdio", "a"]));
    let url = http.url("a");
    stdio.initialise(&json!({}));
    for (sent, id, code, cause) in invalid_messages() {
        stdio.write(&sent);
        let over_http = answer(crate::process::open("POST", &url, &headers(&json!({}), &[]), &sent)).json();
        assert_eq!(stdio.read(), over_http);
        assert_eq!((&over_http["id"], &over_http["error"]["code"]), (&id, &json!(code)), "{over_http}");
        assert!(over_http["error"].to_string().contains(cause), "{over_http}");
    }
}

#[tokio::test]
async fn a_refusal_has_the_protocols_code_and_status() {
    let served = Served::new(&fixture::app(), "apis = ['Jobs']\nstore = 'memory'").await;
    let task = json!({ "taskId": "t" });
    let with_tasks = crate::tasks::with_tasks;
    let read = message("resources/read", json!({ "uri": "a://b" }));
    let mut of_the_future = read.clone();
    of_the_future["params"]["_meta"]["io.modelcontextprotocol/protocolVersion"] = "2099-01-01".into();
    let older = |method: &str| json!({ "jsonrpc": "2.0", "id": 1, "method": method });
    for (request, headers, status, code) in [
        (read.clone(), &[("mcp-name", "a://c")][..], 400, -32020),
        (read.clone(), &[("mcp-method", "")], 400, -32020),
        (read, &[("mcp-protocol-version", "2025-11-25")], 400, -32020),
        (with_tasks("tasks/cancel", task.clone()), &[("mcp-name", "u")], 400, -32020),
        (of_the_future, &[], 400, -32022),
        (older("resources/list"), &[("mcp-protocol-version", "2020-01-01")], 400, -32022),
        (older("resources/list"), &[("mcp-protocol-version", "2026-07-28")], 400, -32602),
        (message("resources/read", json!({ "uri": 7 })), &[], 200, -32602),
        (message("tasks/get", task.clone()), &[], 400, -32021),
        (message("tasks/cancel", task.clone()), &[], 400, -32021),
        (with_tasks("tasks/update", task), &[], 200, -32602),
        (message("prompts/get", json!({})), &[], 404, -32601),
        (older("prompts/list"), &[], 200, -32601),
    ] {
        let answer = served.post(&request, headers).await;
        let error = answer.json();
        assert_eq!(
            (answer.status.as_u16(), &error["error"]["code"], &error["id"]),
            (status, &json!(code), &json!(1)),
            "{request} {headers:?}"
        );
    }
}

#[test]
fn no_form_of_a_call_puts_its_arguments_in_the_log() {
    let folder = folder(INITIALIZED);
    let start = |args| Running::spawn(command(folder.path(), args).env("RUST_LOG", "trace"));
    let (mut http, mut stdio) = (start(&[]), start(&["stdio", "a"]));
    let url = http.url("a");
    stdio.initialise(&json!({}));
    let call = r#"{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"echo","arguments":{"value":1,"password":654321012}}}"#;
    for (from, to) in [
        ("\"id\":1", "\"id\":1.5"),
        ("\"id\":1,", ""),
        ("2.0", "1.0"),
        ("tools/call", "tools/Call"),
        ("tools/call", "ping"),
        ("tools/call", "initialize"),
        ("tools/call\",\"params\":{", "initialize\",\"params\":{\"arguments\":654321012,"),
        ("\"name\":\"echo\",", ""),
        ("\"arguments\"", "\"argumnets\""),
        ("\"arguments\"", "\"arguments\":{\"password\":654321012},\"arguments\""),
        ("}}}", "}}"),
        ("{", "\u{feff}{"),
    ] {
        let sent = call.replacen(from, to, 1);
        stdio.write(&sent);
        answer(crate::process::open("POST", &url, &headers(&json!({}), &[]), &sent));
    }
    http.child.kill().unwrap();
    for (_, log) in [stdio.wait(), http.wait()] {
        assert!(log.contains("DEBUG") && !log.contains("654321012"), "{log}");
    }
}

#[tokio::test]
async fn lists_of_resources_are_empty_and_a_get_has_no_body() {
    let served = Served::fixture("").await;
    for (method, member) in
        [("resources/list", "resources"), ("resources/templates/list", "resourceTemplates")]
    {
        let older = json!({ "jsonrpc": "2.0", "id": 1, "method": method });
        for request in [message(method, json!({})), older] {
            assert_eq!(served.post(&request, &[]).await.result()[member], json!([]));
        }
    }
    let mut request = post(&json!({}), &[]);
    *request.method_mut() = http::Method::GET;
    let refused = served.send(request).await;
    assert_eq!((refused.status.as_u16(), refused.body.as_str()), (405, ""));
}

#[test]
fn a_key_that_is_revoked_while_a_body_arrives_runs_nothing() {
    let folder = folder(format!("{INITIALIZED}\nauth.keys = 'keys.json'"));
    let new_key = || crate::keys::new_key(folder.path(), &["a", "--subject", "bot"]);
    let (revoked, valid) = (new_key(), new_key());
    let server = Running::new(folder.path(), &[]);
    let (url, body) = (server.url("a"), json!({ "jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": { "name": "add", "arguments": { "text": "late" } } }).to_string());
    let mut stream = std::net::TcpStream::connect(url.split('/').nth(2).unwrap()).unwrap();
    let head = format!(
        "POST /mcp HTTP/1.0\r\nhost: localhost\r\ncontent-type: application/json\r\nauthorization: {revoked}"
    );
    write!(stream, "{head}\r\ncontent-length: {}\r\n\r\n", body.len()).unwrap();
    assert_eq!(run(folder.path(), &["key", "revoke", revoked.split('_').nth(1).unwrap()]).code, 0);
    stream.write_all(body.as_bytes()).unwrap();
    assert_eq!(answer(stream).status, 401);
    let notes = crate::process::send(&url, &tool_call("list", json!({})), &[("authorization", &valid)]);
    assert_eq!(notes.result()["structuredContent"], json!({ "result": [] }));
}

#[derive(Debug, thiserror::Error, McpError)]
enum Calendar {
    #[error("the room is taken")]
    Busy,
    #[error("the guest did not reply")]
    Timeout,
}

struct Awkward;

#[mcp_api(include_in_mcp)]
impl Awkward {
    #[mcp_tool(read_only)]
    fn say(text: String) -> String {
        text
    }

    #[mcp_tool(read_only)]
    fn blocks(texts: Vec<String>) -> Vec<Content> {
        texts.into_iter().map(Content::text).collect()
    }

    #[mcp_tool(read_only)]
    fn fail(text: String) -> Result<(), String> {
        Err(text)
    }

    #[mcp_tool(read_only)]
    fn media() -> Vec<Content> {
        vec![Content::link("crm://a", "A"), Content::audio([1], "audio/wav")]
    }

    #[mcp_tool(read_only)]
    fn book() -> Result<(), Calendar> {
        Err(Calendar::Busy)
    }

    #[mcp_tool(read_only)]
    fn invite() -> Result<(), Calendar> {
        Err(Calendar::Timeout)
    }
}

#[tokio::test]
async fn no_character_of_a_result_ends_its_event() {
    let sent = "a\u{2028}b\u{2029}c\u{85}d\re";
    let call = tool_call("say", json!({ "text": sent }));
    let answer = Served::api(Awkward).await.post(&call, &[("accept", "text/event-stream")]).await;
    assert!(answer.body.is_ascii() && answer.body.trim_end().lines().count() == 1, "{answer:?}");
    assert_eq!(text(&answer.result()), sent);
}

#[tokio::test]
async fn an_empty_result_has_a_block_that_says_so() {
    let served = Served::api(Awkward).await;
    for (tool, arguments, expected) in [
        ("say", json!({ "text": "" }), "The result is empty."),
        ("say", json!({ "text": " \n" }), "The result is empty."),
        ("blocks", json!({ "texts": [] }), "The result is empty."),
        ("blocks", json!({ "texts": [""] }), "The result is empty."),
        ("blocks", json!({ "texts": ["", "a"] }), "a"),
        ("fail", json!({ "text": "" }), "The tool failed, and gave no reason."),
    ] {
        assert_eq!(
            served.call(tool, arguments).await["content"],
            json!([{ "type": "text", "text": expected }])
        );
    }
    assert_eq!(served.data("say", json!({ "text": "" })).await, json!({ "result": "" }));
}

#[tokio::test]
async fn a_block_that_a_revision_lacks_is_sent_as_text() {
    let served = Served::api(Awkward).await;
    let call = json!({ "jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": { "name": "media" } });
    for (revision, types) in [
        ("2024-11-05", ["text", "text"]),
        ("2025-03-26", ["text", "audio"]),
        ("2025-06-18", ["resource_link", "audio"]),
    ] {
        let result = served.post(&call, &[("mcp-protocol-version", revision)]).await.result();
        assert_eq!([&result["content"][0]["type"], &result["content"][1]["type"]], types, "{revision}");
        assert!(result["content"][0].to_string().contains("crm://a"));
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn an_applications_error_is_told_from_the_runtimes_of_the_same_name() {
    let served = Served::new(
        &App::new("t", "0").api(Awkward),
        "apis = ['Awkward.book', 'Awkward.invite', 'Awkward.fail']",
    )
    .await;
    let mark = json!({ "mcp-runtime/application-error": true });
    assert_eq!(served.call("book", json!({})).await["_meta"], mark);
    assert_eq!(served.call("fail", json!({ "text": "internal: ours" })).await["_meta"], mark);
    assert_eq!(served.call("fail", json!({})).await.get("_meta"), None);

    let url = listen(served.router.clone()).await + "/mcp";
    let ran = run(served.folder.path(), &["doctor", &url, "--smoke"]);
    assert!(ran.code == 0 && ran.stdout.matches("answered with its own error").count() == 2, "{ran:?}");
}
