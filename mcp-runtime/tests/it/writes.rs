//! Idempotency keys, dry runs and confirmation.

use mcp_runtime::Caller;
use serde_json::{Value, json};

use crate::process::{Running, run};
use crate::support::{Served, after_the_notice, eventually, folder, post, text, tool_call};

pub(crate) async fn serve(keys: &str) -> Served {
    Served::new(
        &fixture::app(),
        &format!("apis = ['Notes', 'Jobs']\nauth = 'host'\nstore = 'memory'\n{keys}"),
    )
    .await
}

/// The whole JSON-RPC answer.
pub(crate) async fn ask_as(served: &Served, caller: Caller, message: &Value) -> Value {
    let mut request = post(message, &[]);
    request.extensions_mut().insert(caller);
    served.send(request).await.json()
}

pub(crate) async fn ask(served: &Served, message: &Value) -> Value {
    ask_as(served, Caller::new("bot"), message).await
}

pub(crate) async fn call(served: &Served, tool: &str, arguments: Value) -> Value {
    ask(served, &tool_call(tool, arguments)).await["result"].take()
}

pub(crate) async fn runs(served: &Served) -> Value {
    call(served, "runs", json!({})).await["structuredContent"]["result"].take()
}

pub(crate) fn is_replay(result: &Value) -> bool {
    result["_meta"]["mcp-runtime/replayed"] == true
}

#[tokio::test]
async fn a_keyed_write_runs_once() {
    let served = serve("idempotency = 'optional'").await;
    let add = || call(&served, "add", json!({ "text": "a", "delay_ms": 50, "idempotency_key": "k" }));
    let results = <[Value; 3]>::from(tokio::join!(add(), add(), add()));
    assert!(results.iter().all(|result| text(result) == r#"{"result":1}"#));
    assert_eq!(results.iter().filter(|result| is_replay(result)).count(), 2);
    assert!(is_replay(
        &call(&served, "create", json!({ "idempotencyKey": "k", "delay_ms": "50", "text": "a" })).await
    ));
    assert!(
        text(&call(&served, "add", json!({ "text": "b", "idempotency_key": "k" })).await)
            .starts_with("idempotency_key_reused: ")
    );
    assert_eq!(text(&call(&served, "list", json!({})).await), r#"{"result":["a"]}"#);
}

#[tokio::test]
async fn a_key_belongs_to_one_caller_and_tool_and_ends() {
    let served = serve("idempotency = 'required'\nidempotency_ttl = '1h'").await;
    let add = tool_call("add", json!({ "text": "a", "idempotency_key": "k" }));
    for caller in [Caller::new("bot"), Caller::new("other"), Caller::new("bot").with_tenant("t")] {
        assert!(!is_replay(&ask_as(&served, caller, &add).await["result"]));
    }
    assert_eq!(
        text(&call(&served, "work", json!({ "steps": 0, "idempotency_key": "k" })).await),
        r#"{"result":1}"#
    );
    for (minutes, replayed) in [(59, true), (2, false)] {
        tokio::time::pause();
        tokio::time::advance(std::time::Duration::from_mins(minutes)).await;
        tokio::time::resume();
        assert_eq!(is_replay(&ask(&served, &add).await["result"]), replayed);
    }
    for (tool, arguments) in [("add", json!({ "text": "a" })), ("erase", json!({ "what": "a" }))] {
        assert!(text(&call(&served, tool, arguments).await).contains("idempotency_key: missing"));
    }
}

#[tokio::test(start_paused = true)]
async fn a_retry_learns_the_outcome_of_a_write_that_timed_out() {
    let served = serve("idempotency = 'optional'\ntools.'Notes.add'.timeout = '20ms'").await;
    let add =
        async || call(&served, "add", json!({ "text": "a", "delay_ms": 1000, "idempotency_key": "k" })).await;
    assert!(text(&add().await).ends_with("with the same key to learn the outcome"));
    assert!(text(&add().await).starts_with("in_progress: "));
    eventually(async || text(&add().await) == r#"{"result":1}"#).await;
}

#[tokio::test]
async fn a_refusal_or_a_preview_does_not_use_the_key() {
    let served = serve("idempotency = 'required'\nconfirm = 'client'").await;
    assert!(
        text(&call(&served, "add", json!({ "text": "a", "dry_run": true, "idempotency_key": "k" })).await)
            .contains("no preview")
    );
    assert_eq!(
        text(&call(&served, "add", json!({ "text": "b", "idempotency_key": "k" })).await),
        r#"{"result":1}"#
    );
    for arguments in [
        json!({ "what": "a", "dry_run": true }),
        json!({ "what": "a", "dry_run": true, "idempotency_key": "k" }),
    ] {
        assert_eq!(after_the_notice(&text(&call(&served, "erase", arguments).await)), "a in 1");
    }
    assert!(!is_replay(&call(&served, "erase", json!({ "what": "b", "idempotency_key": "k" })).await));
    assert_eq!(runs(&served).await, 1);
}

fn erase(arguments: &Value, state: &Value, action: &str) -> Value {
    let mut message = tool_call("erase", arguments.clone());
    let params = &mut message["params"];
    params["_meta"]["io.modelcontextprotocol/clientCapabilities"] = json!({ "elicitation": {} });
    if !state.is_null() {
        params["requestState"] = state.clone();
    }
    if !action.is_empty() {
        params["inputResponses"] = json!({ "approve": { "action": action, "content": { "approve": true } } });
    }
    message
}

#[tokio::test]
async fn an_approval_is_for_one_call_by_one_caller_once() {
    let (served, sent) = (serve("").await, json!({ "what": "a\n\u{202e}\"b" }));
    // An answer that no question led to.
    let asked = ask(&served, &erase(&sent, &Value::Null, "accept")).await["result"].take();
    assert_eq!(
        asked["inputRequests"]["approve"]["params"]["message"],
        r#"Erase "a\n\u{202e}\"b" in {zone} 1?"#
    );
    let state = &asked["requestState"];
    for (caller, message) in [
        (Caller::new("other"), erase(&sent, state, "accept")),
        (Caller::new("bot"), erase(&json!({ "what": "all" }), state, "accept")),
        (Caller::new("bot"), erase(&sent, &json!(format!("{}A", state.as_str().unwrap())), "accept")),
    ] {
        assert_eq!(ask_as(&served, caller, &message).await["error"]["code"], -32602);
    }
    assert_eq!(ask(&served, &erase(&sent, state, "")).await["result"]["resultType"], "input_required");
    assert!(text(&ask(&served, &erase(&sent, state, "decline")).await["result"]).starts_with("declined: "));
    assert!(text(&ask(&served, &erase(&sent, state, "accept")).await["result"]).starts_with("declined: "));
    assert_eq!(runs(&served).await, 0);

    let state = &ask(&served, &erase(&sent, &Value::Null, "")).await["result"]["requestState"];
    assert_eq!(ask(&served, &erase(&sent, state, "accept")).await["result"]["isError"], false);
    assert!(is_replay(&ask(&served, &erase(&sent, state, "accept")).await["result"]));
    assert_eq!(runs(&served).await, 1);
}

#[tokio::test]
async fn only_a_form_that_says_yes_approves() {
    let (served, sent) = (serve("").await, json!({ "what": "a" }));
    let asked = ask(&served, &erase(&sent, &Value::Null, "")).await["result"].take();
    let form = &asked["inputRequests"]["approve"]["params"]["requestedSchema"];
    assert_eq!(
        (&form["required"], &form["properties"]["approve"]["type"]),
        (&json!(["approve"]), &json!("boolean"))
    );
    for (answer, expected) in [
        (json!({ "action": "accept" }), "confirmation_required: "),
        (json!({ "action": "accept", "content": {} }), "confirmation_required: "),
        (json!({ "action": "cancel" }), "confirmation_required: "),
        (json!({ "action": "accept", "content": { "approve": false } }), "declined: "),
    ] {
        let mut message = erase(&sent, &asked["requestState"], "");
        message["params"]["inputResponses"] = json!({ "approve": answer });
        assert!(text(&ask(&served, &message).await["result"]).starts_with(expected), "{answer}");
    }
    assert_eq!(runs(&served).await, 0);
}

#[tokio::test]
async fn an_approval_ends_with_the_memory_that_knows_of_its_use() {
    let (keys, sent) = (format!("secret = '{}'", "x".repeat(32)), json!({ "what": "é\u{feff}\u{e0041}" }));
    let asked = &ask(&serve(&keys).await, &erase(&sent, &Value::Null, "")).await["result"];
    assert!(
        asked["inputRequests"]["approve"]["params"]["message"]
            .as_str()
            .unwrap()
            .contains(r#""é\u{feff}\u{e0041}""#)
    );
    let restarted = serve(&keys).await;
    for arguments in [sent, json!({ "what": "a", "dry_run": true })] {
        assert_eq!(
            ask(&restarted, &erase(&arguments, &asked["requestState"], "accept")).await["error"]["code"],
            -32602
        );
    }
}

#[tokio::test]
async fn a_replay_does_not_ask_again_and_asking_is_not_a_second_call() {
    let served = serve("idempotency = 'optional'\ntools.'Jobs.erase'.rate_limit = '2/h'").await;
    let sent = json!({ "what": "a", "idempotency_key": "k" });
    let state = &ask(&served, &erase(&sent, &Value::Null, "")).await["result"]["requestState"];
    assert_eq!(text(&ask(&served, &erase(&sent, state, "accept")).await["result"]), "a in 1");
    assert!(is_replay(&call(&served, "erase", sent).await));
}

#[tokio::test]
async fn a_client_that_cannot_be_asked_is_told_why() {
    let served = serve("tools.'Notes.add'.confirm = 'Add {text}?'").await;
    assert!(
        text(&call(&served, "add", json!({ "text": "a" })).await).contains("no `elicitation` capability")
    );
    let older = json!({ "jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": { "name": "erase", "arguments": { "what": "a" } } });
    assert!(text(&ask(&served, &older).await["result"]).contains("Tell the user"));
    assert_eq!(
        after_the_notice(&text(&call(&served, "erase", json!({ "what": "a", "dry_run": true })).await)),
        "a in 1"
    );
    assert_eq!(runs(&served).await, 0);
}

#[test]
fn an_older_client_is_asked_on_stdio_and_the_command_line_takes_yes() {
    let folder = folder("[deployments.a]\napis = ['Jobs']");
    let mut server = Running::new(folder.path(), &["stdio", "a"]);
    server.initialise(&json!({ "elicitation": {} }));
    for (action, expected) in
        [("cancel", "confirmation_required: "), ("decline", "declined: "), ("accept", "a in 1")]
    {
        let params = json!({ "name": "erase", "arguments": { "what": "a" } });
        let question =
            server.ask(&json!({ "jsonrpc": "2.0", "id": action, "method": "tools/call", "params": params }));
        assert_eq!(question["method"], "elicitation/create");
        let answer =
            server.ask(&json!({ "jsonrpc": "2.0", "id": question["id"], "result": { "action": action, "content": { "approve": true } } }));
        assert!(text(&answer["result"]).starts_with(expected), "{answer}");
    }
    let args = ["call", "a", "erase", r#"{"what":"a"}"#, "--yes"];
    assert!(run(folder.path(), &args[..4]).stderr.contains("`--yes`"));
    assert_eq!(run(folder.path(), &args).stdout, "a in 1\n");
}

#[test]
fn mistakes_about_state_stop_the_start() {
    let config = "[deployments.a]\napis = ['Jobs']\nlisten = '0.0.0.0:1'\nauth = 'none'
        [deployments.b]\napis = ['Probe']\nstore = 'redis://127.0.0.1:1'
        tools.'Probe.echo'.confirm = '{password}'\ntools.'Probe.divide'.confirm = '{c}'";
    let mistakes = run(folder(config).path(), &["check"]).stderr;
    for expected in
        ["but names no store", "need a shared `secret`", "`password` is sensitive", "no argument `c`"]
    {
        assert!(mistakes.contains(expected), "{mistakes}");
    }
}

#[tokio::test]
async fn without_its_store_a_deployment_refuses_keyed_writes_and_goes_on() {
    let closed = std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
    let keys = format!(
        "idempotency = 'optional'\nrate_limit = '3/h'\nstore = 'redis://{closed}'\nsecret = '{}'",
        "x".repeat(32)
    );
    let served = Served::fixture(&keys).await;
    assert!(
        served
            .failure("add", json!({ "text": "a", "idempotency_key": "k" }))
            .await
            .starts_with("unavailable: ")
    );
    served.data("add", json!({ "text": "b" })).await;
    assert_eq!(served.data("list", json!({})).await, json!({ "result": ["b"] }));
    assert!(served.failure("list", json!({})).await.starts_with("rate_limited: "));
}

struct Payments;

#[mcp_runtime::mcp_api(include_in_mcp = true)]
impl Payments {
    #[mcp_tool]
    fn charge(#[mcp(inject)] key: &mcp_runtime::IdempotencyKey) -> [Option<String>; 2] {
        [key.get(), key.namespaced()].map(|key| key.map(str::to_owned))
    }
}

#[tokio::test]
async fn two_callers_with_one_key_pass_on_two_keys() {
    let folder = crate::support::folder("[deployments.a]\napis = ['*']\nidempotency = 'optional'");
    let app = mcp_runtime::App::new("test", "0").api(Payments);
    let charge = async |subject| {
        let client =
            mcp_runtime::testing::Client::load(&app, folder.path().join("mcp.toml"), "a").await.unwrap();
        let caller = client.with_caller(mcp_runtime::Caller::new(subject));
        caller.call::<[String; 2]>("charge", json!({ "idempotency_key": "1" })).await.unwrap()
    };
    let [ann, bob] = [charge("ann").await, charge("bob").await];
    assert_eq!([&ann[0], &bob[0]], ["1", "1"]);
    assert_ne!(ann[1], bob[1]);
    assert_eq!(charge("ann").await, ann);
}
