//! What agents can rely on, as a file to commit. It holds no address, file's path or secret.
//!
//! This file has the format, with `resources_and_prompts.rs` for resources and prompts, and `rest.rs` for routes.
//! `diff/` compares two contracts.
//!
//! Users commit the file. So a new member needs a default, for the files that lack it, and is left out
//! where its feature is not used.

pub(crate) mod diff;
mod resources_and_prompts;
mod rest;

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use self::resources_and_prompts::ResourceOrPromptContract;
use self::rest::RouteContract;
use super::operation::Operation;
use super::table::Table;
use crate::config::access::Auth;
use crate::config::approvals::ApprovalsWhen;
use crate::config::writes::Idempotency;
use crate::schema::{Document, Map};
use crate::text_file::{parse_versioned, read_text};

const VERSION: u64 = 1;
const MAX_FILE_MIB: u64 = 64;

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Contract {
    version: u64,
    deployments: BTreeMap<String, DeploymentContract>,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct DeploymentContract {
    guards: BTreeSet<Guard>,
    rate_limit: Option<String>,
    full_schemas: bool,
    ignore_arguments: BTreeSet<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    poll_after: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    rest_path: Option<String>,
    /// Present under `listing = "search"`: the names of the tools that are listed all the same.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    always_listed: Option<BTreeSet<String>>,
    /// What a caller without credentials holds.
    default_scopes: BTreeSet<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    approvals: Option<ApprovalsContract>,
    /// Present under `auth.sign_in`: the clients that may connect.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    sign_in: Option<BTreeSet<String>>,
    tools: BTreeMap<String, ToolContract>,
    /// By their URIs and URI templates, as those are written.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    resources: BTreeMap<String, ResourceOrPromptContract>,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    prompts: BTreeMap<String, ResourceOrPromptContract>,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct ApprovalsContract {
    /// `None` where people decide only on their own agents' calls.
    scope: Option<String>,
    /// Whether a second person decides, whatever the client can ask.
    always: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Guard {
    AllowedIps,
    Audit,
    Auth,
    EnforcedConfirm,
    HostCheck,
    Idempotency,
    OriginCheck,
    RequiredIdempotency,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[expect(clippy::struct_excessive_bools, reason = "they are independent")]
struct ToolContract {
    method: String,
    aliases: BTreeSet<String>,
    title: Option<String>,
    description: Option<String>,
    read_only: bool,
    destructive: Option<bool>,
    idempotent: Option<bool>,
    open_world: Option<bool>,
    long_running: bool,
    scopes: BTreeSet<String>,
    any_scope: BTreeSet<String>,
    confirm: Option<String>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    preview: bool,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    may_ask: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    view: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    rest: Option<RouteContract>,
    /// Of a web handler: its route in the service.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    handles: Option<String>,
    rate_limit: Option<String>,
    /// What each bound argument is bound to.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    bound: BTreeMap<String, String>,
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    hide: BTreeSet<String>,
    /// The full schemas, as those are what calls are checked against.
    input_schema: Map,
    output_schema: Option<Map>,
}

impl Contract {
    pub(crate) fn of(tables: &[Table]) -> Self {
        Self {
            version: VERSION,
            deployments: tables
                .iter()
                .map(|table| (table.config.name.clone(), DeploymentContract::of(table)))
                .collect(),
        }
    }

    pub(crate) fn read(path: &Path) -> Result<Self, String> {
        let read = read_text(path, MAX_FILE_MIB).and_then(|text| parse_versioned(&text, VERSION));
        read.map_err(|error| {
            format!("cannot read the contract {}: {error}; `contract export` writes one", path.display())
        })
    }

    /// Sorted and indented, whatever features of `serde_json` the application has turned on.
    pub(crate) fn to_json(&self) -> String {
        let mut json = json!(self);
        json.sort_all_objects();
        sort_required(&mut json);
        format!("{json:#}")
    }
}

/// Sorts each `required` list, so that reordering parameters or fields leaves the file as it is.
fn sort_required(json: &mut Value) {
    if let Some(Value::Array(names)) = json.get_mut("required") {
        names.sort_by_cached_key(ToString::to_string);
    }
    match json {
        Value::Array(items) => items.iter_mut().for_each(sort_required),
        Value::Object(members) => members.values_mut().for_each(sort_required),
        _ => {}
    }
}

impl DeploymentContract {
    fn of(table: &Table) -> Self {
        let config = &table.config;
        let has_wildcard = |allowed: &[String]| allowed.iter().any(|own| own == "*");
        let guards = [
            (Guard::AllowedIps, config.access.allowed_ips.is_some()),
            (Guard::Audit, config.audited),
            (Guard::Auth, !matches!(config.access.auth, Auth::Absent | Auth::None)),
            (Guard::EnforcedConfirm, config.writes.enforce_confirm),
            (Guard::HostCheck, !has_wildcard(&config.network.hosts)),
            (Guard::Idempotency, config.writes.idempotency != Idempotency::Off),
            (Guard::OriginCheck, !config.network.origins.as_deref().is_some_and(has_wildcard)),
            (Guard::RequiredIdempotency, config.writes.idempotency == Idempotency::Required),
        ];
        Self {
            guards: guards.into_iter().filter_map(|(guard, on)| on.then_some(guard)).collect(),
            rate_limit: config.limits.rate.map(|rate| rate.to_string()),
            full_schemas: config.full_schemas,
            ignore_arguments: config.ignore_arguments.iter().cloned().collect(),
            poll_after: config.writes.poll_after.map(|wait| humantime::format_duration(wait).to_string()),
            rest_path: config.network.rest_path.clone(),
            always_listed: table.search.as_ref().map(|search| search.always_listed.iter().cloned().collect()),
            default_scopes: config.default_caller.scopes().iter().cloned().collect(),
            sign_in: config.access.auth.sign_in().map(|sign_in| sign_in.clients.iter().cloned().collect()),
            approvals: config.writes.approvals.as_ref().map(|approvals| ApprovalsContract {
                scope: approvals.scope.clone(),
                always: approvals.when == ApprovalsWhen::Always,
            }),
            tools: table
                .tools
                .iter()
                .map(|operation| (operation.name().to_owned(), ToolContract::of(table, operation)))
                .collect(),
            resources: ResourceOrPromptContract::of_each(&table.resources),
            prompts: ResourceOrPromptContract::of_each(&table.prompts),
        }
    }
}

impl ToolContract {
    fn of(table: &Table, operation: &Operation) -> Self {
        let tool = operation.declared;
        let schemas = operation.schemas();
        Self {
            method: operation.selector().to_owned(),
            aliases: operation.aliases.iter().cloned().collect(),
            title: operation.title.clone(),
            description: operation.description.clone(),
            read_only: tool.read_only,
            destructive: tool.destructive,
            idempotent: tool.idempotent,
            open_world: operation.open_world,
            long_running: tool.long_running,
            scopes: operation.policy.scopes.iter().cloned().collect(),
            any_scope: tool.any_scope.iter().map(|scope| (*scope).to_owned()).collect(),
            confirm: operation.policy.question.as_ref().map(|question| question.source.clone()),
            preview: tool.preview,
            may_ask: operation.policy.may_ask,
            view: tool.view.map(str::to_owned),
            rest: table.routes.of(operation).map(RouteContract::of),
            handles: tool.handles().map(ToString::to_string),
            rate_limit: operation.policy.rate.map(|rate| rate.to_string()),
            bound: operation.presets.bindings().collect(),
            hide: operation.output.hidden.written.clone(),
            input_schema: schemas.input.full(),
            output_schema: schemas.output.as_ref().map(Document::full),
        }
    }
}
