//! What the routes answer, to a program and to a browser.

use axum::routing::get;
use mcp_runtime::Caller;
use serde_json::json;

use super::{
    FORM, Hosted, JSON, NO, OWN_ORIGIN, PAGE, YES, approver, assert_error, assert_page, header, id_in,
    request,
};
use crate::support::{Served, post, text, tool_call};

#[tokio::test]
async fn a_program_lists_reads_and_decides() {
    let hosted = Hosted::new("").await;
    assert_eq!(hosted.get("/mcp/approvals", &[]).await.json(), json!({ "approvals": [] }));
    let path = hosted.open("logs").await;
    let shown = hosted.get(&path, &[("accept", "*/*")]).await.json();
    let expected = json!({
        "id": id_in(&path),
        "status": "pending",
        "question": "Erase \"logs\" in {zone} 1?",
        "tool": "erase",
        "arguments": [
            { "name": "what", "value": "\"logs\"" },
            { "name": "zone", "value": "1" },
            { "name": "dry_run", "value": "false" },
        ],
        "caller": { "subject": "bot", "tenant": null },
        "asked": shown["asked"].as_str().unwrap().parse::<jiff::Timestamp>().unwrap(),
        "expires": shown["expires"].as_str().unwrap().parse::<jiff::Timestamp>().unwrap(),
        "decided_by": null,
        "earlier_runs": 0,
    });
    assert_eq!(shown, expected);
    assert_eq!(hosted.get("/mcp/approvals/", &[]).await.json(), json!({ "approvals": [expected] }));

    for _ in 0..2 {
        let decided = hosted.post(&path, &[JSON], YES).await.json();
        assert_eq!((&decided["status"], &decided["decided_by"]), (&json!("approved"), &json!("ada")));
    }
    assert_error(&hosted.post(&path, &[JSON], NO).await, 409, "already_decided");
    assert_eq!(text(&hosted.erase_as(Caller::new("bot"), "logs").await), "logs in 1");
    assert_eq!(hosted.status(&path).await, "used");
}

#[tokio::test]
async fn what_is_no_decision_is_refused_and_decides_nothing() {
    let hosted = Hosted::new("").await;
    let path = hosted.open("logs").await;
    let twice = r#"{"approve": false, "approve": true}"#;
    for body in ["", "{}", "true", "[true]", r#"{"approve": "true"}"#, r#"{"approve": true, "x": 1}"#, twice]
    {
        assert_error(&hosted.post(&path, &[JSON], body).await, 400, "refused");
    }
    let unasked = r#"{"approve": true, "answer": {"zone": 2}}"#;
    assert_error(&hosted.post(&path, &[JSON], unasked).await, 400, "invalid_answer");
    for body in ["", "approve=1", "approve=false&approve=true"] {
        assert_error(&hosted.post(&path, &[FORM, OWN_ORIGIN], body).await, 400, "refused");
    }
    assert_error(&hosted.post(&path, &[], YES).await, 415, "refused");
    assert_error(&hosted.post(&path, &[("content-type", "text/plain")], YES).await, 415, "refused");
    assert_error(&hosted.post(&path, &[JSON], &(" ".repeat(70_000) + YES)).await, 413, "refused");
    assert_error(&hosted.post("/mcp/approvals", &[JSON], YES).await, 405, "refused");
    let put = hosted.send_as(approver(), request("PUT", &path, &[JSON], YES)).await;
    assert_eq!((put.status.as_u16(), header(&put, "allow")), (405, "GET, HEAD, POST"));
    assert_eq!(hosted.get(&format!("{path}?approve=true"), &[]).await.json()["status"], "pending");
}

#[tokio::test]
async fn each_obstacle_has_its_status_and_its_page() {
    let hosted = Hosted::new("approvals.when = 'always'").await;
    assert_page(&hosted.get("/mcp/approvals", &[PAGE]).await, 200, "Nothing is waiting");
    let path = hosted.open("logs").await;
    let same_subject = Caller::new("bot").with_scopes(["approve"]);
    for (caller, status, code, words) in [
        (Caller::new("eve"), 403, "not_approver", "You are not an approver"),
        (approver().with_tenant("other"), 404, "not_found", "No such request"),
        (same_subject.clone(), 403, "own_request", "is your own"),
    ] {
        assert_error(
            &hosted.send_as(caller.clone(), request("POST", &path, &[JSON], YES)).await,
            status,
            code,
        );
        let form = request("POST", &path, &[FORM, OWN_ORIGIN, PAGE], "approve=true");
        assert_page(&hosted.send_as(caller, form).await, status, words);
    }
    let own = hosted.send_as(same_subject, request("GET", &path, &[PAGE], "")).await;
    assert_page(&own, 200, "is your own");
    assert!(!own.body.contains("<form"));

    assert_error(&hosted.0.send(request("GET", &path, &[], "")).await, 401, "unauthorized");
    let nobody = hosted.0.send(request("GET", &path, &[PAGE], "")).await;
    assert_page(&nobody, 401, "You are not signed in");
    assert!(!nobody.body.contains("<form") && !nobody.body.contains("logs"));
    for id in ["nonesuch", "%00%ff", "é", &"x".repeat(5000)] {
        assert_page(&hosted.get(&format!("/mcp/approvals/{id}"), &[PAGE]).await, 404, "No such request");
    }
    assert_eq!(hosted.status(&path).await, "pending");
}

#[tokio::test]
async fn the_form_decides_and_the_page_follows_the_request() {
    let hosted = Hosted::new("").await;
    let (approved, declined) = (hosted.open("logs").await, hosted.open("mail").await);
    let link = format!("approvals/{}", id_in(&approved));
    assert_page(&hosted.get("/mcp/approvals", &[PAGE]).await, 200, &format!("href=\"{link}\""));
    assert_page(&hosted.get("/mcp/approvals/", &[PAGE]).await, 200, &format!("href=\"../{link}\""));
    assert_page(&hosted.get(&approved, &[PAGE]).await, 200, &format!("action=\"../{link}\""));

    let form = [FORM, OWN_ORIGIN, PAGE];
    let sent = hosted.post(&approved, &form, "approve=true").await;
    assert_eq!((sent.status.as_u16(), header(&sent, "location")), (303, &*format!("../{link}")));
    assert_page(&hosted.get(&approved, &[PAGE]).await, 200, "<h1>Approved</h1>");
    assert_page(&hosted.post(&approved, &form, "approve=false").await, 409, "Already decided");
    hosted.erase_as(Caller::new("bot"), "logs").await;
    assert_page(&hosted.get(&approved, &[PAGE]).await, 200, "<h1>Approved and done</h1>");
    assert_page(&hosted.get(&hosted.open("logs").await, &[PAGE]).await, 200, "approved and run 1 time.");

    hosted.post(&declined, &form, "approve=false").await;
    assert_page(&hosted.get(&declined, &[PAGE]).await, 200, "<h1>Declined</h1>");
    assert!(text(&hosted.erase_as(Caller::new("bot"), "mail").await).starts_with("declined: "));
}

#[tokio::test]
async fn a_callers_text_stays_text_and_every_answer_is_protected() {
    let hosted = Hosted::new("").await;
    let hostile = "\"><script>alert(1)</script>\u{202e}\n";
    let pending = hosted.erase_as(Caller::new(hostile).with_tenant(hostile), hostile).await;
    let path = format!("/mcp/approvals/{}", id_in(&text(&pending)));
    for (path, accept) in [(&*path, PAGE), ("/mcp/approvals", PAGE), ("/mcp/approvals/x", ("accept", "*/*"))]
    {
        let answer =
            hosted.send_as(approver().with_tenant(hostile), request("GET", path, &[accept], "")).await;
        assert_eq!(answer.body.contains("&lt;script&gt;alert(1)&lt;/script&gt;\\u{202e}"), accept == PAGE);
        assert!(!answer.body.contains("<script") && !answer.body.contains('\u{202e}'));
        let policy = header(&answer, "content-security-policy");
        assert!(policy.starts_with("default-src 'none';") && policy.ends_with("frame-ancestors 'none'"));
        let others = ["x-frame-options", "cache-control", "x-content-type-options"];
        assert_eq!(others.map(|name| header(&answer, name)), ["DENY", "no-store", "nosniff"]);
    }
}

#[tokio::test]
async fn accept_chooses_between_a_page_and_json() {
    let hosted = Hosted::new("").await;
    for (accept, is_page) in [
        ("TEXT/HTML", true),
        ("application/json;q=0.5, text/html", true),
        ("*/*", false),
        ("application/json, text/html", false),
        ("text/html;q=0", false),
    ] {
        let answer = hosted.get("/mcp/approvals", &[("accept", accept)]).await;
        assert_eq!(header(&answer, "content-type").starts_with("text/html"), is_page, "{accept}");
    }
}

#[tokio::test]
async fn the_guards_on_the_address_and_the_host_hold() {
    let hosted = Hosted::new("").await;
    assert_error(&hosted.get("/mcp/approvals", &[("host", "other.example")]).await, 403, "refused");
    let closed = Hosted::new("allowed_ips = ['10.0.0.0/8']").await;
    assert_page(&closed.get("/mcp/approvals", &[PAGE]).await, 403, "allowed_ips");
}

#[tokio::test]
async fn they_work_under_a_hosts_prefix_and_at_the_root() {
    for (keys, url) in [("", "/tools/mcp"), ("path = '/'", "/tools")] {
        let mut hosted = Hosted::new(keys).await;
        hosted.0.router = axum::Router::new().nest("/tools", hosted.0.deployment.router());
        let mut call = post(&tool_call("erase", json!({ "what": "logs" })), &[]);
        *call.uri_mut() = url.parse().unwrap();
        let pending = text(&hosted.send_as(Caller::new("bot"), call).await.result());
        let path = format!("{url}/approvals/{}", id_in(&pending));
        assert!(pending.contains(&format!("http://localhost{path} ")), "{pending}");
        assert_page(&hosted.get(&format!("{url}/approvals"), &[PAGE]).await, 200, "href=\"approvals/");
        assert_eq!(hosted.post(&path, &[JSON], YES).await.json()["status"], "approved");
    }
}

#[tokio::test]
async fn without_approvals_the_paths_are_the_hosts() {
    let mut served = Served::fixture("").await;
    assert_eq!(served.send(request("GET", "/mcp/approvals", &[], "")).await.status, 404);
    served.router = served.router.route("/mcp/approvals/{name}", get(async || "the host's"));
    assert_eq!(served.send(request("GET", "/mcp/approvals/1", &[], "")).await.body, "the host's");
}
