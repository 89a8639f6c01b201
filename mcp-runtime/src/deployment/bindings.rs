//! Joins all that is said of a method's arguments: in the code, in the method's table, and in the deployment's.
//!
//! The code's binding always holds. Next comes the method's table, and the deployment's `arguments` bind
//! whatever is still left to the agent.

use super::presets::mistake;
use crate::api::generated::tool::Tool;
use crate::config::arguments::{ArgumentConfig, ValueSource};
use crate::schema::input::Input;
use crate::schema::shape::fold;

/// Where the settings of one method come from.
pub(super) struct Sources<'a> {
    /// The marked method. Its bindings hold for its `list` and `complete` methods too.
    pub marked: &'a Tool,
    /// The `arguments` of its table.
    pub own: &'a [ArgumentConfig],
    /// Bindings that hold for every argument of their name, in any spelling. The first that fits counts.
    pub inherited: Vec<&'a ArgumentConfig>,
}

impl Sources<'_> {
    /// Whether this argument can get its value from the environment, which is where secrets are kept.
    pub(super) fn has_variable(&self, name: &str) -> bool {
        let mut all = self.own.iter().chain(self.inherited.iter().copied());
        all.any(|config| !config.variables.is_empty() && fold(&config.argument) == fold(name))
    }

    /// The settings for `tool`, which is the marked method or one of its helpers. `refuse` is given each
    /// config that would undo a binding in the code, with the fix.
    pub(super) fn join(
        &self,
        tool: &Tool,
        input: &Input,
        mut refuse: impl FnMut(&ArgumentConfig, String),
    ) -> Vec<ArgumentConfig> {
        let mut joined = self.own.to_vec();
        for param in self.marked.params.iter().chain(tool.params) {
            let Some(part) = param.binding else { continue };
            let source = ValueSource::Caller(part.into_owned());
            let config = entry(&mut joined, param.name);
            if config.name.is_some() || ![&ValueSource::Agent, &source].contains(&&config.source) {
                refuse(config, format!("the code binds it to the caller's {part}: remove this"));
            }
            config.source = source;
        }

        let of_marked: Vec<_> = joined.iter().filter(|config| config.source.is_bound()).cloned().collect();
        let mut names: Vec<&String> = input.owners.keys().collect();
        names.sort_unstable();
        for name in names {
            let is_named = |config: &&ArgumentConfig| fold(&config.argument) == fold(name);
            let is_settled =
                |config: &ArgumentConfig| config.source != ValueSource::Agent && config.argument == *name;
            let Some(binding) = of_marked.iter().chain(self.inherited.iter().copied()).find(is_named) else {
                continue;
            };
            let binding = ArgumentConfig { argument: name.clone(), name: None, ..binding.clone() };
            // One that cannot be bound, such as the tag of an enum, is left for `withhold.rs` to find.
            if !joined.iter().any(is_settled) && mistake(&binding, &[], tool.role, input).is_none() {
                *entry(&mut joined, name) = binding;
            }
        }
        // `open` alone changes nothing here, and can name a field at any depth.
        joined.retain(|config| !config.is_only_open());
        joined
    }
}

fn entry<'a>(configs: &'a mut Vec<ArgumentConfig>, name: &str) -> &'a mut ArgumentConfig {
    let index = configs.iter().position(|config| config.argument == name).unwrap_or_else(|| {
        configs.push(ArgumentConfig::new(name, None));
        configs.len() - 1
    });
    &mut configs[index]
}
