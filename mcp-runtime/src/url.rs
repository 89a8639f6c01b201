//! What a URL says: whether it is usable, its origin, and where its metadata is.

use std::net::IpAddr;

use http::Uri;

/// Parses an http or https URL that has no user and no fragment, and that a header can quote.
pub(crate) fn web_url(text: &str) -> Option<Uri> {
    let url: Uri = text.parse().ok()?;
    let is_plain = !text.contains(['#', '"', '\\']) && !url.authority()?.as_str().contains('@');
    (is_plain && matches!(url.scheme_str()?, "http" | "https")).then_some(url)
}

/// The URL of a metadata document about `url`. Its well-known `name` goes between the host and the path.
pub(crate) fn well_known(url: &str, name: &str) -> Option<String> {
    let url = web_url(url)?;
    Some(format!(
        "{}://{}/.well-known/{name}{}",
        url.scheme_str()?,
        url.authority()?,
        url.path().trim_end_matches('/')
    ))
}

/// The origin of a URL, written as by [`origin`].
#[cfg(any(feature = "cli", feature = "oauth"))]
pub(crate) fn origin_of(url: &Uri) -> Option<String> {
    origin(&format!("{}://{}", url.scheme_str()?, url.authority()?))
}

pub(crate) fn is_https(url: &str) -> bool {
    url.split_once(':').is_some_and(|(scheme, _)| scheme.eq_ignore_ascii_case("https"))
}

/// Writes an origin as a browser does: in lower case, with no path and no default port.
pub(crate) fn origin(text: &str) -> Option<String> {
    let url: Uri = text.to_ascii_lowercase().parse().ok()?;
    let scheme = url.scheme_str()?;
    let authority = url.authority()?;
    let has_default_port = matches!((scheme, url.port_u16()), ("http", Some(80)) | ("https", Some(443)));
    let host = if has_default_port { authority.host() } else { authority.as_str() };
    (url.path() == "/" && url.query().is_none() && !text.contains(['@', '*']))
        .then(|| format!("{scheme}://{host}"))
}

/// Whether a host, which is given without its port, is this machine.
pub(crate) fn is_loopback(host: &str) -> bool {
    host.eq_ignore_ascii_case("localhost")
        || host.trim_matches(['[', ']']).parse::<IpAddr>().is_ok_and(|ip| ip.is_loopback())
}

/// Where an authorization server's metadata can be: by RFC 8414, and then by the two forms of `OpenID`
/// discovery. That is the order in which MCP has clients try them.
#[cfg(any(feature = "cli", feature = "oauth"))]
pub(crate) fn metadata_urls(server: &str) -> Vec<String> {
    let inserted =
        ["oauth-authorization-server", "openid-configuration"].map(|name| well_known(server, name));
    let appended = format!("{}/.well-known/openid-configuration", server.trim_end_matches('/'));
    let mut urls: Vec<String> = inserted.into_iter().flatten().chain([appended]).collect();
    urls.dedup();
    urls
}

/// Whether what comes from this URL cannot be changed on the way.
pub(crate) fn is_safe_url(text: &str) -> bool {
    web_url(text).is_some_and(|url| url.scheme_str() == Some("https") || url.host().is_some_and(is_loopback))
}
