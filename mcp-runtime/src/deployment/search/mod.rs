//! What a deployment lists under `listing = "search"`: three tools, in place of a catalog too large for a model.
//!
//! `find_tools` is an operation like any other, whose method is in `finder.rs`. `call_read_tool` and
//! `call_write_tool` are no operations, but proxy tools, which `proxy.rs` describes and opens. The
//! pipeline's find step opens them, so every later step sees a call of the inner tool and nothing else.
//!
//! Search changes what is listed. It must never change what can be called, or by whom.

// Without the feature, the config refuses `listing = "search"`, and so no `Search` is ever made.
#![cfg_attr(not(feature = "search"), allow(dead_code))]

#[cfg(feature = "search")]
mod finder;
#[cfg(feature = "search")]
mod overview;
pub(crate) mod proxy;

use std::sync::Arc;

use foldhash::{HashMap, HashSet};

#[cfg(feature = "search")]
pub(crate) use self::finder::ToolSearch;
use super::operation::Operation;
use crate::config::deployment::DeploymentConfig;
use crate::config::problem::Problems;

pub(crate) const FIND_TOOLS: &str = "find_tools";
/// The index of the API object of `find_tools`, which no application's registry reaches.
pub(crate) const SEARCH_OBJECT: usize = usize::MAX;

pub(crate) struct Search {
    pub find_tools: Arc<Operation>,
    /// The names of the tools that `always_listed` selects.
    pub always_listed: HashSet<String>,
}

impl Search {
    /// `None` for a deployment that lists all of its tools. `names` has its tools, by name and by alias.
    pub(super) fn new(
        config: &DeploymentConfig,
        names: &HashMap<String, Arc<Operation>>,
        problems: &mut Problems,
    ) -> Option<Self> {
        if !config.selection.is_searched {
            return None;
        }
        for name in [FIND_TOOLS, proxy::CALL_READ_TOOL, proxy::CALL_WRITE_TOOL] {
            if let Some(taken) = names.get(name) {
                problems.add(
                    taken.line,
                    format_args!("in deployment `{}`, search needs the name `{name}`", config.name),
                    format_args!("give `tools.\"{}\"` another `name`, or exclude it", taken.selector()),
                );
            }
        }
        let selectors = &config.selection.always_listed;
        let is_selected = |tool: &&Arc<Operation>| {
            selectors.iter().any(|selector| selector.value.matches(tool.api, tool.method))
        };
        let always_listed = names.values().filter(is_selected).map(|tool| tool.name().to_owned()).collect();
        let find_tools = cfg_select! {
            feature = "search" => finder::operation(config, problems),
            _ => None,
        };
        Some(Self { find_tools: Arc::new(find_tools?), always_listed })
    }
}
