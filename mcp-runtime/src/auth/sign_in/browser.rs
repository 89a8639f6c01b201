//! A person's way to the provider and back, and their session on the pages. Neither is stored.
//!
//! The `state` that goes to the provider is sealed, and names a cookie of the browser that set out. So a link to the
//! callback signs in no other browser. Only our cookie with its page secret, or the host, opens a session, and
//! never what can call a tool.

use std::net::IpAddr;
use std::time::Duration;

use http::HeaderMap;
use http::header::AUTHORIZATION;
use http::request::Parts;
use serde::{Deserialize, Serialize};

use super::SignIn;
use super::connections::PersonRef;
use super::people::{PROVIDER_IS_DOWN, admitted};
use super::provider::{Attempt, ProviderError};
use super::request::{OAuthError, Parameters, with_query};
use super::seal::{Sealed, Time, after, has_256_bits, is_url_safe, now, random};
use super::tokens::ACCESS_LIFETIME;
use crate::api::caller::Caller;
use crate::auth::cookie::{self, NewSession};
use crate::auth::key_file::hash;
use crate::config::sign_in::ProviderConfig;
use crate::store::naming;
use crate::url::{is_https, web_url};

const FLOW_LIFETIME: Duration = Duration::from_mins(30);
const SESSION_LIFETIME: Duration = Duration::from_hours(30 * 24);
const CONNECTION_LIFETIME: Duration = Duration::from_hours(90 * 24);
/// Where nobody would tell us that the person has left.
const UNFOLLOWED_SESSION: Duration = Duration::from_hours(1);
const UNFOLLOWED_CONNECTION: Duration = Duration::from_hours(24);

const NOT_ALLOWED: OAuthError =
    OAuthError::access_denied("your account is not one that this server lets in; ask its operator");

/// A person who is signed in on the pages.
#[derive(Clone)]
pub(crate) struct Visitor {
    pub caller: Caller,
    /// `None` for a host's own session, which is not ours to end.
    pub page_secret: Option<String>,
    /// It tells this session from any other.
    pub(super) session: String,
    pub(super) connection_lifetime: Duration,
    /// The cookie's, or else the caller that the host has named.
    source: Result<PersonRef, Caller>,
}

/// Where a browser goes next.
pub(crate) struct Redirect {
    pub location: String,
    pub set_cookie: Option<String>,
}

/// A person has signed in, and their browser goes on to the address `next`.
pub(crate) struct SessionStart {
    pub session: NewSession,
    pub next: String,
}

#[derive(Serialize, Deserialize)]
struct BrowserSession {
    holder: PersonRef,
    nonce: String,
    expires: Time,
}

impl Sealed for BrowserSession {
    const PREFIX: &str = "mcpb_";
}

/// The provider's `state`.
#[derive(Serialize, Deserialize)]
struct Flow {
    /// The hash of the browser's cookie.
    browser: String,
    verifier: String,
    next: String,
    expires: Time,
}

impl Sealed for Flow {
    const PREFIX: &str = "mcpw_";
}

impl SignIn {
    /// `None` if nobody is signed in, or no longer.
    pub(crate) async fn visitor(
        &self,
        Parts { headers, extensions, .. }: &Parts,
        page_secret: Option<&str>,
    ) -> Result<Option<Visitor>, OAuthError> {
        if matches!(self.config.provider, ProviderConfig::Host { .. }) {
            // A browser sends no such header by itself, and an agent may have a credential that the host takes.
            let Some(given) = extensions.get::<Caller>().filter(|_| !headers.contains_key(AUTHORIZATION))
            else {
                return Ok(None);
            };
            let caller = admitted(&self.config, given).ok_or(NOT_ALLOWED)?;
            let session = naming::owned_by(given, &"session");
            return Ok(Some(Visitor {
                caller,
                page_secret: None,
                session,
                connection_lifetime: UNFOLLOWED_CONNECTION,
                source: Err(given.clone()),
            }));
        }
        self.check_ready().await?;
        let name = self.cookie_name("session");
        let session = cookie::session(headers, &name, &self.seals.secret, page_secret)
            .and_then(|value| self.seals.open(value))
            .filter(|session: &BrowserSession| session.expires > now());
        let Some(BrowserSession { holder, nonce, .. }) = session else { return Ok(None) };
        match self.standing(&holder, Some(now() - after(0, ACCESS_LIFETIME))).await {
            Ok((caller, is_followed)) => {
                let connection_lifetime =
                    if is_followed { CONNECTION_LIFETIME } else { UNFOLLOWED_CONNECTION };
                let page_secret = page_secret.map(str::to_owned);
                Ok(Some(Visitor {
                    caller,
                    page_secret,
                    session: nonce,
                    connection_lifetime,
                    source: Ok(holder),
                }))
            }
            Err(error) if error.is_temporary() => Err(error),
            Err(_) => Ok(None),
        }
    }

    pub(crate) fn has_session_cookie(&self, headers: &HeaderMap) -> bool {
        cookie::values(headers, &self.cookie_name("session")).any(|value| !value.is_empty())
    }

    pub(super) async fn holder_of(&self, visitor: &Visitor) -> Result<PersonRef, OAuthError> {
        match &visitor.source {
            Ok(holder) => Ok(holder.clone()),
            Err(given) => self.remember_given(given).await,
        }
    }

    /// Sends a browser to sign in, and afterwards to `next`. `None` where the person enters a key.
    pub(crate) async fn begin(
        &self,
        headers: &HeaderMap,
        next: &str,
    ) -> Result<Option<Redirect>, OAuthError> {
        let provider = match (&self.config.provider, &self.provider) {
            (ProviderConfig::Keys, _) => return Ok(None),
            (ProviderConfig::Host { login_url: Some(login) }, _) => {
                let location = with_query(login, [("return_to", &*self.url(own_page(next)))]);
                return Ok(Some(Redirect { location, set_cookie: None }));
            }
            (_, Some(provider)) => provider,
            (_, None) => {
                return Err(OAuthError::access_denied(
                    "sign in to the service that this page belongs to, and open the link again",
                ));
            }
        };
        // Two sign-ins at once share the cookie.
        let name = self.cookie_name("browser");
        let known = cookie::values(headers, &name).find(|value| has_256_bits(value));
        let browser = known.map_or_else(random, |value| Ok(value.to_owned()))?;
        let flow = Flow {
            browser: hash(&browser),
            verifier: random()?,
            next: own_page(next).to_owned(),
            expires: after(now(), FLOW_LIFETIME),
        };
        let wants_groups = self.config.allow.iter().flatten().any(|rule| rule.claim == "groups");
        let location =
            provider.authorization_url(&self.attempt(&flow), &self.seals.seal(&flow), wants_groups).await;
        let set_cookie = Some(self.set_cookie("browser", &browser, FLOW_LIFETIME));
        Ok(Some(Redirect { location: location.map_err(|error| self.failed(error))?, set_cookie }))
    }

    /// The provider sends the browser back here.
    pub(crate) async fn callback(
        &self,
        headers: &HeaderMap,
        query: &Parameters,
        address: Option<IpAddr>,
    ) -> Result<SessionStart, OAuthError> {
        let name = self.cookie_name("browser");
        let is_ours = |flow: &Flow| {
            flow.expires > now() && cookie::values(headers, &name).any(|value| hash(value) == flow.browser)
        };
        let flow = self.seals.open(query.get("state")?.unwrap_or_default()).filter(is_ours);
        let stale = "this sign-in is too old, or was begun in another browser; start again";
        let (flow, provider) = flow.zip(self.provider.as_ref()).ok_or(OAuthError::invalid_request(stale))?;
        let Some(code) = query.get("code")? else {
            let error = crate::text::cut(query.get("error")?.unwrap_or_default(), 60);
            tracing::info!(deployment = self.deployment, error, "the provider has not signed a person in");
            return Err(OAuthError::access_denied(
                "the sign-in was cancelled or refused; start again, or ask the server's operator",
            ));
        };
        self.count_outgoing(address)?;
        let signed_in = provider.redeem(&self.attempt(&flow), code, query.get("iss")?).await;
        let (claims, token) = signed_in.map_err(|error| self.failed(error))?;
        let (holder, is_followed) = self.remember(claims, token.as_ref()).await?;
        self.open_session(holder, if is_followed { SESSION_LIFETIME } else { UNFOLLOWED_SESSION }, &flow.next)
    }

    /// For a key that has been checked, and belongs to `holder`.
    pub(crate) fn enter_key(
        &self,
        key: &str,
        holder: &Caller,
        next: &str,
    ) -> Result<SessionStart, OAuthError> {
        if self.config.provider != ProviderConfig::Keys || !holder.is_person() {
            return Err(OAuthError::access_denied(
                "this key is an agent's, and opens no page; ask for one that is made with `key new --person`",
            ));
        }
        admitted(&self.config, holder).ok_or(NOT_ALLOWED)?;
        self.open_session(PersonRef::Key(hash(key)), SESSION_LIFETIME, next)
    }

    /// The value of `Set-Cookie` that signs out.
    pub(crate) fn sign_out(&self) -> String {
        self.set_cookie("session", "", Duration::ZERO)
    }

    fn open_session(
        &self,
        holder: PersonRef,
        lifetime: Duration,
        next: &str,
    ) -> Result<SessionStart, OAuthError> {
        let session =
            self.seals.seal(&BrowserSession { holder, nonce: random()?, expires: after(now(), lifetime) });
        let set_cookie = self.set_cookie("session", &session, lifetime);
        let session =
            NewSession { set_cookie, page_secret: cookie::page_secret(&self.seals.secret, &session) };
        Ok(SessionStart { session, next: self.url(own_page(next)) })
    }

    fn attempt<'a>(&self, flow: &'a Flow) -> Attempt<'a> {
        Attempt {
            redirect: self.url("oauth/callback"),
            verifier: &flow.verifier,
            nonce: hash(&format!("nonce {}", flow.verifier)),
        }
    }

    fn failed(&self, error: ProviderError) -> OAuthError {
        match error {
            ProviderError::Refused => {
                OAuthError::access_denied("the provider has not confirmed this sign-in; start again")
            }
            ProviderError::Down(cause) => {
                if self.is_time_to_log() {
                    tracing::error!(provider = self.config.provider.name(), cause, "nobody can sign in");
                }
                PROVIDER_IS_DOWN
            }
        }
    }

    fn is_time_to_log(&self) -> bool {
        self.logged.count((), Duration::from_secs(10)).events == 1
    }

    /// Over https, the prefix keeps a sibling domain from setting the cookie.
    fn cookie_name(&self, purpose: &str) -> String {
        format!("{}mcp_{purpose}_{}", if self.is_https() { "__Host-" } else { "" }, self.deployment)
    }

    fn set_cookie(&self, purpose: &str, value: &str, lifetime: Duration) -> String {
        let path = web_url(&self.issuer()).map(|url| url.path().to_owned()).unwrap_or_default();
        let attributes = if self.is_https() { "Path=/; Secure".to_owned() } else { format!("Path={path}") };
        // `Strict` would leave the cookie off when a person comes from an assistant or the provider.
        format!(
            "{}={value}; Max-Age={}; HttpOnly; SameSite=Lax; {attributes}",
            self.cookie_name(purpose),
            lifetime.as_secs()
        )
    }

    fn is_https(&self) -> bool {
        is_https(&self.issuer())
    }
}

/// `next` if it is one of our pages, and else the account. So no link can be made to lead away after a sign-in.
fn own_page(next: &str) -> &str {
    let is_own = next == "approvals"
        || next.strip_prefix("approvals/").is_some_and(is_url_safe)
        || (next.starts_with("oauth/authorize?") && next.chars().all(|c| c.is_ascii_graphic()));
    if is_own { next } else { "account" }
}
