//! The lints about who can reach what in a deployment: too many callers, or too few.

use std::collections::{BTreeMap, BTreeSet};

use super::Findings;
use crate::config::access::Auth;
use crate::config::network::Network;
use crate::deployment::operation::Operation;
use crate::deployment::table::Table;
use crate::text::listed;

/// The lowest limit that a common client has.
const MAX_TOOLS: usize = 128;

pub(super) fn deployment(table: &Table, findings: &mut Findings) {
    let config = &table.config;
    let tools = table.whole_tool_list().len();
    let name = &config.name;
    if tools > MAX_TOOLS {
        let fix = if table.search.is_some() {
            "shorten `always_listed`"
        } else {
            "write `listing = \"search\"`, or split it"
        };
        findings.warn(
            "too_many_tools",
            format!("deployment `{name}` has {tools} tools, and some clients take {MAX_TOOLS}; {fix}"),
        );
    }
    for tool in table.tools.iter().filter(|tool| tool.declared.view.is_some() && !table.is_listed(tool)) {
        findings.note(
            "unlisted_view",
            format!("in deployment `{name}`, hosts draw the view of `{}` only if it is listed; add it to `always_listed`", tool.selector()),
        );
    }
    let scopes_are_known = !config
        .variables
        .iter()
        .any(|variable| variable.is_missing() && variable.is_under(&["default_caller"]));
    if !config.access.auth.identifies()
        && scopes_are_known
        && table.visible(&config.default_caller).next().is_none()
    {
        findings.warn(
            "no_visible_tools",
            format!(
                "all that deployment `{name}` serves needs a scope that its callers lack; add `default_caller.scopes`"
            ),
        );
    }
    let writes = || table.tools.iter().filter(|operation| !operation.is_read());
    // Behind an unset variable the address is unknown, but nobody writes auth out for loopback alone.
    let may_be_public = config.access.auth == Auth::Host
        || (config.access.auth != Auth::Absent && !config.unset_for_http.is_empty());
    if (config.network.is_public() || may_be_public) && writes().next().is_some() {
        if !config.access.auth.identifies() {
            findings.warn(
                "open_writes",
                format!(
                    "deployment `{name}` can be reached by others and has writes, but no auth; add `auth.sign_in`, `auth.keys` or `auth.oauth`"
                ),
            );
        }
        if config.limits.rate.is_none() && writes().any(|operation| operation.policy.rate.is_none()) {
            findings.warn(
                "unlimited_writes",
                format!("deployment `{name}` can be reached by others and has writes, but no rate limit; add `rate_limit`"),
            );
        }
    }
}

/// Notes a `public_url` that leads nowhere unless a proxy rewrites its path.
pub(super) fn public_url(table: &Table, findings: &mut Findings) {
    let Network { public_url, path, .. } = &table.config.network;
    if public_url.as_ref().is_some_and(|url| !url.trim_end_matches('/').ends_with(path)) {
        findings.note(
            "public_url_path",
            format!(
                "the `public_url` of deployment `{}` does not end in its path; add `{path}`, unless a proxy rewrites the path",
                table.config.name
            ),
        );
    }
}

/// Notes a scope in `allow` that is most likely misspelt. A method may also check for it itself.
pub(super) fn allowed_scopes(table: &Table, findings: &mut Findings) {
    let rules = table.config.access.auth.sign_in().and_then(|sign_in| sign_in.allow.as_ref());
    for scope in rules.into_iter().flatten().flat_map(|rule| &rule.scopes) {
        if let Some(remark) = table.remark_on_unknown_scope(scope) {
            findings.note("unknown_scope", remark);
        }
    }
}

/// Notes the methods that take an `Ask`.
pub(super) fn questions(table: &Table, findings: &mut Findings) {
    for operation in table.operations().filter(|operation| operation.policy.may_ask) {
        let method = operation.selector();
        findings.note(
            "may_ask",
            format!("`{method}` may ask while it runs, so it can fail for clients that cannot be asked"),
        );
    }
}

/// Notes a confirmation that some clients cannot get, and approvals that an agent could give or a
/// browser cannot.
pub(super) fn approvals(table: &Table, findings: &mut Findings) {
    let config = &table.config;
    let name = &table.config.name;
    if config.writes.approvals.is_none() {
        let confirmed = table.tools.iter().filter(|operation| operation.policy.question.is_some());
        let tools: Vec<String> = confirmed.map(|operation| format!("`{}`", operation.name())).collect();
        // With `confirm = "client"`, a client that cannot ask is served all the same.
        if config.writes.enforce_confirm && !tools.is_empty() {
            let needs_auth = if config.access.auth.identifies() { "" } else { "`auth` and " };
            findings.note(
                "confirm_without_approvals",
                format!(
                    "in deployment `{name}`, clients that cannot ask a person cannot use {}; add {needs_auth}`approvals.scope`, so that a person can approve on a page",
                    listed(tools)
                ),
            );
        }
        return;
    }
    let scope = config.writes.approver_scope().unwrap_or_default();
    if table.operations().any(|operation| operation.policy.named_scopes().any(|named| named == scope)) {
        findings.note(
            "approver_scope_on_tool",
            format!("in deployment `{name}`, a method asks for `{scope}`, so every agent that may use it is an approver too; give `approvals.scope` a scope of its own"),
        );
    }
    let keys_are_unknown =
        config.variables.iter().any(|variable| variable.is_missing() && variable.is_under(&["auth"]));
    if config.access.auth.oauth().is_some() && config.access.auth.keys().is_none() && !keys_are_unknown {
        findings.note(
            "no_approver_sign_in",
            format!("a browser cannot sign in to the approvals of deployment `{name}` by itself; add `auth.keys` for the approvers, or put a proxy in front that sends their token"),
        );
    }
}

/// Notes a method that one caller can reach as one kind and not as another. Each attribute can
/// name scopes of its own.
pub(super) fn scopes_by_kind(table: &Table, findings: &mut Findings) {
    let scopes = |operation: &Operation| {
        (operation.policy.scopes.clone(), operation.policy.any_scope.iter().copied().collect::<BTreeSet<_>>())
    };
    let needs = |operation: &Operation| {
        let needed = operation.policy.needed_scopes();
        let needed = needed.map_or_else(|| "no scope".to_owned(), |scopes| format!("`{scopes}`"));
        format!("{needed} as a {}", operation.id.kind.name())
    };
    let mut first_kinds = BTreeMap::new();
    for operation in table.operations() {
        let method = operation.selector();
        let deployment = &table.config.name;
        let first = *first_kinds.entry(method).or_insert(operation);
        if scopes(first) != scopes(operation) {
            findings.note(
                "scopes_differ",
                format!(
                    "in deployment `{deployment}`, `{method}` needs {} and {}, and a caller can take either way; give its attributes the same scopes",
                    needs(first),
                    needs(operation)
                ),
            );
        }
    }
}
