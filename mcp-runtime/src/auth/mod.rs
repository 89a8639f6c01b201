//! Who is calling.

pub mod address;
#[cfg(feature = "oauth")]
mod issuer;
pub mod key_file;
mod keys;
#[cfg(feature = "oauth")]
mod oauth;

use std::net::IpAddr;
use std::sync::Arc;
use std::time::Duration;

use http::header::AUTHORIZATION;
use http::request::Parts;

use self::keys::KeyRing;
use crate::api::caller::Caller;
use crate::config::access::Auth;
use crate::config::deployment::DeploymentConfig;
use crate::store::counters::Counters;

/// How many wrong credentials one address may send in a minute before it is told to wait.
const MAX_FAILURES: u64 = 20;
const MAX_TOKEN_SIZE: usize = 16 * 1024;

pub enum Denied {
    Missing,
    /// The reason is plain ASCII, fit for a header.
    Invalid(&'static str),
    /// With the seconds to wait.
    Throttled(u64),
    /// What credentials are checked against cannot be read; the log says why.
    Unavailable,
}

/// Checks a deployment's credentials. The default one takes none.
#[derive(Default)]
pub struct Gate {
    keys: Option<KeyRing>,
    #[cfg(feature = "oauth")]
    tokens: Option<oauth::Tokens>,
    failures: Arc<Counters<Option<IpAddr>>>,
}

impl Gate {
    /// What was learnt under the `earlier` config is kept where it still holds.
    pub fn new(config: &DeploymentConfig, earlier: Option<&Self>) -> Result<Self, String> {
        Ok(Self {
            keys: config.access.auth.keys().map(|file| KeyRing::open(file, &config.name)).transpose()?,
            #[cfg(feature = "oauth")]
            tokens: oauth::Tokens::new(config, earlier.and_then(|gate| gate.tokens.as_ref())),
            failures: earlier.map(|gate| gate.failures.clone()).unwrap_or_default(),
        })
    }

    pub async fn identify(
        &self,
        config: &DeploymentConfig,
        request: &Parts,
        address: Option<IpAddr>,
    ) -> Result<Caller, Denied> {
        match config.access.auth {
            Auth::Absent | Auth::None => return Ok(config.default_caller.clone()),
            Auth::Host => return request.extensions.get().cloned().ok_or(Denied::Missing),
            Auth::Bearer { .. } => {}
        }
        let header =
            request.headers.get(AUTHORIZATION).and_then(|value| value.to_str().ok()?.split_once(' '));
        let (_, token) =
            header.filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer")).ok_or(Denied::Missing)?;
        // Credentials are checked before the count is, so one bad client locks out no other.
        self.check(token.trim()).await.map_err(|denied| {
            let Denied::Invalid(_) = denied else { return denied };
            let count = self.failures.count(address.map(address::subscriber), Duration::from_mins(1));
            if count.events > MAX_FAILURES { Denied::Throttled(count.retry_seconds()) } else { denied }
        })
    }

    #[cfg_attr(not(feature = "oauth"), expect(clippy::unused_async, reason = "only tokens need waiting for"))]
    async fn check(&self, token: &str) -> Result<Caller, Denied> {
        if token.len() > MAX_TOKEN_SIZE {
            return Err(Denied::Invalid("the token is longer than 16 KiB"));
        }
        #[cfg(feature = "oauth")]
        if let Some(tokens) = self.tokens.as_ref().filter(|_| !token.starts_with(key_file::PREFIX)) {
            return Box::pin(tokens.check(token)).await;
        }
        self.keys.as_ref().ok_or(Denied::Invalid("this deployment takes no API keys"))?.check(token)
    }
}
