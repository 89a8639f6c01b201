//! Probes a running deployment as a client would, for the command `doctor`.
//!
//! Where the deployment uses OAuth, `sign_in.rs` first follows its metadata, and `assistants.rs` says who could sign in.
//! The probe then connects and gets
//! the lists once for each kind of revision, through `client.rs` and with the headers from `credentials.rs`.
//! With `--smoke`, `smoke.rs` tries what the lists hold. Each step ends as passed, skipped, or failed with a fix.
//!
//! It must never call a write, as the deployment may be in production.

mod assistants;
mod client;
mod credentials;
mod sign_in;
mod smoke;

use serde_json::{Value, json};

use self::client::{Diagnosis, ProbeClient, SESSION_REVISION, STATELESS_REVISION};
pub(crate) use self::credentials::Credentials;
use crate::text::{count, cut, visible};
use crate::transport::mcp::NO_REACH;

/// A list can hold any number of resources, and reading each would be a load on the server.
const MAX_SMOKE_READS: usize = 20;

/// What a deployment lists for this caller. Of its resources, this is the first page.
struct Lists {
    tools: Vec<Value>,
    resources: Vec<Value>,
    prompts: Vec<Value>,
}

pub(crate) enum StepResult {
    Passed(String),
    Skipped(String),
    Failed(Diagnosis),
}

/// The steps that were taken, in order, each with its name.
#[derive(Default)]
pub(crate) struct Steps(pub Vec<(String, StepResult)>);

/// It blocks while it waits for answers.
pub(crate) fn probe(url: &str, credentials: &Credentials, smoke: bool) -> Steps {
    let mut steps = Steps::default();
    let stranger = ProbeClient::new(url.to_owned(), STATELESS_REVISION, Credentials::default());
    if sign_in::follow(&stranger, &mut steps) == Some(true) && credentials.headers.is_empty() {
        let reason = "only a person can sign in; to try the tools too, put an agent's key in MCP_TOKEN";
        steps.add("tools", StepResult::Skipped(reason.to_owned()));
        return steps;
    }
    let mut first_connected = None;
    for revision in [STATELESS_REVISION, SESSION_REVISION] {
        let mut client = ProbeClient::new(url.to_owned(), revision, credentials.clone());
        if let Some(lists) = steps.connect(&mut client) {
            first_connected.get_or_insert((client, lists));
        } else if steps.cannot_get_further() {
            return steps;
        }
    }
    if smoke && let Some((client, lists)) = first_connected {
        steps.smoke(&client, &lists);
    }
    steps
}

impl Steps {
    fn cannot_get_further(&self) -> bool {
        matches!(self.0.last(), Some((_, StepResult::Failed(diagnosis))) if diagnosis.is_final)
    }

    /// Opens as a client of its revision does, and gets each list that the server declares.
    fn connect(&mut self, client: &mut ProbeClient) -> Option<Lists> {
        let opened = self.open(client)?;
        let declares = |capability: &str| opened["capabilities"][capability].is_object();
        let tools = self.list(client, "tools/list", "tools", "tool")?;
        let mut resources = Vec::new();
        let mut templates = Vec::new();
        let mut prompts = Vec::new();
        if declares("resources") {
            // A `list` method of the application's can fail, which says nothing of the other lists.
            resources = self.list(client, "resources/list", "resources", "resource").unwrap_or_default();
            templates = self.list(client, "resources/templates/list", "resourceTemplates", "template")?;
        }
        if declares("prompts") {
            prompts = self.list(client, "prompts/list", "prompts", "prompt")?;
        }
        if [&tools, &resources, &templates, &prompts].into_iter().all(Vec::is_empty) {
            let what = if declares("resources") || declares("prompts") {
                "no tools, resources or prompts"
            } else {
                "no tools"
            };
            // For a token, the server says which of its claims it has read, and what it expected there.
            let emptied = client.ask("tools/list", json!({})).unwrap_or_default();
            let fix = emptied["_meta"][NO_REACH].as_str().map_or_else(
                || {
                    "this caller lacks the scopes: give them to the key, the token, the host's `Caller` or `default_caller`"
                        .to_owned()
                },
                |cause| visible(&cut(cause, 4000)),
            );
            // The last of the lists is the step that has found this out.
            if let Some((_, outcome)) = self.0.last_mut() {
                *outcome = StepResult::Failed(Diagnosis::new(what, fix));
            }
            return None;
        }
        Some(Lists { tools, resources, prompts })
    }

    /// Gives what the server says of itself.
    fn open(&mut self, client: &mut ProbeClient) -> Option<Value> {
        if client.revision == STATELESS_REVISION {
            return self.step(client, "server/discover", json!({}), |found| {
                format!("revisions {}", cut(&found["supportedVersions"].to_string(), 200))
            });
        }
        let params = json!({ "protocolVersion": SESSION_REVISION, "capabilities": {}, "clientInfo": { "name": "doctor", "version": "1" } });
        let opened = self.step(client, "initialize", params, |found| {
            format!("server {}", cut(&found["serverInfo"].to_string(), 200))
        })?;
        opened["protocolVersion"].as_str().unwrap_or(SESSION_REVISION).clone_into(&mut client.revision);
        Some(opened)
    }

    /// Gives the first page of a list, which the result has under `key`.
    fn list(&mut self, client: &ProbeClient, method: &str, key: &str, noun: &str) -> Option<Vec<Value>> {
        let mut listed = self.step(client, method, json!({}), |found| {
            let more = if found["nextCursor"].is_string() { " on the first page" } else { "" };
            count(found[key].as_array().map_or(0, Vec::len), noun) + more
        })?;
        Some(listed[key].as_array_mut().map(std::mem::take).unwrap_or_default())
    }

    fn smoke(&mut self, client: &ProbeClient, lists: &Lists) {
        let label =
            |verb: &str, name: &Value| format!("{verb} {}", cut(name.as_str().unwrap_or_default(), 64));
        for tool in &lists.tools {
            self.0.push((label("call", &tool["name"]), smoke::call(client, tool)));
        }
        for resource in lists.resources.iter().take(MAX_SMOKE_READS) {
            self.0.push((label("read", &resource["uri"]), smoke::read(client, resource)));
        }
        if lists.resources.len() > MAX_SMOKE_READS {
            let reason = format!("only the first {MAX_SMOKE_READS} resources are read");
            self.0.push(("read the rest".to_owned(), StepResult::Skipped(reason)));
        }
        for prompt in &lists.prompts {
            self.0.push((label("prompt", &prompt["name"]), smoke::prompt(client, prompt)));
        }
    }

    /// Sends one request, and records what `describe` says of its result. Gives the result if it passed.
    fn step(
        &mut self,
        client: &ProbeClient,
        method: &str,
        params: Value,
        describe: impl Fn(&Value) -> String,
    ) -> Option<Value> {
        let name = format!("{method} ({})", cut(&client.revision, 20));
        self.record(&name, client.ask(method, params), describe)
    }

    /// Records a step that has fetched something, and gives that if it passed.
    fn record(
        &mut self,
        name: &str,
        fetched: Result<Value, Diagnosis>,
        describe: impl Fn(&Value) -> String,
    ) -> Option<Value> {
        let (outcome, result) = match fetched {
            Ok(result) => (StepResult::Passed(describe(&result)), Some(result)),
            Err(diagnosis) => (StepResult::Failed(diagnosis), None),
        };
        self.add(name, outcome);
        result
    }

    fn add(&mut self, name: &str, outcome: StepResult) {
        self.0.push((name.to_owned(), outcome));
    }
}
