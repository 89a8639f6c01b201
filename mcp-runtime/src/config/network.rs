//! The keys that say where a deployment listens, and under which names it may be reached.

use std::net::{IpAddr, Ipv4Addr, SocketAddr};
use std::sync::{Arc, OnceLock};

use http::uri::Authority;

use super::problem::LineNumber;
use super::reader::{ConfigValue, Restart, TableReader};
use super::variables::NeededFor;
use crate::url::{is_loopback, origin, web_url};

pub(crate) const DEFAULT_ADDRESS: SocketAddr = SocketAddr::new(IpAddr::V4(Ipv4Addr::LOCALHOST), 8080);
pub(crate) const ADDRESS_FORM: &str =
    "an IP address and a port, such as \"127.0.0.1:8080\" or \"0.0.0.0:8080\"";
pub(crate) const HEALTH_PATH: &str = "/health";

#[derive(Clone)]
pub(crate) struct Network {
    /// `None` if the deployment is for stdio only.
    pub listen: Option<SocketAddr>,
    pub listen_line: LineNumber,
    /// What `listen` has come to, once it is bound. That differs for port 0. A reload keeps it.
    pub local_address: Arc<OnceLock<SocketAddr>>,
    pub metrics: Option<SocketAddr>,
    /// The path has no slash at its end, so the root is the empty text.
    pub path: String,
    /// Where the tools are served over REST, with no slash at its end. `None` if they are not.
    pub rest_path: Option<String>,
    pub public_url: Option<String>,
    /// The allowed hosts in lower case, with the public URL's. Loopback is always allowed besides.
    pub hosts: Vec<String>,
    /// The allowed origins in lower case. `None` allows pages on loopback.
    pub origins: Option<Vec<String>>,
}

impl Network {
    pub(crate) fn read(table: &mut TableReader<'_>) -> Self {
        let listen = table
            .key("listen")
            .needed_for(NeededFor::Http)
            .needs_restart(Restart::WhenListening)
            .filled(&format!("{ADDRESS_FORM}, or \"none\""), address_or_none)
            .written_as(|address| address.map_or_else(|| "none".into(), |address| address.written()))
            .or(Some(DEFAULT_ADDRESS));
        let path = table
            .key("path")
            .needed_for(NeededFor::Http)
            .needs_restart(Restart::WhenListening)
            .filled("a path such as \"/mcp\", of letters, digits and `-._~/`, other than \"/health\"", path)
            .written_as(|path| path_or_root(path).into())
            .or("/mcp".to_owned());
        let rest_path = read_rest_path(table, &path);
        let public_url = table
            .key("public_url")
            .needed_for(NeededFor::Http)
            .filled("the whole URL, such as \"https://api.example.com/mcp\"", public_url)
            .optional();
        let public_host = public_url.as_deref().and_then(host_of);
        let hosts = table
            .key("allowed_hosts")
            .needed_for(NeededFor::Http)
            .list("a host name such as \"api.example.com\", or \"*\"", allowed_host)
            .completed_by(|hosts| hosts.into_iter().flatten().chain(public_host).collect());
        let origins = table
            .key("allowed_origins")
            .needed_for(NeededFor::Http)
            .list("an origin such as \"https://app.example.com\", or \"*\"", allowed_origin)
            .optional();
        let metrics = table
            .key("metrics_listen")
            .needed_for(NeededFor::Http)
            .needs_restart(Restart::WhenListening)
            .filled(ADDRESS_FORM, address)
            .optional();
        Self {
            listen,
            local_address: Arc::default(),
            listen_line: table.line("listen"),
            metrics,
            path,
            rest_path,
            public_url,
            hosts,
            origins,
        }
    }

    /// Whether anything but this machine is meant to reach the deployment.
    pub(crate) fn is_public(&self) -> bool {
        let is_local = |host: &String| host.parse::<Authority>().is_ok_and(|host| is_loopback(host.host()));
        self.listen.is_some_and(|address| !address.ip().is_loopback()) || !self.hosts.iter().all(is_local)
    }

    /// The URL that clients call, where that is known.
    pub(crate) fn resource(&self) -> Option<String> {
        let local = self
            .local_address
            .get()
            .copied()
            .or(self.listen)
            .filter(|address| address.ip().is_loopback() && address.port() != 0);
        self.public_url.clone().or_else(|| local.map(|address| self.local_url(address)))
    }

    /// The same with no slash at its end, for the paths below it.
    pub(crate) fn base_url(&self) -> Option<String> {
        Some(self.resource()?.trim_end_matches('/').to_owned())
    }

    /// The deployment's URL at an address on which it listens.
    pub(crate) fn local_url(&self, address: SocketAddr) -> String {
        format!("http://{address}{}", path_or_root(&self.path))
    }
}

/// It takes no variable, since a contract holds it. `mcp_path` is the deployment's `path`.
fn read_rest_path(table: &mut TableReader<'_>, mcp_path: &str) -> Option<String> {
    const FORM: &str =
        "a path such as \"/api\", of letters, digits and `-._~/`, other than \"/\" and \"/health\"";
    let below_root = |value: &serde_json::Value| path(value.as_str()?).filter(|path| !path.is_empty());
    let rest_path =
        table.key("rest_path").needs_restart(Restart::WhenListening).scalar(FORM, below_root).optional()?;
    let line = table.line("rest_path");
    if cfg!(not(feature = "rest")) {
        table.report(line, "this program was built without REST", "enable the feature `rest` of mcp-runtime");
    }
    if rest_path == mcp_path || below(&rest_path, &format!("{mcp_path}/approvals")).is_some() {
        table.report(
            line,
            "`rest_path` is where MCP or its approvals are served",
            "choose another, such as \"/api\"",
        );
    }
    Some(rest_path)
}

/// What follows `base` in `path`, if `path` is `base` or is below it. That is empty, or starts with a slash.
pub(crate) fn below<'a>(path: &'a str, base: &str) -> Option<&'a str> {
    path.strip_prefix(base).filter(|rest| rest.is_empty() || rest.starts_with('/'))
}

fn path_or_root(path: &str) -> &str {
    if path.is_empty() { "/" } else { path }
}

#[expect(clippy::option_option, reason = "the outer `None` refuses the text, and the inner one is a value")]
fn address_or_none(text: &str) -> Option<Option<SocketAddr>> {
    if text == "none" { Some(None) } else { address(text).map(Some) }
}

fn public_url(text: &str) -> Option<String> {
    web_url(text)?.query().is_none().then(|| text.to_owned())
}

fn host_of(url: &str) -> Option<String> {
    web_url(url)?.host().map(str::to_ascii_lowercase)
}

fn allowed_host(text: &str) -> Option<String> {
    let is_host = text.parse::<Authority>().is_ok() && !text.contains(['@', '*']);
    (is_host || text == "*").then(|| text.to_ascii_lowercase())
}

fn allowed_origin(text: &str) -> Option<String> {
    if text == "*" { Some(text.to_owned()) } else { origin(text) }
}

/// Parses an address to listen on. The only name that it takes is `localhost`.
pub(crate) fn address(text: &str) -> Option<SocketAddr> {
    match text.strip_prefix("localhost:") {
        Some(port) => Some((Ipv4Addr::LOCALHOST, port.parse().ok()?).into()),
        None => text.parse().ok(),
    }
}

fn path(text: &str) -> Option<String> {
    let path = text.trim_end_matches('/');
    let is_plain = text.chars().all(|c| c.is_ascii_alphanumeric() || "-._~/".contains(c));
    (text.starts_with('/') && is_plain && !text.contains("//") && path != HEALTH_PATH)
        .then(|| path.to_owned())
}
