//! The ledger, and what only 0.2.0 and later can build: a method that asks, a resource, a prompt and a view.
//!
//! Stored keys and contracts depend on its names and types, so change none of its methods.

use std::sync::Mutex;

use mcp_runtime::{App, Ask, ToolError, mcp_api};
use schemars::JsonSchema;
use serde::Deserialize;

/// The application. Each deployment of each process has a teller of its own.
pub(super) fn app() -> App {
    super::ledger::app().api_with(async |_| Ok(Teller::default()))
}

#[derive(Deserialize, JsonSchema)]
struct Payee {
    account: String,
}

#[derive(Default)]
struct Teller {
    /// The label of each payment that has been made.
    paid: Mutex<Vec<String>>,
}

#[mcp_api(include_in_mcp)]
impl Teller {
    /// Counts the payments with this label that this process has made.
    #[mcp_tool(read_only, view = "ui://teller/chart", rest = "GET /payments/{label}")]
    fn payments(&self, label: &str) -> usize {
        self.paid.lock().unwrap().iter().filter(|paid| *paid == label).count()
    }

    /// Asks a form and a confirmation, and then pays.
    #[mcp_tool(timeout = "2s")]
    async fn pay(&self, label: String, #[mcp(inject)] ask: Ask) -> Result<String, ToolError> {
        let Payee { account } = ask.form("payee", "To which account?").await?;
        ask.confirm("pay", format!("Pay {label:?} to {account:?}?")).await?;
        self.paid.lock().unwrap().push(label);
        Ok(account)
    }

    /// Draws the payments.
    #[mcp_resource(uri = "ui://teller/chart")]
    fn chart() -> &'static str {
        "<!doctype html><title>Payments</title>"
    }

    /// The statement of one year.
    #[mcp_resource(uri = "teller://statements/{year}", mime_type = "text/markdown")]
    fn statement(year: u16) -> String {
        format!("# {year}")
    }

    /// Starts a reminder.
    #[mcp_prompt(title = "Remind")]
    fn remind(debtor: &str) -> String {
        format!("Remind {debtor} to pay.")
    }
}
