//! The request to the issuer's introspection endpoint. Everything here blocks.

use std::sync::OnceLock;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde_json::Value;

use crate::api::BoxError;
use crate::auth::discovery::{self, REQUEST_TIMEOUT};
use crate::config::oauth::ClientCredentials;
use crate::schema::Map;

const MAX_ANSWER_SIZE: u64 = 16 * 1024;

pub(super) struct IntrospectionEndpoint {
    pub issuer: String,
    pub client: ClientCredentials,
    agent: ureq::Agent,
    url: OnceLock<String>,
}

impl IntrospectionEndpoint {
    pub(super) fn new(issuer: &str, client: &ClientCredentials) -> Self {
        Self {
            issuer: issuer.to_owned(),
            client: client.clone(),
            agent: crate::fetch::agent(REQUEST_TIMEOUT),
            url: OnceLock::new(),
        }
    }

    /// `None` if the issuer says that the token is not active. It fails if the issuer says nothing.
    pub(super) fn ask(&self, token: &str) -> Result<Option<Map>, BoxError> {
        let url = self.url()?;
        // RFC 6749 has both parts encoded as in a form, before they are joined.
        let encoded = |part: &str| form_urlencoded::byte_serialize(part.as_bytes()).collect::<String>();
        let login = STANDARD.encode(format!("{}:{}", encoded(&self.client.id), encoded(&self.client.secret)));
        let mut response = self
            .agent
            .post(url)
            .header("accept", "application/json")
            .header("authorization", format!("Basic {login}"))
            .send_form([("token", token), ("token_type_hint", "access_token")])?;
        let status = response.status();
        if !status.is_success() {
            let advice = if status.is_client_error() { "; check `auth.oauth.introspection`" } else { "" };
            return Err(format!("{url} answers {status}{advice}").into());
        }
        let body = response.body_mut().with_config().limit(MAX_ANSWER_SIZE).read_to_vec()?;
        let mut claims: Map = serde_json::from_slice(&body).unwrap_or_default();
        match claims.remove("active") {
            Some(Value::Bool(is_active)) => Ok(is_active.then_some(claims)),
            _ => Err(format!("the answer of {url} does not say whether the token is active").into()),
        }
    }

    fn url(&self) -> Result<&str, BoxError> {
        if let Some(known) = self.url.get() {
            return Ok(known);
        }
        let found = discovery::endpoint(&self.agent, &self.issuer, "introspection_endpoint")?;
        let found = found.ok_or("it has no metadata with an https `introspection_endpoint`")?;
        Ok(self.url.get_or_init(|| found))
    }
}
