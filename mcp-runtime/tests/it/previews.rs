//! A confirmation that shows, and covers, the result of a dry run. Time is simulated.

use std::sync::atomic::{AtomicI64, Ordering::SeqCst};
use std::sync::{Arc, Mutex};

use mcp_runtime::testing::Client;
use mcp_runtime::{App, Caller, DryRun, mcp_api};
use serde_json::{Value, json};

use crate::support::{Served, folder, text, tool_call};
use crate::writes::ask;

#[derive(serde::Serialize, schemars::JsonSchema)]
struct Purged {
    count: i64,
    rack: String,
}

#[derive(Clone, Default)]
struct Archive {
    count: Arc<AtomicI64>,
    /// What each write has found approved.
    writes: Arc<Mutex<Vec<Option<Value>>>>,
}

#[mcp_api(include_in_mcp)]
impl Archive {
    #[mcp_tool(confirm = "Delete {preview.count} from {rack}?", preview)]
    fn purge(&self, rack: String, #[mcp(inject)] dry_run: DryRun) -> Result<Purged, String> {
        let count = self.count.load(SeqCst);
        if count < 0 {
            return Err("the rack is locked".to_owned());
        }
        if !dry_run.is_requested() {
            self.writes.lock().unwrap().push(dry_run.approved_preview());
        }
        Ok(Purged { count, rack })
    }
}

impl Archive {
    fn with(count: i64) -> (Self, App) {
        let archive = Self::default();
        archive.count.store(count, SeqCst);
        (archive.clone(), App::new("archive", "0").api(archive))
    }

    async fn serve(count: i64) -> (Self, Served) {
        let (archive, app) = Self::with(count);
        (archive, Served::new(&app, "auth = 'host'\nstore = 'memory'").await)
    }

    /// With a client that no person is at, and an approver.
    async fn with_approver(count: i64) -> (Self, Client, Client) {
        let (archive, app) = Self::with(count);
        let folder = folder(
            "[deployments.a]\napis = ['*']\nauth = 'host'\nstore = 'memory'\napprovals.scope = 'approve'",
        );
        let agent = Client::load(&app, folder.path().join("mcp.toml"), "a").await.unwrap();
        (archive, agent.clone(), agent.with_caller(Caller::new("ada").with_scopes(["approve"])))
    }

    fn writes(&self) -> Vec<Option<Value>> {
        self.writes.lock().unwrap().clone()
    }
}

/// With `asked`, it answers that question.
async fn purge(served: &Served, asked: Option<(&Value, bool)>) -> Value {
    let mut call = tool_call("purge", json!({ "rack": "A" }));
    call["params"]["_meta"]["io.modelcontextprotocol/clientCapabilities"] = json!({ "elicitation": {} });
    if let Some((asked, approve)) = asked {
        call["params"]["requestState"] = asked["requestState"].clone();
        call["params"]["inputResponses"] =
            json!({ "approve": { "action": "accept", "content": { "approve": approve } } });
    }
    ask(served, &call).await["result"].take()
}

fn question(asked: &Value) -> &Value {
    &asked["inputRequests"]["approve"]["params"]["message"]
}

/// The error's text, or `ran`.
async fn purge_by(agent: &Client) -> String {
    agent
        .call::<Value>("purge", json!({ "rack": "A" }))
        .await
        .map_or_else(|error| error.to_string(), |_| "ran".to_owned())
}

async fn decide(approver: &Client, approve: bool) -> Value {
    let [request] = &approver.waiting_approvals().await.unwrap()[..] else { panic!("not one request waits") };
    approver.decide_approval(request["id"].as_str().unwrap(), approve).await.unwrap();
    request.clone()
}

#[tokio::test]
async fn the_question_quotes_the_dry_run_and_the_write_can_read_it() {
    let (archive, served) = Archive::serve(3).await;
    let asked = purge(&served, None).await;
    assert_eq!((question(&asked), archive.writes().len()), (&json!(r#"Delete 3 from "A"?"#), 0));
    assert_eq!(purge(&served, Some((&asked, true))).await["structuredContent"]["count"], 3);
    assert_eq!(archive.writes(), [Some(json!({ "count": 3, "rack": "A" }))]);
}

#[tokio::test]
async fn a_changed_preview_is_asked_again() {
    let (archive, served) = Archive::serve(3).await;
    let asked = purge(&served, None).await;
    archive.count.store(300, SeqCst);
    let again = purge(&served, Some((&asked, true))).await;
    assert_eq!((question(&again), archive.writes().len()), (&json!(r#"Delete 300 from "A"?"#), 0));
    purge(&served, Some((&again, true))).await;
    // The first yes does not come into force when its preview returns.
    archive.count.store(3, SeqCst);
    purge(&served, Some((&asked, true))).await;
    assert_eq!(archive.writes().len(), 1);
}

#[tokio::test]
async fn two_changes_in_a_row_fail_the_call_and_name_the_property() {
    let (archive, served) = Archive::serve(3).await;
    let mut answer = purge(&served, None).await;
    for count in [4, 5] {
        archive.count.store(count, SeqCst);
        answer = purge(&served, Some((&answer, true))).await;
    }
    let told = text(&answer);
    assert!(told.starts_with("preview_changed: ") && told.contains("changing: `count`."), "{told}");
    assert!(archive.writes().is_empty());
}

#[tokio::test]
async fn a_failed_dry_run_asks_nobody() {
    let (_, served) = Archive::serve(-1).await;
    assert_eq!(text(&purge(&served, None).await), "the rack is locked");
}

#[tokio::test]
async fn a_no_outlasts_a_changed_preview() {
    let (archive, served) = Archive::serve(3).await;
    let asked = purge(&served, None).await;
    archive.count.store(4, SeqCst);
    for approve in [false, true] {
        assert!(text(&purge(&served, Some((&asked, approve))).await).starts_with("declined: "));
    }

    let (archive, agent, approver) = Archive::with_approver(3).await;
    purge_by(&agent).await;
    decide(&approver, false).await;
    archive.count.store(4, SeqCst);
    assert!(purge_by(&agent).await.starts_with("declined: "));
}

#[tokio::test(start_paused = true)]
async fn an_approver_sees_the_preview_and_is_asked_again_if_it_changes() {
    let (archive, agent, approver) = Archive::with_approver(3).await;
    purge_by(&agent).await;
    assert_eq!(decide(&approver, true).await["preview"], r#"{"count":3,"rack":"A"}"#);
    archive.count.store(4, SeqCst);
    assert!(purge_by(&agent).await.starts_with("approval_pending: nothing has run"));
    assert_eq!(decide(&approver, true).await["question"], r#"Delete 4 from "A"?"#);
    assert_eq!((&*purge_by(&agent).await, archive.writes().len()), ("ran", 1));
}

#[tokio::test(start_paused = true)]
async fn an_approver_is_not_asked_for_ever() {
    let (archive, agent, approver) = Archive::with_approver(3).await;
    let mut answer = purge_by(&agent).await;
    for count in [4, 5] {
        decide(&approver, true).await;
        archive.count.store(count, SeqCst);
        answer = purge_by(&agent).await;
    }
    assert!(answer.starts_with("preview_changed: "), "{answer}");
    assert!(purge_by(&agent).await.starts_with("approval_pending: nothing has run"));
}

#[tokio::test]
async fn a_question_about_a_property_that_the_result_lacks_stops_the_start() {
    let folder =
        folder("[deployments.a]\napis = ['*']\ntools.'Archive.purge'.confirm = 'Delete {preview.cuont}?'");
    let error =
        Client::load(&Archive::with(0).1, folder.path().join("mcp.toml"), "a").await.unwrap_err().to_string();
    assert!(error.contains("no property `cuont`") && error.contains("`count`"), "{error}");
}

#[tokio::test]
async fn a_preview_needs_no_second_permit() {
    let (_, app) = Archive::with(3);
    let served = Served::new(&app, "auth = 'host'\nstore = 'memory'\nmax_concurrent_calls = 1").await;
    assert_eq!(question(&purge(&served, None).await), r#"Delete 3 from "A"?"#);
}
