//! Who changed a client's details, and when.

use mcp_runtime::{Caller, Page, PageRequest};
use rusqlite::{Connection, params};
use schemars::JsonSchema;
use serde::Serialize;

use crate::clients::Client;
use crate::database::select_page;

/// A change to one of a client's details.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, JsonSchema)]
pub struct Change {
    /// The time in UTC, as in 2026-02-16T09:30:00Z.
    pub changed_at: String,
    /// The caller that made it.
    pub changed_by: String,
    /// `name`, `email` or `address`.
    pub field: String,
    /// The value before, if there was one.
    pub old_value: Option<String>,
    /// The value after.
    pub new_value: Option<String>,
}

/// Notes each detail that differs. Call it in the transaction that makes the change.
pub(crate) fn record(
    db: &Connection,
    before: Option<&Client>,
    after: &Client,
    caller: &Caller,
) -> rusqlite::Result<()> {
    let mut insert = db.prepare(
        "INSERT INTO client_changes (client_id, changed_by, field, old_value, new_value)
         VALUES (?1, ?2, ?3, ?4, ?5)",
    )?;
    let details = [
        ("name", before.map(|client| &client.name), Some(&after.name)),
        ("email", before.and_then(|client| client.email.as_ref()), after.email.as_ref()),
        ("address", before.and_then(|client| client.address.as_ref()), after.address.as_ref()),
    ];
    for (field, old, new) in details.into_iter().filter(|(_, old, new)| old != new) {
        insert.execute(params![after.id, caller.subject(), field, old, new])?;
    }
    Ok(())
}

pub(crate) fn list(db: &Connection, client_id: u32, page: PageRequest) -> rusqlite::Result<Page<Change>> {
    let query = "SELECT * FROM client_changes WHERE client_id = ?1 ORDER BY id DESC";
    select_page(db, query, params![client_id], page, |row| {
        Ok(Change {
            changed_at: row.get("changed_at")?,
            changed_by: row.get("changed_by")?,
            field: row.get("field")?,
            old_value: row.get("old_value")?,
            new_value: row.get("new_value")?,
        })
    })
}
