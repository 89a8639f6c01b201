//! The keys that say where a deployment listens, and under which names it may be reached.

use std::net::{IpAddr, Ipv4Addr, SocketAddr};

use http::Uri;
use http::uri::Authority;

use super::reader::Reader;

pub const DEFAULT_ADDRESS: SocketAddr = SocketAddr::new(IpAddr::V4(Ipv4Addr::LOCALHOST), 8080);
pub const ADDRESS_FORM: &str = "an IP address and a port, such as \"127.0.0.1:8080\" or \"0.0.0.0:8080\"";
pub const HEALTH_PATH: &str = "/health";

#[derive(Clone)]
pub struct Network {
    /// `None` for stdio only.
    pub listen: Option<SocketAddr>,
    pub listen_line: super::problem::Line,
    pub metrics: Option<SocketAddr>,
    /// Without a slash at the end, so the root is empty.
    pub path: String,
    pub public_url: Option<String>,
    /// In lower case, the public URL's included. Loopback is always allowed.
    pub hosts: Vec<String>,
    /// In lower case. `None` allows pages on loopback.
    pub origins: Option<Vec<String>>,
}

impl Network {
    pub fn read(table: &mut Reader<'_, '_>) -> Self {
        let listen = table.filled("listen", &format!("{ADDRESS_FORM}, or \"none\""), |text| match text {
            "none" => Some(None),
            _ => address(text).map(Some),
        });
        let path = table.filled(
            "path",
            "a path such as \"/mcp\", of letters, digits and `-._~/`, other than \"/health\"",
            path,
        );
        let public_url =
            table.filled("public_url", "the whole URL, such as \"https://api.example.com/mcp\"", |text| {
                web_url(text).filter(|url| url.query().is_none()).map(|_| text.to_owned())
            });
        let hosts =
            table.values("allowed_hosts", "a host name such as \"api.example.com\", or \"*\"", |text| {
                let is_host = text.parse::<Authority>().is_ok() && !text.contains(['@', '*']);
                (is_host || text == "*").then(|| text.to_ascii_lowercase())
            });
        let origins = table.values(
            "allowed_origins",
            "an origin such as \"https://app.example.com\", or \"*\"",
            |text| {
                if text == "*" { Some(text.to_owned()) } else { origin(text) }
            },
        );
        let public_host =
            public_url.as_deref().and_then(|url| Some(web_url(url)?.host()?.to_ascii_lowercase()));
        Self {
            listen: listen.unwrap_or(Some(DEFAULT_ADDRESS)),
            listen_line: table.line("listen"),
            metrics: table.filled("metrics_listen", ADDRESS_FORM, address),
            path: path.unwrap_or_else(|| "/mcp".to_owned()),
            public_url,
            hosts: hosts.into_iter().flatten().chain(public_host).collect(),
            origins,
        }
    }

    /// Whether anything but this machine is meant to reach the deployment.
    pub fn is_public(&self) -> bool {
        self.listen.is_some_and(|address| !address.ip().is_loopback())
            || self
                .hosts
                .iter()
                .any(|host| !host.parse::<Authority>().is_ok_and(|host| is_loopback(host.host())))
    }

    /// The URL that clients call, where that is known.
    pub fn resource(&self) -> Option<String> {
        let local = self.listen.filter(|address| address.ip().is_loopback() && address.port() != 0);
        self.public_url.clone().or_else(|| local.map(|address| self.local_url(address)))
    }

    pub fn local_url(&self, address: SocketAddr) -> String {
        format!("http://{address}{}", if self.path.is_empty() { "/" } else { &self.path })
    }
}

pub fn address(text: &str) -> Option<SocketAddr> {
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

pub fn web_url(text: &str) -> Option<Uri> {
    let url: Uri = text.parse().ok()?;
    let is_plain = !text.contains(['#', '"', '\\']) && !url.authority()?.as_str().contains('@');
    (is_plain && matches!(url.scheme_str()?, "http" | "https")).then_some(url)
}

/// Where the metadata of this name stands for a URL: between its host and its path.
pub fn well_known(url: &str, name: &str) -> Option<String> {
    let url = web_url(url)?;
    Some(format!(
        "{}://{}/.well-known/{name}{}",
        url.scheme_str()?,
        url.authority()?,
        url.path().trim_end_matches('/')
    ))
}

/// As a browser writes it: in lower case, with no path and no default port.
pub fn origin(text: &str) -> Option<String> {
    let url: Uri = text.to_ascii_lowercase().parse().ok()?;
    let (scheme, authority) = (url.scheme_str()?, url.authority()?);
    let implied = matches!((scheme, url.port_u16()), ("http", Some(80)) | ("https", Some(443)));
    let host = if implied { authority.host() } else { authority.as_str() };
    (url.path() == "/" && url.query().is_none() && !text.contains(['@', '*']))
        .then(|| format!("{scheme}://{host}"))
}

/// For a host without its port.
pub fn is_loopback(host: &str) -> bool {
    host.eq_ignore_ascii_case("localhost")
        || host.trim_matches(['[', ']']).parse::<IpAddr>().is_ok_and(|ip| ip.is_loopback())
}
