//! A method's own confirmation in a deployment with approvals. Time is simulated.

use std::time::Duration;

use axum::body::Body;
use http::Request;
use mcp_runtime::Caller;
use serde_json::{Value, json};

use super::{Shop, Visit, account, action, code, only_question, yes};
use crate::support::{Served, text};

const ALWAYS: &str = "approvals = { scope = 'approve', when = 'always' }";
const CANNOT_ASK: &str = "approvals.scope = 'approve'";

/// Decides the request that a pending result links to, and gives that request.
async fn decide(served: &Served, pending: &Value, approve: bool) -> Value {
    decide_at_link(served, &text(pending), approve).await
}

pub(super) async fn decide_at_link(served: &Served, told: &str, approve: bool) -> Value {
    assert!(told.starts_with("approval_pending: "), "{told}");
    let path = told.split(' ').find_map(|word| word.strip_prefix("http://localhost")).unwrap();
    let request = Request::post(path)
        .header("host", "localhost")
        .header("content-type", "application/json")
        .extension(Caller::new("boss").with_scopes(["approve"]))
        .body(Body::from(json!({ "approve": approve }).to_string()));
    let answer = served.send(request.unwrap()).await;
    assert_eq!(answer.status, 200, "{answer:?}");
    answer.json()
}

#[tokio::test(start_paused = true)]
async fn an_approval_stores_shows_and_covers_the_earlier_answers() {
    let (shop, served) = Shop::serve(&format!("{ALWAYS}\ntools.'Shop.refund'.rate_limit = '2/h'")).await;
    let visit = Visit::refund(&served);
    let form = visit.start().await;
    let pending = visit.answer(&form, account("AB")).await;
    for _ in 0..3 {
        assert_eq!(text(&visit.start().await), text(&pending));
    }
    let request = decide(&served, &pending, true).await;
    assert_eq!(request["question"], "Pay 0 to AB?");
    let shown = json!({ "name": r#"answer to "Where to, for order 7?""#, "value": r#"{"account":"AB"}"# });
    assert_eq!(request["arguments"].as_array().unwrap().last(), Some(&shown));
    assert!(shop.paid().is_empty());

    assert_eq!(text(&visit.start().await), "ann pays 0 to AB");
    assert_eq!(text(&visit.answer(&form, account("AB")).await), "ann pays 0 to AB");
    assert_eq!(only_question(&visit.start().await).0, "where");
    assert_eq!(shop.paid().len(), 1);
}

#[tokio::test(start_paused = true)]
async fn an_approval_holds_for_no_other_answer() {
    let (_, served) = Shop::serve(ALWAYS).await;
    let donate = |key| Visit::new(&served, "donate", json!({ "idempotency_key": key }));
    let (first, second) = (donate("a"), donate("b"));
    decide(&served, &first.answer(&first.start().await, account("AB")).await, true).await;
    assert_eq!(code(&second.answer(&second.start().await, account("CD")).await), "approval_pending");
    assert_eq!(text(&first.start().await), "AB");
}

#[tokio::test(start_paused = true)]
async fn a_decision_alone_runs_nothing() {
    let (shop, served) = Shop::serve(ALWAYS).await;
    let visit = Visit::new(&served, "pay_each", json!({ "invoices": 1 }));
    let pending = visit.start().await;
    tokio::time::sleep(Duration::from_mins(50)).await;
    decide(&served, &pending, true).await;
    tokio::time::sleep(Duration::from_mins(50)).await;
    assert!(shop.paid().is_empty());
    assert_eq!(visit.start().await["structuredContent"]["result"], 1);
}

#[tokio::test(start_paused = true)]
async fn a_method_stops_waiting_when_its_request_expires() {
    let (shop, served) = Shop::serve("approvals = { scope = 'approve', when = 'always', ttl = '1m' }").await;
    Visit::new(&served, "note", json!({ "order": 1 })).start().await;
    tokio::time::sleep(Duration::from_secs(65)).await;
    assert_eq!(shop.paid(), ["1: Err(Unanswered)"]);
}

#[tokio::test(start_paused = true)]
async fn approvers_decide_only_where_the_client_does_not() {
    let (shop, served) = Shop::serve(CANNOT_ASK).await;
    let visit = Visit::refund(&served);
    let confirmation = visit.answer(&visit.start().await, account("AB")).await;
    assert_eq!(text(&visit.answer(&confirmation, yes()).await), "ann pays 0 to AB");

    let confirmation = visit.answer(&visit.start().await, account("CD")).await;
    decide(&served, &visit.answer(&confirmation, action("cancel")).await, false).await;
    assert_eq!(code(&visit.answer(&confirmation, yes()).await), "declined");
    assert_eq!(shop.paid().len(), 1);
}

#[tokio::test(start_paused = true)]
async fn each_confirmation_has_an_approval_of_its_own_and_all_are_used_up() {
    let (_, served) = Shop::serve(CANNOT_ASK).await;
    let visit = Visit::new(&served, "close", json!({})).declaring(json!({}));
    for question in ["Close?", "Really?"] {
        assert_eq!(decide(&served, &visit.start().await, true).await["question"], question);
    }
    assert_eq!(text(&visit.start().await), "closed");
    let again = decide(&served, &visit.start().await, false).await;
    assert_eq!((&again["question"], &again["earlier_runs"]), (&json!("Close?"), &json!(1)));
}

#[tokio::test(start_paused = true)]
async fn a_form_can_follow_a_confirmation() {
    let (_, served) = Shop::serve(ALWAYS).await;
    let visit = Visit::new(&served, "backwards", json!({}));
    decide(&served, &visit.start().await, true).await;
    assert_eq!(text(&visit.answer(&visit.start().await, account("AB")).await), "AB");
}

#[tokio::test(start_paused = true)]
async fn a_confirmation_waits_for_the_form_beside_it() {
    let (_, served) = Shop::serve(ALWAYS).await;
    let visit = Visit::new(&served, "tip", json!({}));
    let pending = visit.answer(&visit.start().await, account("AB")).await;
    assert_eq!(decide(&served, &pending, true).await["arguments"][0]["value"], r#"{"account":"AB"}"#);
    assert_eq!(text(&visit.start().await), "AB");
}

#[tokio::test(start_paused = true)]
async fn an_approvers_no_holds_for_the_same_call_under_any_key() {
    let (shop, served) = Shop::serve(CANNOT_ASK).await;
    let pay = |key| Visit::new(&served, "pay_each", json!({ "invoices": 1, "idempotency_key": key }));
    let (first, beside) = (pay("a"), pay("b"));
    let asked_beside = beside.start().await;
    decide(&served, &first.answer(&first.start().await, action("cancel")).await, false).await;
    for answer in [beside.answer(&asked_beside, yes()).await, first.start().await, pay("c").start().await] {
        assert_eq!(code(&answer), "declined");
    }
    assert!(shop.paid().is_empty());
}

#[tokio::test(start_paused = true)]
async fn answers_that_found_the_approvers_busy_can_be_sent_again() {
    let (_, served) = Shop::serve(ALWAYS).await;
    let mut pending = Value::Null;
    for order in 100..150 {
        let visit = Visit::new(&served, "refund", json!({ "order": order }));
        pending = visit.answer(&visit.start().await, account("AB")).await;
    }
    let visit = Visit::refund(&served);
    let form = visit.start().await;
    assert_eq!(code(&visit.answer(&form, account("AB")).await), "busy");
    decide(&served, &pending, false).await;
    assert_eq!(code(&visit.answer(&form, account("AB")).await), "approval_pending");
}
