//! What each release stored opens whole.
//!
//! `tests/released/` has a folder for each release, which `tests/e2e/releases/record` had that
//! release's programs write. Beside each file is what the release itself read from it. The records of
//! Redis need a server, so `tests/e2e/checks/released-stores` tests those.

#[path = "../released/ledger.rs"]
mod ledger;
#[path = "../released/teller.rs"]
mod teller;

use std::fs;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use chrono::{DateTime, Utc};
use mcp_runtime::App;
use mcp_runtime::testing::assert_contract;
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::process::{Running, run, send};
use crate::support::{Served, eventually, folder, message, tool_call};

const LEDGER_CONFIG: &str = include_str!("../released/ledger.toml");
const TELLER_CONFIG: &str = include_str!("../released/teller.toml");

/// The folder of each release.
fn releases() -> Vec<PathBuf> {
    let entries = fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("released")).unwrap();
    let folders: Vec<_> = entries.map(|entry| entry.unwrap().path()).filter(|path| path.is_dir()).collect();
    assert!(!folders.is_empty());
    folders
}

/// The folder of each release that can build the teller.
fn releases_with_teller() -> Vec<PathBuf> {
    releases().into_iter().filter(|release| !release.ends_with("0.1.0")).collect()
}

fn read_json(file: &Path) -> Value {
    fs::read_to_string(file).unwrap().parse().unwrap()
}

/// A folder with copies of the release's config and key file, which a test may change.
fn installation(release: &Path) -> TempDir {
    let folder = folder(fs::read(release.join("mcp.toml")).unwrap());
    fs::copy(release.join("keys.json"), folder.path().join("keys.json")).unwrap();
    folder
}

/// What a command that has to succeed prints.
fn printed(folder: &Path, args: &[&str]) -> String {
    let ran = run(folder, args);
    assert_eq!(ran.code, 0, "{ran:?}");
    ran.stdout
}

/// Asserts that `today` has all that `released` has. An object may have gained members.
fn assert_keeps(today: &Value, released: &Value, place: &str) {
    match (today, released) {
        (Value::Object(today), Value::Object(released)) => {
            for (name, value) in released {
                let place = format!("{place}/{name}");
                assert_keeps(today.get(name).unwrap_or_else(|| panic!("{place} is gone")), value, &place);
            }
        }
        (Value::Array(today), Value::Array(released)) if today.len() == released.len() => {
            for (index, (today, released)) in today.iter().zip(released).enumerate() {
                assert_keeps(today, released, &format!("{place}/{index}"));
            }
        }
        _ => assert_eq!(today, released, "{place}"),
    }
}

#[test]
fn every_key_of_a_config_has_the_value_that_it_had() {
    for release in releases() {
        let installed = installation(&release);
        let folder = installed.path().canonicalize().unwrap();
        let config = folder.join("mcp.toml");
        let shown =
            printed(&folder, &["config", "show", "--format=json", "--config", config.to_str().unwrap()]);
        let shown = shown.replace(folder.to_str().unwrap(), "FOLDER").parse().unwrap();
        assert_keeps(&shown, &read_json(&release.join("config-shown.json")), "config");

        // `config show` hides the texts of settings, so this one is read through a tool.
        assert_eq!(printed(&folder, &["call", "embedded", "tenant_list"]).trim(), "acme");
        printed(&folder, &["check"]);
    }
}

#[test]
fn keys_let_in_the_callers_that_they_did() {
    for release in releases() {
        let folder = installation(&release);
        let listed = printed(folder.path(), &["key", "list", "--format=json"]).parse().unwrap();
        assert_keeps(&listed, &read_json(&release.join("keys-listed.json")), "keys");

        let secrets = read_json(&release.join("keys-secrets.json"));
        let server = Running::new(folder.path(), &["serve", "vault"]);
        let url = server.url("vault");
        let whoami = |key: &str| {
            let bearer = format!("Bearer {}", secrets[key].as_str().unwrap());
            send(&url, &tool_call("whoami", json!({})), &[("authorization", &bearer)])
        };
        let caller = |key| whoami(key).result()["structuredContent"]["result"].take();
        let claims = json!({ "team": "billing", "région": "Île-de-France" });
        assert_eq!(
            caller("active"),
            json!({ "subject": "active", "tenant": "acme", "scopes": ["vault", "admin"], "claims": claims })
        );
        assert_eq!(
            caller("expiring"),
            json!({ "subject": "expiring", "tenant": null, "scopes": ["vault"], "claims": {} })
        );
        assert_eq!(whoami("revoked").status, 401);
        assert_eq!(whoami("expired").status, 401);
    }
}

#[test]
fn a_new_key_leaves_the_earlier_ones_as_they_were() {
    for release in releases() {
        let folder = installation(&release);
        printed(folder.path(), &["key", "new", "vault", "--subject", "newcomer"]);
        let mut file = read_json(&folder.path().join("keys.json"));
        assert_eq!(file["keys"].as_array_mut().unwrap().pop().unwrap()["subject"], "newcomer");
        // Exactly, as a release that still runs refuses a member that it does not know.
        assert_eq!(file, read_json(&release.join("keys.json")));
    }
}

#[test]
fn the_contract_of_an_unchanged_program_shows_no_break() {
    let folder = folder(LEDGER_CONFIG);
    for release in releases() {
        assert_contract(&ledger::app(), folder.path().join("mcp.toml"), release.join("contract.json"));
    }
}

#[test]
fn a_contract_with_resources_prompts_and_routes_shows_no_break() {
    let folder = folder(TELLER_CONFIG);
    for release in releases_with_teller() {
        assert_contract(&teller::app(), folder.path().join("mcp.toml"), release.join("teller-contract.json"));
    }
}

#[test]
fn a_contract_still_shows_what_breaks_it() {
    // A part of the config, what replaces it, and the place that the break must name.
    let changes = [
        ("[deployments.audited]", "[deployments.renamed]", "audited"),
        ("[defaults]", "[defaults]\nexclude = ['Ledger.attach']", "main/attach"),
        ("[defaults]", "[defaults]\ntools.'Ledger.say'.confirm = 'Say it?'", "main/say"),
        (r#"scopes = ["read"]"#, "scopes = ['read', 'more']", "main/browse"),
        (r#"ignore_arguments = ["client_note"]"#, "", "main"),
        (r#"scopes = ["books", "read"]"#, "scopes = ['books']", "main"),
        (r#"idempotency = "optional""#, "idempotency = 'required'", "main/say"),
    ];
    for release in releases() {
        for (part, replacement, place) in changes {
            let folder = folder(LEDGER_CONFIG.replacen(part, replacement, 1));
            let (config, contract) = (folder.path().join("mcp.toml"), release.join("contract.json"));
            let panic = std::panic::catch_unwind(|| assert_contract(&ledger::app(), config, contract));
            let report = panic.unwrap_err().downcast::<String>().unwrap();
            assert!(report.contains(&format!("break: {place}")), "{replacement}: {report}");
        }
    }
}

fn now() -> DateTime<Utc> {
    SystemTime::now().into()
}

/// Sends a call as the client of `record` did, which hangs up on one that would take minutes.
async fn repeat_call(served: &Served, params: &Value) -> Option<String> {
    let mut params = params.clone();
    let method = params.as_object_mut().unwrap().remove("method");
    let method = method.as_ref().and_then(Value::as_str).unwrap_or("tools/call");
    params["_meta"] =
        json!({ "io.modelcontextprotocol/clientCapabilities": { "elicitation": { "form": {} } } });
    let is_endless = params["arguments"]["milliseconds"].as_u64() > Some(60_000);
    let patience = if is_endless { Duration::from_millis(500) } else { Duration::from_mins(1) };
    let answer = tokio::time::timeout(patience, served.post(&message(method, params), &[])).await;
    answer.ok().map(|answer| answer.body)
}

/// Checks the members that differ from call to call, and gives them the released line's values.
fn check_varying_members(line: &mut Value, released: &Value, sent: DateTime<Utc>, answer: Option<&str>) {
    let time = line["time"].as_str().unwrap();
    let ended: DateTime<Utc> = time.parse().unwrap();
    assert!(time.ends_with('Z') && (sent..=now()).contains(&ended), "{line}");

    let waited = line["arguments"]["milliseconds"].as_f64().filter(|_| answer.is_some()).unwrap_or(0.0);
    let at_most = (ended - sent).as_seconds_f64() * 1000.0 + 1.0;
    assert!((waited..=at_most).contains(&line["duration_ms"].as_f64().unwrap()), "{line}");

    if released["reference"].is_string() {
        assert!(answer.unwrap().contains(line["reference"].as_str().unwrap()), "{line}");
        line["reference"] = released["reference"].clone();
    }
    line["time"] = released["time"].clone();
    line["duration_ms"] = released["duration_ms"].clone();
}

/// Repeats the calls of the release's audit log, whose files begin with `prefix`, and compares the new lines.
async fn continue_audit_log(app: App, config: &str, release: &Path, prefix: &str) {
    let earlier = fs::read_to_string(release.join(format!("{prefix}audit.jsonl"))).unwrap();
    let calls = read_json(&release.join(format!("{prefix}audit-calls.json")));
    let calls = calls.as_array().unwrap();
    assert_eq!(calls.len(), earlier.lines().count());

    let folder = folder(config);
    let log = folder.path().join("audit.jsonl");
    fs::write(&log, &earlier).unwrap();
    let deployment = app.load(folder.path().join("mcp.toml"), "audited").await.unwrap();
    let served = Served { router: deployment.router(), deployment, folder };
    let added = || fs::read_to_string(&log).unwrap().strip_prefix(&earlier).unwrap().to_owned();

    for (index, (params, released)) in calls.iter().zip(earlier.lines()).enumerate() {
        let sent = now();
        let answer = repeat_call(&served, params).await;
        eventually(async || added().matches('\n').count() > index).await;
        let mut line: Value = added().lines().nth(index).unwrap().parse().unwrap();
        let released: Value = released.parse().unwrap();
        check_varying_members(&mut line, &released, sent, answer.as_deref());
        assert_keeps(&line, &released, &format!("line {}", index + 1));
        assert_eq!(line["arguments"], released["arguments"], "they stay as they were sent");
    }
    served.deployment.shutdown().await;
    assert_eq!(added().lines().count(), calls.len());
}

#[tokio::test]
async fn an_audit_log_goes_on_with_lines_that_mean_the_same() {
    for release in releases() {
        continue_audit_log(ledger::app(), LEDGER_CONFIG, &release, "").await;
    }
}

#[tokio::test]
async fn audit_lines_of_bound_arguments_resources_and_prompts_mean_the_same() {
    for release in releases_with_teller() {
        continue_audit_log(teller::app(), TELLER_CONFIG, &release, "teller-").await;
    }
}
