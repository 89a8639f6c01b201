//! What clients have ordered.

use mcp_runtime::{DryRun, Page, PageRequest, mcp_api};
use rusqlite::types::{FromSql, FromSqlError, FromSqlResult, ValueRef};
use rusqlite::{Connection, OptionalExtension, Row, params};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::clients;
use crate::database::{Database, select_page};
use crate::error::CrmError;

/// One client's order.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, JsonSchema)]
pub struct Order {
    /// What other tools take as `order_id`.
    pub id: u32,
    /// The client that placed it.
    pub client_id: u32,
    /// The day in UTC, as YYYY-MM-DD.
    pub placed_on: String,
    /// How far it has come.
    pub status: Status,
    /// What was ordered.
    pub lines: Vec<Line>,
    /// The price of all lines, in euro cents.
    pub total_cents: u64,
}

/// One product in an order.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Line {
    /// The product's name.
    #[schemars(length(min = 1, max = 80))]
    pub product: String,
    /// How many units.
    #[schemars(range(min = 1, max = 10_000))]
    pub quantity: u16,
    /// The price of one unit, in euro cents.
    #[schemars(range(max = 100_000_000))]
    pub unit_price_cents: u32,
}

/// How far an order has come.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    /// Waits to be shipped.
    Open,
    /// Has left the warehouse.
    Shipped,
    /// Will not be shipped.
    Cancelled,
}

impl Status {
    pub(crate) fn as_str(self) -> &'static str {
        match self {
            Self::Open => "open",
            Self::Shipped => "shipped",
            Self::Cancelled => "cancelled",
        }
    }
}

impl FromSql for Status {
    fn column_result(value: ValueRef<'_>) -> FromSqlResult<Self> {
        let text = value.as_str()?;
        let all = [Self::Open, Self::Shipped, Self::Cancelled];
        all.into_iter().find(|status| status.as_str() == text).ok_or(FromSqlError::InvalidType)
    }
}

/// The orders API.
pub struct Orders(Database);

/// What our customers have bought, and spent. Prices are in euro cents.
#[mcp_api(include_in_mcp = true, scopes = ["crm:read"], open_world = false)]
impl Orders {
    /// Works on this database.
    pub fn new(database: Database) -> Self {
        Self(database)
    }

    /// Lists orders with their lines, newest first.
    #[mcp_tool(read_only, fields, rest = "GET /orders")]
    pub fn list(
        &self,
        /// Keeps this client's orders.
        client_id: Option<u32>,
        /// Keeps the orders with this status.
        status: Option<Status>,
        #[mcp(inject)] page: PageRequest,
    ) -> Result<Page<Order>, CrmError> {
        let query = "SELECT * FROM orders
                     WHERE (?1 IS NULL OR client_id = ?1) AND (?2 IS NULL OR status = ?2) ORDER BY id DESC";
        self.0.read(|db| {
            // An empty list would hide a wrong id.
            client_id.map(|id| clients::find(db, id)).transpose()?;
            let filters = params![client_id, status.map(Status::as_str)];
            Ok(select_page(db, query, filters, page, |row| with_lines(db, row))?)
        })
    }

    /// Returns one order, given its id.
    #[mcp_tool(read_only, rest = "GET /orders/{order_id}")]
    pub fn get_by_key(
        &self,
        /// An id from the list of orders.
        #[mcp(example = 1)]
        order_id: u32,
    ) -> Result<Order, CrmError> {
        self.0.read(|db| find(db, order_id))
    }

    /// Places an order for a client, and returns it with its id and total.
    #[mcp_tool(destructive = false, scopes = ["crm:write"], rest = "POST /orders")]
    pub fn place(
        &self,
        /// An id from the list of clients.
        client_id: u32,
        /// The products to deliver.
        #[mcp(length(min = 1, max = 50))]
        lines: &[Line],
    ) -> Result<Order, CrmError> {
        self.0.write(|db| {
            clients::find(db, client_id)?;
            let insert = "INSERT INTO orders (client_id) VALUES (?1) RETURNING id";
            let id = db.query_one(insert, [client_id], |row| row.get(0))?;
            let mut insert = db.prepare(
                "INSERT INTO order_lines (order_id, product, quantity, unit_price_cents) VALUES (?1, ?2, ?3, ?4)",
            )?;
            for line in lines {
                insert.execute(params![id, line.product, line.quantity, line.unit_price_cents])?;
            }
            find(db, id)
        })
    }

    /// Cancels an open order. It cannot be opened again.
    #[mcp_tool(destructive, idempotent, scopes = ["crm:write"], rest = "POST /orders/{order_id}/cancel")]
    pub fn cancel(
        &self,
        /// An id from the list of orders.
        order_id: u32,
    ) -> Result<Order, CrmError> {
        self.close(order_id, Status::Cancelled)
    }

    /// Records that an open order has left the warehouse. It can no longer be cancelled.
    #[mcp_tool(idempotent, scopes = ["crm:write"], rest = "POST /orders/{order_id}/ship")]
    pub fn ship(
        &self,
        /// An id from the list of orders.
        order_id: u32,
    ) -> Result<Order, CrmError> {
        self.close(order_id, Status::Shipped)
    }

    /// Deletes every cancelled order for good, and returns how many. A dry run only counts them.
    #[mcp_tool(destructive, outputs(count), scopes = ["crm:write"])]
    #[mcp_tool(confirm = "Delete every cancelled order for good? That is {preview.count} in all.", preview)]
    #[mcp_tool(rest = "DELETE /orders/cancelled")]
    pub fn purge(&self, #[mcp(inject)] dry_run: DryRun) -> Result<u32, CrmError> {
        self.0.write(|db| {
            let query = "SELECT count(*) FROM orders WHERE status = 'cancelled'";
            let count: u32 = db.query_one(query, [], |row| row.get(0))?;
            // This is in the write's own transaction, so not even an order that was just cancelled slips in.
            if dry_run.approved_preview().is_some_and(|approved| approved["count"] != count) {
                return Err(CrmError::Changed);
            }
            if !dry_run.is_requested() {
                db.execute("DELETE FROM orders WHERE status = 'cancelled'", [])?;
            }
            Ok(count)
        })
    }

    fn close(&self, id: u32, status: Status) -> Result<Order, CrmError> {
        self.0.write(|db| {
            let order = find(db, id)?;
            if order.status != Status::Open && order.status != status {
                return Err(CrmError::NotOpen(id, order.status));
            }
            db.execute("UPDATE orders SET status = ?2 WHERE id = ?1", params![id, status.as_str()])?;
            Ok(Order { status, ..order })
        })
    }
}

pub(crate) fn find(db: &Connection, id: u32) -> Result<Order, CrmError> {
    let order = db.query_one("SELECT * FROM orders WHERE id = ?1", [id], |row| with_lines(db, row));
    order.optional()?.ok_or(CrmError::NotFound("order", id))
}

fn with_lines(db: &Connection, order: &Row) -> rusqlite::Result<Order> {
    let id = order.get("id")?;
    let lines: Vec<Line> = db
        .prepare(
            "SELECT product, quantity, unit_price_cents FROM order_lines WHERE order_id = ?1 ORDER BY id",
        )?
        .query_map([id], |row| {
            Ok(Line { product: row.get(0)?, quantity: row.get(1)?, unit_price_cents: row.get(2)? })
        })?
        .collect::<Result<_, _>>()?;
    Ok(Order {
        id,
        client_id: order.get("client_id")?,
        placed_on: order.get("placed_on")?,
        status: order.get("status")?,
        total_cents: lines
            .iter()
            .map(|line| u64::from(line.quantity) * u64::from(line.unit_price_cents))
            .sum(),
        lines,
    })
}
