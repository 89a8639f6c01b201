//! The commands and their flags.

use std::net::SocketAddr;
use std::path::PathBuf;

use clap::{Parser, Subcommand, ValueEnum};

use crate::config::network::{ADDRESS_FORM, address};

#[derive(Parser)]
#[command(
    after_help = "Exit codes: 0; 1 for a failure or a finding; 2 for wrong usage or config.\nRUST_LOG sets the log level."
)]
pub struct Args {
    /// The config file [default: the variable `MCP_CONFIG`, else ./mcp.toml]
    #[arg(long, global = true, value_name = "FILE")]
    pub config: Option<PathBuf>,
    /// How data is printed
    #[arg(long, global = true, value_enum, default_value_t)]
    pub format: Format,
    #[command(flatten)]
    pub listening: Listening,
    #[command(subcommand)]
    pub command: Option<Command>,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, ValueEnum)]
pub enum Format {
    #[default]
    Text,
    Json,
}

#[derive(Subcommand)]
pub enum Command {
    /// Serve deployments over HTTP (the default command)
    Serve(Serve),
    /// Serve one deployment over stdin and stdout
    Stdio {
        /// Its name in the config; `default` when there is no config
        deployment: String,
    },
    /// Check the config against the code, and lint the tools
    Check {
        /// Exit with 1 on a warning
        #[arg(long)]
        strict: bool,
    },
    /// Write the tools' contract, or compare it with an earlier one
    #[command(subcommand)]
    Contract(super::contract::Command),
    /// Probe a running deployment as a client would
    Doctor(super::doctor::Args),
    /// List a deployment's tools, or show which deployment has which
    Tools {
        /// Its name in the config
        deployment: Option<String>,
    },
    /// Print one HTML page that shows the tools of every deployment
    Catalog,
    /// Call one tool in this process
    Call(Call),
    /// Print the configuration that connects a client to a deployment
    Connect(super::connect::Args),
    /// Print the resolved config, or its JSON Schema
    #[command(subcommand)]
    Config(super::config::Command),
    /// Make, list and revoke API keys
    #[command(subcommand)]
    Key(super::key::Command),
}

#[derive(clap::Args)]
pub struct Serve {
    /// Needed when the config has several
    #[arg(conflicts_with = "all")]
    pub deployments: Vec<String>,
    #[command(flatten)]
    pub listening: Listening,
}

#[derive(clap::Args)]
pub struct Listening {
    /// Serve every deployment that listens
    #[arg(long)]
    pub all: bool,
    /// Listen here, and not where the config says
    #[arg(long, value_name = "ADDR", value_parser = |text: &str| address(text).ok_or(format!("write {ADDRESS_FORM}")))]
    pub listen: Option<SocketAddr>,
}

#[derive(clap::Args)]
pub struct Call {
    /// Its name in the config; `default` when there is no config
    pub deployment: String,
    /// The name that `tools` shows
    pub tool: String,
    /// The arguments, as a JSON object
    #[arg(value_name = "JSON", default_value = "{}")]
    pub arguments: String,
    /// Approve the call, if the tool asks a person to
    #[arg(long)]
    pub yes: bool,
}
