//! A deployment's calls and lists, as rmcp would serve them.
//!
//! rmcp reads each request, judges its headers and writes its answer. Only the tool's result comes
//! from the deployment, which is asked for it by a request in the plainest form.

use axum::Router;
use axum::body::{Body, to_bytes};
use axum::extract::Request;
use axum::response::{IntoResponse, Response};
use http::{Method, StatusCode};
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CustomRequest, CustomResult, ErrorCode, InitializeResult,
    ListToolsResult, PaginatedRequestParams, ServerCapabilities,
};
use rmcp::service::RequestContext;
use rmcp::transport::streamable_http_server::session::never::NeverSessionManager;
use rmcp::transport::{StreamableHttpServerConfig, StreamableHttpService};
use rmcp::{ErrorData, RoleServer, ServerHandler};
use serde_json::value::RawValue;
use serde_json::{Value, json};
use tower::ServiceExt;

const BOTH: &str = "application/json, text/event-stream";

pub(crate) fn oracle(deployment: Router) -> Router {
    Router::new().fallback(async move |request| answer(deployment.clone(), request).await)
}

async fn answer(deployment: Router, request: Request) -> Response {
    let (mut parts, body) = request.into_parts();
    let body = to_bytes(body, usize::MAX).await.unwrap();
    let message: Value = serde_json::from_slice(&body).unwrap_or_default();
    // The handler below stands in only for tools. rmcp needs none for notifications and unknown methods.
    let others = [
        "initialize",
        "ping",
        "server/",
        "skills/",
        "subscriptions/",
        "resources/",
        "prompts/",
        "completion/",
        "tasks/",
    ];
    let is_other =
        message["method"].as_str().is_some_and(|method| others.iter().any(|other| method.starts_with(other)));
    if parts.method != Method::POST || is_other || message.is_array() {
        tokio::task::yield_now().await;
        return deployment.oneshot(Request::from_parts(parts, Body::from(body))).await.into_response();
    }
    // rmcp serves only a client that accepts both forms of answer.
    let accept =
        parts.headers.get_all("accept").iter().filter_map(|line| line.to_str().ok()).collect::<String>();
    let streams = accept.contains("text/event-stream");
    let only_streams = streams && !accept.contains("application/json") && !accept.contains("*/*");
    parts.headers.insert("accept", BOTH.parse().unwrap());

    let (body, arguments) = take_arguments(&body);
    let handler = Handler { deployment, arguments, streams };
    let config =
        StreamableHttpServerConfig::default().with_legacy_session_mode(false).with_json_response(true);
    let rmcp = StreamableHttpService::<_, NeverSessionManager>::new(
        move || Ok(handler.clone()),
        std::sync::Arc::default(),
        config,
    );
    let mut response = rmcp.handle(Request::from_parts(parts, Body::from(body))).await.map(Body::new);
    if only_streams
        && response.status() == StatusCode::OK
        && response.headers()["content-type"] == "application/json"
    {
        response.headers_mut().insert("content-type", "text/event-stream".parse().unwrap());
        let (parts, json) = response.into_parts();
        let json = to_bytes(json, usize::MAX).await.unwrap();
        return Response::from_parts(parts, [b"data: ", &*json, b"\n\n"].concat().into());
    }
    response
}

/// rmcp would round the arguments' numbers, and refuse those that a tool has to refuse itself.
fn take_arguments(body: &[u8]) -> (Vec<u8>, String) {
    #[derive(serde::Deserialize)]
    struct Message<'a> {
        #[serde(borrow)]
        params: std::collections::BTreeMap<String, &'a RawValue>,
    }
    let message = serde_json::from_slice::<Message<'_>>(body).ok();
    let Some(arguments) = message.and_then(|message| Some(message.params.get("arguments")?.get())) else {
        return (body.to_vec(), "{}".to_owned());
    };
    let start = arguments.as_ptr().addr() - body.as_ptr().addr();
    ([&body[..start], b"{}", &body[start + arguments.len()..]].concat(), arguments.to_owned())
}

#[derive(Clone)]
struct Handler {
    deployment: Router,
    arguments: String,
    streams: bool,
}

impl Handler {
    /// Gives the result, and passes on the progress that comes before it.
    async fn ask(
        &self,
        method: &str,
        mut params: Value,
        context: &RequestContext<RoleServer>,
    ) -> Result<Value, ErrorData> {
        let version = context.protocol_version().unwrap();
        params["_meta"] = json!({
            "io.modelcontextprotocol/protocolVersion": version,
            "io.modelcontextprotocol/clientCapabilities": context.client_capabilities().unwrap_or_default(),
            "progressToken": context.meta.get_progress_token().filter(|_| self.streams),
        });
        let name = params["name"].as_str().unwrap_or_default();
        let name = base64::Engine::encode(&base64::engine::general_purpose::STANDARD, name);
        let message = json!({ "jsonrpc": "2.0", "id": 1, "method": method, "params": params });
        let request = Request::post("/mcp")
            .header("host", "localhost")
            .header("content-type", "application/json")
            .header("accept", BOTH)
            .header("mcp-protocol-version", version.as_str())
            .header("mcp-method", method)
            .header("mcp-name", format!("=?base64?{name}?="))
            .body(Body::from(message.to_string().replacen("\"@arguments\"", &self.arguments, 1)));
        let response = self.deployment.clone().oneshot(request.unwrap()).await.unwrap();
        let text =
            String::from_utf8(to_bytes(response.into_body(), usize::MAX).await.unwrap().into()).unwrap();
        let lines = text.lines().filter(|line| !line.is_empty());
        let mut messages: Vec<Value> =
            lines.map(|line| line.trim_start_matches("data: ").parse().unwrap()).collect();
        let mut last = messages.pop().unwrap();
        for mut progress in messages {
            context.peer.notify_progress(typed(progress["params"].take())).await.unwrap();
        }
        if last.get("error").is_some() { Err(typed(last["error"].take())) } else { Ok(last["result"].take()) }
    }
}

fn typed<T: serde::de::DeserializeOwned>(json: Value) -> T {
    serde_json::from_value(json).unwrap()
}

impl ServerHandler for Handler {
    fn get_info(&self) -> InitializeResult {
        InitializeResult::new(ServerCapabilities::builder().enable_tools().build())
    }

    async fn list_tools(
        &self,
        page: Option<PaginatedRequestParams>,
        context: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        let params =
            page.and_then(|page| page.cursor).map_or_else(|| json!({}), |cursor| json!({ "cursor": cursor }));
        self.ask("tools/list", params, &context).await.map(typed)
    }

    async fn call_tool(
        &self,
        call: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let mut params = json!(call);
        params["arguments"] = "@arguments".into();
        let result = self.ask("tools/call", params, &context).await?;
        Ok(match result["resultType"].as_str() {
            Some("input_required") => CallToolResponse::InputRequired(typed(result)),
            Some("task") => CallToolResponse::Task(typed(result)),
            _ => CallToolResponse::Complete(typed(result)),
        })
    }

    async fn on_custom_request(
        &self,
        request: CustomRequest,
        _: RequestContext<RoleServer>,
    ) -> Result<CustomResult, ErrorData> {
        Err(ErrorData::new(ErrorCode::METHOD_NOT_FOUND, request.method, None))
    }
}
