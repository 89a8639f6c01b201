//! Who is calling.

use std::fmt::{self, Display};
use std::sync::Arc;

use serde_json::{Map, Value};

/// The person or program behind a call. Cheap to clone.
///
/// ```
/// let caller = mcp_runtime::Caller::new("ada")
///     .with_tenant("acme")
///     .with_scopes(["clients:write"])
///     .with_claim("email", "ada@example.com");
///
/// assert_eq!((caller.subject(), caller.tenant()), ("ada", Some("acme")));
/// assert_eq!(caller.scopes(), ["clients:write"]);
/// assert!(caller.has_scope("clients:write") && !caller.has_scope("clients"));
/// assert_eq!(caller.claims()["email"], "ada@example.com");
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Caller(Arc<Identity>);

#[derive(Clone, Debug, Default, PartialEq, Eq)]
struct Identity {
    subject: String,
    tenant: Option<String>,
    scopes: Vec<String>,
    claims: Map<String, Value>,
    /// Whether it came with an OAuth access token, which its client can exchange for a better one.
    has_token: bool,
    /// Whether it is the person themselves, on a page, and not their agent.
    is_person: bool,
    /// The client to which the person has given a token of ours.
    client: Option<String>,
}

impl Caller {
    /// A caller with no tenant, scopes or claims.
    pub fn new(subject: impl Into<String>) -> Self {
        Self(Arc::new(Identity { subject: subject.into(), ..Identity::default() }))
    }

    /// Sets the tenant.
    #[must_use]
    pub fn with_tenant(mut self, tenant: impl Into<String>) -> Self {
        Arc::make_mut(&mut self.0).tenant = Some(tenant.into());
        self
    }

    /// Adds scopes.
    #[must_use]
    pub fn with_scopes(mut self, scopes: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Arc::make_mut(&mut self.0).scopes.extend(scopes.into_iter().map(Into::into));
        self
    }

    /// Adds a claim.
    #[must_use]
    pub fn with_claim(mut self, name: impl Into<String>, value: impl Into<Value>) -> Self {
        Arc::make_mut(&mut self.0).claims.insert(name.into(), value.into());
        self
    }

    pub(crate) fn from_parts(
        subject: String,
        tenant: Option<String>,
        scopes: Vec<String>,
        claims: Map<String, Value>,
    ) -> Self {
        Self(Arc::new(Identity { subject, tenant, scopes, claims, ..Identity::default() }))
    }

    pub(crate) fn with_token(mut self) -> Self {
        Arc::make_mut(&mut self.0).has_token = true;
        self
    }

    pub(crate) fn has_token(&self) -> bool {
        self.0.has_token
    }

    pub(crate) fn into_person(mut self) -> Self {
        Arc::make_mut(&mut self.0).is_person = true;
        self
    }

    pub(crate) fn is_person(&self) -> bool {
        self.0.is_person
    }

    #[cfg(feature = "oauth")]
    pub(crate) fn with_client(mut self, client: String) -> Self {
        Arc::make_mut(&mut self.0).client = Some(client);
        self
    }

    pub(crate) fn client(&self) -> Option<&str> {
        self.0.client.as_deref()
    }

    /// What people know it as. The subject of somebody who has signed in is most often a provider's number.
    pub(crate) fn known_as(&self) -> &str {
        let claim = ["email", "login", "preferred_username"]
            .into_iter()
            .find_map(|name| self.claims().get(name)?.as_str());
        claim.filter(|_| self.is_person() || self.client().is_some()).unwrap_or(self.subject())
    }

    /// The name that the key, the token or the config gives the caller.
    pub fn subject(&self) -> &str {
        &self.0.subject
    }

    /// The organisation that the caller acts for.
    pub fn tenant(&self) -> Option<&str> {
        self.0.tenant.as_deref()
    }

    /// Every scope that the caller holds.
    pub fn scopes(&self) -> &[String] {
        &self.0.scopes
    }

    /// Whether the caller holds exactly this scope.
    pub fn has_scope(&self, scope: &str) -> bool {
        self.0.scopes.iter().any(|held| held == scope)
    }

    /// What else is known of the caller, such as the claims of its token.
    pub fn claims(&self) -> &Map<String, Value> {
        &self.0.claims
    }
}

/// A part of the caller that an argument is bound to. `Name` is the type of a claim's name.
#[derive(Clone, Copy, PartialEq, Eq)]
#[allow(missing_docs, reason = "only generated code names it")]
pub enum CallerPart<Name = String> {
    Subject,
    Tenant,
    Claim(Name),
}

impl CallerPart<&str> {
    pub(crate) fn into_owned(self) -> CallerPart {
        match self {
            Self::Subject => CallerPart::Subject,
            Self::Tenant => CallerPart::Tenant,
            Self::Claim(name) => CallerPart::Claim(name.to_owned()),
        }
    }
}

impl<Name: Display> Display for CallerPart<Name> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Subject => f.write_str("subject"),
            Self::Tenant => f.write_str("tenant"),
            Self::Claim(name) => write!(f, "claim `{name}`"),
        }
    }
}

/// The claim that the config means by `name`. A dot leads into an object, as in `realm_access.roles`,
/// or is a part of a name, as in `https://example.com/roles`.
pub(crate) fn claim<'a>(claims: &'a Map<String, Value>, name: &str) -> Option<&'a Value> {
    let inside = |(at, _)| claim(claims.get(&name[..at])?.as_object()?, &name[at + 1..]);
    claims.get(name).or_else(|| name.match_indices('.').find_map(inside))
}
