//! Applies a deployment's selectors to the registered APIs.

use super::registry::Registry;
use crate::api::generated::block::BlockInfo;
use crate::api::generated::tool::Tool;
use crate::config::deployment::DeploymentConfig;
use crate::config::problem::{Problems, nearest};
use crate::config::reader::At;
use crate::config::selection::Selector;

#[derive(Clone, Copy)]
pub struct Selected {
    pub block: BlockInfo,
    pub object: usize,
    pub tool: &'static Tool,
}

/// An API's name, and a method's.
pub type Method = (&'static str, &'static str);

/// In the order of the code, whatever the order of the selectors. `excluded` gets what `exclude` took away.
pub fn select(
    registry: &Registry,
    config: &DeploymentConfig,
    excluded: &mut Vec<Method>,
    problems: &mut Problems,
) -> Vec<Selected> {
    let selection = &config.selection;
    let apis = selection.apis.as_deref().unwrap_or_default();
    let before = problems.found.len();
    for selector in
        apis.iter().chain(&selection.exclude).chain(selection.overrides.iter().map(|tool| &tool.selector))
    {
        check(registry, selector, problems);
    }
    let mut selected = Vec::new();
    for &(block, object) in &registry.blocks {
        for tool in block.tools {
            let any = |selectors: &[At<Selector>]| {
                selectors.iter().any(|own| own.value.matches(block.name, tool.method))
            };
            if any(apis) && any(&selection.exclude) {
                excluded.push((block.name, tool.method));
            } else if any(apis) && (tool.read_only || !selection.read_only) {
                selected.push(Selected { block, object, tool });
            }
        }
    }
    if selected.is_empty() && selection.apis.is_some() && problems.found.len() == before {
        let fix = if registry.included().next().is_none() {
            "register an API that has `#[mcp_api(include_in_mcp = true)]` with `App::api`"
        } else {
            "add to its `apis`, or loosen `exclude` or `read_only`"
        };
        problems.add(config.line, format_args!("deployment `{}` has no tools", config.name), fix);
    }
    selected
}

fn check(registry: &Registry, selector: &At<Selector>, problems: &mut Problems) {
    let (Selector::Api(api) | Selector::Method(api, _)) = &selector.value else { return };
    let Some(block) = registry.included().find(|block| block.name == api) else {
        return if registry.blocks.iter().any(|(block, _)| block.name == api) {
            let fix = "remove it here, or write `#[mcp_api(include_in_mcp = true)]` in the code";
            problems.add(selector.line, format_args!("`{api}` is not included in MCP"), fix);
        } else {
            let fix = nearest(api, registry.included().map(|block| block.name));
            problems.add(selector.line, format_args!("unknown API `{api}`"), fix);
        };
    };
    if let Selector::Method(_, method) = &selector.value
        && !block.tools.iter().any(|tool| tool.method == method)
    {
        let fix = match block.tools.iter().find(|tool| tool.name == method) {
            Some(renamed) => format!("the config uses the method's name, `{}`", renamed.method),
            None => nearest(method, block.tools.iter().map(|tool| tool.method)),
        };
        problems.add(selector.line, format_args!("`{api}` has no tool method `{method}`"), fix);
    }
}
