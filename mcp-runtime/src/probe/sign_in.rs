//! Follows a deployment's OAuth metadata as a client does before it signs in.
//!
//! The way leads from the 401 to the protected-resource metadata (RFC 9728), and from there to the
//! authorization server's (RFC 8414). These requests are all GETs with no credentials, so nothing is
//! registered, and no secret goes to a URL that the server names.

use http::Uri;
use serde_json::Value;

use super::client::{Diagnosis, ProbeClient};
use super::{StepResult, Steps, assistants};
use crate::fetch::get_json;
use crate::text::{cut, listed, visible};
use crate::url::{is_loopback, is_safe_url, metadata_urls, origin_of, web_url, well_known};

/// Adds no step unless a client without credentials is led to OAuth. Gives whether the deployment is its own
/// authorization server.
pub(super) fn follow(client: &ProbeClient, steps: &mut Steps) -> Option<bool> {
    let challenge = client.challenge()?;
    let url = web_url(&client.url)?;
    let metadata = match parameter(&challenge, "resource_metadata") {
        Some(named) => fetch_resource_metadata(client, &url, named),
        None => Ok(well_known_resource_metadata(client, &url)?),
    };
    let metadata = steps.record("resource metadata", metadata, |metadata| scopes(&challenge, metadata))?;
    steps.add("resource", check_resource(&client.url, &url, &metadata));

    let resource = metadata["resource"].as_str().unwrap_or_default();
    let is_own = metadata["authorization_servers"][0] == resource.trim_end_matches('/');
    let own = is_own.then(|| client.url.trim_end_matches('/'));
    let found = fetch_server_metadata(client, &metadata, own);
    let server = steps.record("authorization server", found, |server| quoted(&server["issuer"]))?;
    steps.add("PKCE", check_pkce(&server));
    steps.add("client registration", registration(&server));
    if texts(&server["code_challenge_methods_supported"]).any(|method| method == "S256") {
        assistants::judge(&client.agent, resource, &server, own, steps);
    }
    Some(is_own)
}

/// The value of one parameter of a `WWW-Authenticate` header.
fn parameter<'a>(challenge: &'a str, name: &str) -> Option<&'a str> {
    let (_, rest) = [' ', ','].iter().find_map(|before| challenge.split_once(&format!("{before}{name}=")))?;
    match rest.strip_prefix('"') {
        Some(quoted) => quoted.split('"').next(),
        None => rest.split([',', ' ']).next(),
    }
}

fn fetch_resource_metadata(client: &ProbeClient, url: &Uri, named: &str) -> Result<Value, Diagnosis> {
    let failed = |what: &str, fix| Diagnosis::new(format!("{} {what}", shown(named)), fix);
    let target =
        web_url(named).ok_or_else(|| failed("is no URL", "correct the 401's `resource_metadata`"))?;
    let target = if is_behind_ingress(url, &target) {
        format!("{}{}", origin_of(url).unwrap_or_default(), target.path())
    } else if is_safe_url(named) || origin_of(&target) == origin_of(url) {
        named.to_owned()
    } else {
        return Err(failed("is not https", "set `public_url` to the https URL that clients call"));
    };
    let fix = "check `public_url`, and have any proxy or middleware pass `/.well-known/oauth-protected-resource` \
        and the paths below it on, without credentials";
    match get_json(&client.agent, &target) {
        Ok(Some(metadata)) => Ok(metadata),
        Ok(None) => Err(failed("has no metadata", fix)),
        Err(error) => Err(failed(&format!("cannot be fetched: {error}"), fix)),
    }
}

/// Where a client looks if the 401 names no metadata.
fn well_known_resource_metadata(client: &ProbeClient, url: &Uri) -> Option<Value> {
    [Some(client.url.clone()), origin_of(url)].iter().flatten().find_map(|base| {
        let found = get_json(&client.agent, &well_known(base, "oauth-protected-resource")?).ok()?;
        found.filter(|metadata| metadata["resource"].is_string())
    })
}

fn scopes(challenge: &str, metadata: &Value) -> String {
    let scopes: Vec<&str> = match parameter(challenge, "scope") {
        Some(named) => named.split_whitespace().collect(),
        None => texts(&metadata["scopes_supported"]).collect(),
    };
    if scopes.is_empty() {
        "a client asks for no scope".to_owned()
    } else {
        format!("a client asks for {}", listed(scopes.into_iter().map(shown)))
    }
}

/// A client refuses metadata that is about another URL than the one that it was given.
fn check_resource(written: &str, url: &Uri, metadata: &Value) -> StepResult {
    let named = quoted(&metadata["resource"]);
    match metadata["resource"].as_str().and_then(web_url) {
        Some(resource) if resource == *url => StepResult::Passed(named),
        Some(resource) if is_behind_ingress(url, &resource) => {
            StepResult::Skipped(format!("clients sign in only at {named}, so run `doctor` there too"))
        }
        _ => StepResult::Failed(Diagnosis::new(
            format!("the metadata is for {named}, and not for {}", shown(written)),
            "set `public_url` to the whole URL that clients call, with its path, and give them exactly that",
        )),
    }
}

/// Clients use the first authorization server, and the first document that they find of it.
fn fetch_server_metadata(
    client: &ProbeClient,
    resource_metadata: &Value,
    own: Option<&str>,
) -> Result<Value, Diagnosis> {
    let fix = match own {
        Some(_) => {
            "have any proxy or middleware pass `/.well-known/oauth-authorization-server` and the paths below it on"
        }
        None => "correct `auth.oauth.authorization_server` if it is set, and otherwise `auth.oauth.issuer`",
    };
    let named = &resource_metadata["authorization_servers"][0];
    let failed = |what: &str| Diagnosis::new(format!("{} {what}", quoted(named)), fix);
    let server =
        named.as_str().filter(|server| is_safe_url(server)).ok_or_else(|| failed("is no https URL"))?;
    for url in metadata_urls(own.unwrap_or(server)) {
        let found =
            get_json(&client.agent, &url).map_err(|error| failed(&format!("cannot be reached: {error}")))?;
        let Some(metadata) = found else { continue };
        if metadata["issuer"] != server {
            return Err(failed(&format!(
                "calls itself {}, so clients refuse it",
                quoted(&metadata["issuer"])
            )));
        }
        if !metadata["token_endpoint"].is_string() {
            return Err(failed("has no `token_endpoint` in its metadata"));
        }
        return Ok(metadata);
    }
    Err(failed("has neither OAuth nor OpenID metadata"))
}

fn check_pkce(server: &Value) -> StepResult {
    if !server["authorization_endpoint"].is_string() {
        StepResult::Skipped("there is no `authorization_endpoint`, so no person can sign in".to_owned())
    } else if texts(&server["code_challenge_methods_supported"]).any(|method| method == "S256") {
        StepResult::Passed("S256".to_owned())
    } else {
        StepResult::Failed(Diagnosis::new(
            "`code_challenge_methods_supported` lacks S256, so a client that follows the protocol does not sign in",
            "have the provider advertise it, or set `auth.oauth.authorization_server` to a URL of its that does",
        ))
    }
}

/// How a client that has no client id gets one.
fn registration(server: &Value) -> StepResult {
    let mut ways = Vec::new();
    if server["client_id_metadata_document_supported"] == true {
        ways.push("a client ID metadata document");
    }
    if server["registration_endpoint"].is_string() {
        ways.push("dynamic registration");
    }
    if ways.is_empty() {
        let what = "none is advertised: register each client with the provider, and give it its client id";
        return StepResult::Skipped(what.to_owned());
    }
    StepResult::Passed(format!("advertised: {}", ways.join(", or ")))
}

/// Whether `url` is the server's own address on this machine, while clients call `public`.
fn is_behind_ingress(url: &Uri, public: &Uri) -> bool {
    url.host().is_some_and(is_loopback) && !public.host().is_some_and(is_loopback)
}

fn texts(list: &Value) -> impl Iterator<Item = &str> {
    list.as_array().into_iter().flatten().filter_map(Value::as_str)
}

fn quoted(value: &Value) -> String {
    shown(&value.to_string())
}

fn shown(text: &str) -> String {
    visible(&cut(text, 200))
}
