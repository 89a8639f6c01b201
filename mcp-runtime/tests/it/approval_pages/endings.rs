//! What became of a request, and the history of decisions. Time is simulated.

use std::time::Duration;

use mcp_runtime::Caller;
use serde_json::{Value, json};
use tokio::time::sleep;

use super::workshop::{order, saw};
use super::{Hosted, JSON, YES, approver, assert_error, assert_page, id_in, request};
use crate::support::{post, text, tool_call};

async fn ending(hosted: &Hosted, path: &str) -> Value {
    let request = hosted.get(path, &[]).await.json();
    json!([request["status"], request["outcome"]])
}

#[tokio::test(start_paused = true)]
async fn a_call_that_ran_says_so_long_after_its_request_has_expired() {
    let hosted = Hosted::workshop("").await;
    let path = hosted.approved("saw", saw("oak")).await;
    hosted.call("saw", saw("oak")).await;
    hosted.ask("saw", saw("oak")).await;
    for hours in [0, 3, 29 * 24] {
        sleep(Duration::from_hours(hours)).await;
        assert_eq!(ending(&hosted, &path).await, json!(["used", "succeeded"]));
        assert_page(&hosted.page(&path).await, 200, "<h1>Approved and done</h1>");
    }
    sleep(Duration::from_hours(24)).await;
    assert_page(&hosted.page(&path).await, 404, "may well have been carried out");
}

#[tokio::test(start_paused = true)]
async fn a_call_that_failed_says_why() {
    let hosted = Hosted::workshop("").await;
    let path = hosted.approved("saw", saw("iron")).await;
    hosted.call("saw", saw("iron")).await;
    assert_eq!(ending(&hosted, &path).await, json!(["used", "failed"]));
    let page = hosted.page(&path).await;
    assert_page(&page, 200, "the saw has broken");
    assert!(page.body.contains("class=\"notice bad\"") && !page.body.contains("class=\"notice good\""));
}

#[tokio::test(start_paused = true)]
async fn an_error_that_could_quote_a_secret_is_not_kept() {
    let hosted = Hosted::workshop("").await;
    let path = hosted.approved("unlock", json!({ "pin": "hunter2" })).await;
    assert!(hosted.call("unlock", json!({ "pin": "hunter2" })).await.contains("hunter2"));
    let page = hosted.page(&path).await;
    assert_page(&page, 200, "but it failed");
    assert!(!page.body.contains("hunter2"));
}

#[tokio::test(start_paused = true)]
async fn a_call_that_outlasts_its_timeout_is_still_under_way() {
    let hosted = Hosted::workshop("").await;
    let path = hosted.approved("saw", saw("stone")).await;
    assert!(hosted.call("saw", saw("stone")).await.starts_with("outcome_unknown"));
    assert_eq!(ending(&hosted, &path).await, json!(["used", "running"]));
}

#[tokio::test(start_paused = true)]
async fn a_request_that_nobody_used_expires() {
    let hosted = Hosted::workshop("approvals.ttl = '10m'").await;
    let (left, approved) = (hosted.ask("saw", saw("oak")).await, hosted.approved("saw", saw("elm")).await);
    sleep(Duration::from_mins(11)).await;
    assert_page(&hosted.page(&left).await, 200, "<h1>Expired</h1>");
    assert_page(&hosted.page(&approved).await, 200, "<h1>Approved, but it expired</h1>");
    assert_page(&hosted.submit(&left, "approve=true").await, 404, "has changed nothing");
    assert_error(&hosted.post(&left, &[JSON], YES).await, 404, "not_found");
    assert_eq!(ending(&hosted, &left).await, json!(["expired", null]));
}

#[tokio::test(start_paused = true)]
async fn a_changed_preview_replaces_an_approval() {
    let hosted = Hosted::workshop("").await;
    let first = hosted.approved("order", order()).await;
    hosted.call("set_surcharge", json!({ "cents": 5 })).await;
    let second = hosted.ask("order", order()).await;
    assert_eq!(hosted.get(&first, &[]).await.json()["replaced_by"], id_in(&second));
    assert_page(&hosted.page(&first).await, 200, "<h1>Replaced</h1>");
    assert_page(&hosted.page(&second).await, 200, &id_in(&first));
}

#[tokio::test(start_paused = true)]
async fn a_preview_that_keeps_changing_withdraws_its_request() {
    let hosted = Hosted::workshop("").await;
    let mut path = String::new();
    for cents in [1, 2] {
        path = hosted.approved("order", order()).await;
        hosted.call("set_surcharge", json!({ "cents": cents })).await;
    }
    assert!(hosted.call("order", order()).await.starts_with("preview_changed"));
    assert_page(&hosted.page(&path).await, 200, "<h1>Withdrawn</h1>");
}

#[tokio::test]
async fn a_yes_at_the_client_ends_a_request_of_other_terms() {
    let hosted = Hosted::workshop("approvals.when = 'always'").await;
    let path = hosted.approved("saw", saw("oak")).await;
    hosted.0.reload("'always'", "'cannot_ask'").await;
    let agent = Caller::new("bot").with_scopes(["work"]);
    let mut call = tool_call("saw", saw("oak"));
    call["params"]["_meta"]["io.modelcontextprotocol/clientCapabilities"] = json!({ "elicitation": {} });
    let asked = hosted.send_as(agent.clone(), post(&call, &[])).await.result();
    let key = asked["inputRequests"].as_object().unwrap().keys().next().unwrap();
    call["params"]["requestState"] = asked["requestState"].clone();
    call["params"]["inputResponses"] = json!({ key: { "action": "accept", "content": { "approve": true } } });
    assert_eq!(text(&hosted.send_as(agent, post(&call, &[])).await.result()), "sawn oak");
    assert_page(&hosted.page(&path).await, 200, "<h1>Answered in the assistant</h1>");
}

#[tokio::test]
async fn an_approval_that_other_terms_have_replaced_never_holds_again() {
    let hosted = Hosted::workshop("approvals.when = 'cannot_ask'").await;
    let first = hosted.approved("saw", saw("oak")).await;
    hosted.0.reload("'cannot_ask'", "'always'").await;
    hosted.ask("saw", saw("oak")).await;
    assert_eq!(ending(&hosted, &first).await, json!(["replaced", null]));
    hosted.0.reload("'always'", "'cannot_ask'").await;
    assert_ne!(hosted.ask("saw", saw("oak")).await, first);
    assert_eq!(hosted.get("/mcp/approvals", &[]).await.json()["approvals"].as_array().unwrap().len(), 1);
}

#[tokio::test(start_paused = true)]
async fn a_request_names_the_decisions_on_its_call_under_other_keys() {
    let hosted = Hosted::workshop("").await;
    let keyed = |key: &str| json!({ "material": "oak", "idempotency_key": key });
    let declined = hosted.ask("saw", keyed("a")).await;
    hosted.decide(&declined, false).await;
    let unrelated = hosted.approved("saw", saw("elm")).await;
    sleep(Duration::from_hours(2)).await;
    let page = hosted.page(&hosted.ask("saw", keyed("b")).await).await;
    assert_page(&page, 200, &id_in(&declined));
    assert!(!page.body.contains(&id_in(&unrelated)));
}

#[tokio::test(start_paused = true)]
async fn the_history_comes_in_pages_newest_first() {
    let hosted = Hosted::workshop("").await;
    let mut decided = Vec::new();
    for number in 0..45 {
        decided.insert(0, id_in(&hosted.approved("saw", saw(&number.to_string())).await));
    }
    hosted.ask("saw", saw("undecided")).await;
    let (mut listed, mut query) = (Vec::new(), String::new());
    for length in [20, 20, 5] {
        let page = hosted.get(&format!("/mcp/approvals/history{query}"), &[]).await.json();
        let requests = page["approvals"].as_array().unwrap();
        assert_eq!((requests.len(), page["next"].is_null()), (length, length == 5));
        listed.extend(requests.iter().map(|request| request["id"].as_str().unwrap().to_owned()));
        query = format!("?before={}", page["next"].as_str().unwrap_or_default());
    }
    assert_eq!(listed, decided);
    assert_page(&hosted.page("/mcp/approvals").await, 200, &format!("history?before={}", decided[19]));
}

#[tokio::test(start_paused = true)]
async fn the_history_ends_with_its_time() {
    let hosted = Hosted::workshop("approvals.keep = '2d'").await;
    hosted.approved("saw", saw("oak")).await;
    for (hours, length) in [(48, 1), (2, 0)] {
        sleep(Duration::from_hours(hours)).await;
        let history = hosted.get("/mcp/approvals/history", &[]).await.json();
        assert_eq!(history["approvals"].as_array().unwrap().len(), length);
    }
}

#[tokio::test(start_paused = true)]
async fn the_history_is_only_its_tenants_approvers() {
    let hosted = Hosted::workshop("").await;
    let path = hosted.approved("saw", saw("oak")).await;
    sleep(Duration::from_hours(2)).await;
    let look = async |caller, path| hosted.send_as(caller, request("GET", path, &[], "")).await;
    let stranger = approver().with_tenant("other");
    assert_eq!(look(stranger.clone(), "/mcp/approvals/history").await.json()["approvals"], json!([]));
    assert_error(&look(stranger, &path).await, 404, "not_found");
    assert_error(&look(Caller::new("bot"), "/mcp/approvals/history").await, 403, "not_approver");
}

#[tokio::test]
async fn the_audit_log_has_the_question() {
    let hosted = Hosted::workshop("audit = 'audit.jsonl'").await;
    hosted.approved("saw", saw("oak")).await;
    hosted.0.deployment.shutdown().await;
    let log = std::fs::read_to_string(hosted.0.folder.path().join("audit.jsonl")).unwrap();
    let questions: Vec<Value> =
        log.lines().map(|line| line.parse::<Value>().unwrap()["question"].take()).collect();
    assert_eq!(questions, ["Saw the \"oak\"?"; 2]);
}
