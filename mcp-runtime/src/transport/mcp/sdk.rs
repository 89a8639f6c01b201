//! The handler behind rmcp, for the handshake, discovery, `ping` and subscriptions.
//!
//! rmcp gets one request at a time, and keeps nothing from one to the next.

use std::sync::{Arc, OnceLock};

use rmcp::model::{
    CustomRequest, CustomResult, DiscoverResult, Implementation, InitializeRequestParams, InitializeResult,
    JsonObject, ServerCapabilities, SubscriptionFilter,
};
use rmcp::service::{RequestContext, SubscriptionContext};
use rmcp::{ErrorData, RoleServer, ServerHandler};
use tokio_util::sync::CancellationToken;

use super::capabilities::Capabilities;
use super::client::{KnownClient, Revision};
use super::request::{unknown_method, wrong_params};
use crate::api::caller::Caller;
use crate::running::{Generation, List, ListChanges, RunningDeployment};

type SdkContext = RequestContext<RoleServer>;

/// The name of the MCP Apps extension, under which hosts draw views.
const APPS_EXTENSION: &str = "io.modelcontextprotocol/ui";

/// Answers one request of one caller.
#[derive(Clone)]
pub(super) struct SdkHandler {
    deployment: Arc<RunningDeployment>,
    generation: Arc<Generation>,
    caller: Caller,
    /// Whether a client of an older revision can be told that a list has changed.
    notifies_older_clients: bool,
    /// Taken before a subscription is acknowledged, so that no change falls between the two.
    changes: Option<ListChanges>,
    /// Ends a subscription, beside the deployment's shutdown.
    disconnected: CancellationToken,
    /// The client, once its `initialize` has been accepted.
    pub initialized: Arc<OnceLock<KnownClient>>,
}

impl SdkHandler {
    pub(super) fn over_http(
        deployment: Arc<RunningDeployment>,
        generation: Arc<Generation>,
        caller: Caller,
    ) -> Self {
        let changes = deployment.watch_lists();
        // Over HTTP, the older revisions have no stream that is open between requests.
        Self {
            deployment,
            generation,
            caller,
            notifies_older_clients: false,
            changes,
            disconnected: CancellationToken::new(),
            initialized: Arc::default(),
        }
    }

    pub(super) fn over_stdio(deployment: Arc<RunningDeployment>, input_ended: CancellationToken) -> Self {
        let (generation, changes) = (deployment.current(), deployment.watch_lists());
        let caller = generation.config().default_caller.clone();
        Self {
            deployment,
            generation,
            caller,
            notifies_older_clients: true,
            changes,
            disconnected: input_ended,
            initialized: Arc::default(),
        }
    }

    fn instructions(&self) -> Option<String> {
        self.generation.pipeline.instructions(&self.caller)
    }

    /// With `announces`, each list says that its changes are announced.
    fn capabilities(&self, announces: bool, revision_has_tasks: bool) -> ServerCapabilities {
        let table = &self.generation.pipeline.table;
        let mut capabilities = ServerCapabilities::builder().enable_tools().enable_tasks().build();
        if !(revision_has_tasks && table.has_tasks()) {
            capabilities.extensions = None;
        }
        if table.has_views() {
            capabilities
                .extensions
                .get_or_insert_default()
                .insert(APPS_EXTENSION.to_owned(), JsonObject::new());
        }
        capabilities.resources = (!table.resources.is_empty()).then(Default::default);
        capabilities.prompts = (!table.prompts.is_empty()).then(Default::default);
        capabilities.completions = table.has_completions().then(Default::default);
        let list_changed = announces.then_some(true);
        capabilities.tools.iter_mut().for_each(|tools| tools.list_changed = list_changed);
        capabilities.resources.iter_mut().for_each(|resources| resources.list_changed = list_changed);
        capabilities.prompts.iter_mut().for_each(|prompts| prompts.list_changed = list_changed);
        capabilities
    }
}

impl ServerHandler for SdkHandler {
    fn get_info(&self) -> InitializeResult {
        let capabilities = self.capabilities(self.changes.is_some(), true);
        let mut server = Implementation::new(&self.deployment.application, &self.deployment.version);
        server.title.clone_from(&self.generation.config().title);
        InitializeResult::new(capabilities).with_server_info(server)
    }

    async fn initialize(
        &self,
        request: InitializeRequestParams,
        _: SdkContext,
    ) -> Result<InitializeResult, ErrorData> {
        let mut info = self.negotiate_initialize(&request)?;
        info.instructions = self.instructions();
        // The Tasks extension is not defined for the revisions that begin this way.
        info.capabilities = self.capabilities(self.changes.is_some() && self.notifies_older_clients, false);
        if let Some(revision) = Revision::named(info.protocol_version.as_str()) {
            self.initialized
                .set(KnownClient { revision, capabilities: Capabilities::of(&request.capabilities) })
                .ok();
        }
        Ok(info)
    }

    async fn discover(&self, _: SdkContext) -> Result<DiscoverResult, ErrorData> {
        let mut info = self.get_info();
        info.instructions = self.instructions();
        Ok(DiscoverResult::from_server_info(self.supported_protocol_versions().into_owned(), info))
    }

    fn accepted_subscription_filter(&self, _: &SubscriptionFilter) -> Option<SubscriptionFilter> {
        // rmcp takes out the lists that the deployment does not declare.
        let lists = SubscriptionFilter::builder()
            .tools_list_changed()
            .resources_list_changed()
            .prompts_list_changed();
        self.changes.as_ref().map(|_| lists.build())
    }

    async fn listen(&self, subscription: SubscriptionContext) -> Result<(), ErrorData> {
        let Some(mut changes) = self.changes.clone() else { return Ok(()) };
        let announce = async {
            let sink = subscription.sink();
            while let Some(list) = changes.next().await {
                // It fails for a client that did not ask for this kind of change.
                let _sent = match list {
                    List::Tools => sink.notify_tool_list_changed().await,
                    List::Resources => sink.notify_resource_list_changed().await,
                    List::Prompts => sink.notify_prompt_list_changed().await,
                };
            }
        };
        tokio::select! {
            () = announce => {}
            () = subscription.cancelled() => {}
            () = self.disconnected.cancelled() => {}
            () = self.deployment.closing().cancelled() => {}
        }
        Ok(())
    }

    /// rmcp sends here a request whose parameters it cannot read.
    async fn on_custom_request(
        &self,
        request: CustomRequest,
        context: SdkContext,
    ) -> Result<CustomResult, ErrorData> {
        let revision = context.protocol_version().and_then(|version| Revision::named(version.as_str()));
        let needs = match request.method.as_str() {
            // The stateless revisions have no handshake, so there it is the method that is wrong.
            "initialize" if !revision.is_some_and(Revision::is_stateless) => {
                "`protocolVersion`, `capabilities`, and `clientInfo` with a `name` and a `version`"
            }
            "subscriptions/listen" => "`notifications` as an object",
            other => return Err(unknown_method(other)),
        };
        Err(wrong_params(&request.method, needs))
    }
}
