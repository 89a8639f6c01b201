//! Checks OAuth access tokens: a JWT by its signature, and any other by asking the issuer.

use std::net::IpAddr;
use std::sync::Arc;
use std::time::Duration;

use serde_json::Value;

use super::introspection::Introspector;
use super::issuer::{EXPIRED, Issuer, LEEWAY_SECONDS, NOT_YET_VALID, SignatureError};
use super::token_type::{self, Source};
use super::{Denied, claims};
use crate::api::caller::Caller;
use crate::config::deployment::DeploymentConfig;
use crate::config::oauth::OAuth;
use crate::schema::Map;
use crate::store::counters::Counters;

/// A client repeats its request, so each cause is logged once in this time.
const LOG_EVERY: Duration = Duration::from_mins(1);

/// Takes the tokens that one issuer has made for one deployment.
pub(super) struct TokenVerifier {
    deployment: String,
    config: OAuth,
    audience: String,
    issuer: Arc<Issuer>,
    introspector: Option<Arc<Introspector>>,
    logged: Counters<&'static str>,
}

impl TokenVerifier {
    /// `None` for a deployment without `auth.oauth`. What the `earlier` one has cached is kept.
    pub(super) fn new(config: &DeploymentConfig, earlier: Option<&Self>) -> Option<Self> {
        let oauth = config.access.auth.oauth()?;
        let (_, audience) = config.token_audience()?;
        let known = earlier
            .map(|tokens| &tokens.issuer)
            .filter(|issuer| issuer.url == oauth.issuer && issuer.jwks_url == oauth.jwks_url);
        let introspector = oauth.introspection.as_ref().map(|client| {
            earlier
                .and_then(|tokens| tokens.introspector.clone())
                .filter(|known| known.is_for(&oauth.issuer, client))
                .unwrap_or_else(|| Introspector::new(&oauth.issuer, client))
        });
        Some(Self {
            deployment: config.name.clone(),
            config: oauth.clone(),
            audience,
            issuer: known.cloned().unwrap_or_else(|| Issuer::new(&oauth.issuer, oauth.jwks_url.as_deref())),
            introspector,
            logged: Counters::default(),
        })
    }

    /// `address` is the client's.
    pub(super) async fn check(&self, token: &str, address: Option<IpAddr>) -> Result<Caller, Denied> {
        let header = jsonwebtoken::decode_header(token);
        let (claims, source) = match (&header, &self.introspector) {
            (Ok(header), _) => {
                (self.issuer.verify(token, header).await?, Source::Jwt { typ: header.typ.as_deref() })
            }
            (Err(_), Some(introspector)) => {
                (self.introspected_claims(token, address, introspector).await?, Source::Introspection)
            }
            (Err(_), None) => return Err(Denied::Invalid("the token is not a signed JWT")),
        };
        let caller = token_type::check(&self.config, source, &claims)
            .and_then(|()| claims::caller(&self.config, &self.audience, claims));
        caller.map_err(|mismatch| {
            // Only the issuer can have made this token, so the cause is most often in a config.
            if self.is_time_to_log(mismatch.reason) {
                let deployment = &self.deployment;
                let reason = mismatch.reason;
                let detail = mismatch.detail;
                tracing::warn!(deployment, reason, ?detail, "a token of the issuer's is refused");
            }
            Denied::Invalid(mismatch.reason)
        })
    }

    async fn introspected_claims(
        &self,
        token: &str,
        address: Option<IpAddr>,
        introspector: &Arc<Introspector>,
    ) -> Result<Map, Denied> {
        const FAILED: &str = "cannot ask the issuer about a token, so opaque tokens get 503";
        let claims = introspector.claims(token, address).await.map_err(|error| {
            if self.is_time_to_log(FAILED) {
                tracing::error!(issuer = self.config.issuer, ?error, "{FAILED}");
            }
            Denied::Unavailable
        })?;
        let mut claims =
            Map::clone(&*claims.ok_or(Denied::Invalid("the issuer says that the token is not active"))?);
        // The answer may have been kept for longer than the token lasts.
        let now = jsonwebtoken::get_current_timestamp();
        let time = |name| claims.get(name).and_then(Value::as_u64);
        if time("exp").is_some_and(|end| end < now.saturating_sub(LEEWAY_SECONDS)) {
            return Err(Denied::Invalid(EXPIRED));
        }
        if time("nbf").is_some_and(|start| start > now + LEEWAY_SECONDS) {
            return Err(Denied::Invalid(NOT_YET_VALID));
        }
        // The issuer itself has answered, so it need not name itself.
        claims.entry("iss").or_insert_with(|| self.config.issuer.as_str().into());
        Ok(claims)
    }

    fn is_time_to_log(&self, cause: &'static str) -> bool {
        self.logged.count(cause, LOG_EVERY).events == 1
    }
}

impl From<SignatureError> for Denied {
    fn from(error: SignatureError) -> Self {
        match error {
            SignatureError::Invalid(reason) => Self::Invalid(reason),
            SignatureError::NoKeys => Self::Unavailable,
        }
    }
}
