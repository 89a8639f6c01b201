//! The default instructions: each API's doc comment, behind the names of the tools that it is about.

use std::sync::Arc;

use super::operation::Operation;
use crate::text::listed;

/// The most names in one label.
const MAX_NAMED: usize = 8;

/// `docs` has the doc comments by API, and `visible` what the caller may use.
pub(super) fn of_apis(docs: &[(&str, String)], visible: &[&Arc<Operation>]) -> Option<String> {
    let paragraph = |(api, text): &(&str, String)| {
        let (own, others): (Vec<&Arc<Operation>>, Vec<_>) =
            visible.iter().partition(|operation| operation.api == *api);
        match (&own[..], &others[..]) {
            ([], _) => None,
            (_, []) => Some(text.clone()),
            _ => Some(format!("{api} ({}): {text}", label(&own, &others))),
        }
    };
    let paragraphs: Vec<String> = docs.iter().filter_map(paragraph).collect();
    (!paragraphs.is_empty()).then(|| paragraphs.join("\n\n"))
}

/// Such as `tools clients_*`. An API that has no tools is known by its resources, or else by its prompts.
fn label(own: &[&Arc<Operation>], others: &[&Arc<Operation>]) -> String {
    let kind = own[0].id.kind;
    let names: Vec<&str> = own
        .iter()
        .filter(|operation| operation.id.kind == kind)
        .map(|operation| operation.address())
        .collect();
    let [first, _, ..] = names[..] else { return format!("{} {}", kind.name(), listed(names)) };
    let is_its_own = |prefix: &&str| {
        names.iter().all(|name| name.starts_with(prefix))
            && !others.iter().any(|other| other.name().starts_with(prefix))
    };
    let all = match first.match_indices('_').map(|(at, _)| &first[..=at]).find(is_its_own) {
        Some(prefix) => format!("{prefix}*"),
        None if names.len() > MAX_NAMED => {
            format!("{} and {} more", listed(&names[..MAX_NAMED]), names.len() - MAX_NAMED)
        }
        None => listed(names),
    };
    format!("{}s {all}", kind.name())
}
