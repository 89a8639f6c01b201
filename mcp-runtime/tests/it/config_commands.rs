//! `config show` and `config schema`.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use crate::process::{Ran, run};
use crate::support::folder;

const ONE: &str = "[deployments.a]\napis = ['Notes']\n";

fn show(config: &str) -> (Value, Ran) {
    let folder = folder(config);
    let text = run(folder.path(), &["config", "show", "a"]);
    assert_eq!(text.code, 0, "{text:?}");
    let json: Value =
        run(folder.path(), &["config", "show", "a", "--format", "json"]).stdout.parse().unwrap();
    assert_eq!(toml::from_str::<Value>(&text.stdout).unwrap(), json);
    (json["deployments"]["a"].clone(), text)
}

fn schema() -> Value {
    run(folder("not a config").path(), &["config", "schema"]).stdout.parse().unwrap()
}

fn entries(folder: impl AsRef<Path>) -> impl Iterator<Item = PathBuf> {
    fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join(folder))
        .unwrap()
        .map(|entry| entry.unwrap().path())
}

/// The text of every file in a folder and in its subfolders.
fn all_text_in(folder: &Path) -> String {
    let text =
        |path: PathBuf| if path.is_dir() { all_text_in(&path) } else { fs::read_to_string(path).unwrap() };
    entries(folder).map(text).collect()
}

fn keys(table: &Value) -> BTreeSet<String> {
    table.as_object().unwrap().keys().cloned().collect()
}

#[test]
fn show_fills_in_the_defaults_that_the_schema_gives() {
    let (shown, ran) = show(ONE);
    for (key, property) in schema()["definitions"]["deployment"]["properties"].as_object().unwrap() {
        if !["apis", "default_caller"].contains(&key.as_str()) {
            assert_eq!(shown[key], property["default"], "{key}");
        }
    }
    assert_eq!(show(&ran.stdout).0, shown);
}

#[test]
fn show_has_every_key_and_no_secret() {
    let (shown, ran) = show(&format!(
        "[deployments.a]
apis = ['Notes', 'Probe']
instructions = 'Hello'
title = 'Notes'
hide = ['subject']
icon = 'https://a.example/i.png'
website_url = 'https://a.example/'
well_known.proof = 'a'
rest_path = '/api'
public_url = 'https://a.example/mcp'
metrics_listen = '127.0.0.1:9'
allowed_origins = ['*']
allowed_ips = ['10.0.0.0/8']
auth.oauth.issuer = 'https://id.example'
approvals.scope = 'approve'
audit = 'audit.jsonl'
rate_limit = '5/s'
poll_after = '45s'
tools.'Notes.add'.timeout = '2s'
arguments.text.value = '${{NO_SUCH_VARIABLE:-hunter2}}'
store = 'redis://me:hunter2@hunter2@cache.example/1?pass=hunter2'
secret = '{}'
default_caller.claims.token = 'hunter2'
[defaults]
settings = {{ pool = 4, more = [{{ password = 'hunter2' }}] }}",
        "hunter2".repeat(5)
    ));
    assert_eq!(keys(&shown), keys(&schema()["definitions"]["deployment"]["properties"]));
    assert!(!format!("{ran:?}").contains("hunter2"), "{ran:?}");
    assert_eq!(shown["store"], "redis://<hidden>@cache.example/1?<hidden>");
    assert_eq!(shown["settings"], json!({ "pool": 4, "more": [{ "password": "<hidden>" }] }));
    assert_eq!(shown["auth"]["oauth"]["audience"], "https://a.example/mcp");
}

#[test]
fn show_gives_no_default_for_a_variable_that_is_not_set() {
    let (shown, ran) = show(&format!(
        "{ONE}default_caller = {{ subject = '${{T_WHO}}', tenant = 'acme' }}
auth.oauth.issuer = '${{T_ISSUER}}'
settings.list = [{{ a = ['${{T_ITEM}}'] }}]
path = '/own'
[defaults]
listen = '${{T_LISTEN}}'
path = '${{T_REPLACED}}'"
    ));
    for key in ["/listen", "/default_caller/subject", "/auth/oauth/issuer", "/settings/list"] {
        assert_eq!(shown.pointer(key).unwrap(), "<not set>", "{key}");
    }
    assert_eq!((&shown["path"], &shown["default_caller"]["tenant"]), (&json!("/own"), &json!("acme")));
    for name in ["T_WHO", "T_ISSUER", "T_ITEM", "T_LISTEN"] {
        assert!(ran.stderr.contains(&format!("`{name}` is not set")), "{ran:?}");
    }
    assert!(!ran.stderr.contains("T_REPLACED"), "{ran:?}");
}

/// Each table is offered every quoted word of the reader's source, and refuses those that are no keys.
#[test]
fn the_schema_and_the_reader_have_the_same_keys() {
    let source = all_text_in(Path::new("../src/config"));
    let is_word =
        |text: &&str| !text.is_empty() && text.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    let words: BTreeSet<&str> = source.split('"').filter(is_word).collect();
    let (schema, lines) =
        (schema(), words.iter().map(|word| format!("{word} = 0")).collect::<Vec<_>>().join("\n"));
    let deployment = &schema["definitions"]["deployment"];
    let auth = &deployment["properties"]["auth"]["anyOf"][1];
    let tool = &deployment["properties"]["tools"]["additionalProperties"];
    for (header, table) in [
        (
            "[deployments.a.auth.oauth.introspection]",
            &auth["properties"]["oauth"]["properties"]["introspection"],
        ),
        (
            "[deployments.a.tools.'Notes.add'.arguments.text]",
            &tool["properties"]["arguments"]["additionalProperties"],
        ),
        ("[deployments.a.arguments.text]", &deployment["properties"]["arguments"]["additionalProperties"]),
        ("", &schema),
        ("[deployments.a]", deployment),
        ("[deployments.a.auth]", auth),
        ("[deployments.a.auth.oauth]", &auth["properties"]["oauth"]),
        ("[deployments.a.auth.sign_in]", &auth["properties"]["sign_in"]),
        ("[deployments.a.default_caller]", &deployment["properties"]["default_caller"]),
        ("[deployments.a.tools.'Notes.add']", tool),
    ] {
        let said = run(folder(format!("{header}\n{lines}")).path(), &["check"]).stderr;
        let known = words.iter().filter(|word| !said.contains(&format!("unknown key `{word}`")));
        assert_eq!(
            known.map(|word| (*word).to_owned()).collect::<BTreeSet<_>>(),
            keys(&table["properties"]),
            "{header}"
        );
        assert_eq!(table["additionalProperties"], false, "{header}");
        assert!(table["properties"].as_object().unwrap().values().all(|key| key["description"].is_string()));
    }
}

#[test]
fn the_schema_takes_the_examples_and_refuses_mistakes() {
    let validator = jsonschema::validator_for(&schema()).unwrap();
    let is_valid = |text: &str| validator.is_valid(&toml::from_str(text).unwrap());
    let is_config =
        |file: &PathBuf| file.extension().is_some_and(|end| end == "toml") && !file.ends_with("Cargo.toml");
    let examples = entries("../../examples").filter(|example| example.is_dir());
    let files: Vec<_> = examples.flat_map(entries).filter(is_config).collect();
    assert!(files.len() >= 4, "{files:?}");
    for file in files {
        assert!(is_valid(&fs::read_to_string(&file).unwrap()), "{}", file.display());
    }
    for mistake in
        ["lisen = 'none'", "auth = 'open'", "read_only = 'yes'", "[defaults]\napis = []", "[deployments.b]"]
    {
        assert!(!is_valid(&format!("{ONE}{mistake}")), "{mistake}");
    }
}

#[test]
fn each_table_of_store_is_shown_without_its_passwords() {
    let secret = format!("secret = '{}'", "x".repeat(32));
    let validator = jsonschema::validator_for(&schema()).unwrap();
    for (store, expected) in [
        (
            "{ cluster = ['redis://u:hunter2@a:1'] }",
            json!({ "cluster": ["redis://<hidden>@a:1"], "wait_for_replicas": true }),
        ),
        ("{ file = '/srv/a', max_size = 1048576 }", json!({ "file": "/srv/a", "max_size": "1MiB" })),
        ("{ file = '/srv/a', max_size = '1TiB' }", json!({ "file": "/srv/a", "max_size": "1024GiB" })),
        (
            "{ url = 'postgres://u:hunter2@a/b', password = 'hunter2', wait_for_replicas = false }",
            json!({ "url": "postgres://<hidden>@a/b", "password": "<hidden>", "wait_for_replicas": false, "max_size": "2GiB" }),
        ),
        (
            "{ sentinels = ['rediss://a:1'], group = 'g', password = 'hunter2', sentinel_password = 'hunter2' }",
            json!({ "sentinels": ["rediss://a:1"], "group": "g", "password": "<hidden>", "sentinel_password": "<hidden>", "database": 0, "wait_for_replicas": true }),
        ),
    ] {
        let config = format!("{ONE}{secret}\nstore = {store}");
        assert_eq!(show(&config).0["store"], expected);
        assert!(validator.is_valid(&toml::from_str(&config).unwrap()));
    }
    for (store, said) in [
        ("{}", "one of `file`, `url`, `cluster` and `sentinels`"),
        ("{ file = 'a', url = 'redis://a' }", "one of `file`, `url`"),
        ("{ url = 'redis://a', max_size = '1GiB' }", "unknown key `max_size`"),
        ("'redis://:a/b#c@host'", "as `store.password`"),
        ("'postgres://a/b?sslmode=on'", "`sslmode` is none of"),
        ("'postgres://a/b'", "need a shared `secret`"),
        ("{ cluster = [] }", "`store.cluster` is empty"),
        ("{ cluster = ['a:1'] }", "starts with `redis://`"),
        ("{ cluster = ['redis://a'], group = 'g' }", "unknown key `group`"),
        ("{ sentinels = ['redis://a'] }", "has no `group`"),
        ("{ cluster = ['redis://a'] }", "need a shared `secret`"),
    ] {
        let mistakes = run(folder(format!("{ONE}store = {store}")).path(), &["check"]).stderr;
        assert!(mistakes.contains(said), "{store}: {mistakes}");
    }
}
