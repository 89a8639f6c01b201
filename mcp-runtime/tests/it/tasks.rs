//! Long work.

use mcp_runtime::Caller;
use serde_json::{Value, json};

use crate::support::{Served, eventually, message, text};
use crate::writes::{ask, ask_as, call, runs, serve};

pub(crate) fn with_tasks(method: &str, mut params: Value) -> Value {
    params["_meta"]["io.modelcontextprotocol/clientCapabilities"] =
        json!({ "extensions": { "io.modelcontextprotocol/tasks": {} } });
    message(method, params)
}

pub(crate) async fn start(served: &Served, tool: &str, arguments: Value) -> Value {
    let created =
        ask(served, &with_tasks("tools/call", json!({ "name": tool, "arguments": arguments }))).await;
    assert_eq!(created["result"]["resultType"], "task", "{created}");
    json!({ "taskId": created["result"]["taskId"] })
}

pub(crate) async fn get(served: &Served, task: &Value) -> Value {
    ask(served, &with_tasks("tasks/get", task.clone())).await["result"].take()
}

#[tokio::test]
async fn a_task_completes_for_its_caller_alone_and_expires() {
    let served = serve("idempotency = 'optional'\ntask_ttl = '1h'").await;
    let arguments = json!({ "steps": 100, "idempotency_key": "k" });
    let task = start(&served, "work", arguments.clone()).await;
    assert_eq!(start(&served, "work", arguments).await, task);
    for method in ["tasks/get", "tasks/cancel"] {
        assert_eq!(
            ask_as(&served, Caller::new("other"), &with_tasks(method, task.clone())).await["error"]["code"],
            -32602
        );
    }
    eventually(async || get(&served, &task).await["status"] == "completed").await;
    assert_eq!(get(&served, &task).await["result"]["structuredContent"], json!({ "result": 1 }));

    tokio::time::pause();
    tokio::time::advance(std::time::Duration::from_mins(61)).await;
    let error = ask(&served, &with_tasks("tasks/get", task)).await["error"].take();
    assert_eq!(error, json!({ "code": -32602, "message": "unknown task; it may have expired" }));
}

#[tokio::test]
async fn a_task_shows_its_progress_and_can_be_cancelled() {
    let served = serve("").await;
    let (write, read) =
        (start(&served, "work", json!({ "steps": 5000 })).await, start(&served, "ponder", json!({})).await);
    eventually(async || {
        get(&served, &write).await["statusMessage"]
            .as_str()
            .is_some_and(|line| line.ends_with(" of 5000: working"))
    })
    .await;
    for task in [write, read] {
        let update = json!({ "taskId": task["taskId"], "inputResponses": {} });
        for request in [with_tasks("tasks/update", update), with_tasks("tasks/cancel", task.clone())] {
            assert_eq!(ask(&served, &request).await["result"], json!({ "resultType": "complete" }));
        }
        eventually(async || get(&served, &task).await["status"] == "cancelled").await;
    }
    assert_eq!(runs(&served).await, 0);
}

#[tokio::test]
async fn a_task_is_signalled_at_its_timeout() {
    let served = serve("tools.'Jobs.work'.timeout = '10ms'").await;
    let task = start(&served, "work", json!({ "steps": 5000 })).await;
    eventually(async || get(&served, &task).await["result"]["isError"] == true).await;
    assert_eq!(text(&get(&served, &task).await["result"]), "stopped");
}

#[tokio::test]
async fn other_clients_wait_and_tasks_are_advertised_only_where_there_are_some() {
    let served = serve("").await;
    assert_eq!(text(&call(&served, "work", json!({ "steps": 2 })).await), r#"{"result":1}"#);
    let discover = message("server/discover", json!({}));
    assert!(ask(&served, &discover).await.to_string().contains("io.modelcontextprotocol/tasks"));
    assert!(!ask(&Served::fixture("").await, &discover).await.to_string().contains("tasks"));
}
