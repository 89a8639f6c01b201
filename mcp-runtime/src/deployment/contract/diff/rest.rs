//! Compares what two contracts say of REST.

use super::{ChangeKind, Changes};
use crate::deployment::contract::ToolContract;
use crate::text::listed;

impl Changes {
    pub(super) fn rest_path(&mut self, path: &str, old: Option<&str>, new: Option<&str>) {
        match (old, new) {
            (None, Some(to)) => self.add(ChangeKind::Review, path, format_args!("now serves REST at `{to}`")),
            (Some(from), None) => {
                self.add(ChangeKind::Break, path, format_args!("no longer serves REST at `{from}`"));
            }
            (Some(from), Some(to)) if from != to => {
                self.add(
                    ChangeKind::Break,
                    path,
                    format_args!("its `rest_path` is now `{to}`, and was `{from}`"),
                );
            }
            _ => {}
        }
    }

    /// `new_name` is that of the tool now. A route that has come or gone with `rest_path` is reported there.
    pub(super) fn route(&mut self, path: &str, old: &ToolContract, new: &ToolContract, new_name: &str) {
        let (Some(from), Some(to)) = (&old.rest, &new.rest) else { return };
        // A tool that names no route is served under each of its aliases too.
        let is_kept_by_alias = to.route == format!("POST /{new_name}")
            && from.route.strip_prefix("POST /").is_some_and(|old_name| new.aliases.contains(old_name));
        if from.route != to.route && !is_kept_by_alias {
            self.add(
                ChangeKind::Break,
                path,
                format_args!("its route is now `{}`, and was `{}`", to.route, from.route),
            );
        }
        if from.status != to.status {
            self.add(
                ChangeKind::Break,
                path,
                format_args!("its route now answers {}, and did {}", to.status, from.status),
            );
        }
        for (code, before) in &from.errors {
            if let Some(now) = to.errors.get(code).filter(|now| *now != before) {
                let now = listed(now);
                let before = listed(before);
                self.add(
                    ChangeKind::Break,
                    path,
                    format_args!("its error `{code}` now has the status {now}, and had {before}"),
                );
            }
        }
    }
}
