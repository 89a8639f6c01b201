//! Repairs and refusals.

use serde_json::json;

use crate::support::{Served, text};
use crate::types::Echo;

/// A tool, the value that is sent as `v`, and the value that arrives.
const REPAIRS: &[(&str, &str, &str)] = &[
    ("small", r#""2""#, "2"),
    ("small", "5.0", "5"),
    ("small", "1e2", "100"),
    ("flag", r#""true""#, "true"),
    ("float", r#""0.1""#, "0.1"),
    ("large", "9007199254740993", "9007199254740993"),
    ("large", r#""9007199254740993""#, "9007199254740993"),
    ("large", "9007199254740993.0", "9007199254740993"),
    ("huge", "-170141183460469231731687303715884105728", "-170141183460469231731687303715884105728"),
    ("owner", r#""""#, "null"),
    ("owner", "null", "null"),
    ("day", r#""""#, "null"),
    ("body", r#""""#, r#""""#),
    ("body", r#""null""#, r#""null""#),
    ("body", r#""{\"a\":1}""#, r#""{\"a\":1}""#),
    ("any", r#""[1]""#, r#""[1]""#),
    ("any", r#"{"maxRows":"1"}"#, r#"{"maxRows":"1"}"#),
    ("tags", r#""[\"1\"]""#, r#"["1"]"#),
    ("tuple", r#"["1","2"]"#, r#"["1",2]"#),
    ("amount", "0.30000000000000004123", r#""0.30000000000000004123""#),
    ("amount", "1.5e3", r#""1500""#),
    ("address", r#""{\"city\":\"Oslo\"}""#, r#"{"city":"Oslo"}"#),
    ("address", r#"{"City":"7","postCode":"150"}"#, r#"{"city":"7","post_code":150}"#),
    ("address", r#"{"town":"Oslo"}"#, r#"{"city":"Oslo"}"#),
    ("status", r#""In-Progress""#, r#""in_progress""#),
    ("status", r#""closed""#, r#""done""#),
    ("payment", r#"{"Kind":"CARD","lastDigits":"12"}"#, r#"{"kind":"card","last_digits":12}"#),
    (
        "payment",
        r#"{"kind":"wire","iban":"1","instant":"false"}"#,
        r#"{"kind":"bank_transfer","iban":"1","instant":false}"#,
    ),
    ("adjacent", r#"{"t":"two","c":["1","1"]}"#, r#"{"t":"Two","c":[1,"1"]}"#),
    ("external", r#"{"named":{"to":"{\"town\":\"Oslo\"}"}}"#, r#"{"Named":{"to":{"city":"Oslo"}}}"#),
    ("external", r#""unit""#, r#""Unit""#),
    ("either", r#""7""#, r#""7""#),
    ("either", "7.0", "7"),
    (
        "filter",
        r#"{"all":[{"all":"[{\"min\":\"-1\"}]"}]}"#,
        r#"{"all":[{"all":[{"all":[],"min":-1}],"min":null}],"min":null}"#,
    ),
    ("filter", r#"{"all":null}"#, r#"{"all":[],"min":null}"#),
    ("flat", r#"{"id":"1","town":"Oslo","kind":"Cash"}"#, r#"{"id":1,"city":"Oslo","kind":"cash"}"#),
    ("open", r#"{"id":1,"ID":"2"}"#, r#"{"id":1,"ID":2}"#),
    ("map", r#"{"Post-Code":[{"CITY":"Oslo"}]}"#, r#"{"Post-Code":[{"city":"Oslo"}]}"#),
    ("by_number", r#"{"1":"DONE"}"#, r#"{"1":"done"}"#),
];

#[tokio::test]
async fn a_value_with_one_reading_is_repaired() {
    let (served, mut wrong) = (Served::api(Echo).await, Vec::new());
    for (tool, sent, arrived) in REPAIRS {
        let got = text(&served.call_raw(tool, &format!(r#"{{"v":{sent}}}"#)).await);
        if got != format!(r#"{{"v":{arrived}}}"#) {
            wrong.push(format!("{tool} {sent}: {got}"));
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[tokio::test]
async fn the_arguments_object_is_repaired_too() {
    let served =
        Served::new(&mcp_runtime::App::new("t", "0").api(Echo), "ignore_arguments = ['toolCallId', 'on']")
            .await;
    for (sent, max_rows, on) in [
        ("null", "null", true),
        (r#"{"on":null}"#, "null", true),
        (r#"{"maxRows":1,"on":false,"toolCallId":{}}"#, "1", false),
        (r#""{\"MAX-ROWS\":\"2\"}""#, "2", true),
    ] {
        assert_eq!(
            text(&served.call_raw("query", sent).await),
            format!(r#"{{"max_rows":{max_rows},"on":{on}}}"#),
            "{sent}"
        );
    }
    let spread =
        served.data("spread", json!({ "ID": 1, "town": "Oslo", "kind": "card", "lastDigits": "4" })).await;
    assert_eq!(spread, json!({ "id": 1, "city": "Oslo", "kind": "card", "last_digits": 4 }));
}

const REFUSALS: &[(&str, &str)] = &[
    ("small", r#"{"v":5.5}"#),
    ("small", r#"{"v":-1}"#),
    ("small", r#"{"v":1e999}"#),
    ("small", r#"{"v":true}"#),
    ("small", r#"{"v":1,"v":2}"#),
    ("small", "[1]"),
    ("flag", r#"{"v":1}"#),
    ("letter", r#"{"v":"ab"}"#),
    ("body", r#"{"v":7}"#),
    ("body", r#"{"v":"\ud800"}"#),
    ("nothing", r#"{"dry_run":true}"#),
    ("query", r#"{"limit":1}"#),
    ("query", r#"{"max_rows":1,"maxRows":2}"#),
    ("set", r#"{"v":[1,"1"]}"#),
    ("tuple", r#"{"v":["a"]}"#),
    ("amount", r#"{"v":0.12345678901234567890123456789012}"#),
    ("amount", r#"{"v":1e308}"#),
    ("at", r#"{"v":"tomorrow"}"#),
    ("day", r#"{"v":"2026-02-30"}"#),
    ("id", r#"{"v":"7"}"#),
    ("address", r#"{"v":{}}"#),
    ("address", r#"{"v":{"city":"Oslo","country":"NO"}}"#),
    ("lines", r#"{"v":[{"sku":"A","quantity":0},{"sku":"a"}],"note\n":1}"#),
    ("status", r#"{"v":"open"}"#),
    ("payment", r#"{"v":{"kind":"cheque"}}"#),
    ("payment", r#"{"v":{"kind":"cash","iban":"1"}}"#),
    ("external", r#"{"v":{"Pair":[200,true]}}"#),
    ("either", r#"{"v":[]}"#),
    ("ambiguous", r#"{"v":{"v":"1","w":"1"}}"#),
    ("filter", r#"{"v":{"all":[{"all":[{"all":[{"max":1}]}]}]}}"#),
    ("flat", r#"{"v":{"id":1,"city":"Oslo","kind":"cash","extra":1}}"#),
    ("spread", r#"{"id":1,"kind":"card"}"#),
    ("by_number", r#"{"v":{"300":"done"}}"#),
    ("secret", r#"{"pin":424242,"login":{"user":1,"password":"hunter2"}}"#),
    ("secret", r#"{"login":["hunter2"]}"#),
];

#[tokio::test]
async fn a_refusal_says_what_to_change() {
    let (served, mut all) = (Served::api(Echo).await, Vec::new());
    for (tool, sent) in REFUSALS {
        let result = served.call_raw(tool, sent).await;
        let refusal = text(&result);
        let (lead, faults) = refusal.split_once('\n').unwrap_or_else(|| panic!("{tool} {sent}: {result}"));
        assert!(
            result["isError"] == true && lead.starts_with("invalid_arguments: the tool did not run"),
            "{result}"
        );
        for word in ["hunter2", "424242", "u32", "u8", "struct", "column", "Address"] {
            assert!(!faults.contains(word), "{faults}");
        }
        all.push(format!("{tool} {sent}\n{faults}"));
    }
    insta::assert_snapshot!("refusals", all.join("\n\n"));
}

#[tokio::test]
async fn a_refusal_is_short_whatever_was_sent() {
    let line = json!({ "sku": "x".repeat(1000), "quantity": 1 });
    let refusal = Served::api(Echo).await.failure("lines", json!({ "v": vec![line; 1000] })).await;
    assert!(refusal.lines().count() == 22 && refusal.len() < 4000, "{refusal}");
}

/// Without remembered verdicts, these would take 2^60 steps and never end.
#[tokio::test]
async fn nested_unions_are_checked_up_to_the_nesting_limit() {
    let served = Served::api(Echo).await;
    let nest = |depth: usize, end: &str| {
        format!(r#"{{"v":{}{end}{}}}"#, r#"{"next":"#.repeat(depth), "}".repeat(depth))
    };
    assert_eq!(served.call_raw("nested", &nest(12, r#""1""#)).await["isError"], false);
    assert!(text(&served.call_raw("nested", &nest(60, r#""1""#)).await).contains("too costly to decode"));
    assert_eq!(served.call_raw("nested", &nest(60, "[]")).await["isError"], true);
    assert!(text(&served.call_raw("nested", &nest(100_000, "1")).await).contains("the limit is 64 levels"));

    let quoted = (0..12).fold(json!(1), |inner, _| json!({ "next": inner.to_string() }));
    assert_eq!(served.call("nested", json!({ "v": quoted })).await["isError"], false);
}
