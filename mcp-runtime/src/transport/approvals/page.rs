//! Writes a view for a person.
//!
//! maud escapes every value, and only the style sheet goes in as it is. Text that a caller chose
//! also passes through [`foreign`], and stands in a box that it cannot paint outside of.

use std::sync::LazyLock;

use axum::response::{IntoResponse, Response};
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use http::header::CONTENT_TYPE;
use http::{HeaderMap, HeaderValue};
use jiff::Timestamp;
use maud::{DOCTYPE, Markup, PreEscaped, html};
use sha2::{Digest, Sha256};

use super::target::Links;
use super::view::{Problem, ProblemKind, SignInForm, View, Visitor, redirect};
use crate::call::{ApprovalRequest, ApprovalStatus, ApproverError};
use crate::text::{count, cut, visible};

/// The most characters of a subject above the question. The details have all of it.
const MAX_SUBJECT_SHOWN: usize = 60;
/// The most characters of a question in the list.
const MAX_QUESTION_LISTED: usize = 200;

/// A browser drops carriage returns before it hashes, and a checkout on Windows may have them.
static STYLE: LazyLock<String> = LazyLock::new(|| include_str!("page.css").replace('\r', ""));

/// Allows the one style sheet and forms to the same origin, and nothing else.
pub(super) fn content_security_policy() -> HeaderValue {
    static POLICY: LazyLock<HeaderValue> = LazyLock::new(|| {
        let style = BASE64_STANDARD.encode(Sha256::digest(&*STYLE));
        let policy = format!(
            "default-src 'none'; style-src 'sha256-{style}'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
        );
        HeaderValue::try_from(policy).expect("base64 and these words are fit for a header")
    });
    POLICY.clone()
}

pub(super) fn write(view: View, deployment: &str, links: Links) -> Response {
    let page = Page { deployment, links };
    match view {
        View::List { visitor, requests } => {
            page.frame("Waiting for approval", Some(&visitor), &page.list(&requests))
        }
        View::Request { visitor, request, obstacle } => {
            let title = match request.status {
                ApprovalStatus::Pending if obstacle.is_none() => "Approve this call?",
                ApprovalStatus::Pending => "Waiting for someone else",
                ApprovalStatus::Approved => "Approved",
                ApprovalStatus::Declined => "Declined",
                ApprovalStatus::Used => "Approved and used",
            };
            page.frame(title, Some(&visitor), &page.request(&request, obstacle))
        }
        View::Redirect { location, set_cookie } => redirect(location, set_cookie),
        View::Problem(problem) => {
            let (title, content) = page.problem(&problem);
            let body = page.frame(title, problem.visitor.as_ref(), &content);
            (problem.refusal.status, HeaderMap::from_iter(problem.refusal.headers), body).into_response()
        }
    }
}

struct Page<'a> {
    deployment: &'a str,
    links: Links,
}

impl Page<'_> {
    /// What every page has around its content. The deployment is named only to who is signed in.
    fn frame(&self, title: &str, visitor: Option<&Visitor>, content: &Markup) -> Response {
        let page = html! {
            (DOCTYPE)
            html lang="en" {
                head {
                    meta charset="utf-8";
                    meta name="viewport" content="width=device-width, initial-scale=1";
                    // This outranks a header from a proxy, so that forms keep their `Origin`.
                    meta name="referrer" content="same-origin";
                    title { (title) }
                    style { (PreEscaped(&*STYLE)) }
                }
                body {
                    @if visitor.is_some() {
                        nav { a href=(self.links.list()) { "Approvals for " (self.deployment) } }
                    }
                    main { h1 { (title) } (content) }
                    @if let Some(visitor) = visitor {
                        footer {
                            p { "Signed in as " (short_name(visitor.caller.subject())) }
                            @if visitor.can_sign_out {
                                form method="post" action=(self.links.sign_out()) { button { "Sign out" } }
                            }
                        }
                    }
                }
            }
        };
        ([(CONTENT_TYPE, "text/html; charset=utf-8")], page.into_string()).into_response()
    }

    fn list(&self, requests: &[ApprovalRequest]) -> Markup {
        html! {
            @if requests.is_empty() {
                p { "Nothing is waiting." }
            } @else {
                ul {
                    @for request in requests {
                        li {
                            a.card href=(self.links.request(&request.id)) {
                                (asker(request))
                                p.question { (question(&cut(&request.question, MAX_QUESTION_LISTED))) }
                            }
                        }
                    }
                }
            }
        }
    }

    fn request(&self, request: &ApprovalRequest, obstacle: Option<ApproverError>) -> Markup {
        let decider = html! { @if let Some(name) = &request.decided_by { " by " (short_name(name)) } };
        html! {
            section {
                @match request.status {
                    ApprovalStatus::Pending => {
                        @if let Some(obstacle) = obstacle { p.notice { (obstacle) } }
                        @if request.earlier_runs > 0 {
                            p.notice.bad {
                                "The same call was already approved and run " (count(request.earlier_runs, "time"))
                                ". Approving runs it again."
                            }
                        }
                    },
                    ApprovalStatus::Approved => p.notice.good {
                        "Approved" (decider) ". It runs once, when the agent sends the call again. Tell the agent to go on."
                    },
                    ApprovalStatus::Declined => p.notice.bad { "Declined" (decider) ". The call does not run." },
                    ApprovalStatus::Used => p.notice.good {
                        "Approved" (decider) ". The agent has sent the call again, and this approval is used up."
                    },
                }
                div.card { (asker(request)) p.question { (question(&request.question)) } }
                @if matches!(request.status, ApprovalStatus::Pending) && obstacle.is_none() {
                    form.decision method="post" action=(self.links.request(&request.id)) {
                        button.decline name="approve" value="false" { "Decline" }
                        button.approve name="approve" value="true" { "Approve" }
                    }
                }
            }
            (details(request))
        }
    }

    /// The title and the content of a problem's page.
    fn problem(&self, problem: &Problem) -> (&'static str, Markup) {
        let reason = html! { p.notice.bad role="alert" { (sentence(&visible(&problem.refusal.reason))) } };
        match &problem.kind {
            ProblemKind::SignInNeeded(Some(form)) => {
                ("Sign in to approve", html! { @if form.was_tried { (reason) } (self.sign_in(form)) })
            }
            ProblemKind::SignInNeeded(None) => (
                "You are not signed in",
                html! { p { "Sign in to the service that this page belongs to, and open the link again." } (reason) },
            ),
            ProblemKind::Approver(ApproverError::NotApprover) => ("You are not an approver", reason),
            ProblemKind::Approver(ApproverError::NotFound) => (
                "No such request",
                html! { p { "It has expired, or the link is incomplete, or it is not yours to see. If the call is still wanted, have the agent send it again." } },
            ),
            ProblemKind::Approver(ApproverError::OwnRequest) => ("You cannot decide this", reason),
            ProblemKind::Approver(ApproverError::AlreadyDecided) => (
                "Already decided",
                // The empty link leads to the same URL, which shows the request when it is fetched.
                html! { p { "This request was decided before your answer came, and that decision stands. " a href="" { "See the decision" } } },
            ),
            ProblemKind::Approver(ApproverError::Unconfirmed) => ("Your decision may already hold", reason),
            ProblemKind::Approver(ApproverError::Unavailable) => ("Try again in a moment", reason),
            ProblemKind::Refused => ("This request was refused", reason),
        }
    }

    fn sign_in(&self, form: &SignInForm) -> Markup {
        html! {
            form.sign-in method="post" action=(self.links.sign_in()) {
                input type="hidden" name="next" value=(form.next);
                // A password manager files the key under this name.
                input hidden autocomplete="username" value="approver";
                label for="key" { "Your API key" }
                input id="key" type="password" name="key" required autofocus autocomplete="current-password";
                button.approve { "Sign in" }
            }
            p.quiet { "Enter an approver's key, and never give it to an agent. This browser then stays signed in." }
        }
    }
}

fn asker(request: &ApprovalRequest) -> Markup {
    html! { p.asker { "Asked by " (short_name(&request.subject)) " " (time(request.asked)) } }
}

fn details(request: &ApprovalRequest) -> Markup {
    html! {
        @if let Some(preview) = &request.preview {
            h2 { "Preview" }
            p.value { (foreign(&preview.result)) }
        }
        h2 { "Tool" }
        p.value { (foreign(&request.tool)) }
        h2 { "Arguments" }
        @if request.arguments.is_empty() { p.quiet { "None" } }
        dl.arguments {
            @for argument in &request.arguments {
                dt { (foreign(&argument.name)) }
                dd.value { (foreign(&argument.value)) }
            }
        }
        h2 { "Caller" }
        dl {
            dt { "Subject" }
            dd.value { (foreign(&request.subject)) }
            @if let Some(tenant) = &request.tenant {
                dt { "Tenant" }
                dd.value { (foreign(tenant)) }
            }
        }
        @if matches!(request.status, ApprovalStatus::Pending | ApprovalStatus::Approved) {
            p.quiet { "Expires " (time(request.expires)) "." }
        }
    }
}

/// Text that is not the page's own. Nothing in it is invisible, and it cannot turn the text around it.
fn foreign(text: &str) -> Markup {
    html! { bdi dir="ltr" { (visible(text)) } }
}

/// A question's line breaks are its author's, since those of an argument are escaped in its JSON.
fn question(text: &str) -> Markup {
    html! { @for (index, line) in text.lines().enumerate() { @if index > 0 { br; } (foreign(line)) } }
}

fn short_name(subject: &str) -> Markup {
    html! { span.name { (foreign(&cut(&visible(subject), MAX_SUBJECT_SHOWN))) } }
}

/// Such as "3 minutes ago". The server does not know the reader's time zone.
fn time(moment: Timestamp) -> Markup {
    let distance = moment.duration_since(Timestamp::now());
    let length = match distance.as_mins().unsigned_abs() {
        0 => "less than a minute".to_owned(),
        minutes @ ..120 => count(minutes, "minute"),
        minutes @ ..2880 => count(minutes / 60, "hour"),
        minutes => count(minutes / 1440, "day"),
    };
    let text = if distance.is_positive() { format!("in {length}") } else { format!("{length} ago") };
    html! { time datetime=(format!("{moment:.0}")) { (text) } }
}

/// A reason as a sentence. Like every message, it may start in lower case and have names in backticks.
fn sentence(reason: &str) -> Markup {
    let mut characters = reason.trim_end_matches('.').chars();
    let first: String = characters.next().into_iter().flat_map(char::to_uppercase).collect();
    let text = format!("{first}{}.", characters.as_str());
    html! {
        @for (index, part) in text.split('`').enumerate() {
            @if index % 2 == 1 { code { (part) } } @else { (part) }
        }
    }
}
