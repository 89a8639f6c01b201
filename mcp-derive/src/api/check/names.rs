//! Checks that names are ones which clients and the config accept, and that none is used twice.
//!
//! Two things under `cfg` may exclude each other and so share a name. They are not compared here;
//! start-up sees which of them are left.

use std::collections::HashSet;

use syn::LitStr;

use crate::api::model::{Block, FunctionPath, Method, Role, Tool};
use crate::diagnostics::Diagnostics;
use crate::syntax::{last_name, name_literal};

const MAX_LENGTH: usize = 64;
const NAME_RULE: &str = "use up to 64 ASCII letters, digits, `_` and `-`, starting with a letter or `_`";

/// Checks the block's name, its prefix and its functions. A wrong prefix is dropped, or it would be reported again
/// in the name of every tool.
pub(super) fn of_block(block: &mut Block, diagnostics: &mut Diagnostics) {
    if !is_valid_name(&block.name.value()) {
        diagnostics
            .error(&block.name, format!("the config cannot name this API: in `name = \"...\"`, {NAME_RULE}"));
    }
    if let Some(prefix) = block.prefix.take_if(|prefix| !is_valid_name(&prefix.value())) {
        diagnostics.error(prefix, format!("clients refuse this prefix: {NAME_RULE}"));
    }
    let mut taken = HashSet::new();
    for FunctionPath { path, .. } in block.functions.iter().filter(|function| function.conditions.is_empty())
    {
        let name = last_name(path);
        if !taken.insert(name.clone()) {
            let message = format!(
                "the config knows a function by its name, and this API has a `{name}` already: list this one on \
                 another struct"
            );
            diagnostics.error(path, message);
        }
    }
}

/// The names and aliases that one block has given so far. Each kind has names of its own.
pub(super) struct ToolNames {
    /// The block's prefix with its `_`, or nothing.
    prefix: String,
    taken: HashSet<(&'static str, String)>,
}

impl ToolNames {
    pub(super) fn new(prefix: Option<&LitStr>) -> Self {
        Self { prefix: prefix.map(|prefix| prefix.value() + "_").unwrap_or_default(), taken: HashSet::new() }
    }

    /// Checks the tool's name and its aliases, and takes them. Only the name gets the prefix.
    pub(super) fn add(&mut self, tool: &Tool, diagnostics: &mut Diagnostics) {
        let own = tool.name();
        let noun = tool.kind.noun();
        let prefixed = (format!("{}{}", self.prefix, own.value()), &own);
        let aliases = tool.keys.aliases.iter().map(|alias| (alias.value(), alias));
        for (name, written) in std::iter::once(prefixed).chain(aliases) {
            if written.value().is_empty() || !is_valid_name(&name) {
                diagnostics.error(
                    written,
                    format!("clients refuse the {noun} name `{name}`: in `name` and `aliases`, {NAME_RULE}"),
                );
            } else if tool.method.conditions.is_empty() && !self.taken.insert((noun, name.clone())) {
                diagnostics.error(
                    written,
                    format!("this block already has a {noun} named `{name}`: choose another name"),
                );
            }
        }
    }
}

pub(super) fn of_arguments(method: &Method, diagnostics: &mut Diagnostics) {
    let mut taken = HashSet::new();
    for param in method.params.iter().filter(|param| param.role == Role::Argument) {
        let name = param.name.value();
        if !is_valid_argument_name(&name) {
            diagnostics.error(
                &param.name,
                format!(
                    "clients refuse the argument name `{name}`: with `#[mcp(rename = \"...\")]`, use up to 64 \
                     ASCII letters, digits, `_`, `.` and `-`"
                ),
            );
        } else if param.conditions.is_empty() && !taken.insert(name.clone()) {
            diagnostics
                .error(&param.name, format!("this tool already has an argument named `{name}`: rename one"));
        }
    }
}

pub(super) fn of_outputs(tool: &Tool, diagnostics: &mut Diagnostics) {
    let mut taken = HashSet::new();
    for name in &tool.keys.outputs {
        if !taken.insert(name_literal(name).value()) {
            diagnostics.error(name, format!("two outputs are named `{name}`: rename one"));
        }
    }
}

/// Whether the name of an API or a tool follows [`NAME_RULE`].
fn is_valid_name(name: &str) -> bool {
    name.len() <= MAX_LENGTH
        && name.starts_with(|first: char| first.is_ascii_alphabetic() || first == '_')
        && name.chars().all(|c| c.is_ascii_alphanumeric() || "_-".contains(c))
}

fn is_valid_argument_name(name: &str) -> bool {
    (1..=MAX_LENGTH).contains(&name.len())
        && name.chars().all(|c| c.is_ascii_alphanumeric() || "_.-".contains(c))
}
