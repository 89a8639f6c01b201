//! What a client is told before it has a token, and how `doctor` follows that.

use std::sync::{Arc, Mutex};

use axum::routing::get;
use http::HeaderMap;
use mcp_runtime::{App, mcp_api};
use serde_json::{Value, json};

use super::{Issuer, RESOURCE};
use crate::process::{command, finish, run};
use crate::support::{Served, folder, message};

async fn metadata(served: &Served) -> Value {
    let request = http::Request::get("/.well-known/oauth-protected-resource/mcp").header("host", "localhost");
    served.send(request.body(String::new().into()).unwrap()).await.json()
}

#[tokio::test]
async fn clients_are_sent_to_the_authorization_server() {
    let issuer = Issuer::start("auth.oauth.authorization_server = 'http://127.0.0.1:1/oauth21'").await;
    assert_eq!(
        metadata(&issuer.served).await["authorization_servers"],
        json!(["http://127.0.0.1:1/oauth21"])
    );
}

#[tokio::test]
async fn tokens_are_still_the_issuers_beside_an_authorization_server() {
    let issuer = Issuer::start("auth.oauth.authorization_server = 'http://127.0.0.1:1/oauth21'").await;
    assert_eq!(issuer.whoami(&issuer.token(1, 1, &json!({}))).await.status, 200);
    let other = issuer.token(1, 1, &json!({ "iss": "http://127.0.0.1:1/oauth21" }));
    assert_eq!(issuer.whoami(&other).await.status, 401);
}

#[test]
fn an_authorization_server_must_be_https() {
    let folder = folder(
        "[deployments.a]\napis = ['Notes']
        auth.oauth = { issuer = 'https://id.example', authorization_server = 'http://id.example' }",
    );
    let ran = run(folder.path(), &["check"]);
    assert!(ran.code == 2 && ran.stderr.contains("an https URL"), "{ran:?}");
}

struct Shop;

#[mcp_api(include_in_mcp = true)]
impl Shop {
    #[mcp_tool(read_only)]
    fn hours() {}

    #[mcp_tool(read_only, scopes = ["read", "wages"])]
    fn wages() {}

    #[mcp_tool(read_only, any_scope = ["read", "admin"])]
    fn stock() {}

    #[mcp_tool(scopes = ["write"])]
    fn sell() {}

    #[mcp_tool(scopes = ["write", "admin"])]
    fn close() {}

    #[mcp_resource(uri = "shop://manual", scopes = ["manual"])]
    fn manual() -> String {
        String::new()
    }
}

#[tokio::test]
async fn under_step_up_a_client_first_asks_for_the_least() {
    for (apis, expected) in [
        ("'Shop'", Some("manual read")),
        ("'Shop.close', 'Shop.sell'", Some("write")),
        ("'Shop.hours', 'Shop.sell'", None),
    ] {
        let keys = format!(
            "apis = [{apis}]\npublic_url = '{RESOURCE}'
            auth.oauth = {{ issuer = 'http://127.0.0.1:1', step_up = true }}"
        );
        let served = Served::new(&App::new("test", "0").api(Shop), &keys).await;
        let refused = served.post(&message("tools/list", json!({})), &[]).await;
        let challenge = refused.headers["www-authenticate"].to_str().unwrap();
        assert_eq!(challenge.split_once(" scope=").map(|(_, scopes)| scopes.trim_matches('"')), expected);
        let supported = expected.map(|scopes| scopes.split(' ').collect::<Vec<_>>());
        assert_eq!(metadata(&served).await["scopes_supported"], json!(supported));
    }
}

/// A deployment and its authorization server, on one port.
struct Site {
    url: String,
    /// Of each request for the authorization server's metadata.
    headers: Arc<Mutex<Vec<HeaderMap>>>,
    _served: Served,
}

impl Site {
    /// `changed` goes over sound metadata of the authorization server. `{origin}` in `keys` is filled in.
    async fn start(keys: &str, changed: Value) -> Self {
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let origin = format!("http://{}", listener.local_addr().unwrap());
        let mut document = json!({
            "issuer": format!("{origin}/login"),
            "authorization_endpoint": format!("{origin}/authorize"),
            "token_endpoint": format!("{origin}/token"),
            "code_challenge_methods_supported": ["S256"],
            "client_id_metadata_document_supported": true,
        });
        document.as_object_mut().unwrap().extend(changed.as_object().unwrap().clone());
        let headers = Arc::<Mutex<Vec<HeaderMap>>>::default();
        let seen = headers.clone();
        let serve_document = async move |headers: HeaderMap| {
            seen.lock().unwrap().push(headers);
            document.to_string()
        };
        let keys = format!("apis = ['Vault']\n{}", keys.replace("{origin}", &origin));
        let served = Served::new(&fixture::app(), &keys).await;
        let routes =
            served.router.clone().route("/login/.well-known/openid-configuration", get(serve_document));
        tokio::spawn(axum::serve(listener, routes).into_future());
        Self { url: format!("{origin}/mcp"), headers, _served: served }
    }

    /// The status and the detail of one step.
    fn doctor(&self, step: &str, flags: &[&str]) -> String {
        let folder = folder("");
        let mut doctor = command(folder.path(), &[&["doctor", &self.url, "--format=json"], flags].concat());
        let ran = finish(doctor.env_remove("MCP_TOKEN"));
        let steps: Vec<Value> = serde_json::from_str(&ran.stdout).unwrap();
        let found = steps.iter().find(|found| found["step"] == step).unwrap_or_else(|| panic!("{ran:?}"));
        format!("{}: {}", found["status"].as_str().unwrap(), found["detail"].as_str().unwrap())
    }
}

const SOUND: &str = "public_url = '{origin}/mcp'\nauth.oauth.issuer = '{origin}/login'";

#[tokio::test(flavor = "multi_thread")]
async fn doctor_follows_the_metadata_as_far_as_a_client_id() {
    let site = Site::start(SOUND, json!({})).await;
    assert_eq!(site.doctor("resource metadata", &[]), "ok: a client asks for admin, audit, vault");
    assert!(site.doctor("resource", &[]).starts_with("ok"));
    assert_eq!(site.doctor("PKCE", &[]), "ok: S256");
    assert!(site.doctor("client registration", &[]).ends_with("a client ID metadata document"));
}

#[tokio::test(flavor = "multi_thread")]
async fn doctor_names_where_a_client_would_stop() {
    let elsewhere = format!("{SOUND}\nauth.oauth.authorization_server = '{{origin}}/nowhere'");
    let other_url = SOUND.replace("/mcp", "/other");
    for (keys, changed, step, status, detail) in [
        (&*other_url, json!({}), "resource", "failed", "/other"),
        (&elsewhere, json!({}), "authorization server", "failed", "neither OAuth nor OpenID"),
        (SOUND, json!({ "issuer": "other" }), "authorization server", "failed", "calls itself"),
        (SOUND, json!({ "code_challenge_methods_supported": ["plain"] }), "PKCE", "failed", "lacks S256"),
        (
            SOUND,
            json!({ "client_id_metadata_document_supported": false }),
            "client registration",
            "skipped",
            "client id",
        ),
    ] {
        let said = Site::start(keys, changed).await.doctor(step, &[]);
        assert!(said.starts_with(status) && said.contains(detail), "{said}");
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn doctor_sends_no_credentials_to_the_authorization_server() {
    let site = Site::start(SOUND, json!({})).await;
    site.doctor("PKCE", &["--header", "Authorization: Bearer hunter2", "--header", "X-Key: hunter2"]);
    let headers = site.headers.lock().unwrap();
    assert!(headers.len() == 1 && !format!("{headers:?}").contains("hunter2"), "{headers:?}");
}
