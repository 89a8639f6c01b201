//! Answers rmcp's requests from the pipeline.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use http::request::Parts;
use rmcp::model::{
    CacheScope, CallToolRequestParams, CallToolResponse, CancelTaskParams, CreateTaskResult, DiscoverResult,
    GetTaskParams, GetTaskResult, InitializeRequestParams, InitializeResult, ListToolsResult,
    PaginatedRequestParams, ProtocolVersion, ServerCapabilities, SubscriptionFilter, UpdateTaskParams,
};
use rmcp::service::{NotificationContext, RequestContext, SubscriptionContext};
use rmcp::{ErrorData, RoleServer, ServerHandler};
use tokio::sync::watch;

use super::envelope::RawArguments;
use super::{Live, elicit, progress, result, tasks};
use crate::api::caller::Caller;
use crate::api::progress::Progress;
use crate::call::{Answer, Pipeline, Request};

/// How long a client may keep a list.
pub const LIST_TTL_MS: u64 = 60_000;

type Context = RequestContext<RoleServer>;

pub struct Handler {
    live: Arc<Live>,
    over_http: bool,
    /// From before a subscription is acknowledged, so that no change falls between the two.
    changes: Option<watch::Receiver<()>>,
    /// Whether an older client on stdio is already being told of changes.
    announcing: AtomicBool,
}

/// What the HTTP guards found out about a request, in its extensions.
#[derive(Clone)]
pub struct Admitted {
    pub pipeline: Arc<Pipeline>,
    pub caller: Caller,
    /// Whether the client takes anything before the answer.
    pub streams: bool,
}

impl Handler {
    pub fn new(live: Arc<Live>, over_http: bool) -> Self {
        let changes = live.changes.as_ref().map(watch::Sender::subscribe);
        Self { live, over_http, changes, announcing: AtomicBool::new(false) }
    }

    fn admitted(&self, context: &Context) -> Result<Admitted, ErrorData> {
        if self.over_http {
            let admitted = context.extensions.get::<Parts>().and_then(|parts| parts.extensions.get());
            return admitted
                .cloned()
                .ok_or_else(|| ErrorData::internal_error("the request has no caller", None));
        }
        let pipeline = self.live.pipeline.load_full();
        Ok(Admitted { caller: pipeline.table.config.default_caller.clone(), pipeline, streams: true })
    }

    fn instructions(&self, context: &Context) -> Result<Option<String>, ErrorData> {
        self.admitted(context).map(|admitted| admitted.pipeline.table.instructions(&admitted.caller))
    }
}

impl ServerHandler for Handler {
    fn get_info(&self) -> InitializeResult {
        let tools = ServerCapabilities::builder().enable_tools();
        let tools = if self.live.changes.is_some() { tools.enable_tool_list_changed() } else { tools };
        let capabilities = if self.live.pipeline.load().table.has_tasks() {
            tools.enable_tasks().build()
        } else {
            tools.build()
        };
        InitializeResult::new(capabilities).with_server_info(self.live.server.clone())
    }

    async fn initialize(
        &self,
        request: InitializeRequestParams,
        context: Context,
    ) -> Result<InitializeResult, ErrorData> {
        let mut info = self.negotiate_initialize(&request)?;
        info.instructions = self.instructions(&context)?;
        // The Tasks extension is not defined for the revisions that begin this way.
        info.capabilities.extensions = None;
        if let (true, Some(tools)) = (self.over_http, &mut info.capabilities.tools) {
            // Without a session, the older revisions have no stream to say it on.
            tools.list_changed = None;
        }
        context.peer.set_peer_info(request);
        Ok(info)
    }

    async fn on_initialized(&self, context: NotificationContext<RoleServer>) {
        let Some(mut changes) = self.live.changes.as_ref().map(watch::Sender::subscribe) else { return };
        if !self.announcing.swap(true, Ordering::Relaxed) {
            tokio::spawn(async move {
                while changes.changed().await.is_ok() && context.peer.notify_tool_list_changed().await.is_ok()
                {
                }
            });
        }
    }

    fn accepted_subscription_filter(&self, _: &SubscriptionFilter) -> Option<SubscriptionFilter> {
        self.live.changes.as_ref().map(|_| SubscriptionFilter::builder().tools_list_changed().build())
    }

    async fn listen(&self, subscription: SubscriptionContext) -> Result<(), ErrorData> {
        let Some(mut changes) = self.changes.clone() else { return Ok(()) };
        if !self.over_http {
            changes.mark_unchanged();
        }
        let announce = async {
            while changes.changed().await.is_ok() {
                // It fails for a client that did not ask for this kind of change.
                subscription.sink().notify_tool_list_changed().await.ok();
            }
        };
        tokio::select! {
            () = announce => {}
            () = subscription.cancelled() => {}
            () = self.live.closing.cancelled() => {}
        }
        Ok(())
    }

    async fn discover(&self, context: Context) -> Result<DiscoverResult, ErrorData> {
        let mut info = self.get_info();
        info.instructions = self.instructions(&context)?;
        Ok(DiscoverResult::from_server_info(self.supported_protocol_versions().into_owned(), info))
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        context: Context,
    ) -> Result<ListToolsResult, ErrorData> {
        let Admitted { pipeline, caller, .. } = self.admitted(&context)?;
        let mut listing = Vec::new();
        pipeline.table.write_listing(&caller, &mut listing);
        let tools = result::for_rmcp(&listing)?;
        let scope = if pipeline.table.is_private() { CacheScope::Private } else { CacheScope::Public };
        Ok(ListToolsResult::with_all_items(tools).with_ttl_ms(LIST_TTL_MS).with_cache_scope(scope))
    }

    async fn call_tool(
        &self,
        params: CallToolRequestParams,
        mut context: Context,
    ) -> Result<CallToolResponse, ErrorData> {
        let Admitted { pipeline, caller, streams } = self.admitted(&context)?;
        let mut request = Request::new(&params.name, None, caller);
        if let Some(parts) = context.extensions.remove::<Parts>() {
            (request.headers, request.extensions) = (parts.headers, parts.extensions);
        }
        let raw = context.extensions.remove().or_else(|| request.extensions.remove());
        // A message that only rmcp could read still has its arguments in it.
        let raw = raw
            .or_else(|| Some(RawArguments(serde_json::value::to_raw_value(&params.arguments).ok()?.into())));
        request.arguments = raw.as_ref().map(|RawArguments(raw)| &**raw);

        request.traceparent = context.meta.get_traceparent();

        request.asking = elicit::asking(&params, &context, self.over_http);
        request.takes_tasks =
            is_current(&context) && context.client_capabilities().is_some_and(|can| can.supports_tasks());
        let reporting = context.meta.get_progress_token().filter(|_| streams).map(|token| {
            let (progress, reports) = Progress::channel();
            request.progress = progress;
            (reports, token)
        });

        let call = Box::pin(async {
            if self.over_http || is_current(&context) {
                pipeline.call(&mut request).await
            } else {
                pipeline.call_asking(request, |question| elicit::ask(&context.peer, question)).await
            }
        });
        let answer = async {
            match reporting {
                Some((reports, token)) => progress::forward(call, reports, token, &context.peer).await,
                None => call.await,
            }
        };
        let answer = context.ct.run_until_cancelled(answer).await;
        respond(
            answer.ok_or_else(|| ErrorData::internal_error("the request was cancelled", None))?,
            &params.name,
        )
    }

    async fn get_task(&self, params: GetTaskParams, context: Context) -> Result<GetTaskResult, ErrorData> {
        tasks::describe(&tasks::find(&self.admitted(&context)?, &params.task_id).await?)
            .map(GetTaskResult::new)
    }

    /// A task never asks for input, so there is no response that it could take.
    async fn update_task(&self, params: UpdateTaskParams, context: Context) -> Result<(), ErrorData> {
        tasks::find(&self.admitted(&context)?, &params.task_id).await.map(drop)
    }

    async fn cancel_task(&self, params: CancelTaskParams, context: Context) -> Result<(), ErrorData> {
        let admitted = self.admitted(&context)?;
        admitted
            .pipeline
            .cancel(&tasks::find(&admitted, &params.task_id).await?)
            .await
            .map_err(tasks::unavailable)
    }
}

/// Whether the request is of revision 2026-07-28 or later.
pub fn is_current(context: &Context) -> bool {
    context
        .protocol_version()
        .is_some_and(|version| version.as_str() >= ProtocolVersion::V_2026_07_28.as_str())
}

fn respond(answer: Answer, tool: &str) -> Result<CallToolResponse, ErrorData> {
    match answer {
        Answer::Reply(reply) => {
            result::for_rmcp(&result::to_json(&reply, false)).map(CallToolResponse::Complete)
        }
        Answer::Replay(reply) => {
            result::for_rmcp(&result::to_json(&reply, true)).map(CallToolResponse::Complete)
        }
        Answer::Ask { question, state } => {
            elicit::input_required(&question, state).map(CallToolResponse::InputRequired)
        }
        Answer::Task(task) => Ok(CallToolResponse::Task(CreateTaskResult::new(tasks::describe(&task)?.task))),
        Answer::BadState => Err(ErrorData::invalid_params(
            "the requestState is not from this caller's call with these arguments; call the tool again without it",
            None,
        )),
        Answer::NoSuchTool => Err(ErrorData::invalid_params(result::no_such_tool(tool), None)),
    }
}
