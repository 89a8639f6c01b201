//! Long work for clients without tasks: a call answers `still_running`, and is made again.
//!
//! Time is simulated, except where a test writes the audit log or starts a process.

use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use mcp_runtime::testing::Client;
use mcp_runtime::{App, Caller, Cancellation, DryRun, Progress, mcp_api};
use serde_json::{Value, json};
use tokio::time::{Instant, sleep, timeout};

use crate::process::run;
use crate::support::{Served, eventually, folder, post, text, tool_call};
use crate::tasks::{start, with_tasks};
use crate::writes::{ask, ask_as, call, runs};

/// Counts the runs that have started.
#[derive(Default)]
struct Batches(AtomicU64);

#[mcp_api(include_in_mcp)]
impl Batches {
    #[mcp_tool(read_only)]
    fn runs(&self) -> u64 {
        self.0.load(Ordering::SeqCst)
    }

    /// Reports each second, and returns the number of its run.
    #[mcp_tool(long_running)]
    async fn bake(
        &self,
        seconds: u64,
        #[mcp(inject)] progress: Progress,
        #[mcp(inject)] signal: Cancellation,
        #[mcp(inject)] dry_run: DryRun,
    ) -> Result<u64, String> {
        let run = self.0.fetch_add(u64::from(!dry_run.is_requested()), Ordering::SeqCst) + 1;
        for second in 1..=seconds {
            sleep(Duration::from_secs(1)).await;
            if signal.is_cancelled() {
                return Err("stopped".to_owned());
            }
            progress.report_with(second, seconds, "baking");
        }
        Ok(run)
    }

    #[mcp_tool(long_running, read_only)]
    async fn survey(millis: u64) -> u64 {
        sleep(Duration::from_millis(millis)).await;
        millis
    }
}

fn app() -> App {
    App::new("t", "0").api(Batches::default())
}

/// Calls wait for 10.5 seconds, so that no report or result comes at the very moment that one gives up.
async fn serve(keys: &str) -> Served {
    let usual = "auth = 'host'\nstore = 'memory'\nidempotency = 'optional'\npoll_after = '10500ms'";
    Served::new(&app(), &format!("{usual}\n{keys}")).await
}

async fn bake(served: &Served, seconds: u64) -> Value {
    call(served, "bake", json!({ "seconds": seconds })).await
}

async fn poll(served: &Served, seconds: u64, id: &str) -> Value {
    call(served, "bake", json!({ "seconds": seconds, "poll_id": id })).await
}

#[track_caller]
fn assert_code(result: &Value, code: &str) {
    assert!(result["isError"] == true && text(result).starts_with(&format!("{code}: ")), "{result}");
}

/// The id in a `still_running` answer.
#[track_caller]
fn poll_id(result: &Value) -> String {
    assert_code(result, "still_running");
    text(result).split('"').nth(3).unwrap().to_owned()
}

#[track_caller]
fn assert_run(result: &Value, run: u64) {
    assert_eq!(result["structuredContent"], json!({ "result": run }), "{result}");
}

#[tokio::test(start_paused = true)]
async fn a_slow_call_is_polled_to_its_result() {
    let served = serve("").await;
    let first = bake(&served, 25).await;
    let id = poll_id(&first);
    assert!(text(&first).ends_with("\nProgress: 10 of 25: baking"), "{first}");
    assert_eq!(poll_id(&poll(&served, 25, &id).await), id);
    // A result can be fetched again, and the id in any spelling that is repaired.
    assert_run(&poll(&served, 25, &id).await, 1);
    assert_run(&call(&served, "bake", json!({ "pollId": id, "seconds": "25" })).await, 1);
    assert_eq!(runs(&served).await, 1);
}

#[tokio::test(start_paused = true)]
async fn a_call_that_is_done_in_time_is_an_ordinary_one() {
    let served = serve("").await;
    for (run, filler) in (1..).zip([json!(""), json!(null), json!("null")]) {
        let result = call(&served, "bake", json!({ "seconds": 1, "poll_id": filler })).await;
        assert_run(&result, run);
        assert_eq!(result["_meta"].get("mcp-runtime/replayed"), None);
    }
    let started = Instant::now();
    assert_run(&call(&served, "survey", json!({ "millis": 30 })).await, 30);
    assert_eq!(started.elapsed(), Duration::from_millis(30));
}

#[tokio::test(start_paused = true)]
async fn progress_reaches_the_first_call_and_those_that_poll() {
    let served = serve("").await;
    for expected in [1..=10, 11..=15] {
        let mut message = tool_call("bake", json!({ "seconds": 16 }));
        message["params"]["_meta"]["progressToken"] = 5.into();
        let mut request = post(&message, &[]);
        request.extensions_mut().insert(Caller::new("bot"));
        let messages = served.send(request).await.messages();
        for second in expected {
            let report = json!({ "progressToken": 5, "progress": f64::from(second), "total": 16.0, "message": "baking" });
            assert!(messages.iter().any(|message| message["params"] == report), "{second}: {messages:?}");
        }
    }
}

#[tokio::test(start_paused = true)]
async fn an_id_leads_only_to_its_own_call() {
    let served = serve("").await;
    let id = poll_id(&bake(&served, 15).await);
    let polling = tool_call("bake", json!({ "seconds": 15, "poll_id": id }));
    for other in [Caller::new("other"), Caller::new("bot").with_tenant("t")] {
        assert_code(&ask_as(&served, other, &polling).await["result"], "unknown_poll_id");
    }
    assert_code(&call(&served, "survey", json!({ "millis": 15, "poll_id": id })).await, "unknown_poll_id");
    assert_code(&poll(&served, 15, "made up").await, "unknown_poll_id");
    assert!(text(&poll(&served, 16, &id).await).contains("belongs to a call with other arguments"));
    assert_run(
        &call(&served, "bake", json!({ "seconds": 15, "poll_id": id, "idempotency_key": "new" })).await,
        1,
    );

    sleep(Duration::from_mins(61)).await;
    assert_code(&poll(&served, 15, &id).await, "unknown_poll_id");
    assert_eq!(runs(&served).await, 1);
}

#[tokio::test(start_paused = true)]
async fn an_identical_call_joins_running_work_and_is_told_once_of_an_ending_that_reached_nobody() {
    let served = serve("").await;
    let answers = <[Value; 3]>::from(tokio::join!(bake(&served, 15), bake(&served, 15), bake(&served, 15)));
    assert!(answers.iter().all(|answer| poll_id(answer) == poll_id(&answers[0])));
    sleep(Duration::from_mins(30)).await;
    let late = bake(&served, 15).await;
    assert_code(&late, "already_ended");
    assert!(text(&late).ends_with(r#"{"result":1}"#), "{late}");

    assert_ne!(poll_id(&bake(&served, 15).await), poll_id(&answers[0]));
    poll_id(
        &ask_as(&served, Caller::new("other"), &tool_call("bake", json!({ "seconds": 15 }))).await["result"],
    );
    assert_eq!(runs(&served).await, 3);
}

#[tokio::test(start_paused = true)]
async fn a_result_that_nobody_fetches_expires() {
    let served = serve("task_ttl = '1m'").await;
    poll_id(&bake(&served, 15).await);
    sleep(Duration::from_mins(2)).await;
    poll_id(&bake(&served, 15).await);
    assert_eq!(runs(&served).await, 2);
}

#[tokio::test(start_paused = true)]
async fn the_work_survives_a_dropped_connection() {
    let served = serve("").await;
    assert!(timeout(Duration::from_secs(2), bake(&served, 8)).await.is_err());
    assert_run(&bake(&served, 8).await, 1);
}

#[tokio::test(start_paused = true)]
async fn a_keyed_repeat_joins_and_is_then_replayed() {
    let served = serve("").await;
    let keyed = |key| call(&served, "bake", json!({ "seconds": 25, "idempotency_key": key }));
    assert_eq!(poll_id(&keyed("a").await), poll_id(&keyed("a").await));
    assert_run(&keyed("a").await, 1);
    assert_run(&keyed("a").await, 1);

    let task = start(&served, "bake", json!({ "seconds": 25, "idempotency_key": "b" })).await;
    assert_eq!(poll_id(&keyed("b").await), task["taskId"]);
    assert_eq!(runs(&served).await, 2);
}

#[tokio::test(start_paused = true)]
async fn only_the_call_that_starts_the_work_asks() {
    let served = serve("tools.'Batches.bake'.confirm = 'Bake?'").await;
    let mut message = tool_call("bake", json!({ "seconds": 25 }));
    message["params"]["_meta"]["io.modelcontextprotocol/clientCapabilities"] = json!({ "elicitation": {} });
    let mut approved = message.clone();
    approved["params"]["requestState"] = ask(&served, &message).await["result"]["requestState"].take();
    approved["params"]["inputResponses"] =
        json!({ "approve": { "action": "accept", "content": { "approve": true } } });

    let id = poll_id(&ask(&served, &approved).await["result"]);
    assert_eq!(poll_id(&ask(&served, &message).await["result"]), id);
    assert_run(&poll(&served, 25, &id).await, 1);
    assert_eq!(ask(&served, &message).await["result"]["resultType"], "input_required");
}

#[tokio::test(start_paused = true)]
async fn a_poll_uses_neither_the_tools_rate_nor_the_share_of_long_work() {
    let served = serve("max_concurrent_calls = 4\ntools.'Batches.bake'.rate_limit = '2/h'").await;
    let id = poll_id(&bake(&served, 35).await);
    assert!(text(&bake(&served, 1).await).starts_with("busy: you have "));
    assert_code(&bake(&served, 1).await, "rate_limited");
    poll_id(&poll(&served, 35, &id).await);
    poll_id(&bake(&served, 35).await);
    assert_run(&poll(&served, 35, &id).await, 1);
}

#[tokio::test(start_paused = true)]
async fn a_client_with_tasks_gets_one_and_can_still_poll_or_cancel() {
    let served = serve("").await;
    let task = start(&served, "bake", json!({ "seconds": 5 })).await;
    let params = json!({ "name": "bake", "arguments": { "seconds": 5, "poll_id": task["taskId"] } });
    assert_run(&ask(&served, &with_tasks("tools/call", params)).await["result"], 1);

    let id = poll_id(&bake(&served, 100).await);
    ask(&served, &with_tasks("tasks/cancel", json!({ "taskId": id }))).await;
    let cancelled = poll(&served, 100, &id).await;
    assert_code(&cancelled, "task_cancelled");
    assert!(text(&cancelled).ends_with("stopped"), "{cancelled}");
}

#[tokio::test(start_paused = true)]
async fn a_dry_run_and_the_test_client_wait_to_the_end() {
    let served = serve("").await;
    let dry_run = call(&served, "bake", json!({ "seconds": 60, "dry_run": true })).await;
    assert_eq!(dry_run["structuredContent"]["result"], 1);
    let client = Client::load(&app(), served.folder.path().join("mcp.toml"), "test").await.unwrap();
    assert_eq!(client.call::<u64>("bake", json!({ "seconds": 60 })).await.unwrap(), 1);
    let refusal = client.call::<u64>("bake", json!({ "seconds": 1, "poll_id": "x" })).await.unwrap_err();
    assert!(refusal.to_string().starts_with("unknown_poll_id: "), "{refusal}");
}

#[tokio::test(start_paused = true)]
async fn waiting_calls_answer_when_a_shutdown_begins() {
    let served = serve("").await;
    let shut_down = async {
        sleep(Duration::from_secs(1)).await;
        served.deployment.try_shutdown().await
    };
    let (first, joined, drained) = tokio::join!(bake(&served, 5), bake(&served, 5), shut_down);
    assert_eq!((poll_id(&first), drained), (poll_id(&joined), Ok(())));
}

#[tokio::test]
async fn without_its_store_a_write_is_refused_and_a_read_is_waited_for() {
    let closed = std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
    let keys = format!("poll_after = '1ms'\nstore = 'redis://{closed}'\nsecret = '{}'", "x".repeat(32));
    let served = Served::new(&app(), &keys).await;
    assert_code(&served.call("bake", json!({ "seconds": 0 })).await, "unavailable");
    assert_run(&served.call("survey", json!({ "millis": 20 })).await, 20);
}

#[tokio::test]
async fn a_polled_write_has_one_ok_line() {
    let served = Served::new(&app(), "poll_after = '1ms'\nstore = 'memory'\naudit = 'audit.jsonl'").await;
    let id = poll_id(&served.call("bake", json!({ "seconds": 1 })).await);
    let polling = json!({ "seconds": 1, "poll_id": id });
    eventually(async || served.call("bake", polling.clone()).await["isError"] == false).await;
    served.deployment.shutdown().await;

    let log = std::fs::read_to_string(served.folder.path().join("audit.jsonl")).unwrap();
    let lines = log.lines().map(|line| line.parse::<Value>().unwrap());
    let (ok, polls): (Vec<_>, Vec<_>) = lines.partition(|line| line["outcome"] == "ok");
    assert!(matches!(&ok[..], [only] if only["arguments"] == json!({ "seconds": 1 })), "{log}");
    assert!(polls.iter().all(|line| line["outcome"] == "polled" && line["arguments"] == polling), "{log}");
    assert_eq!(polls.iter().filter(|line| line["code"] != "still_running").count(), 1, "{log}");
}

struct Votes;

#[mcp_api(include_in_mcp)]
impl Votes {
    #[mcp_tool(long_running)]
    fn tally(poll_id: u32) -> u32 {
        poll_id
    }
}

#[tokio::test]
async fn a_tools_own_poll_id_is_a_mistake_only_under_poll_after() {
    let app = App::new("t", "0").api(Votes);
    assert_run(&Served::new(&app, "store = 'memory'").await.call("tally", json!({ "poll_id": 7 })).await, 7);
    let folder = folder("[deployments.a]\napis = ['*']\nauth = 'none'\nstore = 'memory'\npoll_after = '45s'");
    let error = app.load(folder.path().join("mcp.toml"), "a").await.unwrap_err();
    assert!(error.to_string().contains("named `poll_id`, and `poll_after` adds one"), "{error}");
}

#[test]
fn the_commands_show_it_and_call_waits_to_the_end() {
    const CONFIG: &str = "[deployments.a]\napis = ['Jobs']\n";
    let (plain, polled) = (folder(CONFIG), folder(format!("{CONFIG}poll_after = '1ms'")));
    let printed = |arguments: &[&str]| run(polled.path(), arguments).stdout;
    assert!(printed(&["config", "show"]).contains("1ms"));
    assert!(printed(&["catalog", "--format=json"]).contains(r#""poll_after": "1ms""#));
    assert_eq!(printed(&["tools", "a"]).matches("[polled after 1ms]").count(), 2);
    assert_eq!(printed(&["tools", "a", "--format=json"]).matches(r#""poll_id""#).count(), 2);
    assert_eq!(printed(&["call", "a", "work", r#"{"steps":5}"#]).trim(), r#"{"result":1}"#);

    let diff = |from: &tempfile::TempDir, to: &tempfile::TempDir| {
        let contract = run(from.path(), &["contract", "export"]).stdout;
        std::fs::write(to.path().join("earlier.json"), &contract).unwrap();
        (contract, run(to.path(), &["contract", "diff", "earlier.json"]))
    };
    let (contract, turned_on) = diff(&plain, &polled);
    assert!(!contract.contains("poll_"), "{contract}");
    assert!(
        turned_on.code == 0 && turned_on.stdout.contains("`poll_after` changed from none to 1ms"),
        "{turned_on:?}"
    );
    let (_, turned_off) = diff(&polled, &plain);
    assert!(turned_off.stdout.contains("break: a/work/arguments.poll_id"), "{turned_off:?}");
}
