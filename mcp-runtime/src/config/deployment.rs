//! One `[deployments.name]` table, with `[defaults]` merged in.

use std::path::PathBuf;

use super::access::{self, Access, Auth};
use super::limits::Limits;
use super::network::Network;
use super::problem::{Line, Problem, Problems};
use super::reader::Reader;
use super::selection::Selection;
use super::variables::Variable;
use super::writes::Writes;
use crate::api::caller::Caller;
use crate::api::settings::Settings;
use crate::schema::shape::fold;

#[derive(Clone)]
pub struct DeploymentConfig {
    pub name: String,
    pub line: Line,
    pub selection: Selection,
    pub network: Network,
    pub limits: Limits,
    pub access: Access,
    pub writes: Writes,
    pub audit: Option<PathBuf>,
    /// True also while the path waits for a variable.
    pub audited: bool,
    pub default_caller: Caller,
    pub instructions: Option<String>,
    pub settings: Settings,
    pub full_schemas: bool,
    pub ignore_arguments: Vec<String>,
    pub variables: Vec<Variable>,
    /// Variables that are not set, and that any use of the deployment needs.
    pub unset: Vec<Problem>,
    /// Those that only HTTP needs.
    pub unset_for_http: Vec<Problem>,
}

impl DeploymentConfig {
    pub fn read(table: &mut Reader<'_, '_>, name: &str, line: Line) -> Self {
        let network = Network::read(table);
        let access = Access::read(table);
        let unset_for_http = std::mem::take(&mut table.context.unset);
        // Ignoring it would turn a requested preview into a real write.
        let ignorable = |key: &str| (fold(key) != "dryrun").then(|| key.to_owned());
        Self {
            name: name.to_owned(),
            line,
            selection: Selection::read(table, name, line),
            network,
            limits: Limits::read(table),
            access,
            writes: Writes::read(table),
            audited: table.has("audit"),
            audit: table.path("audit"),
            default_caller: access::default_caller(table),
            instructions: table.text("instructions"),
            settings: Settings { values: table.data("settings"), folder: table.context.folder.to_owned() },
            full_schemas: table.choice("schemas", &[("portable", false), ("full", true)]).unwrap_or(false),
            ignore_arguments: table
                .values("ignore_arguments", "an argument's name other than `dry_run`", ignorable)
                .unwrap_or_default(),
            variables: std::mem::take(&mut table.context.variables),
            unset: std::mem::take(&mut table.context.unset),
            unset_for_http,
        }
    }

    /// Applies `--listen`.
    pub fn listen_at(&mut self, address: Option<std::net::SocketAddr>) {
        if address.is_some() {
            self.network.listen = address;
            self.unset_for_http.retain(|unset| unset.line != self.network.listen_line);
        }
    }

    /// What a deployment must write out before it faces a network.
    pub fn check_exposure(&self, embedded: bool, problems: &mut Problems) {
        let mut refuse = |what: &str, fix: &str| {
            problems.add(self.line, format_args!("deployment `{}` {what}", self.name), fix);
        };
        if self.access.auth == Auth::Absent {
            let fix = "write `auth.keys`, `auth.oauth`, or `auth = \"none\"` to let in whoever reaches it";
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
        if self.access.auth.oauth().is_some() && resource.is_none() && self.unset_for_http.is_empty() {
            refuse("uses OAuth, which needs the URL that clients call", "add `public_url`");
        }
        if embedded && self.network.metrics.is_some() {
            refuse(
                "is embedded, so it opens no port for metrics",
                "remove `metrics_listen`, and count calls in an interceptor",
            );
        }
    }

    /// The issuer of the tokens that it takes, and their audience.
    pub fn token_audience(&self) -> Option<(&str, String)> {
        let oauth = self.access.auth.oauth()?;
        Some((&oauth.issuer, oauth.audience.clone().or_else(|| self.network.resource())?))
    }
}
