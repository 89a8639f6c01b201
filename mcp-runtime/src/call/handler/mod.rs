//! Runs a tool that is a web handler: makes an HTTP request of the checked arguments, and reads the response.
//!
//! [`prepare`] stands where a method's parameters are injected. All that can fail before the service has the
//! request fails there, so that no key is used up and nobody is asked in vain. [`HandlerRequest::send`] stands where a
//! method is called. `request.rs` writes the URI and the body, `response.rs` reads what comes back, and
//! `output/response.rs` makes the reply.
//!
//! No argument may choose a route or set a header, and no header of a response may reach an agent.

mod request;
mod response;

use std::net::SocketAddr;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use axum::body::Body;
use axum::extract::ConnectInfo;
use futures_util::TryFutureExt;
use http::header::{ACCEPT, AUTHORIZATION, CONTENT_LENGTH, CONTENT_TYPE, HOST};
use http::{HeaderName, HeaderValue};

use self::request::Written;
use super::caught::catching;
use super::failure::{Code, Failure, Ran};
use super::hooks::before_the_method;
use super::output::OutputOptions;
use super::request::Credential;
use super::step::StepContext;
use crate::api::context::Call;
use crate::api::error::ToolError;
use crate::api::generated::erased::Erased;
use crate::api::generated::handles::Handles;
use crate::api::generated::output::Finished;
use crate::auth::key_file;
use crate::deadline::within;
use crate::deployment::handler::Handler;
use crate::deployment::operation::Operation;
use crate::service::{Address, Service, Upstream};

/// How long a write's response is still waited for once its time is up. A retry with its key learns what came.
const OVERTIME: Duration = Duration::from_mins(5);

/// A request that is ready to go.
pub(super) struct HandlerRequest {
    operation: Arc<Operation>,
    handles: &'static Handles,
    upstream: Upstream,
    request: http::Request<Body>,
    has_key: bool,
}

/// Takes the JSON of each of the operation's parameters.
pub(super) async fn prepare(
    context: StepContext<'_>,
    handler: &Handler,
    service: &Service,
    call: &Call,
    values: &mut [Option<Erased>],
) -> Result<Box<HandlerRequest>, Failure> {
    let StepContext { operation, shared, .. } = context;
    let invalid = |errors| Failure::invalid_arguments(call.kind(), errors);
    let Written { uri, body } = request::write(operation, handler, values).map_err(invalid)?;
    // The router's guard stops any request. Asking it now spares a key, and a person's yes.
    if let (Service::Router(router), [_, ..]) = (service, &handler.variables[..])
        && (!operation.is_read() || operation.policy.has_questions())
        && !Box::pin(router.leads_to(handler.handles, uri.clone())).await
    {
        return Err(invalid(vec![leads_elsewhere(operation, handler.handles)]));
    }
    let mut request = http::Request::default();
    *request.uri_mut() = uri;
    fill_in(&mut request, context, handler, service, call, body)
        .map_err(|error| Failure::hidden(error, Ran::No))?;
    if let Some(hook) = &shared.hooks.on_request {
        let (mut head, body) = request.into_parts();
        Box::pin(before_the_method(operation, async { hook(call, &mut head).await })).await?;
        request = http::Request::from_parts(head, body);
    }
    let upstream = match service {
        Service::Router(router) => Upstream::Router(router.clone()),
        Service::Remote(address) => Box::pin(connect(operation, address)).await?,
    };
    let has_key = call.added.key.get().is_some();
    Ok(Box::new(HandlerRequest {
        operation: operation.clone(),
        handles: handler.handles,
        upstream,
        request,
        has_key,
    }))
}

/// It is a step of its own, as a failure here shows that no handler has run.
async fn connect(operation: &Operation, address: &Address) -> Result<Upstream, Failure> {
    let connected = within(operation.policy.timeout, pin!(address.connect())).await;
    connected.unwrap_or_else(|| Err(std::io::ErrorKind::TimedOut.into())).map(Upstream::Remote).map_err(|error| {
        tracing::error!(tool = operation.name(), service = ?address.authority, %error, "the service cannot be reached");
        let message = "the service behind this tool does not answer, so this request was refused; send it again \
            later, unchanged";
        Failure::refusal(Code::Unavailable, message)
    })
}

fn leads_elsewhere(operation: &Operation, handles: &Handles) -> String {
    request::leads_elsewhere(operation, &handles.variables().collect::<Vec<_>>())
}

/// Gives the request all but its URI. Of the client's own, it gets only the address and perhaps the credential.
fn fill_in(
    request: &mut http::Request<Body>,
    context: StepContext<'_>,
    handler: &Handler,
    service: &Service,
    call: &Call,
    body: Option<(&'static str, String)>,
) -> http::Result<()> {
    *request.method_mut() = handler.handles.verb.parse()?;
    request.extensions_mut().insert(call.caller.clone());
    let headers = request.headers_mut();
    headers.insert(HOST, service.host());
    headers.insert(ACCEPT, const { HeaderValue::from_static("application/json, */*;q=0.8") });
    // A client that is set up for several deployments can send one of our keys where none is asked for.
    let is_our_key = |value: &HeaderValue| {
        value.to_str().is_ok_and(|value| value.split(' ').any(|word| word.starts_with(key_file::PREFIX)))
    };
    if let Some(credential) = call.headers.get(AUTHORIZATION).filter(|_| handler.passes_authorization)
        && !is_our_key(credential)
    {
        let mut credential = credential.clone();
        credential.set_sensitive(true);
        headers.insert(AUTHORIZATION, credential);
    }
    if let Some((media_type, body)) = body {
        headers.insert(CONTENT_TYPE, HeaderValue::from_static(media_type));
        headers.insert(CONTENT_LENGTH, body.len().into());
        *request.body_mut() = body.into();
    } else if !matches!(handler.handles.verb, "GET" | "DELETE") {
        headers.insert(CONTENT_LENGTH, 0.into());
    }
    if let Credential::Http(Some(address)) = context.request.credential {
        request
            .headers_mut()
            .insert(const { HeaderName::from_static("x-forwarded-for") }, address.to_string().try_into()?);
        request.extensions_mut().insert(ConnectInfo(SocketAddr::new(address, 0)));
    }
    Ok(())
}

impl HandlerRequest {
    /// The tool's timeout is the request's limit. Those here only end what outlasts the request.
    pub(super) async fn send(self: Box<Self>, sizes: OutputOptions) -> Finished {
        let Self { operation, handles, upstream, request, has_key } = *self;
        let timeout = operation.policy.timeout;
        let sent = upstream.send(handles, request).map_err(ToolError::internal);
        let response = within(timeout + OVERTIME, pin!(catching(sent))).await;
        let response = response.unwrap_or_else(|| Err(ToolError::internal("the service has not answered")));
        match response.map_err(ToolError::uncertain)? {
            None => Err(ToolError::new(Code::InvalidArguments.name(), leads_elsewhere(&operation, handles))),
            Some(mut response) if response.status().is_success() => {
                response::success(&mut response, sizes, 2 * timeout, !operation.is_read()).await
            }
            Some(response) => Err(Box::pin(response::error(response, timeout, has_key)).await),
        }
    }
}
