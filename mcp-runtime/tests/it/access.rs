//! Scopes, addresses and limits.

use std::io::Write;
use std::net::SocketAddr;

use axum::extract::ConnectInfo;
use mcp_runtime::Caller;
use proptest::prelude::*;
use proptest::sample::subsequence;
use serde_json::{Value, json};

use crate::keys::new_key;
use crate::process::{Running, answer, send};
use crate::support::{Served, check, folder, message, post, text, tool_call};

/// Each name that can be called, its method, whether it reads, the scopes that it needs, and those of which it needs one.
type Rule = (&'static str, &'static str, bool, &'static [&'static str], &'static [&'static str]);

const TOOLS: [Rule; 6] = [
    ("list", "Notes.list", true, &[], &[]),
    ("add", "Notes.add", false, &[], &[]),
    ("create", "Notes.add", false, &[], &[]),
    ("whoami", "Vault.whoami", true, &["vault"], &[]),
    ("seal", "Vault.seal", false, &["vault"], &["admin", "audit"]),
    ("lock", "Vault.seal", false, &["vault"], &["admin", "audit"]),
];

#[test]
fn a_tool_can_be_called_exactly_when_it_is_listed() {
    let selectors =
        |most| subsequence(vec!["Notes", "Vault", "Notes.add", "Vault.seal", "Vault.whoami"], 0..=most);
    let drawn = (
        selectors(5),
        selectors(1),
        any::<bool>(),
        any::<bool>(),
        subsequence(vec!["vault", "admin", "audit", "extra"], 1..=4),
    );
    check(24, &drawn, |(apis, exclude, read_only, guarded, scopes)| {
        // `Probe.divide` keeps the deployment from being empty.
        let folder = folder(format!(
            "[deployments.a]\nlisten = '127.0.0.1:0'\nauth.keys = 'keys.json'\nread_only = {read_only}
            apis = {:?}\nexclude = {exclude:?}\ndefault_caller.scopes = {scopes:?}\ntools.'Notes.add'.scopes = {:?}",
            [&apis[..], &["Probe.divide"]].concat(),
            &["extra"][..usize::from(guarded)],
        ));
        let key = new_key(folder.path(), &["a", "--subject", "bot", "--scopes", &scopes.join(",")]);
        let (http, mut stdio) =
            (Running::new(folder.path(), &["serve"]), Running::new(folder.path(), &["stdio", "a"]));
        let url = http.url("a");
        let transports: [&mut dyn FnMut(&Value) -> Value; 2] =
            [&mut |message| send(&url, message, &[("authorization", &key)]).json(), &mut |message| {
                stdio.ask(message)
            }];
        for ask in transports {
            let listed = ask(&message("tools/list", json!({})))["result"]["tools"].clone();
            let unknown = ask(&tool_call("nonesuch", json!({})))["error"].to_string();
            let mut reaches_vault = false;
            for (name, method, reads, all, any) in TOOLS {
                let (api, own_name) = method.split_once('.').unwrap();
                let among = |selectors: &[&str]| selectors.contains(&api) || selectors.contains(&method);
                let holds = |scope: &&str| scopes.contains(scope);
                let allowed = all.iter().all(holds)
                    && (any.is_empty() || any.iter().any(holds))
                    && (!guarded || own_name != "add" || holds(&"extra"));
                let expected = among(&apis) && !among(&exclude) && (reads || !read_only) && allowed;
                assert_eq!(
                    listed.as_array().unwrap().iter().any(|tool| tool["name"] == own_name),
                    expected,
                    "{name}"
                );
                let error = &ask(&tool_call(name, json!({})))["error"];
                assert_eq!(
                    error.to_string(),
                    if expected { "null".to_owned() } else { unknown.replace("nonesuch", name) }
                );
                reaches_vault |= expected && api == "Vault";
            }
            assert_eq!(
                ask(&message("server/discover", json!({}))).to_string().contains("The vault"),
                reaches_vault
            );
        }
    });
}

#[test]
fn start_up_says_how_many_tools_are_hidden() {
    let folder = folder("[deployments.a]\napis = ['Vault', 'Notes.list']");
    Running::new(folder.path(), &["stdio", "a"])
        .said("(1 tool; 2 more need scopes that `default_caller` lacks)");
}

#[tokio::test]
async fn the_host_names_the_caller_and_each_has_its_own_rate() {
    let keys = "auth = 'host'\nstore = 'memory'\nrate_limit = '4/h'\ntools.'Notes.add'.rate_limit = '1/h'";
    let served = Served::fixture(keys).await;
    assert_eq!(served.post(&tool_call("list", json!({})), &[]).await.status, 401);
    let call = async |caller: Caller, tool| {
        let mut request =
            post(&tool_call(tool, if tool == "add" { json!({ "text": "a" }) } else { json!({}) }), &[]);
        request.extensions_mut().insert(caller);
        text(&served.send(request).await.result())
    };
    for (tool, limited) in [("add", false), ("add", true), ("list", false), ("list", false), ("list", true)] {
        let answer = call(Caller::new("a"), tool).await;
        assert_eq!(
            answer.starts_with("rate_limited: ") && answer.contains("; retry in 3"),
            limited,
            "{tool}: {answer}"
        );
    }
    assert_eq!(call(Caller::new("a").with_tenant("t"), "add").await, r#"{"result":2}"#);
}

#[tokio::test]
async fn only_a_trusted_proxy_can_name_the_client() {
    let served = Served::fixture("allowed_ips = ['192.0.2.0/24']\ntrusted_proxies = ['10.0.0.0/8']").await;
    for (peer, forwarded, status) in [
        ("192.0.2.1:1", "", 200),
        ("[::ffff:192.0.2.1]:1", "", 200),
        ("", "192.0.2.1", 403),
        ("198.51.100.1:1", "192.0.2.1", 403),
        ("10.0.0.1:1", "198.51.100.1, 192.0.2.1, 10.0.0.2", 200),
        ("10.0.0.1:1", "192.0.2.1, 198.51.100.1", 403),
        ("10.0.0.1:1", "192.0.2.1, unknown", 403),
    ] {
        let mut request = post(&tool_call("list", json!({})), &[("x-forwarded-for", forwarded)]);
        if let Ok(peer) = peer.parse::<SocketAddr>() {
            request.extensions_mut().insert(ConnectInfo(peer));
        }
        assert_eq!(served.send(request).await.status, status, "{peer} {forwarded}");
    }
}

#[tokio::test]
async fn load_is_shed_and_a_place_is_free_once_its_client_has_left() {
    let served = Served::fixture("max_concurrent_calls = 1").await;
    let is_shed = async || text(&served.call("divide", json!({})).await).starts_with("busy: ");
    let hang = async {
        for _ in 0..1000 {
            served.call("hang", json!({})).await;
        }
    };
    tokio::select! {
        () = hang => panic!("it never got the place"),
        () = crate::support::eventually(is_shed) => {}
    }
    crate::support::eventually(async || !is_shed().await).await;
}

#[test]
fn slow_headers_and_bodies_time_out() {
    let folder = folder("[deployments.a]\napis = ['Notes']\nlisten = '127.0.0.1:0'\nread_timeout = '300ms'");
    let server = Running::new(folder.path(), &[]);
    let url = server.url("a");
    let start = |text: &str| {
        let mut stream = std::net::TcpStream::connect(url.split('/').nth(2).unwrap()).unwrap();
        stream.set_read_timeout(Some(std::time::Duration::from_secs(20))).unwrap();
        stream.write_all(text.as_bytes()).unwrap();
        stream
    };
    assert_eq!(std::io::read_to_string(start("POST /mcp HTTP/1.1\r\nhost: loc")).unwrap(), "");
    assert_eq!(
        answer(start("POST /mcp HTTP/1.1\r\nhost: localhost\r\ncontent-length: 9\r\n\r\n{")).status,
        408
    );
}
