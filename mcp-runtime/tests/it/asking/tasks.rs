//! Long work that asks: as a task, and polled. Time is simulated.

use std::sync::atomic::Ordering;
use std::time::Duration;

use serde_json::{Value, json};
use tokio::time::sleep;

use super::approvers::decide_at_link;
use super::{Shop, Visit, action, code, only_question, yes};
use crate::support::{Served, message, text};
use crate::writes::ask;

async fn send(served: &Served, method: &str, mut params: Value) -> Value {
    params["_meta"]["io.modelcontextprotocol/clientCapabilities"] =
        json!({ "elicitation": {}, "extensions": { "io.modelcontextprotocol/tasks": {} } });
    ask(served, &message(method, params)).await["result"].take()
}

/// Gives the task's id, once its method has come to its first question.
async fn start(served: &Served, invoices: u32) -> Value {
    let task =
        send(served, "tools/call", json!({ "name": "pay_slowly", "arguments": { "invoices": invoices } }))
            .await;
    sleep(Duration::from_secs(31)).await;
    json!({ "taskId": task["taskId"] })
}

#[tokio::test(start_paused = true)]
async fn a_task_asks_and_each_answer_counts_for_one_question() {
    let (shop, served) = Shop::serve("").await;
    let task = start(&served, 3).await;
    for (question, answer) in [("Pay 1?", yes()), ("Pay 2?", action("decline"))] {
        let asked = send(&served, "tasks/get", task.clone()).await;
        let (key, shown) = only_question(&asked);
        assert_eq!((&asked["status"], shown), (&json!("input_required"), question));
        for _ in 0..2 {
            send(
                &served,
                "tasks/update",
                json!({ "taskId": task["taskId"], "inputResponses": { key: answer } }),
            )
            .await;
        }
    }
    let ended = send(&served, "tasks/get", task).await;
    assert_eq!((&*code(&ended["result"]), shop.paid()), ("declined", vec!["1".to_owned()]));
}

#[tokio::test(start_paused = true)]
async fn a_task_says_where_an_approver_decides() {
    let (shop, served) = Shop::serve("approvals = { scope = 'approve', when = 'always' }").await;
    let task = start(&served, 1).await;
    let waiting = send(&served, "tasks/get", task.clone()).await;
    decide_at_link(&served, waiting["statusMessage"].as_str().unwrap(), true).await;
    send(&served, "tasks/get", task.clone()).await;
    assert_eq!(
        (&send(&served, "tasks/get", task).await["status"], shop.paid().len()),
        (&json!("completed"), 1)
    );
}

#[tokio::test(start_paused = true)]
async fn a_task_can_be_cancelled_at_its_question() {
    let (shop, served) = Shop::serve("").await;
    let task = start(&served, 1).await;
    send(&served, "tasks/cancel", task.clone()).await;
    send(&served, "tasks/update", json!({ "taskId": task["taskId"], "inputResponses": { "pay": yes() } }))
        .await;
    assert_eq!(
        (&send(&served, "tasks/get", task).await["status"], shop.paid().len()),
        (&json!("cancelled"), 0)
    );
}

#[tokio::test(start_paused = true)]
async fn polled_work_asks_the_call_that_polls_it() {
    let (shop, served) = Shop::serve("poll_after = '20s'").await;
    let first = Visit::new(&served, "pay_slowly", json!({ "invoices": 1 })).start().await;
    let id = text(&first).split('"').nth(3).unwrap().to_owned();
    let poll = Visit::new(&served, "pay_slowly", json!({ "invoices": 1, "poll_id": id }));
    assert_eq!(poll.answer(&poll.start().await, yes()).await["structuredContent"]["result"], 1);
    assert_eq!(shop.paid(), ["1"]);
}

#[tokio::test(start_paused = true)]
async fn an_interceptor_guards_the_answer_to_a_task() {
    let (shop, served) = Shop::serve("").await;
    let task = start(&served, 1).await;
    shop.0.is_paused.store(true, Ordering::SeqCst);
    send(&served, "tasks/update", json!({ "taskId": task["taskId"], "inputResponses": { "pay": yes() } }))
        .await;
    let ended = send(&served, "tasks/get", task).await;
    assert_eq!((&*code(&ended["result"]), shop.paid().len()), ("confirmation_required", 0));
}

#[tokio::test(start_paused = true)]
async fn a_cancel_takes_the_question_off_the_approvers_page() {
    let (_, served) = Shop::serve("approvals = { scope = 'approve', when = 'always' }").await;
    let mut links = Vec::new();
    for _ in 0..2 {
        let task = start(&served, 1).await;
        links.push(send(&served, "tasks/get", task.clone()).await["statusMessage"].take());
        send(&served, "tasks/cancel", task.clone()).await;
        sleep(Duration::from_secs(5)).await;
        assert_eq!(send(&served, "tasks/get", task).await["status"], "cancelled");
    }
    assert_ne!(links[0], links[1]);
}
