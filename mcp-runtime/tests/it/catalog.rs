//! `catalog`. What a browser makes of the page is checked by `tests/e2e/checks/catalog`.

use serde_json::{Value, json};

use crate::process::run;
use crate::support::folder;

const CONFIG: &str = "[deployments.reader]
apis = ['Notes']
read_only = true
[deployments.writer]
apis = ['Notes']
[deployments.guarded]
apis = ['Notes']
[deployments.guarded.tools.'Notes.add']
name = 'jot'
scopes = ['notes:write']
confirm = 'Add {text}?'
description = '</script><img src=x onerror=alert(1)><!-- @SCRIPT@ @DATA@'";

fn printed(args: &[&str]) -> String {
    let ran = run(folder(CONFIG).path(), args);
    assert_eq!(ran.code, 0, "{ran:?}");
    ran.stdout
}

fn data() -> Value {
    printed(&["catalog", "--format", "json"]).parse().unwrap()
}

#[test]
fn each_deployment_has_its_own_view_of_a_tool() {
    let data = data();
    let add = data["tools"].as_array().unwrap().iter().find(|tool| tool["method"] == "Notes.add").unwrap();
    assert_eq!(add["read_only"], false);
    assert_eq!(add["deployments"].get("reader"), None);
    let view = |deployment: &str| {
        let served = &add["deployments"][deployment];
        json!([served["listed"]["name"], served["needs"], served["confirm"]])
    };
    assert_eq!(view("writer"), json!(["add", null, null]));
    assert_eq!(view("guarded"), json!(["jot", "notes:write", "Add {text}?"]));

    let listed: Vec<Value> =
        serde_json::from_str(&printed(&["tools", "guarded", "--format", "json"])).unwrap();
    assert!(listed.contains(&add["deployments"]["guarded"]["listed"]));
}

#[test]
fn the_page_holds_the_data_and_no_markup_from_it() {
    let page = printed(&["catalog"]);
    let (_, rest) = page.split_once(r#"<script type="application/json" id="data">"#).unwrap();
    let (embedded, _) = rest.split_once("</script>").unwrap();
    assert!(!embedded.contains('<') && embedded.contains("onerror"), "{embedded}");
    assert_eq!(embedded.parse::<Value>().unwrap(), data());
}

#[test]
fn a_wrong_config_gives_no_page() {
    let ran = run(folder("[deployments.main]\napis = ['Ntoes']").path(), &["catalog"]);
    assert!(ran.code == 2 && ran.stdout.is_empty() && ran.stderr.contains("Ntoes"), "{ran:?}");
}

#[test]
fn it_says_what_the_server_really_does() {
    let config = "[deployments.a]\napis = ['Jobs', 'Vault']\nconfirm = 'client'\ninstructions = 'Be brief.'";
    let data: Value = run(folder(config).path(), &["catalog", "--format", "json"]).stdout.parse().unwrap();
    let served = |method: &str| {
        &data["tools"].as_array().unwrap().iter().find(|tool| tool["method"] == method).unwrap()["deployments"]
            ["a"]
    };
    assert_eq!(
        (&served("Jobs.erase")["left_to_client"], &served("Vault.seal")["out_of_reach"]),
        (&json!(true), &json!(true))
    );
    let callers =
        "It is open to anybody on its machine, without a credential, as \"anonymous\" with no scopes.";
    assert_eq!(data["about"]["a"], json!({ "callers": callers, "instructions": "Be brief." }));
}
