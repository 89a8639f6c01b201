//! `tools`: what one deployment lists, or which deployment has which tool, resource and prompt.

use std::sync::Arc;

use serde_json::{Value, json};

use crate::cli::error::CommandError;
use crate::cli::invocation::Invocation;
use crate::cli::output::{Format, columns, print};
use crate::cli::served::{MatrixRow, ServedKind, approvers, matrix, say_withheld};
use crate::deployment::operation::Operation;
use crate::deployment::table::Table;
use crate::running::Purpose;
use crate::schema::Map;
use crate::text::cut;

#[derive(clap::Args)]
pub(crate) struct ToolsArgs {
    /// Its name in the config
    deployment: Option<String>,
    /// Show only this kind [default: all as text, and `tool` as JSON]
    #[arg(long, value_enum)]
    kind: Option<ServedKind>,
    /// Show only the ten tools that fit these words best, as `find_tools` ranks them
    #[cfg(feature = "search")]
    #[arg(long, value_name = "WORDS", requires = "deployment", conflicts_with = "kind")]
    query: Option<String>,
}

/// How many tools `--query` shows.
#[cfg(feature = "search")]
const MAX_FOUND: usize = 10;

pub(crate) fn run(invocation: &Invocation, args: &ToolsArgs) -> Result<(), CommandError> {
    let format = invocation.format;
    let kinds = match args.kind {
        Some(kind) => vec![kind],
        // A program that reads the list takes each entry for a tool.
        None if format.is_data() => vec![ServedKind::Tool],
        None => ServedKind::ALL.to_vec(),
    };
    let plan = invocation.plan();
    if let Some(deployment) = &args.deployment {
        let table = plan.take_one(deployment, Purpose::Reading)?;
        say_withheld(std::slice::from_ref(&table));
        #[cfg(feature = "search")]
        if let Some(query) = &args.query {
            let search = crate::deployment::search::ToolSearch::new(&table.tools, &table.config);
            let mut found = search.best(query, MAX_FOUND).peekable();
            if found.peek().is_none() && !format.is_data() {
                crate::cli::output::say("no tool fits these words");
                return Ok(());
            }
            return list(&table, found, format);
        }
        return list(&table, kinds.iter().flat_map(|kind| kind.among(&table)), format);
    }
    let names = plan.names();
    let tables = plan.take_all()?;
    say_withheld(&tables);
    let rows = kinds.into_iter().flat_map(|kind| matrix(&tables, kind));
    if format.is_data() {
        let row = |(first, cells): MatrixRow<'_>| {
            let served: Map = names
                .iter()
                .zip(cells)
                .filter_map(|(name, cell)| Some((name.clone(), cell?.address().into())))
                .collect();
            json!({ "method": first.selector(), "read_only": first.is_read(), "deployments": served })
        };
        return format.print(&rows.map(row).collect::<Value>());
    }
    let mut lines = vec![[vec!["METHOD".to_owned(), "KIND".to_owned()], names].concat()];
    for (first, cells) in rows {
        let cells = cells.into_iter().map(|cell| cell.map_or("-", Operation::address));
        lines.push([first.selector(), kind(first)].into_iter().chain(cells).map(str::to_owned).collect());
    }
    print(columns(&lines))
}

fn list<'a>(
    table: &Table,
    operations: impl Iterator<Item = &'a Arc<Operation>>,
    format: Format,
) -> Result<(), CommandError> {
    if format.is_data() {
        let listed: Vec<&str> = operations.map(|operation| &*operation.listing).collect();
        return print(format.encode(crate::json::indented(&format!("[{}]", listed.join(","))))?);
    }
    let row = |operation: &Arc<Operation>| {
        let summary =
            operation.description.as_deref().and_then(|text| text.lines().next()).unwrap_or_default();
        let needs =
            operation.policy.needed_scopes().map(|scopes| format!(" [needs {scopes}]")).unwrap_or_default();
        let poll_after = operation.policy.poll_after.map(humantime::format_duration);
        let polled = poll_after.map(|wait| format!(" [polled after {wait}]")).unwrap_or_default();
        let approvals = table.config.writes.approvals.as_ref().filter(|_| operation.policy.has_questions());
        let approved = approvals.map(|approvals| format!(" [approved by {}]", approvers(approvals)));
        let asks = if operation.policy.may_ask { " [may ask]" } else { "" };
        let preview = if operation.declared.preview { " [previews]" } else { "" };
        let view = operation.declared.view.map(|uri| format!(" [view {uri}]")).unwrap_or_default();
        let handles =
            operation.declared.handles().map(|route| format!(" [handles {route}]")).unwrap_or_default();
        let bound = operation.presets.describe_bound().join(", ");
        let bound = if bound.is_empty() { bound } else { format!(" [sets {bound}]") };
        let notes = cut(summary, 100)
            + &needs
            + &bound
            + preview
            + asks
            + &approved.unwrap_or_default()
            + &polled
            + &view
            + &handles;
        let route = table.routes.of(operation).map(|route| format!(" [{route}]")).unwrap_or_default();
        let searched = if operation.is_tool() && !table.is_listed(operation) { " [by search]" } else { "" };
        vec![operation.address().to_owned(), kind(operation).to_owned(), notes + &route + searched]
    };
    print(columns(&operations.map(row).collect::<Vec<_>>()))
}

fn kind(operation: &Operation) -> &'static str {
    match (operation.is_tool(), operation.is_read()) {
        (true, true) => "read",
        (true, false) => "write",
        (false, _) => operation.id.kind.name(),
    }
}
