//! The client that tests call. Its methods for resources and prompts are in `resources_and_prompts.rs`.

use std::collections::VecDeque;
use std::path::Path;
use std::sync::Arc;

use http::{Extensions, HeaderMap, HeaderName};
use parking_lot::Mutex;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::{CallError, reply};
use crate::api::BoxFuture;
use crate::api::caller::Caller;
use crate::api::content::Content;
use crate::app::App;
use crate::app::error::LoadError;
use crate::call::{
    Answer, ApproverError, ClientLink, Decision, Failure, InputRequest, InputResponse, Reply, Request,
    Target, scripted_response,
};
use crate::config::store::StoreConfig;
use crate::json::JsonText;
use crate::running::{Generation, Plan, Purpose, RunningDeployment, StartError};
use crate::schema::added::DRY_RUN_NOTICE;
use crate::schema::hidden::HiddenNames;
use crate::schema::object;
use crate::transport::approvals;

/// One deployment, and who calls it: at first, its `default_caller`.
///
/// It opens no port and writes no audit log, its store is memory, and it needs no variable that
/// the tested code does not read. Clones, and the clients made from it, share the deployment.
///
/// ```
/// # struct Greeter;
/// # #[mcp_runtime::mcp_api(include_in_mcp)]
/// # impl Greeter {
/// #     #[mcp_tool(read_only)]
/// #     fn greet(name: &str) -> String { format!("Hello, {name}!") }
/// # }
/// # #[tokio::main] async fn main() -> Result<(), mcp_runtime::BoxError> {
/// use mcp_runtime::{App, testing::Client};
/// use serde_json::json;
///
/// let client = Client::new(&App::new("hello", "1.0.0").api(Greeter)).await?;
/// assert_eq!(client.call::<String>("greet", json!({ "name": "Ann" })).await?, "Hello, Ann!");
/// # Ok(()) }
/// ```
#[derive(Clone)]
#[must_use]
pub struct Client {
    deployment: Arc<RunningDeployment>,
    caller: Caller,
    headers: HeaderMap,
    extensions: Extensions,
    script: Arc<Mutex<Script>>,
}

/// The person behind a client: the answers that are left to give, and the questions so far.
#[derive(Default)]
struct Script {
    /// For the confirmations whose key has no answer of its own.
    answers: VecDeque<bool>,
    keyed: Vec<(String, Value)>,
    questions: Vec<String>,
}

impl Script {
    fn answer(&mut self, key: &str, question: &InputRequest) -> Option<InputResponse> {
        self.questions.push(question.text().to_owned());
        let answer = match self.keyed.iter().position(|(own, _)| own == key) {
            Some(index) => self.keyed.remove(index).1,
            None if question.is_confirmation() => self.answers.pop_front()?.into(),
            None => return None,
        };
        Some(scripted_response(question, answer))
    }
}

impl ClientLink for Mutex<Script> {
    fn ask<'a>(
        &'a self,
        key: &'a str,
        question: &'a InputRequest,
    ) -> BoxFuture<'a, Result<InputResponse, Failure>> {
        let answer = self.lock().answer(key, question);
        Box::pin(std::future::ready(Ok(answer.unwrap_or_else(InputResponse::none_came))))
    }
}

impl Client {
    /// Every included API, as when there is no config file.
    pub async fn new(app: &App) -> Result<Self, LoadError> {
        Self::start(app, None, "default", Value::Null).await
    }

    /// The deployment `name` of a config file.
    pub async fn load(app: &App, config: impl AsRef<Path>, name: &str) -> Result<Self, LoadError> {
        Self::start(app, Some(config.as_ref()), name, Value::Null).await
    }

    /// As [`load`](Self::load), with the members of this JSON object in place of those `settings`.
    ///
    /// ```
    /// # use mcp_runtime::{App, mcp_api, testing::Client};
    /// # use serde_json::json;
    /// # struct Reports { region: String }
    /// # #[mcp_api(include_in_mcp)] impl Reports { #[mcp_tool] fn region(&self) -> &str { &self.region } }
    /// # #[tokio::main] async fn main() -> Result<(), mcp_runtime::BoxError> {
    /// # let app = App::new("reports", "1.0.0")
    /// #     .api_with(async |deployment| Ok(Reports { region: deployment.settings().get("region")? }));
    /// # let folder = tempfile::tempdir()?;
    /// # let config = folder.path().join("mcp.toml");
    /// std::fs::write(&config, "deployments.europe = { apis = ['Reports'], settings.region = 'eu' }")?;
    ///
    /// // The tool `region` returns that setting.
    /// let client = Client::load_with(&app, &config, "europe", json!({ "region": "test" })).await?;
    /// assert_eq!(client.call::<String>("region", json!({})).await?, "test");
    /// # Ok(()) }
    /// ```
    pub async fn load_with(
        app: &App,
        config: impl AsRef<Path>,
        name: &str,
        settings: Value,
    ) -> Result<Self, LoadError> {
        if !settings.is_object() {
            let reason = "the settings must be a JSON object".to_owned();
            return Err(LoadError(StartError::Failed { deployment: name.to_owned(), reason }));
        }
        Self::start(app, Some(config.as_ref()), name, settings).await
    }

    async fn start(app: &App, file: Option<&Path>, name: &str, settings: Value) -> Result<Self, LoadError> {
        // The deployment is taken as if only to be read, so that no variable has to be set.
        let mut table = Plan::new(&app.inner, file).take_one(name, Purpose::Reading)?;
        let config = &mut table.config;
        config.settings.values.extend(object(settings));
        config.audit = None;
        config.writes.store = StoreConfig::Memory;
        let caller = config.default_caller.clone();
        let deployment = app.inner.start(table, Purpose::Test, false).await.map_err(LoadError)?;
        Ok(Self {
            deployment,
            caller,
            headers: HeaderMap::new(),
            extensions: Extensions::new(),
            script: Arc::default(),
        })
    }

    /// A client that calls as this caller.
    pub fn with_caller(&self, caller: Caller) -> Self {
        Self { caller, ..self.clone() }
    }

    /// A client whose calls have this header.
    ///
    /// ```
    /// # use mcp_runtime::{App, mcp_api, testing::Client};
    /// # use serde_json::json;
    /// # #[derive(Clone)] struct Region(&'static str);
    /// # struct Locale(String);
    /// # #[mcp_api(include_in_mcp)] impl Locale { #[mcp_tool] fn locale(&self) -> &str { &self.0 } }
    /// # #[tokio::main] async fn main() -> Result<(), mcp_runtime::BoxError> {
    /// let app = App::new("shop", "1.0.0").api_per_call(async |call| {
    ///     let language = call.headers().get("accept-language").and_then(|value| value.to_str().ok());
    ///     let Region(region) = call.extensions().get::<Region>().ok_or("the request has no region")?;
    ///     Ok(Locale(format!("{}-{region}", language.unwrap_or("en"))))
    /// });
    /// let client = Client::new(&app).await?;
    /// let client = client.with_header("accept-language", "fr").with_extension(Region("CA"));
    /// assert_eq!(client.call::<String>("locale", json!({})).await?, "fr-CA");
    /// # Ok(()) }
    /// ```
    ///
    /// # Panics
    ///
    /// If HTTP does not allow this name or value.
    #[track_caller]
    pub fn with_header(&self, name: &str, value: &str) -> Self {
        let (Ok(name), Ok(value)) = (name.parse::<HeaderName>(), value.parse()) else {
            panic!("the header {name:?} is not valid");
        };
        let mut client = self.clone();
        client.headers.insert(name, value);
        client
    }

    /// A client whose calls have this value, as from a host's middleware.
    pub fn with_extension(&self, value: impl Clone + Send + Sync + 'static) -> Self {
        let mut client = self.clone();
        client.extensions.insert(value);
        client
    }

    /// A client whose person approves or declines in this order. A question beyond these gets no answer.
    ///
    /// ```
    /// # use mcp_runtime::{App, mcp_api, mcp_tool, testing::Client};
    /// # use serde_json::json;
    /// #[mcp_tool(confirm = "Ship order {id}?")]
    /// fn ship(id: u32) {}
    /// # #[mcp_api(include_in_mcp, functions(ship))] struct Orders;
    ///
    /// # #[tokio::main] async fn main() -> Result<(), mcp_runtime::BoxError> {
    /// # let app = App::new("shop", "1.0.0").api(Orders);
    /// let client = Client::new(&app).await?.with_answers([true, false]);
    /// client.call::<()>("ship", json!({ "id": 7 })).await?;
    /// let refused = client.call::<()>("ship", json!({ "id": 8 })).await.unwrap_err();
    /// assert_eq!(refused.code(), Some("declined"));
    /// assert_eq!(client.questions(), ["Ship order 7?", "Ship order 8?"]);
    /// # Ok(()) }
    /// ```
    pub fn with_answers(&self, answers: impl IntoIterator<Item = bool>) -> Self {
        let script = Script {
            answers: answers.into_iter().collect(),
            keyed: self.script.lock().keyed.clone(),
            questions: Vec::new(),
        };
        Self { script: Arc::new(Mutex::new(script)), ..self.clone() }
    }

    /// A client whose person also gives this answer, once, to the question that an [`Ask`](crate::Ask)
    /// puts with this key. `true` approves and `false` declines. A form takes an object, and a request
    /// its result.
    ///
    /// ```
    /// # use mcp_runtime::{App, Ask, AskError, mcp_api, mcp_tool, testing::Client};
    /// # use serde_json::json;
    /// # #[derive(serde::Deserialize, schemars::JsonSchema)] struct Payout { account: String }
    /// #[mcp_tool]
    /// async fn refund(#[mcp(inject)] ask: Ask) -> Result<String, AskError> {
    ///     Ok(ask.form::<Payout>("where", "To which account?").await?.account)
    /// }
    /// # #[mcp_api(include_in_mcp, functions(refund))] struct Shop;
    ///
    /// # #[tokio::main] async fn main() -> Result<(), mcp_runtime::BoxError> {
    /// # let app = App::new("shop", "1.0.0").api(Shop);
    /// let client = Client::new(&app).await?.with_answer("where", json!({ "account": "A-1" }));
    /// assert_eq!(client.call::<String>("refund", json!({})).await?, "A-1");
    /// # Ok(()) }
    /// ```
    pub fn with_answer(&self, key: impl Into<String>, answer: impl Into<Value>) -> Self {
        let answers = self.script.lock().answers.clone();
        let client = self.with_answers(answers);
        client.script.lock().keyed.push((key.into(), answer.into()));
        client
    }

    /// What the person has been asked. Of a request that is no form, it has the method.
    pub fn questions(&self) -> Vec<String> {
        self.script.lock().questions.clone()
    }

    /// The calls that wait for an approval, oldest first, as this caller sees them as an approver.
    ///
    /// Each is the JSON object that `GET {path}/approvals` lists, with its `id` and its `question`.
    /// [`decide_approval`](Self::decide_approval) has an example.
    pub async fn waiting_approvals(&self) -> Result<Vec<Value>, CallError> {
        let generation = self.deployment.current();
        let approvals = generation.pipeline.approver_api().ok_or_else(no_approvals)?;
        let requests = approvals.waiting(&self.approver()).await.map_err(refused_as_approver)?;
        Ok(requests.iter().map(approvals::json::describe).collect())
    }

    /// The latest 20 decisions that this caller sees as an approver, newest first. Each has its `status`, and one
    /// that was used has its `outcome`.
    pub async fn past_approvals(&self) -> Result<Vec<Value>, CallError> {
        let generation = self.deployment.current();
        let approvals = generation.pipeline.approver_api().ok_or_else(no_approvals)?;
        let past = approvals.past(&self.approver(), None).await.map_err(refused_as_approver)?;
        Ok(past.requests.iter().map(approvals::json::describe).collect())
    }

    /// Approves or declines the waiting call with this id, as this caller.
    ///
    /// ```
    /// # use mcp_runtime::{App, Caller, mcp_api, testing::Client};
    /// # use serde_json::json;
    /// # struct Orders;
    /// # #[mcp_api(include_in_mcp)] impl Orders { #[mcp_tool(confirm = "Ship the order?")] fn ship() {} }
    /// # #[tokio::main] async fn main() -> Result<(), mcp_runtime::BoxError> {
    /// # let app = App::new("shop", "1.0.0").api(Orders);
    /// # let folder = tempfile::tempdir()?;
    /// # let config = folder.path().join("mcp.toml");
    /// # let shop = "apis = ['*']\nauth = 'host'\nstore = 'memory'\napprovals.scope = 'approve'";
    /// # std::fs::write(&config, format!("[deployments.shop]\n{shop}"))?;
    /// // The deployment has `approvals.scope = "approve"`, and the tool `ship` has a `confirm`.
    /// let agent = Client::load(&app, &config, "shop").await?;
    /// let pending = agent.call::<()>("ship", json!({})).await.unwrap_err();
    /// assert_eq!(pending.code(), Some("approval_pending"));
    ///
    /// let ada = agent.with_caller(Caller::new("ada").with_scopes(["approve"]));
    /// let waiting = ada.waiting_approvals().await?;
    /// ada.decide_approval(waiting[0]["id"].as_str().unwrap(), true).await?;
    ///
    /// agent.call::<()>("ship", json!({})).await?;
    /// assert_eq!(ada.past_approvals().await?[0]["outcome"], "succeeded");
    /// # Ok(()) }
    /// ```
    pub async fn decide_approval(&self, id: &str, approve: bool) -> Result<(), CallError> {
        self.decide(id, approve.into()).await
    }

    /// Fills in the form that waits on the page under this id, as this caller. As for
    /// [`with_answer`](Self::with_answer), `false` declines.
    ///
    /// ```
    /// # use mcp_runtime::{App, Ask, AskError, Caller, mcp_api, mcp_tool, testing::Client};
    /// # use serde_json::json;
    /// # #[derive(serde::Deserialize, schemars::JsonSchema)] struct Payout { account: String }
    /// # #[mcp_tool]
    /// # async fn refund(#[mcp(inject)] ask: Ask) -> Result<String, AskError> {
    /// #     Ok(ask.form::<Payout>("where", "To which account?").await?.account)
    /// # }
    /// # #[mcp_api(include_in_mcp, functions(refund))] struct Shop;
    /// # #[tokio::main] async fn main() -> Result<(), mcp_runtime::BoxError> {
    /// # let folder = tempfile::tempdir()?;
    /// # let config = folder.path().join("mcp.toml");
    /// # let shop = "apis = ['*']\nauth = 'host'\nstore = 'memory'\napprovals.scope = 'approve'";
    /// # std::fs::write(&config, format!("[deployments.shop]\n{shop}"))?;
    /// # let agent = Client::load(&App::new("shop", "1.0.0").api(Shop), &config, "shop").await?;
    /// // The tool `refund` asks for an account, and returns it.
    /// let pending = agent.call::<String>("refund", json!({})).await.unwrap_err();
    /// assert_eq!(pending.code(), Some("approval_pending"));
    ///
    /// let ada = agent.with_caller(Caller::new("ada").with_scopes(["approve"]));
    /// let waiting = ada.waiting_approvals().await?;
    /// ada.answer_approval(waiting[0]["id"].as_str().unwrap(), json!({ "account": "A-1" })).await?;
    /// assert_eq!(agent.call::<String>("refund", json!({})).await?, "A-1");
    /// # Ok(()) }
    /// ```
    pub async fn answer_approval(&self, id: &str, answer: impl Into<Value>) -> Result<(), CallError> {
        match answer.into() {
            Value::Bool(approve) => self.decide(id, approve.into()).await,
            Value::Object(fields) => self.decide(id, Decision::Approve(fields)).await,
            other => Err(CallError::Mismatch(format!("a form's answer is an object, and not {other}"))),
        }
    }

    async fn decide(&self, id: &str, decision: Decision) -> Result<(), CallError> {
        let generation = self.deployment.current();
        let approvals = generation.pipeline.approver_api().ok_or_else(no_approvals)?;
        approvals.decide(&self.approver(), id, decision).await.map(drop).map_err(refused_as_approver)
    }

    /// Under `auth.sign_in`, it is the caller's person, on the page.
    fn approver(&self) -> Caller {
        let has_sign_in = self.generation().config().access.auth.sign_in().is_some();
        if has_sign_in { self.caller.clone().into_person() } else { self.caller.clone() }
    }

    /// The names of the tools that this caller is shown.
    pub fn tool_names(&self) -> Vec<String> {
        let generation = self.deployment.current();
        generation
            .pipeline
            .table
            .tool_list(&self.caller)
            .into_iter()
            .map(|(name, _)| name.to_owned())
            .collect()
    }

    /// The tool's data, as the type that its method returns; with `outputs`, an object of the named parts.
    ///
    /// A tool that returns no data gives `()`.
    pub async fn call<T: DeserializeOwned>(
        &self,
        tool: &str,
        arguments: impl Serialize,
    ) -> Result<T, CallError> {
        let mismatch = |error| CallError::not_of_type::<T>(&error);
        let (tool, Reply::Data { json, .. }) = self.reply(tool, arguments).await? else {
            return T::deserialize(Value::Null).map_err(mismatch);
        };
        let json = HiddenNames::new([DRY_RUN_NOTICE]).remove_from(json, false);
        let generation = self.deployment.current();
        let operation =
            generation.pipeline.table.find_tool(&tool, &self.caller).ok_or(CallError::UnknownTool)?;
        reply::data(operation, &json).map_err(mismatch)
    }

    /// The tool's content. Data comes as its text block. [`Content`] has an example.
    pub async fn content(&self, tool: &str, arguments: impl Serialize) -> Result<Vec<Content>, CallError> {
        match self.reply(tool, arguments).await?.1 {
            Reply::Content(parts) => Ok(parts.into_iter().map(reply::content).collect()),
            Reply::Data { json, text } => Ok(vec![Content::text(text.unwrap_or(json))]),
            Reply::Failed(failure) => Err(CallError::failed(&failure)),
            Reply::Items(_) => Err(CallError::Mismatch("the reply is not a tool's".to_owned())),
        }
    }

    /// Also gives the name of the tool that has replied, which for a proxy tool is that of the one inside.
    async fn reply(&self, tool: &str, arguments: impl Serialize) -> Result<(String, Reply), CallError> {
        let arguments = JsonText::of(&arguments).map_err(|error| CallError::not_json(&error))?;
        let mut request = self.request(Target::Tool, tool, Some(arguments));
        let reply = self.send(&mut request).await?.ok_or(CallError::UnknownTool)?;
        Ok((request.name, reply))
    }

    /// A request from this client's caller, with its headers and extensions.
    pub(super) fn request(&self, target: Target, name: &str, arguments: Option<JsonText>) -> Request {
        Request {
            target,
            headers: self.headers.clone(),
            extensions: self.extensions.clone(),
            // Nothing listens there. With a URL, a call can wait for approval as one over HTTP does.
            url: Some(format!("http://localhost{}", self.generation().config().network.path)),
            ..Request::new(name.to_owned(), arguments, self.caller.clone())
        }
    }

    /// Makes the call, and answers its questions from the script. A failed call is an error here, and
    /// one of something that this caller cannot find gives `None`.
    pub(super) async fn send(&self, request: &mut Request) -> Result<Option<Reply>, CallError> {
        request.client = Some(self.script.clone());
        match Box::pin(self.generation().pipeline.call(request)).await {
            Answer::Reply(Reply::Failed(failure)) | Answer::Replay(Reply::Failed(failure)) => {
                Err(CallError::failed(&failure))
            }
            Answer::Reply(reply) | Answer::Replay(reply) => Ok(Some(reply)),
            Answer::NotFound => Ok(None),
            // This client takes no task, and is asked while it waits.
            Answer::Ask(_) | Answer::Task(_) | Answer::ForeignState => {
                Err(CallError::Failed("the call gave no result".to_owned()))
            }
        }
    }

    pub(super) fn generation(&self) -> Arc<Generation> {
        self.deployment.current()
    }

    pub(super) fn caller(&self) -> &Caller {
        &self.caller
    }
}

fn no_approvals() -> CallError {
    CallError::Mismatch("the deployment has no `approvals.scope`".to_owned())
}

fn refused_as_approver(error: ApproverError) -> CallError {
    CallError::Failed(format!("{}: {error}", approvals::json::code_of(error)))
}

impl std::fmt::Debug for Client {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Client")
            .field("deployment", &self.deployment.current().config().name)
            .field("caller", &self.caller)
            .finish_non_exhaustive()
    }
}
