//! The HTTP client for what the runtime itself has to ask of other servers.

use std::sync::Arc;
use std::time::Duration;

use ureq::tls::{RootCerts, TlsConfig};

/// It blocks, trusts the system's certificates, follows no redirect, and takes any status.
pub fn agent(timeout: Duration) -> ureq::Agent {
    let tls = TlsConfig::builder()
        .root_certs(RootCerts::PlatformVerifier)
        .unversioned_rustls_crypto_provider(Arc::new(crate::tls::cryptography()));
    let config = ureq::Agent::config_builder().tls_config(tls.build()).timeout_global(Some(timeout));
    config.max_redirects(0).http_status_as_error(false).build().into()
}
