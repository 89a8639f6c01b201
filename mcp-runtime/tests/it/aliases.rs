//! What a type takes beyond its schema: learnt at load, or confirmed by decoding the call's own arguments.
#![expect(dead_code, reason = "the values are only decoded and printed")]

use std::cell::RefCell;
use std::collections::BTreeMap;

use chrono::NaiveDate;
use mcp_runtime::{App, mcp_api};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::support::{Served, text};
use crate::types::{Address, Status};

macro_rules! data {
    ($($item:item)*) => { $(#[derive(Debug, Deserialize, JsonSchema)] $item)* };
}

data! {
    #[serde(tag = "kind")]
    enum Order {
        Plain {
            #[serde(alias = "n")]
            count: u8,
            #[serde(alias = "memo")]
            note: Option<String>,
            due: Option<NaiveDate>,
        },
        Open {
            #[serde(alias = "cost")]
            #[schemars(range(max = 9))]
            fee: Option<u8>,
            #[serde(flatten)]
            more: BTreeMap<String, u8>,
        },
    }

    #[serde(untagged)]
    enum Target {
        Dated { id: u8, due: NaiveDate },
        Named { id: u8, #[serde(alias = "title")] name: String },
        Bare { id: u8 },
    }

    /// Notes each text that it is decoded from.
    #[serde(from = "String")]
    struct Spy(String);

    struct Spied {
        #[schemars(url)]
        link: Option<Spy>,
        #[serde(alias = "state")]
        status: Status,
        #[serde(flatten)]
        inner: Inner,
    }

    struct Inner {
        #[serde(alias = "label")]
        name: Spy,
        region: Spy,
    }
}

thread_local! {
    static DECODED: RefCell<Vec<String>> = RefCell::default();
}

impl From<String> for Spy {
    fn from(text: String) -> Self {
        DECODED.with_borrow_mut(|all| all.push(text.clone()));
        Self(text)
    }
}

struct Tools;

macro_rules! tools {
    ($($name:ident: $ty:ty,)*) => {
        #[mcp_api(include_in_mcp)]
        impl Tools {
            $(#[mcp_tool] fn $name(v: $ty) -> String { format!("{v:?}") })*

            #[mcp_tool]
            fn spread(#[mcp(flatten)] order: Order) -> String {
                format!("{order:?}")
            }

            #[mcp_tool]
            fn spied(#[mcp(flatten)] spied: Spied) -> String {
                format!("{spied:?}")
            }
        }
    };
}

tools! {
    orders: Vec<Order>,
    target: Target,
    pair: (u8, Address),
    by_id: BTreeMap<uuid::Uuid, Address>,
}

async fn assert_answers(cases: &[(&str, Value, &str)]) {
    let served = Served::api(Tools).await;
    for (tool, sent, part) in cases {
        let arguments = if *tool == "spread" { sent.clone() } else { json!({ "v": sent }) };
        let answer = text(&served.call(tool, arguments).await);
        assert!(answer.contains(part), "{tool} {sent}: {answer}");
    }
}

#[tokio::test]
async fn an_alias_is_known_wherever_serde_reads_from_the_text() {
    assert_answers(&[
        ("pair", json!([1, { "town": "Oslo" }]), "city: \"Oslo\""),
        ("by_id", json!({ uuid::Uuid::nil().to_string(): { "town": "Oslo" } }), "city: \"Oslo\""),
    ])
    .await;
}

#[tokio::test]
async fn in_a_buffer_only_the_alias_of_a_required_field_is_taken() {
    assert_answers(&[
        ("orders", json!([{ "kind": "Plain", "n": "7" }]), "count: 7"),
        ("spread", json!({ "kind": "Plain", "n": 7 }), "count: 7"),
        ("target", json!({ "id": 1, "title": "a" }), "Named { id: 1"),
        ("orders", json!([{ "kind": "Plain", "n": 700 }]), "v[0].count: got 700"),
        ("orders", json!([{ "kind": "Plain", "count": 7, "memo": "a" }]), "v[0].memo: unknown key"),
    ])
    .await;
}

#[tokio::test]
async fn a_key_that_is_no_alias_is_refused() {
    let mut many = vec![json!({ "kind": "Plain", "n": 7 }); 50];
    many.push(json!({ "kind": "Plain", "m": 7 }));
    assert_answers(&[
        ("orders", json!([{ "kind": "Plain", "m": 7 }]), "v[0].m: unknown key"),
        ("orders", many.into(), "invalid_arguments"),
        ("spread", json!({ "kind": "Plain", "m": 7 }), "- m: unknown key"),
        // serde would take `Bare`, and drop the key.
        ("target", json!({ "id": 1, "nme": "a" }), "v.nme: unknown key"),
    ])
    .await;
}

#[tokio::test]
async fn a_text_that_its_type_cannot_parse_is_refused() {
    assert_answers(&[
        ("orders", json!([{ "kind": "Plain", "count": 1, "due": "soon" }]), "v[0].due: got \"soon\""),
        // serde would take `Bare`, and drop the date.
        ("target", json!({ "id": 1, "due": "soon" }), "in the format date"),
    ])
    .await;
}

#[tokio::test]
async fn an_alias_does_not_pass_for_an_entry_of_a_flattened_map() {
    assert_answers(&[
        ("orders", json!([{ "kind": "Open", "other": 99 }]), r#"fee: None, more: {"other": 99}"#),
        ("orders", json!([{ "kind": "Open", "a": 1 }, { "kind": "Open", "cost": 99 }]), "send it as `fee`"),
        ("spread", json!({ "kind": "Open", "cost": 99 }), "send it as `fee`"),
    ])
    .await;
}

#[tokio::test]
async fn a_type_gets_no_made_up_value_while_the_server_serves() {
    let app = App::new("t", "0").api(Tools);
    let free = Served::api(Tools).await;
    let bound = Served::new(&app, "tools.'Tools.spied'.arguments.region.value = 'eu'").await;
    DECODED.take();
    for sent in [
        json!({ "state": "closed", "label": "sent", "link": "" }),
        json!({ "status": "done", "name": "sent", "link": "sent" }),
        json!({ "status": "sent", "name": "sent", "unknown": "sent" }),
        json!({ "status": "done", "name": "sent" }),
    ] {
        let mut whole = sent.clone();
        whole["region"] = "eu".into();
        free.call("spied", whole).await;
        bound.call("spied", sent).await;
    }
    let decoded = DECODED.take();
    assert!(!decoded.is_empty() && decoded.iter().all(|text| text == "sent" || text == "eu"), "{decoded:?}");
}
