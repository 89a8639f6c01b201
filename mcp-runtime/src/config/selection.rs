//! The keys that say which tools a deployment has, what they are called, and what they show.

use std::fmt::{self, Display};
use std::time::Duration;

use serde_json::Value;

use super::arguments::ArgumentConfig;
use super::limits::Rate;
use super::problem::LineNumber;
use super::reader::{At, ConfigValue, TableReader};
use super::scope::{SCOPE_FORM, scope};
use super::variables::NeededFor;
use crate::schema::Map;

/// Names tools by their code: `*`, `Api` or `Api.method`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Selector {
    All,
    Api(String),
    Method(String, String),
}

#[derive(Clone)]
pub(crate) struct Selection {
    /// `None` when the key is missing or broken, which is already reported.
    pub apis: Option<Vec<At<Selector>>>,
    pub exclude: Vec<At<Selector>>,
    pub read_only: bool,
    /// Whether a tool's name starts with its API's.
    pub qualified: bool,
    pub overrides: Vec<Override>,
    /// The bindings that hold in every method.
    pub arguments: Vec<ArgumentConfig>,
    /// Whether agents find the tools by search, and are listed only those that `always_listed` selects.
    pub is_searched: bool,
    pub always_listed: Vec<At<Selector>>,
    /// The properties that no result has.
    pub hide: Vec<At<String>>,
}

/// One `tools."Api.method"` table.
#[derive(Clone)]
pub(crate) struct Override {
    pub selector: At<Selector>,
    pub name: Option<At<String>>,
    pub title: Option<String>,
    pub description: Option<String>,
    pub aliases: Vec<String>,
    /// Listed as `_meta`.
    pub meta: Option<Map>,
    pub arguments: Vec<ArgumentConfig>,
    pub timeout: Option<Duration>,
    pub rate: Option<Rate>,
    pub scopes: Vec<String>,
    pub confirm: Option<At<String>>,
    pub hide: Vec<At<String>>,
}

pub(crate) const NAME_RULE: &str =
    "up to 64 ASCII letters, digits, `_` and `-`, starting with a letter or `_`";

/// Whether a tool can have this name, by [`NAME_RULE`].
pub(crate) fn is_name(name: &str) -> bool {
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

    pub(crate) fn matches(&self, api: &str, method: &str) -> bool {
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

impl ConfigValue for Selector {
    fn written(&self) -> Value {
        self.to_string().into()
    }
}

impl Selection {
    /// `name` and `line` are the deployment's.
    ///
    /// Every command needs the variables in these keys. An exclusion or a scope that fell away with
    /// its variable would list what it was meant to hide.
    pub(crate) fn read(table: &mut TableReader<'_>, name: &str, line: LineNumber) -> Self {
        const FORM: &str = "\"Api\", \"Api.method\" or \"*\"";
        if !table.has("apis") {
            let fix = "add `apis = [\"...\"]`, or `apis = [\"*\"]` for every included API";
            table.report(line, format_args!("deployment `{name}` does not say which APIs it serves"), fix);
        }
        let selection = Self {
            apis: table
                .key("apis")
                .needed_for(NeededFor::EveryCommand)
                .list_with_lines(FORM, Selector::parse)
                .optional(),
            exclude: table
                .key("exclude")
                .needed_for(NeededFor::EveryCommand)
                .list_with_lines(FORM, Selector::parse)
                .or(Vec::new()),
            overrides: table
                .key("tools")
                .needed_for(NeededFor::EveryCommand)
                .table(Override::read_all)
                .unwrap_or_default(),
            arguments: table
                .key("arguments")
                .needed_for(NeededFor::EveryCommand)
                .table(ArgumentConfig::read_for_deployment)
                .unwrap_or_default(),
            hide: hide(table),
            read_only: table.key("read_only").flag().or(false),
            qualified: table
                .key("tool_names")
                .choice(&[("method", false), ("qualified", true)])
                // Qualified names rarely clash, so a mistake here leads to no false report of a clash.
                .if_unusable(true)
                .or(false),
            is_searched: table.key("listing").choice(&[("all", false), ("search", true)]).or(false),
            always_listed: table
                .key("always_listed")
                .needed_for(NeededFor::EveryCommand)
                .list_with_lines(FORM, Selector::parse)
                .or(Vec::new()),
        };
        if selection.is_searched && cfg!(not(feature = "search")) {
            let line = table.line("listing");
            let fix = "enable the feature `search` of mcp-runtime";
            table.report(line, "this program was built without search", fix);
        }
        selection
    }

    /// The method's own table, if it has one.
    pub(crate) fn override_of(&self, api: &str, method: &str) -> Option<&Override> {
        self.overrides.iter().find(|given| given.selector.value.matches(api, method))
    }

    /// The `arguments` of that table.
    pub(crate) fn arguments_of(&self, api: &str, method: &str) -> &[ArgumentConfig] {
        self.override_of(api, method).map_or(&[], |given| &given.arguments)
    }
}

fn hide(table: &mut TableReader<'_>) -> Vec<At<String>> {
    // A pattern would match no property, and hide nothing.
    let name =
        |name: &str| (!name.is_empty() && name.len() <= 200 && !name.contains('*')).then(|| name.to_owned());
    let names =
        table.key("hide").needed_for(NeededFor::EveryCommand).list_with_lines("a property's name", name);
    names.filter(|names| !names.is_empty()).optional().unwrap_or_default()
}

impl Override {
    /// Reads the `tools` table. An empty one counts as absent.
    fn read_all(tools: &mut TableReader<'_>) -> Option<Vec<Self>> {
        let mut overrides = Vec::new();
        for (key, node) in tools.all_members() {
            let (Some(selector @ Selector::Method(..)), Some(_)) = (Selector::parse(key), node.as_table())
            else {
                let fix = "write a table under the API and method in quotes, as in `tools.\"Clients.list\"`";
                tools.report(node.line, format_args!("`tools.{key}` is not one method's table"), fix);
                continue;
            };
            let selector = At { line: node.line, value: selector };
            overrides.push(tools.key(key).table_or_empty(|tool| Self::read(tool, selector)));
        }
        (!overrides.is_empty()).then_some(overrides)
    }

    fn read(tool: &mut TableReader<'_>, selector: At<Selector>) -> Self {
        let tool_name = |value: &Value| value.as_str().filter(|name| is_name(name)).map(str::to_owned);
        Self {
            selector,
            name: tool.key("name").scalar(NAME_RULE, tool_name).optional_with_line(),
            title: tool.key("title").text().optional(),
            description: tool.key("description").text().optional(),
            aliases: tool
                .key("aliases")
                .list(NAME_RULE, |alias| is_name(alias).then(|| alias.to_owned()))
                .optional()
                .unwrap_or_default(),
            meta: tool.key("meta").data().optional(),
            arguments: tool.key("arguments").table(ArgumentConfig::read_for_method).unwrap_or_default(),
            timeout: tool.key("timeout").duration().optional(),
            confirm: tool.key("confirm").text().optional_with_line(),
            rate: Rate::read(tool),
            hide: hide(tool),
            scopes: tool
                .key("scopes")
                .list(SCOPE_FORM, scope)
                .filter(|scopes| !scopes.is_empty())
                .optional()
                .unwrap_or_default(),
        }
    }
}
