//! Answers a control request over HTTP. A subscription is an event stream, and all else one message.

use std::convert::Infallible;
use std::time::Duration;

use axum::body::Body;
use axum::response::Response;
use futures_util::stream;

use super::accept::Accepts;
use super::headers::McpHeaders;
use super::{bad_request, refusal, response, session};
use crate::running::RunningDeployment;
use crate::transport::http::AuthenticatedRequest;
use crate::transport::mcp::control::{ControlAnswer, ControlRequest, ServerView};
use crate::transport::mcp::subscription::Subscription;

/// How long a subscription is silent at most, so that no proxy takes its connection for a dead one.
const KEEP_ALIVE: Duration = Duration::from_secs(15);

pub(super) fn answer(
    deployment: &RunningDeployment,
    incoming: &AuthenticatedRequest,
    text: &[u8],
    accepts: Accepts,
) -> Response {
    let request = match ControlRequest::read(text) {
        Ok(request) => request,
        Err(invalid) => return bad_request(invalid.id.as_ref(), &invalid.error),
    };
    let AuthenticatedRequest { generation, caller, parts, .. } = incoming;
    let checked =
        McpHeaders::of(&parts.headers).check_control(&request).and_then(|known| request.is_stateless(known));
    let is_stateless = match checked {
        Ok(is_stateless) => is_stateless,
        Err(error) => return bad_request(Some(&request.id()), &error),
    };
    // The older revisions have no stream here that is open between requests.
    let server = ServerView { deployment, generation, caller, notifies_older_clients: false };
    match request.answer(&server, is_stateless) {
        Ok(ControlAnswer::Response(message)) => response::only(message, accepts),
        Ok(ControlAnswer::Initialized(message, client)) => {
            let mut response = response::only(message, accepts);
            if let Some(id) = session::id(client) {
                response.headers_mut().insert(session::HEADER, id);
            }
            response
        }
        Ok(ControlAnswer::Subscribed(subscription)) => events(subscription),
        Err(error) => {
            let names_revision = request.version_in_meta().is_some();
            refusal(&request.id(), &error, names_revision, request.missing_meta_keys().is_empty(), accepts)
        }
    }
}

fn events(subscription: Box<Subscription>) -> Response {
    let events = stream::unfold(subscription, async |mut subscription| {
        let event = match tokio::time::timeout(KEEP_ALIVE, subscription.next()).await {
            Ok(message) => response::event(message?),
            Err(_) => b":\n\n".to_vec(),
        };
        Some((Ok::<_, Infallible>(event), subscription))
    });
    response::events(Body::from_stream(events))
}
