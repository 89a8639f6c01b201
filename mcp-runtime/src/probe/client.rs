//! Just enough of an MCP client to say where a connection goes wrong.

use std::time::Duration;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use http::header::WWW_AUTHENTICATE;
use http::{Response, StatusCode};
use serde_json::{Value, json};

use super::credentials::Credentials;
use crate::auth::SEND_A_CREDENTIAL;
use crate::clients::TOKEN_VARIABLE;
use crate::text::cut;

pub(super) const STATELESS_REVISION: &str = "2026-07-28";
pub(super) const SESSION_REVISION: &str = "2025-06-18";

const USE_HEADER: &str = "send the credentials with `--header 'Name: value'`";

const TIMEOUT: Duration = Duration::from_secs(15);
const MAX_ANSWER_SIZE: u64 = 64 << 20;

/// What went wrong in a step, and what to do about it.
pub(crate) struct Diagnosis {
    pub what: String,
    pub fix: String,
    /// Whether no other request could get further.
    pub is_final: bool,
    /// The JSON-RPC error, if the server has answered with one.
    pub error: Option<Box<Value>>,
}

impl Diagnosis {
    pub(super) fn new(what: impl Into<String>, fix: impl Into<String>) -> Self {
        Self { what: what.into(), fix: fix.into(), is_final: false, error: None }
    }
}

/// Sends requests to one URL, as a client of one revision. It blocks.
#[derive(Clone)]
pub(super) struct ProbeClient {
    pub agent: ureq::Agent,
    pub url: String,
    credentials: Credentials,
    pub revision: String,
}

impl ProbeClient {
    pub(super) fn new(url: String, revision: &str, credentials: Credentials) -> Self {
        Self { agent: crate::fetch::agent(TIMEOUT), url, credentials, revision: revision.to_owned() }
    }

    /// The `WWW-Authenticate` headers of the 401 that a first request gets. `None` for any other answer.
    pub(super) fn challenge(&self) -> Option<String> {
        let response = self.send("server/discover", json!({})).ok()?;
        let lines = response.headers().get_all(WWW_AUTHENTICATE).iter().filter_map(|line| line.to_str().ok());
        (response.status() == StatusCode::UNAUTHORIZED).then(|| lines.collect::<Vec<_>>().join(", "))
    }

    fn send(&self, method: &str, mut params: Value) -> Result<Response<ureq::Body>, ureq::Error> {
        let mut request = self
            .agent
            .post(&self.url)
            .content_type("application/json")
            .header("accept", "application/json, text/event-stream");
        if method != "initialize" {
            request = request.header("mcp-protocol-version", &self.revision);
        }
        if self.revision == STATELESS_REVISION {
            params["_meta"] = json!({ "io.modelcontextprotocol/protocolVersion": STATELESS_REVISION, "io.modelcontextprotocol/clientCapabilities": {} });
            request = request.header("mcp-method", method);
            if let Some(name) = params["name"].as_str().or(params["uri"].as_str()) {
                request = request.header("mcp-name", header_value(name));
            }
        }
        if let Some(headers) = request.headers_mut() {
            headers.extend(self.credentials.headers.clone());
        }
        request.send(json!({ "jsonrpc": "2.0", "id": 1, "method": method, "params": params }).to_string())
    }

    /// Sends a request, and gives the `result` of its answer.
    pub(super) fn ask(&self, method: &str, params: Value) -> Result<Value, Diagnosis> {
        let (head, mut body) = self.send(method, params).map_err(|error| unreachable(&error))?.into_parts();
        let body = body
            .with_config()
            .limit(MAX_ANSWER_SIZE)
            .lossy_utf8(true)
            .read_to_string()
            .map_err(|error| unreachable(&error))?;

        // The answer is either the whole body, or one event of a stream.
        let events = body.lines().filter_map(|line| line.strip_prefix("data:"));
        let mut messages = [&*body].into_iter().chain(events).filter_map(|text| text.parse::<Value>().ok());
        match messages.find(|message| message["jsonrpc"] == "2.0" && message.get("method").is_none()) {
            Some(mut answer) if answer["result"].is_object() => Ok(answer["result"].take()),
            Some(mut answer) => Err(answered_with(answer["error"].take())),
            None => Err(self.refused(&Response::from_parts(head, &*body))),
        }
    }

    /// Explains a response that holds no answer of the protocol.
    fn refused(&self, response: &Response<&str>) -> Diagnosis {
        let header =
            |name| response.headers().get(name).and_then(|value| value.to_str().ok()).unwrap_or_default();
        let status = response.status();
        let body = response.body();
        let fix = match status {
            StatusCode::UNAUTHORIZED => self.how_to_get_in(header("www-authenticate"), body),
            StatusCode::FORBIDDEN if header("www-authenticate").contains("insufficient_scope") => {
                format!("put a token with the tool's scopes in {TOKEN_VARIABLE}")
            }
            StatusCode::FORBIDDEN if body.contains("allowed_hosts") => {
                "the Host guard refused it: set `public_url` to this URL".to_owned()
            }
            StatusCode::FORBIDDEN => {
                format!(
                    "a guard refused it: change the key that it names, or the proxy's rule. If it is the host service's sign-in, {USE_HEADER}"
                )
            }
            StatusCode::TOO_MANY_REQUESTS => {
                format!("check the token in {TOKEN_VARIABLE}, and wait a minute")
            }
            _ if status.is_redirection() => {
                format!(
                    "many clients follow no redirect; use {}. If that is a sign-in page, {USE_HEADER}",
                    cut(header("location"), 200)
                )
            }
            _ if status.is_server_error() => {
                "a proxy cannot reach the server, or the server is failing; see their logs".to_owned()
            }
            _ => "the path is probably wrong: use the URL that `serve` prints, which ends in /mcp by default"
                .to_owned(),
        };
        let said = if header("content-type").starts_with("text/plain") {
            cut(body.trim(), 300)
        } else {
            "not an MCP answer".to_owned()
        };
        let is_final = status != StatusCode::BAD_REQUEST;
        Diagnosis { is_final, ..Diagnosis::new(format!("HTTP {status}: {said}"), fix) }
    }

    /// The fix for a 401. Keys and tokens help only if the deployment itself checks them, and not a host
    /// service or a proxy in front of it.
    fn how_to_get_in(&self, challenge: &str, body: &str) -> String {
        let Credentials { headers, has_token } = &self.credentials;
        let is_invalid = challenge.contains("invalid_token");
        if is_invalid && !headers.is_empty() {
            let location = if *has_token { TOKEN_VARIABLE } else { "`--header`" };
            format!(
                "the token in {location} is refused; get a new one for this deployment. If its issuer made it, the server's log says what was expected"
            )
        } else if challenge.contains("resource_metadata") {
            format!("credentials are missing: put an access token from its OAuth issuer in {TOKEN_VARIABLE}")
        } else if body.contains(SEND_A_CREDENTIAL) {
            format!("credentials are missing: make a key with `key new`, and put it in {TOKEN_VARIABLE}")
        } else if *has_token {
            format!(
                "the host service or a proxy refused {TOKEN_VARIABLE}, which was sent as a bearer token. If it has another scheme, {USE_HEADER}"
            )
        } else if headers.is_empty() {
            format!("the host service or a proxy has a sign-in of its own: {USE_HEADER}")
        } else {
            "the host service or a proxy refused the credentials in `--header`; check their names and values"
                .to_owned()
        }
    }
}

/// The protocol has a text that a header cannot hold as it is sent in base64.
fn header_value(text: &str) -> String {
    if text.bytes().all(|byte| byte.is_ascii_graphic()) {
        text.to_owned()
    } else {
        format!("=?base64?{}?=", STANDARD.encode(text))
    }
}

fn answered_with(error: Value) -> Diagnosis {
    let what =
        format!("error {}: {}", error["code"], cut(error["message"].as_str().unwrap_or_default(), 300));
    let fix = if error["data"]["code"].is_string() {
        // Only a call that has reached the pipeline fails with such a code.
        "see the server's log"
    } else {
        "if there is a proxy, make it pass the `Mcp-*` headers on; the server's log may say more"
    };
    Diagnosis { error: Some(Box::new(error)), ..Diagnosis::new(what, fix) }
}

fn unreachable(error: &ureq::Error) -> Diagnosis {
    let fix = match error {
        ureq::Error::Io(error) if error.kind() == std::io::ErrorKind::ConnectionRefused => {
            "nothing is listening there: start `serve`, and compare its `listen` with this address"
        }
        ureq::Error::Timeout(_) => "no answer came in time: check the address and any firewall on the way",
        _ => "check the host's name, whether the URL should be http or https, and the certificate",
    };
    Diagnosis { is_final: true, ..Diagnosis::new(error.to_string(), fix) }
}
