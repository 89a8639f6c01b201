use crm::clients::Clients;
use crm::error::CrmError;
use mcp_runtime::{Caller, PageRequest};
use serde_json::json;

use crate::fixture::{Crm, caller};

#[test]
fn each_changed_detail_names_its_caller() {
    let crm = Crm::new();
    let clients = Clients::new(crm.database());
    clients.insert("Fjord Tea", None, Some("1 Quay"), &Caller::new("sales")).unwrap();
    clients.update(6, Some("Fjord Tea"), None, Some("2 Quay"), &Caller::new("billing")).unwrap();
    let changes = clients.history(6, PageRequest::default()).unwrap().items;
    let found: Vec<_> = changes
        .iter()
        .map(|it| (&*it.changed_by, &*it.field, it.old_value.as_deref(), it.new_value.as_deref()))
        .collect();
    let expected = [
        ("billing", "address", Some("1 Quay"), Some("2 Quay")),
        ("sales", "address", None, Some("1 Quay")),
        ("sales", "name", None, Some("Fjord Tea")),
    ];
    assert_eq!(found, expected);
}

#[test]
fn a_refused_change_leaves_no_trace() {
    let crm = Crm::new();
    let clients = Clients::new(crm.database());
    assert_eq!(clients.update(2, Some(" "), None, Some("2 Quay"), &caller()), Err(CrmError::BlankName));
    let total = |id| clients.history(id, PageRequest::default()).map(|page| page.total);
    assert_eq!([2, 99].map(total), [Ok(0), Err(CrmError::NotFound("client", 99))]);
}

#[test]
fn without_keys_the_caller_is_anonymous() {
    let crm = Crm::new();
    crm.result("sales", "clients_update", &json!({"client_id": 1, "address": "2 Quay"}));
    let changes = &crm.data("support", "clients_history", &json!({"client_id": 1}))["items"];
    assert_eq!([&changes[0]["changed_by"], &changes[1]["changed_by"]], ["anonymous", "demo-import"]);
}
