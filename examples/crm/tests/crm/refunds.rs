use crm::refunds::{RefundError, Refunds};
use mcp_runtime::Ask;
use mcp_runtime::testing::Client;
use serde_json::{Value, json};

use crate::fixture::{Crm, assert_has, caller, data, error};

async fn refunds(client: &Client) -> Value {
    data(client, "refunds_list", json!({})).await["items"].take()
}

#[tokio::test]
async fn a_person_sees_the_amount_chooses_where_it_goes_and_approves() {
    let crm = Crm::new();
    let payout = json!({"destination": "credit", "reason": "The boxes were wet."});
    let client = crm.client("backoffice").await.with_answer("payout", payout).with_answer("refund", true);
    let refund = data(&client, "refunds_issue", json!({"order_id": 1})).await;
    assert_eq!(
        client.questions(),
        [
            r#"Refunding €260.00 to "Amber Kite Bakery (demo)" for order 1. Where does the money go?"#,
            r#"Refund €260.00 to "Amber Kite Bakery (demo)" for order 1, as credit towards the next order?"#,
        ]
    );
    assert_eq!(refund["amount_cents"], 26000);
    assert_eq!([&refund["destination"], &refund["reason"]], ["credit", "The boxes were wet."]);
    assert_eq!(refunds(&client).await, json!([refund]));

    assert_has(&error(&client, "refunds_issue", json!({"order_id": 1})).await, "already_refunded");
    assert_eq!(client.questions().len(), 2);
}

#[tokio::test]
async fn nothing_is_refunded_without_both_answers() {
    let crm = Crm::new();
    let nobody = crm.client("backoffice").await;
    let chosen = || nobody.with_answer("payout", json!({"destination": "original_payment"}));
    for (client, code) in [
        (nobody.with_answer("payout", false), "declined"),
        (chosen().with_answer("refund", false), "declined"),
        (nobody.with_answer("refund", true), "question_unanswered"),
        (chosen(), "confirmation_required"),
    ] {
        assert_has(&error(&client, "refunds_issue", json!({"order_id": 1})).await, code);
        assert_eq!(refunds(&client).await, json!([]));
    }
}

#[tokio::test]
async fn nobody_is_asked_about_an_order_that_cannot_be_refunded() {
    let crm = Crm::new();
    let client = crm.client("backoffice").await;
    for (order_id, why) in [(2, "order 2 is cancelled"), (4, "order 4 is open"), (99, "no order has id 99")] {
        assert_has(&error(&client, "refunds_issue", json!({"order_id": order_id})).await, why);
    }
    assert!(client.questions().is_empty());
}

#[tokio::test]
async fn of_two_refunds_at_once_one_is_made() {
    let crm = Crm::new();
    let caller = caller();
    let refunds = Refunds::new(crm.database());
    let ask = Ask::new().with_answer("payout", json!({"destination": "credit"})).with_answer("refund", true);
    let (first, second) =
        tokio::join!(refunds.issue(3, ask.clone(), &caller), refunds.issue(3, ask, &caller));
    let results = [first, second].map(|result| result.map(|refund| refund.amount_cents));
    assert!(
        results.contains(&Ok(34500)) && results.contains(&Err(RefundError::AlreadyRefunded(3))),
        "{results:?}"
    );
}
