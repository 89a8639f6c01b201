//! The log on stderr, and the export of spans. A subscriber that is already installed is kept.

use std::io::IsTerminal;

use tracing_subscriber::layer::SubscriberExt;
use tracing_subscriber::util::SubscriberInitExt;
use tracing_subscriber::{EnvFilter, Layer};

use super::output::Failure;

/// Dropping the result sends the spans that are still waiting.
#[cfg_attr(not(feature = "otel"), expect(clippy::unnecessary_wraps, reason = "only the exporter can fail"))]
pub fn install(service: &str) -> Result<impl Sized + use<>, Failure> {
    // rmcp logs a client's every mistake as a warning.
    let filter = EnvFilter::try_from_default_env().unwrap_or_else(|_| EnvFilter::new("info,rmcp=error"));
    let log = tracing_subscriber::fmt::layer()
        .with_ansi(std::io::stderr().is_terminal())
        .with_writer(std::io::stderr);
    let subscriber = tracing_subscriber::registry().with(log.with_filter(filter));
    #[cfg(feature = "otel")]
    {
        let exporter = super::otlp::Exporter::from_environment(service)?;
        subscriber.with(exporter.as_ref().map(super::otlp::Exporter::layer)).try_init().ok();
        Ok(exporter)
    }
    #[cfg(not(feature = "otel"))]
    {
        subscriber.try_init().ok();
        if std::env::var_os("OTEL_EXPORTER_OTLP_ENDPOINT").is_some() {
            tracing::warn!(
                "{service} exports no spans: it was built without the feature `otel` of mcp-runtime"
            );
        }
        Ok(())
    }
}
