//! A person who has signed in decides on their own agent's calls.

use http::Request;
use serde_json::{Value, json};

use super::{Browser, Site, URL, field, location, start};
use crate::process::run;
use crate::support::text;

async fn erase(site: &Site, tokens: &Value) -> String {
    text(&site.call(tokens, "erase", json!({ "what": "drafts" })).await.result())
}

/// The path of the request's page.
async fn ask(site: &Site, tokens: &Value) -> String {
    let pending = erase(site, tokens).await;
    pending
        .split_once(&format!("{URL}/"))
        .unwrap_or_else(|| panic!("{pending}"))
        .1
        .split(' ')
        .next()
        .unwrap()
        .to_owned()
}

const YES: &[(&str, &str)] = &[("approve", "true")];

#[tokio::test]
async fn with_no_further_key_a_person_decides_on_their_own_calls_alone() {
    let (provider, site, ada) = start("").await;
    let tokens = site.connect(&ada).await;
    let page = ask(&site, &tokens).await;
    let bob = Browser::signed_in(&site, &provider, "bob").await;
    assert!(bob.get(&site, &format!("{URL}/approvals")).await.body.contains("Nothing is waiting"));
    assert_eq!(bob.post(&site, &page, YES).await.status, 404);
    assert!(
        location(&Browser::default().get(&site, &format!("{URL}/{page}")).await)
            .contains("/oauth/sign-in?next=approvals")
    );
    assert!(ada.get(&site, &format!("{URL}/approvals")).await.body.contains("Erase"));
    assert_eq!(ada.post(&site, &page, YES).await.status, 303);
    assert_eq!(erase(&site, &tokens).await, "drafts in 1");
}

#[tokio::test]
async fn an_agent_cannot_approve_though_its_person_is_an_approver() {
    let (provider, site, ada) = start("approvals.scope = 'approve'").await;
    let tokens = site.connect(&ada).await;
    let bobs = site.connect(&Browser::signed_in(&site, &provider, "bob").await).await;
    assert_eq!(tokens["scope"], "admin vault");
    for page in [ask(&site, &tokens).await, ask(&site, &bobs).await] {
        let bearer = format!("Bearer {}", tokens["access_token"].as_str().unwrap());
        let request = Request::post(format!("/mcp/{page}"))
            .header("authorization", bearer)
            .header("content-type", "application/json");
        assert_eq!(site.send(request, json!({ "approve": true }).to_string()).await.status, 403);
        assert_eq!(ada.post(&site, &page, YES).await.status, 303);
    }
}

#[tokio::test]
async fn an_agents_key_does_not_pass_for_its_person() {
    let (_, site, ada) = start("auth.keys = 'keys.json'\napprovals.scope = 'approve'").await;
    let page = ask(&site, &site.connect(&ada).await).await;
    for (subject, status) in [("ada", 403), ("keeper", 200)] {
        let key = run(
            site.served.folder.path(),
            &["key", "new", "test", "--subject", subject, "--scopes", "approve"],
        )
        .stdout;
        let request = Request::post(format!("/mcp/{page}"))
            .header("authorization", format!("Bearer {}", key.trim()))
            .header("content-type", "application/json");
        assert_eq!(site.send(request, json!({ "approve": true }).to_string()).await.status, status);
    }
}

#[tokio::test]
async fn a_scope_leaves_every_token_when_a_reload_has_it_approve() {
    let (_, site, ada) = start("approvals.scope = 'unused'").await;
    let tokens = site.connect(&ada).await;
    site.served.reload("'unused'", "'approve'").await;
    assert_eq!(site.caller_of(&tokens).await["scopes"], json!(["admin", "vault"]));
}

#[tokio::test]
async fn under_always_it_takes_another_person() {
    let (provider, site, ada) = start("approvals = { scope = 'approve', when = 'always' }").await;
    let bob = Browser::signed_in(&site, &provider, "bob").await;
    for person in [&ada, &bob] {
        let page = ask(&site, &site.connect(person).await).await;
        assert_eq!(person.post(&site, &page, YES).await.status, 403);
    }
}

#[tokio::test]
async fn a_person_finds_only_their_own_past_decisions() {
    let (provider, site, ada) = start("").await;
    let page = ask(&site, &site.connect(&ada).await).await;
    ada.post(&site, &page, YES).await;
    let bob = Browser::signed_in(&site, &provider, "bob").await;
    for (person, is_shown) in [(ada, true), (bob, false)] {
        assert_eq!(
            person.get(&site, &format!("{URL}/approvals/history")).await.body.contains("Erase"),
            is_shown
        );
    }
}

#[tokio::test]
async fn the_cookie_alone_opens_no_page() {
    let (_, site, ada) = start("").await;
    let tokens = site.connect(&ada).await;
    let page = ask(&site, &tokens).await;
    let (consent, account) =
        (ada.get(&site, &site.link(&[])).await, ada.get(&site, &format!("{URL}/account")).await);
    let thief = Browser { cookies: ada.cookies.lock().unwrap().clone().into(), ..Browser::default() };
    for url in [format!("{URL}/{page}"), format!("{URL}/account"), site.link(&[])] {
        let body = thief.get(&site, &url).await.body;
        assert!(body.contains("<h1>One moment</h1>") && !body.contains("data-secret="), "{body}");
    }
    let refused = thief.post(&site, &page, YES).await;
    assert!(refused.status == 401 && refused.body.contains("was not saved"));
    assert_eq!(thief.consent(&site, &consent, &[]).await.status, 403);
    assert_eq!(
        thief.post(&site, "account", &[("disconnect", field(&account, "disconnect"))]).await.status,
        403
    );
    assert_eq!(site.status_with(&tokens).await, 200);
}
