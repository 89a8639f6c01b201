//! `mcp.secure.toml`, over HTTP.

use std::fs;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::{Child, Stdio};
use std::time::Duration;

use serde_json::{Value, json};

use crate::fixture::{Crm, assert_has};

const BOTH: &str = "crm:read,crm:write";

/// Uses a copy of the config, so that the keys and the log land in the test's folder.
fn secure() -> Crm {
    let mut crm = Crm::new();
    crm.config = crm.folder.path().join("mcp.secure.toml");
    fs::write(&crm.config, include_str!("../../mcp.secure.toml")).unwrap();
    crm
}

fn key(crm: &Crm, subject: &str, scopes: &str) -> String {
    let output = crm.run(&["key", "new", "backoffice", "--subject", subject, "--scopes", scopes]);
    assert!(output.status.success(), "{output:?}");
    String::from_utf8(output.stdout).unwrap().trim().into()
}

struct Server {
    process: Child,
    address: String,
}

impl Server {
    fn start(crm: &Crm) -> Self {
        let mut command = crm.command(&["serve", "backoffice", "--listen", "127.0.0.1:0"]);
        let mut server =
            Self { process: command.stderr(Stdio::piped()).spawn().unwrap(), address: String::new() };
        let lines = BufReader::new(server.process.stderr.as_mut().unwrap()).lines();
        let address =
            |line: String| Some(line.strip_prefix("backoffice: http://")?.split_once('/')?.0.into());
        server.address =
            lines.take(50).map(Result::unwrap).find_map(address).expect("the server prints its URL");
        server
    }

    /// The whole HTTP response.
    fn post(&self, key: Option<&str>, method: &str, params: &Value) -> String {
        self.send(key, "/mcp", &json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": params}))
    }

    fn send(&self, key: Option<&str>, path: &str, body: &Value) -> String {
        let body = body.to_string();
        let authorization = key.map(|key| format!("Authorization: Bearer {key}\r\n")).unwrap_or_default();
        let request = format!(
            "POST {path} HTTP/1.0\r\nHost: {}\r\n{authorization}MCP-Protocol-Version: 2025-11-25\r\n\
             Accept: application/json, text/event-stream\r\nContent-Type: application/json\r\n\
             Content-Length: {}\r\n\r\n{body}",
            self.address,
            body.len()
        );
        let mut stream = TcpStream::connect(&self.address).unwrap();
        stream.set_read_timeout(Some(Duration::from_mins(1))).unwrap();
        stream.write_all(request.as_bytes()).unwrap();
        let mut response = String::new();
        stream.read_to_string(&mut response).unwrap();
        response
    }

    fn ask(&self, key: &str, method: &str, params: &Value) -> Value {
        let response = self.post(Some(key), method, params);
        serde_json::from_str(response.split_once("\r\n\r\n").unwrap().1).expect(&response)
    }

    fn call(&self, key: &str, tool: &str, arguments: &Value) -> Value {
        self.ask(key, "tools/call", &json!({"name": tool, "arguments": arguments}))
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.process.kill().ok();
        self.process.wait().ok();
    }
}

#[test]
fn a_key_is_needed() {
    let crm = secure();
    let valid = key(&crm, "reports", "crm:read");
    let server = Server::start(&crm);
    let status = |key| server.post(key, "tools/list", &json!({})).split(' ').nth(1).unwrap().to_owned();
    assert_eq!([None, Some("wrong"), Some(&*valid)].map(status), ["401", "401", "200"]);
}

/// Also fails when the code gains a tool without its scope.
#[test]
fn every_read_needs_one_scope_and_every_write_both() {
    let crm = secure();
    let [reader, writer, other] = ["crm:read", BOTH, "other"].map(|scope| key(&crm, "agent", scope));
    let server = Server::start(&crm);
    let listed = |key| server.ask(key, "tools/list", &json!({}))["result"]["tools"].take();
    let all: Vec<Value> = serde_json::from_value(crm.json(&["tools", "backoffice"])).unwrap();
    let queries: Vec<_> = all.iter().filter(|tool| tool["annotations"]["readOnlyHint"] == true).collect();
    assert_eq!(listed(&reader), json!(queries));
    assert_eq!(listed(&writer), json!(all));
    assert_eq!(listed(&other), json!([]));
}

/// Also fails when the code gains a resource or a prompt without its scope.
#[test]
fn resources_prompts_and_completions_need_the_scope_for_reading() {
    let crm = secure();
    let [reader, other] = ["crm:read", "other"].map(|scope| key(&crm, "agent", scope));
    let server = Server::start(&crm);
    for (method, member) in [
        ("resources/list", "resources"),
        ("resources/templates/list", "resourceTemplates"),
        ("prompts/list", "prompts"),
    ] {
        let listed = |key| server.ask(key, method, &json!({}))["result"][member].take();
        assert!(listed(&reader)[0].is_object(), "{method}");
        assert_eq!(listed(&other), json!([]), "{method}");
    }
    let prompt = json!({"type": "ref/prompt", "name": "letters_explain"});
    for (method, params, secret) in [
        ("resources/read", json!({"uri": "crm://attachments/2"}), "back door"),
        ("completion/complete", json!({"ref": prompt, "argument": {"name": "client", "value": ""}}), "Amber"),
    ] {
        assert_has(&server.ask(&reader, method, &params).to_string(), secret);
        assert!(server.ask(&other, method, &params)["error"].is_object(), "{method}");
    }
}

#[test]
fn the_history_names_the_subject_of_the_key() {
    let crm = secure();
    let reader = key(&crm, "reports", "crm:read");
    let writer = key(&crm, "billing", BOTH);
    let server = Server::start(&crm);
    let change = json!({"client_id": 3, "address": "8 Kiln Yard"});
    assert_eq!(server.call(&reader, "clients_update", &change)["error"]["code"], -32602);
    server.call(&writer, "clients_update", &change);
    let history =
        &server.call(&reader, "clients_history", &json!({"client_id": 3}))["result"]["structuredContent"];
    assert_eq!(history["total"], 1);
    assert_eq!(history["items"][0]["changed_by"], "billing");
}

#[test]
fn the_third_purge_in_a_row_is_refused() {
    let crm = secure();
    let writer = key(&crm, "billing", BOTH);
    let server = Server::start(&crm);
    let [first, second, third] =
        [(); 3].map(|()| server.call(&writer, "orders_purge", &json!({"dry_run": true})));
    assert_eq!([first, second].map(|mut it| it["result"]["structuredContent"]["count"].take()), [1, 1]);
    assert_has(&third.to_string(), "rate_limited");
}

#[test]
fn a_client_that_cannot_ask_purges_once_a_person_has_approved() {
    let crm = secure();
    let agent = key(&crm, "billing", BOTH);
    let person = key(&crm, "ada", "crm:approve");
    let server = Server::start(&crm);
    let pending = server.call(&agent, "orders_purge", &json!({})).to_string();
    assert_has(&pending, "approval_pending");
    let path = pending[pending.find("/mcp/approvals/").unwrap()..].split(' ').next().unwrap();
    let approve = |key| server.send(Some(key), path, &json!({"approve": true}));
    assert_has(&approve(&agent), "not_approver");
    assert_has(&approve(&person), r#""status":"approved""#);
    assert_eq!(server.call(&agent, "orders_purge", &json!({}))["result"]["structuredContent"]["count"], 1);
}

#[test]
fn the_audit_log_has_the_call_and_not_the_file() {
    let crm = secure();
    key(&crm, "billing", BOTH);
    let file = json!({"client_id": 1, "file_name": "a.txt", "mime_type": "text/plain", "base64": "c2VjcmV0"});
    crm.json(&["call", "backoffice", "attachments_upload", &file.to_string()]);
    let log = fs::read_to_string(crm.folder.path().join("audit.jsonl")).unwrap();
    assert_eq!(log.lines().count(), 1, "{log}");
    for part in ["operator", "attachments_upload", "a.txt"] {
        assert_has(&log, part);
    }
    assert!(!log.contains("c2VjcmV0"), "{log}");
}

#[test]
fn an_order_that_is_sent_twice_with_one_idempotency_key_is_placed_once() {
    let crm = secure();
    let writer = key(&crm, "billing", BOTH);
    let server = Server::start(&crm);
    let lines = json!([{"product": "Cake box", "quantity": 10, "unit_price_cents": 35}]);
    let order = json!({"client_id": 3, "lines": lines, "idempotency_key": "order-of-cake-boxes"});
    let [first, again] = [(); 2].map(|()| server.call(&writer, "orders_place", &order)["result"].take());
    assert_eq!(again["structuredContent"], first["structuredContent"]);
    assert_eq!(again["_meta"]["mcp-runtime/replayed"], true);
    let orders = server.call(&writer, "orders_list", &json!({"client_id": 3}));
    assert_eq!(orders["result"]["structuredContent"]["total"], 1);
}

#[test]
fn the_doctor_calls_every_read_and_no_write() {
    let crm = secure();
    let writer = key(&crm, "billing", BOTH);
    let server = Server::start(&crm);
    let url = format!("http://{}/mcp", server.address);
    let output = crm.command(&["doctor", &url, "--smoke"]).env("MCP_TOKEN", writer).output().unwrap();
    assert!(output.status.success(), "{output:?}");
    let report = String::from_utf8(output.stdout).unwrap();
    assert_eq!(report.matches("a write").count(), 8, "{report}");
    assert_eq!(report.matches("its result fits its schema").count(), 10, "{report}");
}
