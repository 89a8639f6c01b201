//! Arguments that are within the size limit, and cost far more than their size to check or to decode.

use anyhow::ensure;

use super::scene::Scene;
use super::stop::Stop;
use super::{Figures, Table, list_of};
use crate::wire::Request;

const REFUSAL: &str = "invalid_arguments";

pub(crate) fn run(table: &mut Table) {
    let evaluate = |expr: String| Request::call("evaluate", format_args!(r#"{{"expr":{expr}}}"#));
    let many = list_of(&subtractions(12, "0"), 5000);
    let many = Request::call("evaluate_all", format_args!(r#"{{"exprs":{many}}}"#));
    let served = |number: i64| format!(r#""result":{number}}}"#);
    let refused = REFUSAL.to_owned();
    for (case, copies, request, right) in [
        ("40 levels of an untagged enum, 2 at once", 2, evaluate(subtractions(40, "0")), served(-40)),
        ("The same with a wrong leaf, 2 at once", 2, evaluate(subtractions(40, "[]")), refused),
        ("5,000 such values of 12 levels, 2 at once", 2, many, served(-60_000)),
        ("62 untagged levels around 600,000 numbers, 2 at once", 2, tree(62, 600_000), served(600_000)),
        ("4 levels around them, 2 at once", 2, tree(4, 600_000), served(600_000)),
        ("1 level around 1,900,000 numbers, 2 at once", 2, tree(1, 1_900_000), served(1_900_000)),
    ] {
        table.add(case, send(copies, &request, &[&right, REFUSAL]));
    }

    let names: Vec<_> = (0..50_000).map(|number| format!("name_{number}")).collect();
    let unknown = Request::call("page_clients", serde_json::json!({ "limit": 1000, "fields": names }));
    let last_row = r#"{"id":1000}"#;
    table.add(
        "One name 50,000 times in `fields`, on 1,000 rows",
        send(1, &repeated_fields(50_000, 1000), &[last_row]),
    );
    table.add("50,000 unknown names in `fields`", send(1, &unknown, &[REFUSAL]));
    table.add("A set of 20,000 pairs near 2^63", send(1, &large_pairs(20_000), &[&served(20_000)]));
    table.add("A set of 90,000 such pairs", send(1, &large_pairs(90_000), &[&served(90_000)]));
}

/// Each answer must have one of the `accepted` texts.
fn send(copies: usize, request: &Request, accepted: &[&str]) -> anyhow::Result<Figures> {
    Scene::new("")?.play(Stop::Idle, |scene| {
        let answers = scene.send_at_once(copies, request)?;
        for answer in &answers {
            ensure!(accepted.iter().any(|text| answer.contains(text)), "a wrong answer: {answer:.300}");
        }
        let is_refused = answers.iter().any(|answer| answer.contains(REFUSAL));
        Ok(if is_refused { format!("`{REFUSAL}`") } else { "Served".to_owned() })
    })
}

/// An expression that takes 1 from `leaf` this many times.
fn subtractions(levels: usize, leaf: &str) -> String {
    r#"{"left":"#.repeat(levels) + leaf + &r#","minus":1}"#.repeat(levels)
}

pub(super) fn tree(levels: usize, numbers: usize) -> Request {
    let open = "[".repeat(levels - 1);
    let close = "]".repeat(levels - 1);
    Request::call("sum_tree", format_args!(r#"{{"tree":{open}{}{close}}}"#, list_of("1", numbers)))
}

pub(crate) fn repeated_fields(names: usize, rows: usize) -> Request {
    Request::call(
        "page_clients",
        format_args!(r#"{{"limit":{rows},"fields":{}}}"#, list_of(r#""id""#, names)),
    )
}

/// Pairs that all differ, but of which thousands are equal once they are rounded to floats.
pub(crate) fn large_pairs(count: usize) -> Request {
    let pairs: Vec<_> = (1_u64 << 63..).take(count).map(|number| (number, number)).collect();
    Request::call("count_pairs", serde_json::json!({ "pairs": pairs }))
}
