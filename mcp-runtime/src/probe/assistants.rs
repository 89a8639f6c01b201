//! Says which hosted assistants could sign in to a deployment.
//!
//! Where the deployment is its own authorization server, to register there stores nothing. So each assistant's way is
//! walked, up to where the person would sign in. Any other server is judged by its metadata alone.

use serde_json::{Value, json};

use super::client::Diagnosis;
use super::{StepResult, Steps};
use crate::text::{cut, visible};
use crate::url::{is_loopback, web_url};

/// Each with its name in `auth.sign_in.clients`, and a redirect address of its own.
const ASSISTANTS: [(&str, &str, &str); 6] = [
    ("claude.ai", "claude.ai", "https://claude.ai/api/mcp/auth_callback"),
    ("ChatGPT", "chatgpt", "https://chatgpt.com/connector_platform_oauth_redirect"),
    ("Cursor's cloud agents", "cursor", "https://www.cursor.com/agents/mcp/oauth/callback"),
    ("Copilot Studio", "copilot-studio", "https://global.consent.azure-apim.net/redirect/doctor"),
    ("vscode.dev", "vscode.dev", "https://vscode.dev/redirect"),
    ("local agents", "loopback", "http://127.0.0.1/callback"),
];

/// Of a verifier that nobody knows, as no code is ever fetched.
const CHALLENGE: &str = "AAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA";

/// `own` is the URL at which this probe reaches the deployment, if that is its own authorization server.
pub(super) fn judge(
    agent: &ureq::Agent,
    resource: &str,
    server: &Value,
    own: Option<&str>,
    steps: &mut Steps,
) {
    let is_public = web_url(resource)
        .is_some_and(|url| url.scheme_str() == Some("https") && !url.host().is_some_and(is_loopback));
    let mut first_registered = None;
    let mut verdicts = Vec::new();
    for (assistant, name, redirect) in ASSISTANTS {
        let lacks = match own.map(|url| register(agent, url, redirect)) {
            Some(Err(diagnosis)) => return steps.add("registration", StepResult::Failed(diagnosis)),
            Some(Ok(None)) => Some(format!("\"{name}\" in `auth.sign_in.clients`")),
            Some(Ok(Some(id))) => {
                first_registered.get_or_insert(id);
                None
            }
            None if !server["registration_endpoint"].is_string()
                && server["client_id_metadata_document_supported"] != true =>
            {
                Some("a client that is made by hand, or `auth.sign_in`".to_owned())
            }
            None => None,
        };
        let lacks = lacks.or_else(|| {
            (!is_public && name != "loopback").then(|| "a public https URL, as `public_url`".to_owned())
        });
        let verdict = match lacks {
            Some(lacks) => StepResult::Skipped(format!("cannot connect without {lacks}")),
            None if own.is_some() => StepResult::Passed("can connect".to_owned()),
            None => StepResult::Passed("can connect, if the provider lets it register".to_owned()),
        };
        verdicts.push((assistant, verdict));
    }
    if let Some((url, id)) = own.zip(first_registered) {
        match authorize(agent, url, &id) {
            Ok(where_to) => steps.add("sign-in", StepResult::Passed(where_to)),
            Err(diagnosis) => return steps.add("sign-in", StepResult::Failed(diagnosis)),
        }
    }
    for (assistant, verdict) in verdicts {
        steps.add(assistant, verdict);
    }
}

const FIX: &str = "see the server's log, and have any proxy pass on the paths below the deployment's own";

/// Gives the client's id. `None` if its address is not allowed.
fn register(agent: &ureq::Agent, url: &str, redirect: &str) -> Result<Option<String>, Diagnosis> {
    let client =
        json!({ "client_name": "doctor", "redirect_uris": [redirect], "token_endpoint_auth_method": "none" });
    let request = agent.post(format!("{url}/oauth/register")).content_type("application/json");
    let mut response =
        request.send(client.to_string()).map_err(|error| Diagnosis::new(error.to_string(), FIX))?;
    let answer: Value = response.body_mut().read_to_string().unwrap_or_default().parse().unwrap_or_default();
    match answer["client_id"].as_str() {
        Some(id) => Ok(Some(id.to_owned())),
        None if answer["error"] == "invalid_redirect_uri" => Ok(None),
        None => Err(Diagnosis::new(format!("a registration gets {}", response.status()), FIX)),
    }
}

/// Says where a person would be sent.
fn authorize(agent: &ureq::Agent, url: &str, client: &str) -> Result<String, Diagnosis> {
    let query = [
        ("client_id", client),
        ("response_type", "code"),
        ("code_challenge", CHALLENGE),
        ("code_challenge_method", "S256"),
    ];
    let request = agent.get(format!("{url}/oauth/authorize")).query_pairs(query);
    let response = request.call().map_err(|error| Diagnosis::new(error.to_string(), FIX))?;
    let location =
        response.headers().get("location").and_then(|location| location.to_str().ok()?.split('?').next());
    match (response.status().as_u16(), location) {
        (200, _) => Ok("a person enters their key".to_owned()),
        (300..400, Some(location)) => Ok(format!("a person is sent to {}", visible(&cut(location, 200)))),
        (403, _) => Ok("a person must be signed in to the host service already".to_owned()),
        (503, _) => Err(Diagnosis::new(
            "the provider or the store cannot be used",
            "the server's log has the cause; check `auth.sign_in.provider`",
        )),
        (status, _) => Err(Diagnosis::new(format!("the sign-in page answers {status}"), FIX)),
    }
}
