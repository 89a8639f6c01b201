//! The `auth.oauth` table: whose access tokens a deployment takes, and how their claims are read.

use super::problem::LineNumber;
use super::reader::TableReader;
use crate::url::is_safe_url;

const TEXT_FORM: &str = "text in quotes";
const URL_FORM: &str = "an https URL; http will do on loopback";
const PREFIX_FORM: &str =
    "the start of a scope, such as \"api://crm/\", in ASCII, with no space, quote or backslash";

#[derive(Clone, PartialEq, Eq)]
pub(crate) struct OAuth {
    pub issuer: String,
    /// Where clients are sent to sign in, if that is not the issuer.
    pub authorization_server: Option<String>,
    pub audience: Option<String>,
    pub audience_claim: String,
    pub jwks_url: Option<String>,
    pub tenant_claim: Option<String>,
    /// `None` stands for `scope`, or else `scp`.
    pub scope_claims: Option<Vec<String>>,
    /// The claim that lists the scopes which the token's subject may have at most.
    pub role_claim: Option<String>,
    /// Empty if there is none.
    pub scope_prefix: String,
    pub introspection: Option<ClientCredentials>,
    pub step_up: bool,
}

/// What this server signs in with at the issuer's introspection endpoint.
#[derive(Clone, PartialEq, Eq)]
pub(crate) struct ClientCredentials {
    pub id: String,
    pub secret: String,
}

impl OAuth {
    /// Gives `None` while there is no issuer. `line` is the table's own.
    pub(super) fn read(oauth: &mut TableReader<'_>, line: LineNumber) -> Option<Self> {
        if cfg!(not(feature = "oauth")) {
            let fix = "enable the feature `oauth` of mcp-runtime";
            oauth.report(line, "this program was built without OAuth", fix);
        }
        if !oauth.has("issuer") {
            oauth.report(line, "`auth.oauth` has no `issuer`", "add the authorization server's URL");
        }
        let safe_url = |text: &str| is_safe_url(text).then(|| text.to_owned());
        // The prefix goes into a quoted header, between spaces.
        let prefix = |text: &str| {
            text.chars().all(|c| c.is_ascii_graphic() && !"\"\\".contains(c)).then(|| text.to_owned())
        };
        let issuer = oauth.key("issuer").filled(URL_FORM, safe_url).optional();
        let authorization_server = oauth.key("authorization_server").filled(URL_FORM, safe_url).optional();
        let jwks_url = oauth.key("jwks_url").filled(URL_FORM, safe_url).optional();
        let audience = oauth.key("audience").filled(TEXT_FORM, not_empty).optional();
        let audience_claim =
            oauth.key("audience_claim").text().optional().unwrap_or_else(|| "aud".to_owned());
        let tenant_claim = oauth.key("tenant_claim").text().optional();
        let scope_claims = oauth.key("scope_claims").list("a claim's name", not_empty).optional();
        let role_claim = oauth.key("role_claim").text().optional();
        let scope_prefix =
            oauth.key("scope_prefix").filled(PREFIX_FORM, prefix).optional().unwrap_or_default();
        let line = oauth.line("introspection");
        let introspection = oauth.key("introspection").table(|client| ClientCredentials::read(client, line));
        let step_up = oauth.key("step_up").flag().optional().unwrap_or_default();
        Some(Self {
            issuer: issuer?,
            authorization_server,
            audience,
            audience_claim,
            jwks_url,
            tenant_claim,
            scope_claims,
            role_claim,
            scope_prefix,
            introspection,
            step_up,
        })
    }

    /// These scopes as a client must ask the issuer for them.
    pub(crate) fn prefixed<'a>(&self, scopes: impl IntoIterator<Item = &'a str>) -> Vec<String> {
        scopes.into_iter().map(|scope| format!("{}{scope}", self.scope_prefix)).collect()
    }

    /// A token's scope or role as the tools name it.
    pub(crate) fn unprefixed<'a>(&self, scope: &'a str) -> &'a str {
        scope.strip_prefix(&self.scope_prefix).unwrap_or(scope)
    }
}

impl ClientCredentials {
    fn read(client: &mut TableReader<'_>, line: LineNumber) -> Option<Self> {
        for key in ["client_id", "client_secret"] {
            if !client.has(key) {
                let fix = "add what the issuer has given this server to sign in with";
                client.report(line, format_args!("`auth.oauth.introspection` has no `{key}`"), fix);
            }
        }
        let id = client.key("client_id").filled(TEXT_FORM, not_empty).optional();
        let secret = client.key("client_secret").hidden().filled(TEXT_FORM, not_empty).optional();
        Some(Self { id: id?, secret: secret? })
    }
}

fn not_empty(text: &str) -> Option<String> {
    (!text.is_empty()).then(|| text.to_owned())
}
