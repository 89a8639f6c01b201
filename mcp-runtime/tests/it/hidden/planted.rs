//! Plants a value in a hidden property of generated data, and looks for it in all that each way out sends.

use std::sync::{Arc, Mutex};

use axum::body::Body;
use axum::extract::State;
use axum::routing::{get, post};
use axum::{Json, Router};
use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use http::{Request, StatusCode};
use mcp_runtime::{
    App, Caller, Content, CursorPage, CursorRequest, DryRun, Message, Page, PageRequest, ToolError, mcp_api,
    mcp_tool,
};
use proptest::prelude::*;
use schemars::JsonSchema;
use serde::Serialize;
use serde_json::value::RawValue;
use serde_json::{Map, Value, json};

use crate::support::{self, Served, check, eventually, message, tool_call};
use crate::tasks::with_tasks;

const PLANTED: &str = "PLANTEDPLANTED";
/// It stands beside the planted value, and shows that an answer has the data at all.
const KEPT: &str = "KEPTKEPT";

#[derive(Clone, Default)]
struct Data(Arc<Mutex<Value>>);

#[derive(Serialize, JsonSchema)]
struct Flattened {
    #[serde(flatten)]
    all: Map<String, Value>,
}

impl Data {
    fn value(&self) -> Value {
        self.0.lock().unwrap().clone()
    }

    /// As another program might write it.
    fn text(&self) -> String {
        format!("{:#}", self.value()).replace("\"secret", "\"\\u0073ecret")
    }

    fn file(&self) -> Content {
        Content::file("data://file", format!("\u{feff}{}", self.text()), "application/ld+json; charset=utf-8")
    }
}

#[mcp_api(include_in_mcp)]
impl Data {
    #[mcp_tool]
    fn whole(&self) -> Value {
        self.value()
    }

    #[mcp_resource(uri = "data://value")]
    fn as_value(&self) -> Value {
        self.value()
    }

    #[mcp_tool]
    fn flattened(&self) -> Flattened {
        Flattened { all: self.value().as_object().cloned().unwrap() }
    }

    #[mcp_tool(outputs(secret_key, other))]
    fn parts(&self) -> (&'static str, Box<RawValue>) {
        (PLANTED, RawValue::from_string(self.text().replace('\n', " ")).unwrap())
    }

    #[mcp_tool]
    fn page(&self, #[mcp(inject)] page: PageRequest) -> Page<Value> {
        Page::new(vec![self.value()], 1, page)
    }

    #[mcp_tool]
    fn scroll(&self, #[mcp(inject)] _page: &CursorRequest<String>) -> CursorPage<Value> {
        CursorPage::new(vec![self.value()], true, |_| PLANTED)
    }

    #[mcp_tool]
    fn written(&self) -> String {
        self.text()
    }

    #[mcp_tool]
    fn lines(&self) -> Content {
        Content::file("data://lines", format!("{0}\r\n{0}\n", self.value()), "text/plain")
    }

    #[mcp_tool]
    fn download(&self) -> Content {
        self.file()
    }

    #[mcp_tool]
    fn refuse(&self) -> Result<(), ToolError> {
        Err(ToolError::from_response((StatusCode::CONFLICT, Json(self.value()))))
    }

    #[mcp_tool(long_running)]
    fn long(&self) -> Value {
        self.value()
    }

    #[mcp_tool(confirm = "Go on with {preview}?", preview)]
    fn previewed(&self, #[mcp(inject)] _dry_run: DryRun) -> Value {
        self.value()
    }

    #[mcp_resource(uri = "data://text", mime_type = "application/json")]
    fn as_text(&self) -> String {
        self.text()
    }

    #[mcp_prompt]
    fn prompt(&self) -> Vec<Message> {
        vec![Message::user(self.file())]
    }
}

#[mcp_tool(handles = "POST /sent")]
async fn sent(State(data): State<Data>) -> axum::response::Response {
    axum::response::IntoResponse::into_response(([("content-type", "application/json")], data.text()))
}

#[mcp_tool(handles = "POST /failed")]
async fn failed(State(data): State<Data>) -> (StatusCode, Json<Value>) {
    (StatusCode::BAD_REQUEST, Json(data.value()))
}

#[mcp_tool(read_only, handles = "GET /worded")]
async fn worded() -> (StatusCode, String) {
    (StatusCode::NOT_FOUND, format!("no secret_key {PLANTED}"))
}

#[mcp_api(include_in_mcp, functions(sent, failed, worded))]
struct Handlers;

const WRITES: [&str; 12] = [
    "whole",
    "flattened",
    "parts",
    "page",
    "scroll",
    "written",
    "lines",
    "download",
    "refuse",
    "long",
    "sent",
    "failed",
];

/// An object with the hidden name at its top and at other depths, in several spellings, among awkward neighbours.
fn generated() -> impl Strategy<Value = Value> {
    let awkward = r#"[a\\":,{}\[\] é]{0,6}"#;
    let planted = || prop_oneof![Just(json!(PLANTED)), Just(json!([{ "a": PLANTED }, "}"]))];
    let name =
        || prop_oneof![Just("secret_key"), Just("secretKey"), Just("SECRET-KEY")].prop_map(str::to_owned);
    let leaf = prop_oneof![
        awkward.prop_map(Value::from),
        any::<i32>().prop_map(Value::from),
        Just(json!("secret_key"))
    ];
    let tree = leaf.prop_recursive(4, 12, 3, move |inner| {
        let member = prop_oneof![(awkward, inner.clone()), (name(), planted())];
        prop_oneof![
            prop::collection::vec(inner, 0..3).prop_map(Value::from),
            prop::collection::vec(member, 0..4).prop_map(|members| members.into_iter().collect()),
        ]
    });
    (name(), planted(), tree)
        .prop_map(|(name, planted, tree)| json!({ "kept": KEPT, name: planted, "tree": tree }))
}

struct Site {
    served: Served,
    task: Value,
}

impl Site {
    async fn send(&self, subject: &str, mut request: Request<Body>) -> String {
        request.extensions_mut().insert(Caller::new(subject).with_scopes([subject]));
        self.served.send(request).await.body
    }

    async fn mcp(&self, message: &Value) -> String {
        self.send("agent", support::post(message, &[])).await
    }

    async fn get(&self, path: &str, accept: &str) -> String {
        let request = Request::get(path).header("host", "localhost").header("accept", accept);
        self.send("approve", request.body(Body::empty()).unwrap()).await
    }

    /// With `key` used before, the writes are replays.
    async fn all_that_has_the_data(&self, key: &str) -> Vec<String> {
        let mut answers = Vec::new();
        for tool in WRITES {
            answers.push(self.mcp(&tool_call(tool, json!({ "idempotency_key": key }))).await);
            let rest = Request::post(format!("/api/{tool}"))
                .header("host", "localhost")
                .header("idempotency-key", key);
            answers.push(self.send("program", rest.body(Body::empty()).unwrap()).await);
        }
        for uri in ["data://value", "data://text"] {
            answers.push(self.mcp(&message("resources/read", json!({ "uri": uri }))).await);
        }
        answers.push(self.mcp(&message("prompts/get", json!({ "name": "prompt" }))).await);
        answers.push(self.mcp(&with_tasks("tasks/get", self.task.clone())).await);
        answers.push(self.mcp(&tool_call("previewed", json!({ "dry_run": true }))).await);
        let mut asked = tool_call("previewed", json!({}));
        asked["params"]["_meta"]["io.modelcontextprotocol/clientCapabilities"] = json!({ "elicitation": {} });
        answers.push(self.mcp(&asked).await);
        answers
    }

    /// Gives the path of its page.
    async fn ask_approvers(&self, key: &str) -> String {
        let pending = self.mcp(&tool_call("previewed", json!({ "idempotency_key": key }))).await;
        pending.split_once("http://localhost").unwrap().1.split(' ').next().unwrap().to_owned()
    }

    async fn for_approvers(&self, page: &str) -> Vec<String> {
        let mut answers = Vec::new();
        for path in [page, "/mcp/approvals"] {
            answers.push(self.get(path, "text/html").await + &self.get(path, "application/json").await);
        }
        answers
    }
}

/// Also in a cursor.
fn has_planted(answer: &str) -> bool {
    let decoded = answer.split(['"', '\\', '~']).filter_map(|word| URL_SAFE_NO_PAD.decode(word).ok());
    answer.contains(PLANTED)
        || decoded.into_iter().any(|bytes| String::from_utf8_lossy(&bytes).contains(PLANTED))
}

async fn try_with(value: Value) {
    let data = Data(Arc::new(Mutex::new(value)));
    let router =
        Router::new().route("/sent", post(sent)).route("/failed", post(failed)).route("/worded", get(worded));
    let app = App::new("planted", "1").api(data.clone()).api(Handlers).service(router.with_state(data));
    let keys = "auth = 'host'\nstore = 'memory'\nidempotency = 'optional'\nrest_path = '/api'\n\
        approvals.scope = 'approve'\n# hide";
    let mut site = Site { served: Served::new(&app, keys).await, task: Value::Null };
    let created: Value =
        site.mcp(&with_tasks("tools/call", json!({ "name": "long" }))).await.parse().unwrap();
    site.task = json!({ "taskId": created["result"]["taskId"] });
    eventually(async || site.mcp(&with_tasks("tasks/get", site.task.clone())).await.contains("completed"))
        .await;
    let early_request = site.ask_approvers("early").await;
    for answer in
        [site.all_that_has_the_data("early").await, site.for_approvers(&early_request).await].concat()
    {
        assert!(has_planted(&answer), "{answer}");
    }

    site.served.reload("# hide", "hide = ['secret_key']").await;
    for answer in
        [site.all_that_has_the_data("early").await, site.all_that_has_the_data("late").await].concat()
    {
        assert!(answer.contains(KEPT) && !has_planted(&answer), "{answer}");
    }
    for answer in site.for_approvers(&early_request).await {
        assert!(!has_planted(&answer), "{answer}");
    }
    for answer in site.for_approvers(&site.ask_approvers("early").await).await {
        assert!(answer.contains(KEPT) && !has_planted(&answer), "{answer}");
    }
    let refusal = site.mcp(&tool_call("worded", json!({}))).await;
    assert!(
        refusal.contains("not_found: the service has answered 404") && !has_planted(&refusal),
        "{refusal}"
    );
}

#[test]
fn a_planted_value_is_in_nothing_that_is_sent_even_if_it_was_stored_before_its_name_was_hidden() {
    let runtime = tokio::runtime::Runtime::new().unwrap();
    check(16, &generated(), |value| runtime.block_on(try_with(value)));
}
