//! What has become of a request, in an approver's words.

use maud::{Markup, html};

use crate::call::{ApprovalRequest, ApprovalStatus, CallOutcome};
use crate::transport::page::{short_name, time_and_date};

pub(super) struct StatusText {
    pub title: String,
    /// The class that gives it its colour. Only a call that has succeeded is green.
    pub tone: &'static str,
    pub explanation: &'static str,
}

impl StatusText {
    pub(super) fn of(request: &ApprovalRequest) -> Self {
        let is_decided = request.decided_by.is_some();
        let (title, tone, explanation) = match (request.status, &request.outcome) {
            (ApprovalStatus::Pending, _) => ("Waiting", "plain", ""),
            (ApprovalStatus::Approved, _) => (
                "{yes}",
                "",
                "Now tell the assistant to go on. This holds once, and only if nothing has changed by then.",
            ),
            (ApprovalStatus::Declined, _) if request.execution.is_some() => {
                ("Declined", "plain", "This step is not taken. What was done before it stands.")
            }
            (ApprovalStatus::Declined, _) => ("Declined", "plain", "It was not done."),
            (ApprovalStatus::Used, None) => {
                ("{yes} and used", "plain", "The assistant has gone on. How that ended was not recorded.")
            }
            (ApprovalStatus::Used, Some(CallOutcome::Running)) => {
                ("{yes}, and under way", "", "The assistant has gone on, and it has not ended yet.")
            }
            (ApprovalStatus::Used, Some(CallOutcome::Succeeded)) if request.is_dry_run => {
                ("{yes}, for a test run", "plain", "It was only a test run, which has changed nothing.")
            }
            (ApprovalStatus::Used, Some(CallOutcome::AnswerRefused)) => (
                "{yes}, but not accepted",
                "warn",
                "This answer could not be used, so the form was asked again.",
            ),
            (ApprovalStatus::Used, Some(CallOutcome::Succeeded)) => {
                ("{yes} and done", "good", "It was carried out.")
            }
            (ApprovalStatus::Used, Some(CallOutcome::Failed(_))) => {
                ("{yes}, but it failed", "bad", "It was started, and ended with an error.")
            }
            (ApprovalStatus::Used, Some(CallOutcome::Stopped)) => (
                "{yes}, but it was stopped",
                "warn",
                "It was cancelled, or a later question got no yes. What was done before that stands.",
            ),
            (ApprovalStatus::Used, Some(CallOutcome::Unknown)) => (
                "{yes}, but the result is unknown",
                "bad",
                "It was started, and may or may not have taken effect. Check that before it is asked for again.",
            ),
            (ApprovalStatus::Replaced, _) if request.replaced_by.is_none() => (
                "Answered in the assistant",
                "warn",
                "The same was then asked in the assistant, and agreed to there. So it may have been done, though this request no longer counts.",
            ),
            (ApprovalStatus::Replaced, _) => (
                "Replaced",
                "warn",
                "Something has changed since it was asked, so a newer request has taken its place. Nothing was done on this one.",
            ),
            (ApprovalStatus::Withdrawn, _) => (
                "Withdrawn",
                "plain",
                "The assistant has cancelled it, or what it was about has changed. Nothing was done on this request.",
            ),
            (ApprovalStatus::Expired, _) if is_decided => (
                "{yes}, but it expired",
                "warn",
                "The assistant did not go on in time. Nothing was done on this request.",
            ),
            (ApprovalStatus::Expired, _) => {
                ("Expired", "plain", "Nobody answered in time. Nothing was done on this request.")
            }
        };
        Self { title: title.replace("{yes}", yes(request)), tone, explanation }
    }

    pub(super) fn badge(&self) -> Markup {
        html! { span.badge.(self.tone) { (self.title) } }
    }
}

fn yes(request: &ApprovalRequest) -> &'static str {
    if request.form.is_some() { "Answered" } else { "Approved" }
}

/// Who has decided, and when.
pub(super) fn decision(request: &ApprovalRequest) -> Markup {
    html! {
        @if let Some(name) = request.decider_name.as_ref().or(request.decided_by.as_ref()) {
            @if request.status == ApprovalStatus::Declined { "Declined" } @else { (yes(request)) }
            " by " (short_name(name))
            @if let Some(decided) = request.decided { " " (time_and_date(decided)) }
            ". "
        }
    }
}

pub(super) fn asker(request: &ApprovalRequest) -> Markup {
    let name = request.asker_name.as_ref().unwrap_or(&request.subject);
    html! { "Asked by " (short_name(name)) " " (time_and_date(request.asked)) ". " }
}
