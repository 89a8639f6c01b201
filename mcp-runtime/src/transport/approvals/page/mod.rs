//! Writes a view for a person.
//!
//! This file has the lists and the problems. `request.rs` writes one request, with its `question.rs`,
//! `status.rs` and `form.rs`.
//! `values.rs` writes what `shown.rs` reads of its arguments and its preview, in the words of `labels.rs`.

pub(super) mod form;
mod labels;
mod question;
mod request;
mod shown;
mod status;
mod values;

use axum::response::{IntoResponse, Response};
use http::HeaderMap;
use maud::{Markup, html};

use self::status::StatusText;
use super::target::Links;
use super::view::{PageError, ProblemKind, SignInForm, View, Viewer};
use crate::call::{ApprovalRequest, ApprovalStatus, ApproverError, PastDecisions};
use crate::running::Generation;
use crate::transport::page::{self, SignedIn, alert, key_form, redirect, session};

/// The most characters of a question in a list.
const MAX_QUESTION_LISTED: usize = 200;

const NOT_SAVED: &str = "your sign-in had ended, so your answer was not saved. Sign in, and give it again";

pub(super) fn write(view: View, generation: &Generation, links: Links) -> Response {
    let page = ApprovalsPage { generation, links };
    match view {
        View::List { visitor, requests, past } => {
            let content = html! {
                @if requests.is_empty() { p { "Nothing is waiting." } } @else { (page.list(&requests)) }
                @if let Some(past) = past.filter(|past| !past.requests.is_empty()) { h2 { "Past decisions" } (page.history(&past)) }
            };
            page.frame("Waiting for approval", Some(&visitor), &content)
        }
        View::History { visitor, past } => page.frame("Past decisions", Some(&visitor), &page.history(&past)),
        View::Request(view) => {
            let (title, content) = request::write(&view, links);
            let status = view
                .rejection
                .map(|rejection| PageError::from(rejection).rejection.status)
                .unwrap_or_default();
            (status, page.frame(&title, Some(&view.visitor), &content)).into_response()
        }
        View::Loading => session::loading(generation),
        View::SignedIn { session, next } => session::hand_over(generation, session, &next),
        View::Redirect { location, set_cookie } => redirect(location, set_cookie),
        View::Problem(PageError { kind: ProblemKind::SignInAt { url, has_answered: false }, .. }) => {
            redirect(url, None)
        }
        View::Problem(problem) => {
            let (title, content) = page.problem(&problem);
            let body = page.frame(title, problem.visitor.as_deref(), &content);
            (problem.rejection.status, HeaderMap::from_iter(problem.rejection.headers), body).into_response()
        }
    }
}

struct ApprovalsPage<'a> {
    generation: &'a Generation,
    links: Links,
}

impl ApprovalsPage<'_> {
    /// What every page has around its content.
    fn frame(&self, title: &str, visitor: Option<&Viewer>, content: &Markup) -> Response {
        let deployment = self.generation.config();
        let issuer = deployment.issuer();
        let signed_in = visitor.map(|visitor| {
            let approvals = (self.links.list(), format!("Approvals for {}", deployment.name));
            let account =
                issuer.as_ref().map(|url| (format!("{url}/account"), "Connected assistants".to_owned()));
            let sign_out =
                issuer.as_ref().map_or_else(|| self.links.sign_out(), |url| format!("{url}/oauth/sign-out"));
            let links = [approvals].into_iter().chain(account).collect();
            SignedIn {
                caller: &visitor.caller,
                links,
                sign_out: visitor.page_secret.as_ref().map(|_| sign_out),
            }
        });
        page::frame(title, signed_in.as_ref(), content)
    }

    fn list(&self, requests: &[ApprovalRequest]) -> Markup {
        html! {
            ul {
                @for request in requests {
                    li {
                        a.card href=(self.links.request(&request.id)) {
                            @if request.status != ApprovalStatus::Pending { p { (StatusText::of(request).badge()) } }
                            (question::write(request, MAX_QUESTION_LISTED))
                            p.quiet { (status::asker(request)) (status::decision(request)) }
                        }
                    }
                }
            }
        }
    }

    fn history(&self, past: &PastDecisions) -> Markup {
        html! {
            @if past.requests.is_empty() { p { "There are no more." } } @else { (self.list(&past.requests)) }
            @if let Some(next) = &past.next { p { a href=(self.links.history(next)) { "Older decisions" } } }
        }
    }

    /// The title and the content of a problem's page.
    fn problem(&self, problem: &PageError) -> (&'static str, Markup) {
        let reason = alert(&problem.rejection.reason);
        match &problem.kind {
            ProblemKind::SignInNeeded { form: Some(form), has_answered } => (
                "Sign in to approve",
                html! { @if *has_answered { (alert(NOT_SAVED)) } @else if form.was_tried { (reason) } (self.sign_in(form)) },
            ),
            ProblemKind::SignInNeeded { form: None, has_answered } => (
                "You are not signed in",
                html! {
                    @if *has_answered { (alert(NOT_SAVED)) } @else { (reason) }
                    p { "Sign in to the service that this page belongs to, and open the link again." }
                },
            ),
            ProblemKind::SignInAt { url, .. } => {
                ("You are not signed in", html! { (alert(NOT_SAVED)) p { a href=(url) { "Sign in" } } })
            }
            ProblemKind::Approver(ApproverError::NotApprover) => (
                "You are not an approver",
                html! { p { "You are signed in, but may not approve here. Whoever runs this service can give you that right." } },
            ),
            ProblemKind::Approver(ApproverError::NotFound | ApproverError::Ended) => (
                "No such request",
                html! { p { "The link is incomplete, or it is not yours to see, or it is too old to be kept. It may well have been carried out, so check that before it is asked for again." } },
            ),
            ProblemKind::Approver(ApproverError::Unconfirmed) => ("Your decision may already hold", reason),
            ProblemKind::Approver(ApproverError::Unavailable) => ("Try again in a moment", reason),
            ProblemKind::Approver(ApproverError::OwnRequest | ApproverError::AlreadyDecided) => {
                ("You cannot decide this", reason)
            }
            ProblemKind::Approver(ApproverError::InvalidAnswer) | ProblemKind::Refused => {
                ("This did not work", reason)
            }
        }
    }

    fn sign_in(&self, form: &SignInForm) -> Markup {
        html! {
            (key_form(&self.links.sign_in(), &form.next, "Your API key"))
            p.quiet { "Enter an approver's key, and never give it to an agent. This browser then stays signed in." }
        }
    }
}
