//! How long a method waits at a question, and what it holds meanwhile. Time is simulated.

use std::sync::atomic::Ordering;
use std::time::Duration;

use serde_json::json;
use tokio::time::{sleep, timeout};

use super::{Shop, Visit, action, code, only_question, yes};
use crate::older_clients::Older;
use crate::support::{Served, text};

fn note(served: &Served, order: u32) -> Visit<'_> {
    Visit::new(served, "note", json!({ "order": order }))
}

#[tokio::test(start_paused = true)]
async fn the_persons_time_does_not_count_in_the_timeout() {
    let (_, served) = Shop::serve("timeout = '1s'").await;
    let visit = Visit::new(&served, "peek", json!({}));
    let asked = visit.start().await;
    sleep(Duration::from_mins(9)).await;
    assert_eq!(text(&visit.answer(&asked, yes()).await), "seen");
}

#[tokio::test(start_paused = true)]
async fn an_identical_call_attends_the_method_that_waits() {
    let (shop, served) = Shop::serve("").await;
    let visit = Visit::new(&served, "pay_each", json!({ "invoices": 2 }));
    let (first, _) = tokio::join!(visit.start(), visit.start());
    visit.answer(&first, yes()).await;
    assert_eq!(only_question(&visit.start().await).1, "Pay 2?");
    assert_eq!(shop.0.starts.load(Ordering::SeqCst), 1);
}

#[tokio::test(start_paused = true)]
async fn a_repeat_that_cannot_be_asked_leaves_the_question_open() {
    let (shop, served) = Shop::serve("").await;
    let asked = note(&served, 1).start().await;
    assert_eq!(code(&note(&served, 1).declaring(json!({})).start().await), "confirmation_required");
    note(&served, 1).answer(&asked, yes()).await;
    assert_eq!(shop.paid(), ["1: Ok(())"]);
}

#[tokio::test(start_paused = true)]
async fn a_question_that_expires_lets_the_method_end_in_its_own_way() {
    let (shop, served) = Shop::serve("").await;
    note(&served, 1).start().await;
    sleep(Duration::from_mins(12)).await;
    assert_eq!(shop.paid(), ["1: Err(Unanswered)"]);
    assert_eq!(code(&note(&served, 1).start().await), "already_ended");
    assert_eq!(only_question(&note(&served, 1).start().await).0, "sure");
}

#[tokio::test(start_paused = true)]
async fn a_shutdown_ends_every_wait() {
    let (shop, served) = Shop::serve("shutdown_timeout = '1s'").await;
    note(&served, 1).start().await;
    let older = Older::asking(&served, "bob").await;
    let mut open = older.call("note", json!({ "order": 2 })).await;
    served.deployment.try_shutdown().await.unwrap();
    assert_eq!((shop.paid().len(), &*open.text().await), (2, "Done."));
}

#[tokio::test(start_paused = true)]
async fn a_cancel_ends_the_wait() {
    let (shop, served) = Shop::serve("").await;
    let older = Older::asking(&served, "ann").await;
    let open = older.call("note", json!({ "order": 1 })).await;
    older.cancel().await;
    older.answer(&open, json!({ "result": yes() })).await;
    open.rest().await;
    sleep(Duration::from_secs(1)).await;
    assert_eq!(shop.paid(), ["1: Err(Unanswered)"]);
}

#[tokio::test(start_paused = true)]
async fn a_call_whose_connection_has_broken_goes_on_at_its_question() {
    let (shop, served) = Shop::serve("").await;
    let older = Older::asking(&served, "ann").await;
    let mut open = older.call("pay_each", json!({ "invoices": 2 })).await;
    older.answer(&open, json!({ "result": yes() })).await;
    open.advance().await;
    drop(open);
    sleep(Duration::from_secs(1)).await;
    assert_eq!(older.call("pay_each", json!({ "invoices": 2 })).await.first["params"]["message"], "Pay 2?");
    assert_eq!(shop.paid(), ["1"]);
}

#[tokio::test(start_paused = true)]
async fn a_method_can_stop_waiting_for_an_answer() {
    let (_, served) = Shop::serve("").await;
    let visit = Visit::new(&served, "impatient", json!({}));
    let first = visit.start().await;
    sleep(Duration::from_secs(6)).await;
    let second = visit.answer(&first, yes()).await;
    assert_eq!(only_question(&second).0, "second");
    assert_eq!(visit.answer(&second, yes()).await["structuredContent"]["result"], false);
}

#[tokio::test(start_paused = true)]
async fn a_caller_at_its_bound_loses_its_oldest_wait_that_has_used_no_answer() {
    let (shop, served) = Shop::serve("max_concurrent_calls = 2").await;
    let under_way = Visit::new(&served, "pay_each", json!({ "invoices": 2 }));
    let second_question = under_way.answer(&under_way.start().await, yes()).await;
    for order in 0..256 {
        only_question(&note(&served, order).start().await);
    }
    only_question(&Visit { subject: "bob", ..note(&served, 0) }.start().await);
    assert_eq!(shop.paid(), ["1", "0: Err(Unanswered)"]);
    assert_eq!(under_way.answer(&second_question, yes()).await["isError"], false);
}

#[tokio::test(start_paused = true)]
async fn identical_writes_that_never_ask_each_run() {
    let (shop, served) = Shop::serve("").await;
    let visit = Visit::new(&served, "pay_little", json!({}));
    tokio::join!(visit.start(), visit.start(), visit.start());
    assert_eq!(shop.paid().len(), 3);
}

#[tokio::test(start_paused = true)]
async fn a_write_that_never_asks_is_joined_once_its_client_has_left() {
    let (shop, served) = Shop::serve("").await;
    let visit = Visit::new(&served, "pay_little", json!({}));
    assert!(timeout(Duration::from_millis(500), visit.start()).await.is_err());
    assert_eq!((&visit.start().await["isError"], shop.paid().len()), (&json!(false), 1));
}

#[tokio::test(start_paused = true)]
async fn a_read_does_not_end_with_the_client_of_an_identical_one() {
    let (_, served) = Shop::serve("").await;
    let visit = Visit::new(&served, "peek_later", json!({}));
    let (left, asked) = tokio::join!(timeout(Duration::from_secs(1), visit.start()), async {
        sleep(Duration::from_millis(100)).await;
        visit.start().await
    });
    assert_eq!((left.is_err(), only_question(&asked).1), (true, "Look?"));
}

#[tokio::test(start_paused = true)]
async fn a_no_holds_although_its_request_was_refused() {
    let (shop, served) = Shop::serve("tools.'Shop.sweep'.confirm = 'Sweep?'").await;
    for tool in ["sweep", "close"] {
        let visit = Visit::new(&served, tool, json!({}));
        let asked = visit.start().await;
        shop.0.is_paused.store(true, Ordering::SeqCst);
        assert_eq!(code(&visit.answer(&asked, action("decline")).await), "paused");
        shop.0.is_paused.store(false, Ordering::SeqCst);
        assert_eq!(code(&visit.answer(&asked, yes()).await), "declined");
    }
}

#[tokio::test(start_paused = true)]
async fn a_refused_answer_does_not_say_that_nothing_ran() {
    let (_, served) = Shop::serve("timeout = '9s'").await;
    let visit = Visit::new(&served, "pay_each", json!({ "invoices": 2 }));
    let second = visit.answer(&visit.start().await, yes()).await;
    served.reload("timeout = '9s'", "tools.'Shop.pay_each'.arguments.invoices.value = 1").await;
    let refusal = text(&visit.answer(&second, yes()).await);
    assert!(refusal.contains("what it has done stands") && !refusal.contains("did not run"), "{refusal}");
}
