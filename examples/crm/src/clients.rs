//! The companies that buy from us.

use mcp_runtime::{Caller, Page, PageRequest, mcp_api};
use rusqlite::{Connection, OptionalExtension, Row, params};
use schemars::JsonSchema;
use serde::Serialize;

use crate::database::{Database, select_page};
use crate::error::CrmError;
use crate::history::{self, Change};
use crate::message::Message;

const EMAIL: &str = r"^[^@\s]+@[^@\s]+\.[^@\s]+$";

/// A company that buys from us.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, JsonSchema)]
pub struct Client {
    /// What other tools take as `client_id`.
    pub id: u32,
    /// The company's name.
    pub name: String,
    /// Where invoices go.
    pub email: Option<String>,
    /// Where orders go.
    pub address: Option<String>,
}

/// The clients API.
pub struct Clients(Database);

/// The companies that are our customers. List them to find a client's id, which other tools take.
#[mcp_api(include_in_mcp = true, scopes = ["crm:read"], open_world = false)]
impl Clients {
    /// Works on this database.
    pub fn new(database: Database) -> Self {
        Self(database)
    }

    /// Lists clients in order of name.
    #[mcp_tool(read_only, fields, rest = "GET /clients")]
    pub fn list(
        &self,
        /// Keeps the clients whose name contains this text. The case of A to Z is ignored.
        #[mcp(length(max = 80))]
        name_contains: Option<&str>,
        #[mcp(inject)] page: PageRequest,
    ) -> Result<Page<Client>, CrmError> {
        let query = "SELECT * FROM clients WHERE instr(lower(name), lower(?1)) ORDER BY name";
        let text = name_contains.unwrap_or_default();
        self.0.read(|db| Ok(select_page(db, query, params![text], page, from_row)?))
    }

    /// Returns one client, given its id.
    #[mcp_tool(read_only, rest = "GET /clients/{client_id}")]
    pub fn get_by_key(
        &self,
        /// An id from the list of clients.
        #[mcp(example = 1)]
        client_id: u32,
    ) -> Result<Client, CrmError> {
        self.0.read(|db| find(db, client_id))
    }

    /// Lists the changes to a client's details, newest first, with who made each.
    #[mcp_tool(read_only, rest = "GET /clients/{client_id}/history")]
    pub fn history(
        &self,
        /// An id from the list of clients.
        #[mcp(example = 1)]
        client_id: u32,
        #[mcp(inject)] page: PageRequest,
    ) -> Result<Page<Change>, CrmError> {
        self.0.read(|db| {
            find(db, client_id)?;
            Ok(history::list(db, client_id, page)?)
        })
    }

    /// Adds a client. Returns it with its new id, and messages about details that are missing.
    #[mcp_tool(destructive = false, outputs(client, messages), scopes = ["crm:write"], rest = "POST /clients")]
    pub fn insert(
        &self,
        /// The company's name, which no other client may have.
        #[mcp(length(min = 1, max = 80))]
        name: &str,
        /// Where invoices go.
        #[mcp(length(max = 254), pattern(EMAIL), example = "billing@company.example")]
        email: Option<&str>,
        /// Where orders go.
        #[mcp(length(min = 1, max = 200))]
        address: Option<&str>,
        #[mcp(inject)] caller: &Caller,
    ) -> Result<(Client, Vec<Message>), CrmError> {
        self.0.write(|db| {
            let client = db.query_one(
                "INSERT INTO clients (name, email, address) VALUES (?1, ?2, ?3) RETURNING *",
                params![free_name(db, name, None)?, email, address],
                from_row,
            )?;
            history::record(db, None, &client, caller)?;
            Ok(with_messages(client, "added"))
        })
    }

    /// Changes the details that are given, and keeps the rest. Returns the client, and messages
    /// about details that are missing.
    #[mcp_tool(idempotent, outputs(client, messages), scopes = ["crm:write"], rest = "PATCH /clients/{client_id}")]
    pub fn update(
        &self,
        /// An id from the list of clients.
        client_id: u32,
        /// A new name, which no other client may have.
        #[mcp(length(min = 1, max = 80))]
        name: Option<&str>,
        /// Where invoices go; null clears it.
        #[mcp(length(max = 254), pattern(EMAIL), example = "billing@company.example")]
        email: Option<Option<String>>,
        /// Where orders go; null clears it.
        #[mcp(length(min = 1, max = 200))]
        address: Option<Option<String>>,
        #[mcp(inject)] caller: &Caller,
    ) -> Result<(Client, Vec<Message>), CrmError> {
        self.0.write(|db| {
            let before = find(db, client_id)?;
            let name = name.map(|name| free_name(db, name, Some(client_id))).transpose()?;
            let client = db.query_one(
                "UPDATE clients SET name = coalesce(?2, name), email = ?3, address = ?4 WHERE id = ?1 RETURNING *",
                params![client_id, name, email.unwrap_or_else(|| before.email.clone()), address.unwrap_or_else(|| before.address.clone())],
                from_row,
            )?;
            history::record(db, Some(&before), &client, caller)?;
            let outcome = if client == before { "not changed" } else { "updated" };
            Ok(with_messages(client, outcome))
        })
    }
}

pub(crate) fn find(db: &Connection, id: u32) -> Result<Client, CrmError> {
    let client = db.query_one("SELECT * FROM clients WHERE id = ?1", [id], from_row).optional()?;
    client.ok_or(CrmError::NotFound("client", id))
}

/// The case of A to Z is ignored, as the column has it.
pub(crate) fn find_by_name(db: &Connection, name: &str) -> rusqlite::Result<Option<Client>> {
    db.query_one("SELECT * FROM clients WHERE name = ?1", [name.trim()], from_row).optional()
}

/// The name as it is stored, unless a client other than `owner` has it.
fn free_name<'a>(db: &Connection, name: &'a str, owner: Option<u32>) -> Result<&'a str, CrmError> {
    let name = name.trim();
    if name.is_empty() {
        return Err(CrmError::BlankName);
    }
    let query = "SELECT id FROM clients WHERE name = ?1 AND id IS NOT ?2";
    let other = db.query_one(query, params![name, owner], |row| row.get(0)).optional()?;
    other.map_or(Ok(name), |id| Err(CrmError::NameTaken(id)))
}

fn with_messages(client: Client, outcome: &str) -> (Client, Vec<Message>) {
    let mut messages = vec![Message::info(format!("Client {} was {outcome}.", client.id))];
    if client.email.is_none() {
        messages.push(Message::warning("There is no email address to send invoices to."));
    }
    if client.address.is_none() {
        messages.push(Message::warning("There is no address to send orders to."));
    }
    (client, messages)
}

fn from_row(row: &Row) -> rusqlite::Result<Client> {
    Ok(Client {
        id: row.get("id")?,
        name: row.get("name")?,
        email: row.get("email")?,
        address: row.get("address")?,
    })
}
