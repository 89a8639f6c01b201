//! Asks the company's sign-in who a person is, as an ordinary OAuth client of it.
//!
//! `openid.rs` and `github.rs` say where the endpoints are, and get the claims. The provider gets a PKCE challenge
//! and a `state` of our own, and learns nothing of the assistant. Its tokens are used for nothing else.

mod github;
mod openid;

use std::sync::Arc;
use std::time::Duration;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use http::header::{ACCEPT, AUTHORIZATION, CONTENT_TYPE};
use http::{Request, StatusCode};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use tokio::sync::Semaphore;
use tokio::time::timeout;

use self::openid::OpenId;
use super::request::with_query;
use super::seal::{Sealed, Time};
use crate::auth::key_file::hash;
use crate::config::oauth::ClientCredentials;
use crate::config::sign_in::ProviderConfig;
use crate::schema::Map;
use crate::slow_io::on_thread;
use crate::text::cut;

/// For one request, and for all those that get a person's claims.
const TIMEOUT: Duration = Duration::from_secs(5);
const CLAIMS_TIMEOUT: Duration = Duration::from_secs(10);
/// A provider can replace its token and answer late. To give up then would lose the new one.
const RENEWAL_TIMEOUT: Duration = Duration::from_secs(20);
const MAX_ANSWER_SIZE: u64 = 4 << 20;
const MAX_CLAIMS_SIZE: usize = 64 << 10;
const REQUESTS_AT_ONCE: usize = 16;

pub(super) enum ProviderError {
    /// The provider says that this sign-in is not valid, or no longer.
    Refused,
    /// Nothing is known. The text is for the operator.
    Down(String),
}

/// What the provider has said of a person: in an ID token, and when it was asked with their access token.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct Claims {
    pub signed: Map,
    pub signed_at: Time,
    pub looked_up: Map,
}

impl Claims {
    pub(super) fn merged(&self) -> Map {
        self.signed.clone().into_iter().chain(self.looked_up.clone()).collect()
    }
}

/// That with which the provider is asked about a person again.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum ProviderToken {
    Refresh(String),
    /// One of GitHub's that does not expire.
    Access(String),
}

impl Sealed for ProviderToken {
    const PREFIX: &str = "mcpp_";
}

/// One browser's way to the provider and back.
pub(super) struct Attempt<'a> {
    pub redirect: String,
    pub verifier: &'a str,
    pub nonce: String,
}

#[derive(Deserialize)]
#[expect(clippy::struct_field_names, reason = "they are the names in the answer")]
struct Tokens {
    access_token: String,
    refresh_token: Option<String>,
    id_token: Option<String>,
}

pub(super) struct IdentityProvider {
    /// `None` for GitHub.
    openid: Option<OpenId>,
    client: ClientCredentials,
    /// Anybody can bring a made-up code to the callback, so that has its own permits, and holds up no refresh.
    for_sign_ins: Http,
    for_renewals: Http,
}

impl IdentityProvider {
    pub(super) fn new(config: &ProviderConfig) -> Option<Self> {
        let (openid, client) = match config {
            ProviderConfig::OpenId { issuer, client } => (Some(OpenId::new(issuer, &client.id)), client),
            ProviderConfig::GitHub(client) => (None, client),
            ProviderConfig::Host { .. } | ProviderConfig::Keys | ProviderConfig::Unknown => return None,
        };
        Some(Self {
            openid,
            client: client.clone(),
            for_sign_ins: Http::new(TIMEOUT),
            for_renewals: Http::new(RENEWAL_TIMEOUT),
        })
    }

    pub(super) async fn authorization_url(
        &self,
        attempt: &Attempt<'_>,
        state: &str,
        wants_groups: bool,
    ) -> Result<String, ProviderError> {
        let endpoint = match &self.openid {
            Some(openid) => openid.authorization_endpoint(&attempt.nonce, wants_groups).await?,
            None => github::AUTHORIZATION_ENDPOINT.to_owned(),
        };
        let pairs = [
            ("response_type", "code"),
            ("client_id", &self.client.id),
            ("redirect_uri", &attempt.redirect),
            ("code_challenge", &hash(attempt.verifier)),
            ("code_challenge_method", "S256"),
            ("state", state),
        ];
        Ok(with_query(&endpoint, pairs))
    }

    /// `iss` is the one that came with the code, if any did.
    pub(super) async fn redeem(
        &self,
        attempt: &Attempt<'_>,
        code: &str,
        iss: Option<&str>,
    ) -> Result<(Claims, Option<ProviderToken>), ProviderError> {
        if self.openid.as_ref().zip(iss).is_some_and(|(openid, iss)| openid.issuer != iss) {
            return Err(ProviderError::Refused);
        }
        let grant = [
            ("grant_type", "authorization_code"),
            ("code", code),
            ("redirect_uri", &attempt.redirect),
            ("code_verifier", attempt.verifier),
        ];
        let tokens = self.tokens(&self.for_sign_ins, &grant).await?;
        let claims =
            self.claims(&self.for_sign_ins, &tokens, Some(&attempt.nonce), &Claims::default()).await?;
        let lasting = self.openid.is_none().then_some(ProviderToken::Access(tokens.access_token));
        Ok((claims, tokens.refresh_token.map(ProviderToken::Refresh).or(lasting)))
    }

    /// The provider can replace `token`, also when a later step fails.
    pub(super) async fn renew(
        &self,
        token: &mut ProviderToken,
        earlier: &Claims,
    ) -> Result<Claims, ProviderError> {
        let tokens = match &*token {
            ProviderToken::Refresh(own) => {
                self.tokens(&self.for_renewals, &[("grant_type", "refresh_token"), ("refresh_token", own)])
                    .await?
            }
            ProviderToken::Access(own) => {
                Tokens { access_token: own.clone(), refresh_token: None, id_token: None }
            }
        };
        if let Some(next) = &tokens.refresh_token {
            *token = ProviderToken::Refresh(next.clone());
        }
        let claims = self.claims(&self.for_renewals, &tokens, None, earlier).await?;
        if claims.merged().get("sub") == earlier.merged().get("sub") {
            Ok(claims)
        } else {
            Err(ProviderError::Refused)
        }
    }

    async fn tokens(&self, http: &Http, grant: &[(&str, &str)]) -> Result<Tokens, ProviderError> {
        let (endpoint, takes_basic) = match &self.openid {
            Some(openid) => openid.token_endpoint().await?,
            None => (github::TOKEN_ENDPOINT.to_owned(), false),
        };
        let ClientCredentials { id, secret } = &self.client;
        let mut request = Request::post(endpoint).header(CONTENT_TYPE, "application/x-www-form-urlencoded");
        let mut form = grant.to_vec();
        if takes_basic {
            let [id, secret] =
                [id, secret].map(|text| form_urlencoded::byte_serialize(text.as_bytes()).collect::<String>());
            request =
                request.header(AUTHORIZATION, format!("Basic {}", STANDARD.encode(format!("{id}:{secret}"))));
        } else {
            form.extend([("client_id", &**id), ("client_secret", secret)]);
        }
        let form = form_urlencoded::Serializer::new(String::new()).extend_pairs(form).finish();
        let (status, answer) = http.send(request, form).await?;
        // GitHub sends its errors with 200.
        match answer["error"].as_str() {
            Some(
                "invalid_grant"
                | "interaction_required"
                | "access_denied"
                | "bad_verification_code"
                | "bad_refresh_token",
            ) if !status.is_server_error() && status != StatusCode::TOO_MANY_REQUESTS => {
                Err(ProviderError::Refused)
            }
            Some(error) => Err(ProviderError::Down(format!(
                "its token endpoint says {:?}; check `client_id`, `client_secret` and the redirect address there",
                cut(error, 60)
            ))),
            None => Tokens::deserialize(answer).map_err(|_| {
                ProviderError::Down(format!("its token endpoint answers {status}, with no token"))
            }),
        }
    }

    async fn claims(
        &self,
        http: &Http,
        tokens: &Tokens,
        nonce: Option<&str>,
        earlier: &Claims,
    ) -> Result<Claims, ProviderError> {
        let claims = async {
            match &self.openid {
                Some(openid) => openid.claims(http, tokens, nonce, earlier).await,
                None => github::claims(http, &tokens.access_token).await,
            }
        };
        let claims = timeout(CLAIMS_TIMEOUT, claims)
            .await
            .map_err(|_| ProviderError::Down("it is too slow".to_owned()))??;
        if Value::Object(claims.merged()).to_string().len() > MAX_CLAIMS_SIZE {
            return Err(ProviderError::Down(
                "a person's claims are larger than 64 KiB; have it send fewer groups".to_owned(),
            ));
        }
        Ok(claims)
    }
}

/// Makes a bounded number of requests at once, each on a thread of its own.
struct Http {
    agent: ureq::Agent,
    permits: Arc<Semaphore>,
}

impl Http {
    fn new(timeout: Duration) -> Self {
        Self { agent: crate::fetch::agent(timeout), permits: Arc::new(Semaphore::new(REQUESTS_AT_ONCE)) }
    }

    async fn get(&self, url: &str, token: &str) -> Result<(StatusCode, Value), ProviderError> {
        self.send(Request::get(url).header(AUTHORIZATION, format!("Bearer {token}")), ()).await
    }

    /// The answer is null if it is no JSON.
    async fn send(
        &self,
        request: http::request::Builder,
        body: impl ureq::AsSendBody + Send + 'static,
    ) -> Result<(StatusCode, Value), ProviderError> {
        let permit = timeout(TIMEOUT, self.permits.clone().acquire_owned()).await;
        let permit = permit.map_err(|_| ProviderError::Down("too many requests wait for it".to_owned()))?;
        let agent = self.agent.clone();
        let exchange = move || {
            let _permit = permit;
            let mut response = agent.run(request.header(ACCEPT, "application/json").body(body)?)?;
            let body = response.body_mut().with_config().limit(MAX_ANSWER_SIZE).read_to_vec()?;
            Ok((response.status(), serde_json::from_slice(&body).unwrap_or_default()))
        };
        on_thread(exchange)
            .await
            .map_err(ureq::Error::from)
            .flatten()
            .map_err(|error| ProviderError::Down(error.to_string()))
    }
}
