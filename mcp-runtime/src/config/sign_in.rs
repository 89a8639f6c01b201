//! The `auth.sign_in` table: who tells the deployment who a person is, who is let in, and which clients may connect.

use serde_json::Value;

use super::oauth::ClientCredentials;
use super::problem::LineNumber;
use super::reader::TableReader;
use super::scope::{SCOPE_FORM, scope};
use crate::url::{is_safe_url, web_url};

const PROVIDER_FORM: &str = "an OpenID issuer's https URL, \"github\", \"host\" or \"keys\"";
const RULE_FORM: &str = "each rule as `{ claim = \"hd\", value = \"example.com\", scopes = [\"read\"] }`";

/// Those that forward a code to whoever asks come last, and are not on by default.
pub(crate) const CLIENT_NAMES: [&str; 6] =
    ["claude.ai", "chatgpt", "cursor", "loopback", "copilot-studio", "vscode.dev"];
const DEFAULT_CLIENTS: usize = 4;

#[derive(Clone, PartialEq, Eq)]
#[cfg_attr(not(feature = "oauth"), allow(dead_code))]
pub(crate) struct SignInConfig {
    pub provider: ProviderConfig,
    /// `None` only under a host or keys, which then say what scopes a person has.
    pub allow: Option<Vec<Rule>>,
    pub subject_claim: String,
    pub tenant_claim: Option<String>,
    /// Each is one of [`CLIENT_NAMES`], or a URL.
    pub clients: Vec<String>,
}

#[derive(Clone, PartialEq, Eq)]
pub(crate) enum ProviderConfig {
    OpenId {
        issuer: String,
        client: ClientCredentials,
    },
    GitHub(ClientCredentials),
    Host {
        login_url: Option<String>,
    },
    Keys,
    /// A variable is not set, so nobody gets in.
    Unknown,
}

/// A person whose `claim` is `value`, or is a list that has it, gets `scopes`.
#[derive(Clone, PartialEq, Eq)]
pub(crate) struct Rule {
    pub claim: String,
    pub value: Value,
    pub scopes: Vec<String>,
}

impl SignInConfig {
    /// `line` is the table's own.
    pub(super) fn read(table: &mut TableReader<'_>, line: LineNumber, has_keys: bool) -> Self {
        if cfg!(not(feature = "oauth")) {
            table.report(
                line,
                "this program was built without OAuth",
                "enable the feature `oauth` of mcp-runtime",
            );
        }
        let provider = ProviderConfig::read(table, line, has_keys);
        let as_client =
            |text: &str| (CLIENT_NAMES.contains(&text) || is_redirect(text)).then(|| text.to_owned());
        let form = format!(
            "one of {}, or a client's own redirect URL",
            CLIENT_NAMES.map(|name| format!("\"{name}\"")).join(", ")
        );
        let default_clients = CLIENT_NAMES[..DEFAULT_CLIENTS].iter().map(|name| (*name).to_owned()).collect();
        Self {
            provider,
            allow: read_rules(table),
            subject_claim: table.key("subject_claim").text().or("sub".to_owned()),
            tenant_claim: table.key("tenant_claim").text().optional(),
            clients: table.key("clients").list(&form, as_client).or(default_clients),
        }
    }

    /// The scopes that the rules give.
    pub(crate) fn scopes(&self) -> impl Iterator<Item = &str> {
        self.allow.iter().flatten().flat_map(|rule| &rule.scopes).map(String::as_str)
    }
}

impl ProviderConfig {
    fn read(table: &mut TableReader<'_>, line: LineNumber, has_keys: bool) -> Self {
        let known = |text: &str| {
            (["github", "host", "keys"].contains(&text) || is_safe_url(text)).then(|| text.to_owned())
        };
        let provider = table.key("provider").filled(PROVIDER_FORM, known).optional();
        let not_empty = |text: &str| (!text.is_empty()).then(|| text.to_owned());
        let id = table.key("client_id").filled("text in quotes", not_empty).optional();
        let secret = table.key("client_secret").hidden().filled("text in quotes", not_empty).optional();
        let client = id.zip(secret).map(|(id, secret)| ClientCredentials { id, secret });
        let as_login = |text: &str| {
            (web_url(text).is_some() || (text.starts_with('/') && text.parse::<http::Uri>().is_ok()))
                .then(|| text.to_owned())
        };
        let login_url =
            table.key("login_url").filled("a URL, or a path such as \"/login\"", as_login).optional();

        let (needed, unused): (&[_], &[_]) = match provider.as_deref() {
            None => (&["provider"], &[]),
            Some("keys") => {
                (&[], &["client_id", "client_secret", "login_url", "subject_claim", "tenant_claim"])
            }
            Some("host") => (&[], &["client_id", "client_secret", "subject_claim", "tenant_claim"]),
            Some(_) => (&["client_id", "client_secret", "allow"], &["login_url"]),
        };
        for key in needed.iter().filter(|key| !table.has(key)).collect::<Vec<_>>() {
            let fix = match *key {
                "provider" => format!("add {PROVIDER_FORM}"),
                "allow" => {
                    format!("say who is let in, since anybody can have an account there; write {RULE_FORM}")
                }
                _ => "add what the provider has given this server to sign in with".to_owned(),
            };
            table.report(line, format_args!("`auth.sign_in` has no `{key}`"), fix);
        }
        for key in unused {
            if let Some(node) = table.get(key) {
                table.report(
                    node.line,
                    format_args!("`{key}` has no effect with this `provider`"),
                    "remove it",
                );
            }
        }
        if provider.as_deref() == Some("keys") && !has_keys {
            table.report(line, "`provider = \"keys\"` needs a key file", "add `auth.keys = \"keys.json\"`");
        }
        match (provider.as_deref(), client) {
            (Some("keys"), _) => Self::Keys,
            (Some("host"), _) => Self::Host { login_url },
            (Some("github"), Some(client)) => Self::GitHub(client),
            (Some(issuer), Some(client)) => Self::OpenId { issuer: issuer.to_owned(), client },
            _ => Self::Unknown,
        }
    }

    /// As the config names it.
    pub(crate) fn name(&self) -> &str {
        match self {
            Self::OpenId { issuer, .. } => issuer,
            Self::GitHub(_) => "github",
            Self::Host { .. } => "host",
            Self::Keys => "keys",
            Self::Unknown => "an unknown provider",
        }
    }
}

fn read_rules(table: &mut TableReader<'_>) -> Option<Vec<Rule>> {
    let line = table.line("allow");
    let written = table.key("allow").any().optional()?;
    let rules: Option<Vec<_>> = written
        .as_array()
        .filter(|rules| !rules.is_empty())
        .and_then(|rules| rules.iter().map(Rule::parse).collect());
    if rules.is_none() {
        table.report(
            line,
            "`allow` is not valid",
            format_args!("write a list, with {RULE_FORM}, and each scope as {SCOPE_FORM}"),
        );
    }
    Some(rules.unwrap_or_default())
}

impl Rule {
    /// A value that waits for a variable is null, and matches nobody.
    fn parse(rule: &Value) -> Option<Self> {
        let rule = rule
            .as_object()
            .filter(|rule| rule.keys().all(|key| ["claim", "value", "scopes"].contains(&key.as_str())))?;
        let value =
            rule.get("value").filter(|value| !value.is_array() && !value.is_object() && **value != "")?;
        let scopes =
            rule.get("scopes").map_or(Some(&[][..]), |scopes| scopes.as_array().map(Vec::as_slice))?;
        Some(Self {
            claim: rule.get("claim")?.as_str()?.to_owned(),
            value: value.clone(),
            scopes: scopes
                .iter()
                .filter(|item| !item.is_null())
                .map(|item| scope(item.as_str()?))
                .collect::<Option<_>>()?,
        })
    }
}

/// An https URL, one on loopback, or one with an application's own scheme.
fn is_redirect(text: &str) -> bool {
    let is_own_scheme = |url: http::Uri| {
        url.scheme_str().is_some_and(|scheme| {
            !["http", "https", "javascript", "data", "file"].contains(&&*scheme.to_ascii_lowercase())
        })
    };
    is_safe_url(text) || (!text.contains('#') && text.parse().is_ok_and(is_own_scheme))
}
