//! The outside of approvals: their routes and pages, and what the commands say of them.

mod commands;
mod endings;
mod forms;
mod origins;
mod routes;
mod sign_in;
mod values;
mod workshop;

use axum::body::Body;
use http::{HeaderName, Request};
use mcp_runtime::Caller;
use serde_json::{Value, json};

use crate::support::{Answer, Served, post, text, tool_call};

const PAGE: (&str, &str) = ("accept", "text/html,application/xhtml+xml,*/*;q=0.8");
const JSON: (&str, &str) = ("content-type", "application/json");
const FORM: (&str, &str) = ("content-type", "application/x-www-form-urlencoded");
const OWN_ORIGIN: (&str, &str) = ("origin", "http://localhost");
const YES: &str = r#"{"approve": true}"#;
const NO: &str = r#"{"approve": false}"#;

/// A request to `localhost`, unless the headers name another host.
fn request(method: &str, path: &str, headers: &[(&str, &str)], body: &str) -> Request<Body> {
    let request = Request::builder().method(method).uri(path).header("host", "localhost");
    let mut request = request.body(Body::from(body.to_owned())).unwrap();
    for (name, value) in headers {
        request.headers_mut().insert(name.parse::<HeaderName>().unwrap(), value.parse().unwrap());
    }
    request
}

fn header<'a>(answer: &'a Answer, name: &str) -> &'a str {
    answer.headers.get(name).map_or("", |value| value.to_str().unwrap())
}

#[track_caller]
fn assert_page(answer: &Answer, status: u16, words: &str) {
    assert_eq!(
        (answer.status.as_u16(), header(answer, "content-type")),
        (status, "text/html; charset=utf-8")
    );
    assert!(answer.body.contains(words), "no {words:?} in {}", answer.body);
}

#[track_caller]
fn assert_error(answer: &Answer, status: u16, code: &str) {
    assert_eq!((answer.status.as_u16(), &answer.json()["code"]), (status, &json!(code)), "{answer:?}");
}

/// The id in the link of an `approval_pending`.
fn id_in(pending: &str) -> String {
    let (_, link) = pending.split_once("/approvals/").unwrap_or_else(|| panic!("no link in {pending}"));
    link.split(' ').next().unwrap().to_owned()
}

fn approver() -> Caller {
    Caller::new("ada").with_scopes(["approve"])
}

/// The fixture's `Jobs` in a host, whose middleware names the caller of each request.
struct Hosted(Served);

impl Hosted {
    async fn new(keys: &str) -> Self {
        let usual = "apis = ['Jobs']\nauth = 'host'\nstore = 'memory'\napprovals.scope = 'approve'";
        Self(Served::new(&fixture::app(), &format!("{usual}\n{keys}")).await)
    }

    async fn send_as(&self, caller: Caller, mut request: Request<Body>) -> Answer {
        request.extensions_mut().insert(caller);
        self.0.send(request).await
    }

    async fn erase_as(&self, caller: Caller, what: &str) -> Value {
        self.send_as(caller, post(&tool_call("erase", json!({ "what": what })), &[])).await.result()
    }

    /// Has the subject `bot` call `erase`, and gives the path of the request that this opens.
    async fn open(&self, what: &str) -> String {
        format!("/mcp/approvals/{}", id_in(&text(&self.erase_as(Caller::new("bot"), what).await)))
    }

    async fn get(&self, path: &str, headers: &[(&str, &str)]) -> Answer {
        self.send_as(approver(), request("GET", path, headers, "")).await
    }

    async fn post(&self, path: &str, headers: &[(&str, &str)], body: &str) -> Answer {
        self.send_as(approver(), request("POST", path, headers, body)).await
    }

    async fn status(&self, path: &str) -> Value {
        self.get(path, &[]).await.json()["status"].clone()
    }
}
