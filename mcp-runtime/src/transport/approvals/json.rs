//! Writes a view for a program. The test client gives the same shapes and codes.

use axum::response::{IntoResponse, Response};
use http::header::CONTENT_TYPE;
use http::{HeaderMap, StatusCode};
use serde_json::{Value, json};

use super::view::{PageError, ProblemKind, View};
use crate::call::{ApprovalRequest, ApproverError, CallOutcome, FieldErrors};
use crate::legible::without_needless_escapes;
use crate::schema::ordered;
use crate::transport::http::Rejection;
use crate::transport::page::redirect;

pub(super) fn write(view: View) -> Response {
    match view {
        View::List { requests, .. } => {
            body(&json!({ "approvals": requests.iter().map(describe).collect::<Value>() }))
        }
        View::History { past, .. } => body(
            &json!({ "approvals": past.requests.iter().map(describe).collect::<Value>(), "next": past.next }),
        ),
        View::Request(view) => match view.rejection {
            None => body(&describe(&view.full.request)),
            Some(rejection) => {
                let errors = view.full.request.form.zip(view.typed).map(|(form, typed)| form.errors(&typed));
                error(rejection.into(), errors.filter(|_| rejection == ApproverError::InvalidAnswer))
            }
        },
        View::Redirect { location, set_cookie } => redirect(location, set_cookie),
        View::Loading | View::SignedIn { .. } => {
            let reason = "only a browser signs in; a program sends its key as `Authorization: Bearer ...`";
            error(Rejection::new(StatusCode::NOT_ACCEPTABLE, reason).into(), None)
        }
        View::Problem(problem) => error(problem, None),
    }
}

fn error(problem: PageError, errors: Option<FieldErrors>) -> Response {
    let mut error = json!({ "code": code(&problem), "message": problem.rejection.reason });
    if let Some(errors) = errors {
        error["errors"] = json!(errors);
    }
    (problem.rejection.status, HeaderMap::from_iter(problem.rejection.headers), body(&error)).into_response()
}

/// The name by which a program tells problems apart.
fn code(problem: &PageError) -> &'static str {
    match &problem.kind {
        ProblemKind::SignInNeeded { .. } | ProblemKind::SignInAt { .. } => "unauthorized",
        ProblemKind::Approver(error) => code_of(*error),
        ProblemKind::Refused if problem.rejection.status.is_server_error() => "unavailable",
        ProblemKind::Refused => "refused",
    }
}

pub(crate) fn code_of(error: ApproverError) -> &'static str {
    match error {
        ApproverError::NotApprover => "not_approver",
        ApproverError::NotFound | ApproverError::Ended => "not_found",
        ApproverError::InvalidAnswer => "invalid_answer",
        ApproverError::OwnRequest => "own_request",
        ApproverError::AlreadyDecided => "already_decided",
        ApproverError::Unavailable | ApproverError::Unconfirmed => "unavailable",
    }
}

pub(crate) fn describe(request: &ApprovalRequest) -> Value {
    let arguments = request.arguments.iter();
    let arguments: Value = arguments
        .map(|argument| json!({ "name": argument.name, "value": without_needless_escapes(&argument.value) }))
        .collect();
    let mut described = json!({
        "id": request.id,
        "status": request.status.name(),
        "question": request.question,
        "tool": request.tool,
        "arguments": arguments,
        "caller": { "subject": request.subject, "tenant": request.tenant },
        "asked": request.asked,
        "expires": request.expires,
        "decided_by": request.decided_by,
        "earlier_runs": request.earlier_runs(),
    });
    let optional = [
        ("preview", request.preview.as_ref().map(|preview| without_needless_escapes(&preview.result).into())),
        ("form", request.form.as_ref().and_then(|form| ordered::to_text(&form.schema).parse().ok())),
        ("answer", request.answer.clone().map(Value::from)),
        ("decided", request.decided.map(|time| json!(time))),
        ("outcome", request.outcome.as_ref().map(CallOutcome::name).map(Value::from)),
        ("replaced_by", request.replaced_by.as_deref().map(Value::from)),
    ];
    for (name, value) in optional {
        if let Some(value) = value {
            described[name] = value;
        }
    }
    described
}

fn body(json: &Value) -> Response {
    ([(CONTENT_TYPE, "application/json")], json.to_string()).into_response()
}
