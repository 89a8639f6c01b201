//! An authorization server's signing keys: discovered, cached, and fetched again when they rotate.

use std::sync::Arc;
use std::time::Duration;

use arc_swap::ArcSwapOption;
use jsonwebtoken::errors::ErrorKind;
use jsonwebtoken::{AlgorithmFamily, DecodingKey, Header, Validation};
use serde_json::Value;
use tokio::sync::{Mutex, OwnedMutexGuard};
use tokio::time::Instant;

use super::discovery::{self, REQUEST_TIMEOUT};
use crate::api::BoxError;
use crate::fetch::get_json;
use crate::schema::Map;

/// After this, keys are fetched again in the background.
const FRESH_FOR: Duration = Duration::from_mins(5);
/// After this, they are not used, even if the issuer is down.
const USABLE_FOR: Duration = Duration::from_hours(6);
/// The least time between two fetches, after the first that succeeds.
const PAUSE: Duration = Duration::from_secs(10);
const MAX_KEYS: usize = 64;
/// How far the issuer's clock may be from ours.
pub(super) const LEEWAY_SECONDS: u64 = 30;

pub(super) const EXPIRED: &str = "the token has expired";
pub(super) const NOT_YET_VALID: &str = "the token is not valid yet";

pub(super) enum SignatureError {
    Invalid(&'static str),
    /// The token cannot be judged until the issuer answers.
    NoKeys,
}

/// The authorization server of a deployment. It is kept through a reload that does not change it.
pub(super) struct Issuer {
    pub url: String,
    pub jwks_url: Option<String>,
    /// The keys, and when they were fetched.
    cached: ArcSwapOption<(Instant, Arc<[SigningKey]>)>,
    /// This is locked during a fetch, so that requests can wait for its end.
    turn: Arc<Mutex<Fetches>>,
}

/// What the last fetch means for the next.
struct Fetches {
    next_allowed: Instant,
    last_has_failed: bool,
}

/// One public key of the issuer.
struct SigningKey {
    id: Option<String>,
    algorithm: Option<String>,
    key: DecodingKey,
}

impl SigningKey {
    /// `None` for a key that is not for signing, or whose type is unknown.
    fn read(jwk: &Value) -> Option<Self> {
        let text = |name: &str| jwk.get(name).and_then(Value::as_str).map(str::to_owned);
        let key = DecodingKey::from_jwk(&serde_json::from_value(jwk.clone()).ok()?).ok()?;
        text("use").is_none_or(|purpose| purpose == "sig").then(|| Self {
            id: text("kid"),
            algorithm: text("alg"),
            key,
        })
    }

    /// Whether a token with this header could have been signed with this key.
    fn suits(&self, token: &Header) -> bool {
        (token.kid.is_none() || token.kid == self.id)
            && self.key.family() == token.alg.family()
            && self.algorithm.as_ref().is_none_or(|name| name.parse().ok() == Some(token.alg))
    }
}

impl Issuer {
    pub(super) fn new(url: &str, jwks_url: Option<&str>) -> Arc<Self> {
        // Left to itself, jsonwebtoken panics when the host has enabled its other backend too.
        jsonwebtoken::crypto::rust_crypto::DEFAULT_PROVIDER.install_default().ok();
        let turn = Arc::new(Mutex::new(Fetches { next_allowed: Instant::now(), last_has_failed: false }));
        Arc::new(Self {
            url: url.to_owned(),
            jwks_url: jwks_url.map(str::to_owned),
            cached: ArcSwapOption::empty(),
            turn,
        })
    }

    /// The claims of a JWT that this issuer has signed, and whose time it is.
    pub(super) async fn verify(
        self: &Arc<Self>,
        token: &str,
        header: &Header,
    ) -> Result<Map, SignatureError> {
        // With a shared secret's algorithm, a public key would be enough to sign.
        if header.alg.family() == AlgorithmFamily::Hmac {
            return Err(SignatureError::Invalid("the token's algorithm is not accepted"));
        }
        let keys = self.keys(header.kid.as_deref()).await.ok_or(SignatureError::NoKeys)?;
        let mut verdict = verify(token, header, &keys);
        if verdict.is_none() && header.kid.is_none() {
            // Without a key id, a signature that does not fit is the only sign of a rotation.
            let keys = self.newest_keys().await.ok_or(SignatureError::NoKeys)?;
            verdict = verify(token, header, &keys);
        }
        verdict.unwrap_or(Err(SignatureError::Invalid("the token is not signed by a key of the issuer")))
    }

    /// The keys to verify a token with, fetched again first if none has the token's key id.
    /// `None` if the token cannot be judged until the issuer answers.
    async fn keys(self: &Arc<Self>, id: Option<&str>) -> Option<Arc<[SigningKey]>> {
        let has_id =
            |keys: &Arc<[SigningKey]>| id.is_none() || keys.iter().any(|key| key.id.as_deref() == id);
        if let Some(keys) = self.younger_than(USABLE_FOR).filter(has_id) {
            if self.younger_than(FRESH_FOR).is_none()
                && let Ok(turn) = self.turn.clone().try_lock_owned()
            {
                self.refresh(turn);
            }
            return Some(keys);
        }
        let turn = self.turn.clone().lock_owned().await;
        // The fetch that this request had to wait for may have brought the key.
        match self.younger_than(USABLE_FOR).filter(has_id) {
            Some(keys) => Some(keys),
            None => self.fetch_in_turn(turn).await,
        }
    }

    /// The keys as the issuer has them now, for a token that names no key and that no cached one signed.
    async fn newest_keys(self: &Arc<Self>) -> Option<Arc<[SigningKey]>> {
        self.fetch_in_turn(self.turn.clone().lock_owned().await).await
    }

    /// Fetches the keys, unless the last fetch was too recent. `None` if the latest fetch failed:
    /// the issuer may have a new key, so the cached ones cannot prove a token wrong.
    async fn fetch_in_turn(self: &Arc<Self>, turn: OwnedMutexGuard<Fetches>) -> Option<Arc<[SigningKey]>> {
        self.refresh(turn);
        let has_failed = self.turn.lock().await.last_has_failed;
        self.younger_than(USABLE_FOR).filter(|_| !has_failed)
    }

    fn younger_than(&self, age: Duration) -> Option<Arc<[SigningKey]>> {
        self.cached
            .load()
            .as_deref()
            .filter(|(fetched, _)| fetched.elapsed() < age)
            .map(|(_, keys)| keys.clone())
    }

    /// Starts a fetch if one is due, which holds `turn` until it ends. It runs on a plain thread, so
    /// it ends even if the request that began it is dropped, and it does not hold up the process's exit.
    fn refresh(self: &Arc<Self>, mut turn: OwnedMutexGuard<Fetches>) {
        if Instant::now() < turn.next_allowed {
            return;
        }
        turn.last_has_failed = true;
        let issuer = self.clone();
        let runtime = tokio::runtime::Handle::current();
        let fetch = move || {
            // The times that are noted here are compared with the runtime's clock.
            let _clock = runtime.enter();
            let mut pause = PAUSE;
            match issuer.fetch() {
                Ok(keys) => {
                    turn.last_has_failed = false;
                    if issuer.cached.swap(Some(Arc::new((Instant::now(), keys)))).is_none() {
                        pause = Duration::ZERO;
                    }
                }
                Err(error) => issuer.log_failure(&error),
            }
            turn.next_allowed = Instant::now() + pause;
        };
        if let Err(error) = std::thread::Builder::new().name("mcp-issuer".to_owned()).spawn(fetch) {
            self.log_failure(&error);
        }
    }

    fn log_failure(&self, error: &dyn std::fmt::Display) {
        tracing::error!(issuer = self.url, error = ?error.to_string(), "cannot fetch the issuer's keys");
    }

    fn fetch(&self) -> Result<Arc<[SigningKey]>, BoxError> {
        let agent = crate::fetch::agent(REQUEST_TIMEOUT);
        let url = match &self.jwks_url {
            Some(url) => url.clone(),
            None => discovery::endpoint(&agent, &self.url, "jwks_uri")?.ok_or(
                "it has no metadata with an https `jwks_uri`; check `auth.oauth.issuer`, or set `jwks_url`",
            )?,
        };
        let set = get_json(&agent, &url)?.ok_or_else(|| format!("{url} has no key set"))?;
        let keys: Arc<[_]> = set["keys"]
            .as_array()
            .into_iter()
            .flatten()
            .filter_map(SigningKey::read)
            .take(MAX_KEYS)
            .collect();
        if keys.is_empty() {
            Err(format!("{url} has no signing key of a known type").into())
        } else {
            Ok(keys)
        }
    }
}

/// Checks the signature and the times. `None` if none of these keys signed the token.
fn verify(token: &str, header: &Header, keys: &[SigningKey]) -> Option<Result<Map, SignatureError>> {
    let mut validation = Validation::new(header.alg);
    validation.set_required_spec_claims(&["exp"]);
    // The caller checks the issuer and the audience, as it can say what it has found in their place.
    validation.validate_aud = false;
    validation.validate_nbf = true;
    validation.leeway = LEEWAY_SECONDS;

    for key in keys.iter().filter(|key| key.suits(header)) {
        let reason = match jsonwebtoken::decode::<Map>(token, &key.key, &validation) {
            Ok(verified) => return Some(Ok(verified.claims)),
            Err(error) => match error.kind() {
                ErrorKind::ExpiredSignature => EXPIRED,
                ErrorKind::ImmatureSignature => NOT_YET_VALID,
                ErrorKind::MissingRequiredClaim(_) => "the token lacks exp",
                _ => continue,
            },
        };
        return Some(Err(SignatureError::Invalid(reason)));
    }
    None
}
