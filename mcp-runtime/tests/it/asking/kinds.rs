//! A resource and a prompt ask as a tool does, over HTTP.

use serde_json::{Value, json};

use super::approvers::decide_at_link;
use super::{Shop, Visit, account, action, only_question, yes};
use crate::older_clients::Older;
use crate::support::{Served, message};

/// One way to get the statement for a year.
struct Kind {
    method: &'static str,
    params: Value,
    /// Where the result has the method's text.
    text_at: &'static str,
}

fn kinds(year: u16) -> [Kind; 2] {
    let resource = json!({ "uri": format!("shop://statements/{year}") });
    let prompt = json!({ "name": "statement", "arguments": { "year": year.to_string() } });
    [
        Kind { method: "resources/read", params: resource, text_at: "/contents/0/text" },
        Kind { method: "prompts/get", params: prompt, text_at: "/messages/0/content/text" },
    ]
}

impl Kind {
    fn visit<'a>(&self, served: &'a Served) -> Visit<'a> {
        Visit { served, subject: "ann", message: message(self.method, self.params.clone()) }
            .declaring(json!({ "elicitation": {} }))
    }

    #[track_caller]
    fn assert_done(&self, result: &Value) {
        assert_eq!(result.pointer(self.text_at), Some(&json!("AB in 2025")), "{result}");
    }
}

/// The code that an error has in its data. Its text must not speak of a tool.
#[track_caller]
fn refusal(response: &Value) -> &Value {
    let told = response["error"]["message"].as_str().unwrap_or_else(|| panic!("no error in {response}"));
    assert!(!told.contains("tool"), "{told}");
    &response["error"]["data"]["code"]
}

#[tokio::test]
async fn a_current_client_is_asked_in_rounds() {
    let (_, served) = Shop::serve("").await;
    for kind in kinds(2025) {
        let visit = kind.visit(&served);
        let form = visit.start().await;
        assert_eq!(only_question(&form), ("where", "Which account, for 2025?"));
        assert_eq!((form.get("ttlMs"), form.get("cacheScope")), (None, None));
        let confirmation = visit.answer(&form, account("AB")).await;
        kind.assert_done(&visit.answer(&confirmation, yes()).await);
        // The same state again gets the same ending.
        kind.assert_done(&visit.answer(&confirmation, yes()).await);
    }
}

#[tokio::test]
async fn a_state_is_for_one_kind_and_its_arguments() {
    let (_, served) = Shop::serve("").await;
    let ([resource, prompt], [other_year, _]) = (kinds(2025), kinds(2024));
    let form = resource.visit(&served).start().await;
    let tool = Visit::new(&served, "statement", json!({ "year": 2025 }));
    for other in [prompt.visit(&served), other_year.visit(&served), tool] {
        let refused = other.send(&form, json!({ "where": account("AB") })).await.json();
        assert_eq!(refused["error"]["code"], -32602, "{refused}");
    }
}

#[tokio::test]
async fn a_refusal_is_a_protocol_error_that_speaks_of_no_tool() {
    let (_, served) = Shop::serve("").await;
    for kind in kinds(2025) {
        let visit = kind.visit(&served);
        for (key, answer, code) in [
            ("where", "decline", "declined"),
            ("where", "cancel", "question_unanswered"),
            ("sure", "decline", "declined"),
            ("sure", "cancel", "confirmation_required"),
        ] {
            let mut asked = visit.start().await;
            if key == "sure" {
                asked = visit.answer(&asked, account("AB")).await;
            }
            assert_eq!(refusal(&visit.send(&asked, json!({ key: action(answer) })).await.json()), code);
        }
        let unable = visit.declaring(json!({})).send(&Value::Null, json!({})).await;
        assert_eq!((unable.status.as_u16(), &unable.json()["error"]["code"]), (400, &json!(-32021)));
        refusal(&unable.json());
    }
}

#[tokio::test(start_paused = true)]
async fn an_older_client_is_asked_while_it_waits() {
    let (_, served) = Shop::serve("").await;
    let client = Older::asking(&served, "ann").await;
    let unable = Older::initialize(&served, "ann", json!({})).await;
    for kind in kinds(2025) {
        let mut call = client.open(kind.method, &kind.params).await;
        for (question, answer) in [("Which account, for 2025?", account("AB")), ("Show AB?", yes())] {
            assert_eq!(call.first["params"]["message"], question);
            client.answer(&call, json!({ "result": answer })).await;
            call.advance().await;
        }
        kind.assert_done(&call.first["result"]);
        assert_eq!(refusal(&unable.open(kind.method, &kind.params).await.first), "missing_capability");
    }
}

#[tokio::test(start_paused = true)]
async fn approvers_decide_their_confirmations() {
    let (_, served) = Shop::serve("approvals = { scope = 'approve', when = 'always' }").await;
    for kind in kinds(2025) {
        let visit = kind.visit(&served);
        let pending = visit.send(&visit.start().await, json!({ "where": account("AB") })).await.json();
        assert_eq!(refusal(&pending), "approval_pending");
        decide_at_link(&served, pending["error"]["message"].as_str().unwrap(), true).await;
        kind.assert_done(&visit.start().await);
    }
}
