//! What a call gets while it waits for an approver, and after the decision. Time is simulated.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use axum::body::Body;
use futures_util::future::join_all;
use http::Request;
use mcp_runtime::{App, Caller, DryRun, mcp_api};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::time::{Instant, sleep};

use crate::support::{Answer, Served, post, text, tool_call};

#[derive(Deserialize, JsonSchema)]
#[expect(dead_code, reason = "it is only shown")]
struct Card {
    holder: String,
    #[schemars(extend("writeOnly" = true))]
    number: String,
}

#[derive(Deserialize, JsonSchema)]
#[expect(dead_code, reason = "it is only shown")]
struct Letter {
    #[serde(alias = "pwd")]
    #[schemars(extend("writeOnly" = true))]
    password: Option<String>,
    #[serde(flatten)]
    parts: BTreeMap<String, String>,
}

static TICKETS: AtomicU64 = AtomicU64::new(0);

struct Bank(Arc<AtomicU64>);

#[mcp_api(include_in_mcp)]
impl Bank {
    #[mcp_tool(confirm = "Post it?")]
    fn post(
        letter: Letter,
        #[mcp(default = TICKETS.fetch_add(1, Ordering::SeqCst))] ticket: u64,
        #[mcp(flatten, sensitive)] pins: BTreeMap<String, String>,
    ) -> &'static str {
        drop((letter, ticket, pins));
        "posted"
    }

    #[mcp_tool(long_running, confirm = "Pay {cents} slowly?")]
    async fn wire(&self, cents: u64) -> u64 {
        self.0.fetch_add(1, Ordering::SeqCst);
        sleep(Duration::from_mins(1)).await;
        cents
    }

    #[mcp_tool(confirm = "Pay {cents}?")]
    fn pay(
        &self,
        cents: u64,
        #[mcp(default = "EUR".to_owned())] currency: String,
        #[mcp(sensitive)] pin: Option<String>,
        card: Option<Card>,
        note: Option<String>,
        #[mcp(inject)] dry_run: DryRun,
    ) -> String {
        let paid = format!("paid {cents} {currency}");
        drop((currency, pin, card, note));
        self.0.fetch_add(u64::from(!dry_run.is_requested()), Ordering::SeqCst);
        paid
    }
}

struct Branch {
    served: Served,
    runs: Arc<AtomicU64>,
}

fn bot() -> Caller {
    Caller::new("bot").with_tenant("acme")
}

fn approver(subject: &str) -> Caller {
    Caller::new(subject).with_tenant("acme").with_scopes(["approve"])
}

fn cents(cents: u64) -> Value {
    json!({ "cents": cents })
}

fn code(text: &str) -> &str {
    text.split(':').next().unwrap()
}

#[track_caller]
fn id_in(pending: &str) -> String {
    assert_eq!(code(pending), "approval_pending", "{pending}");
    pending.split_once("/approvals/").unwrap().1.split(' ').next().unwrap().to_owned()
}

impl Branch {
    async fn new(keys: &str) -> Self {
        let runs = Arc::<AtomicU64>::default();
        let usual = "auth = 'host'\nstore = 'memory'\nidempotency = 'optional'\napprovals.scope = 'approve'";
        let app = App::new("bank", "0").api(Bank(runs.clone()));
        Self { served: Served::new(&app, &format!("{usual}\n{keys}")).await, runs }
    }

    fn runs(&self) -> u64 {
        self.runs.load(Ordering::SeqCst)
    }

    async fn send(&self, caller: Caller, mut request: Request<Body>) -> Answer {
        request.extensions_mut().insert(caller);
        self.served.send(request).await
    }

    /// From a client that cannot ask.
    async fn pay_as(&self, caller: Caller, arguments: Value) -> String {
        text(&self.send(caller, post(&tool_call("pay", arguments), &[])).await.result())
    }

    async fn pay(&self, arguments: Value) -> String {
        self.pay_as(bot(), arguments).await
    }

    /// From a client that can ask, and gives this answer if it is asked. True if it was.
    async fn pay_answering(&self, answer: Value) -> (bool, String) {
        let mut call = tool_call("pay", cents(5));
        call["params"]["_meta"]["io.modelcontextprotocol/clientCapabilities"] = json!({ "elicitation": {} });
        let first = self.send(bot(), post(&call, &[])).await.result();
        let Some(state) = first.get("requestState") else { return (false, text(&first)) };
        call["params"]["requestState"] = state.clone();
        call["params"]["inputResponses"] = json!({ "approve": answer });
        (true, text(&self.send(bot(), post(&call, &[])).await.result()))
    }

    async fn decide(&self, approver: Caller, id: &str, approve: bool) -> u16 {
        let request = Request::post(format!("/mcp/approvals/{id}"))
            .header("host", "localhost")
            .header("content-type", "application/json");
        let body = Body::from(json!({ "approve": approve }).to_string());
        self.send(approver, request.body(body).unwrap()).await.status.as_u16()
    }

    async fn approve(&self, pending: &str) {
        assert_eq!(self.decide(approver("ada"), &id_in(pending), true).await, 200);
    }

    async fn look(&self, approver: Caller, path: &str) -> Answer {
        let request = Request::get(format!("/mcp/approvals{path}")).header("host", "localhost");
        self.send(approver, request.body(Body::empty()).unwrap()).await
    }
}

#[tokio::test(start_paused = true)]
async fn an_approved_call_runs_once_and_only_when_it_comes_again() {
    let (bank, started) = (Branch::new("").await, Instant::now());
    let pending = bank.pay(cents(5)).await;
    assert!(pending.contains(" http://localhost/mcp/approvals/"), "{pending}");
    assert_eq!(started.elapsed().as_secs(), 0);
    assert_eq!(id_in(&bank.pay(json!({ "Cents": "5" })).await), id_in(&pending));
    assert_eq!(started.elapsed().as_secs(), 20);

    bank.approve(&pending).await;
    assert_eq!(bank.runs(), 0);
    assert_eq!(bank.pay(cents(5)).await, "paid 5 EUR");

    let again = bank.pay(cents(5)).await;
    assert!(again.contains("has already run"), "{again}");
    assert_ne!(id_in(&again), id_in(&pending));
    assert_eq!(bank.decide(approver("ada"), &id_in(&pending), true).await, 404);
    assert_eq!(bank.runs(), 1);
    bank.approve(&again).await;
    assert_eq!((&*bank.pay(cents(5)).await, bank.runs()), ("paid 5 EUR", 2));
}

#[tokio::test(start_paused = true)]
async fn of_the_repeats_that_wait_for_one_decision_one_runs() {
    for (key, others) in [(None, "approval_used"), (Some("k"), "paid 5 EUR")] {
        let bank = Branch::new("").await;
        let arguments = json!({ "cents": 5, "idempotency_key": key });
        let pending = bank.pay(arguments.clone()).await;
        let decide = async {
            sleep(Duration::from_secs(7)).await;
            bank.approve(&pending).await;
        };
        let (answers, ()) = tokio::join!(join_all((0..5).map(|_| bank.pay(arguments.clone()))), decide);
        let mut codes: Vec<&str> = answers.iter().map(|answer| code(answer)).collect();
        codes.sort_unstable();
        assert_eq!((codes, bank.runs()), (vec![others, others, others, others, "paid 5 EUR"], 1));
    }
}

#[tokio::test(start_paused = true)]
async fn an_approval_covers_one_caller_and_exactly_its_arguments() {
    let bank = Branch::new("").await;
    bank.approve(&bank.pay(json!({ "cents": 5, "pin": "1" })).await).await;
    for (caller, arguments) in [
        (bot(), json!({ "cents": 6, "pin": "1" })),
        (bot(), json!({ "cents": 5, "pin": "2" })),
        (bot(), json!({ "cents": 5, "pin": "1", "note": "x" })),
        (Caller::new("other").with_tenant("acme"), json!({ "cents": 5, "pin": "1" })),
        (Caller::new("bot").with_tenant("rival"), json!({ "cents": 5, "pin": "1" })),
    ] {
        assert_eq!(code(&bank.pay_as(caller, arguments).await), "approval_pending");
    }
    assert_eq!(
        crate::support::after_the_notice(&bank.pay(json!({ "cents": 5, "pin": "1", "dry_run": true })).await),
        "paid 5 EUR"
    );
    assert_eq!(bank.runs(), 0);
    assert_eq!((&*bank.pay(json!({ "pin": "1", "cents": 5 })).await, bank.runs()), ("paid 5 EUR", 1));
}

#[tokio::test(start_paused = true)]
async fn a_no_stands_and_each_state_ends_with_its_time() {
    let bank = Branch::new("approvals.ttl = '10m'").await;
    let (declined, approved, left) =
        (bank.pay(cents(1)).await, bank.pay(cents(2)).await, bank.pay(cents(3)).await);
    sleep(Duration::from_mins(9)).await;
    assert_eq!(bank.decide(approver("ada"), &id_in(&declined), false).await, 200);
    assert_eq!(bank.decide(approver("bob"), &id_in(&declined), true).await, 409);
    bank.approve(&approved).await;

    sleep(Duration::from_mins(9)).await;
    assert_eq!(code(&bank.pay(cents(1)).await), "declined");
    assert_eq!(bank.decide(approver("ada"), &id_in(&left), true).await, 404);
    sleep(Duration::from_mins(2)).await;
    assert_ne!(id_in(&bank.pay(cents(1)).await), id_in(&declined));
    assert_ne!(id_in(&bank.pay(cents(2)).await), id_in(&approved));
    assert_eq!(bank.runs(), 0);
}

#[tokio::test(start_paused = true)]
async fn the_credential_that_made_a_call_can_never_approve_it() {
    for (when, caller, with_own_subject) in [
        ("cannot_ask", bot(), 200),
        ("cannot_ask", approver("bot"), 403),
        ("always", bot(), 403),
        ("always", approver("bot"), 403),
    ] {
        let bank = Branch::new(&format!("approvals.when = '{when}'")).await;
        let id = id_in(&bank.pay_as(caller.clone(), cents(5)).await);
        assert_eq!(bank.decide(caller, &id, true).await, 403);
        assert_eq!(bank.decide(approver("ada").with_tenant("rival"), &id, true).await, 404);
        assert_eq!(bank.decide(approver("bot"), &id, true).await, with_own_subject, "{when}");
        assert_eq!(bank.decide(approver("ada"), &id, true).await, 200);
    }
}

#[tokio::test(start_paused = true)]
async fn a_client_that_can_ask_decides_unless_nobody_is_there() {
    let bank = Branch::new("").await;
    let yes = json!({ "action": "accept", "content": { "approve": true } });
    assert_eq!(bank.pay_answering(yes).await, (true, "paid 5 EUR".to_owned()));
    assert_eq!(code(&bank.pay_answering(json!({ "action": "decline" })).await.1), "declined");

    let (_, pending) = bank.pay_answering(json!({ "action": "cancel" })).await;
    bank.approve(&pending).await;
    assert_eq!(bank.pay_answering(json!({ "action": "cancel" })).await, (false, "paid 5 EUR".to_owned()));
    assert_eq!(bank.runs(), 2);
}

#[tokio::test(start_paused = true)]
async fn neither_a_clients_yes_nor_trust_in_clients_skips_the_approver() {
    let bank = Branch::new("approvals.when = 'always'").await;
    let (was_asked, answer) =
        bank.pay_answering(json!({ "action": "accept", "content": { "approve": true } })).await;
    assert_eq!((was_asked, code(&answer)), (false, "approval_pending"));
    assert_eq!(code(&Branch::new("confirm = 'client'").await.pay(cents(5)).await), "approval_pending");
}

#[tokio::test(start_paused = true)]
async fn an_approver_sees_every_argument_but_the_sensitive_ones() {
    let bank = Branch::new("").await;
    let card = json!({ "holder": "Ann\u{202e}", "number": "hunter2" });
    let arguments = json!({ "note": "x".repeat(10_005), "card": card, "pin": "hunter2", "cents": "5" });
    let id = id_in(&bank.pay(arguments).await);
    let shown = bank.look(approver("ada"), &format!("/{id}")).await.json();
    let shown: Vec<(&str, &str)> = shown["arguments"]
        .as_array()
        .unwrap()
        .iter()
        .map(|argument| (argument["name"].as_str().unwrap(), argument["value"].as_str().unwrap()))
        .collect();
    let note = format!("\"{}\"… (5 more characters)", "x".repeat(10_000));
    let expected = [
        ("cents", "5"),
        ("currency", "\"EUR\""),
        ("pin", "(hidden)"),
        ("card", r#"{"holder":"Ann\u{202e}","number":(hidden)}"#),
        ("note", &note),
        ("dry_run", "false"),
    ];
    assert_eq!(shown, expected);
}

#[tokio::test(start_paused = true)]
async fn each_caller_has_a_bounded_number_waiting() {
    let bank = Branch::new("").await;
    let pending = join_all((0..50).map(|amount| bank.pay(cents(amount)))).await;
    assert_eq!(code(&bank.pay(cents(50)).await), "busy");
    assert_eq!(code(&bank.pay(cents(0)).await), "approval_pending");
    let others = bank.pay_as(Caller::new("other").with_tenant("acme"), cents(50)).await;

    let listed = bank.look(approver("ada"), "").await.body;
    assert!(pending.iter().chain([&others]).all(|pending| listed.contains(&id_in(pending))));
    let elsewhere = bank.look(approver("ada").with_tenant("rival"), "").await.body;
    assert!(!elsewhere.contains(&id_in(&others)));

    bank.approve(&pending[0]).await;
    assert!(!bank.look(approver("ada"), "").await.body.contains(&id_in(&pending[0])));
    assert_eq!(code(&bank.pay(cents(50)).await), "approval_pending");
}

#[tokio::test(start_paused = true)]
async fn a_waiting_repeat_does_not_hold_up_a_shutdown() {
    let bank = Branch::new("shutdown_timeout = '1s'").await;
    bank.pay(cents(5)).await;
    let shut_down = async {
        sleep(Duration::from_secs(1)).await;
        bank.served.deployment.try_shutdown().await.unwrap();
    };
    assert_eq!(code(&tokio::join!(bank.pay(cents(5)), shut_down).0), "approval_pending");
}

#[tokio::test]
async fn the_audit_log_says_who_decided() {
    let bank = Branch::new("audit = 'audit.jsonl'").await;
    let pending = bank.pay(cents(5)).await;
    bank.approve(&pending).await;
    bank.approve(&pending).await;
    bank.pay(cents(5)).await;
    bank.pay(json!({ "cents": 5, "dry_run": true })).await;
    bank.served.deployment.shutdown().await;

    let log = std::fs::read_to_string(bank.served.folder.path().join("audit.jsonl")).unwrap();
    let lines: Vec<Value> = log.lines().map(|line| line.parse().unwrap()).collect();
    let gist =
        |line: &Value| json!([line["caller"]["subject"], line["outcome"], line["code"], line["approval"]]);
    let id = id_in(&pending);
    let expected = [
        json!(["bot", "asked", "approval_pending", { "id": id, "decided_by": null }]),
        json!(["ada", "approved", null, { "id": id, "decided_by": "ada" }]),
        json!(["bot", "ok", null, { "id": id, "decided_by": "ada" }]),
        json!(["bot", "ok", null, null]),
    ];
    assert_eq!(lines.iter().map(gist).collect::<Vec<_>>(), expected);
    assert_eq!(lines[3].get("approval"), None);
}

#[tokio::test(start_paused = true)]
async fn the_link_is_the_public_one_where_there_is_one() {
    let bank = Branch::new("public_url = 'https://bank.example/agents/mcp/'").await;
    assert!(bank.pay(cents(5)).await.contains(" https://bank.example/agents/mcp/approvals/"));
}

#[tokio::test(start_paused = true)]
async fn a_made_up_state_earns_no_second_rate() {
    let bank = Branch::new("rate_limit = '1/min'").await;
    bank.pay(cents(5)).await;
    let mut call = tool_call("pay", cents(6));
    call["params"]["requestState"] = "made up".into();
    assert_eq!(bank.send(bot(), post(&call, &[])).await.json()["error"]["code"], -32602);
    call["params"]["_meta"]["io.modelcontextprotocol/clientCapabilities"] = json!({ "elicitation": {} });
    assert_eq!(bank.send(bot(), post(&call, &[])).await.json()["error"]["code"], -32602);
}

#[tokio::test(start_paused = true)]
async fn a_call_and_its_repeats_count_once_against_the_tools_rate() {
    let bank = Branch::new("tools.'Bank.pay'.rate_limit = '1/h'").await;
    let pending = bank.pay(cents(5)).await;
    assert_eq!(code(&bank.pay(cents(5)).await), "approval_pending");
    assert_eq!(code(&bank.pay(cents(6)).await), "rate_limited");
    assert_eq!(code(&bank.pay(json!({ "cents": 5, "dry_run": true })).await), "rate_limited");
    bank.approve(&pending).await;
    assert_eq!(bank.pay(cents(5)).await, "paid 5 EUR");
    assert_eq!(code(&bank.pay(cents(5)).await), "rate_limited");
}

#[tokio::test(start_paused = true)]
async fn approved_work_is_polled_with_no_second_approval() {
    let bank = Branch::new("poll_after = '25s'").await;
    let wire = async || text(&bank.send(bot(), post(&tool_call("wire", cents(5)), &[])).await.result());
    bank.approve(&wire().await).await;
    for expected in ["still_running", "still_running", "5", "approval_pending"] {
        let answer = wire().await;
        assert_eq!(code(answer.trim_start_matches(r#"{"result":"#).trim_end_matches('}')), expected);
    }
    assert_eq!(bank.runs(), 1);
}

#[tokio::test(start_paused = true)]
async fn neither_keys_nor_an_alias_give_a_secret_away_and_padding_hides_little() {
    let bank = Branch::new("").await;
    let send = async |arguments: &Value| {
        text(&bank.send(bot(), post(&tool_call("post", arguments.clone()), &[])).await.result())
    };
    let shown = async |arguments: &Value| {
        bank.look(approver("ada"), &format!("/{}", id_in(&send(arguments).await))).await.body
    };

    let mut letter: Value = (0..300).map(|n| (format!("k{n}"), "")).collect();
    letter["pwd"] = "hunter2".into();
    for arguments in [json!({ "letter": letter }), json!({ "letter": {}, "hunter2": "1234" })] {
        let shown = shown(&arguments).await;
        assert!(shown.contains("(hidden)") && !shown.contains("hunter2"), "{shown}");
    }

    let padded = json!({ "letter": { "a": "x".repeat(8000), "body": "y".repeat(3000) } });
    let page = shown(&padded).await;
    assert!(page.contains(&"y".repeat(3000)) && page.contains("its default at the time that the call runs"));
    bank.approve(&send(&padded).await).await;
    assert_eq!(send(&padded).await, "posted");
}

#[tokio::test(start_paused = true)]
async fn a_no_on_the_page_holds_under_another_key_and_at_a_client() {
    let bank = Branch::new("").await;
    let pending = bank.pay(json!({ "cents": 5, "idempotency_key": "a" })).await;
    let beside = bank.pay(json!({ "cents": 5, "idempotency_key": "b" })).await;
    assert_eq!(bank.decide(approver("ada"), &id_in(&pending), false).await, 200);
    bank.approve(&beside).await;
    for key in ["b", "c"] {
        assert_eq!(code(&bank.pay(json!({ "cents": 5, "idempotency_key": key })).await), "declined");
    }
    let (was_asked, answer) =
        bank.pay_answering(json!({ "action": "accept", "content": { "approve": true } })).await;
    assert_eq!((was_asked, code(&answer), bank.runs()), (false, "declined", 0));
}
