//! An API that is annotated but not included, so no config can serve it.

use mcp_runtime::mcp_api;

use crate::database::Database;
use crate::error::CrmError;

/// The payroll API.
pub struct Payroll(Database);

/// What the company pays its staff.
#[mcp_api(include_in_mcp = false)]
impl Payroll {
    /// Works on this database.
    pub fn new(database: Database) -> Self {
        Self(database)
    }

    /// Returns the sum of a month's salaries, in euro cents.
    #[mcp_tool(read_only)]
    pub fn monthly_total(&self) -> Result<i64, CrmError> {
        let query = "SELECT coalesce(sum(headcount * monthly_cents), 0) FROM salaries";
        self.0.read(|db| Ok(db.query_one(query, [], |row| row.get(0))?))
    }
}
