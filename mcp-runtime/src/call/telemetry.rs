//! How a request came, and how it was answered. Both are only for its span: no step may decide anything by them.

use std::net::IpAddr;
use std::sync::Arc;

use parking_lot::Mutex;
use serde_json::Value;
use tracing::Level;
use tracing::level_filters::LevelFilter;

use super::span_status::{Responded, SpanStatus};

/// The default is that of a call from this process, as by the `call` command or the test client.
#[derive(Clone, Default)]
pub(crate) struct RequestTelemetry(Option<Arc<Remote>>);

struct Remote {
    protocol: WireDetails,
    client_address: Option<IpAddr>,
    /// A request has several spans if it runs several `list` methods, or goes on after a confirmation. Its
    /// response follows from the latest.
    latest_span: Mutex<Option<Arc<SpanStatus>>>,
}

pub(crate) enum WireDetails {
    Mcp(McpMessage),
    #[cfg_attr(not(feature = "rest"), expect(dead_code, reason = "only REST makes one"))]
    Rest(RestRequest),
}

pub(crate) struct McpMessage {
    /// The JSON-RPC id.
    pub id: Value,
    pub protocol_version: &'static str,
    pub is_over_http: bool,
    /// Whether it asks to complete an argument of a prompt.
    pub completes_prompt: bool,
    /// The W3C trace context in its `_meta`.
    pub traceparent: Option<String>,
    pub tracestate: Option<String>,
}

pub(crate) struct RestRequest {
    /// `None` for one that HTTP does not define, which is the caller's own text.
    pub method: Option<&'static str>,
    /// The path's template, such as `/api/clients/{id}`. `None` if no route matches.
    pub route: Option<String>,
    pub path: String,
    pub scheme: &'static str,
    pub http_version: Option<&'static str>,
}

impl RequestTelemetry {
    /// The details are worked out only if some subscriber can want a call's span.
    pub(crate) fn new(protocol: impl FnOnce() -> WireDetails, client_address: Option<IpAddr>) -> Self {
        let remote =
            || Arc::new(Remote { protocol: protocol(), client_address, latest_span: Mutex::default() });
        Self((Level::INFO <= LevelFilter::current()).then(remote))
    }

    pub(super) fn protocol(&self) -> Option<&WireDetails> {
        self.0.as_ref().map(|remote| &remote.protocol)
    }

    pub(super) fn client_address(&self) -> Option<IpAddr> {
        self.0.as_ref()?.client_address
    }

    /// Keeps this span open until the request is answered or dropped, in place of any earlier one.
    pub(super) fn keep_open(&self, span: Arc<SpanStatus>) {
        self.replace_span(Some(span));
    }

    /// Tells the request's span, if it has one, what its client gets.
    pub(crate) fn responded(&self, response: Responded) {
        if let Some(span) = self.replace_span(None) {
            span.note_response(response);
        }
    }

    fn replace_span(&self, span: Option<Arc<SpanStatus>>) -> Option<Arc<SpanStatus>> {
        let mut latest = self.0.as_ref()?.latest_span.lock();
        std::mem::replace(&mut latest, span)
    }
}
