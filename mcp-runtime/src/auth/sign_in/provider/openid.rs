//! An `OpenID` Connect provider: its metadata, its ID tokens and its userinfo endpoint.

use std::sync::Arc;
use std::time::{Duration, Instant};

use http::StatusCode;
use serde_json::Value;
use tokio::sync::Mutex;

use super::{Claims, Http, ProviderError, TIMEOUT, Tokens};
use crate::auth::claims::texts;
use crate::auth::issuer::{Issuer, SignatureError};
use crate::auth::sign_in::request::with_query;
use crate::auth::sign_in::seal::{after, now};
use crate::fetch::{agent, get_json};
use crate::schema::{Map, object, text};
use crate::slow_io::on_thread;
use crate::url::is_safe_url;

const GOOGLE: &str = "https://accounts.google.com";
const FRESH_FOR: Duration = Duration::from_hours(1);
const RETRY_AFTER: Duration = Duration::from_secs(5);
/// How long an ID token's claims count, where a refresh brings no new one.
const UNCONFIRMED_CLAIMS: Duration = Duration::from_hours(24);

/// These say something of a token, and nothing of the person.
const PROTOCOL_CLAIMS: [&str; 10] =
    ["aud", "azp", "exp", "iat", "nbf", "jti", "nonce", "at_hash", "c_hash", "sid"];

type Fetched = Result<Arc<Metadata>, String>;

pub(super) struct OpenId {
    pub issuer: String,
    client_id: String,
    /// With the time of the next fetch. It is locked during one.
    metadata: Arc<Mutex<(Instant, Fetched)>>,
}

struct Metadata {
    document: Value,
    keys: Arc<Issuer>,
}

impl Metadata {
    fn endpoint(&self, name: &str) -> Option<&str> {
        self.document[name].as_str().filter(|url| is_safe_url(url))
    }

    fn needed(&self, name: &str) -> Result<&str, ProviderError> {
        self.endpoint(name).ok_or_else(|| ProviderError::Down(format!("its metadata has no https `{name}`")))
    }

    fn lists(&self, member: &str, item: &str) -> bool {
        self.document[member].as_array().is_some_and(|items| items.iter().any(|own| own == item))
    }
}

impl OpenId {
    pub(super) fn new(issuer: &str, client_id: &str) -> Self {
        let metadata = Arc::new(Mutex::new((Instant::now(), Err(String::new()))));
        Self { issuer: issuer.to_owned(), client_id: client_id.to_owned(), metadata }
    }

    /// With the parameters that get a refresh token, which differ from one provider to the next.
    pub(super) async fn authorization_endpoint(
        &self,
        nonce: &str,
        wants_groups: bool,
    ) -> Result<String, ProviderError> {
        let metadata = self.metadata().await?;
        let optional = ["offline_access"].into_iter().chain(wants_groups.then_some("groups"));
        let scopes: Vec<_> = ["openid", "email", "profile"]
            .into_iter()
            .chain(optional.filter(|scope| metadata.lists("scopes_supported", scope)))
            .collect();
        let scope = scopes.join(" ");
        let mut pairs = vec![("scope", &*scope), ("nonce", nonce)];
        if self.issuer == GOOGLE {
            pairs.push(("access_type", "offline"));
        }
        // The standard asks for this prompt. At Entra it would ask for an administrator at every sign-in.
        let is_entra = metadata.document.get("cloud_instance_name").is_some();
        if self.issuer == GOOGLE || (scopes.contains(&"offline_access") && !is_entra) {
            pairs.push(("prompt", "consent"));
        }
        Ok(with_query(metadata.needed("authorization_endpoint")?, pairs))
    }

    /// Also gives whether it takes the client's secret in a header, which is the standard's default.
    pub(super) async fn token_endpoint(&self) -> Result<(String, bool), ProviderError> {
        let metadata = self.metadata().await?;
        let takes = |method| metadata.lists("token_endpoint_auth_methods_supported", method);
        Ok((
            metadata.needed("token_endpoint")?.to_owned(),
            takes("client_secret_basic") || !takes("client_secret_post"),
        ))
    }

    /// `nonce` is there at a sign-in, which needs an ID token. A refresh need not bring one.
    pub(super) async fn claims(
        &self,
        http: &Http,
        tokens: &Tokens,
        nonce: Option<&str>,
        earlier: &Claims,
    ) -> Result<Claims, ProviderError> {
        let metadata = self.metadata().await?;
        let (mut signed, signed_at) = match (&tokens.id_token, nonce) {
            (Some(token), _) => (of_the_person(self.verify(&metadata, token, nonce).await?), now()),
            (None, None) => (earlier.signed.clone(), earlier.signed_at),
            (None, Some(_)) => return Err(ProviderError::Down("it has sent no ID token".to_owned())),
        };
        let mut looked_up = Map::new();
        if let Some(endpoint) = metadata.endpoint("userinfo_endpoint") {
            match http.get(endpoint, &tokens.access_token).await? {
                (StatusCode::OK, answer) if answer.get("sub") == signed.get("sub") => {
                    looked_up = of_the_person(object(answer));
                }
                (status, _)
                    if status.is_server_error()
                        || status == StatusCode::TOO_MANY_REQUESTS
                        || tokens.id_token.is_none()
                        || !earlier.looked_up.is_empty() =>
                {
                    return Err(ProviderError::Down(format!(
                        "its userinfo endpoint answers {status}, and not with the person's claims"
                    )));
                }
                _ => {}
            }
        }
        // A claim that the provider stops giving must not live on in the ID token of the first sign-in.
        let is_recent = now() < after(signed_at, UNCONFIRMED_CLAIMS);
        signed.retain(|name, _| name == "sub" || (is_recent && !looked_up.contains_key(name)));
        Ok(Claims { signed, signed_at, looked_up })
    }

    async fn verify(
        &self,
        metadata: &Metadata,
        token: &str,
        nonce: Option<&str>,
    ) -> Result<Map, ProviderError> {
        let wrong = |how: &str| ProviderError::Down(format!("its ID token is refused: {how}"));
        let header = jsonwebtoken::decode_header(token).map_err(|_| wrong("it is no signed JWT"))?;
        let claims = metadata.keys.verify(token, &header).await.map_err(|error| match error {
            SignatureError::Invalid(reason) => wrong(reason),
            SignatureError::NoKeys => wrong("its keys cannot be fetched"),
        })?;
        let issuer = text(&claims, "iss").unwrap_or_default();
        if issuer != self.issuer && (self.issuer != GOOGLE || issuer != "accounts.google.com") {
            return Err(wrong("it is from another issuer"));
        }
        if !claims.get("aud").into_iter().flat_map(texts).any(|own| own == self.client_id)
            || text(&claims, "azp").is_some_and(|party| party != self.client_id)
        {
            return Err(wrong("it is for another client"));
        }
        if nonce.is_some_and(|nonce| text(&claims, "nonce") != Some(nonce)) {
            return Err(ProviderError::Refused);
        }
        if text(&claims, "sub").is_none_or(str::is_empty) {
            Err(wrong("it has no subject"))
        } else {
            Ok(claims)
        }
    }

    /// What was once fetched stays in use while the provider is down.
    async fn metadata(&self) -> Result<Arc<Metadata>, ProviderError> {
        let mut known = self.metadata.clone().lock_owned().await;
        if Instant::now() < known.0 {
            return known.1.clone().map_err(ProviderError::Down);
        }
        let issuer = self.issuer.clone();
        // The thread has the lock, so a request that is dropped starts no second fetch.
        let fetched = on_thread(move || {
            let fetched = fetch(&issuer);
            known.0 = Instant::now() + if fetched.is_ok() { FRESH_FOR } else { RETRY_AFTER };
            if fetched.is_ok() || known.1.is_err() {
                known.1 = fetched.map(Arc::new);
            }
            known.1.clone()
        });
        fetched.await.map_err(|error| error.to_string()).flatten().map_err(ProviderError::Down)
    }
}

fn fetch(issuer: &str) -> Result<Metadata, String> {
    let url = format!("{}/.well-known/openid-configuration", issuer.trim_end_matches('/'));
    let document = get_json(&agent(TIMEOUT), &url).map_err(|error| format!("{url}: {error}"))?;
    let document = document.ok_or_else(|| format!("{url} has no metadata; check `auth.sign_in.provider`"))?;
    if document["issuer"] != issuer {
        return Err(format!(
            "{url} names the issuer {}; `auth.sign_in.provider` must be exactly that",
            document["issuer"]
        ));
    }
    let keys = document["jwks_uri"]
        .as_str()
        .filter(|url| is_safe_url(url))
        .ok_or_else(|| format!("{url} has no https `jwks_uri`"))?;
    Ok(Metadata { keys: Issuer::new(issuer, Some(keys)), document })
}

/// Anybody can type any address into a profile, so one that the provider has not verified is dropped.
fn of_the_person(mut claims: Map) -> Map {
    // Cognito sends a text, and Entra has a claim of its own.
    let is_true = |name| claims.get(name).is_some_and(|value| *value == true || *value == "true");
    let is_verified = is_true("email_verified") || is_true("xms_edov");
    claims.retain(|name, _| !PROTOCOL_CLAIMS.contains(&name.as_str()) && (is_verified || name != "email"));
    claims
}
