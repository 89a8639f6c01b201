use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::process::Stdio;

use crm::error::CrmError;
use crm::reports::Reports;
use mcp_runtime::{Cancellation, Progress};
use serde_json::json;

use crate::fixture::{Crm, assert_has, data};

#[tokio::test]
async fn revenue_counts_only_shipped_orders() {
    let crm = Crm::new();
    let backoffice = crm.client("backoffice").await;
    let report = data(&backoffice, "reports_revenue", json!({"year": 2026})).await;
    let months = report["months"].as_array().unwrap();
    let expected = [
        json!({"month": "2026-01", "orders": 1, "total_cents": 26000}),
        json!({"month": "2026-02", "orders": 1, "total_cents": 34500}),
        json!({"month": "2026-03", "orders": 0, "total_cents": 0}),
    ];
    assert_eq!((&months[..3], months.len()), (&expected[..], 12));
}

#[test]
fn a_cancelled_report_stops() {
    let crm = Crm::new();
    let cancellation = Cancellation::new();
    cancellation.cancel();
    let report = Reports::new(crm.database()).revenue(2026, &Progress::new(), &cancellation);
    assert_eq!(report, Err(CrmError::Stopped));
}

#[test]
fn check_refuses_the_report_without_its_chart() {
    let crm = Crm::new();
    fs::write(&crm.config, "[deployments.figures]\napis = ['Reports.revenue']").unwrap();
    let output = crm.run(&["check"]);
    assert_eq!(output.status.code(), Some(2), "{output:?}");
    assert_has(&String::from_utf8_lossy(&output.stderr), "add `Reports.revenue_chart` to its `apis`");
}

/// The reload changes only the chart's table, but the tool's entry names the chart.
#[test]
fn a_client_is_told_when_a_reload_takes_the_chart_from_its_tool() {
    let crm = Crm::new();
    let config = include_str!("../../mcp.toml");
    fs::write(&crm.config, config).unwrap();
    let mut command = crm.command(&["stdio", "backoffice"]);
    let mut server =
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    let mut input = server.stdin.take().unwrap();
    let output = server.stdout.take().unwrap();
    let mut lines = BufReader::new(output).lines().map(Result::unwrap);

    let client = json!({"name": "host", "version": "1"});
    let params = json!({"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": client});
    writeln!(input, "{}", json!({"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": params}))
        .unwrap();
    lines.next();
    writeln!(input, "{}", json!({"jsonrpc": "2.0", "method": "notifications/initialized"})).unwrap();
    writeln!(input, "{}", json!({"jsonrpc": "2.0", "id": 2, "method": "tools/list"})).unwrap();
    assert_has(&lines.next().unwrap(), "ui://crm/revenue");

    fs::write(&crm.config, format!("{config}tools.'Reports.revenue_chart'.scopes = ['charts']")).unwrap();
    assert_has(&lines.next().unwrap(), "notifications/tools/list_changed");
    writeln!(input, "{}", json!({"jsonrpc": "2.0", "id": 3, "method": "tools/list"})).unwrap();
    let list = lines.find(|line| line.contains("reports_revenue")).unwrap();
    assert!(!list.contains("ui://"), "{list}");
    drop(input);
    server.wait().unwrap();
}
