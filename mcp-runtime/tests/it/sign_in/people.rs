//! Who is let in, and for how long.

use http::Request;
use mcp_runtime::Caller;
use serde_json::json;

use super::{Browser, Provider, Site, URL, error, field, invalid_grant, location, parameter, start};
use crate::process::run;

/// The status of the callback, for somebody with these claims.
async fn signs_in(site: &Site, provider: &Provider, claims: serde_json::Value) -> u16 {
    provider.books().people.insert("someone".to_owned(), claims);
    let browser = Browser::default();
    let back = provider.sign_in(&location(&browser.get(site, &site.link(&[])).await), "someone");
    browser.get(site, &back).await.status.as_u16()
}

#[tokio::test]
async fn a_person_whom_no_rule_lets_in_gets_no_session() {
    let (provider, site, _) = start("").await;
    for (claims, status) in [
        (json!({}), 403),
        (json!({ "hd": "example.com.evil.example", "groups": ["not leads"] }), 403),
        (json!({ "email": "guest@example.org" }), 403),
        (json!({ "email": "guest@example.org", "email_verified": false }), 403),
        (json!({ "email": "guest@example.org", "email_verified": "true" }), 200),
        (json!({ "groups": ["leads"] }), 200),
    ] {
        assert_eq!(signs_in(&site, &provider, claims.clone()).await, status, "{claims}");
    }
}

#[tokio::test]
async fn an_id_token_of_another_sign_in_client_or_issuer_is_refused() {
    let (provider, site, _) = start("").await;
    for (name, value) in [
        ("nonce", json!("other")),
        ("aud", json!("other")),
        ("azp", json!("other")),
        ("iss", json!("https://other.example")),
        ("exp", json!(1)),
    ] {
        assert!(
            signs_in(&site, &provider, json!({ "hd": "example.com", name: value })).await >= 400,
            "{name}"
        );
    }
}

#[tokio::test]
async fn the_subject_and_the_tenant_come_from_their_claims() {
    let provider = Provider::start().await;
    let site =
        Site::at(&provider, "auth.sign_in.subject_claim = 'oid'\nauth.sign_in.tenant_claim = 'hd'").await;
    assert_eq!(signs_in(&site, &provider, json!({ "hd": "example.com" })).await, 403);
    provider.books().people.get_mut("bob").unwrap()["oid"] = 7.into();
    let caller =
        site.caller_of(&site.connect(&Browser::signed_in(&site, &provider, "bob").await).await).await;
    assert_eq!((&caller["subject"], &caller["tenant"]), (&json!("7"), &json!("example.com")));
}

#[tokio::test]
async fn a_reload_takes_rights_away_at_once() {
    let (_, site, browser) = start("").await;
    let tokens = site.connect(&browser).await;
    assert_eq!(site.caller_of(&tokens).await["scopes"], json!(["admin", "approve", "vault"]));
    site.served.reload("'leads'", "'board'").await;
    assert_eq!(site.caller_of(&tokens).await["scopes"], json!(["vault"]));
    site.served.reload("'example.com'", "'example.net'").await;
    assert_eq!(
        (site.status_with(&tokens).await, error(&site.refresh(&tokens, &[]).await)),
        (401, invalid_grant())
    );
}

#[tokio::test]
async fn a_refresh_renews_the_claims() {
    let (provider, site, browser) = start("").await;
    let tokens = site.connect(&browser).await;
    provider.books().people.get_mut("ada").unwrap()["groups"] = json!([]);
    assert_eq!(site.refresh(&tokens, &[]).await.json()["scope"], "vault");
}

#[tokio::test]
async fn somebody_who_leaves_loses_every_connection_for_good() {
    let (provider, site, browser) = start("").await;
    let (first, second) = (site.connect(&browser).await, site.connect(&browser).await);
    let ada = provider.books().people.remove("ada").unwrap();
    assert_eq!(error(&site.refresh(&first, &[]).await), invalid_grant());
    assert!(location(&browser.get(&site, &format!("{URL}/account")).await).starts_with(&provider.url));
    provider.books().people.insert("ada".to_owned(), ada);
    Browser::signed_in(&site, &provider, "ada").await;
    assert_eq!(site.status_with(&second).await, 401);
}

#[tokio::test]
async fn a_provider_that_is_down_signs_nobody_out() {
    let (provider, site, browser) = start("").await;
    let tokens = site.connect(&browser).await;
    provider.books().is_down = true;
    assert_eq!(error(&site.refresh(&tokens, &[]).await), (503, "temporarily_unavailable".to_owned()));
    assert_eq!(site.status_with(&tokens).await, 200);
    provider.books().is_down = false;
    assert_eq!(site.refresh(&tokens, &[]).await.status, 200);
}

#[tokio::test]
async fn a_fault_of_userinfo_takes_no_claim_away() {
    let provider = Provider::start().await;
    let in_leads = Some(json!({ "sub": "stranger", "groups": ["leads"] }));
    provider.books().userinfo.clone_from(&in_leads);
    let site = Site::at(&provider, "").await;
    let tokens = site.connect(&Browser::signed_in(&site, &provider, "stranger").await).await;
    provider.books().userinfo = None;
    assert_eq!(site.refresh(&tokens, &[]).await.status, 503);
    provider.books().userinfo = in_leads;
    assert_eq!(site.refresh(&tokens, &[]).await.json()["scope"], "admin approve");
}

#[tokio::test]
async fn with_another_client_at_the_provider_everybody_signs_in_again() {
    let (provider, site, browser) = start("").await;
    let tokens = site.connect(&browser).await;
    site.served.reload("client_id = 'crm'", "client_id = 'new'").await;
    assert_eq!(error(&site.refresh(&tokens, &[]).await), invalid_grant());
    assert!(location(&browser.get(&site, &format!("{URL}/account")).await).starts_with(&provider.url));
}

#[tokio::test]
async fn a_stranger_cannot_have_us_flood_the_provider() {
    let (provider, site, _) = start("").await;
    let browser = Browser::default();
    let link = location(&browser.get(&site, &format!("{URL}/account")).await);
    let back = provider.sign_in(&link, "nobody");
    let mut statuses = Vec::new();
    for _ in 0..125 {
        statuses.push(browser.get(&site, &back).await.status.as_u16());
    }
    assert_eq!(statuses[118..120], [403, 429]);
}

#[tokio::test]
async fn a_connection_lasts_a_day_where_the_provider_cannot_be_asked() {
    let provider = Provider::start().await;
    provider.books().gives_no_refresh_token = true;
    let site = Site::at(&provider, "").await;
    let browser = Browser::signed_in(&site, &provider, "ada").await;
    site.connect(&browser).await;
    let page = browser.get(&site, &format!("{URL}/account")).await.body;
    assert!(page.contains("in 23 hours") || page.contains("in 24 hours"), "{page}");
}

#[tokio::test]
async fn a_person_disconnects_only_their_own() {
    let (provider, site, ada) = start("").await;
    let tokens = site.connect(&ada).await;
    let page = ada.get(&site, &format!("{URL}/account")).await;
    for (browser, status) in [(Browser::signed_in(&site, &provider, "bob").await, 200), (ada, 401)] {
        browser.post(&site, "account", &[("disconnect", field(&page, "disconnect"))]).await;
        assert_eq!(site.status_with(&tokens).await, status);
    }
    assert_eq!(error(&site.refresh(&tokens, &[]).await), invalid_grant());
}

#[tokio::test]
async fn a_persons_oldest_connection_gives_way_to_the_fifty_first() {
    let (_, site, browser) = start("").await;
    let mut all = Vec::new();
    for _ in 0..51 {
        all.push(site.connect(&browser).await);
    }
    assert_eq!([site.status_with(&all[0]).await, site.status_with(&all[1]).await], [401, 200]);
}

#[tokio::test]
async fn a_persons_key_opens_pages_and_an_agents_calls_tools() {
    let site =
        Site::new("auth.keys = 'keys.json'\nauth.sign_in.provider = 'keys'\nstore.file = 'mcp.store'").await;
    let command = |words: &str| {
        run(site.served.folder.path(), &words.split(' ').collect::<Vec<_>>()).stdout.trim().to_owned()
    };
    let [person, agent] =
        [" --person", ""].map(|flag| command(&format!("key new test --subject ada --scopes vault{flag}")));
    let browser = Browser::default();
    for (key, on_page, at_tool) in [(&agent, 403, 200), (&person, 200, 401)] {
        assert_eq!(browser.post(&site, "oauth/sign-in", &[("key", key)]).await.status, on_page);
        assert_eq!(site.status_with(&json!({ "access_token": key })).await, at_tool);
    }
    let (kept, revoked) = (site.connect(&browser).await, site.connect(&browser).await);
    let listed: serde_json::Value = command("connections list test --format json").parse().unwrap();
    assert_eq!((&listed[1]["subject"], &listed[1]["client"]), (&json!("ada"), &json!("claude.ai (Claude)")));
    command(&format!("connections revoke test {}", listed[1]["id"].as_str().unwrap()));
    assert_eq!(site.status_with(&revoked).await, 401);

    assert_eq!(site.refresh(&kept, &[]).await.status, 200);
    command(&format!("key revoke {}", person.split('_').nth(1).unwrap()));
    assert_eq!(error(&site.refresh(&kept, &[]).await), invalid_grant());
}

#[tokio::test]
async fn a_host_names_the_person_but_never_for_a_request_with_a_credential() {
    let site =
        Site::new("auth.sign_in = { provider = 'host', login_url = 'https://crm.example/login' }").await;
    let login = location(&Browser::default().get(&site, &site.link(&[])).await);
    assert_eq!(parameter(&login, "return_to").unwrap(), site.link(&[]));

    let browser = Browser {
        at_host: Some(Caller::new("ada").with_tenant("acme").with_scopes(["vault"])),
        ..Browser::default()
    };
    let caller = site.caller_of(&site.connect(&browser).await).await;
    assert_eq!(caller, json!({ "subject": "ada", "tenant": "acme", "scopes": ["vault"], "claims": {} }));
    let as_agent = Request::get("/mcp/account").header("authorization", "Bearer of-the-host");
    assert_eq!(browser.send(&site, as_agent, String::new()).await.status, 303);
}

#[tokio::test(flavor = "multi_thread")]
async fn an_operator_finds_a_person_by_their_email() {
    let (provider, site, _) = start("store.file = 'mcp.store'").await;
    let claims = json!({ "email": "guest@example.org", "email_verified": true });
    provider.books().people.insert("10001".to_owned(), claims);
    site.connect(&Browser::signed_in(&site, &provider, "10001").await).await;
    let connections = |words: &[&str]| run(site.served.folder.path(), &[&["connections"], words].concat());
    let listed = || connections(&["list", "test", "--format", "json"]).stdout.parse::<serde_json::Value>();
    assert_eq!(listed().unwrap()[0]["name"], "guest@example.org");
    assert_eq!(connections(&["revoke", "test", "--subject", "guest@example.org"]).code, 0);
    assert_eq!(listed().unwrap(), json!([]));
}

#[tokio::test(flavor = "multi_thread")]
async fn a_name_that_two_people_have_ends_no_connection() {
    let (provider, site, _) = start("store.file = 'mcp.store'").await;
    for subject in ["10001", "10002"] {
        let claims = json!({ "hd": "example.com", "preferred_username": "sam" });
        provider.books().people.insert(subject.to_owned(), claims);
        site.connect(&Browser::signed_in(&site, &provider, subject).await).await;
    }
    let ran = run(site.served.folder.path(), &["connections", "revoke", "test", "--subject", "sam"]);
    assert!(ran.code == 2 && ran.stderr.contains("several people"), "{ran:?}");
}
