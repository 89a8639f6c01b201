//! Compares the resources and the prompts of two versions of a deployment.

use std::collections::{BTreeMap, BTreeSet};

use super::terms::Terms;
use super::{ChangeKind, Changes};
use crate::deployment::contract::resources_and_prompts::ResourceOrPromptContract;

/// Resources by their URIs, or prompts by their names.
type ByName = BTreeMap<String, ResourceOrPromptContract>;

impl Changes {
    pub(super) fn resources(&mut self, deployment: &str, old: &ByName, new: &ByName) {
        let mut added: BTreeMap<_, _> = new.iter().filter(|(uri, _)| !old.contains_key(*uri)).collect();
        for (uri, resource) in old {
            let path = &format!("{deployment}/resources/{uri}");
            // Its successor has its URI, or else the same but for the query, or else its method.
            let successor = new
                .get_key_value(uri)
                .or_else(|| {
                    new.iter().find(|(own, _)| added.contains_key(own) && split(own).0 == split(uri).0)
                })
                .or_else(|| {
                    new.iter().find(|(own, other)| added.contains_key(own) && other.method == resource.method)
                });
            let Some((new_uri, successor)) = successor else {
                self.add(ChangeKind::Break, path, "the resource was removed");
                continue;
            };
            if added.remove(new_uri).is_some() {
                let (old_path, old_query) = split(uri);
                let (new_path, new_query) = split(new_uri);
                let still_reads = old_path == new_path && old_query.is_subset(&new_query);
                let kind = if still_reads { ChangeKind::Note } else { ChangeKind::Break };
                self.add(kind, path, format_args!("its URI is now `{new_uri}`"));
            }
            self.resource_or_prompt(path, resource, successor);
        }
        for (uri, resource) in added {
            let message = format!("newly exposed: the resource `{}`", resource.method);
            self.add(ChangeKind::Review, &format!("{deployment}/resources/{uri}"), message);
        }
    }

    pub(super) fn prompts(&mut self, deployment: &str, old: &ByName, new: &ByName) {
        let path = |name| format!("{deployment}/prompts/{name}");
        let find =
            |name: &String| new.iter().find(|(own, prompt)| *own == name || prompt.aliases.contains(name));
        for (name, prompt) in old {
            let path = &path(name);
            let Some((new_name, successor)) = find(name) else {
                let message = "the prompt was removed; if it was renamed, keep the old name in `aliases`";
                self.add(ChangeKind::Break, path, message);
                continue;
            };
            self.names(path, (name, &prompt.aliases), new_name, |alias| find(alias).map(|(owner, _)| owner));
            self.resource_or_prompt(path, prompt, successor);
        }
        let was_there = |name: &String| old.contains_key(name);
        for (name, prompt) in
            new.iter().filter(|(name, prompt)| !was_there(name) && !prompt.aliases.iter().any(was_there))
        {
            let message = format!("newly exposed: the prompt `{}`", prompt.method);
            self.add(ChangeKind::Review, &path(name), message);
        }
    }

    fn resource_or_prompt(
        &mut self,
        path: &str,
        old: &ResourceOrPromptContract,
        new: &ResourceOrPromptContract,
    ) {
        let [old_type, new_type] =
            [old, new].map(|own| own.mime_type.as_deref().unwrap_or("its content's own"));
        for (differs, kind, message) in [
            (
                old_type != new_type,
                ChangeKind::Break,
                &*format!("its MIME type changed from {old_type} to {new_type}"),
            ),
            (old.in_list && !new.in_list, ChangeKind::Break, "is no longer in the list of resources"),
            (!old.in_list && new.in_list, ChangeKind::Review, "is now in the list of resources"),
            (
                old.method != new.method,
                ChangeKind::Review,
                &format!("is now the method `{}`, and was `{}`", new.method, old.method),
            ),
            (old.name != new.name, ChangeKind::Note, "its name changed"),
            (!new.aliases.is_subset(&old.aliases), ChangeKind::Note, "has a new alias"),
            (old.title != new.title, ChangeKind::Note, "its title changed"),
            (old.description != new.description, ChangeKind::Note, "its description changed"),
        ] {
            if differs {
                self.add(kind, path, message);
            }
        }
        // Suggestions show values that the caller may not have known.
        for argument in new.completions.difference(&old.completions) {
            self.add(ChangeKind::Review, path, format_args!("now suggests values for `{argument}`"));
        }
        for argument in old.completions.difference(&new.completions) {
            self.add(
                ChangeKind::Note,
                path,
                format_args!("no longer has a method that completes `{argument}`"),
            );
        }
        self.terms(path, &Terms::of_resource_or_prompt(old), &Terms::of_resource_or_prompt(new));
    }
}

/// All of a template that comes before its `{?a,b}`, and the variables in that.
fn split(template: &str) -> (&str, BTreeSet<&str>) {
    match template.split_once("{?") {
        Some((path, query)) => (path, query.trim_end_matches('}').split(',').collect()),
        None => (template, BTreeSet::new()),
    }
}
