//! Who a client is. Registering stores nothing: a client's id is its sealed registration, or the URL of its document.

use std::net::IpAddr;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use http::HeaderMap;
use http::header::AUTHORIZATION;
use percent_encoding::percent_decode_str;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::request::{OAuthError, Parameters};
use super::seal::{Sealed, now, random};
use super::{SignIn, redirects};
use crate::text::cut;

const MAX_REDIRECTS: usize = 8;
const MAX_NAME: usize = 60;

const UNKNOWN: OAuthError = OAuthError::invalid_client(
    "this client is unknown here; remove the connector and add it again, so that it registers anew",
);

#[derive(Serialize, Deserialize)]
pub(super) struct OAuthClient {
    /// As the client gives it itself.
    pub name: Option<String>,
    pub redirects: Vec<String>,
    /// It tells a registered client from any other. One with a document has none.
    nonce: Option<String>,
    has_secret: bool,
}

impl Sealed for OAuthClient {
    const PREFIX: &str = "mcpc_";
}

/// Holds its client's nonce.
#[derive(Serialize, Deserialize)]
struct ClientSecret(Option<String>);

impl Sealed for ClientSecret {
    const PREFIX: &str = "mcps_";
}

fn texts(list: &Value) -> impl Iterator<Item = &str> {
    list.as_array().into_iter().flatten().filter_map(Value::as_str)
}

impl SignIn {
    /// Dynamic registration, by RFC 7591.
    pub(crate) fn register(&self, body: &[u8]) -> Result<Value, OAuthError> {
        let asked = serde_json::from_slice(body).ok().filter(Value::is_object);
        let asked = asked.ok_or(OAuthError::new(
            "invalid_client_metadata",
            "send the client's metadata as a JSON object",
        ))?;
        let method = match &asked["token_endpoint_auth_method"] {
            Value::Null => "client_secret_basic",
            method => ["client_secret_basic", "client_secret_post"]
                .into_iter()
                .find(|known| method == known)
                .unwrap_or("none"),
        };
        let client =
            OAuthClient { nonce: Some(random()?), has_secret: method != "none", ..self.describe(&asked) };
        if client.redirects.is_empty() {
            let description = "none of the `redirect_uris` is allowed here; the operator can add one to `auth.sign_in.clients`";
            return Err(OAuthError::new("invalid_redirect_uri", description));
        }
        let mut registered = json!({
            "client_id": self.seals.seal(&client),
            "client_id_issued_at": now() / 1000,
            "redirect_uris": client.redirects,
            "token_endpoint_auth_method": method,
            "grant_types": ["authorization_code", "refresh_token"],
            "response_types": ["code"],
        });
        if let Some(name) = client.name {
            registered["client_name"] = name.into();
        }
        if client.has_secret {
            registered["client_secret"] = self.seals.seal(&ClientSecret(client.nonce)).into();
            registered["client_secret_expires_at"] = 0.into();
        }
        Ok(registered)
    }

    /// Clients list addresses for all their forms at once, so those that are not allowed are left out.
    fn describe(&self, metadata: &Value) -> OAuthClient {
        let allowed = texts(&metadata["redirect_uris"])
            .filter(|redirect| redirects::is_allowed(&self.config.clients, redirect));
        OAuthClient {
            name: metadata["client_name"]
                .as_str()
                .filter(|name| !name.trim().is_empty())
                .map(|name| cut(name, MAX_NAME)),
            redirects: allowed.take(MAX_REDIRECTS).map(str::to_owned).collect(),
            nonce: None,
            has_secret: false,
        }
    }

    pub(super) async fn find_client(
        &self,
        id: &str,
        address: Option<IpAddr>,
    ) -> Result<OAuthClient, OAuthError> {
        if !id.contains("://") {
            return self.seals.open(id).ok_or(UNKNOWN);
        }
        let document = self.documents.get(&self.config.clients, id, || self.count_outgoing(address)).await?;
        let mut methods = texts(&document["token_endpoint_auth_methods_supported"])
            .chain([document["token_endpoint_auth_method"].as_str().unwrap_or("none")]);
        if !methods.any(|method| method == "none") {
            return Err(OAuthError::invalid_client(
                "a client with a metadata document must list the authentication method `none`",
            ));
        }
        Ok(self.describe(&document))
    }

    /// The id of the client that sends a request to the token endpoint. No document is fetched for that.
    pub(super) fn authenticate_client(
        &self,
        headers: &HeaderMap,
        form: &Parameters,
    ) -> Result<String, OAuthError> {
        let (id, secret) = match basic_credentials(headers) {
            Some((id, _)) if form.get("client_id")?.is_some_and(|other| other != id) => {
                return Err(OAuthError::invalid_request("the header and the form name different clients"));
            }
            Some(credentials) => credentials,
            None => {
                let id = form.get("client_id")?.ok_or(OAuthError::invalid_client("send the `client_id`"))?;
                (id.to_owned(), form.get("client_secret")?.unwrap_or_default().to_owned())
            }
        };
        if id.starts_with("https://") {
            return Ok(id);
        }
        let client: OAuthClient = self.seals.open(&id).ok_or(UNKNOWN)?;
        if client.has_secret
            && self.seals.open(&secret).is_none_or(|ClientSecret(nonce)| nonce != client.nonce)
        {
            return Err(OAuthError::invalid_client(
                "send the `client_secret` that this client got when it registered",
            ));
        }
        Ok(id)
    }
}

fn basic_credentials(headers: &HeaderMap) -> Option<(String, String)> {
    let (scheme, encoded) = headers.get(AUTHORIZATION)?.to_str().ok()?.split_once(' ')?;
    let pair = STANDARD.decode(encoded.trim()).ok().filter(|_| scheme.eq_ignore_ascii_case("basic"))?;
    let (id, secret) = str::from_utf8(&pair).ok()?.rsplit_once(':')?;
    let decoded = |text| percent_decode_str(text).decode_utf8_lossy().into_owned();
    Some((decoded(id), decoded(secret)))
}
