//! Finds the caller of an access token.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use parking_lot::{Mutex, MutexGuard};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::SignIn;
use super::connections::{Connection, ConnectionState};
use super::request::OAuthError;
use super::seal::{Sealed, Time, now, until};
use crate::api::caller::Caller;

/// How long a replica trusts what the store has said of a token. A revocation takes this long to reach it.
const CACHED_FOR: Duration = Duration::from_secs(3);
const MAX_CACHED: usize = 10_000;

#[derive(Serialize, Deserialize)]
pub(super) struct AccessToken {
    pub proof: String,
    pub expires: Time,
    pub scopes: Vec<String>,
}

impl Sealed for AccessToken {
    const PREFIX: &str = "mcpa_";
}

type Callers = HashMap<[u8; 32], (Instant, Caller)>;

/// The callers of tokens, by a token's hash, each with the time until which it holds.
#[derive(Default)]
pub(super) struct AccessCache(Mutex<Callers>);

impl AccessCache {
    fn callers(&self) -> MutexGuard<'_, Callers> {
        self.0.lock()
    }
}

impl SignIn {
    pub(in crate::auth) async fn check(&self, token: &str) -> Result<Caller, OAuthError> {
        let hash = Sha256::digest(token).into();
        let began = Instant::now();
        if let Some((_, caller)) = self.callers.callers().get(&hash).filter(|(end, _)| began < *end) {
            return Ok(caller.clone());
        }
        let (caller, expires) = Box::pin(self.look_up(token)).await?;
        let mut callers = self.callers.callers();
        if callers.len() >= MAX_CACHED {
            callers.clear();
        }
        callers.insert(hash, (began + CACHED_FOR.min(until(expires)), caller.clone()));
        Ok(caller)
    }

    async fn look_up(&self, token: &str) -> Result<(Caller, Time), OAuthError> {
        self.check_ready().await?;
        let token: AccessToken = self
            .seals
            .open(token)
            .ok_or(OAuthError::invalid_grant("the token is not one of this server; sign in"))?;
        if token.expires <= now() {
            return Err(OAuthError::invalid_grant("the token has expired; refresh it"));
        }
        let stored = self.connections.read(&Connection::id(&token.proof)).await?;
        let active = stored
            .map(|(connection, _)| connection)
            .filter(|connection| matches!(connection.state, ConnectionState::Active { .. }));
        let mut connection =
            active.ok_or(OAuthError::invalid_grant("this connection has ended; sign in again"))?;
        connection.scopes.retain(|scope| token.scopes.contains(scope));
        Ok((self.caller_of(&connection, None).await?, token.expires))
    }

    /// The connection's agent, with what was granted and its person still has. With `asked_since`, the provider
    /// is asked about the person, unless that has been done since then.
    pub(super) async fn caller_of(
        &self,
        connection: &Connection,
        asked_since: Option<Time>,
    ) -> Result<Caller, OAuthError> {
        let (person, _) = self.standing(&connection.holder, asked_since).await?;
        if (person.subject(), person.tenant()) != (&connection.subject, connection.tenant.as_deref()) {
            return Err(OAuthError::invalid_grant(
                "the person now has another name or organisation here; sign in again",
            ));
        }
        let scopes = self
            .for_agents(person.scopes())
            .filter(|scope| connection.scopes.contains(scope))
            .cloned()
            .collect();
        let caller = Caller::from_parts(
            connection.subject.clone(),
            connection.tenant.clone(),
            scopes,
            person.claims().clone(),
        );
        Ok(caller.with_client(connection.client.label()))
    }

    /// Ends a connection. `why` is for the log.
    pub(crate) async fn disconnect(
        &self,
        id: &str,
        connection: &Connection,
        why: &str,
    ) -> Result<(), OAuthError> {
        self.connections.end(id, connection).await?;
        self.callers.callers().retain(|_, (_, caller)| caller.subject() != connection.subject);
        let subject = &connection.subject;
        let client = connection.client.label();
        tracing::info!(deployment = self.deployment, subject, client, id, "a connection has ended, as {why}");
        Ok(())
    }
}
