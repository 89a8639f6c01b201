//! Sends spans to an OpenTelemetry collector, over OTLP/HTTP. The standard variables configure it.

use std::time::Duration;

use bytes::Bytes;
use opentelemetry::trace::TracerProvider;
use opentelemetry_http::{HttpClient, HttpError};
use opentelemetry_otlp::{SpanExporter, WithHttpConfig};
use opentelemetry_sdk::Resource;
use opentelemetry_sdk::trace::SdkTracerProvider;
use tracing::Subscriber;
use tracing_subscriber::registry::LookupSpan;
use tracing_subscriber::{EnvFilter, Layer};

use super::output::Failure;

pub struct Exporter(SdkTracerProvider);

impl Exporter {
    /// `None` when no endpoint is set.
    pub fn from_environment(service: &str) -> Result<Option<Self>, Failure> {
        let is_set = |name| std::env::var_os(name).is_some_and(|value| !value.is_empty());
        if !is_set("OTEL_EXPORTER_OTLP_ENDPOINT") && !is_set("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT") {
            return Ok(None);
        }
        let client = Client(crate::fetch::agent(Duration::from_secs(10)));
        let exporter = SpanExporter::builder().with_http().with_http_client(client).build();
        let exporter = exporter.map_err(|error| {
            Failure::Usage(format!("the OTEL_EXPORTER_OTLP variables are not valid: {error}"))
        })?;
        let resource = Resource::builder();
        let resource = if is_set("OTEL_SERVICE_NAME") {
            resource
        } else {
            resource.with_service_name(service.to_owned())
        };
        Ok(Some(Self(
            SdkTracerProvider::builder()
                .with_batch_exporter(exporter)
                .with_resource(resource.build())
                .build(),
        )))
    }

    /// With a filter of its own, so that a quiet log does not end the traces.
    pub fn layer<S: Subscriber + for<'a> LookupSpan<'a>>(&self) -> impl Layer<S> + use<S> {
        tracing_opentelemetry::layer()
            .with_tracer(self.0.tracer("mcp-runtime"))
            .with_filter(EnvFilter::new("info,rmcp=off"))
    }
}

impl Drop for Exporter {
    fn drop(&mut self) {
        self.0.shutdown().ok();
    }
}

#[derive(Debug)]
struct Client(ureq::Agent);

#[async_trait::async_trait]
impl HttpClient for Client {
    // It may block: the batch exporter has a thread of its own.
    async fn send_bytes(&self, request: http::Request<Bytes>) -> Result<http::Response<Bytes>, HttpError> {
        let (head, mut body) = self.0.run(request.map(Vec::from))?.into_parts();
        Ok(http::Response::from_parts(head, body.read_to_vec()?.into()))
    }
}
