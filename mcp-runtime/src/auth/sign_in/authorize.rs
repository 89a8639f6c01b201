//! Checks a client's request for authorization, and turns a person's consent into a code.

use std::collections::BTreeSet;
use std::net::IpAddr;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::browser::Visitor;
use super::connections::{ClientInfo, Connection, ConnectionState};
use super::request::{OAuthError, Parameters, with_query};
use super::seal::{Sealed, Time, after, has_256_bits, now, random};
use super::tokens::AuthorizationCode;
use super::{SignIn, redirects};
use crate::auth::key_file::hash;
use crate::url::{origin_of, web_url};

const CONSENT_LIFETIME: Duration = Duration::from_mins(30);
const CODE_LIFETIME: Duration = Duration::from_mins(5);

/// A request whose client and redirect address have been checked.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Authorization {
    pub client: ClientInfo,
    pub redirect: String,
    state: Option<String>,
    challenge: String,
    /// Empty for all that the person has.
    asked: Vec<String>,
}

/// Why a request for authorization is not put before the person.
pub(crate) enum Refused {
    /// Its redirect address cannot be trusted, so only the person is told.
    OnPage(OAuthError),
    /// Holds the client's address, with the error.
    AtClient(String),
}

impl From<OAuthError> for Refused {
    fn from(error: OAuthError) -> Self {
        Self::OnPage(error)
    }
}

/// The hidden field of a consent page. It counts only from the session that was shown the page.
#[derive(Serialize, Deserialize)]
struct ConsentForm {
    authorization: Authorization,
    grantable: Vec<String>,
    session: String,
    expires: Time,
}

impl Sealed for ConsentForm {
    const PREFIX: &str = "mcpf_";
}

impl SignIn {
    /// `known` has the scopes that the deployment advertises.
    pub(crate) async fn authorize(
        &self,
        query: &Parameters,
        known: &BTreeSet<&str>,
        address: Option<IpAddr>,
    ) -> Result<Authorization, Refused> {
        let id = query.need("client_id", "the link names no `client_id`; start again in your assistant")?;
        let client = self.find_client(id, address).await?;
        let redirect = match (query.get("redirect_uri")?, &client.redirects[..]) {
            (Some(sent), _) => sent,
            (None, [only]) => only,
            (None, _) => "",
        };
        if !client.redirects.iter().any(|own| redirects::is_same(own, redirect))
            || !redirects::is_allowed(&self.config.clients, redirect)
        {
            let description = "the assistant's `redirect_uri` is not one that it has registered and that this server allows; \
                the operator can add it to `auth.sign_in.clients`";
            return Err(OAuthError::invalid_request(description).into());
        }
        let mut authorization = Authorization {
            client: ClientInfo {
                id: hash(id),
                name: client.name.clone(),
                host: redirects::host(redirect),
                published_at: redirects::host(id),
            },
            redirect: redirect.to_owned(),
            state: query.all("state").next().map(str::to_owned),
            challenge: String::new(),
            asked: Vec::new(),
        };
        match self.check_terms(query, known) {
            Ok(terms) => (authorization.challenge, authorization.asked) = terms,
            Err(error) => return Err(Refused::AtClient(self.send_error(&authorization, error))),
        }
        Ok(authorization)
    }

    /// Gives the PKCE challenge, and the scopes that are asked for.
    fn check_terms(
        &self,
        query: &Parameters,
        known: &BTreeSet<&str>,
    ) -> Result<(String, Vec<String>), OAuthError> {
        const NEEDS_PKCE: &str = "send a `code_challenge`, with `code_challenge_method=S256`";
        query.get("state")?;
        if query.need("response_type", "send `response_type=code`")? != "code" {
            return Err(OAuthError::new("unsupported_response_type", "send `response_type=code`"));
        }
        let challenge = query.need("code_challenge", NEEDS_PKCE)?;
        if !has_256_bits(challenge) || query.get("code_challenge_method")? != Some("S256") {
            return Err(OAuthError::invalid_request(NEEDS_PKCE));
        }
        self.check_resource(query)?;
        // Clients add scopes of their own, such as `offline_access`.
        let is_ours = |scope: &&str| known.contains(scope) || self.approver_scope.as_deref() == Some(scope);
        let asked: BTreeSet<_> = query.get("scope")?.unwrap_or_default().split(' ').filter(is_ours).collect();
        Ok((challenge.to_owned(), asked.into_iter().map(str::to_owned).collect()))
    }

    /// By RFC 8707. A request that names none means this deployment.
    pub(super) fn check_resource(&self, parameters: &Parameters) -> Result<(), OAuthError> {
        let canonical = |text: &str| {
            let url = web_url(text).filter(|url| url.query().is_none())?;
            Some((origin_of(&url)?, url.path().trim_end_matches('/').to_owned()))
        };
        if parameters.all("resource").all(|resource| canonical(resource) == canonical(&self.issuer())) {
            return Ok(());
        }
        Err(OAuthError::new(
            "invalid_target",
            "the `resource` is not this server; use the URL in its protected-resource metadata",
        ))
    }

    /// Gives the scopes that this person can grant, and the hidden field of their consent page.
    pub(crate) fn offer(&self, authorization: &Authorization, visitor: &Visitor) -> (Vec<String>, String) {
        let is_asked =
            |scope: &&String| authorization.asked.is_empty() || authorization.asked.contains(scope);
        let grantable: Vec<_> = self.for_agents(visitor.caller.scopes()).filter(is_asked).cloned().collect();
        let form = ConsentForm {
            authorization: authorization.clone(),
            grantable: grantable.clone(),
            session: visitor.session.clone(),
            expires: after(now(), CONSENT_LIFETIME),
        };
        (grantable, self.seals.seal(&form))
    }

    /// An agent with the approvers' scope could approve calls.
    pub(super) fn for_agents<'a>(&self, scopes: &'a [String]) -> impl Iterator<Item = &'a String> {
        scopes.iter().filter(|scope| self.approver_scope.as_ref() != Some(scope))
    }

    /// Takes the answer of a consent page, and gives the client's address with a code or a refusal.
    pub(crate) async fn consent(&self, posted: &Parameters, visitor: &Visitor) -> Result<String, OAuthError> {
        let form =
            self.seals.open(posted.get("request")?.unwrap_or_default()).filter(|form: &ConsentForm| {
                form.session == visitor.session
                    && form.expires > now()
                    && redirects::is_allowed(&self.config.clients, &form.authorization.redirect)
            });
        let stale = "this page is too old, or was not shown in this browser; start again in your assistant";
        let ConsentForm { authorization, mut grantable, .. } =
            form.ok_or(OAuthError::invalid_request(stale))?;
        if posted.get("allow")? != Some("true") {
            return Ok(self.send_error(&authorization, OAuthError::access_denied("the person has declined")));
        }
        grantable.retain(|scope| posted.all("scope").any(|ticked| ticked == scope));
        let proof = random()?;
        let connection = Connection {
            holder: self.holder_of(visitor).await?,
            subject: visitor.caller.subject().to_owned(),
            name: visitor.caller.known_as().to_owned(),
            tenant: visitor.caller.tenant().map(str::to_owned),
            client: authorization.client.clone(),
            scopes: grantable,
            challenge: authorization.challenge.clone(),
            redirect: authorization.redirect.clone(),
            created: now(),
            expires: after(now(), visitor.connection_lifetime),
            state: ConnectionState::Granted,
        };
        self.connections.grant(&Connection::id(&proof), &connection, CODE_LIFETIME).await?;
        Ok(self.send(&authorization, &[("code", &self.seals.seal(&AuthorizationCode(proof)))]))
    }

    fn send_error(&self, authorization: &Authorization, error: OAuthError) -> String {
        self.send(authorization, &[("error", error.code), ("error_description", error.description)])
    }

    /// `iss` tells a client that uses several servers which one has answered (RFC 9207).
    fn send(&self, authorization: &Authorization, answer: &[(&str, &str)]) -> String {
        let state = authorization.state.as_deref().map(|state| ("state", state));
        with_query(
            &authorization.redirect,
            answer.iter().copied().chain(state).chain([("iss", &*self.issuer())]),
        )
    }
}
