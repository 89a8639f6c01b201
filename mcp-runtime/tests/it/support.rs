//! A deployment in this process, reached through its router as an HTTP client would reach it.

use axum::Router;
use axum::body::Body;
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use http::{HeaderMap, HeaderName, Request, StatusCode};
use http_body_util::BodyExt;
use mcp_runtime::{Api, App, Deployment};
use proptest::strategy::Strategy;
use proptest::test_runner::{Config, RngSeed, TestRunner};
use serde_json::{Value, json};
use tempfile::TempDir;
use tokio::net::TcpListener;
use tower::ServiceExt;

pub(crate) const REVISION: &str = "2026-07-28";

/// A folder with this `mcp.toml`.
pub(crate) fn folder(config: impl AsRef<[u8]>) -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("mcp.toml"), config).unwrap();
    folder
}

/// A request of the current revision.
pub(crate) fn message(method: &str, mut params: Value) -> Value {
    let meta = &mut params["_meta"];
    meta["io.modelcontextprotocol/protocolVersion"] = REVISION.into();
    if meta.get("io.modelcontextprotocol/clientCapabilities").is_none() {
        meta["io.modelcontextprotocol/clientCapabilities"] = json!({});
    }
    json!({ "jsonrpc": "2.0", "id": 1, "method": method, "params": params })
}

pub(crate) fn tool_call(tool: &str, arguments: Value) -> Value {
    let mut call = message("tools/call", json!({ "name": tool }));
    call["params"]["arguments"] = arguments;
    call
}

/// The headers that go with a message, and then `changed`; an empty value removes a header.
pub(crate) fn headers(message: &Value, changed: &[(&str, &str)]) -> HeaderMap {
    let params = &message["params"];
    let name = ["name", "uri", "taskId"].iter().find_map(|key| params[key].as_str()).unwrap_or("");
    let is_plain = name.chars().all(|c| c.is_ascii_graphic());
    let name = if is_plain { name.to_owned() } else { format!("=?base64?{}?=", STANDARD.encode(name)) };
    let usual = [
        ("host", "localhost"),
        ("content-type", "application/json"),
        ("accept", "application/json, text/event-stream"),
        (
            "mcp-protocol-version",
            params["_meta"]["io.modelcontextprotocol/protocolVersion"].as_str().unwrap_or(""),
        ),
        ("mcp-method", message["method"].as_str().unwrap_or("")),
        ("mcp-name", &name),
    ];
    let mut headers = HeaderMap::new();
    for (name, value) in usual.iter().chain(changed) {
        match *value {
            "" => headers.remove(*name),
            _ => headers.insert(name.parse::<HeaderName>().unwrap(), value.parse().unwrap()),
        };
    }
    headers
}

pub(crate) fn post(message: &Value, changed: &[(&str, &str)]) -> Request<Body> {
    let mut request = Request::post("/mcp").body(Body::from(message.to_string())).unwrap();
    *request.headers_mut() = headers(message, changed);
    request
}

#[derive(Debug)]
pub(crate) struct Answer {
    pub status: StatusCode,
    pub headers: HeaderMap,
    pub body: String,
}

impl Answer {
    /// The body, or each of its events.
    pub(crate) fn messages(&self) -> Vec<Value> {
        if let Ok(only) = self.body.parse() {
            return vec![only];
        }
        self.body.lines().filter_map(|line| line.strip_prefix("data: ")?.parse().ok()).collect()
    }

    pub(crate) fn json(&self) -> Value {
        self.messages().pop().unwrap_or_else(|| panic!("no JSON in {self:?}"))
    }

    pub(crate) fn result(&self) -> Value {
        self.json().get("result").cloned().unwrap_or_else(|| panic!("no result in {self:?}"))
    }
}

pub(crate) struct Served {
    pub deployment: Deployment,
    pub router: Router,
    pub folder: TempDir,
}

impl Served {
    /// One deployment with these keys; with every API and no auth, unless they say otherwise.
    pub(crate) async fn new(app: &App, keys: &str) -> Self {
        let unless =
            |key: &str, line| if keys.lines().any(|own| own.trim().starts_with(key)) { "" } else { line };
        let (apis, auth) = (unless("apis", "apis = ['*']"), unless("auth", "auth = 'none'"));
        let folder = folder(format!("[deployments.test]\n{apis}\n{auth}\n{keys}"));
        let deployment = app.load(folder.path().join("mcp.toml"), "test").await.unwrap();
        Self { router: deployment.router(), deployment, folder }
    }

    pub(crate) async fn api<How>(api: impl Api<How>) -> Self {
        Self::new(&App::new("test", "0").api(api), "").await
    }

    /// The fixture's `Notes` and `Probe`.
    pub(crate) async fn fixture(keys: &str) -> Self {
        Self::new(&fixture::app(), &format!("apis = ['Notes', 'Probe']\n{keys}")).await
    }

    /// Replaces a text in the config, and reloads it.
    pub(crate) async fn reload(&self, old: &str, new: &str) {
        let path = self.folder.path().join("mcp.toml");
        let config = std::fs::read_to_string(&path).unwrap();
        assert!(config.contains(old), "{config}");
        std::fs::write(path, config.replace(old, new)).unwrap();
        // Simulated time stands still while a blocking task runs, and must not race on while the file is read.
        let (_until_done, done) = std::sync::mpsc::channel::<()>();
        tokio::task::spawn_blocking(move || done.recv().ok());
        self.deployment.reload().await.unwrap();
    }

    /// Shuts the deployment down, and reads its `audit.jsonl`.
    pub(crate) async fn audit_lines(&self) -> Vec<Value> {
        self.deployment.shutdown().await;
        let log = std::fs::read_to_string(self.folder.path().join("audit.jsonl")).unwrap();
        log.lines().map(|line| line.parse().unwrap()).collect()
    }

    pub(crate) async fn send(&self, request: Request<Body>) -> Answer {
        let (parts, body) = self.router.clone().oneshot(request).await.unwrap().into_parts();
        let body = String::from_utf8(body.collect().await.unwrap().to_bytes().into()).unwrap();
        Answer { status: parts.status, headers: parts.headers, body }
    }

    pub(crate) async fn post(&self, message: &Value, changed: &[(&str, &str)]) -> Answer {
        self.send(post(message, changed)).await
    }

    /// The whole response to a request of the current revision.
    pub(crate) async fn request(&self, method: &str, params: Value) -> Value {
        self.post(&message(method, params), &[]).await.json()
    }

    /// A resource's only file, or the error.
    pub(crate) async fn read(&self, uri: &str) -> Result<Value, Value> {
        let response = self.request("resources/read", json!({ "uri": uri })).await;
        match response["result"]["contents"].as_array().map(Vec::as_slice) {
            Some([only]) => Ok(only.clone()),
            _ => Err(response.get("error").unwrap_or_else(|| panic!("{response}")).clone()),
        }
    }

    pub(crate) async fn tools(&self) -> Vec<Value> {
        self.post(&message("tools/list", json!({})), &[]).await.result()["tools"].as_array().unwrap().clone()
    }

    pub(crate) async fn names(&self) -> Vec<String> {
        self.tools().await.iter().map(|tool| tool["name"].as_str().unwrap().to_owned()).collect()
    }

    pub(crate) async fn listing(&self, tool: &str) -> Value {
        self.tools().await.into_iter().find(|listed| listed["name"] == tool).unwrap()
    }

    /// The result, whether it is an error or not.
    pub(crate) async fn call(&self, tool: &str, arguments: Value) -> Value {
        self.post(&tool_call(tool, arguments), &[]).await.result()
    }

    /// With arguments that a `Value` would change, such as long numbers.
    pub(crate) async fn call_raw(&self, tool: &str, arguments: &str) -> Value {
        let message = tool_call(tool, "RAW".into());
        let request =
            post(&message, &[]).map(|_| message.to_string().replacen("\"RAW\"", arguments, 1).into());
        self.send(request).await.result()
    }

    pub(crate) async fn data(&self, tool: &str, arguments: Value) -> Value {
        let result = self.call(tool, arguments).await;
        assert_eq!(result["isError"], false, "{result}");
        result["structuredContent"].clone()
    }

    pub(crate) async fn failure(&self, tool: &str, arguments: Value) -> String {
        let result = self.call(tool, arguments).await;
        assert_eq!((&result["isError"], result.get("structuredContent")), (&json!(true), None), "{result}");
        text(&result)
    }
}

pub(crate) fn text(result: &Value) -> String {
    result["content"][0]["text"].as_str().unwrap_or_else(|| panic!("no text in {result}")).to_owned()
}

/// The text of a dry run's result, which has to begin with the notice.
pub(crate) fn after_the_notice(text: &str) -> &str {
    text.strip_prefix("Nothing was changed. This only shows what the call would do.\n\n")
        .unwrap_or_else(|| panic!("no notice in {text}"))
}

/// Waits for something that another task or process brings about.
pub(crate) async fn eventually(mut holds: impl AsyncFnMut() -> bool) {
    for _ in 0..3000 {
        if holds().await {
            return;
        }
        tokio::time::sleep(std::time::Duration::from_millis(10)).await;
    }
    panic!("the condition never held");
}

/// A property test with a fixed seed.
pub(crate) fn check<S: Strategy>(cases: u32, strategy: &S, test: impl Fn(S::Value)) {
    let config =
        Config { cases, rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Config::default() };
    let passes = |value| {
        test(value);
        Ok(())
    };
    TestRunner::new(config).run(strategy, passes).unwrap();
}

/// Why this application cannot be served with every API.
pub(crate) async fn load_error(app: &App) -> String {
    mcp_runtime::testing::Client::new(app).await.unwrap_err().to_string()
}

/// The text of a call's failure.
pub(crate) async fn refusal(client: &mcp_runtime::testing::Client, tool: &str, arguments: Value) -> String {
    client.call::<Value>(tool, arguments).await.unwrap_err().to_string()
}

/// The value of the first attribute of this name on a page.
pub(crate) fn attribute<'a>(page: &'a Answer, name: &str) -> Option<&'a str> {
    page.body.split_once(&format!(" {name}=\""))?.1.split('"').next()
}

/// Serves the router on loopback until the test ends, and gives its URL.
pub(crate) async fn listen(router: Router) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    tokio::spawn(axum::serve(listener, router).into_future());
    url
}
