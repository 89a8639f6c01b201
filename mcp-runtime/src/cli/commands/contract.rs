//! `contract export` and `contract diff`.

use std::path::PathBuf;

use serde_json::json;

use crate::cli::error::CommandError;
use crate::cli::invocation::Invocation;
use crate::cli::output::{Format, print, say};
use crate::deployment::contract::Contract;
use crate::deployment::contract::diff::{ChangeKind, diff};
use crate::text::count;

#[derive(clap::Subcommand)]
pub(crate) enum ContractCommand {
    /// Write every deployment's tools, resources, prompts, schemas and guards to stdout
    Export,
    /// Say what has changed since an earlier contract; exit with 1 on a break
    Diff {
        /// The earlier contract
        file: PathBuf,
        /// Exit with 1 on a change to review too
        #[arg(long)]
        strict: bool,
    },
}

pub(crate) fn run(invocation: &Invocation, command: ContractCommand) -> Result<(), CommandError> {
    let contract = invocation.plan().contract()?;
    match command {
        ContractCommand::Export => print(invocation.format.encode(contract.to_json())?),
        ContractCommand::Diff { file, strict } => {
            let earlier = Contract::read(&file).map_err(CommandError::Usage)?;
            compare(&earlier, &contract, invocation.format, strict)
        }
    }
}

fn compare(earlier: &Contract, now: &Contract, format: Format, strict: bool) -> Result<(), CommandError> {
    let changes = diff(earlier, now);
    if format.is_data() {
        format.print(&json!(changes))?;
    } else {
        changes.iter().try_for_each(print)?;
    }
    let number_of = |kind| changes.iter().filter(|change| change.kind == kind).count();
    let breaks = number_of(ChangeKind::Break);
    let to_review = number_of(ChangeKind::Review);
    say(format_args!(
        "{}: {}, {to_review} to review",
        count(changes.len(), "change"),
        count(breaks, "break")
    ));
    if breaks > 0 || (strict && to_review > 0) { Err(CommandError::Found) } else { Ok(()) }
}
