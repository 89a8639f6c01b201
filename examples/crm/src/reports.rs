//! Figures that take a pass over many orders.

use mcp_runtime::{Cancellation, Progress, mcp_api};
use rusqlite::Connection;
use schemars::JsonSchema;
use serde::Serialize;

use crate::database::Database;
use crate::error::CrmError;

/// The shipped orders among those placed in one month.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, JsonSchema)]
pub struct Month {
    /// As YYYY-MM.
    pub month: String,
    /// How many orders.
    pub orders: u32,
    /// Their price, in euro cents.
    pub total_cents: i64,
}

/// The reports API.
pub struct Reports(Database);

/// Revenue by month. For what a client has spent, add up its orders.
#[mcp_api(include_in_mcp = true, scopes = ["crm:read"], open_world = false)]
impl Reports {
    /// Works on this database.
    pub fn new(database: Database) -> Self {
        Self(database)
    }

    /// Adds up a year's shipped orders, by the month in which they were placed.
    #[mcp_tool(read_only, long_running, timeout = "10m", outputs(months), view = "ui://crm/revenue")]
    pub fn revenue(
        &self,
        /// The calendar year.
        #[mcp(range(min = 2000, max = 9999), example = 2026)]
        year: u16,
        #[mcp(inject)] progress: &Progress,
        #[mcp(inject)] cancellation: &Cancellation,
    ) -> Result<Vec<Month>, CrmError> {
        let mut months = Vec::new();
        for number in 1..=12 {
            // Nothing else can stop a method that has a thread to itself.
            if cancellation.is_cancelled() {
                return Err(CrmError::Stopped);
            }
            let month = format!("{year}-{number:02}");
            // One transaction a month, so that other calls get the connection in between.
            months.push(self.0.read(|db| Ok(add_up(db, &month)?))?);
            progress.report_with(number, 12, month);
        }
        Ok(months)
    }

    /// A bar chart of the revenue report, which hosts draw beside the tool's result.
    #[mcp_resource(uri = "ui://crm/revenue", title = "Revenue chart")]
    pub fn revenue_chart() -> &'static str {
        include_str!("revenue_chart.html")
    }
}

fn add_up(db: &Connection, month: &str) -> rusqlite::Result<Month> {
    let query = "SELECT count(DISTINCT order_id), coalesce(sum(quantity * unit_price_cents), 0)
                 FROM orders JOIN order_lines ON order_id = orders.id
                 WHERE status = 'shipped' AND substr(placed_on, 1, 7) = ?1";
    db.query_one(query, [month], |row| {
        Ok(Month { month: month.into(), orders: row.get(0)?, total_cents: row.get(1)? })
    })
}
