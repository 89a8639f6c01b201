use crm::error::CrmError;
use crm::reports::Reports;
use mcp_runtime::{Cancellation, Progress};
use serde_json::json;

use crate::fixture::{Crm, data};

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
    let (crm, cancellation) = (Crm::new(), Cancellation::new());
    cancellation.cancel();
    let report = Reports::new(crm.database()).revenue(2026, &Progress::new(), &cancellation);
    assert_eq!(report, Err(CrmError::Stopped));
}
