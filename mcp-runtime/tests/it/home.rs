//! What a browser gets at a deployment's URL, and at `/`. `tests/e2e/checks/pages` has what it makes of that.

use axum::body::Body;
use http::{HeaderMap, Request};
use serde_json::json;

use crate::process::{Running, answer, open};
use crate::support::{Answer, Served, folder, post, tool_call};

const PAGE: &str = "text/html,application/xhtml+xml,*/*;q=0.8";

async fn get(served: &Served, accept: &str) -> Answer {
    served
        .send(
            Request::get("/mcp")
                .header("host", "localhost")
                .header("accept", accept)
                .body(Body::empty())
                .unwrap(),
        )
        .await
}

#[tokio::test]
async fn a_stranger_learns_how_to_connect_and_nothing_of_the_tools() {
    let page =
        get(&Served::new(&fixture::app(), "apis = ['Notes']\nauth.keys = 'keys.json'").await, PAGE).await;
    assert_eq!((page.status.as_u16(), page.headers["x-frame-options"].to_str().unwrap()), (200, "DENY"));
    assert!(page.body.contains("bearer_token_env_var = &quot;MCP_TOKEN_FIXTURE_TEST&quot;"), "{}", page.body);
    assert!(!page.body.contains("Short notes") && !page.body.contains("1.2.3"));
}

#[tokio::test]
async fn a_client_that_asks_for_a_stream_gets_no_page() {
    let served = Served::fixture("").await;
    for accept in ["text/event-stream", "application/json, text/event-stream", "*/*"] {
        assert_eq!(get(&served, accept).await.status, 405);
    }
}

#[tokio::test]
async fn the_own_origin_calls_only_without_cookies() {
    let served = Served::fixture("allowed_origins = []").await;
    let own = ("origin", "http://localhost");
    for (headers, status) in
        [(&[own][..], 200), (&[own, ("cookie", "a=b")], 403), (&[("origin", "http://localhost:1")], 403)]
    {
        assert_eq!(served.send(post(&tool_call("runs", json!({})), headers)).await.status, status);
    }
}

fn root(config: &str, headers: &[(&'static str, &str)]) -> Answer {
    let folder =
        folder(format!("[defaults]\nlisten = '127.0.0.1:0'\n[deployments.a]\napis = ['Notes']\n{config}"));
    let server = Running::new(folder.path(), &["serve", "--all"]);
    let url = url::Url::parse(&server.url("a")).unwrap().join("/").unwrap();
    let headers: HeaderMap = [("accept", PAGE), ("host", "localhost")]
        .iter()
        .chain(headers)
        .map(|(name, value)| (name.parse().unwrap(), value.parse().unwrap()))
        .collect();
    answer(open("GET", url.as_str(), &headers, ""))
}

#[test]
fn the_root_leads_to_the_deployment() {
    assert_eq!(root("path = '/tools'", &[]).headers["location"], "./tools");
}

#[test]
fn the_root_tells_a_stranger_no_path_that_may_be_a_secret() {
    assert_eq!(root("path = '/s3cret'\nauth = 'none'", &[("x-forwarded-for", "203.0.113.9")]).status, 404);
    assert_eq!(root("allowed_ips = ['10.0.0.0/8']", &[]).status, 404);
}
