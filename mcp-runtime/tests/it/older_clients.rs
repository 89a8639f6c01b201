//! A client of an older revision is asked over HTTP, on its call's own stream.

use axum::body::Body;
use http::StatusCode;
use http_body_util::BodyExt;
use mcp_runtime::Caller;
use serde_json::{Value, json};
use tower::ServiceExt;

use crate::support::{Answer, Served, post, text};

const REVISION: &str = "2025-06-18";

pub(crate) struct Older<'a> {
    served: &'a Served,
    subject: &'a str,
    session: String,
}

/// A call that has sent its first message.
pub(crate) struct OpenCall {
    pub first: Value,
    body: Body,
}

async fn jobs(keys: &str) -> Served {
    Served::new(&fixture::app(), &format!("apis = ['Jobs']\nauth = 'host'\nstore = 'memory'\n{keys}")).await
}

fn yes() -> Value {
    json!({ "result": { "action": "accept", "content": { "approve": true } } })
}

async fn next_message(body: &mut Body) -> Value {
    for _ in 0..100 {
        let piece = body.frame().await.unwrap().unwrap().into_data().unwrap();
        if !piece.starts_with(b":") {
            return serde_json::from_slice(piece.strip_prefix(b"data: ").unwrap_or(&piece)).unwrap();
        }
    }
    panic!("only comments came");
}

impl<'a> Older<'a> {
    pub(crate) async fn initialize(served: &'a Served, subject: &'a str, capabilities: Value) -> Self {
        let mut client = Self { served, subject, session: String::new() };
        let params = json!({ "protocolVersion": REVISION, "capabilities": capabilities, "clientInfo": { "name": "t", "version": "0" } });
        let answer =
            client.send(json!({ "jsonrpc": "2.0", "id": 1, "method": "initialize", "params": params })).await;
        answer.headers["mcp-session-id"].to_str().unwrap().clone_into(&mut client.session);
        client
    }

    pub(crate) async fn asking(served: &'a Served, subject: &'a str) -> Self {
        Self::initialize(served, subject, json!({ "elicitation": {} })).await
    }

    /// As some agents do, it names no revision in a header.
    fn request(&self, message: &Value) -> http::Request<Body> {
        let mut request =
            post(message, &[("mcp-session-id", &self.session), ("mcp-method", ""), ("mcp-name", "")]);
        request.extensions_mut().insert(Caller::new(self.subject));
        request
    }

    async fn send(&self, message: Value) -> Answer {
        self.served.send(self.request(&message)).await
    }

    pub(crate) async fn call(&self, tool: &str, arguments: Value) -> OpenCall {
        self.open("tools/call", &json!({ "name": tool, "arguments": arguments })).await
    }

    pub(crate) async fn open(&self, method: &str, params: &Value) -> OpenCall {
        let call = json!({ "jsonrpc": "2.0", "id": 2, "method": method, "params": params });
        let mut body = self.served.router.clone().oneshot(self.request(&call)).await.unwrap().into_body();
        OpenCall { first: next_message(&mut body).await, body }
    }

    async fn erase(&self) -> OpenCall {
        self.call("erase", json!({ "what": "drafts" })).await
    }

    pub(crate) async fn answer(&self, call: &OpenCall, mut answer: Value) -> StatusCode {
        (answer["jsonrpc"], answer["id"]) = ("2.0".into(), call.first["id"].clone());
        self.send(answer).await.status
    }

    /// Cancels the request that [`open`](Self::open) sends.
    pub(crate) async fn cancel(&self) {
        let cancel =
            json!({ "jsonrpc": "2.0", "method": "notifications/cancelled", "params": { "requestId": 2 } });
        assert_eq!(self.send(cancel).await.status, StatusCode::ACCEPTED);
    }

    async fn runs(&self) -> Value {
        self.call("runs", json!({})).await.first["result"]["structuredContent"]["result"].clone()
    }
}

impl OpenCall {
    /// Makes the next message the first.
    pub(crate) async fn advance(&mut self) {
        self.first = next_message(&mut self.body).await;
    }

    /// The messages that are left.
    pub(crate) async fn rest(self) -> Vec<Value> {
        let body = String::from_utf8(self.body.collect().await.unwrap().to_bytes().into()).unwrap();
        body.lines().filter_map(|line| line.strip_prefix("data: ")?.parse().ok()).collect()
    }

    pub(crate) async fn text(&mut self) -> String {
        text(&next_message(&mut self.body).await["result"])
    }
}

#[tokio::test(start_paused = true)]
async fn a_yes_runs_the_tool_once() {
    let served = jobs("").await;
    let client = Older::asking(&served, "ann").await;
    let mut call = client.erase().await;
    assert_eq!(call.first["method"], "elicitation/create");
    assert_eq!(call.first["params"]["message"], r#"Erase "drafts" in {zone} 1?"#);
    assert_eq!(client.runs().await, 0);

    assert_eq!(client.answer(&call, yes()).await, StatusCode::ACCEPTED);
    assert_eq!(call.text().await, "drafts in 1");
    assert_eq!(client.answer(&call, yes()).await, StatusCode::BAD_REQUEST);
    assert_eq!(client.runs().await, 1);
}

#[tokio::test(start_paused = true)]
async fn nothing_but_a_yes_runs_it_and_the_first_answer_stands() {
    let served = jobs("").await;
    let client = Older::asking(&served, "ann").await;
    for (answer, code) in [
        (json!({ "result": { "action": "decline" } }), "declined"),
        (json!({ "result": { "action": "accept", "content": { "approve": false } } }), "declined"),
        (json!({ "result": { "action": "accept", "content": {} } }), "confirmation_required"),
        (json!({ "result": { "action": "cancel" } }), "confirmation_required"),
        (json!({ "result": {} }), "confirmation_required"),
        (json!({ "error": { "code": -32601, "message": "no" } }), "confirmation_required"),
    ] {
        let mut call = client.erase().await;
        assert_eq!(client.answer(&call, answer).await, StatusCode::ACCEPTED);
        assert_eq!(client.answer(&call, yes()).await, StatusCode::BAD_REQUEST);
        assert!(call.text().await.starts_with(code));
    }
    assert!(client.erase().await.text().await.contains("no answer came"));
    assert_eq!(client.runs().await, 0);
}

#[tokio::test(start_paused = true)]
async fn another_caller_cannot_answer_even_with_the_session_and_the_id() {
    let served = jobs("").await;
    let ann = Older::asking(&served, "ann").await;
    let mut call = ann.erase().await;
    let eve = Older { served: &served, subject: "eve", session: ann.session.clone() };
    assert_eq!(eve.answer(&call, yes()).await, StatusCode::BAD_REQUEST);
    ann.answer(&call, json!({ "result": { "action": "decline" } })).await;
    assert!(call.text().await.starts_with("declined"));
}

#[tokio::test(start_paused = true)]
async fn a_yes_after_the_client_has_left_runs_nothing() {
    let served = jobs("").await;
    let client = Older::asking(&served, "ann").await;
    let mut call = client.erase().await;
    call.body = Body::empty();
    tokio::time::sleep(std::time::Duration::from_secs(1)).await;
    assert_eq!(client.answer(&call, yes()).await, StatusCode::BAD_REQUEST);
    assert_eq!(client.runs().await, 0);
}

#[tokio::test(start_paused = true)]
async fn a_session_holds_on_a_server_that_has_never_seen_it() {
    let (before, after) = (jobs("").await, jobs("").await);
    let session = Older::asking(&before, "ann").await.session;
    assert_ne!(session, Older::asking(&before, "ann").await.session);
    let client = Older { served: &after, subject: "ann", session };
    assert_eq!(client.erase().await.first["method"], "elicitation/create");
}

#[tokio::test(start_paused = true)]
async fn a_session_that_cannot_be_read_means_no_capabilities() {
    let served = jobs("").await;
    let silent = Older::initialize(&served, "ann", json!({})).await.session;
    let only_links = Older::initialize(&served, "ann", json!({ "elicitation": { "url": {} } })).await.session;
    for session in [&silent, &only_links, "", "stale", "v1", "v2.2025-06-18.forms.x", "v1.2026-07-28.forms.x"]
    {
        let client = Older { served: &served, subject: "ann", session: session.to_owned() };
        let refusal = text(&client.erase().await.first["result"]);
        assert!(
            refusal.starts_with("confirmation_required") && refusal.contains("`approvals.scope`"),
            "{refusal}"
        );
    }
}

#[tokio::test(start_paused = true)]
async fn where_the_client_is_trusted_it_stays_unasked() {
    let served = jobs("confirm = 'client'").await;
    let client = Older::asking(&served, "ann").await;
    assert_eq!(text(&client.erase().await.first["result"]), "drafts in 1");
}

#[tokio::test(start_paused = true)]
async fn a_question_that_nobody_answers_goes_to_the_approvers() {
    let served = jobs("approvals.scope = 'approve'").await;
    let client = Older::asking(&served, "ann").await;
    assert!(client.erase().await.text().await.starts_with("approval_pending"));
}

#[tokio::test(start_paused = true)]
async fn one_callers_open_questions_are_bounded_and_do_not_hold_up_a_shutdown() {
    let served = jobs("").await;
    let (ann, bob) = (Older::asking(&served, "ann").await, Older::asking(&served, "bob").await);
    let mut open = Vec::new();
    for _ in 0..128 {
        open.push(ann.erase().await);
    }
    assert!(text(&ann.erase().await.first["result"]).starts_with("busy"));
    assert_eq!(bob.erase().await.first["method"], "elicitation/create");
    served.deployment.try_shutdown().await.unwrap();
    assert!(open[0].text().await.starts_with("confirmation_required"));
}

#[tokio::test(start_paused = true)]
async fn a_cancel_withdraws_the_question_even_if_a_yes_follows_at_once() {
    let served = jobs("").await;
    let client = Older::asking(&served, "ann").await;
    let call = client.erase().await;
    client.cancel().await;
    client.answer(&call, yes()).await;
    assert!(call.rest().await.iter().all(|message| message["method"] == "notifications/cancelled"));
    assert_eq!(client.runs().await, 0);

    let call = client.erase().await;
    let question = call.first["id"].clone();
    client.cancel().await;
    assert!(matches!(&call.rest().await[..], [only] if only["params"]["requestId"] == question));
}

#[tokio::test(start_paused = true)]
async fn a_cancel_holds_only_for_its_caller_and_its_session() {
    let served = jobs("").await;
    let ann = Older::asking(&served, "ann").await;
    let mut call = ann.erase().await;
    Older { served: &served, subject: "eve", session: ann.session.clone() }.cancel().await;
    Older::asking(&served, "ann").await.cancel().await;
    tokio::time::sleep(std::time::Duration::from_secs(2)).await;
    ann.answer(&call, yes()).await;
    assert_eq!(call.text().await, "drafts in 1");
}

#[tokio::test]
async fn a_cancel_reaches_a_slow_call() {
    let served = jobs("").await;
    let client = Older::asking(&served, "ann").await;
    let slow = json!({ "jsonrpc": "2.0", "id": 2, "method": "tools/call", "params": { "name": "ponder" } });
    let (answer, ()) = tokio::join!(client.send(slow), client.cancel());
    assert_eq!((answer.status, answer.messages()), (StatusCode::OK, Vec::new()));
}

#[tokio::test(start_paused = true)]
async fn a_yes_runs_nothing_once_a_reload_has_excluded_the_tool() {
    let served = jobs("exclude = []").await;
    let client = Older::asking(&served, "ann").await;
    let mut call = client.erase().await;
    served.reload("exclude = []", "exclude = ['Jobs.erase']").await;
    client.answer(&call, yes()).await;
    call.advance().await;
    assert_eq!((&call.first["error"]["code"], client.runs().await), (&json!(-32602), json!(0)));
}
