use crm::error::CrmError;
use crm::orders::{Line, Orders, Status};
use mcp_runtime::PageRequest;
use serde_json::json;

use crate::fixture::{Crm, assert_has};

#[test]
fn an_order_is_placed_and_listed_first() {
    let crm = Crm::new();
    let lines = json!([
        {"product": "Cake box", "quantity": 10, "unit_price_cents": 35},
        {"product": "Paper bag", "quantity": 100, "unit_price_cents": 6},
    ]);
    let order = crm.data("sales", "orders_place", &json!({"client_id": 1, "lines": lines}));
    assert_eq!((&order["lines"], &order["total_cents"]), (&lines, &json!(950)));
    let open = crm.data("support", "orders_list", &json!({"client_id": 1, "status": "open"}));
    assert_eq!((&open["items"][0], &open["total"]), (&order, &json!(2)));
}

#[test]
fn fields_picks_the_properties_of_each_order() {
    let crm = Crm::new();
    let arguments = json!({"client_id": 1, "status": "open", "fields": ["id", "total_cents"]});
    let page = crm.data("support", "orders_list", &arguments);
    assert_eq!((&page["items"], &page["total"]), (&json!([{"id": 4, "total_cents": 21000}]), &json!(1)));
    let error = crm.error("support", "orders_list", &json!({"fields": ["price"]}));
    assert_has(&error, "fields[0]");
    assert_has(&error, "total_cents");
}

#[test]
fn a_page_of_long_orders_is_cut_unless_their_lines_are_left_out() {
    let crm = Crm::new();
    let orders = Orders::new(crm.database());
    let lines = vec![Line { product: "x".repeat(80), quantity: 1, unit_price_cents: 1 }; 50];
    for _ in 0..15 {
        orders.place(1, &lines).unwrap();
    }
    let list = |arguments| crm.data("support", "orders_list", &arguments);
    let count = |page: &serde_json::Value| page["items"].as_array().unwrap().len();
    let first = list(json!({}));
    assert_eq!(first["next_offset"], count(&first));
    assert_eq!(count(&first) + count(&list(json!({"offset": first["next_offset"]}))), 20);
    assert_eq!(count(&list(json!({"fields": ["id"]}))), 20);
}

#[test]
fn the_rules_of_a_line_are_enforced() {
    let lines = json!([{"product": "Cake box", "quantity": 0, "unit_price_cents": 35}]);
    let error = Crm::new().error("sales", "orders_place", &json!({"client_id": 1, "lines": lines}));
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

#[test]
fn the_purge_needs_approval_and_its_dry_run_does_not() {
    let crm = Crm::new();
    let orders = Orders::new(crm.database());
    assert_eq!(crm.data("backoffice", "orders_purge", &json!({"dry_run": true})), json!({"count": 1}));
    assert_has(&crm.error("backoffice", "orders_purge", &json!({})), "--yes");
    assert_eq!(orders.get_by_key(2).unwrap().status, Status::Cancelled);
    assert_eq!(crm.json(&["call", "backoffice", "orders_purge", "--yes"])["structuredContent"]["count"], 1);
    assert_eq!(orders.get_by_key(2), Err(CrmError::NotFound("order", 2)));
}

#[test]
fn a_write_without_a_preview_refuses_a_dry_run() {
    let crm = Crm::new();
    assert_has(&crm.error("sales", "orders_cancel", &json!({"order_id": 4, "dry_run": true})), "dry_run");
    assert_eq!(Orders::new(crm.database()).get_by_key(4).unwrap().status, Status::Open);
}
