use crm::error::CrmError;
use crm::orders::{Line, Orders, Status};
use mcp_runtime::PageRequest;
use serde_json::{Value, json};

use crate::fixture::{Crm, assert_has, data, error};

#[tokio::test]
async fn an_order_is_placed_and_listed_first() {
    let crm = Crm::new();
    let sales = crm.client("sales").await;
    let support = crm.client("support").await;
    let lines = json!([
        {"product": "Cake box", "quantity": 10, "unit_price_cents": 35},
        {"product": "Paper bag", "quantity": 100, "unit_price_cents": 6},
    ]);
    let order = data(&sales, "orders_place", json!({"client_id": 1, "lines": lines})).await;
    assert_eq!((&order["lines"], &order["total_cents"]), (&lines, &json!(950)));
    let open = data(&support, "orders_list", json!({"client_id": 1, "status": "open"})).await;
    assert_eq!((&open["items"][0], &open["total"]), (&order, &json!(2)));
}

#[tokio::test]
async fn fields_picks_the_properties_of_each_order() {
    let crm = Crm::new();
    let support = crm.client("support").await;
    let arguments = json!({"client_id": 1, "status": "open", "fields": ["id", "total_cents"]});
    let page = data(&support, "orders_list", arguments).await;
    assert_eq!((&page["items"], &page["total"]), (&json!([{"id": 4, "total_cents": 21000}]), &json!(1)));
    let error = error(&support, "orders_list", json!({"fields": ["price"]})).await;
    assert_has(&error, "fields[0]");
    assert_has(&error, "total_cents");
}

#[tokio::test]
async fn a_page_of_long_orders_is_cut_unless_their_lines_are_left_out() {
    let crm = Crm::new();
    let support = crm.client("support").await;
    let orders = Orders::new(crm.database());
    let lines = vec![Line { product: "x".repeat(80), quantity: 1, unit_price_cents: 1 }; 50];
    for _ in 0..15 {
        orders.place(1, &lines).unwrap();
    }
    let list = async |arguments| data(&support, "orders_list", arguments).await;
    let count = |page: &Value| page["items"].as_array().unwrap().len();
    let first = list(json!({})).await;
    assert_eq!(first["next_offset"], count(&first));
    assert_eq!(count(&first) + count(&list(json!({"offset": first["next_offset"]})).await), 20);
    assert_eq!(count(&list(json!({"fields": ["id"]})).await), 20);
}

#[tokio::test]
async fn the_rules_of_a_line_are_enforced() {
    let crm = Crm::new();
    let sales = crm.client("sales").await;
    let lines = json!([{"product": "Cake box", "quantity": 0, "unit_price_cents": 35}]);
    let error = error(&sales, "orders_place", json!({"client_id": 1, "lines": lines})).await;
    assert_has(&error, "lines[0].quantity");
}

#[test]
fn an_order_that_fails_half_way_leaves_nothing() {
    let crm = Crm::new();
    let orders = Orders::new(crm.database());
    let lines = [1, 0].map(|quantity| Line { product: "Cake box".into(), quantity, unit_price_cents: 35 });
    assert!(matches!(orders.place(1, &lines), Err(CrmError::Database(_))));
    assert_eq!(orders.place(99, &lines), Err(CrmError::NotFound("client", 99)));
    assert_eq!(orders.list(None, None, PageRequest::default()).unwrap().total, 5);
}

#[test]
fn only_an_open_order_changes() {
    let crm = Crm::new();
    let orders = Orders::new(crm.database());
    let shipped = orders.ship(4).unwrap();
    assert_eq!(shipped.status, Status::Shipped);
    assert_eq!(orders.ship(4), Ok(shipped));
    assert_eq!(orders.cancel(4), Err(CrmError::NotOpen(4, Status::Shipped)));
}

#[tokio::test]
async fn the_purge_needs_approval_and_its_dry_run_does_not() {
    let crm = Crm::new();
    let backoffice = crm.client("backoffice").await;
    let orders = Orders::new(crm.database());
    assert_eq!(data(&backoffice, "orders_purge", json!({"dry_run": true})).await, json!({"count": 1}));
    let person = backoffice.with_answers([false, true]);
    assert_eq!(person.call::<Value>("orders_purge", json!({})).await.unwrap_err().code(), Some("declined"));
    assert_eq!(orders.get_by_key(2).unwrap().status, Status::Cancelled);
    assert_eq!(data(&person, "orders_purge", json!({})).await, json!({"count": 1}));
    assert_eq!(person.questions(), ["Delete every cancelled order for good? That is 1 in all."; 2]);
    assert_eq!(orders.get_by_key(2), Err(CrmError::NotFound("order", 2)));
}

#[tokio::test]
async fn a_write_without_a_preview_refuses_a_dry_run() {
    let crm = Crm::new();
    let sales = crm.client("sales").await;
    assert_has(&error(&sales, "orders_cancel", json!({"order_id": 4, "dry_run": true})).await, "dry_run");
    assert_eq!(Orders::new(crm.database()).get_by_key(4).unwrap().status, Status::Open);
}
