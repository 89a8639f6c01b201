//! The page of one request: what has become of it, all that it is about, and only then the buttons.

use maud::{Markup, html};
use serde_json::Value;

use super::labels::ValueLabels;
use super::shown::DisplayValue;
use super::status::{self, StatusText};
use super::{form, question, values};
use crate::arguments::ShownArgument;
use crate::call::{ApprovalRequest, ApprovalStatus, ApproverError, CallOutcome, Details, RequestInFull};
use crate::schema::Map;
use crate::schema::marks::property_order;
use crate::text::count;
use crate::transport::approvals::target::Links;
use crate::transport::approvals::view::RequestView;
use crate::transport::page::{alert, foreign_lines, secret_field, time, untrusted};

/// Gives the title and the content.
pub(super) fn write(view: &RequestView, links: Links) -> (String, Markup) {
    let RequestInFull { request, details, same_call, follow_up } = &view.full;
    let status = StatusText::of(request);
    let is_pending = request.status == ApprovalStatus::Pending;
    let title = match (is_pending, view.obstacle, &request.form) {
        (false, ..) => &*status.title,
        (true, Some(_), _) => "Waiting for someone else",
        (true, None, Some(_)) => "Your answer is needed",
        (true, None, None) => "Approve this?",
    };
    let content = html! {
        @if let Some(rejection) = view.rejection { (alert(not_saved(rejection))) }
        @if !is_pending {
            div.notice.(status.tone) {
                p { (status::decision(request)) (status.explanation) }
                @if let Some(CallOutcome::Failed(Some(reason))) = &request.outcome { div.value { (foreign_lines(reason)) } }
                @if let Some(next) = follow_up.as_ref().or(request.replaced_by.as_ref()) {
                    p { a href=(links.request(next)) { "Open the newer request" } }
                }
            }
        } @else if let Some(obstacle) = view.obstacle {
            p.notice { (obstacle) }
        } @else if request.is_dry_run {
            p.notice { "This is only a test run, which changes nothing." }
        } @else if request.earlier_runs() > 0 {
            p.notice.warn { "The same was already approved and run " (count(request.earlier_runs(), "time")) ". To go on does it again." }
        }
        div.card {
            (question::write(request, usize::MAX))
            p.quiet { (status::asker(request)) @if request.is_open() { "It expires " (time(request.expires)) "." } }
        }
        (subject(request, details))
        @if !same_call.is_empty() {
            h2 { "Other decisions on the same thing" }
            ul {
                @for other in same_call {
                    li { a.card href=(links.request(&other.id)) { p { (StatusText::of(other).badge()) } p.quiet { (status::decision(other)) } } }
                }
            }
        }
        @if is_pending && view.obstacle.is_none() { (decision_form(view, links)) }
        (reference(request, details))
    };
    (title.to_owned(), content)
}

fn not_saved(rejection: ApproverError) -> &'static str {
    match rejection {
        ApproverError::AlreadyDecided => {
            "Already decided. Your answer came after that, and has changed nothing"
        }
        ApproverError::InvalidAnswer => "Your answer was not sent. Correct what is marked below",
        _ => "Your answer came after this request had ended, and has changed nothing",
    }
}

fn subject(request: &ApprovalRequest, details: &Details) -> Markup {
    let output = details.output.clone().unwrap_or_default();
    html! {
        @if details.description.is_some() || !details.arguments.is_empty() { h2 { "Details" } }
        @if let Some(description) = &details.description { p.quiet { (description.split("\n\n").next().unwrap_or_default()) } }
        @if !details.arguments.is_empty() {
            (values::members(&read(&details.arguments), &ValueLabels::new(&details.input.root.clone().into(), &details.input.definitions)))
        }
        @if !details.answers.is_empty() {
            h2 { "Answers so far" }
            dl.values {
                @for answer in &details.answers {
                    dt { (foreign_lines(&answer.question)) }
                    dd { (answer_to(&answer.schema, &answer.value)) }
                }
            }
        }
        @if let Some(preview) = &details.preview {
            h2 { "Preview" }
            p.quiet { "The result of a test run, which has changed nothing. An approval holds only for this result." }
            (values::value(&DisplayValue::read(preview), &ValueLabels::new(&output.root.into(), &output.definitions)))
        }
        @if let (Some(form), Some(answer)) = (&request.form, &request.answer) {
            h2 { "The answer" }
            (answer_to(&form.schema, &Value::from(answer.clone()).to_string()))
        }
    }
}

/// Its fields are in the order of their `form`.
fn answer_to(form: &Value, json: &str) -> Markup {
    let mut answer = DisplayValue::read(json);
    if let (DisplayValue::Object(fields), Some(form)) = (&mut answer, form.as_object()) {
        let order = property_order(form);
        fields.sort_by_key(|(name, _)| order.iter().position(|own| own == name));
    }
    values::value(&answer, &ValueLabels::new(form, &Map::new()))
}

fn read(arguments: &[ShownArgument]) -> Vec<(String, DisplayValue)> {
    arguments.iter().map(|argument| (argument.name.clone(), DisplayValue::read(&argument.value))).collect()
}

fn decision_form(view: &RequestView, links: Links) -> Markup {
    let request = &view.full.request;
    html! {
        form method="post" action=(links.request(&request.id)) novalidate {
            (secret_field(view.visitor.page_secret.as_deref()))
            @if let Some(asked) = &request.form {
                h2 { "Your answer" }
                (form::fields(asked, view.typed.as_ref()))
                // The Enter key presses the first button.
                div.actions {
                    button.primary name="approve" value="true" { "Send" }
                    button.decline name="approve" value="false" { "Decline" }
                }
            } @else {
                div.actions {
                    button.decline name="approve" value="false" { "Decline" }
                    button.primary name="approve" value="true" { "Approve" }
                }
            }
        }
    }
}

/// What an operator needs to find the call in the logs.
fn reference(request: &ApprovalRequest, details: &Details) -> Markup {
    let own = [
        ("operation", Some(&request.tool)),
        ("caller", Some(&request.subject)),
        ("tenant", request.tenant.as_ref()),
    ];
    let own = own.into_iter().filter_map(|(name, value)| Some((name, value?)));
    let technical = details.technical.iter().map(|argument| (&*argument.name, &argument.value));
    html! {
        details {
            summary { "Technical details" }
            dl.values { @for (name, value) in own.chain(technical) { dt { (name) } dd.value { code { (untrusted(value)) } } } }
        }
    }
}
