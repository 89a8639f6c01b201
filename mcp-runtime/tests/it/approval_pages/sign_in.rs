//! Signing in with an API key, under `serve`.

use serde_json::{Value, json};
use tempfile::TempDir;

use super::{FORM, JSON, OWN_ORIGIN, PAGE, YES, assert_error, assert_page, header, id_in, request};
use crate::keys::new_key;
use crate::process::{Running, answer, open, run, send};
use crate::support::{Answer, attribute, folder, text, tool_call};

const CONFIG: &str = "[deployments.a]
apis = ['Jobs']
listen = '127.0.0.1:0'
auth.keys = 'keys.json'
store = 'memory'
";
const APPROVALS: &str = "approvals.scope = 'approve'\n";

struct Server {
    process: Running,
    folder: TempDir,
    url: String,
}

impl Server {
    fn start(keys: &str) -> Self {
        let folder = folder(format!("{CONFIG}{keys}"));
        let process = Running::new(folder.path(), &[]);
        Self { url: process.url("a"), process, folder }
    }

    fn key(&self, subject: &str, scopes: &str) -> String {
        new_key(self.folder.path(), &["a", "--subject", subject, "--scopes", scopes]).replace("Bearer ", "")
    }

    /// `path` is what follows `/mcp/approvals`.
    fn send(&self, method: &str, path: &str, headers: &[(&str, &str)], body: &str) -> Answer {
        let url = format!("{}/approvals{path}", self.url);
        answer(open(method, &url, request(method, "/", headers, "").headers(), body))
    }

    fn sign_in(&self, key: &str, next: &str) -> Answer {
        self.send("POST", "/sign-in", &[FORM, OWN_ORIGIN, PAGE], &format!("key={key}&next={next}"))
    }

    fn erase(&self, headers: &[(&str, &str)]) -> Answer {
        send(&self.url, &tool_call("erase", json!({ "what": "logs" })), headers)
    }
}

fn cookie_of(signed_in: &Answer) -> (&'static str, &str) {
    ("cookie", header(signed_in, "set-cookie").split(';').next().unwrap())
}

fn secret_of(signed_in: &Answer) -> (&'static str, &str) {
    ("mcp-page-secret", attribute(signed_in, "data-secret").unwrap())
}

#[test]
fn a_cookie_without_its_page_secret_reads_and_decides_nothing() {
    let server = Server::start(APPROVALS);
    let (agent, key) = (format!("Bearer {}", server.key("bot", "x")), server.key("ada", "approve"));
    let path = format!("/{}", id_in(&text(&server.erase(&[("authorization", &agent)]).result())));
    let (signed_in, other) = (server.sign_in(&key, ""), server.sign_in(&server.key("eve", "approve"), ""));
    let cookie = cookie_of(&signed_in);
    for headers in [&[cookie][..], &[cookie, secret_of(&other)], &[secret_of(&signed_in)]] {
        let with = |more: &[_]| [headers, more].concat();
        let page = server.send("GET", &path, &with(&[PAGE]), "").body;
        assert!(!page.contains("logs") && !page.contains(secret_of(&signed_in).1));
        assert_error(&server.send("GET", &path, headers, ""), 401, "unauthorized");
        assert_error(&server.send("POST", &path, &with(&[JSON]), YES), 401, "unauthorized");
        assert_page(
            &server.send("POST", &path, &with(&[FORM, OWN_ORIGIN, PAGE]), "approve=true"),
            401,
            "was not saved",
        );
    }
    assert_eq!(server.send("GET", &path, &[cookie, secret_of(&signed_in)], "").json()["status"], "pending");
}

#[test]
fn a_key_is_entered_once_and_its_cookie_is_good_for_nothing_else() {
    let server = Server::start(APPROVALS);
    let (agent, key) = (format!("Bearer {}", server.key("bot", "x")), server.key("ada", "approve"));
    let id = id_in(&text(&server.erase(&[("authorization", &agent)]).result()));
    let path = format!("/{id}");
    assert_page(&server.send("GET", &path, &[PAGE], ""), 401, &format!("name=\"next\" value=\"{id}\""));

    let signed_in = server.sign_in(&format!("+{key}%0A"), &id);
    assert_eq!(attribute(&signed_in, "data-next"), Some(&*format!("../approvals/{id}")));
    let secret = secret_of(&signed_in);
    let (cookie, set) = (cookie_of(&signed_in), header(&signed_in, "set-cookie"));
    assert!(set.ends_with("; HttpOnly; SameSite=Lax") && !set.contains(&key), "{set}");
    let among_others = format!("theme=dark; mcp_approver_a=stale; {}", cookie.1);
    assert_page(&server.send("GET", &path, &[PAGE, ("cookie", &among_others), secret], ""), 200, "Sign out");

    let as_bearer = format!("Bearer {}", cookie.1.split_once('=').unwrap().1);
    assert_eq!(server.erase(&[cookie, secret]).status, 401);
    assert_eq!(server.erase(&[("authorization", &as_bearer)]).status, 401);
    // A request's own credential comes before the cookie.
    assert_error(
        &server.send("POST", &path, &[JSON, cookie, secret, ("authorization", &agent)], YES),
        403,
        "not_approver",
    );
    let form = format!("approve=true&page_secret={}", secret.1);
    assert_eq!(server.send("POST", &path, &[FORM, OWN_ORIGIN, cookie], &form).status, 303);
    assert_eq!(text(&server.erase(&[("authorization", &agent)]).result()), "logs in 1");

    let signed_out = server.send("POST", "/sign-out", &[FORM, OWN_ORIGIN, cookie], "");
    assert!(header(&signed_out, "set-cookie").starts_with("mcp_approver_a=; Max-Age=0;"));
}

#[test]
fn the_cookie_ends_with_its_key_and_cannot_be_made_from_the_key_file() {
    let server = Server::start(APPROVALS);
    let signed_in = server.sign_in(&server.key("ada", "approve"), "");
    assert_eq!(server.send("GET", "", &[cookie_of(&signed_in), secret_of(&signed_in)], "").status, 200);

    let file: Value =
        std::fs::read_to_string(server.folder.path().join("keys.json")).unwrap().parse().unwrap();
    let [id, hash] = ["id", "sha256"].map(|member| file["keys"][0][member].as_str().unwrap());
    assert_eq!(server.send("GET", "", &[("cookie", &format!("mcp_approver_a={hash}"))], "").status, 401);
    assert_eq!(server.sign_in(hash, "").status, 401);

    assert_eq!(run(server.folder.path(), &["key", "revoke", id]).code, 0);
    assert_page(
        &server.send("GET", "", &[PAGE, cookie_of(&signed_in), secret_of(&signed_in)], ""),
        401,
        "was revoked",
    );
}

#[test]
fn a_wrong_key_gets_no_cookie_and_is_throttled() {
    let server = Server::start(APPROVALS);
    let (agent, key) = (server.key("bot", "x"), server.key("ada", "approve"));
    let no_approver = server.sign_in(&agent, "ID");
    assert_page(&no_approver, 403, "lacks the scope <code>approve</code>");
    assert!(no_approver.body.contains("value=\"ID\"") && header(&no_approver, "set-cookie").is_empty());
    let elsewhere = [FORM, ("origin", "http://localhost:1")];
    assert_eq!(server.send("POST", "/sign-in", &elsewhere, &format!("key={key}")).status, 403);

    for _ in 0..20 {
        assert_page(&server.sign_in("mcp_wrong", ""), 401, "The key is unknown here");
    }
    assert_page(&server.sign_in("mcp_wrong", ""), 429, "Too many wrong credentials");
    assert_eq!(server.send("GET", "", &[("authorization", "Bearer mcp_wrong")], "").status, 429);
    assert_eq!(server.sign_in(&key, "").status, 200);
}

#[test]
fn a_sign_in_never_leads_away_and_is_secure_under_https() {
    let server = Server::start(&format!("{APPROVALS}public_url = 'https://crm.example/tools'"));
    let key = server.key("ada", "approve");
    for next in ["", "..", "//other.example", "https://other.example", "a%0D%0Ab"] {
        let headers = [FORM, PAGE, ("origin", "https://crm.example")];
        let signed_in = server.send("POST", "/sign-in", &headers, &format!("key={key}&next={next}"));
        assert_eq!(attribute(&signed_in, "data-next"), Some("../approvals"));
        assert!(header(&signed_in, "set-cookie").ends_with("; Secure"));
    }
}

#[cfg(unix)]
#[test]
fn a_reload_turns_the_routes_on_and_off() {
    let server = Server::start("");
    assert_eq!(server.send("GET", "", &[], "").status, 404);
    for (keys, status) in [(APPROVALS, 401), ("", 404)] {
        std::fs::write(server.folder.path().join("mcp.toml"), format!("{CONFIG}{keys}")).unwrap();
        server.process.signal("HUP");
        server.process.said("a: reloaded");
        assert_eq!(server.send("GET", "", &[], "").status, status);
    }
}
