//! Makes a caller of the claims that the issuer has vouched for, in a JWT or by introspection.
//!
//! Providers differ in where they put the audience, the scopes and the tenant. The config says where.

use serde_json::Value;

use crate::api::caller::{Caller, claim};
use crate::config::oauth::OAuth;
use crate::schema::{Map, text};
use crate::text::{cut, listed};

/// The most characters of a claim's name or value in a message.
const MAX_QUOTED: usize = 200;

/// Why the claims describe no caller of this deployment.
pub(super) struct Mismatch {
    /// For the client. It is plain ASCII, fit for a header.
    pub reason: &'static str,
    /// For the log: what was expected, and what the token has in its place.
    pub detail: String,
}

/// The time claims have been checked already.
pub(super) fn caller(config: &OAuth, audience: &str, claims: Map) -> Result<Caller, Mismatch> {
    let mismatch =
        |reason, expected: String| Mismatch { reason, detail: format!("{expected}; {}", names(&claims)) };
    // Neither of these two claims says anything of a person, so their values can be logged.
    let require = |name: &str, wanted: &str, if_other, if_missing| match claim(&claims, name) {
        Some(value) if texts(value).any(|own| own == wanted) => Ok(()),
        Some(value) => {
            let found = cut(&value.to_string(), MAX_QUOTED);
            Err(mismatch(if_other, format!("`{name}` is {found}, and {wanted:?} was expected")))
        }
        None => Err(mismatch(if_missing, format!("{wanted:?} was expected in `{name}`"))),
    };
    require("iss", &config.issuer, "the token is from another issuer", "the token names no issuer")?;
    let in_claim = &config.audience_claim;
    require(in_claim, audience, "the token is for another audience", "the token names no audience")?;

    let subject =
        text(&claims, "sub").or_else(|| text(&claims, "client_id")).filter(|subject| !subject.is_empty());
    let no_subject = || mismatch("the token has no subject", "`sub` or `client_id` was expected".to_owned());
    let subject = subject.ok_or_else(no_subject)?.to_owned();
    let tenant = config.tenant_claim.as_ref().map(|name| match claim(&claims, name) {
        Some(Value::String(tenant)) if !tenant.is_empty() => Ok(tenant.clone()),
        Some(Value::Number(tenant)) => Ok(tenant.to_string()),
        _ => {
            Err(mismatch("the token names no tenant", format!("a text or a number was expected in `{name}`")))
        }
    });
    let tenant = tenant.transpose()?;
    let scopes = scopes(config, &claims);
    Ok(Caller::from_parts(subject, tenant, scopes, claims).with_token())
}

/// The scopes that the client was granted, as far as the roles of the token's subject allow them.
fn scopes(config: &OAuth, claims: &Map) -> Vec<String> {
    let scopes = match (granted_scopes(config, claims), roles(config, claims)) {
        (Some(granted), Some(roles)) => granted.into_iter().filter(|scope| roles.contains(scope)).collect(),
        // A daemon acts for nobody else, so Entra gives its token roles and no scopes.
        (granted, roles) => granted.or(roles).unwrap_or_default(),
    };
    scopes.into_iter().map(str::to_owned).collect()
}

/// `None` if the token has none of the claims that hold scopes.
fn granted_scopes<'a>(config: &OAuth, claims: &'a Map) -> Option<Vec<&'a str>> {
    let values: Vec<&Value> = match &config.scope_claims {
        Some(names) => names.iter().filter_map(|name| claim(claims, name)).collect(),
        None => claims.get("scope").or_else(|| claims.get("scp")).into_iter().collect(),
    };
    let mut scopes = Vec::new();
    for value in &values {
        // An item of a list stays whole: the group `not admin` must not give the scope `admin`.
        match value {
            Value::String(all) => scopes.extend(all.split_whitespace()),
            list => scopes.extend(texts(list)),
        }
    }
    (!values.is_empty()).then(|| scopes.into_iter().map(|scope| config.unprefixed(scope)).collect())
}

/// The scopes that the token's subject may have at most. `None` if the config has no `role_claim`.
pub(crate) fn roles<'a>(config: &OAuth, claims: &'a Map) -> Option<Vec<&'a str>> {
    let roles = claim(claims, config.role_claim.as_ref()?);
    Some(roles.into_iter().flat_map(texts).map(|role| config.unprefixed(role)).collect())
}

/// A text, or the texts in a list.
pub(super) fn texts(value: &Value) -> impl Iterator<Item = &str> {
    value.as_array().into_iter().flatten().chain([value]).filter_map(Value::as_str)
}

/// Says why the holder of a valid token can use nothing. `wanted` has the scopes that clients are told
/// of. Its client may read this too, so it has nothing that the token and the challenges do not.
pub(crate) fn explain_no_reach<'a>(
    config: &OAuth,
    caller: &Caller,
    wanted: impl IntoIterator<Item = &'a str>,
) -> String {
    let claims = caller.claims();
    let read = config.scope_claims.as_ref().map_or_else(|| "`scope` or `scp`".to_owned(), quoted);
    let granted = quoted(granted_scopes(config, claims).unwrap_or_default());
    let (limit, fix) = match &config.role_claim {
        Some(name) => (
            format!(
                "; only those count that are also in {}, which gave {}",
                quoted([name]),
                quoted(roles(config, claims).unwrap_or_default())
            ),
            "Grant the scopes and the roles, or set `role_claim`, ",
        ),
        None => (String::new(), "Grant the scopes, or set "),
    };
    format!(
        "the token is valid, but reaches nothing. Its scopes were read from {read}, which gave {granted}{limit}; \
         expected are some of {}; {}. {fix}`scope_claims` or `scope_prefix` in `auth.oauth`",
        quoted(wanted),
        names(claims),
    )
}

fn names(claims: &Map) -> String {
    let mut names: Vec<&String> = claims.keys().collect();
    names.sort();
    format!("its claims are {}", quoted(names))
}

fn quoted(names: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    let all =
        listed(names.into_iter().map(|name| format!("`{}`", cut(name.as_ref(), MAX_QUOTED).escape_debug())));
    if all.is_empty() { "none".to_owned() } else { all }
}
