//! Finds an authorization server's endpoints in its metadata. Everything here blocks.

use std::time::Duration;

use crate::api::BoxError;
use crate::fetch::get_json;
use crate::url::{is_safe_url, metadata_urls};

/// For one request to the issuer.
pub(super) const REQUEST_TIMEOUT: Duration = Duration::from_secs(5);

/// The URL that the issuer's metadata has under `member`.
pub(super) fn endpoint(agent: &ureq::Agent, issuer: &str, member: &str) -> Result<Option<String>, BoxError> {
    for url in metadata_urls(issuer) {
        let Some(metadata) = get_json(agent, &url)? else { continue };
        if metadata["issuer"] != issuer {
            let named = &metadata["issuer"];
            return Err(
                format!("{url} names the issuer {named}; `auth.oauth.issuer` must be exactly that").into()
            );
        }
        if let Some(endpoint) = metadata[member].as_str().filter(|endpoint| is_safe_url(endpoint)) {
            return Ok(Some(endpoint.to_owned()));
        }
    }
    Ok(None)
}
