//! Applies a changed config file to the deployments that are being served: all of it, or none.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use tokio::sync::Notify;

use super::Invocation;
use super::output::{count, say};
use crate::app::error::LoadError;
use crate::app::plan::{Plan, Purpose};
use crate::config::deployment::DeploymentConfig;
use crate::config::problem::Problems;
use crate::config::writes::StoreConfig;
use crate::deployment::table::Table;
use crate::transport::Live;

/// The file's text is compared, not its time, so a swapped link or folder is seen too.
const LOOK_EVERY: Duration = Duration::from_millis(500);

pub struct Reloader<'a> {
    pub invocation: &'a Invocation,
    pub lives: &'a [Arc<Live>],
    pub purpose: Purpose,
    /// Takes the served deployments from a plan, as at start-up.
    pub choose: &'a (dyn Fn(Plan) -> Result<Vec<Table>, Problems> + Sync),
    /// The text that they were made from.
    pub text: Option<String>,
}

impl Reloader<'_> {
    pub async fn watch(mut self, hangup: &Notify) -> Infallible {
        let Some(file) = self.invocation.file.as_deref() else { return std::future::pending().await };
        let mut last_seen = self.text.clone();
        loop {
            let asked = tokio::time::timeout(LOOK_EVERY, hangup.notified()).await.is_ok();
            let seen = crate::config::read(file).ok();
            // Half a file can be a valid one that lacks an `exclude`, so the text has to stand still.
            if asked || (seen != self.text && seen == last_seen) {
                let plan = self.invocation.plan();
                if asked || plan.text == seen {
                    self.text.clone_from(&plan.text);
                    if let Err(mistakes) = self.apply(plan).await {
                        mistakes
                            .to_string()
                            .lines()
                            .for_each(|mistake| say(format_args!("error: {mistake}")));
                        say("the config was not reloaded, and the earlier one stays");
                    }
                }
            }
            last_seen = seen;
        }
    }

    async fn apply(&self, plan: Plan) -> Result<(), LoadError> {
        let mut problems = Problems { file: plan.problems.file.clone(), found: Vec::new() };
        let tables = (self.choose)(plan)?;
        let running: Vec<_> = self.lives.iter().map(|live| (live, live.pipeline.load_full())).collect();
        let mut restart = |line, what: String| {
            problems.add(line, format_args!("{what}, which needs a restart"), "restart, or undo it");
        };
        for (_, old) in running
            .iter()
            .filter(|(_, old)| !tables.iter().any(|new| new.config.name == old.table.config.name))
        {
            restart(None, format!("deployment `{}` is no longer served", old.table.config.name));
        }
        let mut pairs = Vec::new();
        for table in tables {
            let (name, place) = (table.config.name.clone(), table.config.line);
            let Some((live, old)) = running.iter().find(|(_, old)| old.table.config.name == name) else {
                restart(place, format!("deployment `{name}` is new"));
                continue;
            };
            for key in fixed_keys(&old.table.config, &table.config, self.purpose) {
                restart(place, format!("`{key}` of deployment `{name}` has changed"));
            }
            pairs.push((live, old, table));
        }
        problems.into_result()?;

        let mut ready = Vec::new();
        for (live, old, table) in pairs {
            ready.push((
                live,
                old,
                Arc::new(self.invocation.app.pipeline(table, self.purpose, Some(old)).await?),
            ));
        }
        for (live, _, new) in &ready {
            live.pipeline.store(new.clone());
        }
        for (live, old, new) in ready {
            if let Some(changes) = live.changes.as_ref().filter(|_| !lists_alike(&old.table, &new.table)) {
                changes.send_replace(());
            }
            if old.table.config.access.auth.identifies() && !new.table.config.access.auth.identifies() {
                say(format_args!("warning: `{}` no longer asks for credentials", new.table.config.name));
            }
            say(format_args!(
                "{}: reloaded ({})",
                new.table.config.name,
                count(new.table.entries.len(), "tool")
            ));
        }
        Ok(())
    }
}

/// The keys that differ, among those that only a restart can apply.
fn fixed_keys(
    old: &DeploymentConfig,
    new: &DeploymentConfig,
    purpose: Purpose,
) -> impl Iterator<Item = &'static str> + use<> {
    let listens = purpose == Purpose::Listening;
    let redis =
        |config: &DeploymentConfig| config.writes.store.clone().filter(|store| *store != StoreConfig::Memory);
    let keys = [
        ("listen", listens && old.network.listen != new.network.listen),
        ("path", listens && old.network.path != new.network.path),
        ("metrics_listen", listens && old.network.metrics != new.network.metrics),
        ("read_timeout", listens && old.limits.read_timeout != new.limits.read_timeout),
        ("settings", old.settings != new.settings),
        ("store", redis(old) != redis(new)),
        ("secret", old.writes.secret != new.writes.secret),
    ];
    keys.into_iter().filter_map(|(key, differs)| differs.then_some(key))
}

fn lists_alike(old: &Table, new: &Table) -> bool {
    let tools = |table: &Table| {
        table.entries.iter().map(|entry| (entry.listing.clone(), entry.scopes.clone())).collect::<Vec<_>>()
    };
    tools(old) == tools(new) && old.config.default_caller == new.config.default_caller
}
