//! Puts a call's span into its caller's trace, by the W3C `traceparent` and `tracestate`.
//!
//! A message and the HTTP request that carries it can be in different traces. The message's context then
//! is the parent, and the request's is a link.

use tracing::Span;

use crate::call::request::Request;
use crate::call::telemetry::WireDetails;

/// Call it before the span is first entered.
pub(super) fn continue_trace(span: &Span, request: &Request) {
    let in_message = TraceContext::of_message(request);
    let in_headers = TraceContext::of_headers(request);
    let Some(caller) = in_message.as_ref().or(in_headers.as_ref()) else { return };
    // Without an exporter, this still ties the log to the caller's trace.
    span.record("trace_id", caller.parent.split('-').nth(1).filter(|id| id.len() == 32));
    #[cfg(feature = "otel")]
    set_parent(span, in_message, in_headers);
}

#[cfg(feature = "otel")]
fn set_parent(span: &Span, in_message: Option<TraceContext<'_>>, in_headers: Option<TraceContext<'_>>) {
    use opentelemetry::Context;
    use opentelemetry::trace::TraceContextExt;
    use tracing_opentelemetry::OpenTelemetrySpanExt;

    let trace_id = |context: &Context| context.span().span_context().trace_id();
    // A host that traces its HTTP requests has a span of its own, which has continued the headers' trace.
    let of_host = Span::current().context();
    let in_headers = in_headers.and_then(TraceContext::extract);
    let of_request = in_headers.filter(|remote| trace_id(remote) != trace_id(&of_host)).unwrap_or(of_host);
    let parent = match in_message.and_then(TraceContext::extract) {
        Some(of_message) => {
            span.add_link(of_request.span().span_context().clone());
            of_message
        }
        None => of_request,
    };
    span.set_parent(parent).ok();
}

/// Both parts come from the message, or both from the headers: a state belongs to its own parent.
struct TraceContext<'a> {
    parent: &'a str,
    #[cfg_attr(not(feature = "otel"), expect(dead_code, reason = "only the exporter passes it on"))]
    state: Option<String>,
}

impl<'a> TraceContext<'a> {
    fn of_message(request: &'a Request) -> Option<Self> {
        let WireDetails::Mcp(message) = request.telemetry.protocol()? else { return None };
        Some(Self { parent: message.traceparent.as_deref()?, state: message.tracestate.clone() })
    }

    fn of_headers(request: &'a Request) -> Option<Self> {
        let parent = request.headers.get("traceparent")?.to_str().ok()?;
        let lines = request.headers.get_all("tracestate").iter().filter_map(|line| line.to_str().ok());
        Some(Self {
            parent,
            state: Some(lines.collect::<Vec<_>>().join(",")).filter(|state| !state.is_empty()),
        })
    }

    /// `None` if the `traceparent` is not valid.
    #[cfg(feature = "otel")]
    fn extract(self) -> Option<opentelemetry::Context> {
        use opentelemetry::propagation::TextMapPropagator;
        use opentelemetry::trace::TraceContextExt;
        use opentelemetry_sdk::propagation::TraceContextPropagator;

        let mut carrier =
            std::collections::HashMap::from([("traceparent".to_owned(), self.parent.to_owned())]);
        carrier.extend(self.state.map(|state| ("tracestate".to_owned(), state)));
        let context =
            TraceContextPropagator::new().extract_with_context(&opentelemetry::Context::new(), &carrier);
        context.has_active_span().then_some(context)
    }
}
