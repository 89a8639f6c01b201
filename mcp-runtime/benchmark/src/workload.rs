//! What is asked of the servers, and the right answer to it.

use anyhow::ensure;
use serde_json::{Value, json};

use crate::process::{Server, Setup};
use crate::servers::{BASE_TOOLS, Kind};
use crate::wire::{Client, Request};
use crate::{agents, clients};

const GUARDS: &str = r#"auth.keys = "keys.json"
metrics_listen = "127.0.0.1:0"
tools."Clients.get_client".scopes = ["clients"]
"#;

const KEYS: &str = "auth.keys = \"keys.json\"\n";
const HIDE: &str = "hide = [\"active\"]\n";

pub(crate) struct Workload {
    pub name: &'static str,
    pub contenders: Vec<Contender>,
    request: Request,
    /// The structured result; `None` for a list of tools.
    expected: Option<Value>,
}

#[derive(Clone, Copy)]
pub(crate) struct Contender {
    pub name: &'static str,
    kind: Kind,
    tools: usize,
    /// What its deployment has in the config. With any, its requests have an API key.
    keys: &'static [&'static str],
}

/// A contender that has given the right answer.
pub(crate) struct Ready {
    pub server: Server,
    pub request: Request,
    pub setup: Setup,
}

/// The first contender is what the others are compared with.
pub(crate) fn all() -> anyhow::Result<Vec<Workload>> {
    let plain = |name, kind| Contender { name, kind, tools: BASE_TOOLS, keys: &[] };
    let rmcp = plain("rmcp", Kind::Rmcp);
    let ours = plain("ours", Kind::Ours);
    let limit = plain("limit", Kind::Limit);
    let guarded = Contender { name: "ours, with a key, scopes and metrics", keys: &[GUARDS], ..ours };
    let recorded = Contender {
        name: "ours, with a key, an interceptor, the audit log and metrics",
        kind: Kind::Intercepted,
        keys: &[GUARDS, "audit = \"audit.jsonl\""],
        ..ours
    };
    let crowded = Contender { name: "ours, among 1,000 tools", tools: 1000, ..ours };
    let many = clients::list(500);
    Ok(vec![
        Workload {
            name: "Claude Code's call",
            contenders: vec![rmcp, ours, limit],
            request: agents::claude_code(),
            expected: Some(json!(clients::get(7))),
        },
        Workload {
            name: "Codex's call",
            contenders: vec![rmcp, recorded],
            request: agents::codex(),
            expected: Some(json!(clients::get(7))),
        },
        Workload {
            name: "small call",
            contenders: vec![rmcp, ours, crowded, guarded, limit],
            request: Request::call("get_client", json!({ "client_id": 7 })),
            expected: Some(json!(clients::get(7))),
        },
        Workload {
            name: "web handler",
            contenders: vec![
                plain("ours, a method", Kind::Ours),
                plain("ours, through a router", Kind::Handled),
            ],
            request: Request::call("get_client", json!({ "client_id": 7 })),
            expected: Some(json!(clients::get(7))),
        },
        Workload {
            name: "big result",
            contenders: vec![rmcp, ours, limit],
            request: Request::call("list_clients", json!({ "count": 500 })),
            expected: Some(json!(many)),
        },
        Workload {
            name: "big result, with a key",
            contenders: vec![
                Contender { name: "ours", keys: &[KEYS], ..ours },
                Contender { name: "ours, with a hidden property", keys: &[KEYS, HIDE], ..ours },
            ],
            request: Request::call("list_clients", json!({ "count": 500 })),
            expected: Some(json!(many)),
        },
        Workload {
            name: "big argument",
            contenders: vec![rmcp, ours, limit],
            request: Request::call("import_clients", serde_json::to_string(&many)?),
            expected: Some(json!(clients::import(&many.clients))),
        },
        Workload {
            name: "list of 1,000 tools",
            contenders: [rmcp, ours].map(|contender| Contender { tools: 1000, ..contender }).into(),
            request: Request::list(),
            expected: None,
        },
    ])
}

impl Workload {
    pub(crate) fn start(&self, contender: Contender, wrapper: &[&str]) -> anyhow::Result<Ready> {
        let setup = Setup::new(&contender.keys.concat())?;
        let key = (!contender.keys.is_empty()).then(|| setup.key("client")).transpose()?;
        let server = setup.start(wrapper, contender.kind, contender.tools)?;
        let mut request = self.request.clone();
        if let Some(key) = &key {
            request = request.with_key(key);
        }
        let request = Client::new(&server).in_session(request)?;

        let answer = Client::new(&server).send(&request)?;
        let result = &answer.parse::<Value>().unwrap_or_default()["result"];
        let mut expected = self.expected.clone();
        if contender.keys.contains(&HIDE) {
            let rows = expected.iter_mut().filter_map(|list| list["clients"].as_array_mut()).flatten();
            rows.filter_map(Value::as_object_mut).for_each(|row| drop(row.remove("active")));
        }
        let is_right = match &expected {
            Some(expected) => {
                let text = result["content"][0]["text"].as_str().and_then(|text| text.parse::<Value>().ok());
                result["structuredContent"] == *expected && text.as_ref() == Some(expected)
            }
            None => result["tools"].as_array().is_some_and(|tools| tools.len() == contender.tools),
        };
        ensure!(is_right, "{}: a wrong answer from {}: {answer:.300}", self.name, contender.name);
        Ok(Ready { server, request, setup })
    }
}
