//! The token endpoint: exchanges a code, refreshes, and revokes.

use std::time::Duration;

use http::HeaderMap;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::SignIn;
use super::access::AccessToken;
use super::connections::{Connection, ConnectionState};
use super::request::{OAuthError, Parameters};
use super::seal::{Sealed, Time, after, now, random, until};
use crate::api::caller::Caller;
use crate::auth::key_file::hash;

/// The provider is asked at each refresh, so somebody who leaves loses access within this time.
pub(super) const ACCESS_LIFETIME: Duration = Duration::from_mins(55);

/// Clients refresh from several places at once, and with old tokens. So for this long, and for this many
/// refreshes, a token that was replaced gets the present one. Later than that, it has been stolen.
const GRACE: Duration = Duration::from_hours(24);
const MAX_REPLACED: usize = 100;
const MAX_REFRESHES_A_MINUTE: u64 = 120;

const ENDED: OAuthError =
    OAuthError::invalid_grant("this connection has ended, or is unknown here; sign in again");

/// Holds the connection's proof.
#[derive(Serialize, Deserialize)]
pub(super) struct AuthorizationCode(pub String);

impl Sealed for AuthorizationCode {
    const PREFIX: &str = "mcpg_";
}

/// Holds the connection's proof, and the token's generation.
#[derive(Serialize, Deserialize)]
struct RefreshToken(String, usize);

impl Sealed for RefreshToken {
    const PREFIX: &str = "mcpr_";
}

impl SignIn {
    pub(crate) async fn token(&self, headers: &HeaderMap, form: &Parameters) -> Result<Value, OAuthError> {
        const GRANTS: &str = "send `grant_type=authorization_code` or `grant_type=refresh_token`, as a form";
        let grant = form.need("grant_type", GRANTS)?;
        if !["authorization_code", "refresh_token"].contains(&grant) {
            return Err(OAuthError::new("unsupported_grant_type", GRANTS));
        }
        let client = self.authenticate_client(headers, form)?;
        self.check_resource(form)?;
        if grant == "refresh_token" {
            self.refresh(&client, form).await
        } else {
            self.exchange(&client, form).await
        }
    }

    async fn exchange(&self, client: &str, form: &Parameters) -> Result<Value, OAuthError> {
        let code = form.need("code", "send the `code`")?;
        let verifier = form.need("code_verifier", "send the `code_verifier`")?;
        let AuthorizationCode(proof) = self.seals.open(code).ok_or(ENDED)?;
        let id = Connection::id(&proof);
        loop {
            let (mut connection, text) = self.connection_of(client, &id).await?;
            if !(43..=128).contains(&verifier.len()) || hash(verifier) != connection.challenge {
                return Err(OAuthError::invalid_grant(
                    "the `code_verifier` does not fit the challenge; sign in again",
                ));
            }
            if form.get("redirect_uri")?.is_some_and(|sent| sent != connection.redirect) {
                return Err(OAuthError::invalid_grant("the `redirect_uri` is not the one that got the code"));
            }
            if !matches!(connection.state, ConnectionState::Granted) {
                self.disconnect(&id, &connection, "its code was used twice").await?;
                return Err(OAuthError::invalid_grant(
                    "this code was used before, so its connection has ended; sign in again",
                ));
            }
            let caller = self.caller_of(&connection, None).await?;
            self.connections.add_to_list(&id, &connection).await?;
            connection.state =
                ConnectionState::Active { exchange: random()?, generation: 0, replaced: Vec::new() };
            if self.connections.write(&id, &connection, &text).await? {
                let subject = &connection.subject;
                let client = connection.client.label();
                tracing::info!(
                    deployment = self.deployment,
                    subject,
                    client,
                    id,
                    "a person has connected a client"
                );
                return Ok(self.tokens(proof, 0, &connection, caller.scopes().to_vec()));
            }
        }
    }

    async fn refresh(&self, client: &str, form: &Parameters) -> Result<Value, OAuthError> {
        let RefreshToken(proof, sent) =
            self.seals.open(form.need("refresh_token", "send the `refresh_token`")?).ok_or(ENDED)?;
        let id = Connection::id(&proof);
        let began = now();
        if self.store.count(format!("refreshes:{id}"), Duration::from_mins(1)).await.events
            > MAX_REFRESHES_A_MINUTE
        {
            return Err(OAuthError::too_many(
                "this connection is refreshed too often; keep its tokens, and try again in a minute",
            ));
        }
        loop {
            let (mut connection, text) = self.connection_of(client, &id).await?;
            let ConnectionState::Active { generation, replaced, .. } = &mut connection.state else {
                return Err(ENDED);
            };
            let is_present = sent == *generation;
            if is_present {
                *generation += 1;
                replaced.push(began);
                replaced.drain(..replaced.len().saturating_sub(MAX_REPLACED));
            } else if !is_in_grace(sent, *generation, replaced, began) {
                self.disconnect(&id, &connection, "an old refresh token was used").await?;
                return Err(OAuthError::invalid_grant(
                    "this token was replaced long ago, so its connection has ended; sign in again",
                ));
            }
            let generation = *generation;
            let caller = self.caller_of(&connection, Some(began)).await?;
            if !is_present || self.connections.write(&id, &connection, &text).await? {
                return Ok(self.tokens(
                    proof,
                    generation,
                    &connection,
                    narrowed(&caller, &connection, form.get("scope")?),
                ));
            }
        }
    }

    /// By RFC 7009. Either of a connection's tokens ends it, and one that is unknown is no error.
    pub(crate) async fn revoke(&self, headers: &HeaderMap, form: &Parameters) -> Result<(), OAuthError> {
        let client = self.authenticate_client(headers, form)?;
        let token = form.need("token", "send the `token`")?;
        let proof = self.seals.open(token).map(|RefreshToken(proof, _)| proof);
        let Some(proof) = proof.or_else(|| self.seals.open(token).map(|token: AccessToken| token.proof))
        else {
            return Ok(());
        };
        let id = Connection::id(&proof);
        match self.connection_of(&client, &id).await {
            Ok((connection, _)) => self.disconnect(&id, &connection, "its client has revoked it").await,
            Err(ENDED) => Ok(()),
            Err(error) => Err(error),
        }
    }

    async fn connection_of(&self, client: &str, id: &str) -> Result<(Connection, String), OAuthError> {
        let (connection, text) = self.connections.read(id).await?.ok_or(ENDED)?;
        if connection.client.id == hash(client) {
            Ok((connection, text))
        } else {
            Err(OAuthError::invalid_grant("this was given to another client"))
        }
    }

    fn tokens(
        &self,
        proof: String,
        generation: usize,
        connection: &Connection,
        scopes: Vec<String>,
    ) -> Value {
        let expires = after(now(), ACCESS_LIFETIME).min(connection.expires);
        json!({
            "token_type": "Bearer",
            "expires_in": until(expires).as_secs(),
            "scope": scopes.join(" "),
            "refresh_token": self.seals.seal(&RefreshToken(proof.clone(), generation)),
            "access_token": self.seals.seal(&AccessToken { proof, expires, scopes }),
        })
    }
}

fn is_in_grace(sent: usize, present: usize, replaced: &[Time], now: Time) -> bool {
    let age = present.checked_sub(sent + 1);
    age.and_then(|age| replaced.iter().rev().nth(age)).is_some_and(|replaced| now < after(*replaced, GRACE))
}

/// A refresh can ask for less. Clients also repeat what they first asked for, though the person granted less.
fn narrowed(caller: &Caller, connection: &Connection, asked: Option<&str>) -> Vec<String> {
    let asked: Vec<_> = asked
        .unwrap_or_default()
        .split(' ')
        .filter(|scope| connection.scopes.iter().any(|own| own == scope))
        .collect();
    caller
        .scopes()
        .iter()
        .filter(|scope| asked.is_empty() || asked.contains(&scope.as_str()))
        .cloned()
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_replaced_token_has_a_day_from_its_own_replacement() {
        let replaced = [0, after(0, GRACE / 2)];
        let in_grace = |now| (4..=8).filter(|sent| is_in_grace(*sent, 7, &replaced, now)).collect::<Vec<_>>();
        assert_eq!(in_grace(after(0, GRACE) - 1), [5, 6]);
        assert_eq!(in_grace(after(0, GRACE)), [6]);
        assert_eq!(in_grace(after(0, GRACE * 2)), [0; 0]);
    }
}
