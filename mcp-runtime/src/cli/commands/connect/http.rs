//! Works out the URL of a deployment, and where a client finds the key that it must send.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use crate::cli::error::CommandError;
use crate::cli::output::say;
use crate::clients::key_variable;
use crate::clients::profile::HttpConnection;
use crate::config::access::Auth;
use crate::config::deployment::DeploymentConfig;
use crate::config::variables::Variable;
use crate::text::listed;

/// Also says what a person should know about the URL and the credentials. `has_host` is whether this command
/// line is a part of another program's.
pub(super) fn connection(
    application: &str,
    config: &DeploymentConfig,
    has_host: bool,
) -> Result<HttpConnection, CommandError> {
    let url = url(config, has_host)?;
    Ok(HttpConnection {
        url,
        key_variable: needs_key(config).then(|| key_variable(application, &config.name)),
    })
}

fn url(config: &DeploymentConfig, has_host: bool) -> Result<String, CommandError> {
    if let Some(url) = &config.network.public_url {
        return Ok(url.clone());
    }
    let unknown =
        |fix: &str| CommandError::Usage(format!("the URL of `{}` is not known; {fix}", config.name));
    let missing: Vec<String> = config
        .variables
        .iter()
        .filter(|variable| variable.is_missing() && variable.is_under(&["public_url", "listen", "path"]))
        .map(|variable| format!("`{}`", variable.name))
        .collect();
    if !missing.is_empty() {
        return Err(unknown(&format!("set {}, or use `--stdio`", listed(missing))));
    }
    // An embedded deployment is at its host's address, whatever `listen` is.
    if config.access.auth == Auth::Host {
        return Err(unknown("its host service chooses the address, so add `public_url`"));
    }
    if config.network.listen_line.is_none() {
        let fix = "add `public_url` if a service embeds the deployment";
        if has_host {
            return Err(unknown(&format!("{fix}, or `listen` if `serve` serves it")));
        }
        say(format_args!("note: this is the address that `serve` has by default; {fix}"));
    }
    let Some(mut address) = config.network.listen.filter(|address| address.port() != 0) else {
        return Err(unknown("give `listen` a port other than 0, add `public_url`, or use `--stdio`"));
    };
    if address.ip().is_unspecified() {
        let loopback: IpAddr =
            if address.is_ipv4() { Ipv4Addr::LOCALHOST.into() } else { Ipv6Addr::LOCALHOST.into() };
        address.set_ip(loopback);
        say("note: this URL works on the server's own machine; add `public_url` for others");
    }
    Ok(config.network.local_url(address))
}

/// Where a deployment takes both keys and OAuth, OAuth is chosen, since a header would keep the
/// client from signing in.
fn needs_key(config: &DeploymentConfig) -> bool {
    // While the issuer's variable is not set, only that variable tells that there is an issuer.
    let is_in_oauth = |variable: &Variable| variable.keys.iter().take(2).eq(["auth", "oauth"]);
    if config.access.auth.takes_tokens() || config.variables.iter().any(is_in_oauth) {
        say("note: the client signs in with OAuth, so it needs no header");
        return false;
    }
    match config.access.auth {
        Auth::Bearer { .. } => true,
        Auth::Host => {
            say("note: the host service decides who may call; add the credentials that it asks for");
            false
        }
        Auth::Absent | Auth::None => false,
    }
}
