//! The lint about selectors in the config.

use std::collections::BTreeMap;
use std::path::Path;

use super::Findings;
use crate::deployment::table::Table;

/// Warns of selectors that match nothing. One in `[defaults]` has done its job if it matches in any
/// deployment.
pub(super) fn unused(tables: &[Table], file: Option<&Path>, findings: &mut Findings) {
    let mut matched = BTreeMap::new();
    for table in tables {
        let selection = &table.config.selection;
        let served: Vec<(&str, &str)> =
            table.operations().map(|operation| (operation.api, operation.method)).collect();
        let apis = selection.apis.iter().flatten().map(|selector| ("apis", selector, &served));
        let excluded = selection.exclude.iter().map(|selector| ("exclude", selector, &table.excluded));
        let overridden = selection.overrides.iter().map(|tool| ("tools", &tool.selector, &served));
        // Without search, `always_listed` selects nothing.
        let searched: Vec<(&str, &str)> = table
            .tools
            .iter()
            .filter(|_| table.search.is_some())
            .map(|tool| (tool.api, tool.method))
            .collect();
        let always_listed =
            selection.always_listed.iter().map(|selector| ("always_listed", selector, &searched));
        for (key, selector, among) in apis.chain(excluded).chain(overridden).chain(always_listed) {
            let found = among.iter().any(|(api, method)| selector.value.matches(api, method));
            *matched.entry((selector.line, key, selector.value.to_string())).or_insert(false) |= found;
        }
    }
    for ((line, key, selector), _) in matched.into_iter().filter(|(_, matched)| !matched) {
        let location =
            file.zip(line).map(|(file, line)| format!("{}:{line}: ", file.display())).unwrap_or_default();
        findings.warn(
            "unused_selector",
            format!("{location}`{selector}` in `{key}` matches nothing that would be served; remove it"),
        );
    }
}
