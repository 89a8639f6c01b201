//! Answers rmcp's requests from the pipeline.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use http::request::Parts;
use rmcp::model::{
    CacheScope, CallToolRequestParams, CallToolResponse, DiscoverResult, InitializeRequestParams,
    InitializeResult, ListToolsResult, PaginatedRequestParams, ProgressNotificationParam, ProgressToken,
    ServerCapabilities, SubscriptionFilter,
};
use rmcp::service::{NotificationContext, RequestContext, SubscriptionContext};
use rmcp::{ErrorData, Peer, RoleServer, ServerHandler};
use tokio::sync::mpsc::Receiver;
use tokio::sync::watch;
use tokio_util::sync::CancellationToken;

use super::envelope::RawArguments;
use super::{Live, result};
use crate::api::caller::Caller;
use crate::api::progress::{Progress, Report};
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
        let capabilities =
            if self.live.changes.is_some() { tools.enable_tool_list_changed() } else { tools }.build();
        InitializeResult::new(capabilities).with_server_info(self.live.server.clone())
    }

    async fn initialize(
        &self,
        request: InitializeRequestParams,
        context: Context,
    ) -> Result<InitializeResult, ErrorData> {
        let mut info = self.negotiate_initialize(&request)?;
        info.instructions = self.instructions(&context)?;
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
        let tools = read(pipeline.table.listing(&caller).as_bytes())?;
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

        let answer = async {
            match context.meta.get_progress_token().filter(|_| streams) {
                Some(token) => with_progress(&pipeline, request, token, &context.peer).await,
                None => pipeline.call(request).await,
            }
        };
        match context.ct.run_until_cancelled(Box::pin(answer)).await {
            Some(Answer::Reply(reply)) => read(&result::to_json(&reply)).map(CallToolResponse::Complete),
            Some(Answer::NoSuchTool) => {
                Err(ErrorData::invalid_params(result::no_such_tool(&params.name), None))
            }
            None => Err(ErrorData::internal_error("the request was cancelled", None)),
        }
    }
}

/// rmcp's form of JSON that this crate wrote.
fn read<T: serde::de::DeserializeOwned>(json: &[u8]) -> Result<T, ErrorData> {
    serde_json::from_slice(json)
        .map_err(|error| ErrorData::internal_error(format!("the answer cannot be sent: {error}"), None))
}

async fn with_progress(
    pipeline: &Arc<Pipeline>,
    mut request: Request<'_>,
    token: ProgressToken,
    peer: &Peer<RoleServer>,
) -> Answer {
    let (progress, reports) = Progress::channel();
    request.progress = progress;
    let ended = CancellationToken::new();
    let call = async {
        let _ended = ended.clone().drop_guard();
        pipeline.call(request).await
    };
    tokio::join!(call, forward(reports, &ended, token, peer)).0
}

#[expect(clippy::cast_precision_loss, reason = "the protocol counts in floats")]
async fn forward(
    mut reports: Receiver<Report>,
    ended: &CancellationToken,
    token: ProgressToken,
    peer: &Peer<RoleServer>,
) {
    let mut last = None;
    loop {
        if ended.is_cancelled() {
            reports.close();
        }
        let report = tokio::select! {
            report = reports.recv() => report,
            () = ended.cancelled(), if !reports.is_closed() => continue,
        };
        let Some(report) = report else { return };
        // The protocol asks for a count that grows.
        if last < Some(report.done) {
            last = Some(report.done);
            let mut notification = ProgressNotificationParam::new(token.clone(), report.done as f64);
            (notification.total, notification.message) =
                (report.total.map(|total| total as f64), report.message);
            peer.notify_progress(notification).await.ok();
        }
    }
}
