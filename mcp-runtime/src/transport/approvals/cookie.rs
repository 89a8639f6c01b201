//! Remembers in a browser that its person has entered an API key.
//!
//! The cookie holds the key's hash under the deployment's seal, and not the key. So nothing in it can
//! call a tool, and nobody can make one from the key file. The key is looked up again for each
//! request, so the cookie ends with it.
//!
//! The cookie names no `Path`. A browser then limits it to the folder of the URL that set it, which
//! is `{path}/approvals` as the browser sees it, under whatever prefix a host or a proxy has added.

use std::time::Duration;

use http::header::ORIGIN;
use http::request::Parts;
use rmcp::model::SealOptions;

use crate::auth::cookie::{self, NewSession};
use crate::auth::key_file;
use crate::running::Generation;
use crate::url::is_https;

const LIFETIME: Duration = Duration::from_hours(30 * 24);

/// Signs the holder of this key in.
pub(super) fn remember(generation: &Generation, request: &Parts, key: &str) -> NewSession {
    let name = name(generation);
    let sealing = SealOptions::new().associated_data(name.as_bytes()).ttl(LIFETIME);
    let secret = &generation.pipeline.shared.secret;
    let sealed = secret.sealer().seal_with(key_file::hash(key).as_bytes(), &sealing);
    NewSession {
        set_cookie: set(generation, request, &sealed, LIFETIME),
        page_secret: cookie::page_secret(secret, &sealed),
    }
}

/// The value of `Set-Cookie` that signs out.
pub(super) fn forget(generation: &Generation, request: &Parts) -> String {
    set(generation, request, "", Duration::ZERO)
}

/// The hash of the key with which this browser has signed in.
pub(super) fn remembered_key(
    generation: &Generation,
    request: &Parts,
    page_secret: Option<&str>,
) -> Option<String> {
    let name = name(generation);
    let secret = &generation.pipeline.shared.secret;
    let sealed = cookie::session(&request.headers, &name, secret, page_secret)?;
    String::from_utf8(secret.sealer().open_with(sealed, name.as_bytes()).ok()?).ok()
}

pub(super) fn is_sent(generation: &Generation, request: &Parts) -> bool {
    cookie::values(&request.headers, &name(generation)).next().is_some()
}

/// Cookies take no notice of ports, so deployments on one host need different names for theirs.
fn name(generation: &Generation) -> String {
    format!("mcp_approver_{}", generation.config().name)
}

fn set(generation: &Generation, request: &Parts, value: &str, lifetime: Duration) -> String {
    let public_url = generation.config().network.public_url.as_deref();
    let origin = request.headers.get(ORIGIN).and_then(|origin| origin.to_str().ok());
    let secure = if public_url.into_iter().chain(origin).any(is_https) { "; Secure" } else { "" };
    // `Strict` would leave the cookie off when a person follows a link from a chat.
    format!("{}={value}; Max-Age={}; HttpOnly; SameSite=Lax{secure}", name(generation), lifetime.as_secs())
}
