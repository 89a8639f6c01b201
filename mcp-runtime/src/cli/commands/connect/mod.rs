//! `connect`: a deployment, as one client's configuration.
//!
//! `http.rs` or `stdio.rs` works out how the deployment is reached, which is the same for every
//! client. `host.rs` tells them whether this command line is a part of another program's. The crate's
//! `clients/` has each client's [`ClientProfile`], which puts the connection into the client's own words.
//! This file joins the two, and prints the result. With `--write`, `clients/` adds it to the
//! client's file.
//!
//! No secret may be written into a configuration, since such files are often committed. A key or a
//! variable appears only as a reference that the client fills in.

mod host;
mod http;
mod stdio;

use std::ffi::OsString;
use std::path::PathBuf;

use serde_json::Value;

use self::host::Host;
use crate::cli::error::CommandError;
use crate::cli::invocation::Invocation;
use crate::cli::output::{print_toml, say};
use crate::clients::known::ClientName;
use crate::clients::profile::{ClientProfile, FileSyntax, PassedVariable};
use crate::clients::server_name;
use crate::clients::write::{Edits, update};
use crate::config::access::Auth;
use crate::deployment::table::Table;
use crate::running::Purpose;
use crate::text::listed;

#[derive(clap::Args)]
pub(crate) struct ConnectArgs {
    /// The program that is to call the tools
    client: ClientName,
    /// Its name in the config; `default` when there is no config
    deployment: String,
    /// Have the client start this program, and not call it over HTTP
    #[arg(long)]
    stdio: bool,
    /// Add it to the client's usual file, or to this one, and keep all else that is there
    #[arg(long, value_name = "FILE", require_equals = true)]
    #[expect(clippy::option_option, reason = "this is how clap declares a flag whose value is optional")]
    write: Option<Option<PathBuf>>,
}

pub(crate) fn run(invocation: &Invocation, args: &ConnectArgs) -> Result<(), CommandError> {
    let profile = args.client.profile();
    let plan = invocation.plan();
    let needed_by_all = stdio::variables_of_every_command(&plan);
    let table = plan.take_one(&args.deployment, Purpose::Reading)?;
    let config = &table.config;

    let of_process: Vec<OsString> = std::env::args_os().skip(1).collect();
    let host = Host::detect(&of_process, invocation.arguments.get(1..).unwrap_or_default());

    let is_embedded = config.access.auth == Auth::Host && config.network.public_url.is_some();
    let http_entry = if config.network.listen.is_some() || is_embedded {
        profile.http_entry
    } else {
        Err("the deployment has `listen = \"none\"`")
    };
    if !args.stdio
        && let Err(reason) = http_entry
    {
        say(format_args!("note: {reason}, so this uses stdio"));
    }
    let (server, key_variable) = if !args.stdio
        && let Ok(http_entry) = http_entry
    {
        let has_host = !host.is_ok_and(|host| host.subcommand.is_empty());
        let connection = http::connection(&invocation.app.name, config, has_host)?;
        (http_entry(&connection), connection.key_variable)
    } else {
        let host = host.map_err(|reason| {
            CommandError::Usage(format!(
                "the command that a client must start is not known: {reason}. Change that, or write the entry by \
                 hand, with a command that leads to `stdio {}`",
                config.name
            ))
        })?;
        let connection =
            stdio::connection(profile, host, invocation.file.as_deref(), config, &needed_by_all)?;
        say_which_variables_to_set(profile, &connection.variables);
        ((profile.stdio_entry)(&connection), None)
    };

    if args.write.is_none() {
        say(format_args!("add this to {}", profile.file));
    }
    if let Some(variable) = &key_variable {
        say_how_to_get_a_key(profile, &table, variable);
    }
    let document =
        profile.document(&server_name(&invocation.app.name, &config.name), server, key_variable.as_deref());
    match (&args.write, profile.syntax) {
        (Some(file), _) => write(profile, file.clone(), &document),
        (None, FileSyntax::Toml) if !invocation.format.is_data() => print_toml(&document),
        (None, FileSyntax::Toml | FileSyntax::Json) => invocation.format.print(&document),
    }
}

/// `wanted` is the whole of a file that has only this server.
fn write(profile: &ClientProfile, named: Option<PathBuf>, wanted: &Value) -> Result<(), CommandError> {
    let no_home =
        || CommandError::Usage("there is no home folder; name the file with `--write=FILE`".to_owned());
    let path = named.or_else(profile.usual_file).ok_or_else(no_home)?;
    match update(profile, &path, wanted) {
        Ok(Edits { edits, notes }) => {
            for note in notes {
                say(format_args!("note: {note}"));
            }
            let done = if edits.is_empty() { "the server is already in" } else { "wrote the server to" };
            say(format_args!("{done} {}", path.display()));
            Ok(())
        }
        Err(reason) => Err(CommandError::Failed(format!(
            "{} was not changed: {reason}. Correct that, or leave out `--write` and add the server by hand",
            path.display()
        ))),
    }
}

fn say_which_variables_to_set(profile: &ClientProfile, variables: &[PassedVariable]) {
    if !variables.is_empty() {
        let names = listed(variables.iter().map(|variable| format!("`{}`", variable.name)));
        say((profile.how_to_give_variables)(&names));
    }
}

fn say_how_to_get_a_key(profile: &ClientProfile, table: &Table, variable: &str) {
    let name = &table.config.name;
    let scopes = if table.scopes().is_empty() { "" } else { " --scopes SCOPES" };
    say(format_args!(
        "make a key with `key new {name} --subject NAME{scopes}`; {}",
        (profile.how_to_give_key)(variable)
    ));
}
