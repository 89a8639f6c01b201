//! The business code, which is the same in every server.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Serialize, Deserialize, JsonSchema)]
pub(crate) struct Client {
    id: u32,
    name: String,
    address: String,
    active: bool,
    balance_cents: i64,
    tags: Vec<String>,
}

#[derive(Serialize, JsonSchema)]
pub(crate) struct List {
    pub clients: Vec<Client>,
}

#[derive(Serialize, JsonSchema)]
pub(crate) struct Imported {
    count: usize,
    balance_cents: i64,
}

pub(crate) fn get(id: u32) -> Client {
    Client {
        id,
        name: format!("Client {id}"),
        address: format!("{id} Harbour Street, Montevideo"),
        active: id.is_multiple_of(2),
        balance_cents: i64::from(id) * 125,
        tags: vec!["retail".to_owned(), "priority".to_owned()],
    }
}

pub(crate) fn list(count: u32) -> List {
    List { clients: (1..=count).map(get).collect() }
}

pub(crate) fn import(clients: &[Client]) -> Imported {
    Imported { count: clients.len(), balance_cents: clients.iter().map(|client| client.balance_cents).sum() }
}
