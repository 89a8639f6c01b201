//! What changed between two contracts, and whether it matters.
//!
//! This file compares deployments and their tools, `resources_and_prompts.rs` their resources and prompts, and
//! `rest.rs` their routes.
//! `terms.rs` compares what every kind has: who may call it, and its schemas. A change whose effect
//! cannot be told must count as a break, since a team relies on `diff` to stop a release.

mod resources_and_prompts;
mod rest;
mod terms;

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::{self, Display};

use serde::Serialize;

use self::terms::Terms;
use super::{Contract, DeploymentContract, Guard, ToolContract};
use crate::config::limits::Rate;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum ChangeKind {
    /// An agent that worked may now fail.
    Break,
    /// More is exposed, or less is guarded.
    Review,
    Note,
}

#[derive(Serialize)]
pub(crate) struct ContractChange {
    pub kind: ChangeKind,
    /// Such as `sales/insert/arguments.address.city`.
    pub path: String,
    pub message: String,
}

impl Display for ContractChange {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let kind = match self.kind {
            ChangeKind::Break => "break",
            ChangeKind::Review => "review",
            ChangeKind::Note => "note",
        };
        f.write_str(&format!("{kind}: {}: {}", self.path, self.message).replace(char::is_control, " "))
    }
}

/// Breaks first.
pub(crate) fn diff(old: &Contract, new: &Contract) -> Vec<ContractChange> {
    let mut changes = Changes(Vec::new());
    let none = BTreeMap::new();
    for name in old.deployments.keys().filter(|name| !new.deployments.contains_key(*name)) {
        changes.add(ChangeKind::Break, name, "the deployment was removed");
    }
    for (name, deployment) in &new.deployments {
        let earlier = old.deployments.get(name);
        match earlier {
            Some(earlier) => changes.deployment(name, earlier, deployment),
            None => changes.add(ChangeKind::Review, name, "a new deployment"),
        }
        let was_there = |name: &String| earlier.is_some_and(|earlier| earlier.tools.contains_key(name));
        for (own, tool) in deployment
            .tools
            .iter()
            .filter(|(own, tool)| !was_there(own) && !tool.aliases.iter().any(was_there))
        {
            let kind = if tool.read_only { "read" } else { "write" };
            changes.add(
                ChangeKind::Review,
                &format!("{name}/{own}"),
                format_args!("newly exposed: the {kind} `{}`", tool.method),
            );
        }
        changes.resources(name, earlier.map_or(&none, |earlier| &earlier.resources), &deployment.resources);
        changes.prompts(name, earlier.map_or(&none, |earlier| &earlier.prompts), &deployment.prompts);
    }
    changes.0.sort_by_key(|change| change.kind);
    changes.0
}

struct Changes(Vec<ContractChange>);

impl Changes {
    fn add(&mut self, kind: ChangeKind, path: &str, message: impl Display) {
        self.0.push(ContractChange { kind, path: path.to_owned(), message: message.to_string() });
    }

    fn deployment(&mut self, path: &str, old: &DeploymentContract, new: &DeploymentContract) {
        for guard in old.guards.difference(&new.guards) {
            self.add(ChangeKind::Review, path, format_args!("a guard was dropped: {}", guard.describe()));
        }
        for guard in new.guards.difference(&old.guards) {
            // Any guard but these two turns away some caller that was served before.
            let kind = if matches!(guard, Guard::Audit | Guard::Idempotency) {
                ChangeKind::Note
            } else {
                ChangeKind::Break
            };
            self.add(kind, path, format_args!("a guard was added: {}", guard.describe()));
        }
        self.rate(path, old.rate_limit.as_deref(), new.rate_limit.as_deref());
        self.approvals(path, old, new);
        self.sign_in(path, old, new);
        self.listing(path, old, new);
        self.rest_path(path, old.rest_path.as_deref(), new.rest_path.as_deref());
        if old.poll_after != new.poll_after {
            let [from, to] = [old, new].map(|contract| contract.poll_after.as_deref().unwrap_or("none"));
            self.add(ChangeKind::Note, path, format_args!("its `poll_after` changed from {from} to {to}"));
        }
        if old.full_schemas != new.full_schemas {
            let (kind, form) = if new.full_schemas {
                (ChangeKind::Break, "full, which some clients refuse")
            } else {
                (ChangeKind::Note, "portable")
            };
            self.add(kind, path, format_args!("its schemas are now {form}"));
        }
        for (from, to, kind, what) in [
            (
                &old.ignore_arguments,
                &new.ignore_arguments,
                ChangeKind::Break,
                "no longer ignores the argument",
            ),
            (&new.ignore_arguments, &old.ignore_arguments, ChangeKind::Note, "now ignores the argument"),
            (
                &old.default_scopes,
                &new.default_scopes,
                ChangeKind::Break,
                "its `default_caller` lost the scope",
            ),
            (
                &new.default_scopes,
                &old.default_scopes,
                ChangeKind::Review,
                "its `default_caller` gained the scope",
            ),
        ] {
            from.difference(to).for_each(|name| self.add(kind, path, format_args!("{what} `{name}`")));
        }

        let find =
            |name: &String| new.tools.iter().find(|(own, tool)| *own == name || tool.aliases.contains(name));
        for (name, tool) in &old.tools {
            let path = &format!("{path}/{name}");
            let Some((new_name, successor)) = find(name) else {
                self.add(
                    ChangeKind::Break,
                    path,
                    "the tool was removed; if it was renamed, keep the old name in `aliases`",
                );
                continue;
            };
            self.names(path, (name, &tool.aliases), new_name, |alias| find(alias).map(|(owner, _)| owner));
            self.behaviour(path, tool, successor);
            self.route(path, tool, successor, new_name);
            self.handles(path, tool.handles.as_deref(), successor.handles.as_deref());
            self.view(path, tool.view.as_deref(), successor.view.as_deref());
            self.terms(path, &Terms::of_tool(tool), &Terms::of_tool(successor));
        }
    }

    /// Compares what a tool or a prompt answers to. `owner` gives the name of the one that now answers to a name.
    fn names<'a>(
        &mut self,
        path: &str,
        (old_name, old_aliases): (&String, &BTreeSet<String>),
        new_name: &String,
        owner: impl Fn(&String) -> Option<&'a String>,
    ) {
        if new_name != old_name {
            let message = format!("renamed to `{new_name}`, and the old name still works");
            self.add(ChangeKind::Note, path, message);
        }
        for alias in old_aliases.iter().filter(|alias| owner(alias) != Some(new_name)) {
            self.add(ChangeKind::Break, path, format_args!("no longer answers to `{alias}`"));
        }
    }

    /// Most clients let their model call only what is listed, so a tool that leaves the list is lost to them.
    fn listing(&mut self, path: &str, old: &DeploymentContract, new: &DeploymentContract) {
        match (&old.always_listed, &new.always_listed) {
            (None, None) => {}
            (None, Some(_)) => {
                self.add(ChangeKind::Break, path, "its tools are now found by search, and not listed");
            }
            (Some(_), None) => {
                self.add(ChangeKind::Break, path, "no longer has `find_tools` and its calling tools");
            }
            (Some(from), Some(to)) => {
                // A tool that is gone or new is reported as that.
                for name in from.difference(to).filter(|name| new.tools.contains_key(*name)) {
                    self.add(ChangeKind::Break, &format!("{path}/{name}"), "is no longer listed");
                }
                for name in to.difference(from).filter(|name| old.tools.contains_key(*name)) {
                    self.add(ChangeKind::Note, &format!("{path}/{name}"), "is now always listed");
                }
            }
        }
    }

    fn sign_in(&mut self, path: &str, old: &DeploymentContract, new: &DeploymentContract) {
        match (&old.sign_in, &new.sign_in) {
            (None, None) => {}
            (None, Some(_)) => self.add(ChangeKind::Review, path, "people can now sign in"),
            (Some(_), None) => self.add(ChangeKind::Break, path, "people can no longer sign in"),
            (Some(from), Some(to)) => {
                for client in to.difference(from) {
                    self.add(ChangeKind::Review, path, format_args!("the client `{client}` can now connect"));
                }
                for client in from.difference(to) {
                    self.add(
                        ChangeKind::Break,
                        path,
                        format_args!("the client `{client}` can no longer connect"),
                    );
                }
            }
        }
    }

    fn approvals(&mut self, path: &str, old: &DeploymentContract, new: &DeploymentContract) {
        const SECOND_PERSON: &str = "a second person's approval";
        let enforces = |deployment: &DeploymentContract| deployment.guards.contains(&Guard::EnforcedConfirm);
        match (&old.approvals, &new.approvals) {
            (None, None) => {}
            (None, Some(added)) if added.always => {
                self.add(ChangeKind::Break, path, format_args!("a guard was added: {SECOND_PERSON}"));
            }
            (None, Some(added)) => {
                // Under `confirm = "client"`, the calls that now wait used to run unasked.
                let kind = if enforces(old) { ChangeKind::Review } else { ChangeKind::Break };
                let message = match &added.scope {
                    Some(scope) => format!("holders of `{scope}` now approve for clients that cannot ask"),
                    None => "people now approve for their own clients that cannot ask".to_owned(),
                };
                self.add(kind, path, message);
            }
            (Some(_), None) => {
                self.add(ChangeKind::Review, path, "a guard was dropped: approvals");
                if enforces(new) && new.tools.values().any(|tool| tool.confirm.is_some()) {
                    self.add(ChangeKind::Break, path, "clients that cannot ask lose its confirmed tools");
                }
            }
            (Some(from), Some(to)) => {
                if from.always && !to.always {
                    self.add(ChangeKind::Review, path, format_args!("a guard was dropped: {SECOND_PERSON}"));
                }
                if to.always && !from.always {
                    self.add(ChangeKind::Break, path, format_args!("a guard was added: {SECOND_PERSON}"));
                }
                if from.scope != to.scope {
                    let [now, before] = [to, from].map(|own| {
                        own.scope.as_ref().map_or("no scope".to_owned(), |scope| format!("`{scope}`"))
                    });
                    let message = format!("approvers now hold {now}, and held {before}");
                    self.add(ChangeKind::Review, path, message);
                }
            }
        }
    }

    fn rate(&mut self, path: &str, old: Option<&str>, new: Option<&str>) {
        // A rate is looser if it allows more calls in one burst, or more calls over time.
        let is_looser = |old: Rate, new: Rate| {
            new.calls > old.calls
                || u128::from(new.calls) * old.window.as_millis()
                    > u128::from(old.calls) * new.window.as_millis()
        };
        if old != new {
            let loosened = old
                .and_then(Rate::parse)
                .is_some_and(|old| new.and_then(Rate::parse).is_none_or(|new| is_looser(old, new)));
            let message =
                format!("its rate limit changed from {} to {}", old.unwrap_or("none"), new.unwrap_or("none"));
            self.add(if loosened { ChangeKind::Review } else { ChangeKind::Note }, path, message);
        }
    }

    fn behaviour(&mut self, path: &str, old: &ToolContract, new: &ToolContract) {
        let became = |hint: fn(&ToolContract) -> Option<bool>, safe: bool| {
            hint(old) == Some(safe) && hint(new) != Some(safe)
        };
        let hints = |tool: &ToolContract| (tool.destructive, tool.idempotent, tool.open_world);
        let lost_promise = became(|tool| tool.idempotent, true) || became(|tool| tool.destructive, false);
        for (differs, kind, message) in [
            (old.read_only && !new.read_only, ChangeKind::Break, "was a read, and is now a write"),
            (!old.read_only && new.read_only, ChangeKind::Review, "was a write, and now counts as a read"),
            (
                lost_promise,
                ChangeKind::Break,
                "its hints no longer promise that it is idempotent, or not destructive",
            ),
            (!lost_promise && hints(old) != hints(new), ChangeKind::Note, "its hints changed"),
            (
                old.method != new.method,
                ChangeKind::Review,
                &format!("is now the method `{}`, and was `{}`", new.method, old.method),
            ),
            (old.long_running != new.long_running, ChangeKind::Note, "`long_running` changed"),
            (old.title != new.title, ChangeKind::Note, "its title changed"),
            (old.description != new.description, ChangeKind::Note, "its description changed"),
            (!new.aliases.is_subset(&old.aliases), ChangeKind::Note, "has a new alias"),
        ] {
            if differs {
                self.add(kind, path, message);
            }
        }
    }

    /// A route has guards of its own, which the contract cannot see.
    fn handles(&mut self, path: &str, old: Option<&str>, new: Option<&str>) {
        let (kind, message) = match (old, new) {
            (Some(from), Some(to)) if from != to => {
                (ChangeKind::Review, format!("now handles `{to}`, and did `{from}`"))
            }
            (Some(from), None) => {
                (ChangeKind::Review, format!("no longer passes the guards of the route `{from}`"))
            }
            (None, Some(to)) => (ChangeKind::Note, format!("is now reached through the route `{to}`")),
            _ => return,
        };
        self.add(kind, path, message);
    }

    fn view(&mut self, path: &str, old: Option<&str>, new: Option<&str>) {
        match (old, new) {
            (Some(from), None) => self.add(ChangeKind::Break, path, format_args!("lost its view `{from}`")),
            // A host that has kept the list of tools still asks for the earlier URI.
            (Some(from), Some(to)) if from != to => {
                self.add(ChangeKind::Break, path, format_args!("its view is now `{to}`, and was `{from}`"));
            }
            (None, Some(to)) => self.add(ChangeKind::Note, path, format_args!("has the new view `{to}`")),
            _ => {}
        }
    }
}

impl Guard {
    fn describe(self) -> &'static str {
        match self {
            Self::AllowedIps => "`allowed_ips`",
            Self::Audit => "the audit log",
            Self::Auth => "authentication",
            Self::EnforcedConfirm => "refusing clients that cannot ask for approval",
            Self::HostCheck => "the Host check",
            Self::Idempotency => "idempotency keys",
            Self::OriginCheck => "the Origin check",
            Self::RequiredIdempotency => "requiring an idempotency key",
        }
    }
}
