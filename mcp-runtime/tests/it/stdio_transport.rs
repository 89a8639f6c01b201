//! Standard input and output.

use serde_json::json;
use tempfile::TempDir;

use crate::process::{Running, command};
use crate::support::{folder, message, text, tool_call};

fn start(keys: &str) -> (Running, TempDir) {
    let folder = folder(format!("[deployments.a]\napis = ['Notes', 'Probe']\nlisten = 'none'\n{keys}"));
    (Running::spawn(command(folder.path(), &["stdio", "a"]).env("RUST_LOG", "trace")), folder)
}

#[test]
fn discover_comes_first_and_println_stays_out_of_the_stream() {
    let (mut server, _folder) = start("");
    assert!(
        server.ask(&message("server/discover", json!({})))["result"]["capabilities"]["tools"].is_object()
    );
    let answer = server.ask(&tool_call("echo", json!({ "value": { "$raw": "1" }, "password": 654_321_012 })));
    assert_eq!(answer["result"]["structuredContent"], json!({ "result": { "$raw": "1" } }));
    let (code, log) = server.wait();
    assert_eq!(code, Some(0));
    assert!(log.contains("a stray line, with") && !log.contains("654321012"), "{log}");
}

#[test]
fn an_older_client_initialises_first() {
    let (mut server, _folder) = start("");
    server.initialise(&json!({}));
    let arguments = r#"{"a":"18446744073709551615","b":1.0}"#;
    server.write(format!(r#"{{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{{"name":"divide","arguments":{arguments}}}}}"#));
    assert_eq!(text(&server.read()["result"]), r#"{"result":18446744073709551615}"#);
}

#[test]
fn a_line_over_the_limit_is_answered_and_the_stream_goes_on() {
    let (mut server, _folder) = start("max_request_size = '1KiB'");
    let params = json!({ "name": "add", "arguments": { "id": 0, "text": "a".repeat(200_000) } });
    for line in [
        format!(r#"{{"id":"x","method":"tools/call","params":{params}}}"#),
        format!(r#"{{"params":{params},"id":"x"}}"#),
    ] {
        server.write(line);
        let answer = server.read();
        assert_eq!((&answer["id"], &answer["error"]["code"]), (&json!("x"), &json!(-32600)));
    }
    assert_eq!(
        server.ask(&tool_call("list", json!({})))["result"]["structuredContent"],
        json!({ "result": [] })
    );
}

#[test]
fn a_call_is_answered_after_the_input_has_ended() {
    let (mut server, _folder) = start("");
    server.write(tool_call("add", json!({ "text": "a", "delay_ms": 100 })));
    assert_eq!(server.wait().0, Some(0));
    assert_eq!(server.read()["result"]["structuredContent"], json!({ "result": 1 }));
}
