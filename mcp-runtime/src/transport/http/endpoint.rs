//! One deployment's URL: admits requests, and hands them to a protocol.

use std::net::{IpAddr, SocketAddr};
use std::sync::Arc;
use std::time::Duration;

use axum::body::HttpBody;
use axum::response::{IntoResponse, Response};
use bytes::Bytes;
use http::header::{ALLOW, AUTHORIZATION, X_CONTENT_TYPE_OPTIONS};
use http::request::Parts;
use http::{Method, Request, StatusCode};

use super::guard::Cors;
use super::rejection::Rejection;
use super::{body, challenge, guard};
use crate::api::BoxError;
use crate::api::caller::Caller;
use crate::auth::address;
use crate::running::{Generation, RunningDeployment};

/// A request whose body has taken this long passes the guards a second time. A body that comes with
/// its headers takes less, which spares most requests a second check of a token's signature.
const RECHECK_AFTER: Duration = Duration::from_millis(1);

/// A request that has passed every guard.
pub(crate) struct AuthenticatedRequest {
    /// The config that it has passed them under.
    pub generation: Arc<Generation>,
    pub caller: Caller,
    /// The client's, behind any trusted proxies.
    pub address: Option<IpAddr>,
    pub parts: Parts,
    pub body: Bytes,
}

/// What answers the requests that an [`Endpoint`] admits.
pub(crate) trait Protocol: Send + Sync + 'static {
    const CORS: Cors;

    /// The answer to a request for what anyone who passes the guards may have, without credentials.
    fn answer_anyone(&self, _request: &Parts) -> Option<Response> {
        None
    }

    fn answer(&self, request: AuthenticatedRequest) -> impl Future<Output = Response> + Send;

    /// Formats the refusal of a request that was not admitted, so that this protocol's clients can read it.
    fn refuse(&self, rejection: Rejection) -> Response;
}

pub(crate) struct Endpoint<P> {
    deployment: Arc<RunningDeployment>,
    is_embedded: bool,
    protocol: P,
}

impl<P: Protocol> Endpoint<P> {
    pub(crate) fn new(deployment: Arc<RunningDeployment>, is_embedded: bool, protocol: P) -> Self {
        Self { deployment, is_embedded, protocol }
    }

    /// The deployment's `path`, with no slash at its end.
    pub(crate) fn path(&self) -> String {
        self.deployment.current().config().network.path.clone()
    }

    /// The paths that it answers: its own, with and without a slash at the end, its metadata's, and those of `well_known`.
    pub(crate) fn paths(&self) -> Vec<String> {
        let own = [format!("{}/", self.path()), self.path()];
        let generation = self.deployment.current();
        let config = generation.config();
        let well_known =
            challenge::metadata_paths(config).into_iter().chain(config.directory.well_known.keys().cloned());
        own.into_iter().filter(|path| !path.is_empty()).chain(well_known).collect()
    }

    pub(crate) async fn answer<B>(&self, request: Box<Request<B>>, peer: Option<SocketAddr>) -> Response
    where
        B: HttpBody<Data = Bytes, Error: Into<BoxError>>,
    {
        let (mut parts, body) = request.into_parts();
        // The application can read the headers, and may log them.
        if let Some(credential) = parts.headers.get_mut(AUTHORIZATION) {
            credential.set_sensitive(true);
        }
        let mut generation = self.deployment.current();
        let address = address::client(&generation.config().access, peer, &parts.headers);
        let origin = match guard::check(generation.config(), &parts, address, self.is_embedded, P::CORS) {
            Ok(origin) => origin,
            Err(rejection) => return self.refuse(rejection),
        };
        let mut response = if origin.is_some() && parts.method == Method::OPTIONS {
            guard::preflight(&parts.headers, P::CORS.methods)
        } else if let Some(metadata) = challenge::metadata(&generation.pipeline.table, &parts) {
            metadata
        } else if let Some(text) = generation.config().directory.well_known.get(parts.uri.path()) {
            plain_text(text, &parts.method)
        } else if let Some(page) = self.protocol.answer_anyone(&parts) {
            page
        } else {
            match self.admit(&mut generation, &parts, address, body).await {
                Ok((caller, body)) => {
                    self.protocol
                        .answer(AuthenticatedRequest { generation, caller, address, parts, body })
                        .await
                }
                Err(rejection) => self.refuse(rejection),
            }
        };
        if let Some(origin) = origin {
            guard::share(response.headers_mut(), origin);
        }
        response
    }

    /// Identifies the caller, and reads the body. If that takes a while, `generation` becomes the latest.
    async fn admit<B>(
        &self,
        generation: &mut Arc<Generation>,
        parts: &Parts,
        address: Option<IpAddr>,
        body: B,
    ) -> Result<(Caller, Bytes), Rejection>
    where
        B: HttpBody<Data = Bytes, Error: Into<BoxError>>,
    {
        let mut caller = identify(generation, parts, address).await?;
        let mut memory = generation.pipeline.memory_for(&caller);
        let (body, is_late) = if body.is_end_stream() {
            (Bytes::new(), false)
        } else {
            let started = tokio::time::Instant::now();
            let body = body::read(body, &generation.config().limits, |bytes| memory.allows(bytes)).await?;
            (body, started.elapsed() >= RECHECK_AFTER)
        };
        // A sender decides how long its body takes. Meanwhile its key can have been revoked, its token
        // can have expired and the config can have changed, so all that has let it in is checked again.
        if is_late {
            *generation = self.deployment.current();
            guard::check(generation.config(), parts, address, self.is_embedded, P::CORS)?;
            caller = Box::pin(identify(generation, parts, address)).await?;
        }
        if self.deployment.closing().is_cancelled() {
            return Err(Rejection::new(
                StatusCode::SERVICE_UNAVAILABLE,
                "the server is shutting down; try again",
            ));
        }
        Ok((caller, body))
    }

    fn refuse(&self, rejection: Rejection) -> Response {
        self.deployment.current().count_refusal(rejection.status);
        self.protocol.refuse(rejection)
    }
}

fn plain_text(text: &str, method: &Method) -> Response {
    match *method {
        Method::GET | Method::HEAD => {
            ([(X_CONTENT_TYPE_OPTIONS, "nosniff")], text.to_owned()).into_response()
        }
        _ => (StatusCode::METHOD_NOT_ALLOWED, [(ALLOW, "GET, HEAD")]).into_response(),
    }
}

async fn identify(
    generation: &Generation,
    parts: &Parts,
    address: Option<IpAddr>,
) -> Result<Caller, Rejection> {
    let identified = generation
        .authenticator
        .identify(generation.config(), &parts.headers, &parts.extensions, address)
        .await;
    let caller = identified.map_err(|denied| challenge::refuse(&generation.pipeline.table, &denied))?;
    if let Some(cause) = generation.why_no_reach(&caller)
        && generation.authenticator.is_time_to_log_no_reach(&caller)
    {
        tracing::warn!(deployment = generation.config().name, subject = ?caller.subject(), "{cause}");
    }
    Ok(caller)
}
