//! `check`: the config against the code. Builds no API object, and needs no variable.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::Invocation;
use super::args::Format;
use super::output::{Failure, count, print, say};
use crate::app::plan::Purpose;
use crate::deployment::table::Table;
use crate::schema::describe::listed;

pub fn run(invocation: &Invocation) -> Result<(), Failure> {
    let plan = invocation.plan();
    let names = plan.names();
    let tables = plan.take(&names, Purpose::Reading)?;
    say_hidden_errors(&tables);
    if invocation.format == Format::Json {
        let deployments =
            tables.iter().map(|table| json!({ "name": table.config.name, "tools": table.entries.len() }));
        return print(format_args!("{:#}", json!({ "deployments": deployments.collect::<Value>() })));
    }
    tables.iter().try_for_each(|table| {
        print(format_args!("{}: {}", table.config.name, count(table.entries.len(), "tool")))
    })
}

pub fn say_hidden_errors(tables: &[Table]) {
    let hiding = tables.iter().flat_map(|table| &table.entries).filter(|entry| entry.output.hides_errors);
    let selectors: BTreeSet<&str> = hiding.map(|entry| entry.selector()).collect();
    if !selectors.is_empty() {
        say(format_args!(
            "warning: agents see every error of {} as internal; derive `McpError` for the error type, or add `map_err`",
            listed(selectors)
        ));
    }
}
