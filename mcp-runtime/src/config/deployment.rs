//! One `[deployments.name]` table, with `[defaults]` merged in.

use std::net::SocketAddr;
use std::path::PathBuf;

use serde_json::Value;

use super::access::{self, Access, Auth};
use super::directory::Directory;
use super::limits::Limits;
use super::network::{Network, below};
use super::problem::{LineNumber, Problem, Problems};
use super::reader::{ConfigValue, KeyRecords, Restart, TableReader};
use super::selection::Selection;
use super::store::StoreConfig;
use super::variables::Variable;
use super::writes::Writes;
use crate::api::caller::Caller;
use crate::api::settings::Settings;
use crate::schema::shape::fold;
use crate::url::is_safe_url;

/// What the config says about one deployment, with its defaults and its variables filled in.
#[derive(Clone)]
pub(crate) struct DeploymentConfig {
    pub name: String,
    pub line: LineNumber,
    pub selection: Selection,
    pub network: Network,
    pub limits: Limits,
    pub access: Access,
    pub writes: Writes,
    pub audit: Option<PathBuf>,
    /// Whether `audit` is written, which is known even while its path waits for a variable.
    pub audited: bool,
    pub default_caller: Caller,
    pub title: Option<String>,
    pub directory: Directory,
    pub instructions: Option<String>,
    pub settings: Settings,
    pub full_schemas: bool,
    pub ignore_arguments: Vec<String>,
    /// Every use of a variable, whether it is set or not.
    pub variables: Vec<Variable>,
    /// The variables that are not set, and that the deployment needs on any transport.
    pub unset: Vec<Problem>,
    /// The variables that are not set, and that only HTTP needs.
    pub unset_for_http: Vec<Problem>,
    keys: KeyRecords,
}

impl DeploymentConfig {
    /// What its pages call it.
    pub(crate) fn shown_name(&self, application: &str) -> String {
        let application = self.title.as_deref().unwrap_or(application);
        if self.name == "default" {
            application.to_owned()
        } else {
            format!("{application} · {}", self.name)
        }
    }

    pub(crate) fn read(table: &mut TableReader<'_>, name: &str, line: LineNumber) -> Self {
        let network = Network::read(table);
        let access = Access::read(table);
        let selection = Selection::read(table, name, line);
        let limits = Limits::read(table);
        let writes = Writes::read(table, &access.auth);
        let is_ours = |rest: &str| {
            ["oauth", "account"].iter().any(|own| below(rest, &format!("{}/{own}", network.path)).is_some())
        };
        if access.auth.sign_in().is_some() && network.rest_path.as_deref().is_some_and(is_ours) {
            let line = table.line("rest_path");
            table.report(line, "`rest_path` is where people sign in", "choose another, such as \"/api\"");
        }
        if selection.is_searched && !writes.enforce_confirm {
            let line = table.line("confirm");
            table.report(
                line,
                "a client cannot confirm a tool that it reaches by search, as it sees only `call_write_tool`",
                "remove `confirm = \"client\"`, and add `approvals.scope` for clients that cannot ask",
            );
        }
        let audit = table.key("audit").path().optional();
        let default_caller = table.key("default_caller").table_or_empty(access::default_caller);
        let title = table.key("title").text().optional();
        let directory = Directory::read(table);
        let instructions = table.key("instructions").text().optional();
        let settings = table.key("settings").needs_restart(Restart::Always).hidden().data().optional();
        let full_schemas = table.key("schemas").choice(&[("portable", false), ("full", true)]).or(false);
        let ignore_arguments = table
            .key("ignore_arguments")
            .list("an argument's name other than `dry_run`", ignorable_argument)
            .or(Vec::new());

        // Every key must be declared above this line, or it would be recorded for the next deployment.
        let notes = std::mem::take(&mut table.state.notes);
        let mut config = Self {
            name: name.to_owned(),
            line,
            selection,
            network,
            limits,
            access,
            writes,
            audit,
            audited: table.has("audit"),
            default_caller,
            title,
            directory,
            instructions,
            settings: Settings { values: settings.unwrap_or_default(), folder: table.state.folder.clone() },
            full_schemas,
            ignore_arguments,
            variables: notes.variables,
            unset: notes.unset,
            unset_for_http: notes.unset_for_http,
            keys: notes.keys,
        };
        config.record_implied_audience();
        config
    }

    /// The default of `auth.oauth.audience` is the deployment's URL, which is known only once all
    /// keys are read, and only if none of them waits for a variable.
    fn record_implied_audience(&mut self) {
        if self.unset_for_http.is_empty()
            && let Some((_, audience)) = self.token_audience()
        {
            self.keys.replace(&["auth", "oauth", "audience"], audience.written());
        }
    }

    /// Applies `--listen`. The key is then of no use, so its variables need not be set.
    pub(crate) fn listen_at(&mut self, address: SocketAddr) {
        self.network.listen = Some(address);
        self.keys.replace(&["listen"], address.written());
        self.unset_for_http.retain(|unset| unset.line != self.network.listen_line);
    }

    /// The deployment's table with its defaults filled in and its secrets hidden.
    pub(crate) fn shown(&self) -> Value {
        self.keys.shown(&self.variables)
    }

    /// The keys that differ in `new`, among those that only a restart can apply.
    pub(crate) fn changes_needing_restart(&self, new: &Self, is_listening: bool) -> Vec<String> {
        let mut changed = self.keys.changes_needing_restart(&new.keys, is_listening);
        // The default store depends on other keys. A file that is no longer needed can stay in use.
        if !self.writes.is_store_written
            && !new.writes.is_store_written
            && new.writes.store == StoreConfig::Memory
        {
            changed.retain(|key| !key.starts_with("store"));
        } else if changed.iter().any(|key| key == "store") {
            changed.retain(|key| !key.starts_with("store."));
        }
        // A relative path in the settings means another file once the config is in another folder.
        if self.settings.folder != new.settings.folder {
            changed.push("settings".to_owned());
        }
        changed
    }

    /// Reports what a deployment must write out before it faces a network.
    pub(crate) fn check_exposure(&self, embedded: bool, problems: &mut Problems) {
        let mut refuse = |what: &str, fix: &str| {
            problems.add(self.line, format_args!("deployment `{}` {what}", self.name), fix);
        };
        if self.access.auth == Auth::Absent {
            let fix = "write `auth.sign_in`, `auth.keys`, `auth.oauth`, or `auth = \"none\"` to let in whoever reaches it";
            if embedded {
                refuse(
                    "is embedded in a service, and does not say who may call it",
                    &fix.replace("write", "write `auth = \"host\"`,"),
                );
            } else if self.network.is_public() {
                refuse("can be reached from beyond this machine, and does not say who may call it", fix);
            }
        }
        let resource = if embedded { self.network.public_url.clone() } else { self.network.resource() };
        // With port 0, a deployment that issues its own tokens learns its URL when it listens.
        let is_learnt = !embedded
            && self.access.auth.sign_in().is_some()
            && self.network.listen.is_none_or(|address| address.ip().is_loopback());
        if self.access.auth.takes_tokens()
            && !is_learnt
            && resource.is_none()
            && self.unset_for_http.is_empty()
        {
            refuse("uses OAuth, which needs the URL that clients call", "add `public_url`");
        }
        if self.access.auth.sign_in().is_some() && resource.is_some_and(|url| !is_safe_url(&url)) {
            refuse(
                "has `auth.sign_in`, which would send tokens in the clear",
                "make `public_url` an https URL",
            );
        }
        if embedded && self.network.metrics.is_some() {
            refuse(
                "is embedded, so it opens no port for metrics",
                "remove `metrics_listen`, and serve `Deployment::metrics()` on a route of the host's",
            );
        }
    }

    /// The deployment's URL as the issuer of its own tokens. `None` without `auth.sign_in`.
    pub(crate) fn issuer(&self) -> Option<String> {
        self.access.auth.sign_in()?;
        self.network.base_url()
    }

    /// The issuer of the tokens that the deployment takes, and their audience.
    pub(crate) fn token_audience(&self) -> Option<(&str, String)> {
        let oauth = self.access.auth.oauth()?;
        Some((&oauth.issuer, oauth.audience.clone().or_else(|| self.network.resource())?))
    }
}

/// Any argument can be ignored except `dry_run`. Ignoring that would turn a preview into a real write.
fn ignorable_argument(name: &str) -> Option<String> {
    (fold(name) != "dryrun").then(|| name.to_owned())
}
