//! The keys that say who may call.

use std::net::IpAddr;
use std::path::PathBuf;

use ipnet::IpNet;

use super::network::{is_loopback, web_url};
use super::reader::Reader;
use super::tree::Item;
use crate::api::caller::Caller;

pub const SCOPE_FORM: &str = "one scope, in ASCII, with no space, comma, quote or backslash";

#[derive(Clone)]
pub struct Access {
    pub auth: Auth,
    /// `None` allows any address.
    pub allowed_ips: Option<Vec<IpNet>>,
    pub trusted_proxies: Vec<IpNet>,
}

#[derive(Clone, PartialEq, Eq)]
pub enum Auth {
    /// Not written out, which only a deployment on loopback may leave it.
    Absent,
    None,
    Host,
    /// Both are `None` only while a variable is not set, and then nobody gets in.
    Bearer {
        keys: Option<PathBuf>,
        oauth: Option<OAuth>,
    },
}

#[derive(Clone, PartialEq, Eq)]
pub struct OAuth {
    pub issuer: String,
    pub audience: Option<String>,
    pub jwks_url: Option<String>,
    pub tenant_claim: Option<String>,
}

impl Access {
    pub fn read(table: &mut Reader<'_, '_>) -> Self {
        const FORM: &str = "an address or a network, such as \"10.0.0.0/8\"";
        let network = |text: &str| text.parse().ok().or_else(|| Some(text.parse::<IpAddr>().ok()?.into()));
        Self {
            auth: Auth::read(table),
            allowed_ips: table.values("allowed_ips", FORM, network),
            trusted_proxies: table.values("trusted_proxies", FORM, network).unwrap_or_default(),
        }
    }
}

impl Auth {
    fn read(table: &mut Reader<'_, '_>) -> Self {
        let Some(node) = table.get("auth") else { return Self::Absent };
        let Item::Table(members) = &node.item else {
            let named = |value: &serde_json::Value| match value.as_str()? {
                "none" => Some(Self::None),
                "host" => Some(Self::Host),
                _ => None,
            };
            let auth = table.scalar("auth", "\"none\", \"host\", or a table with `keys` or `oauth`", named);
            return auth.unwrap_or(Self::Bearer { keys: None, oauth: None });
        };
        if members.is_empty() {
            table.context.problems.add(
                node.line,
                "`auth` is empty",
                "add `keys = \"keys.json\"` or `oauth.issuer`",
            );
        }
        table.within(&["auth"], members, |auth| Self::Bearer {
            keys: auth.path("keys"),
            oauth: OAuth::read(auth),
        })
    }

    pub fn keys(&self) -> Option<&PathBuf> {
        if let Self::Bearer { keys, .. } = self { keys.as_ref() } else { None }
    }

    pub fn oauth(&self) -> Option<&OAuth> {
        if let Self::Bearer { oauth, .. } = self { oauth.as_ref() } else { None }
    }

    /// Whether callers over HTTP are told apart.
    pub fn identifies(&self) -> bool {
        matches!(self, Self::Host | Self::Bearer { .. })
    }
}

impl OAuth {
    fn read(auth: &mut Reader<'_, '_>) -> Option<Self> {
        const URL: &str = "an https URL; http will do on loopback";
        let (members, line) = (auth.members("oauth")?, auth.line("oauth"));
        if cfg!(not(feature = "oauth")) {
            auth.context.problems.add(
                line,
                "this program was built without OAuth",
                "enable the feature `oauth` of mcp-runtime",
            );
        }
        auth.within(&["oauth"], members, |oauth| {
            if !oauth.has("issuer") {
                oauth.context.problems.add(
                    line,
                    "`auth.oauth` has no `issuer`",
                    "add the authorization server's URL",
                );
            }
            let url = |text: &str| is_safe_url(text).then(|| text.to_owned());
            let (issuer, jwks_url) = (oauth.filled("issuer", URL, url), oauth.filled("jwks_url", URL, url));
            let audience = oauth
                .filled("audience", "text in quotes", |text| (!text.is_empty()).then(|| text.to_owned()));
            let tenant_claim = oauth.text("tenant_claim");
            Some(Self { issuer: issuer?, audience, jwks_url, tenant_claim })
        })
    }
}

/// Whether what comes from this URL cannot be changed on the way.
pub fn is_safe_url(text: &str) -> bool {
    web_url(text).is_some_and(|url| url.scheme_str() == Some("https") || url.host().is_some_and(is_loopback))
}

pub fn scope(text: &str) -> Option<String> {
    (!text.is_empty() && text.chars().all(|c| c.is_ascii_graphic() && !"\"\\,".contains(c)))
        .then(|| text.to_owned())
}

pub fn default_caller(table: &mut Reader<'_, '_>) -> Caller {
    let members = table.members("default_caller").map_or(&[][..], Vec::as_slice);
    table.within(&["default_caller"], members, |caller| {
        let mut text = |key| caller.filled(key, "text in quotes", |text| Some(text.to_owned()));
        let (subject, tenant) = (text("subject").unwrap_or_else(|| "anonymous".to_owned()), text("tenant"));
        Caller::from_parts(
            subject,
            tenant,
            caller.values("scopes", SCOPE_FORM, scope).unwrap_or_default(),
            caller.data("claims"),
        )
    })
}
