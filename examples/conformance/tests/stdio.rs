//! Resources and prompts over stdio, which the suite does not try.

use std::io::{BufRead, BufReader, Lines, Write};
use std::path::Path;
use std::process::{Child, ChildStdout, Command, Stdio};

use serde_json::{Value, json};

const EVERYTHING: &str = "[deployments.a]\napis = ['*']\n";

/// A client of an older revision. The server ends with its stdin.
struct Session {
    server: Child,
    lines: Lines<BufReader<ChildStdout>>,
}

impl Session {
    fn new(config: &Path) -> Self {
        std::fs::write(config, EVERYTHING).unwrap();
        let mut command = Command::new(env!("CARGO_BIN_EXE_conformance"));
        command.args(["stdio", "a"]).env("MCP_CONFIG", config).stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut server = command.spawn().unwrap();
        let mut session = Self { lines: BufReader::new(server.stdout.take().unwrap()).lines(), server };
        let client = json!({ "name": "test", "version": "0" });
        let hello = json!({ "protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client });
        let capabilities = session.ask("initialize", &hello)["result"]["capabilities"].take();
        for kind in ["resources", "prompts"] {
            assert_eq!(capabilities[kind], json!({ "listChanged": true }));
        }
        session.send(&json!({ "jsonrpc": "2.0", "method": "notifications/initialized" }));
        session
    }

    fn send(&self, message: &Value) {
        writeln!(self.server.stdin.as_ref().unwrap(), "{message}").unwrap();
    }

    fn read(&mut self) -> Value {
        self.lines.next().unwrap().unwrap().parse().unwrap()
    }

    fn ask(&mut self, method: &str, params: &Value) -> Value {
        self.send(&json!({ "jsonrpc": "2.0", "id": 1, "method": method, "params": params }));
        self.read()
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        self.server.wait().ok();
    }
}

#[test]
fn each_kind_is_served() {
    let folder = tempfile::tempdir().unwrap();
    let mut session = Session::new(&folder.path().join("mcp.toml"));
    let prompt = "test_prompt_with_arguments";
    let typing = json!({ "ref": { "type": "ref/prompt", "name": prompt }, "argument": { "name": "arg1", "value": "pari" } });
    for (method, params, pointer, expected) in [
        ("resources/list", json!({}), "/result/resources/0/uri", json!("test://static-text")),
        (
            "resources/read",
            json!({ "uri": "test://template/%C3%A9/data" }),
            "/result/contents/0/mimeType",
            json!("application/json"),
        ),
        ("resources/read", json!({ "uri": "test://template/..%2F/data" }), "/error/code", json!(-32002)),
        (
            "prompts/get",
            json!({ "name": prompt, "arguments": { "arg1": "é", "arg2": "2" } }),
            "/result/messages/0/content/text",
            json!("Prompt with arguments: arg1='é', arg2='2'"),
        ),
        ("completion/complete", typing, "/result/completion/values", json!(["paris"])),
    ] {
        let response = session.ask(method, &params);
        assert_eq!(response.pointer(pointer), Some(&expected), "{response}");
    }
}

#[test]
fn a_reload_announces_only_the_list_that_has_changed() {
    let folder = tempfile::tempdir().unwrap();
    let config = folder.path().join("mcp.toml");
    let draft = folder.path().join("draft");
    let mut session = Session::new(&config);
    session.ask("ping", &json!({}));
    for (excluded, kind) in [
        ("'Resources.static_text'", "resources"),
        ("'Resources.static_text', 'Prompts.simple_prompt'", "prompts"),
    ] {
        std::fs::write(&draft, format!("{EVERYTHING}exclude = [{excluded}]")).unwrap();
        std::fs::rename(&draft, &config).unwrap();
        assert_eq!(session.read()["method"], format!("notifications/{kind}/list_changed"));
    }
    let gone = session.ask("resources/read", &json!({ "uri": "test://static-text" }));
    assert_eq!(gone["error"]["code"], -32002);
}
