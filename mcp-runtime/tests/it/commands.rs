//! `serve`, `tools`, `call` and `check`.

use serde_json::json;

use crate::process::{Running, command, finish, run, send};
use crate::support::{folder, tool_call};

const TWO: &str = "[defaults]
listen = '127.0.0.1:0'
[deployments.reader]
apis = ['Notes']
read_only = true
[deployments.writer]
apis = ['Notes', 'Probe']
path = '/w/mcp'";

#[test]
fn serve_prints_each_deployment_and_keeps_them_apart() {
    let folder = folder(TWO);
    let server = Running::new(folder.path(), &["serve", "--all"]);
    let line = server.said("reader: ");
    assert!(line.ends_with("/mcp (1 tool)"), "{line}");
    let (reader, writer) = (line.split(' ').nth(1).unwrap(), server.url("writer"));
    let add = tool_call("add", json!({ "text": "a" }));
    assert_eq!(send(&writer, &add, &[]).result()["isError"], false);
    assert_eq!(send(reader, &add, &[]).json()["error"]["code"], -32602);
    assert_eq!(send(&writer.replace("/w", ""), &add, &[]).status, 404);
}

#[test]
fn serve_needs_names_and_a_free_port() {
    let folder = folder(TWO);
    for (args, expected) in
        [(&[][..], "write `serve --all`"), (&["serve", "raeder"], "did you mean `reader`?")]
    {
        let ran = run(folder.path(), args);
        assert!(ran.code == 2 && ran.stderr.contains(expected), "{ran:?}");
    }
    let taken = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let address = taken.local_addr().unwrap().to_string();
    let ran = run(folder.path(), &["serve", "reader", "--listen", &address]);
    assert!(
        ran.code == 1 && ran.stderr.lines().count() == 1 && ran.stderr.contains("the port is in use"),
        "{ran:?}"
    );

    drop(taken);
    let server = Running::new(folder.path(), &["serve", "--all", "--listen", &address]);
    for (name, path) in [("reader", "/mcp"), ("writer", "/w/mcp")] {
        assert_eq!(server.url(name), format!("http://{address}{path}"));
        assert_eq!(send(&format!("http://{address}{path}"), &tool_call("list", json!({})), &[]).status, 200);
    }
}

#[test]
fn the_config_is_the_flag_then_the_variable_then_the_folder() {
    let (here, there) = (folder(TWO), folder("[deployments.other]\napis = ['Notes']"));
    let named = |args: &[&str]| {
        finish(command(here.path(), args).env("MCP_CONFIG", there.path().join("mcp.toml"))).stdout
    };
    assert!(named(&["tools"]).contains("other"));
    assert!(named(&["tools", "--config", "mcp.toml"]).contains("reader"));
    let none = run(tempfile::tempdir().unwrap().path(), &["tools"]);
    assert!(
        none.stderr
            .contains("in deployment `default`, `Notes.list` and `Tenant.list` are both called `list`"),
        "{none:?}"
    );
}

#[test]
fn tools_shows_the_matrix() {
    insta::assert_snapshot!(run(folder(TWO).path(), &["tools"]).stdout);
}

#[test]
fn call_puts_data_alone_on_stdout() {
    let folder = folder(TWO);
    let call = |args: &[&str]| run(folder.path(), &[&["call", "writer"], args].concat());
    let echoed = call(&["echo", r#"{"value": 1}"#]);
    assert_eq!((echoed.code, echoed.stdout.as_str()), (0, "{\"result\":1}\n"));
    assert!(echoed.stderr.contains("a stray line"));
    assert_eq!(call(&["nonesuch"]).code, 2);
    assert_eq!(call(&["echo", "{value"]).code, 2);

    let failed = call(&["open", "--format", "json"]);
    let reference = failed.stdout.split_once("reference ").unwrap().1[..26].to_owned();
    assert!(failed.code == 1 && !failed.stdout.contains("fire"), "{failed:?}");
    assert!(
        failed.stderr.lines().any(|line| line.contains(&reference) && line.contains("the disk is on fire")),
        "{failed:?}"
    );
}

#[test]
fn each_flag_replaces_one_part_of_the_caller() {
    let folder = folder(
        "[deployments.a]\napis = ['Vault']
        default_caller = { subject = 'bot', tenant = 'acme', scopes = ['vault', 'x'], claims.team = 'red' }",
    );
    let call = |flags: &[&str]| run(folder.path(), &[&["call", "a", "whoami"], flags].concat());
    let caller = |flags| call(flags).stdout.parse::<serde_json::Value>().unwrap()["result"].take();
    let expected = |subject: &str, tenant: &str, scopes: [&str; 2]| serde_json::json!({ "subject": subject, "tenant": tenant, "scopes": scopes, "claims": { "team": "red" } });
    assert_eq!(caller(&["--subject", "ada"]), expected("ada", "acme", ["vault", "x"]));
    assert_eq!(caller(&["--tenant", "fig", "--scopes", "y, vault"]), expected("bot", "fig", ["y", "vault"]));
    assert_eq!(call(&["--scopes", ""]).code, 2);
}

#[test]
fn call_names_the_scopes_that_would_reach_the_tool() {
    let folder = folder("[deployments.a]\napis = ['Vault']\ndefault_caller.scopes = ['x']");
    for name in ["seal", "lock"] {
        let ran = run(folder.path(), &["call", "a", name]);
        let cause = "needs vault and (admin or audit), and the caller has x";
        assert!(ran.code == 2 && ran.stderr.contains(cause), "{ran:?}");
        let advice = ran.stderr.split('`').nth(1).unwrap().split(' ');
        assert_eq!(
            run(folder.path(), &["call", "a", name].into_iter().chain(advice).collect::<Vec<_>>()).code,
            0
        );
    }
}
