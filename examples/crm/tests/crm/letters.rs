use crm::clients::Clients;
use crm::letters::Letters;
use mcp_runtime::{Content, Message};
use serde_json::json;

use crate::fixture::{Crm, assert_has, caller};

#[tokio::test]
async fn the_prompt_has_the_rule_the_clients_files_and_the_task() {
    let crm = Crm::new();
    let support = crm.client("support").await;
    let arguments = json!({"client": "amber kite bakery (demo)", "topic": "returns", "tone": "formal"});
    let messages = support.prompt("letters_explain", arguments).await.unwrap();
    let rule: String = support.read("crm://handbook/Returns").await.unwrap();
    let context = [
        Content::file("crm://handbook/Returns", rule, "text/markdown"),
        Content::link("crm://attachments/2", "delivery.txt"),
        Content::link("crm://attachments/1", "logo.png"),
    ];
    let (task, before) = messages.split_last().unwrap();
    assert_eq!(before, context.map(Message::user));
    assert_has(task.text().unwrap(), r#"formal email to our client "Amber Kite Bakery (demo)" (id 1)"#);
}

#[test]
fn a_clients_name_stays_inside_its_quotes() {
    let crm = Crm::new();
    let name = "Café \"Zoë\"\nand Sons";
    Clients::new(crm.database()).insert(name, None, None, &caller()).unwrap();
    let messages = Letters::new(crm.database()).explain(name, "Payment", None).unwrap();
    assert_has(
        messages[1].text().unwrap(),
        r#"friendly email to our client "Café \"Zoë\"\nand Sons" (id 6)"#,
    );
}

#[test]
fn an_unknown_client_or_topic_is_named() {
    let crm = Crm::new();
    let error =
        |client, topic| Letters::new(crm.database()).explain(client, topic, None).unwrap_err().to_string();
    assert_has(&error("Amber", "Returns"), r#"no client has the name "Amber""#);
    assert_has(&error("Driftwood Cycles (demo)", "Pets"), r#"no article has the title "Pets""#);
}

#[test]
fn what_was_typed_is_looked_for_as_plain_text() {
    let crm = Crm::new();
    let letters = Letters::new(crm.database());
    assert_eq!(letters.client_names("HERON").unwrap(), ["Blue Heron Freight (demo)"]);
    assert_eq!(letters.topics("d").unwrap(), ["Delivery", "Discounts"]);
    assert!(letters.client_names("%").unwrap().is_empty());
}
