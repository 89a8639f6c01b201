//! What a method's questions do with their answers, its key and its records.

use std::sync::atomic::Ordering;

use mcp_runtime::{App, Ask, AskError, mcp_api};
use serde_json::{Value, json};

use super::{Shop, Visit, accept, account, action, code, only_question, yes};
use crate::support::{folder, text};
use crate::writes::is_replay;

#[tokio::test]
async fn a_write_runs_once_after_its_last_answer() {
    let (shop, served) = Shop::serve("audit = 'audit.jsonl'").await;
    let visit = Visit::refund(&served);
    let form = visit.start().await;
    assert_eq!(only_question(&form), ("where", "Where to, for order 7?"));
    let confirmation = visit.answer(&form, account("AB")).await;
    assert_eq!(only_question(&confirmation), ("refund", "Pay 0 to AB?"));
    assert_eq!((shop.paid().len(), shop.0.afters.load(Ordering::SeqCst)), (0, 0));

    assert_eq!(text(&visit.answer(&confirmation, yes()).await), "ann pays 0 to AB");
    for again in [visit.answer(&confirmation, yes()).await, visit.answer(&form, account("CD")).await] {
        assert!(is_replay(&again) && text(&again) == "ann pays 0 to AB", "{again}");
    }
    assert_eq!((shop.paid().len(), shop.0.afters.load(Ordering::SeqCst)), (1, 1));

    let lines = served.audit_lines().await;
    let outcomes: Vec<&Value> = lines.iter().map(|line| &line["outcome"]).collect();
    assert_eq!(outcomes, ["asked", "asked", "ok", "replayed", "replayed"]);
    assert_eq!(lines[0].get("answers"), None);
    assert_eq!(lines[2]["answers"], json!({ "where": { "account": "AB" }, "refund": true }));
}

#[tokio::test]
async fn a_loop_pays_what_was_approved_and_says_so() {
    let (shop, served) = Shop::serve("").await;
    let visit = Visit::new(&served, "pay_each", json!({ "invoices": 9 }));
    let mut answer = visit.start().await;
    for given in [yes(), yes(), action("decline")] {
        answer = visit.answer(&answer, given).await;
    }
    assert_eq!((code(&answer), shop.paid()), ("declined".to_owned(), vec!["1".to_owned(), "2".to_owned()]));
    let told = r#"at the question "Pay 3?", and what it did before that stands. The person had approved: "Pay 1?", "Pay 2?""#;
    assert!(text(&answer).ends_with(told), "{answer}");
}

#[tokio::test]
async fn a_long_loop_runs_once_and_counts_as_one_call() {
    let (shop, served) = Shop::serve("rate_limit = '1/min'").await;
    let visit = Visit::new(&served, "pay_each", json!({ "invoices": 40 }));
    let mut answer = visit.start().await;
    for _ in 0..40 {
        answer = visit.answer(&answer, yes()).await;
    }
    assert_eq!(answer["structuredContent"]["result"], 40);
    assert_eq!((shop.paid().len(), shop.0.starts.load(Ordering::SeqCst)), (40, 1));
    assert_eq!(code(&visit.start().await), "rate_limited");
}

#[tokio::test]
async fn a_state_that_is_sent_twice_answers_only_its_own_question() {
    let (shop, served) = Shop::serve("").await;
    let visit = Visit::new(&served, "pay_each", json!({ "invoices": 2 }));
    let first = visit.start().await;
    for _ in 0..3 {
        assert_eq!(only_question(&visit.answer(&first, yes()).await).1, "Pay 2?");
    }
    assert_eq!(shop.paid(), ["1"]);
}

#[tokio::test]
async fn a_no_counts_although_the_method_would_no_longer_ask() {
    let (shop, served) = Shop::serve("").await;
    shop.set_price(110);
    let visit = Visit::new(&served, "pay_price", json!({}));
    let asked = visit.start().await;
    shop.set_price(90);
    for answer in [action("decline"), yes()] {
        assert_eq!(code(&visit.answer(&asked, answer).await), "declined");
    }
    assert!(shop.paid().is_empty());
}

#[tokio::test]
async fn a_declined_question_is_not_asked_again() {
    let (_, served) = Shop::serve("").await;
    let visit = Visit::new(&served, "nag", json!({}));
    let other = visit.answer(&visit.start().await, action("decline")).await;
    assert_eq!(only_question(&other).1, "Half, then?");
    assert_eq!(text(&visit.answer(&other, yes()).await), "half");
}

#[tokio::test]
async fn an_answered_read_runs_once_however_often_its_answer_is_sent() {
    let (shop, served) = Shop::serve("rate_limit = '1/min'").await;
    let visit = Visit::new(&served, "pack", json!({}));
    let form = visit.start().await;
    for _ in 0..9 {
        let packed = visit.answer(&form, accept(json!({ "weight": 3, "wrap": "paper", "extras": [] }))).await;
        assert_eq!(packed["structuredContent"]["weight"], 3);
    }
    assert_eq!(shop.0.afters.load(Ordering::SeqCst), 1);
}

#[tokio::test]
async fn a_yes_is_asked_again_with_the_form_that_it_went_out_with() {
    let (_, served) = Shop::serve("").await;
    let visit = Visit::new(&served, "tip", json!({}));
    let answers = |name| json!({ "where": account(name), "sure": yes() });
    let again = visit.send(&visit.start().await, answers("A")).await.result();
    assert_eq!(again["inputRequests"]["sure"]["params"]["message"], "Sure?");
    assert_eq!(text(&visit.send(&again, answers("AB")).await.result()), "AB");
}

#[tokio::test]
async fn a_wrong_answer_is_asked_again_with_its_errors() {
    let (_, served) = Shop::serve("").await;
    let visit = Visit::refund(&served);
    let mut asked = visit.start().await;
    for (wrong, error) in [("A".to_owned(), "account: "), ("A".repeat(50_000), "limit of 48 KiB")] {
        asked = visit.answer(&asked, account(&wrong)).await;
        let (_, message) = only_question(&asked);
        assert!(message.starts_with("Where to, for order 7?\n\n") && message.contains(error), "{message}");
    }
    assert_eq!(only_question(&visit.answer(&asked, account("AB")).await).0, "refund");
}

#[tokio::test]
async fn only_a_read_takes_an_answer_without_a_state_and_never_for_a_confirmation() {
    let (_, served) = Shop::serve("").await;
    let parcel = accept(json!({ "weight": "12", "wrap": "Paper", "extras": [] }));
    let packed = Visit::new(&served, "pack", json!({})).send(&Value::Null, json!({ "parcel": parcel })).await;
    assert_eq!(packed.result()["structuredContent"]["weight"], 12);

    let peek = Visit::new(&served, "peek", json!({}));
    let asked = peek.send(&Value::Null, json!({ "sure": yes() })).await.result();
    assert_eq!(text(&peek.answer(&asked, yes()).await), "seen");
    assert!(is_replay(&peek.answer(&asked, yes()).await));

    let (refund, both) = (Visit::refund(&served), json!({ "where": account("AB"), "refund": yes() }));
    let form = refund.send(&Value::Null, both.clone()).await.result();
    assert_eq!(only_question(&form).0, "where");
    // With a state, an answer counts only for a question that has gone out.
    assert_eq!(only_question(&refund.send(&form, both).await.result()).0, "refund");
}

#[tokio::test]
async fn a_state_is_for_one_caller_and_its_arguments() {
    let (_, served) = Shop::serve("").await;
    let form = Visit::refund(&served).start().await;
    let others = [
        Visit { subject: "bob", ..Visit::refund(&served) },
        Visit::new(&served, "refund", json!({ "order": 8 })),
        Visit::new(&served, "refund", json!({ "order": 7, "dry_run": true })),
    ];
    for other in others {
        assert_eq!(
            other.send(&form, json!({ "where": account("AB") })).await.json()["error"]["code"],
            -32602
        );
    }
}

#[tokio::test]
async fn a_method_that_has_started_has_used_its_key() {
    let (shop, served) = Shop::serve("").await;
    for (key, answer, expected) in [("a", "decline", "declined"), ("b", "cancel", "question_unanswered")] {
        let visit = Visit::new(&served, "refund", json!({ "order": 7, "idempotency_key": key }));
        let ended = visit.answer(&visit.start().await, action(answer)).await;
        let again = visit.start().await;
        assert_eq!((&*code(&ended), is_replay(&again), text(&again)), (expected, true, text(&ended)));
    }
    assert_eq!(shop.0.afters.load(Ordering::SeqCst), 2);
}

#[tokio::test]
async fn a_client_that_cannot_be_asked_is_told_which_capability_it_lacks() {
    let (_, served) = Shop::serve("").await;
    let unable = Visit::refund(&served).declaring(json!({})).send(&Value::Null, json!({})).await;
    assert_eq!((unable.status.as_u16(), &unable.json()["error"]["code"]), (400, &json!(-32021)));
    assert_eq!(
        unable.json()["error"]["data"],
        json!({ "requiredCapabilities": { "elicitation": { "form": {} } } })
    );
}

#[tokio::test]
async fn a_no_passes_through_a_transparent_variant() {
    let (_, served) = Shop::serve("").await;
    let visit = Visit::new(&served, "restock", json!({}));
    assert!(text(&visit.answer(&visit.start().await, action("decline")).await).contains("Restock?"));
}

#[tokio::test]
async fn a_no_counts_even_if_a_reload_has_taken_the_question_away() {
    let (shop, served) = Shop::serve("tools.'Shop.sweep'.confirm = 'Sweep?'").await;
    let visit = Visit::new(&served, "sweep", json!({}));
    let asked = [visit.start().await, visit.start().await, visit.start().await];
    served.reload("confirm = 'Sweep?'", "title = 'Sweep'").await;
    assert_eq!(code(&visit.answer(&asked[0], action("decline")).await), "declined");
    assert_eq!(code(&visit.answer(&asked[1], action("cancel")).await), "confirmation_required");
    assert!(shop.paid().is_empty());
    visit.answer(&asked[2], yes()).await;
    assert_eq!(shop.paid(), ["swept"]);
}

#[tokio::test]
async fn a_method_that_goes_on_after_a_no_has_used_its_key() {
    let (shop, served) = Shop::serve("").await;
    let visit = Visit::new(&served, "insist", json!({ "idempotency_key": "k" }));
    assert_eq!(text(&visit.answer(&visit.start().await, action("decline")).await), "declined: by the bank");
    assert_eq!(visit.start().await["_meta"]["mcp-runtime/replayed"], true);
    assert_eq!((shop.paid().len(), shop.0.afters.load(Ordering::SeqCst)), (1, 1));
}

#[tokio::test]
async fn a_dry_run_asks_its_forms_and_no_confirmation() {
    let (shop, served) = Shop::serve("tools.'Shop.refund'.confirm = 'Refund?'").await;
    let visit = Visit::new(&served, "refund", json!({ "order": 7, "dry_run": true }));
    assert_eq!(
        crate::support::after_the_notice(&text(&visit.answer(&visit.start().await, account("AB")).await)),
        "ann pays 0 to AB"
    );
    assert!(shop.paid().is_empty());
}

#[tokio::test]
async fn a_confirm_in_the_config_comes_before_the_method() {
    let (_, served) = Shop::serve("tools.'Shop.refund'.confirm = 'Refund {order}?'").await;
    let visit = Visit::refund(&served);
    let first = visit.start().await;
    assert_eq!(only_question(&first).1, "Refund 7?");
    let confirmation = visit.answer(&visit.answer(&first, yes()).await, account("AB")).await;
    assert_eq!(text(&visit.answer(&confirmation, yes()).await), "ann pays 0 to AB");
    assert_eq!(code(&visit.answer(&visit.start().await, action("decline")).await), "declined");
}

#[tokio::test]
async fn trusting_the_client_never_skips_a_methods_own_confirmation() {
    let (_, served) = Shop::serve("confirm = 'client'").await;
    assert_eq!(
        code(&Visit::new(&served, "close", json!({})).declaring(json!({})).start().await),
        "confirmation_required"
    );
}

#[tokio::test]
async fn questions_that_are_awaited_together_go_out_together() {
    let (_, served) = Shop::serve("").await;
    let visit = Visit::new(&served, "survey", json!({})).declaring(json!({ "elicitation": {}, "roots": {} }));
    let both = visit.start().await;
    assert_eq!(both["inputRequests"]["roots"], json!({ "method": "roots/list", "params": {} }));
    assert_eq!(both["inputRequests"]["where"]["method"], "elicitation/create");
    let rest = visit.send(&both, json!({ "roots": { "roots": [] } })).await.result();
    assert_eq!(text(&visit.answer(&rest, account("AB")).await), "AB []");

    let all = Visit::new(&served, "census", json!({})).start().await;
    assert_eq!(all["inputRequests"].as_object().unwrap().len(), 32);
}

#[tokio::test]
async fn an_ask_knows_its_client_and_ends_with_its_run() {
    let (shop, served) = Shop::serve("").await;
    let declared = json!({ "elicitation": { "url": {} }, "sampling": { "tools": {} } });
    let result = Visit::new(&served, "abilities", json!({})).declaring(declared).start().await;
    assert_eq!(
        result["structuredContent"]["result"],
        json!(["elicitation.url", "sampling", "sampling.tools"])
    );
    let kept = shop.0.kept_ask.lock().unwrap().take().unwrap();
    assert_eq!(kept.confirm("late", "Still there?").await, Err(AskError::Ended));
}

#[tokio::test]
async fn an_authors_mistake_is_a_hidden_error() {
    let (_, served) = Shop::serve("").await;
    for how in ["nested", "scalar", "long", "many", "twice", "method"] {
        assert_eq!(
            code(&Visit::new(&served, "misuse", json!({ "how": how })).start().await),
            "internal",
            "{how}"
        );
    }
}

#[tokio::test]
async fn an_alias_of_ask_is_refused_at_start_up_where_it_cannot_work() {
    type Questions = Ask;
    struct Aliased;

    #[mcp_api(include_in_mcp)]
    impl Aliased {
        #[mcp_tool]
        fn blocking(#[mcp(inject)] _ask: Questions) {}

        #[mcp_tool(confirm = "Sure?", preview)]
        async fn previewed(#[mcp(inject)] ask: Questions) -> Result<(), AskError> {
            ask.confirm("sure", "Sure?").await
        }
    }

    let folder = folder("[deployments.test]\napis = ['*']\nauth = 'none'\nstore = 'memory'");
    let app = App::new("test", "0").api(Aliased);
    let error = app.load(folder.path().join("mcp.toml"), "test").await.err().unwrap().to_string();
    for part in ["`Aliased.blocking` cannot take an `Ask`", "`async fn`", "remove `preview`"] {
        assert!(error.contains(part), "{error}");
    }
}
