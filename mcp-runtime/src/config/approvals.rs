//! The `approvals` table: a person decides on a page, and not at the agent's client.

use std::time::Duration;

use super::access::Auth;
use super::reader::TableReader;
use super::scope::{SCOPE_FORM, scope};
use crate::api::caller::Caller;

#[derive(Clone)]
pub(crate) struct ApprovalsConfig {
    /// What makes a caller an approver. `None` only under `auth.sign_in`.
    pub scope: Option<String>,
    /// Whether a person who has signed in decides on their own agents' calls.
    pub by_own_person: bool,
    pub when: ApprovalsWhen,
    /// How long a request waits, and then how long its decision holds.
    pub ttl: Duration,
    /// How long after that the page still says what became of it.
    pub keep: Duration,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum ApprovalsWhen {
    /// Only where the client cannot ask, or nobody answers there.
    CannotAsk,
    /// The client's answer is never enough, and the approver is another subject than the caller.
    Always,
}

const WHEN: &[(&str, ApprovalsWhen)] =
    &[("cannot_ask", ApprovalsWhen::CannotAsk), ("always", ApprovalsWhen::Always)];

impl ApprovalsConfig {
    pub(crate) fn is_approver(&self, caller: &Caller) -> bool {
        self.scope.as_ref().is_some_and(|scope| caller.has_scope(scope))
    }

    pub(super) fn read(deployment: &mut TableReader<'_>, auth: &Auth) -> Option<Self> {
        let line = deployment.line("approvals");
        if deployment.has("approvals") && !auth.identifies() {
            let fix = "write `auth.sign_in`, `auth.keys`, `auth.oauth` or `auth = \"host\"`";
            deployment.report(
                line,
                "`approvals` needs an `auth` that tells approvers from other callers",
                fix,
            );
        }
        let has_sign_in = auth.sign_in().is_some();
        let read = |approvals: &mut TableReader<'_>| {
            // No variable can stand here, since one that is not set would turn the guard off.
            let as_scope = |value: &serde_json::Value| {
                value.as_str().filter(|text| !text.contains("${")).and_then(scope)
            };
            let scope = approvals.key("scope").scalar(SCOPE_FORM, as_scope).optional();
            let when = approvals.key("when").choice(WHEN).or(ApprovalsWhen::CannotAsk);
            let ttl = approvals.key("ttl").duration().or(Duration::from_hours(1));
            let keep = approvals.key("keep").duration().or(Duration::from_hours(30 * 24));
            let by_own_person = has_sign_in && when != ApprovalsWhen::Always;
            if !by_own_person && !approvals.has("scope") {
                let fix = "add the scope that approvers hold, such as `approvals.scope = \"approve\"`";
                approvals.report(line, "`approvals` has no `scope`", fix);
            }
            (by_own_person || scope.is_some()).then_some(Self { scope, by_own_person, when, ttl, keep })
        };
        let key = deployment.key("approvals");
        if has_sign_in { key.table_or_empty(read) } else { key.table(read) }
    }
}
