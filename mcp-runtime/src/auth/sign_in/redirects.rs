//! Where a code may be sent, and from which hosts a client's metadata document may be fetched.

use http::Uri;

use super::seal::is_url_safe;
use crate::url::{is_loopback, web_url};

const MAX_LENGTH: usize = 512;

/// What a name in the config's `clients` stands for.
struct Published {
    name: &'static str,
    /// A `*` at the end stands for one plain segment.
    redirects: &'static [&'static str],
    documents_at: &'static [&'static str],
}

const PUBLISHED: [Published; 6] = [
    Published {
        name: "claude.ai",
        redirects: &["https://claude.ai/api/mcp/auth_callback", "https://claude.com/api/mcp/auth_callback"],
        documents_at: &["claude.ai", "claude.com"],
    },
    Published {
        name: "chatgpt",
        redirects: &[
            "https://chatgpt.com/connector_platform_oauth_redirect",
            "https://chatgpt.com/connector/oauth/*",
        ],
        documents_at: &["chatgpt.com"],
    },
    Published {
        name: "cursor",
        redirects: &[
            "https://www.cursor.com/agents/mcp/oauth/callback",
            "cursor://anysphere.cursor-mcp/oauth/callback",
        ],
        documents_at: &["cursor.com"],
    },
    // The documents of Claude Code, Codex and VS Code.
    Published { name: "loopback", redirects: &[], documents_at: &["claude.ai", "chatgpt.com", "vscode.dev"] },
    Published {
        name: "copilot-studio",
        redirects: &["https://global.consent.azure-apim.net/redirect/*"],
        documents_at: &[],
    },
    Published {
        name: "vscode.dev",
        redirects: &["https://vscode.dev/redirect"],
        documents_at: &["vscode.dev"],
    },
];

fn published(clients: &[String]) -> impl Iterator<Item = &'static Published> {
    PUBLISHED.iter().filter(|known| clients.iter().any(|name| name == known.name))
}

pub(super) fn is_allowed(clients: &[String], redirect: &str) -> bool {
    let is_segment = |text: &str| !text.is_empty() && is_url_safe(text);
    let fits = |pattern: &&str| match pattern.strip_suffix('*') {
        Some(start) => redirect.strip_prefix(start).is_some_and(is_segment),
        None => *pattern == redirect,
    };
    let is_listed = |client: &String| match client.as_str() {
        "loopback" => on_loopback(redirect).is_some(),
        own => own.contains("://") && is_same(own, redirect),
    };
    redirect.len() <= MAX_LENGTH
        && (clients.iter().any(is_listed) || published(clients).any(|known| known.redirects.iter().any(fits)))
}

/// Exactly the same, but for the port on loopback, which a program picks anew each time (RFC 8252).
pub(super) fn is_same(registered: &str, sent: &str) -> bool {
    registered == sent
        || on_loopback(registered).zip(on_loopback(sent)).is_some_and(|(registered, sent)| {
            (registered.host(), registered.path(), registered.query())
                == (sent.host(), sent.path(), sent.query())
        })
}

fn on_loopback(redirect: &str) -> Option<Uri> {
    let url = web_url(redirect).filter(|_| redirect.starts_with("http://") && redirect.is_ascii())?;
    let host = url.host().filter(|host| is_loopback(host))?;
    // Nothing but a port may follow the host, or a browser could read another host than we do.
    let port = url.authority()?.as_str().strip_prefix(host)?;
    (port.is_empty() || port.strip_prefix(':')?.parse::<u16>().is_ok()).then_some(url)
}

/// Who gets a code that is sent there, as a person is told. `None` for a program on their own computer.
pub(super) fn host(redirect: &str) -> Option<String> {
    web_url(redirect)
        .filter(|url| url.scheme_str() == Some("https"))
        .and_then(|url| url.host().map(str::to_owned))
}

pub(super) fn may_have_documents(clients: &[String], host: &str) -> bool {
    published(clients).any(|known| known.documents_at.contains(&host))
        || clients.iter().any(|own| self::host(own).is_some_and(|own| own.eq_ignore_ascii_case(host)))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::config::sign_in::CLIENT_NAMES;

    #[test]
    fn each_name_of_the_config_is_known() {
        assert_eq!(PUBLISHED.map(|known| known.name), CLIENT_NAMES);
    }

    #[test]
    fn only_a_listed_address_is_allowed() {
        let clients = ["claude.ai", "chatgpt", "loopback", "https://app.example/back"].map(str::to_owned);
        for allowed in [
            "https://claude.ai/api/mcp/auth_callback",
            "https://chatgpt.com/connector/oauth/a-1",
            "http://[::1]:7/x?y",
            "http://localhost",
            "https://app.example/back",
        ] {
            assert!(is_allowed(&clients, allowed), "{allowed}");
        }
        for other in [
            "https://claude.ai/api/mcp/auth_callback/../../x",
            "https://claude.ai/api/mcp/auth_callback?x",
            "https://claude.ai.evil.example/api/mcp/auth_callback",
            "https://chatgpt.com/connector/oauth/../x",
            "https://chatgpt.com/connector/oauth/",
            "https://app.example/back/",
            "https://vscode.dev/redirect",
            "http://localhost@evil.example/",
            "http://localhost:1@evil.example/",
            "http://localhost.evil.example/",
            "http://localhost:evil.example/",
            "http://localhost\\.evil.example/",
            "http://localhost/#x",
            "javascript://localhost/%0aalert(1)",
            "loopback",
            "claude.ai",
        ] {
            assert!(!is_allowed(&clients, other), "{other}");
        }
    }

    #[test]
    fn only_the_port_on_loopback_may_differ() {
        assert!(is_same("http://127.0.0.1/back", "http://127.0.0.1:8123/back"));
        assert!(!is_same("http://127.0.0.1/back", "http://127.0.0.1/other"));
        assert!(!is_same("http://127.0.0.1/back", "http://localhost/back"));
        assert!(!is_same("https://app.example/back", "https://app.example:8443/back"));
    }
}
