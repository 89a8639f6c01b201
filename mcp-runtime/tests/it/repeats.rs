//! What a request gets that repeats an earlier one, and what it holds while it waits.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use axum::body::Body;
use futures_util::future::join_all;
use http::Request;
use mcp_runtime::{App, Call, Extension, FromCall, Interceptor, ToolError, mcp_api};
use serde_json::{Value, json};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio::time::{sleep, timeout};

use crate::keys::new_key;
use crate::process::run;
use crate::support::{Served, post, text, tool_call};
use crate::writes::is_replay;

/// The user, as an application knows it where the deployment does not.
struct User(String);

impl FromCall for User {
    async fn from_call(call: &Call) -> Result<Self, ToolError> {
        Ok(Self(call.headers().get("x-user").ok_or("who?")?.to_str().unwrap().to_owned()))
    }
}

/// One of two.
struct Connection(#[expect(dead_code, reason = "it is only held")] OwnedSemaphorePermit);

impl FromCall for Connection {
    async fn from_call(call: &Call) -> Result<Self, ToolError> {
        let pool = call.shared(async || Ok(Arc::new(Semaphore::new(2)))).await.unwrap();
        pool.try_acquire_owned().map(Self).map_err(|_| "the pool is empty".into())
    }
}

#[derive(Clone, Default)]
struct Plant(Arc<Mutex<Vec<String>>>);

#[mcp_api(include_in_mcp)]
impl Plant {
    #[mcp_tool]
    async fn switch(&self, to: String, seconds: u64) -> usize {
        self.0.lock().unwrap().push(to);
        sleep(Duration::from_secs(seconds)).await;
        self.runs().len()
    }

    #[mcp_tool(long_running)]
    async fn switch_slowly(&self, #[mcp(default = "on".to_owned())] to: String, seconds: u64) -> usize {
        self.switch(to, seconds).await
    }

    #[mcp_tool(outputs(run, token))]
    async fn start(&self, has_fuel: bool) -> Result<(usize, String), ToolError> {
        let run = self.switch("started".to_owned(), 2).await;
        if has_fuel { Ok((run, "s3cret".to_owned())) } else { Err("there is no fuel".into()) }
    }

    #[mcp_tool(long_running, read_only)]
    async fn survey(&self) -> usize {
        self.switch("survey".to_owned(), 15).await
    }

    #[mcp_tool(long_running)]
    async fn enrol(&self, #[mcp(inject)] user: User) -> String {
        self.switch(user.0.clone(), 5).await;
        user.0
    }

    #[mcp_tool(long_running)]
    async fn enrol_member(&self, #[mcp(inject)] user: Extension<String>) -> String {
        self.enrol(User(user.0)).await
    }

    #[mcp_tool]
    async fn store(&self, seconds: u64, #[mcp(inject)] _connection: Connection) {
        self.switch("stored".to_owned(), seconds).await;
    }

    #[mcp_tool(confirm = "Drain?")]
    fn drain(&self) {
        self.0.lock().unwrap().push("drained".to_owned());
    }
}

impl Plant {
    async fn serve(keys: &str) -> (Self, Served) {
        let plant = Self::default();
        let keys = format!("store = 'memory'\nidempotency = 'optional'\n{keys}");
        (plant.clone(), Served::new(&App::new("plant", "0").api(plant), &keys).await)
    }

    fn runs(&self) -> Vec<String> {
        self.0.lock().unwrap().clone()
    }
}

/// The client leaves after a second.
async fn hang_up(served: &Served, tool: &str, arguments: &Value) {
    assert!(timeout(Duration::from_secs(1), served.call(tool, arguments.clone())).await.is_err());
}

#[tokio::test(start_paused = true)]
async fn the_same_write_joins_one_that_runs_with_nobody_waiting() {
    let on = json!({ "to": "on", "seconds": 10 });
    let (plant, served) = Plant::serve("").await;
    hang_up(&served, "switch", &on).await;
    assert!(is_replay(&served.call("switch", on.clone()).await));
    assert_eq!(plant.runs().len(), 1);
    assert!(!is_replay(&served.call("switch", on.clone()).await));

    let (plant, served) = Plant::serve("timeout = '6s'").await;
    assert!(served.failure("switch", on.clone()).await.starts_with("outcome_unknown: "));
    assert!(is_replay(&served.call("switch", on).await));
    assert_eq!(plant.runs().len(), 1);
}

#[tokio::test(start_paused = true)]
async fn two_writes_that_each_have_a_client_both_run() {
    let (plant, served) = Plant::serve("").await;
    join_all((0..2).map(|_| served.data("switch", json!({ "to": "on", "seconds": 1 })))).await;
    assert_eq!(plant.runs().len(), 2);
}

#[tokio::test(start_paused = true)]
async fn an_ending_that_reached_nobody_is_not_passed_off_as_new() {
    for tool in ["switch", "switch_slowly"] {
        let (plant, served) = Plant::serve("poll_after = '10s'").await;
        let to = |to| json!({ "to": to, "seconds": 2 });
        hang_up(&served, tool, &to("on")).await;
        served.data(tool, to("off")).await;
        let told = served.failure(tool, to("on")).await;
        assert!(told.starts_with("already_ended: ") && told.ends_with(r#"{"result":2}"#), "{told}");
        served.data(tool, to("on")).await;
        assert_eq!(plant.runs(), ["on", "off", "on"]);
    }
}

#[tokio::test(start_paused = true)]
async fn an_ending_that_reached_nobody_is_told_without_what_is_hidden_by_now() {
    for (has_fuel, ending) in [(true, r#"{"run":1}"#), (false, "there is no fuel")] {
        let (_, served) = Plant::serve("# hide").await;
        let arguments = json!({ "has_fuel": has_fuel });
        hang_up(&served, "start", &arguments).await;
        sleep(Duration::from_secs(2)).await;
        served.reload("# hide", "hide = ['token']").await;
        let told = served.failure("start", arguments).await;
        assert!(told.starts_with("already_ended: ") && told.ends_with(ending), "{told}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_read_whose_ending_reached_nobody_runs_again() {
    let (_, served) = Plant::serve("poll_after = '20s'").await;
    hang_up(&served, "survey", &json!({})).await;
    sleep(Duration::from_mins(30)).await;
    assert_eq!(served.data("survey", json!({})).await["result"], 2);
}

#[tokio::test(start_paused = true)]
async fn a_reload_of_a_default_or_a_value_does_not_make_a_repeat_another_call() {
    for (preset, key) in [("default", json!("k")), ("value", json!("k")), ("default", Value::Null)] {
        let keys = format!("poll_after = '10s'\ntools.'Plant.switch_slowly'.arguments.to.{preset} = 'up'");
        let (plant, served) = Plant::serve(&keys).await;
        let mut arguments = json!({ "seconds": 25, "idempotency_key": key });
        let id =
            served.failure("switch_slowly", arguments.clone()).await.split('"').nth(3).unwrap().to_owned();
        served.reload("'up'", "'down'").await;
        assert!(served.failure("switch_slowly", arguments.clone()).await.contains(&id));
        arguments["poll_id"] = id.into();
        served.data("switch_slowly", arguments).await;
        assert_eq!(plant.runs(), ["up"]);
    }
}

/// A user who is in a header or in an extension, whichever the tool reads.
async fn enrol(served: &Served, tool: &str, user: &'static str, arguments: Value) -> String {
    let header = if tool == "enrol" { user } else { "" };
    let mut request = post(&tool_call(tool, arguments), &[("x-user", header)]);
    request.extensions_mut().insert(user.to_owned());
    text(&served.send(request).await.result())
}

#[tokio::test(start_paused = true)]
async fn users_that_only_the_method_tells_apart_are_never_joined() {
    for tool in ["enrol", "enrol_member"] {
        let (plant, served) = Plant::serve("poll_after = '10s'").await;
        let answers = join_all(["ann", "bob"].map(|user| enrol(&served, tool, user, json!({})))).await;
        assert_eq!((answers, plant.runs().len()), (vec!["ann".to_owned(), "bob".to_owned()], 2));
    }
}

#[tokio::test(start_paused = true)]
async fn users_that_only_the_method_tells_apart_never_get_each_others_replay() {
    let keyed = || json!({ "idempotency_key": "k" });
    let (plant, served) = Plant::serve("").await;
    for tool in ["enrol", "enrol_member"] {
        assert_eq!(enrol(&served, tool, "ann", keyed()).await, "ann");
        assert!(enrol(&served, tool, "bob", keyed()).await.starts_with("outcome_unknown: "));
    }
    assert_eq!(enrol(&served, "enrol", "ann", keyed()).await, "ann");
    assert_eq!(plant.runs(), ["ann", "ann"]);
}

#[tokio::test(start_paused = true)]
async fn repeats_that_wait_hold_no_permit_and_no_injected_value() {
    let (plant, served) = Plant::serve("max_concurrent_calls = 3").await;
    let repeats = join_all((0..10).map(async |number| {
        sleep(Duration::from_millis(number)).await;
        served.data("store", json!({ "seconds": 10, "idempotency_key": "k" })).await
    }));
    let other = async {
        sleep(Duration::from_secs(1)).await;
        served.data("store", json!({ "seconds": 0 })).await
    };
    tokio::join!(repeats, other);
    assert_eq!(plant.runs().len(), 2);
}

#[tokio::test]
async fn a_call_whose_key_is_revoked_while_it_waits_for_an_approver_does_not_start() {
    let (plant, served) = Plant::serve("auth.keys = 'keys.json'\napprovals.scope = 'approve'").await;
    // The fixture's program only makes the keys, with a config of its own for the same file.
    let keys_folder = served.folder.path().join("keys");
    std::fs::create_dir(&keys_folder).unwrap();
    std::fs::write(
        keys_folder.join("mcp.toml"),
        "[deployments.test]\napis = ['Notes']\nauth.keys = '../keys.json'",
    )
    .unwrap();
    let agent = new_key(&keys_folder, &["test", "--subject", "bot"]);
    let approver = new_key(&keys_folder, &["test", "--subject", "ada", "--scopes", "approve"]);
    let drain = async || {
        text(&served.post(&tool_call("drain", json!({})), &[("authorization", &agent)]).await.result())
    };
    let pending = drain().await;
    let path = pending.split(' ').find_map(|word| word.strip_prefix("http://localhost")).unwrap();

    let revoke_and_approve = async {
        sleep(Duration::from_millis(300)).await;
        assert_eq!(run(&keys_folder, &["key", "revoke", agent.split('_').nth(1).unwrap()]).code, 0);
        let request =
            Request::post(path).header("host", "localhost").header("content-type", "application/json");
        let request = request.header("authorization", &approver).body(Body::from(r#"{"approve":true}"#));
        assert_eq!(served.send(request.unwrap()).await.status, 200);
    };
    let (refused, ()) = tokio::join!(drain(), revoke_and_approve);
    assert!(refused.starts_with("access_revoked: ") && plant.runs().is_empty(), "{refused}");
}

/// It learns the user only after a wait, as for a connection.
struct LateUser;

impl Interceptor for LateUser {
    async fn around<T: Send>(&self, call: &Call, method: impl Future<Output = T> + Send) -> T {
        sleep(Duration::from_secs(15)).await;
        assert!(call.headers().contains_key("x-user"));
        method.await
    }
}

#[tokio::test(start_paused = true)]
async fn users_that_only_an_around_tells_apart_never_share_a_poll_id() {
    let app = App::new("plant", "0").api(Plant::default()).intercept(LateUser);
    let served = Served::new(&app, "store = 'memory'\npoll_after = '10s'").await;
    let call = tool_call("switch_slowly", json!({ "seconds": 1 }));
    let told = join_all(
        ["ann", "bob"].map(async |user| text(&served.post(&call, &[("x-user", user)]).await.result())),
    );
    let told = told.await;
    assert!(told.iter().all(|text| text.starts_with("still_running: ")) && told[0] != told[1], "{told:?}");
}
