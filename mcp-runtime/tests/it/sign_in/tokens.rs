//! Codes, tokens and refreshes.

use futures_util::future::join_all;
use http::Request;
use serde_json::json;

use super::{
    Browser, Provider, REDIRECT, RULES, Site, URL, encoded, error, invalid_grant, location, parameter, start,
};
use crate::support::{Served, post, tool_call};

fn shared_store(folder: &tempfile::TempDir) -> String {
    format!("store.file = {}", json!(folder.path().join("shared.store")))
}

#[tokio::test]
async fn a_token_has_no_more_than_was_asked_for_and_granted() {
    let (_, site, browser) = start("").await;
    for (asked, ticked, expected) in [
        ("", &["vault", "admin"][..], json!(["admin", "vault"])),
        ("offline_access", &["vault"], json!(["vault"])),
        ("vault offline_access", &["vault", "admin", "made-up"], json!(["vault"])),
    ] {
        let page = browser.get(&site, &site.link(&[("scope", asked)])).await;
        let code = parameter(&location(&browser.consent(&site, &page, ticked).await), "code").unwrap();
        let tokens = site.exchange(&code, &[]).await.json();
        let widened = site.refresh(&tokens, &[("scope", "vault admin")]).await.json();
        for tokens in [tokens, widened] {
            assert_eq!(site.caller_of(&tokens).await["scopes"], expected, "{asked}");
        }
    }
}

#[tokio::test]
async fn a_refresh_can_ask_for_less() {
    let (_, site, browser) = start("").await;
    let tokens = site.refresh(&site.connect(&browser).await, &[("scope", "vault")]).await.json();
    assert_eq!(
        (&tokens["scope"], &site.caller_of(&tokens).await["scopes"]),
        (&json!("vault"), &json!(["vault"]))
    );
}

#[tokio::test]
async fn a_code_needs_its_verifier_its_client_and_its_address() {
    let (_, site, browser) = start("").await;
    let code = site.code(&browser).await;
    let other = site
        .register(&json!({ "redirect_uris": [REDIRECT], "token_endpoint_auth_method": "none" }))
        .await
        .json();
    for (changed, expected) in [
        (("code_verifier", ""), "invalid_request"),
        (("code_verifier", &*"x".repeat(43)), "invalid_grant"),
        (("client_id", other["client_id"].as_str().unwrap()), "invalid_grant"),
        (("redirect_uri", "https://claude.com/api/mcp/auth_callback"), "invalid_grant"),
        (("resource", "https://crm.example/other"), "invalid_target"),
        (("grant_type", "password"), "unsupported_grant_type"),
    ] {
        assert_eq!(error(&site.exchange(&code, &[changed]).await), (400, expected.to_owned()), "{changed:?}");
    }
    assert_eq!(site.exchange(&code, &[]).await.status, 200);
}

#[tokio::test]
async fn a_code_that_is_used_twice_ends_its_connection() {
    let (_, site, browser) = start("").await;
    let code = site.code(&browser).await;
    let tokens = site.exchange(&code, &[]).await.json();
    assert_eq!(site.status_with(&tokens).await, 200);
    for _ in 0..2 {
        assert_eq!(error(&site.exchange(&code, &[]).await), invalid_grant());
    }
    assert_eq!(site.status_with(&tokens).await, 401);
}

#[tokio::test]
async fn of_exchanges_at_once_on_two_replicas_one_at_most_succeeds() {
    let folder = tempfile::tempdir().unwrap();
    let (provider, site, browser) = start(&shared_store(&folder)).await;
    let second = Site { client: site.client.clone(), ..Site::at(&provider, &shared_store(&folder)).await };
    let code = site.code(&browser).await;
    let answers = join_all([&site, &second, &site, &second].map(|site| site.exchange(&code, &[]))).await;
    assert_eq!(answers.iter().filter(|answer| answer.status == 200).count(), 1);
}

#[tokio::test]
async fn a_confidential_client_needs_its_own_secret() {
    let (_, mut site, browser) = start("").await;
    let client = json!({ "redirect_uris": [REDIRECT], "token_endpoint_auth_method": "client_secret_post" });
    let [own, other] = [site.register(&client).await.json(), site.register(&client).await.json()];
    site.client = own["client_id"].as_str().unwrap().to_owned();
    let code = site.code(&browser).await;
    for secret in ["", "wrong", other["client_secret"].as_str().unwrap()] {
        assert_eq!(
            error(&site.exchange(&code, &[("client_secret", secret)]).await),
            (401, "invalid_client".to_owned())
        );
    }
    assert_eq!(
        site.exchange(&code, &[("client_secret", own["client_secret"].as_str().unwrap())]).await.status,
        200
    );
}

#[tokio::test]
async fn nothing_of_one_deployment_holds_at_another_with_the_same_store_and_secret() {
    let folder = tempfile::tempdir().unwrap();
    let (provider, site, browser) = start(&shared_store(&folder)).await;
    let config = std::fs::read_to_string(site.served.folder.path().join("mcp.toml")).unwrap();
    let folder = crate::support::folder(config.replace("deployments.test", "deployments.other"));
    let deployment = fixture::app().load(folder.path().join("mcp.toml"), "other").await.unwrap();
    let other = Site {
        served: Served { router: deployment.router(), deployment, folder },
        client: site.client.clone(),
    };
    let tokens = site.connect(&browser).await;
    assert_eq!(other.status_with(&tokens).await, 401);
    assert_eq!(error(&other.refresh(&tokens, &[]).await), (401, "invalid_client".to_owned()));
    assert!(location(&browser.get(&other, &format!("{URL}/account")).await).starts_with(&provider.url));
}

#[tokio::test]
async fn nothing_but_an_access_token_calls_a_tool() {
    let (_, site, browser) = start("").await;
    let (code, tokens) = (site.code(&browser).await, site.connect(&browser).await);
    let cookies: Vec<_> = browser.cookies.lock().unwrap().values().cloned().collect();
    for other in cookies.iter().map(String::as_str).chain([
        &*code,
        &site.client,
        tokens["refresh_token"].as_str().unwrap(),
    ]) {
        for sent in [other.to_owned(), format!("mcpa_{}", &other[5..])] {
            assert_eq!(site.status_with(&json!({ "access_token": sent })).await, 401);
        }
    }
    let with_cookie = Request::post("/mcp").header("content-type", "application/json");
    assert_eq!(browser.send(&site, with_cookie, tool_call("runs", json!({})).to_string()).await.status, 401);
    assert_eq!(site.served.send(post(&tool_call("runs", json!({})), &[])).await.status, 401);
}

#[tokio::test]
async fn refreshes_that_race_on_two_replicas_all_get_the_same_token() {
    let folder = tempfile::tempdir().unwrap();
    let (provider, site, browser) = start(&shared_store(&folder)).await;
    let second = Site { client: site.client.clone(), ..Site::at(&provider, &shared_store(&folder)).await };
    let first = site.connect(&browser).await;
    let mut tokens = first.clone();
    for _ in 0..3 {
        let answers =
            join_all([&site, &second].repeat(4).into_iter().map(|site| site.refresh(&tokens, &[]))).await;
        let next = answers[0].json();
        assert_ne!(next["refresh_token"], tokens["refresh_token"]);
        assert!(answers.iter().all(|answer| answer.status == 200 && answer.json()["refresh_token"] == next["refresh_token"]), "{answers:?}");
        tokens = next;
    }
    assert!(provider.books().refreshes < 12, "those that wait share one answer of the provider");
    assert_eq!(second.refresh(&first, &[]).await.json()["refresh_token"], tokens["refresh_token"]);
    assert_eq!(second.status_with(&tokens).await, 200);
}

#[tokio::test]
async fn a_token_that_was_replaced_long_ago_ends_the_connection() {
    let provider = Provider::start().await;
    provider.books().gives_no_refresh_token = true;
    let site = Site::at(&provider, "").await;
    let first = site.connect(&Browser::signed_in(&site, &provider, "ada").await).await;
    let mut tokens = first.clone();
    for _ in 0..=100 {
        tokens = site.refresh(&tokens, &[]).await.json();
    }
    assert_eq!(error(&site.refresh(&first, &[]).await), invalid_grant());
    assert_eq!(error(&site.refresh(&tokens, &[]).await), invalid_grant());
}

#[tokio::test]
async fn a_client_can_revoke_its_connection() {
    let (_, site, browser) = start("").await;
    let tokens = site.connect(&browser).await;
    for (token, status) in [("unknown", 200), (tokens["refresh_token"].as_str().unwrap(), 401)] {
        let form = encoded(&[("client_id", &site.client), ("token", token)], &[]);
        assert_eq!(site.send(Request::post("/mcp/oauth/revoke"), form).await.status, 200);
        assert_eq!(site.status_with(&tokens).await, status);
    }
}

#[tokio::test]
async fn the_store_has_no_code_or_token() {
    let folder = tempfile::tempdir().unwrap();
    let (_, site, browser) = start(&shared_store(&folder)).await;
    site.refresh(&site.connect(&browser).await, &[]).await;
    let stored =
        String::from_utf8_lossy(&std::fs::read(folder.path().join("shared.store")).unwrap()).into_owned();
    assert!(stored.contains("example.com"));
    for start in ["mcpa_", "mcpr_", "mcpg_", "mcpb_", "grant-of-the-provider"] {
        assert!(!stored.contains(start), "{start}");
    }
}

#[tokio::test]
async fn the_audit_log_names_the_client() {
    let (_, site, browser) = start("audit = 'audit.jsonl'").await;
    site.status_with(&site.connect(&browser).await).await;
    assert_eq!(
        site.served.audit_lines().await[0]["caller"],
        json!({ "subject": "ada", "tenant": null, "client": "claude.ai (Claude)" })
    );
}

#[tokio::test]
async fn the_cookie_is_secure_however_the_scheme_is_written() {
    let provider = Provider::start().await;
    let client = "auth.sign_in.client_id = 'crm'\nauth.sign_in.client_secret = 'sesame'";
    let keys = format!(
        "apis = ['Vault']\npublic_url = 'HTTPS://crm.example/mcp'\nstore = 'memory'\n\
        auth.sign_in.provider = '{}'\n{client}\n{RULES}",
        provider.url
    );
    let site = Site { served: Served::new(&fixture::app(), &keys).await, client: String::new() };
    let answer = Browser::default().get(&site, &format!("{URL}/account")).await;
    let cookie = answer.headers["set-cookie"].to_str().unwrap();
    assert!(cookie.starts_with("__Host-") && cookie.contains("; Secure"), "{cookie}");
}
