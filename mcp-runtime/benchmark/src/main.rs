//! `cargo run --release -p benchmark`. The book's page on performance has the method.

mod agents;
mod builds;
mod calls;
mod clients;
mod process;
mod report;
mod rest;
mod search;
mod servers;
mod sign_in;
mod stdio;
mod stores;
mod stress;
mod wire;
mod workload;

use std::path::PathBuf;
use std::process::ExitCode;

use clap::{Parser, Subcommand};

use self::servers::Kind;

/// Needs Linux, two cores, and wrk. With no command: `calls`, `stdio`, `rest` and `rebuild`
#[derive(Parser)]
struct Args {
    #[command(subcommand)]
    command: Option<Command>,
    /// How many times each figure is measured
    #[arg(long, global = true, default_value_t = 9, value_parser = clap::value_parser!(u8).range(1..))]
    rounds: u8,
}

#[derive(Subcommand)]
enum Command {
    /// Calls a second, latency and memory, beside rmcp's macros and a bare handler
    Calls {
        /// Only the workloads whose name has this text
        #[arg(default_value = "")]
        only: String,
    },
    /// Calls a second over stdio, with many in flight, beside rmcp's macros
    Stdio,
    /// How often `find_tools` finds the right tool, and how long it takes among 10,000
    Search {
        /// Has `tools.json`, of names and descriptions, and `queries.csv`, with the columns `query` and `tool`
        folder: PathBuf,
    },
    /// Calls a second of a REST route, beside the same route written by hand
    Rest,
    /// Calls a second with the token of a sign-in, beside an API key, and how long a revocation takes
    SignIn,
    /// Keyed writes a second with the file, Postgres and Redis, which it starts
    Stores {
        /// Measures again once each store has this many; 0 for not
        #[arg(long, default_value_t = 1_000_000)]
        records: u32,
    },
    /// The time to rebuild 200 tools after an edit, beside rmcp's macros
    Rebuild,
    /// Dependencies and the CPU time of a cold build, for each set of features
    Features {
        /// Only these sets, such as `cli` or `cli,oauth`
        sets: Vec<String>,
    },
    /// Memory, fairness and growth, under a memory cap
    Stress {
        /// Only these groups of cases
        groups: Vec<stress::Group>,
    },
    /// One of the servers that the other commands start
    #[command(hide = true)]
    Serve {
        kind: Kind,
        port: u16,
        tools: usize,
        /// For our command line
        #[arg(trailing_var_arg = true)]
        args: Vec<String>,
    },
}

fn main() -> anyhow::Result<ExitCode> {
    let Args { command, rounds } = Args::parse();
    match command {
        None => {
            calls::run("", rounds)?;
            stdio::run(rounds)?;
            rest::run(rounds)?;
            builds::rebuild(rounds)?;
        }
        Some(Command::Stdio) => stdio::run(rounds)?,
        Some(Command::Search { folder }) => search::run(&folder)?,
        Some(Command::Calls { only }) => calls::run(&only, rounds)?,
        Some(Command::Rest) => rest::run(rounds)?,
        Some(Command::SignIn) => sign_in::run(rounds)?,
        Some(Command::Stores { records }) => stores::run(records, rounds)?,
        Some(Command::Rebuild) => builds::rebuild(rounds)?,
        Some(Command::Features { sets }) => builds::features(&sets)?,
        Some(Command::Stress { groups }) => stress::run(&groups)?,
        Some(Command::Serve { kind, port, tools, args }) => return servers::run(kind, port, tools, args),
    }
    Ok(ExitCode::SUCCESS)
}
