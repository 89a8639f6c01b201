//! Asks the person, through the client.

use rmcp::model::{
    CallToolRequestParams, ClientResult, ElicitRequest, ElicitationAction, InputRequest, InputRequiredResult,
    ServerRequest,
};
use rmcp::service::RequestContext;
use rmcp::{ErrorData, Peer, RoleServer};
use serde_json::json;

use super::result::for_rmcp;
use crate::call::confirm::Asking;

/// The name of the one input request.
const KEY: &str = "confirm";

pub fn asking<'a>(
    params: &'a CallToolRequestParams,
    context: &RequestContext<RoleServer>,
    over_http: bool,
) -> Asking<'a> {
    let is_current = super::handler::is_current(context);
    if over_http && !is_current {
        return Asking::Impossible(
            "over HTTP that takes a client of protocol revision 2026-07-28; an older one can be asked over stdio",
        );
    }
    let elicitation = context.client_capabilities().and_then(|capabilities| capabilities.elicitation);
    if !elicitation.is_some_and(|modes| modes.form.is_some() || modes.url.is_none()) {
        return Asking::Impossible(
            "this client cannot ask them, as it does not declare the `elicitation` capability",
        );
    }
    let Some(state) = params.request_state.as_deref().filter(|_| is_current) else { return Asking::Possible };
    let approved = match params.input_responses.as_ref().and_then(|all| all.get(KEY)?.get("action")?.as_str())
    {
        Some("accept") => Some(true),
        Some("decline" | "cancel") => Some(false),
        _ => None,
    };
    Asking::Answered { state, approved }
}

/// A form with no fields, so that accepting it is the approval.
fn request(question: &str) -> Result<ElicitRequest, ErrorData> {
    let params = json!({ "mode": "form", "message": question, "requestedSchema": { "type": "object", "properties": {} } });
    for_rmcp(json!({ "method": "elicitation/create", "params": params }).to_string().as_bytes())
}

pub fn input_required(question: &str, state: String) -> Result<InputRequiredResult, ErrorData> {
    Ok(InputRequiredResult::new(
        Some([(KEY.to_owned(), InputRequest::Elicitation(request(question)?))].into()),
        Some(state),
    ))
}

/// The older revisions' request from server to client.
pub async fn ask(peer: &Peer<RoleServer>, question: String) -> Option<bool> {
    match peer.send_request(ServerRequest::ElicitRequest(request(&question).ok()?)).await.ok()? {
        ClientResult::ElicitResult(answer) => Some(answer.action == ElicitationAction::Accept),
        _ => None,
    }
}
