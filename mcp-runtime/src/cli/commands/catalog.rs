//! `catalog`: what every deployment serves, as one HTML page that loads nothing else.
//!
//! The operations become one JSON value, from which `transport/page/catalog/` draws the page.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use crate::api::caller::Caller;
use crate::cli::error::CommandError;
use crate::cli::invocation::Invocation;
use crate::cli::output::print;
use crate::cli::served::{MatrixRow, ServedKind, approvers, matrix, say_withheld};
use crate::config::access::Auth;
use crate::config::deployment::DeploymentConfig;
use crate::deployment::operation::Operation;
use crate::deployment::table::Table;
use crate::deployment::{hide, resources_and_prompts};
use crate::schema::{Document, Map};
use crate::text::listed;
use crate::transport::page::catalog;

pub(crate) fn run(invocation: &Invocation) -> Result<(), CommandError> {
    let plan = invocation.plan();
    let names = plan.names();
    let tables = plan.take_all()?;
    say_withheld(&tables);
    let row = |(first, cells): MatrixRow<'_>| {
        let in_each = tables.iter().zip(cells);
        let served: Map = in_each
            .filter_map(|(table, cell)| Some((table.config.name.clone(), served(table, cell?))))
            .collect();
        let mut row = json!({
            "method": first.selector(),
            "api": first.api,
            "read_only": first.is_read(),
            "long_running": first.policy.long_running,
            "deployments": served,
        });
        if !first.is_tool() {
            add_unlisted(&mut row, first);
        }
        row
    };
    let rows = |kind| matrix(&tables, kind).into_iter().map(row).collect::<Value>();
    let data = json!({
        "name": invocation.app.name,
        "version": invocation.app.version,
        "deployments": names,
        "about": tables.iter().map(|table| (&table.config.name, about(table))).collect::<Value>(),
        "tools": rows(ServedKind::Tool),
        "resources": rows(ServedKind::Resource),
        "prompts": rows(ServedKind::Prompt),
    });
    if invocation.format.is_data() {
        return invocation.format.print(&data);
    }
    print(catalog::of_data(&invocation.app.name, &invocation.app.version, &data))
}

fn about(table: &Table) -> Value {
    let config = &table.config;
    let with_every_scope = Caller::new("").with_scopes(table.scopes());
    let caller = if config.access.auth.identifies() { &with_every_scope } else { &config.default_caller };
    json!({ "callers": callers(config), "instructions": table.instructions(caller) })
}

/// Who can call, in a sentence.
fn callers(config: &DeploymentConfig) -> String {
    let auth = &config.access.auth;
    let who = match auth {
        Auth::Host => "whoever the service that embeds it lets in".to_owned(),
        Auth::Bearer { .. } => {
            let ways = [
                auth.keys().map(|_| "whoever has a key"),
                auth.sign_in().map(|_| "people who sign in"),
                auth.oauth().map(|_| "whoever has a token of its issuer"),
            ];
            let ways: Vec<&str> = ways.into_iter().flatten().collect();
            if ways.is_empty() { "whoever has a credential".to_owned() } else { ways.join(", and ") }
        }
        Auth::Absent | Auth::None => {
            let location = if *auth == Auth::Absent { "on its machine" } else { "who can reach it" };
            let scopes = config.default_caller.scopes();
            let scopes = if scopes.is_empty() { "no scopes".to_owned() } else { listed(scopes) };
            format!(
                "anybody {location}, without a credential, as {:?} with {scopes}",
                config.default_caller.subject()
            )
        }
    };
    let from = config.access.allowed_ips.as_ref().map(|allowed| format!(", from {}", listed(allowed)));
    format!("It is open to {who}{}.", from.unwrap_or_default())
}

/// Adds what the code says of a resource or a prompt, and the protocol's lists have no place for.
fn add_unlisted(row: &mut Value, operation: &Operation) {
    let schemas = resources_and_prompts::schemas(operation);
    row["input_schema"] = schemas.input.full().into();
    row["output_schema"] = schemas.output.as_ref().map(Document::full).into();
}

/// What a deployment's config can change about an operation.
fn served(table: &Table, operation: &Operation) -> Value {
    let mut served = json!({
        "poll_after": operation.policy.poll_after.map(|wait| humantime::format_duration(wait).to_string()),
        "scopes": operation.policy.scopes,
        "any_scope": operation.policy.any_scope,
        "needs": operation.policy.needed_scopes(),
        "confirm": operation.policy.question.as_ref().map(|question| &question.source),
        "aliases": operation.aliases,
        "listed": operation.listed(),
    });
    let result = hide::of_results([operation.declared]);
    let hidden = &operation.output.hidden;
    let (hides, shows): (Vec<String>, Vec<String>) =
        result.properties.into_iter().partition(|name| hidden.has(name));
    let hides: BTreeSet<&String> =
        hides.iter().chain(hidden.written.iter().filter(|_| result.is_open)).collect();
    served["result"] = json!({ "shows": shows, "hides": hides, "is_open": result.is_open });
    if operation.resource().is_some() {
        served["output_schema"] =
            resources_and_prompts::schemas(operation).output.as_ref().map(Document::full).into();
    }
    if let bound @ [_, ..] = &operation.presets.describe_bound()[..] {
        served["bound"] = bound.into();
    }
    if let Some(route) = table.routes.of(operation) {
        served["rest"] = route.to_string().into();
    }
    if let Some(handles) = operation.declared.handles() {
        served["handles"] = handles.to_string().into();
    }
    if operation.is_tool() && !table.is_listed(operation) {
        served["found_by_search"] = true.into();
    }
    if operation.declared.preview {
        served["preview"] = true.into();
    }
    if operation.policy.may_ask {
        served["may_ask"] = true.into();
    }
    let DeploymentConfig { writes, access, default_caller, .. } = &table.config;
    if operation.policy.question.is_some() && !writes.enforce_confirm && writes.approvals.is_none() {
        served["left_to_client"] = true.into();
    }
    if !access.auth.identifies() && !operation.policy.admits(default_caller) {
        served["out_of_reach"] = true.into();
    }
    if let (Some(approvals), true) = (&writes.approvals, operation.policy.has_questions()) {
        served["approved_by"] = approvers(approvals).into();
    }
    served
}
