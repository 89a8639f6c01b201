//! What happens between a request and its method.

use std::sync::{Arc, Mutex};

use mcp_runtime::testing::Client;
use mcp_runtime::{App, Call, Extension, FromCall, Interceptor, Outcome, ToolError, mcp_api};
use serde_json::json;

use crate::support::{Served, eventually, folder, message, post, text, tool_call};

#[tokio::test]
async fn a_write_is_read_back_and_data_is_also_text() {
    let served = Served::fixture("").await;
    served.data("create", json!({ "text": "a \"b\"" })).await;
    let result = served.call("list", json!({})).await;
    assert_eq!(result["structuredContent"], json!({ "result": ["a \"b\""] }));
    assert_eq!(text(&result), result["structuredContent"].to_string());
    assert!(!served.names().await.contains(&"create".to_owned()));
}

#[tokio::test]
async fn a_tool_out_of_reach_answers_like_one_that_does_not_exist() {
    let served = Served::fixture("read_only = true\nexclude = ['Probe']").await;
    assert_eq!(served.names().await, ["list"]);
    let answer =
        async |tool: &str| served.post(&tool_call(tool, json!({})), &[]).await.body.replace(tool, "NAME");
    let unknown = answer("nonesuch").await;
    assert!(unknown.contains("-32602"), "{unknown}");
    for tool in ["add", "create", "divide", "salaries"] {
        assert_eq!(answer(tool).await, unknown);
    }
    assert_eq!(
        served.post(&message("server/discover", json!({})), &[]).await.result()["instructions"],
        "Short notes."
    );
}

#[tokio::test]
async fn a_panic_is_an_internal_error_and_the_server_goes_on() {
    let served = Served::fixture("").await;
    let failure = served.failure("divide", json!({ "a": 1, "b": 0 })).await;
    assert_eq!(
        failure.strip_prefix("internal: the call failed, reference ").unwrap().find(". Tell the user"),
        Some(26)
    );
    assert_eq!(served.data("divide", json!({ "a": 6, "b": 3 })).await, json!({ "result": 2 }));
}

#[tokio::test]
async fn a_timeout_drops_a_read_and_signals_a_write() {
    let served =
        Served::fixture("tools.'Probe.hang'.timeout = '20ms'\ntools.'Notes.linger'.timeout = '20ms'").await;
    assert!(served.failure("hang", json!({})).await.starts_with("timeout: no answer within 20ms"));
    assert!(served.failure("linger", json!({})).await.starts_with("outcome_unknown: "));
    eventually(async || {
        served.data("list", json!({})).await == json!({ "result": ["started", "signalled"] })
    })
    .await;
}

#[tokio::test]
async fn a_write_outlives_its_client() {
    let served = Served::fixture("").await;
    let notes = async |expected| served.data("list", json!({})).await["result"] == expected;
    tokio::select! {
        _ = served.call("linger", json!({})) => panic!("it ends only when it is signalled"),
        () = eventually(async || notes(json!(["started"])).await) => {}
    }
    eventually(async || notes(json!(["started", "signalled"])).await).await;
    served.deployment.shutdown().await;
    assert_eq!(served.post(&tool_call("list", json!({})), &[]).await.status, 503);
}

#[tokio::test]
async fn progress_grows_and_comes_before_the_answer() {
    let call = message("tools/call", json!({ "name": "count", "_meta": { "progressToken": "t" } }));
    let mut messages = Served::fixture("").await.post(&call, &[]).await.messages();
    assert_eq!(text(&messages.pop().unwrap()["result"]), "Done.");
    let steps: Vec<_> =
        messages.iter().map(|report| report["params"]["progress"].as_f64().unwrap()).collect();
    assert_eq!(steps, [1.0, 2.0, 3.0]);
}

struct Watch(&'static str, Arc<Mutex<Vec<String>>>);

impl Interceptor for Watch {
    async fn before(&self, call: &Call) -> Result<(), ToolError> {
        self.1.lock().unwrap().push(format!("{} before {}", self.0, call.method()));
        if call.is_read_only() { Ok(()) } else { Err(ToolError::new("frozen", "no writes today")) }
    }

    async fn after(&self, _: &Call, outcome: &Outcome) {
        self.1.lock().unwrap().push(format!("{} after {}", self.0, outcome.error().is_none()));
    }
}

#[tokio::test]
async fn interceptors_nest_and_can_refuse() {
    let seen = Arc::new(Mutex::new(Vec::new()));
    let app = fixture::app().intercept(Watch("outer", seen.clone())).intercept(Watch("inner", seen.clone()));
    let served = Served::new(&app, "apis = ['Notes']").await;
    assert_eq!(served.failure("add", json!({ "text": "a" })).await, "frozen: no writes today");
    assert_eq!(served.data("list", json!({})).await, json!({ "result": [] }));
    assert_eq!(
        *seen.lock().unwrap(),
        [
            "outer before Notes.add",
            "outer before Notes.list",
            "inner before Notes.list",
            "inner after true",
            "outer after true"
        ]
    );
}

struct Stuck;

impl Interceptor for Stuck {
    async fn after(&self, _: &Call, _: &Outcome) {
        std::future::pending::<()>().await;
    }
}

#[tokio::test(start_paused = true)]
async fn an_interceptor_that_hangs_does_not_hide_the_result_of_a_write() {
    let served = Served::new(&fixture::app().intercept(Stuck), "apis = ['Notes']").await;
    assert_eq!(served.data("add", json!({ "text": "a" })).await, json!({ "result": 1 }));
}

struct Region(String);

impl FromCall for Region {
    async fn from_call(call: &Call) -> Result<Self, ToolError> {
        let region = call.headers().get("x-region").ok_or("no region")?;
        let port: u16 = call.settings().get("port").map_err(ToolError::shown)?;
        Ok(Self(format!("{}:{port}", region.to_str().unwrap())))
    }
}

struct Hosted;

#[mcp_api(include_in_mcp)]
impl Hosted {
    #[mcp_tool(read_only)]
    fn request_id(#[mcp(inject)] id: Extension<u32>) -> u32 {
        *id
    }

    #[mcp_tool(read_only)]
    fn region(#[mcp(inject)] region: Region) -> String {
        region.0
    }
}

#[tokio::test]
async fn an_extension_comes_from_the_host() {
    let served = Served::api(Hosted).await;
    let mut request = post(&tool_call("request_id", json!({})), &[]);
    request.extensions_mut().insert(7_u32);
    assert_eq!(served.send(request).await.result()["structuredContent"], json!({ "result": 7 }));
    assert!(served.failure("request_id", json!({})).await.starts_with("internal: "));
}

#[tokio::test]
async fn objects_are_built_from_the_settings_of_deployments_that_expose_them() {
    let served = Served::new(&fixture::app(), "apis = ['Tenant']\nsettings.tenant = 'acme'").await;
    assert_eq!(text(&served.call("list", json!({})).await), "acme");

    let file = served.folder.path().join("mcp.toml");
    std::fs::write(&file, "[deployments.test]\napis = ['Tenant']\nauth = 'none'").unwrap();
    let error = fixture::app().load(&file, "test").await.unwrap_err().to_string();
    assert_eq!(
        error,
        "deployment `test` cannot start: `Tenant`: `settings.tenant` is missing from the config"
    );

    let twice =
        App::new("test", "0").api(Hosted).api(Hosted).load(&file, "test").await.unwrap_err().to_string();
    assert!(twice.contains("two APIs named `Hosted`"), "{twice}");
}

#[tokio::test]
async fn a_setting_from_a_variable_can_be_a_number_and_is_never_quoted() {
    let folder = folder("[deployments.a]\napis = ['*']\nsettings.port = '${FIXTURE_UNSET:-81}'");
    let (app, config) = (App::new("t", "0").api(Hosted), folder.path().join("mcp.toml"));
    let region = async |settings| {
        let client =
            Client::load_with(&app, &config, "a", settings).await.unwrap().with_header("X-Region", "eu");
        client.call::<String>("region", json!({})).await.unwrap_or_else(|error| error.to_string())
    };
    assert_eq!(region(json!({})).await, "eu:81");
    assert_eq!(region(json!({ "port": "hunter2" })).await, "`settings.port` is not valid: expected u16");
}

#[tokio::test]
async fn the_test_client_carries_an_extension() {
    let client = Client::new(&App::new("t", "0").api(Hosted)).await.unwrap().with_extension(7_u32);
    assert_eq!(client.call::<u32>("request_id", json!({})).await, Ok(7));
}
