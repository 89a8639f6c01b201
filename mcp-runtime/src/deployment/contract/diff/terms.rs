//! Compares the terms of a call, which tools, resources and prompts all have.

use std::collections::{BTreeMap, BTreeSet};

use super::{ChangeKind, Changes};
use crate::deployment::contract::ToolContract;
use crate::deployment::contract::resources_and_prompts::ResourceOrPromptContract;
use crate::schema::compare::{ChangeEffect, compare};
use crate::schema::{Map, Side};

/// Who may call an operation, what it takes, and what it gives.
pub(super) struct Terms<'a> {
    scopes: &'a BTreeSet<String>,
    any_scope: &'a BTreeSet<String>,
    confirm: Option<&'a str>,
    preview: bool,
    may_ask: bool,
    rate_limit: Option<&'a str>,
    bound: &'a BTreeMap<String, String>,
    hide: &'a BTreeSet<String>,
    input_schema: &'a Map,
    output_schema: Option<&'a Map>,
}

impl<'a> Terms<'a> {
    pub(super) fn of_tool(tool: &'a ToolContract) -> Self {
        Self {
            scopes: &tool.scopes,
            any_scope: &tool.any_scope,
            confirm: tool.confirm.as_deref(),
            preview: tool.preview,
            may_ask: tool.may_ask,
            rate_limit: tool.rate_limit.as_deref(),
            bound: &tool.bound,
            hide: &tool.hide,
            input_schema: &tool.input_schema,
            output_schema: tool.output_schema.as_ref(),
        }
    }

    pub(super) fn of_resource_or_prompt(entry: &'a ResourceOrPromptContract) -> Self {
        Self {
            scopes: &entry.scopes,
            any_scope: &entry.any_scope,
            confirm: None,
            preview: false,
            may_ask: entry.may_ask,
            rate_limit: entry.rate_limit.as_deref(),
            bound: &entry.bound,
            hide: &entry.hide,
            input_schema: &entry.input_schema,
            output_schema: entry.output_schema.as_ref(),
        }
    }
}

impl Changes {
    pub(super) fn terms(&mut self, path: &str, old: &Terms<'_>, new: &Terms<'_>) {
        self.access(path, old, new);
        self.bindings(path, old, new);
        self.hidden(path, old, new);
        self.schemas(path, old, new);
    }

    /// A newly hidden property is also gone from the result's schema, which shows as a break.
    fn hidden(&mut self, path: &str, old: &Terms<'_>, new: &Terms<'_>) {
        for name in old.hide.difference(new.hide) {
            self.add(
                ChangeKind::Review,
                path,
                format_args!("a guard was dropped: `{name}` is no longer hidden"),
            );
        }
        for name in new.hide.difference(old.hide) {
            self.add(ChangeKind::Note, path, format_args!("`{name}` is hidden"));
        }
    }

    /// A new binding takes an argument away from agents, which the schemas show as a break.
    fn bindings(&mut self, path: &str, old: &Terms<'_>, new: &Terms<'_>) {
        for (name, from) in old.bound {
            let message = match new.bound.get(name) {
                Some(to) if to == from => continue,
                Some(to) => format!("`{name}` is now bound to {to}, and was to {from}"),
                None => format!("a guard was dropped: `{name}` is no longer bound to {from}"),
            };
            self.add(ChangeKind::Review, path, message);
        }
        for (name, to) in new.bound.iter().filter(|(name, _)| !old.bound.contains_key(*name)) {
            self.add(ChangeKind::Note, path, format_args!("`{name}` is bound to {to}"));
        }
    }

    fn access(&mut self, path: &str, old: &Terms<'_>, new: &Terms<'_>) {
        new.scopes.difference(old.scopes).for_each(|scope| {
            self.add(ChangeKind::Break, path, format_args!("needs the new scope `{scope}`"));
        });
        for scope in old.scopes.difference(new.scopes) {
            self.add(ChangeKind::Review, path, format_args!("a guard was dropped: the scope `{scope}`"));
        }
        // An empty set lets everybody in.
        let admits_all_of = |a: &Terms<'_>, b: &Terms<'_>| {
            a.any_scope.is_empty() || (!b.any_scope.is_empty() && b.any_scope.is_subset(a.any_scope))
        };
        let choices = format!("[{}]", crate::text::listed(new.any_scope));
        if !admits_all_of(new, old) {
            self.add(ChangeKind::Break, path, format_args!("now needs one of the scopes {choices}"));
        }
        if !admits_all_of(old, new) {
            self.add(
                ChangeKind::Review,
                path,
                format_args!("a guard was dropped: `any_scope` lets in more, and is now {choices}"),
            );
        }
        match (old.confirm, new.confirm) {
            (None, Some(_)) => self.add(
                ChangeKind::Break,
                path,
                "now needs a person's approval, which some clients cannot ask for",
            ),
            (Some(_), None) => self.add(ChangeKind::Review, path, "a guard was dropped: a person's approval"),
            (from, to) if from != to => self.add(ChangeKind::Note, path, "its question changed"),
            _ => {}
        }
        match (old.preview, new.preview) {
            (false, true) => self.add(ChangeKind::Note, path, "its approval now covers a preview"),
            (true, false) => {
                self.add(ChangeKind::Review, path, "a guard was dropped: its approval covers no preview");
            }
            (false, false) | (true, true) => {}
        }
        match (old.may_ask, new.may_ask) {
            (false, true) => {
                self.add(ChangeKind::Break, path, "may now ask questions, which some clients cannot answer");
            }
            (true, false) => self.add(ChangeKind::Review, path, "a guard was dropped: it asks no questions"),
            (false, false) | (true, true) => {}
        }
        self.rate(path, old.rate_limit, new.rate_limit);
    }

    fn schemas(&mut self, path: &str, old: &Terms<'_>, new: &Terms<'_>) {
        let mut sides = vec![(Side::Input, "arguments", old.input_schema, new.input_schema)];
        match (old.output_schema, new.output_schema) {
            (Some(from), Some(to)) => sides.push((Side::Output, "result", from, to)),
            (Some(_), None) => self.add(ChangeKind::Break, path, "no longer returns data"),
            (None, Some(_)) => {
                self.add(ChangeKind::Break, path, "now returns data, in place of content or nothing");
            }
            (None, None) => {}
        }
        for (side, root, from, to) in sides {
            for difference in compare(from, to, side) {
                let kind = match (difference.effect, side) {
                    (ChangeEffect::Breaking, _)
                    | (ChangeEffect::Narrowed, Side::Input)
                    | (ChangeEffect::Widened, Side::Output) => ChangeKind::Break,
                    (ChangeEffect::Revealed, _) => ChangeKind::Review,
                    _ => ChangeKind::Note,
                };
                let dot = if difference.path.is_empty() { "" } else { "." };
                self.add(kind, &format!("{path}/{root}{dot}{}", difference.path), difference.what);
            }
        }
    }
}
