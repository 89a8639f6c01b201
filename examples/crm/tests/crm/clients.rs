use crm::clients::Clients;
use crm::error::CrmError;
use mcp_runtime::PageRequest;
use serde_json::json;

use crate::fixture::{Crm, assert_has, caller, data, error};

#[tokio::test]
async fn support_reads_what_sales_inserts() {
    let crm = Crm::new();
    let sales = crm.client("sales").await;
    let support = crm.client("support").await;
    let added = data(&sales, "clients_insert", json!({"name": " Fjord Tea ", "address": "1 Quay"})).await;
    let expected = json!({
        "client": {"id": 6, "name": "Fjord Tea", "email": null, "address": "1 Quay"},
        "messages": [
            {"level": "info", "text": "Client 6 was added."},
            {"level": "warning", "text": "There is no email address to send invoices to."},
        ],
    });
    assert_eq!(added, expected);
    let shown = json!({"id": 6, "name": "Fjord Tea", "address": "1 Quay"});
    assert_eq!(data(&support, "clients_get_by_key", json!({"client_id": 6})).await, shown);
}

#[tokio::test]
async fn null_clears_a_detail_and_support_is_never_shown_an_email() {
    let crm = Crm::new();
    let sales = crm.client("sales").await;
    let support = crm.client("support").await;
    let email = data(&sales, "clients_get_by_key", json!({"client_id": 1})).await["email"].take();
    assert!(data(&support, "clients_get_by_key", json!({"client_id": 1})).await.get("email").is_none());
    let updated = data(&sales, "clients_update", json!({"client_id": 1, "email": null})).await;
    assert!(updated["client"]["email"].is_null() && updated["client"]["address"].is_string(), "{updated}");
    for (client, is_shown) in [(&sales, true), (&support, false)] {
        let history = data(client, "clients_history", json!({"client_id": 1})).await.to_string();
        assert_eq!(history.contains(email.as_str().unwrap()), is_shown, "{history}");
    }
}

#[test]
fn an_update_keeps_what_is_left_out() {
    let crm = Crm::new();
    let clients = Clients::new(crm.database());
    let before = clients.get_by_key(3).unwrap();
    let (after, messages) =
        clients.update(3, None, None, Some(Some("8 Kiln Yard".into())), &caller()).unwrap();
    assert_eq!((&after.name, &after.email), (&before.name, &before.email));
    assert_eq!(after.address.as_deref(), Some("8 Kiln Yard"));
    assert_eq!(messages[0].text, "Client 3 was updated.");
    let (_, messages) = clients.update(3, Some(&before.name), None, None, &caller()).unwrap();
    assert_eq!(messages[0].text, "Client 3 was not changed.");
}

#[test]
fn a_name_is_neither_blank_nor_taken() {
    let crm = Crm::new();
    let clients = Clients::new(crm.database());
    assert_eq!(clients.insert("  ", None, None, &caller()), Err(CrmError::BlankName));
    assert_eq!(
        clients.insert("amber kite bakery (demo)", None, None, &caller()),
        Err(CrmError::NameTaken(1))
    );
    assert_eq!(
        clients.update(2, Some("Amber Kite Bakery (demo)"), None, None, &caller()),
        Err(CrmError::NameTaken(1))
    );
}

#[test]
fn the_filter_is_plain_text() {
    let crm = Crm::new();
    let clients = Clients::new(crm.database());
    let total = |text| clients.list(Some(text), PageRequest::default()).unwrap().total;
    assert_eq!(["HERON", "", "%", "' OR 1 --"].map(total), [1, 5, 0, 0]);
}

#[tokio::test]
async fn the_list_comes_in_pages() {
    let crm = Crm::new();
    let support = crm.client("support").await;
    let page = data(&support, "clients_list", json!({"limit": 2, "offset": 2})).await;
    assert_eq!([&page["items"][0]["id"], &page["items"][1]["id"]], [3, 4]);
    assert_eq!([&page["total"], &page["next_offset"]], [5, 4]);
}

#[tokio::test]
async fn agents_read_what_they_got_wrong() {
    let crm = Crm::new();
    let support = crm.client("support").await;
    let sales = crm.client("sales").await;
    let missing = error(&support, "clients_get_by_key", json!({"client_id": 99})).await;
    assert_has(&missing, "not_found: no client has id 99");
    assert_has(&error(&sales, "clients_insert", json!({"name": "A", "email": "nowhere"})).await, "- email: ");
    assert_has(&error(&sales, "clients_insert", json!({"name": "A".repeat(81)})).await, "- name: ");
    assert_eq!(data(&support, "clients_list", json!({})).await["total"], 5);
}
