use crm::clients::Clients;
use crm::error::CrmError;
use mcp_runtime::{Caller, PageRequest};
use serde_json::json;

use crate::fixture::{Crm, caller, data, error};

#[test]
fn each_changed_detail_names_its_caller() {
    let crm = Crm::new();
    let clients = Clients::new(crm.database());
    clients.insert("Fjord Tea", None, Some("1 Quay"), &Caller::new("sales")).unwrap();
    clients.update(6, Some("Fjord Tea"), None, Some(Some("2 Quay".into())), &Caller::new("billing")).unwrap();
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
    assert_eq!(
        clients.update(2, Some(" "), None, Some(Some("2 Quay".into())), &caller()),
        Err(CrmError::BlankName)
    );
    let total = |id| clients.history(id, PageRequest::default()).map(|page| page.total);
    assert_eq!([2, 99].map(total), [Ok(0), Err(CrmError::NotFound("client", 99))]);
}

#[tokio::test]
async fn without_keys_the_caller_is_anonymous() {
    let crm = Crm::new();
    let sales = crm.client("sales").await;
    let support = crm.client("support").await;
    data(&sales, "clients_update", json!({"client_id": 1, "address": "2 Quay"})).await;
    let changes = &data(&support, "clients_history", json!({"client_id": 1})).await["items"];
    assert_eq!([&changes[0]["changed_by"], &changes[1]["changed_by"]], ["anonymous", "demo-import"]);
}

#[tokio::test]
async fn a_chosen_caller_needs_the_scopes_and_is_recorded() {
    let crm = Crm::new();
    let sales = crm.client("sales").await;
    let change = json!({"client_id": 3, "address": "2 Quay"});
    let reader = sales.with_caller(Caller::new("reports").with_scopes(["crm:read"]));
    assert_eq!(error(&reader, "clients_update", change.clone()).await, "unknown tool");
    let writer = sales.with_caller(Caller::new("billing").with_scopes(["crm:read", "crm:write"]));
    data(&writer, "clients_update", change).await;
    let changes = data(&reader, "clients_history", json!({"client_id": 3})).await;
    assert_eq!(changes["items"][0]["changed_by"], "billing");
}
