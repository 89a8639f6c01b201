//! Fetches the metadata document of a client whose id is a URL.
//!
//! Anybody can name any URL. So only a listed host is asked, over https, at a public address, with no redirect
//! and within bounds.

use std::collections::HashMap;
use std::net::IpAddr;
use std::sync::Arc;
use std::time::{Duration, Instant};

use ipnet::IpNet;
use parking_lot::{Mutex, MutexGuard};
use serde_json::Value;
use tokio::sync::Semaphore;
use tokio::time::timeout;
use ureq::unversioned::resolver::{DefaultResolver, ResolvedSocketAddrs, Resolver};
use ureq::unversioned::transport::{DefaultConnector, NextTimeout};

use super::redirects;
use super::request::OAuthError;
use crate::slow_io::on_thread;
use crate::url::web_url;

const TIMEOUT: Duration = Duration::from_secs(5);
const MAX_SIZE: u64 = 16 << 10;
const MAX_URL_LENGTH: usize = 512;
const MAX_KEPT: usize = 256;
const FRESH_FOR: Duration = Duration::from_mins(10);
/// A host that fails, or that is flooded through us, then stops no client that is already known.
const USABLE_FOR: Duration = Duration::from_hours(24);

static FETCHES: Semaphore = Semaphore::const_new(4);

const NOT_LISTED: OAuthError = OAuthError::invalid_client(
    "this server does not read client documents from that address; the operator can add it to `auth.sign_in.clients`",
);
const UNREADABLE: OAuthError =
    OAuthError::unavailable("the client's document cannot be fetched; try again in a moment");

#[derive(Default)]
pub(super) struct Documents(Mutex<HashMap<String, (Instant, Arc<Value>)>>);

impl Documents {
    /// `may_fetch` is asked only if the document is not at hand.
    pub(super) async fn get(
        &self,
        clients: &[String],
        url: &str,
        may_fetch: impl FnOnce() -> Result<(), OAuthError>,
    ) -> Result<Arc<Value>, OAuthError> {
        let host = listed_host(clients, url).ok_or(NOT_LISTED)?;
        let known = self.kept().get(url).cloned();
        let younger_than =
            |age| known.clone().filter(|(fetched, _)| fetched.elapsed() < age).map(|(_, document)| document);
        if let Some(document) = younger_than(FRESH_FOR) {
            return Ok(document);
        }
        if let Err(refusal) = may_fetch() {
            return younger_than(USABLE_FOR).ok_or(refusal);
        }
        let Ok(permit) = timeout(TIMEOUT, FETCHES.acquire()).await else {
            return younger_than(USABLE_FOR).ok_or(UNREADABLE);
        };
        let own = url.to_owned();
        let fetched = on_thread(move || {
            let _permit = permit;
            fetch(&own, host)
        });
        match fetched.await.map_err(ureq::Error::from).flatten() {
            Ok(Some(document)) => Ok(self.keep(url, document)),
            Ok(None) => {
                self.kept().remove(url);
                Err(OAuthError::invalid_client(
                    "the client's id is the URL of no metadata document with that same `client_id`",
                ))
            }
            Err(error) => {
                tracing::info!(
                    url,
                    cause = error.to_string(),
                    "a client's metadata document cannot be fetched"
                );
                younger_than(USABLE_FOR).ok_or(UNREADABLE)
            }
        }
    }

    fn keep(&self, url: &str, document: Value) -> Arc<Value> {
        let mut kept = self.kept();
        if kept.len() >= MAX_KEPT
            && let Some(oldest) =
                kept.iter().min_by_key(|(_, (fetched, _))| *fetched).map(|(url, _)| url.clone())
        {
            kept.remove(&oldest);
        }
        let document = Arc::new(document);
        kept.insert(url.to_owned(), (Instant::now(), document.clone()));
        document
    }

    fn kept(&self) -> MutexGuard<'_, HashMap<String, (Instant, Arc<Value>)>> {
        self.0.lock()
    }
}

fn listed_host(clients: &[String], text: &str) -> Option<String> {
    let url =
        web_url(text).filter(|url| url.scheme_str() == Some("https") && text.len() <= MAX_URL_LENGTH)?;
    // With a port, the authority is not the name of a listed host.
    let host = url.authority()?.as_str();
    let is_name =
        host.trim_matches(['[', ']']).parse::<IpAddr>().is_err() && !crate::fetch::is_this_machine(host);
    let has_plain_path =
        url.path() != "/" && !url.path().split('/').any(|segment| [".", ".."].contains(&segment));
    (is_name && has_plain_path && redirects::may_have_documents(clients, host)).then(|| host.to_owned())
}

/// `None` if the host says that there is no such document, or sends another thing.
fn fetch(url: &str, host: String) -> Result<Option<Value>, ureq::Error> {
    let config = crate::fetch::config(TIMEOUT).build();
    let agent = ureq::Agent::with_parts(config, DefaultConnector::new(), PublicOnly { host });
    let mut response = agent.get(url).header("accept", "application/json").call()?;
    match response.status().as_u16() {
        200 => {
            let body = response.body_mut().with_config().limit(MAX_SIZE).read_to_vec()?;
            Ok(serde_json::from_slice(&body).ok().filter(|document: &Value| document["client_id"] == url))
        }
        300..400 | 404 | 410 => Ok(None),
        status => Err(ureq::Error::StatusCode(status)),
    }
}

/// The addresses that are checked are the very ones that are connected to. The operator's proxy may be anywhere.
#[derive(Debug)]
struct PublicOnly {
    host: String,
}

impl Resolver for PublicOnly {
    fn resolve(
        &self,
        url: &http::Uri,
        config: &ureq::config::Config,
        timeout: NextTimeout,
    ) -> Result<ResolvedSocketAddrs, ureq::Error> {
        let addresses = DefaultResolver::default().resolve(url, config, timeout)?;
        if url.host() == Some(&self.host) && !addresses.iter().all(|address| is_public(address.ip())) {
            return Err(std::io::Error::other("the host has an address that is not public").into());
        }
        Ok(addresses)
    }
}

/// By IANA's registries of special addresses. Of IPv6, only global unicast is left, less what can hold an IPv4 address.
fn is_public(address: IpAddr) -> bool {
    const SPECIAL: &str = "0.0.0.0/8 10.0.0.0/8 100.64.0.0/10 127.0.0.0/8 169.254.0.0/16 172.16.0.0/12 192.0.0.0/24 \
        192.0.2.0/24 192.168.0.0/16 198.18.0.0/15 198.51.100.0/24 203.0.113.0/24 224.0.0.0/3 \
        ::/3 4000::/2 8000::/1 2001::/23 2001:db8::/32 2002::/16 3fff::/20";
    !SPECIAL.split(' ').any(|network| {
        network.parse::<IpNet>().is_ok_and(|network| network.contains(&address.to_canonical()))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_listed_name_over_https_is_fetched() {
        let clients = ["claude.ai", "https://10.0.0.1/back", "https://localhost/back"].map(str::to_owned);
        assert_eq!(listed_host(&clients, "https://claude.ai/oauth/client").as_deref(), Some("claude.ai"));
        for url in [
            "https://intranet.example/client",
            "http://claude.ai/client",
            "https://claude.ai:8443/client",
            "https://claude.ai@intranet.example/client",
            "https://claude.ai.evil.example/client",
            "https://claude.ai/",
            "https://claude.ai/a/../client",
            "https://10.0.0.1/client",
            "https://localhost/client",
        ] {
            assert_eq!(listed_host(&clients, url), None, "{url}");
        }
    }

    #[test]
    fn no_address_inside_a_network_is_public() {
        for address in [
            "10.1.2.3",
            "127.0.0.1",
            "169.254.169.254",
            "172.31.0.1",
            "192.168.1.1",
            "100.100.100.200",
            "0.0.0.0",
            "255.255.255.255",
            "::1",
            "::",
            "fd00::1",
            "fe80::1",
            "::ffff:10.0.0.1",
            "64:ff9b::a00:1",
            "2002:a00:1::",
        ] {
            assert!(!is_public(address.parse().unwrap()), "{address}");
        }
        for address in ["160.79.104.10", "2607:6bc0::10"] {
            assert!(is_public(address.parse().unwrap()), "{address}");
        }
    }

    #[test]
    fn a_name_that_resolves_inside_is_refused_before_any_connection() {
        let timeout = NextTimeout::default();
        let resolve = |host: &str| {
            let url = "https://localhost/client".parse().unwrap();
            PublicOnly { host: host.to_owned() }.resolve(&url, &ureq::config::Config::default(), timeout)
        };
        assert!(resolve("localhost").is_err());
        assert!(resolve("claude.ai").is_ok(), "a proxy may be on this machine");
    }
}
