//! The REST route of `get_client`, as a team would write it with axum.

use axum::Json;
use axum::extract::Path;

use crate::clients;

pub(super) fn router() -> axum::Router {
    let handler = async |Path(client_id): Path<u32>| Json(clients::get(client_id));
    axum::Router::new().route("/api/clients/{client_id}", axum::routing::get(handler))
}
