//! Replicas of one deployment, on a store that can fail at each step. Time is simulated.
//!
//! This file has the application and the replicas. `outages.rs` begins an outage at each step of a call in
//! turn, and `at_most_once.rs` generates whole histories.

mod at_most_once;
mod outages;

use std::net::{IpAddr, Ipv4Addr};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use serde_json::{Value, json};
use tempfile::TempDir;
use tokio::time::sleep;

use crate::call::{
    Answer, CapabilitySet, Credential, Decision, InputResponse, Pipeline, Questions, Reply, Request,
    Responses,
};
use crate::json::JsonText;
use crate::store::faulty::{self, Fault, Faulty};
use crate::{App, Ask, AskError, Caller, Deployment, mcp_api};

const INVOICES: u32 = 3;

/// What the methods have done, in order.
#[derive(Clone, Debug, PartialEq)]
enum Event {
    Started {
        batch: u32,
        run: usize,
    },
    /// `question` is the text that has let it through.
    Paid {
        batch: u32,
        run: usize,
        question: String,
    },
    Ended {
        run: usize,
    },
}

#[derive(Clone, Default)]
struct Bank(Arc<Mutex<Vec<Event>>>);

#[mcp_api(include_in_mcp)]
impl Bank {
    #[mcp_tool]
    async fn pay_each(
        &self,
        batch: u32,
        memo: Option<String>,
        #[mcp(inject)] ask: Ask,
    ) -> Result<(), AskError> {
        drop(memo);
        let run = self.begin(batch);
        let mut ended = Ok(());
        for invoice in 0..INVOICES {
            let question = format!("Pay invoice {invoice} of batch {batch}, in run {run}?");
            ended = ask.confirm("pay", &question).await;
            if ended.is_err() {
                break;
            }
            self.pay(batch, run, question).await;
        }
        self.note(Event::Ended { run });
        ended
    }

    #[mcp_tool(long_running)]
    async fn pay_slowly(
        &self,
        batch: u32,
        memo: Option<String>,
        #[mcp(inject)] ask: Ask,
    ) -> Result<(), AskError> {
        self.pay_each(batch, memo, ask).await
    }

    #[mcp_tool(confirm = "Wire batch {batch}?")]
    async fn wire(&self, batch: u32, memo: Option<String>) {
        drop(memo);
        let run = self.begin(batch);
        self.pay(batch, run, format!("Wire batch {batch}?")).await;
        self.note(Event::Ended { run });
    }

    #[mcp_tool(long_running)]
    async fn export(&self, batch: u32, size: usize) -> String {
        self.wire(batch, None).await;
        sleep(Duration::from_secs(3)).await;
        "x".repeat(size)
    }
}

impl Bank {
    fn note(&self, event: Event) {
        self.0.lock().unwrap().push(event);
    }

    fn events(&self) -> Vec<Event> {
        self.0.lock().unwrap().clone()
    }

    fn begin(&self, batch: u32) -> usize {
        let run = self.events().len();
        self.note(Event::Started { batch, run });
        run
    }

    async fn pay(&self, batch: u32, run: usize, question: String) {
        self.note(Event::Paid { batch, run, question });
        sleep(Duration::from_millis(300)).await;
    }

    fn payments(&self) -> usize {
        self.events().iter().filter(|event| matches!(event, Event::Paid { .. })).count()
    }
}

/// What all replicas have in common.
struct Cluster {
    bank: Bank,
    store: Arc<Faulty>,
    folder: TempDir,
}

struct Replica {
    deployment: Deployment,
    store: Arc<Faulty>,
}

impl Cluster {
    fn new(capacity: i64, keys: &str) -> Self {
        let cluster = Self {
            bank: Bank::default(),
            store: Faulty::new(capacity),
            folder: tempfile::tempdir().unwrap(),
        };
        cluster.configure(keys);
        cluster
    }

    fn configure(&self, keys: &str) {
        // The store is replaced before anything connects to it.
        let usual = "apis = ['*']\nauth = 'host'\nidempotency = 'optional'\nidempotency_ttl = '30d'\n\
            store = 'redis://127.0.0.1:1'\nsecret = 'a secret for tests, of more than 32 bytes'";
        std::fs::write(self.folder.path().join("mcp.toml"), format!("[deployments.bank]\n{usual}\n{keys}"))
            .unwrap();
    }

    async fn start(&self) -> Replica {
        let store = self.store.replica();
        faulty::NEXT.set(Some(store.clone()));
        let app = App::new("bank", "0").api(self.bank.clone());
        Replica {
            deployment: in_no_time(app.load(self.folder.path().join("mcp.toml"), "bank")).await.unwrap(),
            store,
        }
    }
}

/// Awaits work on another thread. Simulated time stands still while a blocking task runs.
async fn in_no_time<T>(work: impl Future<Output = T>) -> T {
    let (_until_done, done) = std::sync::mpsc::channel::<()>();
    tokio::task::spawn_blocking(move || done.recv().ok());
    work.await
}

impl Replica {
    fn pipeline(&self) -> Arc<Pipeline> {
        self.deployment.running.current().pipeline.clone()
    }

    async fn call(&self, mut request: Request) -> Answer {
        self.pipeline().call(&mut request).await
    }

    /// From here on it does nothing, and nothing of it reaches the store.
    async fn kill(&self) {
        self.store.fail_after(0, Fault::RequestLost);
        self.deployment.running.abandon().await.ok();
    }

    /// Decides each request that the approver finds waiting, and gives the questions of those that now hold.
    async fn decide(&self, approve: bool) -> Vec<String> {
        let pipeline = self.pipeline();
        let Some(approvals) = pipeline.approver_api() else { return Vec::new() };
        let approver = Caller::new("ada").with_scopes(["approve"]);
        let mut decided = Vec::new();
        for request in approvals.waiting(&approver).await.unwrap_or_default() {
            decided.extend(
                approvals
                    .decide(&approver, &request.id, Decision::from(approve))
                    .await
                    .map(|request| request.question),
            );
        }
        decided
    }
}

fn bot() -> Caller {
    Caller::new("bot")
}

/// A request of a current client, over HTTP.
fn request(tool: &str, arguments: &Value) -> Request {
    let mut request = Request::new(tool.to_owned(), JsonText::of(arguments).ok(), bot());
    request.credential = Credential::Http(Some(IpAddr::V4(Ipv4Addr::LOCALHOST)));
    request.extensions.insert(bot());
    request.url = Some("http://localhost/mcp".to_owned());
    request.abilities.polls = true;
    request
}

fn without_forms(mut request: Request) -> Request {
    request.abilities.forms = Err("it has no forms");
    request.abilities.inputs = CapabilitySet::default();
    request
}

fn yes_or_no(approve: bool) -> InputResponse {
    InputResponse::Accepted(crate::schema::object(json!({ "approve": approve })))
}

fn answering(request: Request, asked: &Questions, answer: InputResponse) -> Request {
    let answers = [(asked.requests[0].0.clone(), answer)].into();
    Request { responses: Some(Responses { state: Some(asked.state.clone()), answers }), ..request }
}

/// The answer in a word: an error's code, `ran`, `replayed`, `asked` or `task`.
fn gist(answer: &Answer) -> &str {
    match answer {
        Answer::Reply(Reply::Failed(failure)) | Answer::Replay(Reply::Failed(failure)) => {
            failure.code().unwrap()
        }
        Answer::Reply(_) => "ran",
        Answer::Replay(_) => "replayed",
        Answer::Ask(_) => "asked",
        Answer::Task(_) => "task",
        Answer::ForeignState => "foreign state",
        Answer::NotFound => "not found",
    }
}
