//! Serves the marked handlers and functions to agents. Nothing is written a second time.

use std::path::Path;

use axum::Router;
use axum::extract::Request;
use axum::middleware::map_request_with_state;
use axum::routing::get;
use mcp_runtime::{App, Caller, Deployment, LoadError, mcp_api};
use sqlx::SqlitePool;

use crate::sign_in::User;
use crate::{database, handlers};

/// Your company's orders.
#[mcp_api(
    include_in_mcp = true,
    functions(
        handlers::list_orders,
        handlers::create_order,
        handlers::update_order,
        handlers::delete_order,
        orders::repository::move_orders,
    )
)]
struct Orders;

/// The database is first opened when a deployment is served, so `mcp check` needs none.
pub fn app(db: &SqlitePool) -> App {
    let for_router = db.clone();
    let for_transactions = db.clone();
    App::new("orders", env!("CARGO_PKG_VERSION"))
        .api(Orders)
        .service_with(async move |_| {
            database::prepare(&for_router).await?;
            Ok(handlers::router(for_router))
        })
        .transaction_deref(async move |_| for_transactions.begin().await, async |tx| tx.commit().await)
}

/// The routes of each deployment and of its metrics, and the deployments themselves.
pub(crate) async fn load(config: &Path, db: SqlitePool) -> Result<(Router, Vec<Deployment>), LoadError> {
    let mut router = Router::new();
    let mut deployments = Vec::new();
    for name in ["reader", "admin"] {
        let deployment = app(&db).load(config, name).await?;
        deployments.push(deployment.clone());
        router = router
            .merge(deployment.router())
            .route(&format!("/{name}/metrics"), get(async move || deployment.metrics()));
    }
    Ok((router.layer(map_request_with_state(db, name_caller)), deployments))
}

/// Tells the deployments whom the service has signed in.
async fn name_caller(user: User, mut request: Request) -> Request {
    let scopes = user.may_write.then_some("orders:write");
    request.extensions_mut().insert(Caller::new(user.name).with_tenant(user.tenant).with_scopes(scopes));
    request
}
