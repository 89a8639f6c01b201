//! Sends labelled queries to `find_tools`, and fails if it misses a target.

use std::fs;
use std::path::Path;

use anyhow::{Context, ensure};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::process::Setup;
use crate::report::{header, median, row, time};
use crate::servers::{Kind, tool_name};
use crate::wire::{Client, Request};

const LEAST_RECALL: f64 = 0.60;
const MOST_MILLISECONDS: f64 = 5.0;
const MOST_TOKENS: usize = 600;

#[derive(Deserialize)]
struct Labelled {
    query: String,
    tool: String,
}

pub(crate) fn run(folder: &Path) -> anyhow::Result<()> {
    ensure!(!cfg!(debug_assertions), "run this with --release");
    let mut reader = csv::Reader::from_path(folder.join("queries.csv")).context("cannot read queries.csv")?;
    let queries: Vec<Labelled> = reader.deserialize().collect::<Result<_, _>>()?;
    ensure!(!queries.is_empty(), "queries.csv has no queries");

    header(&["Tools", "Recall at 5", "Search, median ms", "Search, p99 ms", "List, tokens", "Start-up, s"]);
    for tools in [0, 10_000] {
        let setup = Setup::new("listing = \"search\"")?;
        fs::copy(folder.join("tools.json"), setup.folder.path().join("tools.json"))
            .context("cannot read tools.json")?;
        let server = setup.start(&[], Kind::Catalog, tools)?;
        let client = Client::new(&server);

        let mut hits = 0_u32;
        let mut milliseconds = Vec::new();
        for Labelled { query, tool } in &queries {
            let request = Request::call("find_tools", json!({ "query": query, "limit": 5 }));
            let mut answer = String::new();
            milliseconds.push(1e3 * time(|| client.send(&request).map(|body| answer = body))?);
            let answer: Value = answer.parse()?;
            let found = answer["result"]["structuredContent"]["tools"].as_array();
            let found = found.with_context(|| format!("a search has failed: {answer}"))?;
            hits += u32::from(found.iter().any(|found| found["name"] == tool_name(tool)));
        }
        let recall = f64::from(hits) / f64::from(u32::try_from(queries.len())?);
        milliseconds.sort_by(f64::total_cmp);
        let slow = milliseconds[milliseconds.len() * 99 / 100];
        let tokens = tokens_to_list(tools)?;
        // Among the copies, a query has many right answers, and so recall says nothing.
        let is_copied = tools > 0;
        row(&[
            if is_copied { tools.to_string() } else { "The data's own".to_owned() },
            if is_copied { "-".to_owned() } else { format!("{recall:.3}") },
            format!("{:.2}", median(milliseconds)),
            format!("{slow:.2}"),
            tokens.to_string(),
            format!("{:.1}", server.start_up.as_secs_f64()),
        ]);
        ensure!(is_copied || recall >= LEAST_RECALL, "the recall is under {LEAST_RECALL}");
        ensure!(slow < MOST_MILLISECONDS, "a search takes {MOST_MILLISECONDS} ms or more");
        ensure!(tokens < MOST_TOKENS, "the list has {MOST_TOKENS} tokens or more");
    }
    Ok(())
}

/// The size of `tools/list` among this many tools, of which one is a write, so that all three are listed.
/// A token is counted as four bytes, as `check` does.
fn tokens_to_list(tools: usize) -> anyhow::Result<usize> {
    let setup = Setup::new("listing = \"search\"")?;
    let server = setup.start(&[], Kind::Ours, tools)?;
    let list = Client::new(&server).send(&Request::list())?;
    ensure!(list.contains("call_write_tool"), "a wrong list: {list:.300}");
    Ok(list.len().div_ceil(4))
}
