//! The lints of `check`, and `doctor`.

use axum::extract::Request;
use mcp_runtime::Caller;
use serde_json::{Value, json};

use crate::keys::new_key;
use crate::process::{Ran, Running, command, finish, run};
use crate::support::{Served, folder, listen};

#[test]
fn check_warns_of_what_makes_agents_fail() {
    let long = format!("name = '{}', description = '{}'", "n".repeat(41), "d".repeat(1025));
    let folder = folder(format!(
        "[defaults]\nexclude = ['Notes.linger', 'Vault']
        [deployments.a]\nlisten = '0.0.0.0:1'\nauth = 'none'\napis = ['Notes', 'Jobs.runs', 'Probe.open_file', 'Probe.divide', 'Probe.each']
        tools.'Notes.list' = {{ {long} }}\ntools.'Probe.hang'.timeout = '1s'
        [deployments.b]\napis = ['Notes.list', 'Notes.add']\nread_only = true
        [deployments.c]\napis = ['Notes.list']\ntools.'Notes.list'.scopes = ['notes']"
    ));
    let ran = run(folder.path(), &["check"]);
    assert_eq!((ran.code, run(folder.path(), &["check", "--strict"]).code), (0, 1));
    insta::assert_snapshot!("lints", ran.stdout + &ran.stderr);
    let clean = run(
        crate::support::folder("[deployments.a]\napis = ['Notes']\n[deployments.b]\napis = ['Vault']\ndefault_caller.scopes = ['${FIXTURE_SCOPE}']").path(),
        &["check", "--strict", "--format", "json"],
    );
    assert_eq!((clean.code, &clean.stdout.parse::<Value>().unwrap()["warnings"]), (0, &json!([])));
    assert_eq!(clean.stdout.parse::<Value>().unwrap()["notes"], json!([]));
}

const LINTED: &str = "[defaults]\ntool_names = 'qualified'\n[deployments.a]\napis = ['*']\nexclude = ['Pages']\n[deployments.b]\napis = ['Plain']";

fn run_lints(config: &str, args: &[&str]) -> Ran {
    let folder = folder(config);
    let mut command = std::process::Command::new(env!("CARGO_BIN_EXE_fixture-lints"));
    finish(command.current_dir(folder.path()).env_remove("MCP_CONFIG").args(args))
}

#[test]
fn check_names_hidden_errors_shadowed_variants_and_missing_schemas() {
    let as_text = run_lints(LINTED, &["check", "--strict"]);
    assert_eq!(as_text.code, 1, "{as_text:?}");
    insta::assert_snapshot!("type_lints", as_text.stderr);

    let report: Value = run_lints(LINTED, &["check", "--format", "json"]).stdout.parse().unwrap();
    let mut lints: Vec<_> = report["warnings"].as_array().unwrap().iter().map(|one| &one["lint"]).collect();
    lints.dedup();
    assert_eq!(lints, ["hidden_errors", "shadowed_variant"]);
    assert_eq!(report["notes"][0]["lint"], "no_output_schema");
}

#[test]
fn methods_that_the_hosts_sign_in_does_not_cover_fail_check() {
    let check = |keys: &str, code| {
        let ran = run_lints(&format!("[deployments.a]\n{keys}"), &["check"]);
        assert_eq!(ran.code, code, "{ran:?}");
        ran.stderr
    };
    let both = "apis = ['Pages', 'Tables.first']";
    assert!(check(&format!("{both}\nauth = 'none'"), 2).contains("calls to `Tables.first` do not pass"));
    assert!(!check(&format!("{both}\nauth = 'host'"), 0).contains("do not pass"));
    assert!(!check("apis = ['Pages']\nauth = 'none'", 0).contains("do not pass"));
}

#[test]
fn a_method_that_the_hosts_sign_in_does_not_cover_is_not_served() {
    let ran = run_lints("[deployments.a]\napis = ['Pages', 'Tables.first']\nauth = 'none'", &["tools", "a"]);
    assert!(ran.stdout.contains("home") && !ran.stdout.contains("first"), "{ran:?}");
}

#[test]
fn start_up_names_hidden_errors() {
    assert!(
        run_lints(LINTED, &["stdio", "b"])
            .stderr
            .contains("agents see `fixture_lints::Warned::Database` as internal")
    );
}

#[test]
fn doctor_names_the_step_and_the_fix() {
    let folder = folder("[deployments.a]\napis = ['Notes']\nlisten = '127.0.0.1:0'\nauth.keys = 'keys.json'");
    let key = new_key(folder.path(), &["a", "--subject", "bot"]);
    let server = Running::new(folder.path(), &[]);
    let url = server.url("a");
    let closed =
        format!("http://{}/mcp", std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap());
    for (url, token, code, expected) in [
        (closed, "", 1, "nothing is listening"),
        (url.replace("/mcp", "/sse"), "", 1, "the path is probably wrong"),
        // Another spelling of 127.0.0.1, which the guard does not know.
        (url.replace("127.0.0.1", "127.1"), "", 1, "the Host guard"),
        (url.clone(), "", 1, "credentials are missing"),
        (url.clone(), "mcp_wrong", 1, "is refused"),
        (url.clone(), &key["Bearer ".len()..], 0, "tools/list (2025-06-18)"),
    ] {
        let ran =
            finish(command(folder.path(), &["doctor", &url]).env("MCP_TOKEN", token).env("NO_PROXY", "*"));
        assert!(ran.code == code && ran.stdout.contains(expected) && !ran.stdout.contains("mcp_"), "{ran:?}");
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn doctor_gets_through_a_hosts_own_scheme_with_headers() {
    let served = Served::fixture("auth = 'host'").await;
    let name_caller = async |mut request: Request| {
        let has = |name, value| request.headers().get_all(name).iter().eq([value]);
        if has("authorization", "Token hunter2") && has("x-org", "a:b") {
            request.extensions_mut().insert(Caller::new("ada"));
        }
        request
    };
    let routes = served.router.clone().layer(axum::middleware::map_request(name_caller));
    let url = listen(routes).await + "/mcp";
    for (token, flags, code, expected) in [
        ("", &[][..], 1, "a sign-in of its own: send the credentials with `--header"),
        ("hunter2", &[], 1, "another scheme, send the credentials with `--header"),
        ("", &["--header", "Authorization: hunter2"], 1, "refused the credentials in `--header`"),
        (
            "other",
            &["--header", "Authorization: Token hunter2", "--header", "X-Org:a:b"],
            0,
            "tools/list (2025-06-18)",
        ),
    ] {
        let ran =
            finish(command(served.folder.path(), &["doctor", &url]).args(flags).env("MCP_TOKEN", token));
        assert!(
            ran.code == code && ran.stdout.contains(expected) && !ran.stdout.contains("hunter2"),
            "{ran:?}"
        );
    }
}

#[test]
fn doctor_refuses_a_malformed_header_without_repeating_it() {
    for header in ["hunter2", "X Key: hunter2", "X-Key: hunter2\r\nX-Other: 1"] {
        let ran = run(folder("").path(), &["doctor", "http://127.0.0.1:1/mcp", "--header", header]);
        assert!(
            ran.code == 2 && ran.stderr.contains("Name: value") && !ran.stderr.contains("hunter2"),
            "{ran:?}"
        );
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn smoke_does_not_pass_a_tool_that_wants_credentials() {
    struct Closed;

    #[mcp_runtime::mcp_api(include_in_mcp)]
    impl Closed {
        #[mcp_tool(read_only)]
        fn enter() -> Result<(), mcp_runtime::ToolError> {
            Err(mcp_runtime::ToolError::new("unauthorized", "no token"))
        }
    }

    let served = Served::api(Closed).await;
    let url = listen(served.router.clone()).await + "/mcp";
    let ran = run(served.folder.path(), &["doctor", &url, "--smoke"]);
    let line = ran.stdout.lines().find(|line| line.contains("call enter")).unwrap();
    assert!(line.starts_with("skipped") && line.contains("--header"), "{ran:?}");
}

#[test]
fn smoke_calls_reads_and_never_a_write() {
    let folder = folder(
        "[deployments.a]\napis = ['Notes', 'Probe']\nexclude = ['Probe.hang']\nlisten = '127.0.0.1:0'\naudit = 'audit.jsonl'\nschemas = 'full'",
    );
    let server = Running::new(folder.path(), &[]);
    let ran = run(folder.path(), &["doctor", &server.url("a"), "--smoke", "--format", "json"]);
    let steps: Vec<Value> = serde_json::from_str(&ran.stdout).unwrap();
    let calls = steps.iter().filter_map(|step| {
        Some(format!("{} {}", step["step"].as_str()?.strip_prefix("call ")?, step["status"].as_str()?))
    });
    let expected = [
        "list ok",
        "add skipped",
        "linger skipped",
        "echo skipped",
        "divide ok",
        "count ok",
        "each failed",
        "open failed",
    ];
    assert_eq!((ran.code, calls.collect::<Vec<_>>()), (1, expected.map(str::to_owned).to_vec()), "{ran:?}");
    let called: Vec<Value> = crate::observing::lines(&folder.path().join("audit.jsonl"))
        .iter()
        .map(|line| line["tool"].clone())
        .collect();
    assert_eq!(called, ["list", "divide", "count", "each", "open"]);
}
