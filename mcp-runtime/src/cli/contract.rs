//! `contract export` and `contract diff`.

use std::path::PathBuf;

use serde_json::json;

use super::Invocation;
use super::args::Format;
use super::output::{Failure, count, print, say};
use crate::deployment::contract::Contract;
use crate::deployment::contract::diff::{Kind, diff};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Write every deployment's tools, schemas and guards to stdout
    Export,
    /// Say what has changed since an earlier contract; exit with 1 on a break
    Diff {
        /// The earlier contract
        file: PathBuf,
    },
}

pub fn run(invocation: &Invocation, command: Command) -> Result<(), Failure> {
    let contract = invocation.plan().contract()?;
    let Command::Diff { file } = command else { return print(contract.to_json()) };
    let changes = diff(&Contract::read(&file).map_err(Failure::Usage)?, &contract);
    match invocation.format {
        Format::Json => print(format_args!("{:#}", json!(changes)))?,
        Format::Text => changes.iter().try_for_each(print)?,
    }
    let number = |kind| changes.iter().filter(|change| change.kind == kind).count();
    say(format_args!(
        "{}: {}, {} to review",
        count(changes.len(), "change"),
        count(number(Kind::Break), "break"),
        number(Kind::Review)
    ));
    if number(Kind::Break) > 0 { Err(Failure::Found) } else { Ok(()) }
}
