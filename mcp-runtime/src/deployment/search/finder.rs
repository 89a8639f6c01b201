//! The tool `find_tools`, which is written as an application would write it.

use std::collections::HashMap;
use std::sync::Arc;

use mcp_derive::mcp_api;
use schemars::JsonSchema;
use serde::Serialize;
use serde_json::Value;
use serde_json::value::RawValue;

use super::{SEARCH_OBJECT, overview};
use crate::api::caller::Caller;
use crate::api::generated::block::Api;
use crate::config::deployment::DeploymentConfig;
use crate::config::problem::Problems;
use crate::deployment::operation::Operation;
use crate::deployment::registry::{ObjectSource, Registry, ServedObject};
use crate::deployment::resolve::resolve;
use crate::deployment::select::Selected;
use crate::deployment::step_up;
use crate::schema::input::Owner;
use crate::schema::{Map, entries};
use crate::search::{Fields, Index};

/// The tools of one deployment, indexed.
pub(crate) struct ToolSearch {
    index: Index,
    tools: Vec<Arc<Operation>>,
    config: DeploymentConfig,
}

#[derive(Serialize, JsonSchema)]
struct FoundTools {
    // It comes first, so that a model reads it before a tool that does not fit.
    #[serde(skip_serializing_if = "String::is_empty")]
    weak_match: String,
    tools: Vec<FoundTool>,
}

#[derive(Serialize, JsonSchema)]
struct FoundTool {
    name: String,
    description: String,
    read_only: bool,
    // It stays text, which keeps the arguments in their order.
    #[schemars(with = "Map")]
    input_schema: Box<RawValue>,
}

#[mcp_api(include_in_mcp, crate = crate)]
#[expect(clippy::unused_async, reason = "a search is over sooner than a move to another thread")]
impl ToolSearch {
    /// Searches this server's tools, most of which are not listed. Use it first, whenever no listed tool
    /// fits. Gives the best matches with their arguments. If none fits, search again in other words.
    #[mcp_tool(read_only, open_world = false)]
    async fn find_tools(
        &self,
        /// What you want to do, in a few keywords, or a tool's name.
        #[mcp(length(min = 1, max = 2000), example = "list")]
        query: &str,
        /// The most tools to return.
        #[mcp(range(min = 1, max = 50), default = 5)]
        limit: usize,
        #[mcp(inject)] caller: &Caller,
    ) -> FoundTools {
        let is_shown = |tool: &Operation| step_up::is_shown(&self.config, tool, caller);
        let found = self.index.search(query, limit, |at| is_shown(&self.tools[at]));
        let shown =
            || self.tools.iter().map(|tool| &**tool).filter(|tool| is_shown(tool)).collect::<Vec<_>>();
        FoundTools {
            weak_match: if self.index.is_weak(query, &found) {
                overview::of(&shown())
            } else {
                String::new()
            },
            tools: found.into_iter().filter_map(|at| describe(&self.tools[at])).collect(),
        }
    }
}

impl ToolSearch {
    pub(crate) fn new(tools: &[Arc<Operation>], config: &DeploymentConfig) -> Self {
        let index = Index::new(tools.iter().map(|tool| fields(tool)));
        Self { index, tools: tools.to_vec(), config: config.clone() }
    }

    pub(crate) fn into_served(self) -> ServedObject {
        ServedObject { source: ObjectSource::Built(self.into_object()), instructions: Vec::new() }
    }

    /// The tools that fit a query best, for a caller who may use all.
    #[cfg(feature = "cli")]
    pub(crate) fn best(&self, query: &str, limit: usize) -> impl Iterator<Item = &Arc<Operation>> {
        self.index.search(query, limit, |_| true).into_iter().map(|at| &self.tools[at])
    }
}

/// `find_tools` as an operation of this deployment, under its limits.
pub(super) fn operation(config: &DeploymentConfig, problems: &mut Problems) -> Option<Operation> {
    // It has the same name and arguments everywhere, whatever the config does to the application's tools.
    let mut config = config.clone();
    let selection = &mut config.selection;
    selection.qualified = false;
    selection.overrides.clear();
    selection.arguments.clear();
    selection.hide.clear();
    let block = <ToolSearch as Api<_>>::blocks().pop()?;
    resolve(
        Selected { block, object: SEARCH_OBJECT, tool: block.marked().next()? },
        &Registry::default(),
        &config,
        problems,
    )
}

fn describe(tool: &Operation) -> Option<FoundTool> {
    let listed: HashMap<&str, &RawValue> = serde_json::from_str(&tool.listing).ok()?;
    Some(FoundTool {
        name: tool.name().to_owned(),
        description: serde_json::from_str(listed.get("description")?.get()).ok()?,
        read_only: tool.is_read(),
        input_schema: (*listed.get("inputSchema")?).to_owned(),
    })
}

/// The arguments are those that the deployment lists, so one that the config binds cannot be found.
fn fields(tool: &Operation) -> Fields {
    let mut schema = tool.listed()["inputSchema"].take();
    // Those that the runtime adds read the same in every tool.
    if let Some(Value::Object(arguments)) = schema.get_mut("properties") {
        arguments.retain(|name, _| !matches!(tool.input.owners.get(name), Some(Owner::Runtime(_))));
    }
    let mut details = [&[tool.api.to_owned()], &tool.aliases[..]].concat();
    gather_words(&schema, &mut details);
    Fields {
        id: tool.name().to_owned(),
        names: format!("{} {}", tool.name(), tool.title.as_deref().unwrap_or_default()),
        description: tool.description.clone().unwrap_or_default(),
        details: details.join(" "),
        context: tool.api_docs.join(" "),
    }
}

/// Adds the names, descriptions and choices of a schema's arguments, at any depth.
fn gather_words(schema: &Value, words: &mut Vec<String>) {
    match schema {
        Value::String(text) => words.push(text.clone()),
        Value::Array(all) => all.iter().for_each(|one| gather_words(one, words)),
        Value::Object(schema) => {
            words.extend(entries(schema, "properties").map(|(name, _)| name.clone()));
            let named = entries(schema, "properties").chain(entries(schema, "$defs")).map(|(_, inner)| inner);
            let keywords =
                ["description", "enum", "const", "items", "additionalProperties", "allOf", "anyOf", "oneOf"];
            let others = keywords.into_iter().filter_map(|keyword| schema.get(keyword));
            named.chain(others).for_each(|inner| gather_words(inner, words));
        }
        Value::Null | Value::Bool(_) | Value::Number(_) => {}
    }
}
