//! `auth.sign_in`, with a provider that the test controls. CI also uses a real one, and a real browser.

mod approvals;
mod authorizing;
mod configs;
mod people;
mod provider;
mod tokens;

use std::collections::HashMap;
use std::sync::Mutex;

use axum::body::Body;
use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use http::Request;
use mcp_runtime::Caller;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};
use url::{Url, form_urlencoded};

use self::provider::Provider;
use crate::support::{Answer, Served, attribute, post, tool_call};

const ORIGIN: &str = "https://crm.example";
const URL: &str = "https://crm.example/mcp";
const REDIRECT: &str = "https://claude.ai/api/mcp/auth_callback";
const VERIFIER: &str = "a-verifier-that-has-more-than-forty-three-characters";
const RULES: &str = "auth.sign_in.allow = [
    { claim = 'hd', value = 'example.com', scopes = ['vault'] },
    { claim = 'groups', value = 'leads', scopes = ['admin', 'approve'] },
    { claim = 'email', value = 'guest@example.org' },
]";

type Pairs<'a> = &'a [(&'a str, &'a str)];

/// `usual` with `changed` over it. An empty value removes a pair.
fn encoded(usual: Pairs<'_>, changed: Pairs<'_>) -> String {
    let kept = usual.iter().filter(|(name, _)| changed.iter().all(|(other, _)| other != name));
    let pairs = kept.chain(changed).filter(|(_, value)| !value.is_empty());
    form_urlencoded::Serializer::new(String::new()).extend_pairs(pairs).finish()
}

fn location(answer: &Answer) -> String {
    let in_header = answer.headers.get("location").map(|location| location.to_str().unwrap());
    in_header.or(attribute(answer, "data-next")).unwrap_or_else(|| panic!("{answer:?}")).replace("&amp;", "&")
}

fn parameter(url: &str, name: &str) -> Option<String> {
    Url::parse(url).unwrap().query_pairs().find(|(own, _)| own == name).map(|(_, value)| value.into_owned())
}

fn error(answer: &Answer) -> (u16, String) {
    (answer.status.as_u16(), answer.json()["error"].as_str().unwrap_or_default().to_owned())
}

fn invalid_grant() -> (u16, String) {
    (400, "invalid_grant".to_owned())
}

/// One replica, and a public client that has registered with it.
struct Site {
    served: Served,
    client: String,
}

impl Site {
    async fn new(keys: &str) -> Self {
        let store = if keys.contains("store") { "" } else { "store = 'memory'" };
        let keys = format!("apis = ['Vault', 'Jobs']\npublic_url = '{URL}'\n{store}\n{keys}");
        let mut site = Self { served: Served::new(&fixture::app(), &keys).await, client: String::new() };
        let client = json!({ "client_name": "Claude", "redirect_uris": [REDIRECT], "token_endpoint_auth_method": "none" });
        site.client = site.register(&client).await.json()["client_id"].as_str().unwrap().into();
        site
    }

    async fn at(provider: &Provider, keys: &str) -> Self {
        let client = "auth.sign_in.client_id = 'crm'\nauth.sign_in.client_secret = 'sesame'";
        Self::new(&format!("auth.sign_in.provider = '{}'\n{client}\n{RULES}\n{keys}", provider.url)).await
    }

    async fn send(&self, request: http::request::Builder, body: String) -> Answer {
        self.served.send(request.header("host", "crm.example").body(Body::from(body)).unwrap()).await
    }

    async fn register(&self, client: &Value) -> Answer {
        self.send(Request::post("/mcp/oauth/register"), client.to_string()).await
    }

    fn link(&self, changed: Pairs<'_>) -> String {
        let challenge = URL_SAFE_NO_PAD.encode(Sha256::digest(VERIFIER));
        let usual = [
            ("response_type", "code"),
            ("client_id", &*self.client),
            ("redirect_uri", REDIRECT),
            ("code_challenge", &challenge),
            ("code_challenge_method", "S256"),
            ("state", "a &b"),
            ("resource", URL),
        ];
        format!("{URL}/oauth/authorize?{}", encoded(&usual, changed))
    }

    async fn exchange(&self, code: &str, changed: Pairs<'_>) -> Answer {
        let usual = [
            ("grant_type", "authorization_code"),
            ("client_id", &*self.client),
            ("code", code),
            ("code_verifier", VERIFIER),
            ("redirect_uri", REDIRECT),
        ];
        self.send(Request::post("/mcp/oauth/token"), encoded(&usual, changed)).await
    }

    async fn refresh(&self, tokens: &Value, changed: Pairs<'_>) -> Answer {
        let usual = [
            ("grant_type", "refresh_token"),
            ("client_id", &*self.client),
            ("refresh_token", tokens["refresh_token"].as_str().unwrap()),
        ];
        self.send(Request::post("/mcp/oauth/token"), encoded(&usual, changed)).await
    }

    /// The browser is signed in, and grants all that is offered.
    async fn code(&self, browser: &Browser) -> String {
        let page = browser.get(self, &self.link(&[])).await;
        parameter(&location(&browser.consent(self, &page, &["vault", "admin", "approve"]).await), "code")
            .unwrap()
    }

    async fn connect(&self, browser: &Browser) -> Value {
        let answer = self.exchange(&self.code(browser).await, &[]).await;
        assert_eq!(answer.status, 200, "{answer:?}");
        answer.json()
    }

    async fn call(&self, tokens: &Value, tool: &str, arguments: Value) -> Answer {
        let bearer = format!("Bearer {}", tokens["access_token"].as_str().unwrap());
        self.served.send(post(&tool_call(tool, arguments), &[("authorization", &bearer)])).await
    }

    async fn status_with(&self, tokens: &Value) -> u16 {
        self.call(tokens, "runs", json!({})).await.status.as_u16()
    }

    async fn caller_of(&self, tokens: &Value) -> Value {
        self.call(tokens, "whoami", json!({})).await.result()["structuredContent"]["result"].take()
    }
}

#[derive(Default)]
struct Browser {
    cookies: Mutex<HashMap<String, String>>,
    page_secret: Mutex<Option<String>>,
    /// Whom a host's middleware would find on its requests.
    at_host: Option<Caller>,
}

impl Browser {
    async fn signed_in(site: &Site, provider: &Provider, subject: &str) -> Self {
        let browser = Self::default();
        let back = provider.sign_in(&location(&browser.get(site, &format!("{URL}/account")).await), subject);
        assert_eq!(location(&browser.get(site, &back).await), format!("{URL}/account"));
        browser
    }

    async fn send(&self, site: &Site, mut request: http::request::Builder, body: String) -> Answer {
        let cookies: Vec<_> =
            self.cookies.lock().unwrap().iter().map(|(name, value)| format!("{name}={value}")).collect();
        if let Some(caller) = &self.at_host {
            request = request.extension(caller.clone());
        }
        if let Some(secret) = &*self.page_secret.lock().unwrap() {
            request = request.header("mcp-page-secret", secret);
        }
        let answer =
            site.send(request.header("accept", "text/html").header("cookie", cookies.join("; ")), body).await;
        for cookie in answer.headers.get_all("set-cookie") {
            let (name, value) = cookie.to_str().unwrap().split(';').next().unwrap().split_once('=').unwrap();
            self.cookies.lock().unwrap().insert(name.to_owned(), value.to_owned());
        }
        if let Some(secret) = attribute(&answer, "data-secret") {
            *self.page_secret.lock().unwrap() = Some(secret.to_owned());
        }
        answer
    }

    async fn get(&self, site: &Site, url: &str) -> Answer {
        self.send(site, Request::get(url.strip_prefix(ORIGIN).unwrap()), String::new()).await
    }

    async fn post(&self, site: &Site, path: &str, form: Pairs<'_>) -> Answer {
        let request = Request::post(format!("/mcp/{path}")).header("origin", ORIGIN);
        self.send(
            site,
            request.header("content-type", "application/x-www-form-urlencoded"),
            encoded(&[], form),
        )
        .await
    }

    async fn consent(&self, site: &Site, page: &Answer, scopes: &[&str]) -> Answer {
        let mut form = vec![("request", field(page, "request")), ("allow", "true")];
        form.extend(scopes.iter().map(|scope| ("scope", *scope)));
        self.post(site, "oauth/consent", &form).await
    }
}

fn field<'a>(page: &'a Answer, name: &str) -> &'a str {
    let (_, rest) =
        page.body.split_once(&format!("name=\"{name}\" value=\"")).unwrap_or_else(|| panic!("{page:?}"));
    rest.split('"').next().unwrap()
}

/// A site, and Ada signed in to it.
async fn start(keys: &str) -> (Provider, Site, Browser) {
    let provider = Provider::start().await;
    let site = Site::at(&provider, keys).await;
    let browser = Browser::signed_in(&site, &provider, "ada").await;
    (provider, site, browser)
}
