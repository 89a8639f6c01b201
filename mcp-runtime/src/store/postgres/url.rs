//! Reads a Postgres URL as libpq does. The driver knows only three of its modes of TLS, and none of its files.

use percent_encoding::percent_decode_str;
use tokio_postgres::Config;
use tokio_postgres::config::{LoadBalanceHosts, SslMode, TargetSessionAttrs};

use super::tls::{Tls, Verify};
use crate::api::error::ToolError;

/// Reports what is wrong with the URL. It opens no file, and connects to nothing.
pub(in crate::store) fn check(url: &str) -> Result<(), String> {
    parse(url).map(drop)
}

pub(super) fn parse(url: &str) -> Result<(Config, Tls), String> {
    let (base, query) = url.split_once('?').unwrap_or((url, ""));
    let mut mode = None;
    let mut tls = Tls::default();
    let mut for_driver = Vec::new();
    for pair in query.split('&').filter(|pair| !pair.is_empty()) {
        let (name, value) = pair.split_once('=').unwrap_or((pair, ""));
        let value = Some(percent_decode_str(value).decode_utf8_lossy().into_owned());
        match name {
            "sslmode" => mode = value,
            "sslrootcert" => tls.roots = value,
            "sslcert" => tls.certificate = value,
            "sslkey" => tls.key = value,
            _ => for_driver.push(pair),
        }
    }
    // The driver's error names an unknown parameter, which after a `?` in a password is a part of that.
    if query.split('&').any(|pair| pair.split('=').next().is_some_and(|name| name.contains('@'))) {
        return Err("it has a `?` before its host".to_owned());
    }
    // It would take all before an `@` for the credentials.
    let config = format!("{base}?{}", for_driver.join("&").replace('@', "%40")).parse::<Config>();
    let mut config = config.map_err(|error| ToolError::internal(error).message().to_owned())?;
    if config.get_hosts().is_empty() && config.get_hostaddrs().is_empty() {
        return Err("it names no host".to_owned());
    }

    let trusts_system = tls.roots.take_if(|roots| roots == "system").is_some();
    let if_roots = if tls.roots.is_some() { Verify::Authority } else { Verify::Nothing };
    let (ssl_mode, verify) =
        match mode.as_deref().unwrap_or(if trusts_system { "verify-full" } else { "prefer" }) {
            "verify-full" => (SslMode::Require, Verify::AuthorityAndName),
            // Anybody can get a certificate from a public authority.
            _ if trusts_system => return Err("`sslrootcert=system` needs `sslmode=verify-full`".to_owned()),
            "verify-ca" if tls.roots.is_none() => {
                return Err("`sslmode=verify-ca` needs `sslrootcert`".to_owned());
            }
            "verify-ca" | "require" => (SslMode::Require, if_roots),
            "prefer" | "allow" => (SslMode::Prefer, if_roots),
            "disable" => (SslMode::Disable, Verify::Nothing),
            _ => {
                return Err(
                    "`sslmode` is none of disable, allow, prefer, require, verify-ca and verify-full"
                        .to_owned(),
                );
            }
        };
    config.ssl_mode(ssl_mode);
    tls.verify = verify;

    if config.get_hosts().len() > 1 {
        // In a fixed order, a first host that is frozen would use up every attempt's time.
        config
            .target_session_attrs(TargetSessionAttrs::ReadWrite)
            .load_balance_hosts(LoadBalanceHosts::Random);
    }
    if config.get_application_name().is_none() {
        config.application_name("mcp-runtime");
    }
    Ok((config, tls))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sslmode_means_what_it_does_to_libpq() {
        for (query, mode, verify) in [
            ("", SslMode::Prefer, Verify::Nothing),
            ("sslmode=disable", SslMode::Disable, Verify::Nothing),
            ("sslmode=require&connect_timeout=5", SslMode::Require, Verify::Nothing),
            ("sslmode=require&sslrootcert=ca.pem", SslMode::Require, Verify::Authority),
            ("sslmode=verify-ca&sslrootcert=ca.pem", SslMode::Require, Verify::Authority),
            ("sslmode=verify-full", SslMode::Require, Verify::AuthorityAndName),
            ("sslrootcert=system", SslMode::Require, Verify::AuthorityAndName),
        ] {
            let (config, tls) = parse(&format!("postgres://db.example/shop?{query}")).unwrap();
            assert_eq!((config.get_ssl_mode(), tls.verify), (mode, verify), "{query}");
        }
    }

    #[test]
    fn a_parameter_can_hold_an_at_sign() {
        let (config, _) = parse("postgres://db/shop?password=hunter2&user=me@there").unwrap();
        assert_eq!((config.get_user(), config.get_dbname()), (Some("me@there"), Some("shop")));
    }

    #[test]
    fn a_wrong_url_is_refused_without_its_password() {
        for url in [
            "postgres://me:hunter2@db/shop?sslmode=verify",
            "postgres://me:hunter2@db/shop?sslmode=verify-ca",
            "postgres://me:hunter2@db/shop?sslmode=require&sslrootcert=system",
            "postgres://me:hunter2@db/shop?schema=public",
            "postgres://me:a?hunter2@db/shop?sslmode=require",
            "postgres://me:hunter2@/shop",
        ] {
            assert!(!check(url).unwrap_err().contains("hunter2"), "{url}");
        }
    }
}
