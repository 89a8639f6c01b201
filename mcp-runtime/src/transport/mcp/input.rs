//! Questions to the client and their answers, as the protocol writes them.

use rmcp::ErrorData;
use rmcp::model::ErrorCode;
use serde_json::{Value, json};

use super::client::Revision;
use super::{older_forms, wire};
use crate::call::{
    Answer, Answers, InputRequest, InputResponse, Questions, Reply, Responses, confirmation_schema,
};
use crate::schema::{Map, ordered};

/// The `method` and `params` of a request to the client. It is to be written by `ordered`, which
/// keeps a form's fields in their order.
fn describe(request: &InputRequest, revision: Revision) -> Value {
    let form = |message: &str, schema: Value| {
        json!({
            "method": "elicitation/create",
            "params": { "mode": "form", "message": message, "requestedSchema": schema },
        })
    };
    match request {
        InputRequest::Confirmation { message } => form(message, confirmation_schema()),
        InputRequest::Form { message, form: asked } if revision < Revision::V2025_11_25 => {
            form(message, older_forms::simplify(&asked.schema))
        }
        InputRequest::Form { message, form: asked } => form(message, asked.schema.clone()),
        InputRequest::Other { method, params } => json!({ "method": method, "params": params }),
    }
}

/// How the stateless revisions ask: by a result, after which the client sends the call again.
pub(super) fn write_input_required(out: &mut Vec<u8>, questions: &Questions) {
    out.extend_from_slice(br#""resultType":"input_required""#);
    write_input_requests(out, &questions.requests);
    out.extend_from_slice(br#","requestState":"#);
    wire::write(out, &questions.state);
}

/// Appends the member `inputRequests` to an object that has others.
pub(super) fn write_input_requests(out: &mut Vec<u8>, requests: &[(String, InputRequest)]) {
    let requests: Value =
        requests.iter().map(|(key, request)| (key, describe(request, Revision::V2026_07_28))).collect();
    out.extend_from_slice(br#","inputRequests":"#);
    out.extend_from_slice(ordered::to_text(&requests).as_bytes());
}

/// How the older revisions ask: by a request of the server's own, while the call waits.
pub(super) fn request(id: &str, request: &InputRequest, revision: Revision) -> Vec<u8> {
    let mut message = describe(request, revision);
    (message["jsonrpc"], message["id"]) = ("2.0".into(), id.into());
    // Revision 2025-11-25 requires an id in a request to open a URL, and 2026-07-28 has none.
    if message["params"]["mode"] == "url" && message["params"]["elicitationId"].is_null() {
        message["params"]["elicitationId"] = id.into();
    }
    ordered::to_text(&message).into_bytes()
}

/// What an older client's answer says to the question that [`request`] has sent it.
pub(super) fn answer_to(
    request: &InputRequest,
    answer: InputResponse,
    revision: Revision,
) -> Option<InputResponse> {
    match (request, answer) {
        (InputRequest::Confirmation { .. } | InputRequest::Form { .. }, InputResponse::Other(_)) => None,
        (InputRequest::Form { form, .. }, InputResponse::Accepted(mut content))
            if revision < Revision::V2025_11_25 =>
        {
            older_forms::restore(&form.schema, &mut content);
            Some(InputResponse::Accepted(content))
        }
        (
            InputRequest::Confirmation { .. } | InputRequest::Form { .. } | InputRequest::Other { .. },
            answer,
        ) => Some(answer),
    }
}

/// `None` for anything that is not a result of a request to a client.
pub(super) fn read_answer(result: &Value) -> Option<InputResponse> {
    let Some(action) = result.get("action") else {
        return result.as_object().cloned().map(InputResponse::Other);
    };
    match action.as_str()? {
        "accept" => Some(InputResponse::Accepted(result["content"].as_object().cloned().unwrap_or_default())),
        "decline" => Some(InputResponse::Declined),
        "cancel" => Some(InputResponse::Cancelled),
        _ => None,
    }
}

/// A request's `requestState` and `inputResponses`. `None` if it has neither.
pub(super) fn read_responses(state: Option<String>, results: &Map) -> Option<Responses> {
    (state.is_some() || !results.is_empty()).then(|| Responses { state, answers: read_answers(results) })
}

pub(super) fn read_answers(results: &Map) -> Answers {
    results.iter().filter_map(|(key, result)| Some((key.clone(), read_answer(result)?))).collect()
}

/// The protocol error of a call that has failed for lack of a capability. The older revisions have none.
pub(super) fn missing_capability(answer: &Answer, revision: Revision) -> Option<ErrorData> {
    let Answer::Reply(Reply::Failed(failure)) = answer else { return None };
    let missing = failure.missing.filter(|_| revision.is_stateless())?;
    let required = missing.name().rsplit('.').fold(json!({}), |inner, key| json!({ key: inner }));
    let data = json!({ "requiredCapabilities": required });
    Some(ErrorData::new(ErrorCode::MISSING_REQUIRED_CLIENT_CAPABILITY, failure.message.clone(), Some(data)))
}
