//! The tools, with this project's macros.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicU64, Ordering};

use mcp_runtime::__private::{BlockInfo, Tool};
use mcp_runtime::{Api, App, Call, Interceptor, Outcome, ToolError, mcp_api};

use crate::clients::{self, Client, Imported, List};

struct Clients;

#[mcp_api(include_in_mcp)]
#[expect(clippy::unused_async, reason = "a method that is not async would run on another thread")]
impl Clients {
    /// Returns one client.
    #[mcp_tool(read_only, rest = "GET /clients/{client_id}")]
    async fn get_client(&self, client_id: u32, #[mcp(inject)] caller: &mcp_runtime::Caller) -> Client {
        std::hint::black_box(caller);
        clients::get(client_id)
    }

    /// Returns the first clients.
    #[mcp_tool(read_only)]
    async fn list_clients(&self, count: u32) -> List {
        clients::list(count)
    }

    /// Takes a list of clients.
    #[mcp_tool]
    async fn import_clients(&self, clients: Vec<Client>) -> Imported {
        clients::import(&clients)
    }
}

/// Does a little before and after each call, as a team's own interceptor would.
#[derive(Default)]
pub(super) struct Counter {
    failures: AtomicU64,
}

impl Interceptor for Counter {
    async fn before(&self, call: &Call) -> Result<(), ToolError> {
        if call.caller().subject().is_empty() { Err("the caller has no name".into()) } else { Ok(()) }
    }

    async fn after(&self, _: &Call, outcome: &Outcome) {
        self.failures.fetch_add(outcome.error().is_some().into(), Ordering::Relaxed);
    }
}

/// Copies of `get_client`, made through the interface of generated code, so that they can be chosen at
/// run time. An application has no use for this.
pub(super) struct Copies;

static COPIES: OnceLock<Vec<BlockInfo>> = OnceLock::new();

impl Copies {
    /// Each has a name, and a description unless it keeps the original's.
    pub(super) fn new(copies: impl Iterator<Item = (String, Option<&'static str>)>) -> Self {
        let block = <Clients as Api<_>>::blocks()[0];
        let original = &block.tools[0];
        let copy = |(number, (name, description)): (usize, (String, Option<&'static str>))| {
            let docs = description.map_or(original.docs, |description| vec![description].leak());
            let tool = Tool { name: name.leak(), docs, rest: None, ..*original };
            BlockInfo { name: format!("Copy{number}").leak(), tools: vec![tool].leak(), ..block }
        };
        COPIES.get_or_init(|| copies.enumerate().map(copy).collect());
        Self
    }
}

impl Api<()> for Copies {
    fn blocks() -> Vec<BlockInfo> {
        COPIES.get().cloned().unwrap_or_default()
    }

    fn into_object(self) -> std::sync::Arc<dyn std::any::Any + Send + Sync> {
        Clients.into_object()
    }
}

pub(super) fn app(tools: usize) -> App {
    let copies =
        (0..tools.saturating_sub(super::BASE_TOOLS)).map(|number| (format!("copy{number}_get_client"), None));
    App::new("benchmark", "1.0.0").api(Copies::new(copies)).api(Clients)
}
