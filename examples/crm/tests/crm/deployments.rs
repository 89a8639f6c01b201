use std::fs;

use crm::payroll::Payroll;
use serde_json::json;

use crate::fixture::{Crm, assert_has};

fn tools(deployment: &str) -> Vec<String> {
    let tools = Crm::new().json(&["tools", deployment]);
    let mut names: Vec<String> =
        tools.as_array().unwrap().iter().map(|tool| tool["name"].as_str().unwrap().into()).collect();
    names.sort();
    names
}

#[test]
fn support_has_only_reads() {
    let expected = [
        "attachments_download",
        "attachments_list",
        "clients_get_by_key",
        "clients_history",
        "clients_list",
        "handbook_list",
        "handbook_search",
        "orders_get_by_key",
        "orders_list",
    ];
    assert_eq!(tools("support"), expected);
}

#[test]
fn sales_has_its_selection() {
    let expected = [
        "clients_get_by_key",
        "clients_history",
        "clients_insert",
        "clients_list",
        "clients_update",
        "handbook_search",
        "orders_cancel",
        "orders_get_by_key",
        "orders_list",
        "orders_place",
    ];
    assert_eq!(tools("sales"), expected);
}

#[test]
fn backoffice_adds_three_writes_a_report_and_no_payroll() {
    let others = [tools("support"), tools("sales")].concat();
    let mut own = tools("backoffice");
    own.retain(|name| !others.contains(name));
    assert_eq!(own, ["attachments_upload", "orders_purge", "orders_ship", "reports_revenue"]);
}

#[test]
fn support_does_not_run_a_write() {
    let crm = Crm::new();
    assert_has(&crm.error("support", "clients_insert", &json!({"name": "Fjord Tea"})), "clients_insert");
    assert_eq!(crm.data("support", "clients_list", &json!({"name_contains": "Fjord"}))["total"], 0);
}

#[test]
fn no_config_reaches_payroll() {
    let mut crm = Crm::new();
    crm.config = crm.folder.path().join("mcp.toml");
    for selector in ["Payroll", "Payroll.monthly_total"] {
        fs::write(&crm.config, format!("[deployments.hr]\napis = [{selector:?}]\n")).unwrap();
        let output = crm.run(&["check"]);
        assert_eq!(output.status.code(), Some(2), "{output:?}");
        assert_has(&String::from_utf8_lossy(&output.stderr), "include_in_mcp");
    }
}

#[test]
fn rust_code_still_reaches_payroll() {
    let crm = Crm::new();
    assert_eq!(Payroll::new(crm.database()).monthly_total(), Ok(3_170_000));
}

#[test]
fn the_config_passes_the_check() {
    let output = Crm::new().run(&["check"]);
    assert!(output.status.success(), "{output:?}");
}
