//! `connections`: lists and ends the connections that people have made by signing in.

use clap::Subcommand;
use jiff::Timestamp;
use serde_json::json;
use tokio_util::task::TaskTracker;

use crate::auth::sign_in::connections::{Connection, Connections};
use crate::cli::error::CommandError;
use crate::cli::invocation::Invocation;
use crate::cli::output::{columns, print, say};
use crate::config::store::StoreConfig;
use crate::running::Purpose;
use crate::store::{self, Store, Unavailable};
use crate::text::{count, visible};

const HEADINGS: [&str; 8] = ["ID", "SUBJECT", "NAME", "TENANT", "CLIENT", "SCOPES", "CREATED", "EXPIRES"];

#[derive(Subcommand)]
pub(crate) enum ConnectionsCommand {
    /// List who has connected which client
    List {
        /// Its name in the config
        deployment: String,
    },
    /// End one connection, or all of a person's; every replica follows within seconds
    #[command(group = clap::ArgGroup::new("which").required(true))]
    Revoke {
        /// Its name in the config
        deployment: String,
        /// The id that `connections list` shows
        #[arg(group = "which")]
        id: Option<String>,
        /// The person's subject or name, as `connections list` shows it
        #[arg(long, group = "which")]
        subject: Option<String>,
    },
}

pub(crate) async fn run(invocation: &Invocation, command: ConnectionsCommand) -> Result<(), CommandError> {
    let (ConnectionsCommand::List { deployment } | ConnectionsCommand::Revoke { deployment, .. }) = &command;
    let connections = open(invocation, deployment).await?;
    let down = |_: Unavailable| CommandError::Failed("the store is not available".to_owned());
    let mut all = connections.all().await.map_err(down)?;
    let ConnectionsCommand::Revoke { id, subject, .. } = command else { return list(invocation, &all) };
    let subject = subject.map(|person| subject_of(person, &all)).transpose()?;
    all.retain(|(own, connection)| id.as_ref() == Some(own) || subject.as_ref() == Some(&connection.subject));
    if all.is_empty() {
        return Err(CommandError::Failed(
            "there is no such connection; `connections list` shows them".to_owned(),
        ));
    }
    for (id, connection) in &all {
        connections.end(id, connection).await.map_err(down)?;
    }
    say(format_args!("ended {}", count(all.len(), "connection")));
    Ok(())
}

/// People can choose some kinds of name themselves, so a name counts only if it is no subject, and only one person's.
fn subject_of(person: String, all: &[(String, Connection)]) -> Result<String, CommandError> {
    if all.iter().any(|(_, connection)| connection.subject == person) {
        return Ok(person);
    }
    let named = all.iter().filter(|(_, connection)| connection.name == person);
    let mut subjects = named.map(|(_, connection)| &connection.subject);
    match subjects.next() {
        Some(first) if subjects.any(|other| other != first) => Err(CommandError::Usage(
            "several people have that name; give the subject that `connections list` shows".to_owned(),
        )),
        first => Ok(first.cloned().unwrap_or(person)),
    }
}

async fn open(invocation: &Invocation, deployment: &str) -> Result<Connections, CommandError> {
    let config = invocation.plan().take_one(deployment, Purpose::Local)?.config;
    if config.access.auth.sign_in().is_none() {
        return Err(CommandError::Usage(format!("deployment `{deployment}` has no `auth.sign_in`")));
    }
    if config.writes.store == StoreConfig::Memory {
        let message = "its store is the server's memory, which no other process can read; name a file, Postgres or Redis as `store`";
        return Err(CommandError::Usage(message.to_owned()));
    }
    let backend = store::open(&config.writes.store, store::namespace(&invocation.app.name, deployment)).await;
    Ok(Connections::new(Store::new(backend.map_err(CommandError::Failed)?, TaskTracker::new())))
}

fn list(invocation: &Invocation, connections: &[(String, Connection)]) -> Result<(), CommandError> {
    let time = |time| format!("{:.0}", Timestamp::from_millisecond(time).unwrap_or_default());
    if invocation.format.is_data() {
        let as_json = |(id, own): &(String, Connection)| {
            json!({
                "id": id, "subject": own.subject, "name": own.name, "tenant": own.tenant,
                "client": own.client.label(), "scopes": own.scopes,
                "created": time(own.created), "expires": time(own.expires),
            })
        };
        return invocation.format.print(&connections.iter().map(as_json).collect());
    }
    let as_row = |(id, own): &(String, Connection)| {
        let tenant = own.tenant.clone().unwrap_or_default();
        let cells = [
            id,
            &own.subject,
            &own.name,
            &tenant,
            &own.client.label(),
            &own.scopes.join(","),
            &time(own.created),
            &time(own.expires),
        ];
        cells.map(|cell| if cell.is_empty() { "-".to_owned() } else { visible(cell) }).to_vec()
    };
    let rows: Vec<_> =
        [HEADINGS.map(str::to_owned).to_vec()].into_iter().chain(connections.iter().map(as_row)).collect();
    print(columns(&rows))
}
