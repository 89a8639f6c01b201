//! A method's form on the page. Time is simulated.

use mcp_runtime::Caller;
use mcp_runtime::testing::Client;
use serde_json::{Value, json};

use super::{Hosted, JSON, assert_error, assert_page, id_in};
use crate::support::{folder, post, text, tool_call};

const ANSWER: &str = "approve=true&answer.postcode=1011&answer.legs=4&answer.finish=oiled";

fn table() -> Value {
    json!({ "name": "Ann" })
}

#[tokio::test(start_paused = true)]
async fn each_kind_of_field_reaches_the_method() {
    let hosted = Hosted::workshop("").await;
    let form = hosted.ask("build", table()).await;
    let more = "answer.samples=bare&answer.samples=oiled&answer.is_urgent=false&answer.remarks=a%0D%0Ab";
    assert_eq!(hosted.submit(&form, &format!("{ANSWER}&{more}")).await.status, 303);
    let confirmation = hosted.ask("build", table()).await;
    assert_page(&hosted.page(&form).await, 200, &id_in(&confirmation));
    assert_page(&hosted.page(&confirmation).await, 200, "With linseed oil");
    hosted.decide(&confirmation, true).await;
    assert_eq!(hosted.call("build", table()).await, r#"1011 4 Oiled [Bare, Oiled] Some(false) Some("a\nb")"#);
    assert_page(&hosted.page(&form).await, 200, "<h1>Answered and done</h1>");
}

#[tokio::test(start_paused = true)]
async fn a_wrong_answer_is_refused_by_field() {
    let hosted = Hosted::workshop("").await;
    let form = hosted.ask("build", table()).await;
    let wrong = json!({ "approve": true, "answer": { "postcode": "10", "legs": 300, "colour": "red" } });
    let refused = hosted.post(&form, &[JSON], &wrong.to_string()).await;
    assert_error(&refused, 400, "invalid_answer");
    let mut fields: Vec<String> = refused.json()["errors"].as_object().unwrap().keys().cloned().collect();
    fields.sort();
    assert_eq!(fields, ["colour", "finish", "legs", "postcode"]);
    assert_eq!(hosted.status(&form).await, "pending");
}

#[tokio::test(start_paused = true)]
async fn an_answer_that_only_the_type_refuses_is_asked_again_as_it_was_typed() {
    let hosted = Hosted::workshop("").await;
    let first = hosted.ask("build", table()).await;
    hosted.submit(&first, &ANSWER.replace("legs=4", "legs=3")).await;
    let page = hosted.page(&hosted.ask("build", table()).await).await;
    for words in ["legs come in pairs", "value=\"1011\"", "value=\"oiled\" checked"] {
        assert_page(&page, 200, words);
    }
}

#[tokio::test(start_paused = true)]
async fn a_refused_answer_never_counts_as_carried_out() {
    let hosted = Hosted::workshop("").await;
    let mut refused = Vec::new();
    for _ in 0..3 {
        let pending = hosted.call("build", table()).await;
        assert!(!pending.contains("already run"), "{pending}");
        let form = format!("/mcp/approvals/{}", id_in(&pending));
        assert!(!hosted.page(&form).await.body.contains("already approved"));
        hosted.submit(&form, &ANSWER.replace("legs=4", "legs=3")).await;
        refused.push(form);
    }
    hosted.submit(&hosted.ask("build", table()).await, ANSWER).await;
    hosted.approved("build", table()).await;
    assert!(hosted.call("build", table()).await.starts_with("1011 4"));
    for form in refused {
        assert_page(&hosted.page(&form).await, 200, "<h1>Answered, but not accepted</h1>");
    }
}

#[tokio::test(start_paused = true)]
async fn the_form_of_a_dry_run_says_so() {
    let hosted = Hosted::workshop("").await;
    let form = hosted.ask("varnish", json!({ "dry_run": true })).await;
    assert_page(&hosted.page(&form).await, 200, "only a test run");
    hosted.submit(&form, "approve=true&answer.coats=2").await;
    hosted.call("varnish", json!({ "dry_run": true })).await;
    assert_page(&hosted.page(&form).await, 200, "<h1>Answered, for a test run</h1>");
}

#[tokio::test(start_paused = true)]
async fn an_emptied_number_does_not_get_its_default_back() {
    let hosted = Hosted::workshop("").await;
    let form = hosted.ask("varnish", json!({})).await;
    assert_page(&hosted.submit(&form, "approve=true&answer.coats=").await, 400, "Correct what is marked");
}

#[tokio::test(start_paused = true)]
async fn the_first_answer_stands() {
    let hosted = Hosted::workshop("").await;
    let form = hosted.ask("build", table()).await;
    for _ in 0..2 {
        assert_eq!(hosted.submit(&form, ANSWER).await.status, 303);
    }
    assert_page(&hosted.submit(&form, &ANSWER.replace("1011", "2022")).await, 409, "Already decided");
}

#[tokio::test(start_paused = true)]
async fn a_declined_form_stops_its_call() {
    let hosted = Hosted::workshop("").await;
    hosted.submit(&hosted.ask("build", table()).await, "approve=false").await;
    assert!(hosted.call("build", table()).await.starts_with("declined: "));
}

#[tokio::test(start_paused = true)]
async fn a_no_to_a_later_question_shows_on_the_form() {
    let hosted = Hosted::workshop("").await;
    let form = hosted.ask("build", table()).await;
    hosted.submit(&form, ANSWER).await;
    hosted.decide(&hosted.ask("build", table()).await, false).await;
    hosted.call("build", table()).await;
    assert_page(&hosted.page(&form).await, 200, "<h1>Answered, but it was stopped</h1>");
}

#[tokio::test(start_paused = true)]
async fn a_client_with_forms_is_asked_itself_unless_it_closes_the_form() {
    let hosted = Hosted::workshop("approvals.when = 'always'").await;
    let agent = Caller::new("bot").with_scopes(["work"]);
    let mut call = tool_call("build", table());
    call["params"]["_meta"]["io.modelcontextprotocol/clientCapabilities"] = json!({ "elicitation": {} });
    let asked = hosted.send_as(agent.clone(), post(&call, &[])).await.result();
    call["params"]["requestState"] = asked["requestState"].clone();
    call["params"]["inputResponses"] = json!({ "wishes": { "action": "cancel" } });
    assert!(text(&hosted.send_as(agent, post(&call, &[])).await.result()).contains("fills in a form"));
}

/// An agent whose form waits on the page, the approver, and the form's id.
async fn clients_with_a_waiting_form() -> (Client, Client, String) {
    let folder =
        folder("[deployments.a]\napis = ['*']\nauth = 'host'\nstore = 'memory'\napprovals.scope = 'approve'");
    let client = Client::load(&fixture::workshop(), folder.path().join("mcp.toml"), "a").await.unwrap();
    let agent = client.with_caller(Caller::new("bot").with_scopes(["work"])).with_answer("build", true);
    assert_eq!(agent.call::<String>("build", table()).await.unwrap_err().code(), Some("approval_pending"));
    let ada = client.with_caller(Caller::new("ada").with_scopes(["approve"]));
    let id = ada.waiting_approvals().await.unwrap()[0]["id"].as_str().unwrap().to_owned();
    (agent, ada, id)
}

#[tokio::test(start_paused = true)]
async fn the_test_client_answers_as_an_approver() {
    let (agent, ada, id) = clients_with_a_waiting_form().await;
    ada.answer_approval(&id, json!({ "postcode": "1011", "legs": 4, "finish": "bare" })).await.unwrap();
    assert_eq!(agent.call::<String>("build", table()).await.unwrap(), "1011 4 Bare [] None None");
    assert_eq!(ada.past_approvals().await.unwrap()[0]["outcome"], "succeeded");
}

#[tokio::test(start_paused = true)]
async fn the_test_client_declines_a_form_with_false() {
    let (_, ada, id) = clients_with_a_waiting_form().await;
    ada.answer_approval(&id, false).await.unwrap();
    assert_eq!(ada.past_approvals().await.unwrap()[0]["status"], "declined");
}
