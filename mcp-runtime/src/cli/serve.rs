//! `serve`: deployments over HTTP.

use std::net::SocketAddr;

use futures_util::future::join_all;
use tokio::net::TcpListener;
use tokio_util::sync::CancellationToken;

use super::args::Serve;
use super::output::{Failure, count, say};
use super::{Invocation, check, signals};
use crate::app::plan::{Plan, Purpose};
use crate::deployment::table::Table;
use crate::transport::http::Endpoint;
use crate::transport::http::server::{self, Routes};

pub async fn run(invocation: &Invocation, args: Serve) -> Result<(), Failure> {
    let tables = choose(invocation.plan(), &args)?;

    check::say_hidden_errors(&tables);
    let mut lives = Vec::new();
    for table in tables {
        lives.push(invocation.app.start(table).await?);
    }

    let terminated = signals::termination()?;
    let mut listeners: Vec<(SocketAddr, TcpListener, Routes)> = Vec::new();
    let mut announcements = Vec::new();
    for live in &lives {
        let table = &live.pipeline.load_full().table;
        let Some(address) = table.config.network.listen else { continue };
        let at = listeners
            .iter()
            .position(|(own, ..)| *own == address && address.port() != 0)
            .unwrap_or(listeners.len());
        if at == listeners.len() {
            listeners.push((address, bind(&table.config.name, address).await?, Routes::default()));
        }
        let (_, listener, routes) = &mut listeners[at];
        routes.add(Endpoint::new(live.clone(), false));
        announcements.push(announce(table, listener.local_addr()?));
    }
    announcements.into_iter().for_each(say);

    let stop = CancellationToken::new();
    let servers = listeners
        .into_iter()
        .map(|(_, listener, routes)| tokio::spawn(server::serve(listener, routes, stop.clone())));
    let servers: Vec<_> = servers.collect();
    terminated.await;
    stop.cancel();
    join_all(servers).await;
    join_all(lives.iter().map(|live| live.drain())).await;
    Ok(())
}

/// The deployments to serve, with `--listen` applied.
fn choose(mut plan: Plan, args: &Serve) -> Result<Vec<Table>, Failure> {
    let listens = |table: &&Table| table.config.network.listen.is_some();
    let names = match &plan.names()[..] {
        _ if args.listening.all => {
            plan.tables.iter().filter(listens).map(|table| table.config.name.clone()).collect()
        }
        _ if !args.deployments.is_empty() => args.deployments.clone(),
        names @ [_, _, ..] => {
            let fix = format!("write `serve --all`, or `serve` and any of `{}`", names.join("`, `"));
            plan.problems.add(None, "the config has several deployments", fix);
            Vec::new()
        }
        names => names.to_vec(),
    };
    if args.listening.all && names.is_empty() && !plan.tables.is_empty() {
        plan.problems.add(
            None,
            "every deployment has `listen = \"none\"`",
            "serve one with `stdio`, or give it an address",
        );
    }

    let mut taken: Vec<(SocketAddr, String, String)> = Vec::new();
    for config in
        plan.tables.iter_mut().map(|table| &mut table.config).filter(|config| names.contains(&config.name))
    {
        config.listen_at(args.listening.listen);
        let (name, path) = (&config.name, &config.network.path);
        let Some(address) = config.network.listen else {
            let fix = format!("run `stdio {name}`, or give `--listen ADDR`");
            plan.problems.add(config.line, format_args!("deployment `{name}` has `listen = \"none\"`"), fix);
            continue;
        };
        if let Some((.., other)) =
            taken.iter().find(|own| own.0 == address && own.1 == *path && address.port() != 0)
        {
            let what = format!(
                "deployments `{other}` and `{name}` are both at {}",
                config.network.local_url(address)
            );
            plan.problems.add(
                config.line,
                what,
                "give one another `listen` or `path`, or serve them in separate processes",
            );
        }
        taken.push((address, path.clone(), name.clone()));
    }
    Ok(plan.take(&names, Purpose::Listening)?)
}

async fn bind(name: &str, address: SocketAddr) -> Result<TcpListener, Failure> {
    TcpListener::bind(address).await.map_err(|error| {
        Failure::Failed(match error.kind() {
            std::io::ErrorKind::AddrInUse => {
                format!("`{name}` cannot listen on {address}: the port is in use; stop what holds it, or choose another with `listen` or `--listen`")
            }
            _ => format!("`{name}` cannot listen on {address}: {error}"),
        })
    })
}

fn announce(table: &Table, address: SocketAddr) -> String {
    let config = &table.config;
    let public =
        config.network.public_url.as_ref().map(|url| format!(", public at {url}")).unwrap_or_default();
    format!(
        "{}: {} ({}){public}",
        config.name,
        config.network.local_url(address),
        count(table.entries.len(), "tool")
    )
}
