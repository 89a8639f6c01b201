//! The keys that change arguments: `arguments.NAME`, in a method's table and in a deployment's.

use serde_json::Value;

use super::problem::LineNumber;
use super::reader::TableReader;
use super::tree::TomlNode;
use super::variables::NeededFor;
use crate::api::caller::CallerPart;

const NAME_FORM: &str = "up to 64 ASCII letters, digits, `_`, `.` and `-`";

/// What the config says of one argument.
#[derive(Clone)]
pub(crate) struct ArgumentConfig {
    /// Its name in the code.
    pub argument: String,
    pub line: LineNumber,
    pub name: Option<String>,
    pub description: Option<String>,
    pub source: ValueSource,
    /// The environment variables in its value or its default, which may therefore be a secret.
    pub variables: Vec<String>,
    /// Whether agents may send it although the deployment binds its name elsewhere.
    pub is_open: bool,
}

/// Where an argument's value comes from.
#[derive(Clone, PartialEq)]
pub(crate) enum ValueSource {
    /// The agent sends it, as the code has it.
    Agent,
    /// The agent can send it, and otherwise it has this value.
    Default(Value),
    /// It always has this value, which is null while it waits for a variable.
    Fixed(Value),
    Caller(CallerPart),
}

impl ValueSource {
    /// Whether the server alone sets the value.
    pub(crate) fn is_bound(&self) -> bool {
        matches!(self, Self::Fixed(_) | Self::Caller(_))
    }
}

impl ArgumentConfig {
    /// One that changes nothing.
    pub(crate) fn new(argument: &str, line: LineNumber) -> Self {
        Self {
            argument: argument.to_owned(),
            line,
            name: None,
            description: None,
            source: ValueSource::Agent,
            variables: Vec::new(),
            is_open: false,
        }
    }

    pub(crate) fn is_only_open(&self) -> bool {
        self.is_open && self.source == ValueSource::Agent && self.name.is_none() && self.description.is_none()
    }

    /// Reads the `arguments` of a method's table. An empty table counts as absent.
    pub(super) fn read_for_method(arguments: &mut TableReader<'_>) -> Option<Vec<Self>> {
        read_each(arguments, |keys, argument, line| {
            let argument_name =
                |value: &Value| value.as_str().filter(|name| is_name(name)).map(str::to_owned);
            let name = keys.key("name").scalar(NAME_FORM, argument_name).optional();
            let description = keys.key("description").text().optional();
            let is_open = keys.key("open").flag().optional() == Some(true);
            let default = read_value(keys, "default", NeededFor::EveryCommand);
            Self { name, description, is_open, ..Self::read_source(keys, argument, line, default) }
        })
    }

    /// Reads a deployment's own `arguments`, each of which is a binding. An empty table counts as absent.
    pub(super) fn read_for_deployment(arguments: &mut TableReader<'_>) -> Option<Vec<Self>> {
        read_each(arguments, |keys, argument, line| {
            if !["value", "caller", "claim"].into_iter().any(|key| keys.has(key)) {
                let fix = "add `caller`, `claim` or `value`; other keys go into a method's table";
                keys.report(line, format_args!("`arguments.{argument}` binds nothing"), fix);
            }
            Self::read_source(keys, argument, line, None)
        })
    }

    fn read_source(
        keys: &mut TableReader<'_>,
        argument: &str,
        line: LineNumber,
        default: Option<(Value, Vec<String>)>,
    ) -> Self {
        // No listing has a fixed value, so only running needs its variables.
        let value = read_value(keys, "value", NeededFor::Running);
        // A method can read an empty value as no restriction, and a variable is easily empty by mistake.
        if value.as_ref().is_some_and(|(value, variables)| !variables.is_empty() && is_left_empty(value)) {
            keys.report(line, format_args!("the variable in `arguments.{argument}` is empty"), "set it");
        }
        let variables = value.iter().chain(&default).flat_map(|(_, names)| names.clone()).collect();
        let is_tenant = keys.key("caller").choice(&[("subject", false), ("tenant", true)]).optional();
        let sources = [
            value.map(|(value, _)| ValueSource::Fixed(value)),
            is_tenant.map(|is_tenant| {
                ValueSource::Caller(if is_tenant { CallerPart::Tenant } else { CallerPart::Subject })
            }),
            keys.key("claim").text().optional().map(|claim| ValueSource::Caller(CallerPart::Claim(claim))),
            default.map(|(default, _)| ValueSource::Default(default)),
        ];

        let mut sources = sources.into_iter().flatten();
        let source = sources.next().unwrap_or(ValueSource::Agent);
        if sources.next().is_some() {
            let fix = "keep one of `value`, `caller`, `claim` and `default`, counting those in `[defaults]`";
            keys.report(line, format_args!("`arguments.{argument}` gets its value in two ways"), fix);
        }
        Self { source, variables, ..Self::new(argument, line) }
    }
}

fn read_each(
    arguments: &mut TableReader<'_>,
    read: impl Fn(&mut TableReader<'_>, &str, LineNumber) -> ArgumentConfig,
) -> Option<Vec<ArgumentConfig>> {
    let mut all = Vec::new();
    for (argument, node) in arguments.all_members() {
        if node.as_table().is_none() {
            let fix = format!("write `arguments.{argument}.value = ...` to fix it, or `.default = ...`");
            arguments.report(node.line, format_args!("`arguments.{argument}` is not a table"), fix);
            continue;
        }
        all.push(arguments.key(argument).table_or_empty(|keys| read(keys, argument, node.line)));
    }
    (!all.is_empty()).then_some(all)
}

/// Also gives the names of the variables in the value.
fn read_value(
    keys: &mut TableReader<'_>,
    key: &'static str,
    needed_for: NeededFor,
) -> Option<(Value, Vec<String>)> {
    let variables = keys.get(key).map(TomlNode::variable_names).unwrap_or_default();
    let value = keys.key(key).needed_for(needed_for);
    let value = if variables.is_empty() { value } else { value.hidden() }.any().optional()?;
    Some((value, variables))
}

/// Whether a value's variables are set to nothing, also as the text of a list. One that is not set is null.
fn is_left_empty(value: &Value) -> bool {
    match value {
        Value::String(text) => is_empty(&text.parse().unwrap_or_else(|_| value.clone())),
        Value::Array(items) => items.iter().all(is_left_empty),
        Value::Object(members) => members.values().all(is_left_empty),
        Value::Null | Value::Bool(_) | Value::Number(_) => false,
    }
}

/// Whether a method could read this value as no restriction.
pub(crate) fn is_empty(value: &Value) -> bool {
    match value {
        Value::Null => true,
        Value::String(text) => text.trim().is_empty(),
        Value::Array(items) => items.iter().all(is_empty),
        Value::Object(members) => members.values().all(is_empty),
        Value::Bool(_) | Value::Number(_) => false,
    }
}

fn is_name(name: &str) -> bool {
    (1..=64).contains(&name.len()) && name.chars().all(|c| c.is_ascii_alphanumeric() || "_.-".contains(c))
}
