//! One `[deployments.name]` table, with `[defaults]` merged in.

use std::time::Duration;

use super::network::Network;
use super::problem::{Line, Problem, Problems};
use super::reader::Reader;
use super::selection::Selection;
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
    /// Whether `auth = "none"` is written out.
    pub open: bool,
    pub default_caller: Caller,
    pub instructions: Option<String>,
    pub settings: Settings,
    pub full_schemas: bool,
    pub ignore_arguments: Vec<String>,
    /// Variables that are not set, and that any use of the deployment needs.
    pub unset: Vec<Problem>,
    /// Those that only HTTP needs.
    pub unset_for_http: Vec<Problem>,
}

#[derive(Clone, Copy)]
pub struct Limits {
    pub timeout: Duration,
    pub request_size: usize,
    pub result_size: usize,
    pub content_size: usize,
}

impl DeploymentConfig {
    pub fn read(table: &mut Reader<'_, '_>, name: &str, line: Line) -> Self {
        let network = Network::read(table);
        let open = table.choice("auth", &[("none", ())]).is_some();
        let unset_for_http = std::mem::take(&mut table.context.unset);
        // Ignoring it would turn a requested preview into a real write.
        let ignorable = |key: &str| (fold(key) != "dryrun").then(|| key.to_owned());
        Self {
            name: name.to_owned(),
            line,
            selection: Selection::read(table, name, line),
            network,
            limits: Limits::read(table),
            open,
            default_caller: Caller::new("anonymous"),
            instructions: table.text("instructions"),
            settings: Settings { values: table.data("settings"), folder: table.context.folder.to_owned() },
            full_schemas: table.choice("schemas", &[("portable", false), ("full", true)]).unwrap_or(false),
            ignore_arguments: table
                .values("ignore_arguments", "an argument's name other than `dry_run`", ignorable)
                .unwrap_or_default(),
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
        if (embedded || self.network.is_public()) && !self.open {
            let why =
                if embedded { "is embedded in a service" } else { "can be reached from beyond this machine" };
            let what = format!("deployment `{}` {why}, and does not say who may call it", self.name);
            problems.add(self.line, what, "write `auth = \"none\"` to let in whoever reaches it");
        }
    }
}

impl Limits {
    fn read(table: &mut Reader<'_, '_>) -> Self {
        const MIB: usize = 1 << 20;
        Self {
            timeout: table.duration("timeout").unwrap_or(Duration::from_mins(1)),
            request_size: table.size("max_request_size").unwrap_or(4 * MIB),
            result_size: table.size("max_result_size").unwrap_or(MIB),
            content_size: table.size("max_content_size").unwrap_or(16 * MIB),
        }
    }
}
