//! `serve`: deployments over HTTP.
//!
//! `choose.rs` picks the deployments, and has the config check that they go together. They are started,
//! and `listen.rs` opens their addresses. The process then reloads until a signal tells it to stop.
//!
//! No address may answer until every deployment has started and every address is bound, so that a
//! process that cannot serve all of them serves none.

mod choose;
mod listen;

use std::net::SocketAddr;

use futures_util::future::join_all;
use tokio_util::sync::CancellationToken;

use self::choose::choose;
use self::listen::listen;
use crate::cli::error::CommandError;
use crate::cli::invocation::Invocation;
use crate::cli::process::lifetime::Lifetime;
use crate::cli::process::reload::Reloader;
use crate::cli::served;
use crate::config::network::{ADDRESS_FORM, address};
use crate::running::{Purpose, ShutdownError};

#[derive(clap::Args)]
pub(crate) struct ServeArgs {
    /// Needed when the config has several
    #[arg(conflicts_with = "all")]
    pub deployments: Vec<String>,
    #[command(flatten)]
    pub listening: ListenArgs,
}

// These are also taken with no command, since `serve` is the default one.
#[derive(clap::Args)]
pub(crate) struct ListenArgs {
    /// Serve every deployment that listens
    #[arg(long)]
    pub all: bool,
    /// Listen here, and not where the config says
    #[arg(long, value_name = "ADDR", value_parser = |text: &str| address(text).ok_or(format!("write {ADDRESS_FORM}")))]
    pub listen: Option<SocketAddr>,
}

pub(crate) async fn run(invocation: &Invocation, args: ServeArgs) -> Result<(), CommandError> {
    let plan = invocation.plan();
    let purpose = Purpose::Listening;
    let text = plan.text.clone();
    let tables = choose(plan, &args)?;
    served::say_hidden_errors(&tables);
    let mut deployments = Vec::new();
    for table in tables {
        deployments.push(invocation.app.start(table, purpose, invocation.file.is_some()).await?);
    }
    let mut lifetime = Lifetime::begin(&deployments)?;
    let stop_accepting = CancellationToken::new();
    let servers = listen(&deployments, &stop_accepting)?;
    lifetime
        .reload_until_stopped(Reloader { invocation, purpose, choose: &|plan| choose(plan, &args), text })
        .await;

    stop_accepting.cancel();
    let shut_down = lifetime.shut_down(None).await;
    if !shut_down.as_ref().is_err_and(ShutdownError::has_unfinished_work) {
        lifetime.linger(join_all(servers)).await;
    }
    Ok(shut_down?)
}
