//! Money that goes back to a client. A person sees the amount, chooses where it goes, and approves.

use mcp_runtime::{Ask, AskError, Caller, McpError, Page, PageRequest, mcp_api};
use rusqlite::types::{FromSql, FromSqlError, FromSqlResult, ValueRef};
use rusqlite::{Connection, Row, params};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::clients;
use crate::database::{Database, select_page};
use crate::error::CrmError;
use crate::orders::{self, Order, Status};

/// The whole price of one order, given back.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, JsonSchema)]
pub struct Refund {
    /// The order that it is for.
    pub order_id: u32,
    /// In euro cents.
    pub amount_cents: i64,
    /// Where the money goes.
    pub destination: Destination,
    /// Why, if the person said so.
    pub reason: Option<String>,
    /// The day in UTC, as YYYY-MM-DD.
    pub refunded_on: String,
    /// The caller that asked for it.
    pub refunded_by: String,
}

/// Where a refund goes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Destination {
    /// Back to the account that paid
    OriginalPayment,
    /// As credit towards the next order
    Credit,
}

/// The form that the person fills in.
#[derive(Deserialize, JsonSchema)]
struct Payout {
    #[schemars(title = "Where the money goes")]
    destination: Destination,
    #[schemars(title = "Reason", length(max = 200))]
    reason: Option<String>,
}

/// Why an order is not refunded.
#[derive(Debug, PartialEq, thiserror::Error, McpError)]
pub enum RefundError {
    /// Nothing has been invoiced for the order with this id.
    #[error("order {0} is {status}, and only a shipped order is refunded", status = .1.as_str())]
    NotShipped(u32, Status),
    /// The order with this id has its refund.
    #[error("order {0} has been refunded already")]
    AlreadyRefunded(u32),
    /// The person said no, or could not be asked.
    #[error(transparent)]
    #[mcp(transparent)]
    Ask(#[from] AskError),
    /// The order does not exist, or the database failed.
    #[error(transparent)]
    #[mcp(transparent)]
    Crm(#[from] CrmError),
}

/// The refunds API.
pub struct Refunds(Database);

/// Refunds of shipped orders.
#[mcp_api(include_in_mcp = true, scopes = ["crm:read"], open_world = false)]
impl Refunds {
    /// Works on this database.
    pub fn new(database: Database) -> Self {
        Self(database)
    }

    /// Lists refunds, newest first.
    #[mcp_tool(read_only)]
    pub fn list(&self, #[mcp(inject)] page: PageRequest) -> Result<Page<Refund>, CrmError> {
        self.0.read(|db| Ok(select_page(db, "SELECT * FROM refunds ORDER BY id DESC", &[], page, from_row)?))
    }

    /// Refunds the whole price of a shipped order, once. A person is shown the amount, chooses where
    /// it goes, and approves.
    #[mcp_tool(destructive, scopes = ["crm:write"])]
    pub async fn issue(
        &self,
        /// An id from the list of orders.
        order_id: u32,
        #[mcp(inject)] ask: Ask,
        #[mcp(inject)] caller: &Caller,
    ) -> Result<Refund, RefundError> {
        let look_up = move |db: &Connection| Ok(refundable(db, order_id));
        let (name, order) = self.0.on_thread(move |database| database.read(look_up)).await??;

        // An agent can choose a client's name, so it is quoted.
        let what = format!("{} to {:?} for order {order_id}", price(&order), name);
        let payout: Payout =
            ask.form("payout", format!("Refunding {what}. Where does the money go?")).await?;
        ask.confirm("refund", format!("Refund {what}, {}?", payout.destination.in_words())).await?;

        // The person can have taken minutes, so the write reads again, in its own transaction.
        let subject = caller.subject().to_owned();
        let record = move |db: &Connection| {
            Ok(refundable(db, order_id).and_then(|(_, now)| {
                if now.total_cents != order.total_cents {
                    return Err(CrmError::Changed.into());
                }
                insert(db, &now, &payout, &subject).map_err(|error| CrmError::from(error).into())
            }))
        };
        self.0.on_thread(move |database| database.write(record)).await?
    }
}

impl Destination {
    fn as_str(self) -> &'static str {
        match self {
            Self::OriginalPayment => "original_payment",
            Self::Credit => "credit",
        }
    }

    fn in_words(self) -> &'static str {
        match self {
            Self::OriginalPayment => "back to the account that paid",
            Self::Credit => "as credit towards the next order",
        }
    }
}

impl FromSql for Destination {
    fn column_result(value: ValueRef<'_>) -> FromSqlResult<Self> {
        let text = value.as_str()?;
        let all = [Self::OriginalPayment, Self::Credit];
        all.into_iter().find(|destination| destination.as_str() == text).ok_or(FromSqlError::InvalidType)
    }
}

fn price(order: &Order) -> String {
    format!("€{}.{:02}", order.total_cents / 100, order.total_cents % 100)
}

/// The order with its client's name, unless it cannot be refunded.
fn refundable(db: &Connection, order_id: u32) -> Result<(String, Order), RefundError> {
    let order = orders::find(db, order_id)?;
    if order.status != Status::Shipped {
        return Err(RefundError::NotShipped(order_id, order.status));
    }
    let refund = db
        .prepare("SELECT 1 FROM refunds WHERE order_id = ?1")
        .and_then(|mut query| query.exists([order_id]));
    if refund.map_err(CrmError::from)? {
        return Err(RefundError::AlreadyRefunded(order_id));
    }
    Ok((clients::find(db, order.client_id)?.name, order))
}

fn insert(db: &Connection, order: &Order, payout: &Payout, subject: &str) -> rusqlite::Result<Refund> {
    let insert = "INSERT INTO refunds (order_id, amount_cents, destination, reason, refunded_by)
                  SELECT ?1, sum(quantity * unit_price_cents), ?2, ?3, ?4 FROM order_lines WHERE order_id = ?1
                  RETURNING *";
    let values = params![order.id, payout.destination.as_str(), payout.reason, subject];
    db.query_one(insert, values, from_row)
}

fn from_row(row: &Row) -> rusqlite::Result<Refund> {
    Ok(Refund {
        order_id: row.get("order_id")?,
        amount_cents: row.get("amount_cents")?,
        destination: row.get("destination")?,
        reason: row.get("reason")?,
        refunded_on: row.get("refunded_on")?,
        refunded_by: row.get("refunded_by")?,
    })
}
