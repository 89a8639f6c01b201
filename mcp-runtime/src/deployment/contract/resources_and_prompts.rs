//! What a contract says of a resource or a prompt.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::deployment::operation::{Operation, OperationKind};
use crate::deployment::resources_and_prompts;
use crate::schema::{Document, Map};

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct ResourceOrPromptContract {
    pub method: String,
    /// Of a prompt.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub aliases: BTreeSet<String>,
    pub title: Option<String>,
    pub description: Option<String>,
    pub scopes: BTreeSet<String>,
    pub any_scope: BTreeSet<String>,
    pub may_ask: bool,
    pub rate_limit: Option<String>,
    /// The arguments that a method of the application's completes.
    pub completions: BTreeSet<String>,
    /// What each bound argument is bound to, also in its `list` and `complete` methods.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub bound: BTreeMap<String, String>,
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub hide: BTreeSet<String>,
    pub input_schema: Map,
    /// A resource's name. That of a prompt is its key.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub mime_type: Option<String>,
    /// Whether it adds to `resources/list`: by having a fixed URI, or a `list` method.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub in_list: bool,
    /// Of a resource that returns data.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub output_schema: Option<Map>,
}

impl ResourceOrPromptContract {
    /// Resources by their URIs, or prompts by their names.
    pub(super) fn of_each(operations: &[Arc<Operation>]) -> BTreeMap<String, Self> {
        operations.iter().map(|operation| (operation.address().to_owned(), Self::of(operation))).collect()
    }

    fn of(operation: &Operation) -> Self {
        let policy = &operation.policy;
        let resource = operation.resource();
        let schemas = resources_and_prompts::schemas(operation);
        let completions = operation.helpers.iter().filter_map(|helper| {
            let OperationKind::Completion { argument } = helper.kind else { return None };
            Some(argument.to_owned())
        });
        Self {
            method: operation.selector().to_owned(),
            aliases: operation.aliases.iter().cloned().collect(),
            title: operation.title.clone(),
            description: operation.description.clone(),
            scopes: policy.scopes.iter().cloned().collect(),
            any_scope: policy.any_scope.iter().map(|scope| (*scope).to_owned()).collect(),
            may_ask: policy.may_ask,
            rate_limit: policy.rate.map(|rate| rate.to_string()),
            completions: completions.collect(),
            bound: operation.with_helpers().flat_map(|method| method.presets.bindings()).collect(),
            hide: operation.output.hidden.written.clone(),
            input_schema: schemas.input.full(),
            name: resource.map(|_| operation.name().to_owned()),
            mime_type: resource.and_then(|resource| resource.mime_type).map(str::to_owned),
            in_list: resource.is_some_and(|resource| resource.uri.is_fixed()) || operation.list().is_some(),
            output_schema: schemas.output.as_ref().map(Document::full),
        }
    }
}
