//! An authorization server's signing keys: discovered, cached, and fetched again when they rotate.

use std::sync::Arc;
use std::time::Duration;

use arc_swap::ArcSwapOption;
use jsonwebtoken::{DecodingKey, Header};
use serde_json::Value;
use tokio::sync::{Mutex, OwnedMutexGuard};
use tokio::time::Instant;

use crate::api::BoxError;
use crate::config::access::{OAuth, is_safe_url};
use crate::config::network::well_known;

/// After this, keys are fetched again in the background.
const FRESH_FOR: Duration = Duration::from_mins(5);
/// After this, they are not used, even if the issuer is down.
const USABLE_FOR: Duration = Duration::from_hours(6);
/// The least time between two fetches, after the first that succeeds.
const PAUSE: Duration = Duration::from_secs(10);
const FETCH_TIMEOUT: Duration = Duration::from_secs(5);
const MAX_DOCUMENT_SIZE: u64 = 1 << 20;
const MAX_KEYS: usize = 64;

pub struct Issuer {
    pub url: String,
    pub jwks_url: Option<String>,
    cached: ArcSwapOption<(Instant, Arc<[SigningKey]>)>,
    /// When the next fetch may start. Locked during a fetch.
    turn: Arc<Mutex<Instant>>,
}

pub struct SigningKey {
    id: Option<String>,
    algorithm: Option<String>,
    pub key: DecodingKey,
}

impl SigningKey {
    fn read(jwk: &Value) -> Option<Self> {
        let text = |name: &str| jwk.get(name).and_then(Value::as_str).map(str::to_owned);
        let key = DecodingKey::from_jwk(&serde_json::from_value(jwk.clone()).ok()?).ok()?;
        text("use").is_none_or(|purpose| purpose == "sig").then(|| Self {
            id: text("kid"),
            algorithm: text("alg"),
            key,
        })
    }

    pub fn suits(&self, token: &Header) -> bool {
        (token.kid.is_none() || token.kid == self.id)
            && self.key.family() == token.alg.family()
            && self.algorithm.as_ref().is_none_or(|name| name.parse().ok() == Some(token.alg))
    }
}

impl Issuer {
    pub fn new(config: &OAuth) -> Arc<Self> {
        let turn = Arc::new(Mutex::new(Instant::now()));
        Arc::new(Self {
            url: config.issuer.clone(),
            jwks_url: config.jwks_url.clone(),
            cached: ArcSwapOption::empty(),
            turn,
        })
    }

    /// The keys, fetched again first if none has this id. `None` if there are none to go by.
    pub async fn keys(self: &Arc<Self>, id: Option<&str>) -> Option<Arc<[SigningKey]>> {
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
        if !self.younger_than(USABLE_FOR).is_some_and(|keys| has_id(&keys)) {
            self.refresh(turn);
            drop(self.turn.lock().await);
        }
        self.younger_than(USABLE_FOR)
    }

    fn younger_than(&self, age: Duration) -> Option<Arc<[SigningKey]>> {
        self.cached
            .load()
            .as_deref()
            .filter(|(fetched, _)| fetched.elapsed() < age)
            .map(|(_, keys)| keys.clone())
    }

    /// On a thread of its own, so that it ends even if the request that began it is dropped.
    fn refresh(self: &Arc<Self>, mut turn: OwnedMutexGuard<Instant>) {
        if Instant::now() < *turn {
            return;
        }
        let issuer = self.clone();
        tokio::task::spawn_blocking(move || {
            let was_first = match issuer.fetch() {
                Ok(keys) => issuer.cached.swap(Some(Arc::new((Instant::now(), keys)))).is_none(),
                Err(error) => {
                    tracing::error!(issuer = issuer.url, error = ?error.to_string(), "cannot fetch the issuer's keys");
                    false
                }
            };
            *turn = Instant::now() + if was_first { Duration::ZERO } else { PAUSE };
        });
    }

    fn fetch(&self) -> Result<Arc<[SigningKey]>, BoxError> {
        let agent = crate::fetch::agent(FETCH_TIMEOUT);
        let url = self.jwks_url.clone().map_or_else(|| self.discover(&agent), Ok)?;
        let set = get(&agent, &url)?.ok_or_else(|| format!("{url} has no key set"))?;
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

    /// RFC 8414, then the two forms of `OpenID` discovery, as the protocol orders them.
    fn discover(&self, agent: &ureq::Agent) -> Result<String, BoxError> {
        let inserted =
            ["oauth-authorization-server", "openid-configuration"].map(|name| well_known(&self.url, name));
        let appended = format!("{}/.well-known/openid-configuration", self.url.trim_end_matches('/'));
        for url in inserted.into_iter().flatten().chain([appended]) {
            let Some(metadata) = get(agent, &url)? else { continue };
            if metadata["issuer"] != *self.url {
                return Err(format!(
                    "{url} names the issuer {}; `auth.oauth.issuer` must be exactly that",
                    metadata["issuer"]
                )
                .into());
            }
            if let Some(keys) = metadata["jwks_uri"].as_str().filter(|keys| is_safe_url(keys)) {
                return Ok(keys.to_owned());
            }
        }
        Err("it has no metadata with an https `jwks_uri`; check `auth.oauth.issuer`, or set `jwks_url`"
            .into())
    }
}

/// `None` when the server answers, but not with a document.
fn get(agent: &ureq::Agent, url: &str) -> Result<Option<Value>, ureq::Error> {
    let mut response = agent.get(url).header("accept", "application/json").call()?;
    let body = response.body_mut().with_config().limit(MAX_DOCUMENT_SIZE).read_to_vec()?;
    Ok(serde_json::from_slice(&body).ok().filter(|_| response.status().is_success()))
}
