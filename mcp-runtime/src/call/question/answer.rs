//! What a client's answer means, and the form with which a person is asked for a yes or a no.

use serde_json::{Value, json};

use super::forms::ELICITATION;
use super::{InputRequest, InputResponse, Resolution};
use crate::schema::object;

/// The key of the question, and the name of its form's one field.
///
/// The form has a required field because some clients accept an empty form without asking anybody.
pub(super) const APPROVE: &str = "approve";

/// The form that a confirmation is asked with.
pub(crate) fn confirmation_schema() -> Value {
    let field = json!({ "type": "boolean", "title": "Approve", "description": "Yes lets this go ahead, and no stops it." });
    json!({ "type": "object", "properties": { APPROVE: field }, "required": [APPROVE] })
}

/// `None` if this is no answer to such a question.
pub(super) fn read_answer(question: &InputRequest, answer: &InputResponse) -> Option<Resolution> {
    let unanswered = |why: &str| Resolution::Unanswered(why.to_owned());
    Some(match (question, answer) {
        (_, InputResponse::Missing(why)) => unanswered(why),
        // The method has written this request itself, and gets the client's result as it came.
        (InputRequest::Other { method, .. }, _) if method == ELICITATION => {
            Resolution::Answered(answer.clone())
        }
        (_, InputResponse::Declined) => Resolution::Declined(None),
        (_, InputResponse::Cancelled) => {
            unanswered("the question was closed with no answer, perhaps as nobody is at the client")
        }
        (InputRequest::Other { .. }, _) | (InputRequest::Form { .. }, InputResponse::Accepted(_)) => {
            Resolution::Answered(answer.clone())
        }
        (_, InputResponse::Other(_)) => return None,
        (InputRequest::Confirmation { .. }, InputResponse::Accepted(_)) => match read_confirmation(answer) {
            Some(true) => Resolution::Approved(None),
            Some(false) => Resolution::Declined(None),
            None => unanswered("the form came back with no yes or no in it"),
        },
    })
}

/// The person's yes or no. `None` if nobody has decided.
pub(super) fn read_confirmation(answer: &InputResponse) -> Option<bool> {
    match answer {
        InputResponse::Accepted(form) => form.get(APPROVE)?.as_bool(),
        InputResponse::Declined => Some(false),
        InputResponse::Cancelled | InputResponse::Other(_) | InputResponse::Missing(_) => None,
    }
}

/// The response that a test or the command line means by this JSON: `true` approves, `false` declines,
/// and an object is a form's content or a request's result.
pub(crate) fn scripted_response(question: &InputRequest, answer: Value) -> InputResponse {
    match (question, answer) {
        (_, Value::Bool(false)) => InputResponse::Declined,
        (InputRequest::Confirmation { .. }, Value::Bool(true)) => {
            InputResponse::Accepted(object(json!({ APPROVE: true })))
        }
        (InputRequest::Other { method, .. }, answer) if method != ELICITATION => {
            InputResponse::Other(object(answer))
        }
        (InputRequest::Other { .. }, mut answer) => match answer["action"].as_str() {
            Some("accept") => InputResponse::Accepted(object(answer["content"].take())),
            Some("decline") => InputResponse::Declined,
            _ => InputResponse::Cancelled,
        },
        (InputRequest::Confirmation { .. } | InputRequest::Form { .. }, answer) => {
            InputResponse::Accepted(object(answer))
        }
    }
}
