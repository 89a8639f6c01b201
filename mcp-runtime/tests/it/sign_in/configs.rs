//! What the commands make of `auth.sign_in`.

use crate::process::{Running, run};
use crate::support::folder;

const BASE: &str = "[deployments.a]\napis = ['Vault']\n";
const KEYS: &str = "auth.keys = 'keys.json'\nauth.sign_in.provider = 'keys'\n";

#[test]
fn check_names_each_mistake() {
    for (keys, said) in [
        ("auth.sign_in = {}", "has no `provider`"),
        ("auth.sign_in = { provider = 'github', client_id = 'a', client_secret = 'b' }", "has no `allow`"),
        (
            "auth.sign_in = { provider = 'https://id.example', allow = [{ claim = 'a', value = 'b' }] }",
            "has no `client_secret`",
        ),
        ("auth.sign_in.provider = 'keys'", "needs a key file"),
        (
            "auth.sign_in = { provider = 'host', allow = [{ claim = 'a', scope = 'b' }] }",
            "`allow` is not valid",
        ),
        ("auth.sign_in = { provider = 'host', client_id = 'a' }", "has no effect"),
        (&format!("{KEYS}auth.sign_in.clients = ['claude']"), "one of \"claude.ai\""),
        (&format!("{KEYS}auth.oauth.issuer = 'https://id.example'"), "both `sign_in` and `oauth`"),
        (&format!("{KEYS}approvals.when = 'always'"), "`approvals` has no `scope`"),
        (&format!("{KEYS}public_url = 'http://crm.example/mcp'"), "in the clear"),
        (&format!("{KEYS}public_url = 'https://crm.example/mcp'"), "names no store"),
        (&format!("{KEYS}listen = '0.0.0.0:8080'"), "add `public_url`"),
    ] {
        let mistakes = run(folder(format!("{BASE}{keys}")).path(), &["check"]).stderr;
        assert!(mistakes.contains(said), "{keys}: {mistakes}");
    }
}

#[test]
fn a_new_client_is_a_change_to_review() {
    let folder = folder(format!("{BASE}{KEYS}"));
    std::fs::write(folder.path().join("old.json"), run(folder.path(), &["contract", "export"]).stdout)
        .unwrap();
    std::fs::write(
        folder.path().join("mcp.toml"),
        format!("{BASE}{KEYS}auth.sign_in.clients = ['vscode.dev']"),
    )
    .unwrap();
    let ran = run(folder.path(), &["contract", "diff", "old.json"]);
    assert!(
        ran.stdout.contains("`vscode.dev` can now connect") && ran.stdout.contains("`chatgpt` can no longer"),
        "{ran:?}"
    );
}

#[test]
fn doctor_says_which_assistants_could_connect() {
    let public = "public_url = 'https://crm.example/mcp'\nstore = 'memory'";
    for (keys, hosted) in [("", "cannot connect without a public https URL"), (public, "can connect")] {
        let folder = folder(format!("{BASE}{KEYS}listen = '127.0.0.1:0'\n{keys}"));
        let server = Running::new(folder.path(), &["serve", "a"]);
        let ran = run(folder.path(), &["doctor", &server.url("a")]);
        let has = |step: &str, text: &str| {
            ran.stdout.lines().any(|line| line.contains(step) && line.contains(text))
        };
        assert!(
            ran.code == 0 && has("sign-in", "enters their key") && has("local agents", "can connect"),
            "{ran:?}"
        );
        assert!(
            has("claude.ai", hosted)
                && has("ChatGPT", hosted)
                && has("Copilot Studio", "auth.sign_in.clients"),
            "{ran:?}"
        );
    }
}

#[test]
fn check_notes_what_is_likely_a_slip() {
    let allow =
        "auth.sign_in = { provider = 'host', allow = [{ claim = 'a', value = 'b', scopes = ['valut'] }] }";
    for (keys, lint, said) in [
        (format!("{KEYS}public_url = 'http://127.0.0.1:8080'"), "public_url_path", "add `/mcp`"),
        (
            format!("{allow}\nstore = 'memory'\npublic_url = 'https://crm.example/mcp'"),
            "unknown_scope",
            "did you mean `vault`?",
        ),
    ] {
        let ran = run(folder(format!("{BASE}{keys}")).path(), &["check", "--format", "json"]);
        let report: serde_json::Value = ran.stdout.parse().unwrap_or_else(|_| panic!("{ran:?}"));
        let note = report["notes"].as_array().unwrap().iter().find(|note| note["lint"] == lint);
        assert!(note.is_some_and(|note| note["message"].as_str().unwrap().contains(said)), "{ran:?}");
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn doctor_says_of_no_assistant_that_it_can_connect_when_sign_in_fails() {
    let provider = super::Provider::start().await;
    let folder = folder(format!(
        "{BASE}listen = '127.0.0.1:0'\n[deployments.a.auth.sign_in]\nprovider = '{}/elsewhere'
        client_id = 'crm'\nclient_secret = 'sesame'\nallow = [{{ claim = 'a', value = 'b' }}]",
        provider.url
    ));
    let server = Running::new(folder.path(), &["serve", "a"]);
    let ran = run(folder.path(), &["doctor", &server.url("a")]);
    assert!(ran.code == 1 && ran.stdout.contains("cannot be used"), "{ran:?}");
    assert!(!ran.stdout.contains("can connect"), "{ran:?}");
}
