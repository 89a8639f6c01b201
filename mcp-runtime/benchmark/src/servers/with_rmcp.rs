//! The tools, with rmcp's macros at their best: stateless, JSON answers, the router built once.

use std::sync::Arc;

use rmcp::handler::server::router::tool::ToolRouter;
use rmcp::handler::server::wrapper::{Json, Parameters};
use rmcp::transport::streamable_http_server::session::never::NeverSessionManager;
use rmcp::transport::{StreamableHttpServerConfig, StreamableHttpService};
use rmcp::{ServerHandler, ServiceExt, tool, tool_handler, tool_router};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::clients::{self, Client, Imported, List};

#[derive(Clone)]
struct Clients {
    router: Arc<ToolRouter<Self>>,
}

#[derive(Deserialize, JsonSchema)]
struct GetClient {
    client_id: u32,
}

#[derive(Deserialize, JsonSchema)]
struct ListClients {
    count: u32,
}

#[derive(Deserialize, JsonSchema)]
struct ImportClients {
    clients: Vec<Client>,
}

#[tool_router]
impl Clients {
    /// Returns one client.
    #[tool]
    async fn get_client(&self, Parameters(given): Parameters<GetClient>) -> Json<Client> {
        Json(clients::get(given.client_id))
    }

    /// Returns the first clients.
    #[tool]
    async fn list_clients(&self, Parameters(given): Parameters<ListClients>) -> Json<List> {
        Json(clients::list(given.count))
    }

    /// Takes a list of clients.
    #[tool]
    async fn import_clients(&self, Parameters(given): Parameters<ImportClients>) -> Json<Imported> {
        Json(clients::import(&given.clients))
    }
}

#[tool_handler(router = self.router)]
impl ServerHandler for Clients {}

pub(super) async fn serve_stdio() -> anyhow::Result<()> {
    let server = Clients { router: Arc::new(Clients::tool_router()) };
    server.serve(rmcp::transport::stdio()).await?.waiting().await?;
    Ok(())
}

pub(super) fn router(tools: usize) -> axum::Router {
    let mut router = Clients::tool_router();
    for number in 0..tools.saturating_sub(super::BASE_TOOLS) {
        let mut copy = router.map["get_client"].clone();
        copy.attr.name = format!("copy{number}_get_client").into();
        // rmcp shares a schema only among tools with one argument struct.
        copy.attr.input_schema = Arc::new((*copy.attr.input_schema).clone());
        router.add_route(copy);
    }
    let server = Clients { router: Arc::new(router) };
    let config =
        StreamableHttpServerConfig::default().with_legacy_session_mode(false).with_json_response(true);
    let sessions = Arc::new(NeverSessionManager::default());
    let service = StreamableHttpService::new(move || Ok(server.clone()), sessions, config);
    axum::Router::new().route_service("/mcp", service)
}
