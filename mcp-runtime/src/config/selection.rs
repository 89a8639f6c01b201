//! The keys that say which tools a deployment has, and what they are called.

use std::fmt::{self, Display};
use std::time::Duration;

use super::access::{SCOPE_FORM, scope};
use super::limits::Rate;
use super::problem::Line;
use super::reader::{At, Reader};
use super::tree::Item;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Selector {
    All,
    Api(String),
    Method(String, String),
}

#[derive(Clone)]
pub struct Selection {
    /// `None` when the key is missing or broken, which is already reported.
    pub apis: Option<Vec<At<Selector>>>,
    pub exclude: Vec<At<Selector>>,
    pub read_only: bool,
    pub qualified: bool,
    pub overrides: Vec<Override>,
}

/// One `tools."Api.method"` table.
#[derive(Clone)]
pub struct Override {
    pub selector: At<Selector>,
    pub name: Option<At<String>>,
    pub description: Option<String>,
    pub timeout: Option<Duration>,
    pub rate: Option<Rate>,
    pub scopes: Vec<String>,
    pub confirm: Option<At<String>>,
}

pub const NAME_RULE: &str = "up to 64 ASCII letters, digits, `_` and `-`, starting with a letter or `_`";

pub fn is_name(name: &str) -> bool {
    name.len() <= 64
        && name.starts_with(|first: char| first.is_ascii_alphabetic() || first == '_')
        && name.chars().all(|c| c.is_ascii_alphanumeric() || "_-".contains(c))
}

impl Selector {
    fn parse(text: &str) -> Option<Self> {
        match text.split_once('.') {
            None if text == "*" => Some(Self::All),
            None => Some(Self::Api(text.to_owned())),
            Some((api, method)) => {
                (!text.contains('*')).then(|| Self::Method(api.to_owned(), method.to_owned()))
            }
        }
    }

    pub fn matches(&self, api: &str, method: &str) -> bool {
        match self {
            Self::All => true,
            Self::Api(own) => own == api,
            Self::Method(own, own_method) => own == api && own_method == method,
        }
    }
}

impl Display for Selector {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::All => f.write_str("*"),
            Self::Api(api) => f.write_str(api),
            Self::Method(api, method) => write!(f, "{api}.{method}"),
        }
    }
}

impl Selection {
    pub fn read(table: &mut Reader<'_, '_>, name: &str, line: Line) -> Self {
        const FORM: &str = "\"Api\", \"Api.method\" or \"*\"";
        if !table.has("apis") {
            let fix = "add `apis = [\"...\"]`, or `apis = [\"*\"]` for every included API";
            table.context.problems.add(
                line,
                format_args!("deployment `{name}` does not say which APIs it serves"),
                fix,
            );
        }
        let unset = table.context.unset.len();
        let (apis, exclude) =
            (table.list("apis", FORM, Selector::parse), table.list("exclude", FORM, Selector::parse));
        let overrides = overrides(table);
        // An exclusion or a scope that fell away with its variable would list what it was meant to hide.
        let unset: Vec<_> = table.context.unset.drain(unset..).collect();
        table.context.problems.found.extend(unset);
        Self {
            apis,
            exclude: exclude.unwrap_or_default(),
            read_only: table.flag("read_only").unwrap_or(false),
            qualified: table
                .choice("tool_names", &[("method", false), ("qualified", true)])
                // After a mistake here, clashes of names would be false ones.
                .unwrap_or_else(|| table.has("tool_names")),
            overrides,
        }
    }
}

fn overrides(table: &mut Reader<'_, '_>) -> Vec<Override> {
    let mut overrides = Vec::new();
    for (key, node) in table.members("tools").into_iter().flatten() {
        let (Some(selector @ Selector::Method(..)), Item::Table(members)) =
            (Selector::parse(key), &node.item)
        else {
            let fix = "write a table under the API and method in quotes, as in `tools.\"Clients.list\"`";
            table.context.problems.add(
                node.line,
                format_args!("`tools.{key}` is not one method's table"),
                fix,
            );
            continue;
        };
        overrides.push(table.within(&["tools", key], members, |tool| {
            Override {
                selector: At { line: node.line, value: selector },
                name: tool
                    .scalar("name", NAME_RULE, |name| {
                        name.as_str().filter(|name| is_name(name)).map(str::to_owned)
                    })
                    .map(|value| At { line: tool.line("name"), value }),
                description: tool.text("description"),
                timeout: tool.duration("timeout"),
                confirm: tool.text("confirm").map(|value| At { line: tool.line("confirm"), value }),
                rate: Rate::read(tool),
                scopes: tool.values("scopes", SCOPE_FORM, scope).unwrap_or_default(),
            }
        }));
    }
    overrides
}
