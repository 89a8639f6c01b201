//! Reads the cookies that a browser has sent, and pairs a session's cookie with its page secret.
//!
//! A browser sends a cookie to every port of its host, where another program may listen. So a session also needs
//! a *page secret*, which is given at sign-in and kept in the storage of the pages' own origin. It is derived from
//! the cookie, so nothing is stored on the server.

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use http::HeaderMap;
use http::header::COOKIE;
use sha2::{Digest, Sha256};

use crate::store::Secret;

/// The most cookies of one name that are tried. Another server on the host can set some too.
const MAX_TRIED: usize = 8;

/// What a browser is given when its person has signed in.
pub(crate) struct NewSession {
    pub set_cookie: String,
    pub page_secret: String,
}

pub(crate) fn values<'a>(headers: &'a HeaderMap, name: &'a str) -> impl Iterator<Item = &'a str> {
    // A line is not read as text, as the host's own cookies on it may hold any bytes.
    let cookies = headers.get_all(COOKIE).iter().flat_map(|line| line.as_bytes().split(|byte| *byte == b';'));
    let values =
        cookies.filter_map(|cookie| cookie.trim_ascii().strip_prefix(name.as_bytes())?.strip_prefix(b"="));
    values.take(MAX_TRIED).filter_map(|value| str::from_utf8(value).ok())
}

/// The cookie of this name that the `given` page secret belongs to.
pub(crate) fn session<'a>(
    headers: &'a HeaderMap,
    name: &'a str,
    secret: &Secret,
    given: Option<&str>,
) -> Option<&'a str> {
    // Hashes are compared, so that the time tells nothing of the secret.
    let given = Sha256::digest(given?);
    values(headers, name).find(|value| Sha256::digest(page_secret(secret, value)) == given)
}

pub(crate) fn page_secret(secret: &Secret, cookie: &str) -> String {
    let inner = Sha256::new_with_prefix("page secret\0").chain_update(cookie).finalize();
    URL_SAFE_NO_PAD.encode(Sha256::new_with_prefix(inner).chain_update(secret.bytes()).finalize())
}
