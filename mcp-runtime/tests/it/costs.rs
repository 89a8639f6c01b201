//! Arguments whose cost is bounded before their types decode them.
//!
//! Nothing here is timed: without its limit, each refused case would not end, or would run out of memory.
#![expect(dead_code, reason = "the values are only decoded")]

use std::collections::{BTreeMap, HashSet};

use mcp_runtime::{Page, PageRequest, mcp_api};
use rust_decimal::Decimal;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;

use crate::support::{Served, text};
use crate::types::Line;

macro_rules! data {
    ($($item:item)*) => { $(#[derive(Deserialize, JsonSchema)] $item)* };
}

data! {
    #[serde(untagged)]
    enum Expr {
        Add { #[serde(alias = "l")] left: Box<Expr>, plus: u8 },
        Sub { #[serde(alias = "l")] left: Box<Expr>, minus: u8 },
        Num(Lucky),
    }

    /// Its schema allows what it refuses.
    #[serde(try_from = "u8")]
    struct Lucky(u8);

    #[serde(untagged)]
    enum Tree {
        One(u8),
        Many(Vec<Tree>),
    }

    /// It has the schema of an `Option`.
    #[serde(untagged)]
    enum Hollow {
        Many(Vec<Hollow>),
        Nothing,
    }

    #[serde(untagged)]
    enum Guarded {
        Small { size: Lucky },
        Large { size: u8, tree: Tree },
    }

    /// serde does not enforce the range, and so goes on to `next`.
    #[serde(untagged)]
    enum Ranged {
        Low { #[schemars(range(max = 1))] level: u8, next: Box<Ranged>, low: u8 },
        High { level: u8, next: Box<Ranged> },
        End(u8),
    }

    /// serde reads a struct from an array too.
    #[serde(untagged)]
    enum Positional {
        Pair(Pair),
        Many(Vec<Positional>),
    }

    struct Pair {
        first: Box<Positional>,
        second: u8,
    }

    /// One variant's alias is the other's field.
    #[serde(untagged)]
    enum Clashing {
        Left { #[serde(alias = "right")] left: Box<Clashing>, plus: u8 },
        Right { right: Box<Clashing> },
        End(u8),
    }

    /// Its variants share no key, so their tries do not multiply.
    #[serde(untagged)]
    enum Logic {
        All { all: Vec<Logic> },
        Any { any: Vec<Logic> },
        Operation(Operation),
        Is(bool),
    }

    #[serde(tag = "op")]
    enum Operation {
        Not { of: Box<Logic> },
        Same { of: Box<Logic> },
    }

    #[serde(tag = "kind")]
    enum Tagged {
        Wrap { inner: Box<Tagged> },
        Data { values: Vec<u8> },
    }

    struct Flattening {
        #[serde(flatten)]
        content: Content,
    }

    #[serde(tag = "kind")]
    enum Content {
        Wrap { inner: Box<Flattening> },
        Data { values: Vec<u8> },
    }

    struct Words {
        #[serde(default)]
        #[schemars(inner(pattern(r"^(a|aa)*(?!c)\1b$")))]
        tricky: Vec<String>,
        #[schemars(pattern(r"^((?!<script).)*$"))]
        page: Option<String>,
    }
}

impl TryFrom<u8> for Lucky {
    type Error = &'static str;

    fn try_from(number: u8) -> Result<Self, Self::Error> {
        if number == 13 { Err("unlucky") } else { Ok(Self(number)) }
    }
}

struct Costly;

macro_rules! tools {
    ($($name:ident: $ty:ty,)*) => {
        #[mcp_api(include_in_mcp)]
        impl Costly {
            $(#[mcp_tool(read_only)] fn $name(v: $ty) { drop(v); })*

            #[mcp_tool(read_only, fields)]
            fn rows(#[mcp(inject)] page: PageRequest) -> Page<Line> {
                Page::from_all((1..=1000).map(|quantity| Line { sku: "A".to_owned(), quantity }), page)
            }
        }
    };
}

tools! {
    expr: Expr,
    exprs: Vec<Expr>,
    ranged: Ranged,
    positional: Positional,
    clashing: Clashing,
    logic: Logic,
    tree: Tree,
    hollow: Hollow,
    guarded: Guarded,
    tagged: Tagged,
    flattening: Flattening,
    words: Words,
    pairs: HashSet<(u64, u64)>,
    wide: HashSet<u128>,
    maps: HashSet<BTreeMap<String, u8>>,
    amounts: Vec<Decimal>,
}

fn nest(depth: usize, before: &str, inner: &str, after: &str) -> String {
    format!("{}{inner}{}", before.repeat(depth), after.repeat(depth))
}

fn list(length: usize, item: &str) -> String {
    format!("[{}]", vec![item; length].join(","))
}

fn sums(depth: usize, leaf: &str) -> String {
    nest(depth, r#"{"left":"#, leaf, r#","plus":1}"#)
}

fn differences(depth: usize) -> String {
    nest(depth, r#"{"left":"#, "2", r#","minus":1}"#)
}

fn wrapped(depth: usize, values: usize) -> String {
    let data = format!(r#"{{"kind":"Data","values":{}}}"#, list(values, "1"));
    nest(depth, r#"{"kind":"Wrap","inner":"#, &data, "}")
}

async fn answer(tool: &str, value: &str) -> String {
    text(&Served::api(Costly).await.call_raw(tool, &format!(r#"{{"v":{value}}}"#)).await)
}

async fn assert_refused(tool: &str, value: &str, part: &str) {
    let answer = answer(tool, value).await;
    assert!(answer.starts_with("invalid_arguments: ") && answer.contains(part), "{tool}: {answer}");
}

#[tokio::test]
async fn variants_whose_tries_multiply_are_refused() {
    assert_refused("expr", &differences(40), "steps").await;
    assert_refused("expr", &json!(differences(40)).to_string(), "steps").await;
    assert_refused("exprs", &list(1000, &differences(12)), "steps").await;
    // Each of these has an unknown key, and what else is valid is decoded all the same.
    assert_refused("expr", &differences(40).replace("left", "l"), "").await;
    assert_refused("expr", &sums(40, r#"{"left":2,"unknown":1}"#), "").await;
    assert_refused("expr", &(differences(40) + r#","other":1"#), "other: unknown key").await;
}

#[tokio::test]
async fn a_decoding_that_could_run_away_is_not_started() {
    assert_refused("expr", &sums(40, "13"), "steps").await;
    assert_refused("expr", &sums(20, "2"), "steps").await;
    assert_refused("expr", &sums(3, "13"), "no variant of its type takes it").await;
}

#[tokio::test]
async fn tries_that_the_schema_does_not_show_are_counted() {
    assert_refused("ranged", &nest(40, r#"{"level":7,"next":"#, "1", "}"), "steps").await;
    assert_refused("positional", &nest(40, "[", "", "]"), "steps").await;
    assert_refused("clashing", &nest(40, r#"{"right":"#, "1", "}"), "steps").await;
}

#[tokio::test]
async fn buffers_that_multiply_are_refused() {
    let tree = nest(60, "[", &list(100_000, "1"), "]");
    assert_refused("tree", &tree, "values held at once").await;
    assert_refused("hollow", &tree.replace('1', "null"), "values held at once").await;
    assert_refused("guarded", &format!(r#"{{"size":13,"tree":{tree}}}"#), "values held at once").await;
    assert_refused("flattening", &wrapped(60, 100_000), "too costly").await;
}

#[tokio::test]
async fn large_and_deep_values_that_are_cheap_are_served() {
    for (tool, value) in [
        ("expr", sums(12, "2")),
        ("expr", differences(10)),
        ("expr", sums(5, "2").replace("left", "l")),
        ("exprs", list(20_000, &differences(2))),
        ("tree", nest(60, "[", &list(1000, "1"), "]")),
        ("tree", nest(2, "[", &list(200_000, "1"), "]")),
        ("logic", nest(30, r#"{"any":["#, "true", "]}")),
        ("logic", nest(60, r#"{"of":"#, "true", r#","op":"Same"}"#)),
        ("tree", list(200_000, "1")),
        ("tagged", wrapped(60, 100_000)),
        ("flattening", wrapped(60, 100)),
        ("words", json!({ "page": "a".repeat(50_000) }).to_string()),
    ] {
        assert_eq!(answer(tool, &value).await, "Done.", "{tool}");
    }
}

#[tokio::test]
async fn backtracking_and_long_numbers_are_limited() {
    assert_refused("words", &json!({ "tricky": vec!["a".repeat(24) + "!b"; 1000] }).to_string(), "").await;
    assert_refused("amounts", &format!("[0.{}]", "1".repeat(20_000)), "at most 10000 characters").await;
    assert_refused("amounts", &list(100_000, "0e-400"), "too costly to check").await;
}

#[tokio::test]
async fn the_items_of_a_set_are_compared_exactly() {
    let pairs: Vec<_> = (0..20_000).map(|index| (1_u64 << 63, (1_u64 << 63) + index)).collect();
    assert_eq!(answer("pairs", &json!(pairs).to_string()).await, "Done.");
    assert_eq!(answer("wide", &format!("[{},{}]", u128::MAX, u128::MAX - 1)).await, "Done.");
    assert_refused("pairs", r#"[[1,2],[3,4],[1.0,"2"]]"#, "non-unique").await;
    assert_refused("maps", r#"[{"a":1,"b":2},{"b":2, "\u0061":1}]"#, "non-unique").await;
}

#[tokio::test]
async fn a_field_that_is_named_many_times_is_picked_once() {
    let arguments = json!({ "limit": 1000, "fields": vec!["sku"; 50_000] });
    let page = Served::api(Costly).await.data("rows", arguments).await;
    assert_eq!(page["items"], json!(vec![json!({ "sku": "A" }); 1000]));
}
