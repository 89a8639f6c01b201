//! The tracing span of a call.

use tracing::Span;
use tracing::field::Empty;

use super::Outcome;
use crate::call::Request;

pub fn open(deployment: &str, tool: Option<&str>, request: &Request<'_>) -> Span {
    let span = tracing::info_span!(
        "tools/call",
        deployment,
        tool,
        subject = request.caller.subject(),
        trace_id = Empty,
        outcome = Empty,
        otel.status_code = Empty,
    );
    if span.is_disabled() {
        return span;
    }
    if let Some(parent) = request.traceparent.or_else(|| request.headers.get("traceparent")?.to_str().ok()) {
        // Without an exporter, this still ties the log to the caller's trace.
        span.record("trace_id", parent.split('-').nth(1).filter(|id| id.len() == 32));
        #[cfg(feature = "otel")]
        continue_trace(&span, parent);
    }
    span
}

pub fn close(span: &Span, outcome: Outcome) {
    span.record("outcome", outcome.name());
    if matches!(outcome, Outcome::Error | Outcome::Internal) {
        span.record("otel.status_code", "ERROR");
    }
    tracing::debug!(parent: span, "call ended");
}

#[cfg(feature = "otel")]
fn continue_trace(span: &Span, parent: &str) {
    use opentelemetry::propagation::TextMapPropagator;
    use opentelemetry_sdk::propagation::TraceContextPropagator;
    use tracing_opentelemetry::OpenTelemetrySpanExt;

    let carrier = std::collections::HashMap::from([("traceparent".to_owned(), parent.to_owned())]);
    span.set_parent(TraceContextPropagator::new().extract(&carrier)).ok();
}
