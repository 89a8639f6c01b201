//! Resources and prompts on the command line.

use serde_json::{Value, json};

use crate::process::{Ran, Running, command, run};
use crate::support::folder;

const CONFIG: &str = "[defaults]
listen = '127.0.0.1:0'
[deployments.guest]
apis = ['Handbook', 'Attic']
[deployments.staff]
apis = ['Handbook']
path = '/staff'
default_caller.scopes = ['staff']
tools.'Handbook.quiz' = { name = 'exam', scopes = ['staff'] }";

const ADA: &str = r#"who={"name":"Ada"}"#;

fn ran(args: &[&str]) -> Ran {
    run(folder(CONFIG).path(), args)
}

fn printed(args: &[&str]) -> String {
    let ran = ran(args);
    assert_eq!(ran.code, 0, "{ran:?}");
    ran.stdout
}

fn as_json(args: &[&str]) -> Value {
    ran(&[args, &["--format", "json"]].concat()).stdout.parse().unwrap()
}

#[test]
fn read_prints_a_resource_byte_for_byte() {
    for (uri, expected) in [
        ("book://hours", "9 to 5"),
        ("book://pages/2?lang=de", "# Page 2 in de\n"),
        ("attic://crates/é%2F1", r#"{"label":"é/1"}"#),
        ("attic://letters", "Dear Ada\nDear Bob\n"),
    ] {
        assert_eq!(printed(&["read", "guest", uri]), expected);
    }
    let scan = command(folder(CONFIG).path(), &["read", "guest", "book://scans/1"]).output().unwrap();
    assert_eq!((scan.status.code(), scan.stdout), (Some(0), vec![0xfb, 0xff, 0xfe, 0x00, 0x0a, 0x0d]));
    let file = json!({ "uri": "book://scans/2", "mimeType": "image/png", "blob": "+//+AAoN" });
    assert_eq!(as_json(&["read", "guest", "book://scans/2"]), json!({ "contents": [file, file] }));
}

#[test]
fn prompt_prints_a_lone_message_bare_and_labels_a_conversation() {
    assert_eq!(printed(&["prompt", "guest", "tidy"]), "Tidy the attic.\n");
    assert_eq!(
        printed(&["prompt", "staff", "exam", r#"{"questions": "3", "hard": true}"#]),
        "user: [image/png; `--format json` prints it in base64]\n\nuser: Ask me 3.\n\nassistant: Beware.\n"
    );
    assert_eq!(
        as_json(&["prompt", "guest", "tidy", r#"{"room": "shed"}"#]),
        json!({ "messages": [{ "role": "user", "content": { "type": "text", "text": "Tidy the shed." } }] })
    );
}

#[test]
fn a_failure_has_the_exit_code_of_a_tools_and_leaves_stdout_empty() {
    for (args, code, expected) in [
        (&["read", "guest", "book://nothing"][..], 2, "unknown resource \"book://nothing\""),
        (&["read", "guest", "book://wages"], 2, "the resource \"book://wages\" needs staff"),
        (&["read", "guest", "attic://crates/..%2Fx"], 2, "unknown resource"),
        (&["read", "guest", "book://pages/0"], 1, "not_found: "),
        (&["read", "guest", "book://pages/x"], 1, "invalid_arguments: "),
        (&["read", "guest", "book://torn"], 1, "internal: "),
        (&["read", "guest", "book://scans/2"], 1, "2 files, and not all are text"),
        (&["prompt", "guest", "greet"], 2, "the prompt \"greet\" needs staff"),
        (&["prompt", "guest", "wages"], 2, "unknown prompt \"wages\""),
        (&["prompt", "guest", "quiz", "{"], 2, "not JSON"),
        (&["prompt", "guest", "quiz"], 1, "invalid_arguments: "),
        (&["call", "guest", "quiz"], 2, "unknown tool \"quiz\""),
    ] {
        let ran = ran(args);
        assert!(ran.code == code && ran.stdout.is_empty() && ran.stderr.contains(expected), "{ran:?}");
    }
    let torn = ran(&["read", "guest", "book://torn", "--format", "json"]);
    let error = &torn.stdout.parse::<Value>().unwrap()["error"];
    assert_eq!((torn.code, &error["code"], &error["data"]["code"]), (1, &json!(-32603), &json!("internal")));
    assert!(!torn.stdout.contains("fire"), "{torn:?}");
}

#[test]
fn flags_answer_the_questions_of_every_kind() {
    for (args, expected) in [
        (&["call", "guest", "lend"][..], "Lent to Ada\n"),
        (&["read", "guest", "book://guests", "--yes"], "Only Ada"),
        (&["prompt", "staff", "greet"], "Greet Ada.\n"),
    ] {
        assert_eq!(printed(&[args, &["--answer", ADA]].concat()), expected);
        for (flags, said) in [
            (&[][..], "it takes `--answer 'who=JSON'`"),
            (&["--answer", "who={}"], "it takes `--answer 'who=JSON'`"),
            (&["--answer", "who=false"], "declined: "),
        ] {
            let ran = ran(&[args, flags].concat());
            assert!(ran.code == 1 && ran.stdout.is_empty() && ran.stderr.contains(said), "{ran:?}");
        }
    }
    let unconfirmed = ran(&["read", "guest", "book://guests", "--answer", ADA]);
    assert!(unconfirmed.code == 1 && unconfirmed.stderr.contains("`--yes`"), "{unconfirmed:?}");
}

#[test]
fn tools_shows_every_kind_as_text_and_one_kind_as_json() {
    insta::assert_snapshot!("tools", printed(&["tools"]) + "\n" + &printed(&["tools", "staff"]));
    let names = |args: &[&str]| -> Vec<Value> {
        as_json(args).as_array().unwrap().iter().map(|listed| listed["name"].clone()).collect()
    };
    assert_eq!(names(&["tools", "staff"]), ["wages"]);
    assert_eq!(names(&["tools", "staff", "--kind", "prompt"]), ["exam", "greet"]);
    assert_eq!(
        as_json(&["tools", "--kind", "resource"])[0],
        json!({ "method": "Attic.find", "read_only": true, "deployments": { "guest": "attic://crates/{label}" } })
    );
}

#[test]
fn check_lints_resources_prompts_and_their_helpers() {
    let checked = ran(&["check"]);
    insta::assert_snapshot!("check", checked.stdout + &checked.stderr);
    let sizes = &as_json(&["check"])["deployments"][1];
    assert_eq!([&sizes["tools"], &sizes["resources"], &sizes["prompts"]], [1, 7, 2]);

    // A selector that names only a resource is in use, and scopes that differ by kind fail nothing.
    let config = "[deployments.a]\napis = ['Handbook.page', 'Handbook.wages', 'Handbook.chart']
        tools.'Handbook.page'.timeout = '1s'";
    let strict = run(folder(config).path(), &["check", "--strict"]);
    assert!(
        strict.code == 0 && strict.stderr.contains("`(staff or board)` as a tool and `staff` as a resource"),
        "{strict:?}"
    );
}

#[test]
fn the_catalog_has_a_row_for_each_kind_of_a_method() {
    let catalog = as_json(&["catalog"]);
    let row = |kind: &str, method: &str| {
        catalog[kind].as_array().unwrap().iter().find(|row| row["method"] == method).unwrap().clone()
    };
    assert_eq!(row("tools", "Handbook.wages")["deployments"]["guest"]["needs"], "(staff or board)");
    let wages = row("resources", "Handbook.wages");
    assert_eq!(wages["deployments"]["guest"]["needs"], "staff");
    assert_eq!(wages["output_schema"]["type"], "array");
    assert_eq!(wages["deployments"]["guest"]["output_schema"], wages["output_schema"]);
    let quiz = row("prompts", "Handbook.quiz");
    assert_eq!(quiz["deployments"]["staff"]["listed"]["name"], "exam");
    assert_eq!(quiz["input_schema"]["required"], json!(["questions"]));
}

#[test]
fn config_show_has_a_prompts_table() {
    let shown = as_json(&["config", "show", "staff"]);
    assert_eq!(shown["deployments"]["staff"]["tools"]["Handbook.quiz"]["name"], "exam");
}

#[test]
fn start_up_and_a_reload_count_every_kind() {
    let config = |apis: &str| format!("[deployments.a]\nlisten = '127.0.0.1:0'\napis = [{apis}]");
    let folder = folder(config("'Handbook'"));
    let server = Running::new(folder.path(), &[]);
    let line = server.said("a: http");
    assert!(
        line.ends_with("(6 resources, 1 prompt; 3 more need scopes that `default_caller` lacks)"),
        "{line}"
    );
    std::fs::write(folder.path().join("mcp.toml"), config("'Handbook.hours', 'Attic.tidy'")).unwrap();
    assert_eq!(server.said("reloaded"), "a: reloaded (2 resources, 1 prompt)");
}

/// The exit code of `doctor --smoke` on a deployment with these keys, and each step with its status.
fn smoke(keys: &str) -> (i32, Vec<String>) {
    let folder = folder(format!("[deployments.a]\nlisten = '127.0.0.1:0'\n{keys}"));
    let server = Running::new(folder.path(), &[]);
    let ran = run(folder.path(), &["doctor", &server.url("a"), "--smoke", "--format", "json"]);
    let steps: Vec<Value> = serde_json::from_str(&ran.stdout).unwrap();
    let line = |step: &Value| {
        let [status, name, detail] = ["status", "step", "detail"].map(|key| step[key].as_str().unwrap());
        // What follows is a reference that differs each time, or advice.
        format!("{status} {name}: {}", detail.split([',', ';']).next().unwrap())
    };
    (ran.code, steps.iter().map(line).collect())
}

#[test]
fn doctor_lists_and_tries_resources_and_prompts() {
    let (code, steps) = smoke("apis = ['Handbook', 'Attic']");
    assert_eq!(code, 1);
    insta::assert_snapshot!("doctor", steps.join("\n"));
}

#[test]
fn doctor_needs_no_tool_and_reads_only_the_start_of_a_long_list() {
    let (code, steps) = smoke("apis = ['Handbook.page']\ndefault_caller.scopes = ['staff']");
    assert_eq!(code, 0, "{steps:#?}");
    assert!(steps.contains(&"ok resources/list (2026-07-28): 100 resources on the first page".to_owned()));
    assert_eq!(steps.iter().filter(|step| step.starts_with("ok read ")).count(), 20);

    for (apis, expected) in [
        ("apis = ['Handbook.greet']", "failed prompts/list (2025-06-18): no tools"),
        ("apis = ['Vault']", "failed tools/list (2025-06-18): no tools"),
    ] {
        let (code, steps) = smoke(apis);
        assert_eq!((code, steps.last().unwrap().as_str()), (1, expected));
    }
}
