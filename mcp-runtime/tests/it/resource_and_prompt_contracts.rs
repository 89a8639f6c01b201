//! Resources, prompts and views in a contract.

use serde_json::{Value, json};

use crate::contracts::{diff, export};

const CONFIG: &str = "[deployments.a]\napis = ['Handbook', 'Attic']\n";
const PAGE: &str = "book://pages/{number}{?lang}";

/// Makes an earlier version of the deployment from today's.
type Edit = fn(&mut Value);

fn rename(entries: &mut Value, from: &str, to: &str) {
    entries[to] = entries.as_object_mut().unwrap().remove(from).unwrap();
}

fn remove(object: &mut Value, key: &str) {
    object.as_object_mut().unwrap().remove(key).unwrap();
}

#[test]
fn the_file_has_what_a_client_relies_on_and_holds_for_itself() {
    let contract = export(CONFIG);
    let unchanged = diff(&contract, CONFIG);
    assert_eq!((unchanged.code, &*unchanged.stdout), (0, ""));

    let deployment = &contract.parse::<Value>().unwrap()["deployments"]["a"];
    assert_eq!(deployment["tools"]["wages"]["view"], "ui://book/chart");
    let resources = &deployment["resources"];
    // Data has no wrapper and is never `null`, and text has no schema.
    assert_eq!(resources["book://wages"]["output_schema"]["type"], "array");
    assert_eq!(resources["attic://crates/{label}"]["output_schema"]["required"], json!(["label"]));
    // Only the prompt can be given the room, so the resource does not break if that argument goes.
    assert_eq!(resources["attic://chores"]["input_schema"]["properties"], json!({}));
    assert!(deployment["prompts"]["tidy"]["input_schema"]["properties"]["room"].is_object());
    let entries = json!([resources[PAGE], deployment["prompts"]["quiz"]]);
    insta::assert_snapshot!("entries", format!("{entries:#}"));
}

#[test]
fn changes_to_the_code_are_told_apart() {
    let edits: &[(&str, Edit)] = &[
        ("a fixed URI", |old| rename(&mut old["resources"], "book://hours", "book://times")),
        ("a template's path", |old| rename(&mut old["resources"], PAGE, "book://leaves/{number}{?lang}")),
        ("a query variable added", |old| {
            remove(&mut old["resources"][PAGE]["input_schema"]["properties"], "lang");
            rename(&mut old["resources"], PAGE, "book://pages/{number}");
        }),
        ("a query variable dropped", |old| {
            rename(&mut old["resources"], PAGE, "book://pages/{number}{?lang,size}");
        }),
        ("a MIME type", |old| old["resources"][PAGE]["mime_type"] = "text/plain".into()),
        ("a narrower variable", |old| {
            old["resources"]["book://scans/{copies}"]["input_schema"]["properties"]["copies"]["maximum"] =
                9.into();
        }),
        ("a field of the data dropped", |old| {
            old["resources"]["attic://crates/{label}"]["output_schema"]["properties"]["weight"] = json!({});
        }),
        ("a list dropped", |old| old["resources"]["book://scans/{copies}"]["in_list"] = true.into()),
        ("a list and a completion added", |old| {
            remove(&mut old["resources"][PAGE], "in_list");
            old["resources"][PAGE]["completions"] = json!(["lang"]);
        }),
        ("a question added", |old| old["resources"]["book://guests"]["may_ask"] = false.into()),
        ("a required argument added", |old| {
            let schema = &mut old["prompts"]["quiz"]["input_schema"];
            remove(&mut schema["properties"], "questions");
            remove(schema, "required");
        }),
        ("an optional argument added", |old| {
            remove(&mut old["prompts"]["quiz"]["input_schema"]["properties"], "hard");
        }),
        ("another method", |old| old["prompts"]["quiz"]["method"] = "Handbook.exam".into()),
        ("a view added", |old| remove(&mut old["tools"]["wages"], "view")),
        ("a view moved", |old| old["tools"]["wages"]["view"] = "ui://book/table".into()),
        ("a view dropped", |old| old["tools"]["lend"]["view"] = "ui://book/chart".into()),
    ];
    let today: Value = export(CONFIG).parse().unwrap();
    let outcome = |(name, edit): &(&str, Edit)| {
        let mut earlier = today.clone();
        edit(&mut earlier["deployments"]["a"]);
        let ran = diff(earlier.to_string(), CONFIG);
        format!("{name}: exit {}\n{}", ran.code, ran.stdout)
    };
    insta::assert_snapshot!("code_changes", edits.iter().map(outcome).collect::<Vec<_>>().join("\n"));
}

#[test]
fn changes_to_the_config_are_told_apart() {
    let fewer = format!("{CONFIG}exclude = ['Handbook.hours', 'Handbook.page', 'Handbook.quiz']");
    let guarded = format!(
        "{CONFIG}tools.'Handbook.page' = {{ scopes = ['r'], rate_limit = '1/s' }}\ntools.'Handbook.quiz'.scopes = ['r']"
    );
    let renamed = format!("{CONFIG}tools.'Handbook.page'.name = 'leaf'\ntools.'Handbook.quiz'.name = 'exam'");
    let outcomes = [
        ("removed", CONFIG, &*fewer),
        ("added", &fewer, CONFIG),
        ("guards added", CONFIG, &guarded),
        ("guards dropped", &guarded, CONFIG),
        ("renamed", CONFIG, &renamed),
        (
            "a new deployment",
            CONFIG,
            &format!("{CONFIG}[deployments.b]\napis = ['Attic.letters', 'Attic.tidy']"),
        ),
    ]
    .map(|(name, from, to)| {
        let ran = diff(export(from), to);
        format!("{name}: exit {}\n{}", ran.code, ran.stdout)
    });
    insta::assert_snapshot!("config_changes", outcomes.join("\n"));
}
