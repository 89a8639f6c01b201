//! Describes a deployment's routes in `OpenAPI` 3.1, which takes our full schemas.
//!
//! `operation.rs` describes one route, and `result.rs` its data. `components.rs` gathers the named types that all
//! of them refer to, and has `generators.rs` respell each schema for client generators.
//! `shared.json` has the parts that are the same for every application.
//!
//! A document must say nothing of a tool that it was not given, not even by a type's name.

mod components;
mod generators;
mod operation;
mod result;

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;

use serde_json::{Value, json};

use self::components::Components;
use crate::config::access::Auth;
use crate::deployment::operation::Operation;
use crate::deployment::route::Route;
use crate::deployment::routes::TASKS;
use crate::deployment::table::Table;

/// What a document says that the deployment's table does not hold.
pub(crate) struct About<'a> {
    pub application: &'a str,
    pub version: &'a str,
    /// The URL or the path at which the routes are.
    pub server: &'a str,
}

/// The document of these tools of the table.
pub(crate) fn document<'a>(
    about: &About<'_>,
    table: &'a Table,
    tools: impl Iterator<Item = &'a Arc<Operation>>,
) -> Value {
    let mut shared: Value = include_str!("shared.json").parse().unwrap_or_default();
    let mut components = Components::new(shared["schemas"].take());
    let mut paths = json!({});
    let mut tags = BTreeMap::new();
    let mut errors = BTreeSet::new();
    // `OpenAPI` refuses two paths that differ only in their variables' names, so the first lends its own.
    let mut first_of_pattern: HashMap<String, &Route> = HashMap::new();
    // Results come first, so that a type which is read otherwise than it is written has its own name in them.
    let routes = tools.filter_map(|tool| table.routes.of(tool));
    let routes: Vec<_> = routes.map(|route| (route, operation::responses(route, &mut components))).collect();
    for (route, responses) in routes {
        let first = *first_of_pattern.entry(route.pattern()).or_insert(route);
        let names: Vec<&str> = first.variables().collect();
        let mut described =
            operation::describe(route, &names, table.config.writes.approvals.is_some(), &mut components);
        described["responses"] = responses;
        paths[first.path()][route.verb.to_ascii_lowercase()] = described;
        if route.tool.policy.long_running {
            paths[format!("/{TASKS}/{{id}}")] = shared["tasks"].clone();
        }
        errors.extend(
            route
                .error_statuses()
                .into_iter()
                .flat_map(|(code, all)| all.into_iter().map(move |status| (status, code))),
        );
        tags.insert(route.tool.api, table.docs_of(route.tool.api));
    }

    let config = &table.config;
    let tag =
        |(name, docs): (&str, Option<&str>)| json!({ "name": name, "description": docs.unwrap_or_default() });
    let mut document = json!({
        "openapi": "3.1.0",
        "info": { "title": config.title.as_deref().unwrap_or(about.application), "version": about.version, "description": description(about, &config.name, &errors) },
        "servers": [{ "url": about.server }],
        "tags": tags.into_iter().map(tag).collect::<Value>(),
        "paths": paths,
        "components": { "schemas": components.into_schemas() },
    });
    if matches!(config.access.auth, Auth::Bearer { .. }) {
        document["components"]["securitySchemes"] =
            json!({ "bearer": { "type": "http", "scheme": "bearer" } });
        document["security"] = json!([{ "bearer": [] }]);
    }
    // The order must not depend on whether a dependency turns on serde_json's `preserve_order`.
    document.sort_all_objects();
    document
}

/// An error type is shared by methods that each give only some of its variants, so no route lists these codes.
fn description(about: &About<'_>, deployment: &str, errors: &BTreeSet<(u16, &str)>) -> String {
    let named = format!("The deployment `{deployment}` of {}.", about.application);
    let codes: Vec<String> = errors.iter().map(|(status, code)| format!("`{code}` ({status})")).collect();
    if codes.is_empty() {
        named
    } else {
        format!("{named}\n\nIts own errors have the codes {}.", codes.join(", "))
    }
}
