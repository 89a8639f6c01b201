//! An axum service that gains `/mcp`. Its routes and its tools share one `Arc<dyn Inventory>`.

mod routes;
mod warehouse;

use std::path::Path;
use std::sync::Arc;

use axum::Router;
use inventory::Inventory;
use mcp_runtime::{App, Deployment, LoadError};

pub use warehouse::Warehouse;

/// The whole service, and the deployment to shut down once the service has stopped.
pub async fn service(
    inventory: Arc<dyn Inventory>,
    config: &Path,
) -> Result<(Router, Deployment), LoadError> {
    let app = App::new("warehouse", env!("CARGO_PKG_VERSION")).api(Arc::clone(&inventory));
    let mcp = app.load(config, "warehouse").await?;
    Ok((routes::router(inventory).merge(mcp.router()), mcp))
}
