//! What is valid, but makes agents fail or leaves a deployment open.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use serde::Serialize;
use serde_json::Value;

use crate::config::access::Auth;
use crate::deployment::entry::Entry;
use crate::deployment::table::Table;
use crate::schema::expand::expand;
use crate::schema::{Schemas, entries, list};
use crate::text::listed;

/// The least that a common client takes.
const MAX_TOOLS: usize = 128;
const MAX_NAME: usize = 40;
const MAX_DESCRIPTION: usize = 1024;

#[derive(PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Warning {
    lint: &'static str,
    pub message: String,
}

/// A tool that several deployments serve is warned of once.
pub fn all(tables: &[Table], file: Option<&Path>) -> BTreeSet<Warning> {
    let mut warnings = BTreeSet::from_iter(hidden_errors(tables));
    let mut warn = |lint, message| _ = warnings.insert(Warning { lint, message });
    for table in tables {
        deployment(table, &mut warn);
        table.entries.iter().for_each(|entry| tool(entry, &mut warn));
    }
    selectors(tables, file, &mut warn);
    warnings
}

pub fn hidden_errors(tables: &[Table]) -> Option<Warning> {
    let hiding = tables.iter().flat_map(|table| &table.entries).filter(|entry| entry.output.hides_errors);
    let selectors: BTreeSet<&str> = hiding.map(|entry| entry.selector()).collect();
    (!selectors.is_empty()).then(|| Warning {
        lint: "hidden_errors",
        message: format!("agents see every error of {} as internal; derive `McpError` for the error type, or add `map_err`", listed(selectors)),
    })
}

fn deployment(table: &Table, warn: &mut impl FnMut(&'static str, String)) {
    let (config, tools) = (&table.config, table.entries.len());
    let name = &config.name;
    if tools > MAX_TOOLS {
        warn(
            "too_many_tools",
            format!("deployment `{name}` has {tools} tools, and some clients take {MAX_TOOLS}; split it"),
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
        warn(
            "no_visible_tools",
            format!(
                "every tool of deployment `{name}` needs a scope that its callers lack; add `default_caller.scopes`"
            ),
        );
    }
    let writes = || table.entries.iter().filter(|entry| !entry.tool.read_only);
    // Behind an unset variable the address is unknown, but nobody writes auth out for loopback alone.
    let may_be_public = config.access.auth == Auth::Host
        || (config.access.auth != Auth::Absent && !config.unset_for_http.is_empty());
    if (config.network.is_public() || may_be_public) && writes().next().is_some() {
        if !config.access.auth.identifies() {
            warn(
                "open_writes",
                format!(
                    "deployment `{name}` is public and has writes, but no auth; add `auth.keys` or `auth.oauth`"
                ),
            );
        }
        if config.limits.rate.is_none() && writes().any(|entry| entry.rate.is_none()) {
            warn(
                "unlimited_writes",
                format!("deployment `{name}` is public and has writes, but no rate limit; add `rate_limit`"),
            );
        }
    }
}

fn tool(entry: &Entry, warn: &mut impl FnMut(&'static str, String)) {
    let (method, name) = (entry.selector(), entry.name());
    match entry.description.as_ref().map(|text| text.chars().count()) {
        None | Some(0) => {
            warn("no_description", format!("`{method}` has no description; give it a doc comment"));
        }
        Some(length) if length > MAX_DESCRIPTION => {
            warn(
                "long_description",
                format!(
                    "the description of `{method}` has {length} characters, and some clients cut it at {MAX_DESCRIPTION}; shorten it"
                ),
            );
        }
        Some(_) => {}
    }
    if name.len() > MAX_NAME {
        warn(
            "long_name",
            format!(
                "the name `{name}` is over {MAX_NAME} characters, and some clients hide such a tool; shorten it"
            ),
        );
    }
    let Schemas { input, output } = entry.schemas();
    for form in expand(&input.root.clone().into(), &input.definitions).alternatives {
        // An enum's tag has no place for a doc comment.
        let is_bare = |schema: &Value| {
            schema.get("const").is_none()
                && !expand(schema, &input.definitions).notes.contains_key("description")
        };
        for (argument, _) in entries(&form, "properties").filter(|(_, schema)| is_bare(schema)) {
            warn(
                "no_description",
                format!("the argument `{argument}` of `{method}` has no description; give it a doc comment"),
            );
        }
    }
    let is_result = |schema: &Value| {
        let variants = schema.as_object().map_or(&[][..], |schema| list(schema, "oneOf"));
        variants.iter().map(|variant| &variant["required"][0]).eq(["Ok", "Err"].map(Value::from).iter())
    };
    if output.iter().flat_map(|output| output.definitions.values()).any(is_result) {
        warn(
            "result_in_data",
            format!(
                "`{method}` has a `Result` inside its data, so that error goes out whole, as a success; return it outermost"
            ),
        );
    }
}

/// One in `[defaults]` has done its job if it matches in any deployment.
fn selectors(tables: &[Table], file: Option<&Path>, warn: &mut impl FnMut(&'static str, String)) {
    let mut matched = BTreeMap::new();
    for table in tables {
        let selection = &table.config.selection;
        let served: Vec<(&str, &str)> =
            table.entries.iter().map(|entry| (entry.api, entry.tool.method)).collect();
        let apis = selection.apis.iter().flatten().map(|selector| ("apis", selector, &served));
        let excluded = selection.exclude.iter().map(|selector| ("exclude", selector, &table.excluded));
        for (key, selector, among) in apis
            .chain(excluded)
            .chain(selection.overrides.iter().map(|tool| ("tools", &tool.selector, &served)))
        {
            let found = among.iter().any(|(api, method)| selector.value.matches(api, method));
            *matched.entry((selector.line, key, selector.value.to_string())).or_insert(false) |= found;
        }
    }
    for ((line, key, selector), _) in matched.into_iter().filter(|(_, matched)| !matched) {
        let place =
            file.zip(line).map(|(file, line)| format!("{}:{line}: ", file.display())).unwrap_or_default();
        warn(
            "unused_selector",
            format!("{place}`{selector}` in `{key}` matches nothing that would be served; remove it"),
        );
    }
}
