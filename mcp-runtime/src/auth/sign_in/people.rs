//! What is known of a person, who is let in, and asking the provider whether a person is still there.
//!
//! All of a person's connections and sessions share one record, and so one token of the provider's. Providers
//! limit how many tokens a person has, and some take each only once. So one request at a time asks, on any
//! replica, and the others wait for what it learns.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::SignIn;
use super::connections::PersonRef;
use super::provider::{Claims, IdentityProvider, ProviderError, ProviderToken};
use super::request::OAuthError;
use super::seal::{Seals, Time, after, now, random, until};
use crate::api::caller::{Caller, claim};
use crate::auth::keys::KeyRefusal;
use crate::config::sign_in::{ProviderConfig, Rule, SignInConfig};
use crate::schema::Map;
use crate::store::{Account, Put, Store, Unavailable, encode, naming};

/// It covers the longest session, and a connection that is made at its end.
const RECORD_LIFETIME: Duration = Duration::from_hours(121 * 24);
/// How long a request may take to ask the provider, before another takes over.
const TURN: Duration = Duration::from_secs(45);
/// How long a request waits for another's answer. Clients give a refresh 30 seconds.
const TIMEOUT: Duration = Duration::from_secs(25);
/// After an outage of the store, the request that had the turn needs a moment to save what it learnt.
const BEFORE_TAKING_OVER: Duration = Duration::from_secs(3);

const HAS_LEFT: OAuthError = OAuthError::invalid_grant("the person's sign-in has ended; sign in again");
const NOT_ALLOWED: OAuthError = OAuthError::invalid_grant(
    "this account is not one that the server lets in; use another, or ask its operator",
);
pub(super) const PROVIDER_IS_DOWN: OAuthError = OAuthError::unavailable(
    "the sign-in provider cannot be asked now, and nobody is signed out; try again in a moment, and tell the server's operator if it lasts",
);

#[derive(Clone, Serialize, Deserialize)]
struct Person {
    /// Somebody who leaves and signs in again gets another, so that their old connections stay ended.
    id: String,
    provider: String,
    claims: Claims,
    /// The subject, the tenant and the scopes that a host has given.
    given: Option<(String, Option<String>, Vec<String>)>,
    /// A sealed [`ProviderToken`]. Without one, the provider cannot be asked.
    token: Option<String>,
    /// When the provider last answered, and last failed to.
    asked: Time,
    failed: Time,
    /// Until when one request has the turn to ask, and which.
    turn: Option<(Time, String)>,
    expires: Time,
}

/// One person's entry in the store.
#[derive(Clone)]
struct PersonRecord {
    store: Store,
    key: String,
}

impl PersonRecord {
    fn new(store: &Store, name: &str) -> Self {
        Self { store: store.clone(), key: format!("person:{name}") }
    }

    /// The person is `None` if they have left, and the text if there is no record.
    async fn read(&self) -> Result<(Option<Person>, Option<String>), Unavailable> {
        let (person, text) = self.store.read::<Option<Person>>(&self.key).await?.unzip();
        Ok((person.flatten(), text))
    }

    async fn write(&self, over: Option<&str>, person: Option<&Person>) -> Result<bool, Unavailable> {
        let ttl = until(person.map_or(0, |person| person.expires));
        let owner = Account::new(&Caller::new(&self.key), "people");
        self.store.write_over(over, Put { key: &self.key, value: &encode(&person), ttl, owner }).await
    }
}

impl SignIn {
    /// Notes somebody who has just signed in at the provider. Also gives whether that can be asked again.
    pub(super) async fn remember(
        &self,
        claims: Claims,
        token: Option<&ProviderToken>,
    ) -> Result<(PersonRef, bool), OAuthError> {
        let merged = claims.merged();
        let refuse = |cause: &str| {
            tracing::info!(
                deployment = self.deployment,
                subject = merged.get("sub").and_then(as_text),
                claims = ?merged.keys().collect::<Vec<_>>(),
                "a person is not let in, as {cause}; an `email` counts only if the provider has verified it"
            );
            OAuthError::access_denied(NOT_ALLOWED.description)
        };
        let caller = identified(&self.config, merged.clone())
            .ok_or_else(|| refuse("they lack the claim of `subject_claim` or `tenant_claim`"))?;
        let caller = admitted(&self.config, &caller).ok_or_else(|| refuse("no rule in `allow` matches"))?;
        self.store_person(&caller, claims, None, token.map(|token| self.seals.seal(token))).await
    }

    /// Notes somebody whom the host has named.
    pub(super) async fn remember_given(&self, caller: &Caller) -> Result<PersonRef, OAuthError> {
        let given =
            (caller.subject().to_owned(), caller.tenant().map(str::to_owned), caller.scopes().to_vec());
        let claims = Claims { signed: caller.claims().clone(), ..Claims::default() };
        Ok(self.store_person(caller, claims, Some(given), None).await?.0)
    }

    async fn store_person(
        &self,
        caller: &Caller,
        claims: Claims,
        given: Option<(String, Option<String>, Vec<String>)>,
        token: Option<String>,
    ) -> Result<(PersonRef, bool), OAuthError> {
        let provider = self.provider_and_client();
        let name = naming::owned_by(caller, &(&provider, claims.merged().get("sub")));
        let record = PersonRecord::new(&self.store, &name);
        let expires = after(now(), RECORD_LIFETIME);
        let new = Person {
            id: random()?,
            provider,
            claims,
            given,
            token,
            asked: now(),
            failed: 0,
            turn: None,
            expires,
        };
        loop {
            let (earlier, text) = record.read().await?;
            let person = match earlier {
                Some(earlier) if new.token.is_none() => {
                    Person { id: earlier.id, token: earlier.token, turn: earlier.turn, ..new.clone() }
                }
                Some(earlier) => Person { id: earlier.id, ..new.clone() },
                None => new.clone(),
            };
            if record.write(text.as_deref(), Some(&person)).await? {
                return Ok((PersonRef::Person(name, person.id), person.token.is_some()));
            }
        }
    }

    /// The person as the present rules see them, and whether they would be missed if they left.
    /// With `asked_since`, the provider is asked unless that has been done since then.
    pub(super) async fn standing(
        &self,
        holder: &PersonRef,
        asked_since: Option<Time>,
    ) -> Result<(Caller, bool), OAuthError> {
        let (caller, is_followed) = match holder {
            PersonRef::Key(hash) => {
                let keys = self
                    .keys
                    .as_ref()
                    .filter(|_| self.config.provider == ProviderConfig::Keys)
                    .ok_or(HAS_LEFT)?;
                match keys.check_hash(hash).await {
                    Ok(caller) => (Some(caller).filter(Caller::is_person).ok_or(HAS_LEFT).map(Some)?, true),
                    Err(KeyRefusal::Unreadable) => {
                        return Err(OAuthError::unavailable(
                            "the server's key file cannot be read; try again in a moment",
                        ));
                    }
                    Err(_) => return Err(HAS_LEFT),
                }
            }
            PersonRef::Person(name, id) => {
                let person = self.person(&PersonRecord::new(&self.store, name), id, asked_since).await?;
                let caller = match person.given {
                    Some((subject, tenant, scopes)) => {
                        Some(Caller::from_parts(subject, tenant, scopes, person.claims.merged()))
                    }
                    None => identified(&self.config, person.claims.merged()),
                };
                (caller, person.token.is_some())
            }
        };
        Ok((caller.and_then(|caller| admitted(&self.config, &caller)).ok_or(NOT_ALLOWED)?, is_followed))
    }

    /// A provider's tokens hold for one of its clients. With another, everybody has to sign in again.
    fn provider_and_client(&self) -> String {
        match &self.config.provider {
            ProviderConfig::OpenId { client, .. } | ProviderConfig::GitHub(client) => {
                format!("{} {}", self.config.provider.name(), client.id)
            }
            other => other.name().to_owned(),
        }
    }

    async fn person(
        &self,
        record: &PersonRecord,
        id: &str,
        asked_since: Option<Time>,
    ) -> Result<Person, OAuthError> {
        let mut watch = self.store.watch(&record.key);
        let deadline = after(now(), TIMEOUT);
        let mut first_seen = None;
        let mut has_waited = false;
        while now() < deadline {
            let (person, text) = record.read().await?;
            let mut person = person
                .filter(|person| person.id == id && person.provider == self.provider_and_client())
                .ok_or(HAS_LEFT)?;
            // What has changed while this request waited is news, whatever the clock of the replica that wrote it.
            let (asked, failed) = *first_seen.get_or_insert((person.asked, person.failed));
            let is_due = asked_since.is_some_and(|since| person.asked <= since && person.asked == asked);
            let (true, Some(provider), Some(_)) = (is_due, &self.provider, &person.token) else {
                return Ok(person);
            };
            if person.failed != failed {
                break;
            }
            if person.turn.as_ref().is_some_and(|(end, _)| *end > now()) {
                watch.changed().await;
                continue;
            }
            if person.turn.is_some() && !std::mem::replace(&mut has_waited, true) {
                tokio::time::sleep(BEFORE_TAKING_OVER).await;
                continue;
            }
            person.turn = Some((after(now(), TURN), random()?));
            if record.write(text.as_deref(), Some(&person)).await? {
                // A client that hangs up must not lose a token that the provider has already replaced.
                let renewal = Renewal {
                    record: record.clone(),
                    provider: provider.clone(),
                    seals: self.seals.clone(),
                    person,
                };
                self.store.finish(renewal.run()).await.ok_or(PROVIDER_IS_DOWN)??;
            }
        }
        Err(PROVIDER_IS_DOWN)
    }
}

/// One request's turn to ask the provider.
struct Renewal {
    record: PersonRecord,
    provider: Arc<IdentityProvider>,
    seals: Seals,
    person: Person,
}

impl Renewal {
    async fn run(self) -> Result<(), Unavailable> {
        let Self { record, provider, seals, mut person } = self;
        let turn = person.turn.take();
        let mut token: Option<ProviderToken> = person.token.as_ref().and_then(|token| seals.open(token));
        let answer = match &mut token {
            Some(token) => provider.renew(token, &person.claims).await,
            None => Err(ProviderError::Refused),
        };
        person.token = token.map(|token| seals.seal(&token));
        let next = match answer {
            Ok(claims) => Some(Person { claims, asked: now().max(person.asked + 1), ..person }),
            Err(ProviderError::Down(cause)) => {
                tracing::error!(
                    provider = person.provider,
                    cause,
                    "the provider cannot be asked, so refreshes get 503"
                );
                Some(Person { failed: now().max(person.failed + 1), ..person })
            }
            Err(ProviderError::Refused) => None,
        };
        let store = record.store.clone();
        let save = move || async move {
            // If the turn is no longer this one's, the person has signed in anew, or another has taken over.
            while let (Some(held), text) = record.read().await?
                && held.turn == turn
                && !record.write(text.as_deref(), next.as_ref()).await?
            {}
            Ok(())
        };
        save.clone()().await.inspect_err(|_| store.keep_trying(Duration::from_hours(1), save))
    }
}

/// `None` if the claims lack the subject or the tenant.
fn identified(config: &SignInConfig, claims: Map) -> Option<Caller> {
    let name = |name: &str| claim(&claims, name).and_then(as_text).filter(|text| !text.is_empty());
    let tenant = config.tenant_claim.as_ref().map_or(Some(None), |claim| name(claim).map(Some))?;
    Some(Caller::from_parts(name(&config.subject_claim)?, tenant, Vec::new(), claims))
}

/// With the scopes of every rule that matches. `None` if there are rules, and none does.
pub(super) fn admitted(config: &SignInConfig, caller: &Caller) -> Option<Caller> {
    let Some(rules) = &config.allow else { return Some(caller.clone().into_person()) };
    let is_met = |rule: &&Rule| {
        let values = claim(caller.claims(), &rule.claim)
            .into_iter()
            .flat_map(|value| value.as_array().into_iter().flatten().chain([value]));
        values.filter_map(as_text).any(|value| Some(value) == as_text(&rule.value))
    };
    let met: Vec<_> = rules.iter().filter(is_met).collect();
    let scopes: BTreeSet<_> = met.iter().flat_map(|rule| rule.scopes.clone()).collect();
    let tenant = caller.tenant().map(str::to_owned);
    let person = Caller::from_parts(
        caller.subject().to_owned(),
        tenant,
        scopes.into_iter().collect(),
        caller.claims().clone(),
    );
    (!met.is_empty()).then(|| person.into_person())
}

fn as_text(value: &Value) -> Option<String> {
    match value {
        Value::String(text) => Some(text.clone()),
        Value::Number(_) | Value::Bool(_) => Some(value.to_string()),
        Value::Null | Value::Array(_) | Value::Object(_) => None,
    }
}
