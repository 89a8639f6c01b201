//! The call in progress, as injectors and interceptors see it.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};

use http::{Extensions, HeaderMap};

use super::BoxError;
use super::caller::Caller;
use super::cancellation::Cancellation;
use super::page::PageRequest;
use super::progress::Progress;
use super::settings::{DeploymentInfo, Settings};
use super::writes::{DryRun, IdempotencyKey};

/// One call of a tool, a resource or a prompt, after its arguments were checked.
///
/// ```
/// # use mcp_runtime::{App, Caller, testing::Client};
/// # use serde_json::json;
/// use std::sync::mpsc::{Sender, channel};
///
/// use mcp_runtime::{Call, CallKind, Interceptor, ToolError};
/// # struct Greeter;
/// # #[mcp_runtime::mcp_api(include_in_mcp)]
/// # impl Greeter {
/// #     #[mcp_tool(read_only)]
/// #     fn greet(name: &str) -> String { format!("Hello, {name}!") }
/// # }
///
/// struct LogTools(Sender<String>);
///
/// impl Interceptor for LogTools {
///     async fn before(&self, call: &Call) -> Result<(), ToolError> {
///         if call.kind() != CallKind::Tool {
///             return Ok(());
///         }
///         let who = call.caller().subject();
///         let what = format!("{}/{} ({})", call.deployment(), call.tool(), call.method());
///         self.0.send(format!("{who} calls {what} with {}", call.arguments())).map_err(ToolError::internal)
///     }
/// }
///
/// # #[tokio::main] async fn main() -> Result<(), mcp_runtime::BoxError> {
/// let (log, lines) = channel();
/// let app = App::new("hello", "1.0.0").api(Greeter).intercept(LogTools(log));
/// let ada = Client::new(&app).await?.with_caller(Caller::new("ada"));
/// ada.call::<String>("greet", json!({ "name": "Ann" })).await?;
/// assert_eq!(lines.try_recv()?, r#"ada calls default/greet (Greeter.greet) with {"name":"Ann"}"#);
/// # Ok(()) }
/// ```
pub struct Call {
    pub(crate) deployment: DeploymentInfo,
    pub(crate) tool: Arc<OperationId>,
    pub(crate) caller: Caller,
    pub(crate) headers: HeaderMap,
    pub(crate) extensions: Extensions,
    pub(crate) arguments: Arc<str>,
    pub(crate) progress: Progress,
    pub(crate) cancellation: Cancellation,
    pub(crate) added: AddedValues,
    /// Takes the place of `added.dry_run` in the write after a preview.
    pub(crate) approved: OnceLock<DryRun>,
    /// Present if [`stored_method`](Self::stored_method) is more than the method's name.
    pub(crate) stored_method: Option<String>,
    /// Of a resource: the URI as the client has sent it.
    pub(crate) uri: Option<Box<str>>,
    /// Whether the application has looked at the headers, and at the extensions. Its result can then
    /// depend on who has sent the request, also where all callers are one subject.
    pub(crate) has_read_headers: AtomicBool,
    pub(crate) has_read_extensions: AtomicBool,
    /// Whether an `around` may yet look at them before the method starts.
    pub(crate) may_read_request: AtomicBool,
}

/// What a client has asked for.
///
/// ```
/// use mcp_runtime::{Call, CallKind};
///
/// fn is_billed(call: &Call) -> bool {
///     matches!(call.kind(), CallKind::Tool | CallKind::Resource)
/// }
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum CallKind {
    /// To call a tool.
    Tool,
    /// To read a resource.
    Resource,
    /// To get a prompt's messages.
    Prompt,
    /// To list resources, which runs the `list` method of one.
    ResourceList,
    /// To complete an argument of a resource or a prompt, which runs its `complete` method.
    Completion,
}

impl CallKind {
    /// Its name in the audit log, the metrics and the command line's JSON.
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Tool => "tool",
            Self::Resource => "resource",
            Self::Prompt => "prompt",
            Self::ResourceList => "resource_list",
            Self::Completion => "completion",
        }
    }

    /// The clause by which a refusal says that nothing has happened.
    pub(crate) fn did_not_run(self) -> &'static str {
        match self {
            Self::Tool => "the tool did not run",
            Self::Resource => "the resource was not read",
            Self::Prompt => "the prompt was not made",
            Self::ResourceList => "the resources were not listed",
            Self::Completion => "the argument was not completed",
        }
    }
}

/// What a call knows of its tool. All calls of that tool share one.
pub(crate) struct OperationId {
    /// The name under which the deployment lists it.
    pub name: String,
    /// `Api.method`, as the config writes it.
    pub selector: String,
    pub read_only: bool,
    pub kind: CallKind,
}

/// The values of the arguments that the runtime adds to a tool.
#[derive(Default)]
pub(crate) struct AddedValues {
    pub dry_run: DryRun,
    pub key: IdempotencyKey,
    pub page: PageRequest,
    /// The JSON of the key in the `cursor`.
    pub after: Option<String>,
    /// Of a call that has cursors: a hash of its other arguments.
    pub query: String,
    /// The properties to keep of a page's items; all of them when empty.
    pub fields: Vec<String>,
    /// The task of an earlier call, which this one is only to wait for.
    pub poll_id: Option<String>,
}

impl Call {
    /// Whether this is a tool's call, or that of a resource or a prompt.
    pub fn kind(&self) -> CallKind {
        self.tool.kind
    }

    /// The name under which this deployment lists the tool, the resource or the prompt.
    pub fn tool(&self) -> &str {
        &self.tool.name
    }

    /// The API and the method, as in `Clients.list`. The same in every deployment.
    ///
    /// For a list or a completion, it is the method of the resource or the prompt.
    pub fn method(&self) -> &str {
        &self.tool.selector
    }

    /// The method, as the store and a repeat of this call know it.
    pub(crate) fn stored_method(&self) -> &str {
        self.stored_method.as_deref().unwrap_or(self.method())
    }

    /// Whether the tool is marked `read_only`. Every other kind of call is a read.
    pub fn is_read_only(&self) -> bool {
        self.tool.read_only
    }

    /// The name of the deployment.
    pub fn deployment(&self) -> &str {
        self.deployment.name()
    }

    /// The deployment's `settings` table.
    pub fn settings(&self) -> &Settings {
        self.deployment.settings()
    }

    /// The deployment's one value of type `T`, as [`DeploymentInfo::shared`] gives it. While one call
    /// makes it, the others wait.
    ///
    /// ```
    /// # use mcp_runtime::{App, mcp_api, testing::Client};
    /// # use serde_json::json;
    /// # use mcp_runtime::{BoxError, ToolError};
    /// # use std::sync::atomic::{AtomicU32, Ordering::SeqCst};
    /// # static OPENED: AtomicU32 = AtomicU32::new(0);
    /// # #[derive(Clone)] struct Pool;
    /// # impl Pool {
    /// #     async fn open(_: String) -> Result<Self, BoxError> { OPENED.fetch_add(1, SeqCst); Ok(Self) }
    /// # }
    /// # struct Orders(Pool);
    /// # #[mcp_api(include_in_mcp)] impl Orders { #[mcp_tool(read_only)] fn count(&self) -> u32 { 0 } }
    /// # #[tokio::main] async fn main() -> Result<(), mcp_runtime::BoxError> {
    /// # let folder = tempfile::tempdir()?;
    /// # let config = folder.path().join("mcp.toml");
    /// # std::fs::write(&config, "deployments.shop = { apis = ['*'], settings.database = 'orders' }")?;
    /// let app = App::new("shop", "1.0.0").api_per_call(async |call| {
    ///     let pool = call.shared(async || Pool::open(call.settings().get("database")?).await).await;
    ///     Ok(Orders(pool.map_err(ToolError::internal)?))
    /// });
    /// let client = Client::load(&app, &config, "shop").await?;
    /// client.call::<u32>("count", json!({})).await?;
    /// client.call::<u32>("count", json!({})).await?;
    /// assert_eq!(OPENED.load(SeqCst), 1);
    /// # Ok(()) }
    /// ```
    pub async fn shared<T, Made>(&self, make: impl FnOnce() -> Made) -> Result<T, BoxError>
    where
        T: Clone + Send + 'static,
        Made: Future<Output = Result<T, BoxError>>,
    {
        self.deployment.shared_in_turn(make).await
    }

    /// Who is calling.
    pub fn caller(&self) -> &Caller {
        &self.caller
    }

    /// The HTTP request's headers; empty on other transports. `testing::Client::with_header` has an example.
    pub fn headers(&self) -> &HeaderMap {
        self.has_read_headers.store(true, Ordering::Relaxed);
        &self.headers
    }

    /// What the host's middleware put on the HTTP request. `testing::Client::with_header` has an example.
    pub fn extensions(&self) -> &Extensions {
        self.has_read_extensions.store(true, Ordering::Relaxed);
        &self.extensions
    }

    /// The arguments as a JSON object, repaired, with sensitive values in the clear.
    pub fn arguments(&self) -> &str {
        &self.arguments
    }
}

impl std::fmt::Debug for Call {
    // The headers and the arguments are left out, since they can hold secrets.
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Call")
            .field("tool", &self.tool())
            .field("subject", &self.caller.subject())
            .finish_non_exhaustive()
    }
}
