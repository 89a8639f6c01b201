//! A deployment as its own OAuth 2.1 authorization server, for `auth.sign_in`.
//!
//! A *client* is an assistant, such as claude.ai. A *person* signs in at the company's *provider*, and consents on
//! our page. That makes a *connection*, for which the client gets tokens:
//!
//! ```text
//! registered ─▶ authorize ─▶ [sign-in] ─▶ consent ─▶ granted ─▶ active ◀─▶ refreshed
//! └───────────── nothing is stored ────────────┘       │          │
//!                                                      └──────────┴─▶ ended
//! ```
//!
//! A connection is `granted` while its code waits, and `active` once that is exchanged. It ends when its code or an
//! old refresh token is used again, or when its client, its person or an operator says so. It also stops
//! working while its person has no standing: the provider has refused them, their key has ended, or no rule lets them in.
//!
//! | File | Does |
//! |---|---|
//! | `clients.rs`, `documents.rs`, `redirects.rs` | Who a client is, and where its code may go |
//! | `authorize.rs` | Checks a client's request, and turns a consent into a code |
//! | `browser.rs` | A person's way to the provider and back, and their session on the pages |
//! | `provider/` | Asks an `OpenID` provider or GitHub who a person is |
//! | `people.rs` | What is known of a person, the rules of admission, and asking the provider again |
//! | `connections.rs` | The connections in the store |
//! | `tokens.rs`, `access.rs` | Gives out tokens; finds the caller of one |
//! | `seal.rs`, `request.rs` | What travels with a client or a browser; parameters and errors |
//!
//! This folder must never store anything for somebody who has not signed in, send anything to a redirect address
//! that it has not checked, answer `invalid_grant` to an outage, or log or store a code, a token or a secret.

mod access;
mod authorize;
mod browser;
mod clients;
pub(crate) mod connections;
mod documents;
mod people;
mod provider;
mod redirects;
mod request;
mod seal;
mod tokens;

use std::net::IpAddr;
use std::sync::Arc;
use std::time::Duration;

use serde_json::{Value, json};

pub(crate) use self::authorize::{Authorization, Refused};
pub(crate) use self::browser::{Redirect, SessionStart, Visitor};
use self::connections::Connections;
use self::documents::Documents;
use self::provider::IdentityProvider;
pub(crate) use self::request::{OAuthError, Parameters};
use self::seal::Seals;
use super::address::subscriber;
use super::keys::KeyRing;
use crate::config::deployment::DeploymentConfig;
use crate::config::network::Network;
use crate::config::sign_in::SignInConfig;
use crate::store::counters::Counters;
use crate::store::{Secret, Store};

/// For each address: the documents that it has us fetch, and the codes that it has us take to the provider.
const MAX_OUTGOING_A_MINUTE: u64 = 120;

/// One deployment's authorization server, under one version of its config.
pub(crate) struct SignIn {
    pub config: SignInConfig,
    pub connections: Connections,
    deployment: String,
    network: Network,
    /// No token ever has it.
    approver_scope: Option<String>,
    store: Store,
    seals: Seals,
    keys: Option<Arc<KeyRing>>,
    provider: Option<Arc<IdentityProvider>>,
    documents: Arc<Documents>,
    /// It is not kept through a reload, so that new rules hold at once.
    callers: access::AccessCache,
    /// Anybody can find the provider down, so that is logged only now and then.
    logged: Counters<()>,
    outgoing: Arc<Counters<Option<IpAddr>>>,
}

impl SignIn {
    /// `None` for a deployment without `auth.sign_in`. What the `earlier` one has fetched is kept.
    pub(super) fn new(
        config: &DeploymentConfig,
        store: &Store,
        secret: &Arc<Secret>,
        keys: Option<Arc<KeyRing>>,
        earlier: Option<&Self>,
    ) -> Option<Self> {
        let own = config.access.auth.sign_in()?;
        let same_provider = earlier.filter(|earlier| earlier.config.provider == own.provider);
        Some(Self {
            config: own.clone(),
            network: config.network.clone(),
            connections: Connections::new(store.clone()),
            deployment: config.name.clone(),
            approver_scope: config.writes.approver_scope().map(str::to_owned),
            store: store.clone(),
            seals: Seals::new(secret.clone(), &config.name),
            keys,
            provider: same_provider.map_or_else(
                || IdentityProvider::new(&own.provider).map(Arc::new),
                |earlier| earlier.provider.clone(),
            ),
            documents: earlier.map(|earlier| earlier.documents.clone()).unwrap_or_default(),
            callers: access::AccessCache::default(),
            logged: Counters::default(),
            outgoing: earlier.map(|earlier| earlier.outgoing.clone()).unwrap_or_default(),
        })
    }

    /// The deployment's URL, with no slash at its end. It is known before any request comes.
    pub(crate) fn issuer(&self) -> String {
        self.network.base_url().unwrap_or_default()
    }

    /// The URL of a path below the deployment's.
    pub(crate) fn url(&self, path: &str) -> String {
        format!("{}/{path}", self.issuer())
    }

    /// Where a person signs in, and is then sent to the page `next`.
    pub(crate) fn sign_in_url(&self, next: &str) -> String {
        request::with_query(&self.url("oauth/sign-in"), [("next", next)])
    }

    /// The document of RFC 8414.
    pub(crate) fn metadata<'a>(&self, scopes: impl IntoIterator<Item = &'a str>) -> Value {
        let methods = ["none", "client_secret_post", "client_secret_basic"];
        let mut metadata = json!({
            "issuer": self.issuer(),
            "authorization_endpoint": self.url("oauth/authorize"),
            "token_endpoint": self.url("oauth/token"),
            "registration_endpoint": self.url("oauth/register"),
            "revocation_endpoint": self.url("oauth/revoke"),
            "response_types_supported": ["code"],
            "response_modes_supported": ["query"],
            "grant_types_supported": ["authorization_code", "refresh_token"],
            "code_challenge_methods_supported": ["S256"],
            "token_endpoint_auth_methods_supported": methods,
            "revocation_endpoint_auth_methods_supported": methods,
            "client_id_metadata_document_supported": true,
            "authorization_response_iss_parameter_supported": true,
        });
        let scopes: Vec<_> = scopes.into_iter().collect();
        if !scopes.is_empty() {
            metadata["scopes_supported"] = scopes.into();
        }
        metadata
    }

    /// Counts a request that a stranger can make us send. Many would use up what the other side allows us.
    fn count_outgoing(&self, address: Option<IpAddr>) -> Result<(), OAuthError> {
        if self.outgoing.count(address.map(subscriber), Duration::from_mins(1)).events > MAX_OUTGOING_A_MINUTE
        {
            return Err(OAuthError::too_many(
                "too many sign-ins come from your address; try again in a minute",
            ));
        }
        Ok(())
    }

    /// Fails while the secret is in a file that cannot be opened. Every seal would then pass for a forged one.
    pub(crate) async fn check_ready(&self) -> Result<(), OAuthError> {
        if self.seals.secret.is_lasting().await { Ok(()) } else { Err(OAuthError::STORE_IS_DOWN) }
    }
}
