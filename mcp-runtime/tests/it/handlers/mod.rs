//! Web handlers as tools, through a router in this process and through a port.
#![allow(clippy::unused_async, reason = "signatures as services have them")]

mod answers;
mod arguments;
mod credentials;
mod mistakes;
mod routes;
mod signatures;

use axum::Router;
use mcp_runtime::{Api, App};

use crate::support::listen;

/// The same application twice: with the router, and with its URL.
async fn both_ways<How>(api: impl Api<How>, router: Router) -> [App; 2] {
    let app = App::new("test", "0").api(api);
    [app.clone().service(router.clone()), app.service_at(listen(router).await)]
}
