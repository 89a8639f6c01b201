//! At ten times the size, time and memory grow about tenfold at most.

use std::fs;

use anyhow::{Context, ensure};
use serde_json::Value;

use super::hogging::arguments::{large_pairs, repeated_fields};
use crate::clients;
use crate::process::{Server, Setup};
use crate::report::{header, median, row, time};
use crate::servers::{BASE_TOOLS, Kind};
use crate::wire::{Client, Request};

/// Seconds, and the server's peak memory.
type Cost = [f64; 2];

pub(super) fn run() -> anyhow::Result<()> {
    header(&["What grows", "Time, ms", "Peak memory, MiB"]);
    compare("An argument of 500, then 5,000 clients", 500, |size| argument(size, "balance_cents"))?;
    compare("The same, with a repair in each", 500, |size| argument(size, "balanceCents"))?;
    let setup = Setup::new("")?;
    let costly = || setup.start(super::CAPPED, Kind::Costly, BASE_TOOLS);
    compare("5,000 `fields` on 100 rows, then ten times both", 100, |rows| {
        calls(&costly()?, &repeated_fields(50 * rows, rows), "has_more")
    })?;
    compare("A set of 2,000, then 20,000 pairs near 2^63", 2000, |pairs| {
        calls(&costly()?, &large_pairs(pairs), &format!(r#""result":{pairs}"#))
    })?;
    compare("Start-up with 1,000, then 10,000 tools", 1000, |tools| {
        let server = super::start(&Setup::new("")?, tools)?;
        Ok([server.start_up.as_secs_f64(), server.peak_memory()?])
    })?;
    compare("Their list", 1000, |tools| {
        calls(&super::start(&Setup::new("")?, tools)?, &Request::list(), "get_client")
    })?;
    compare("Their OpenAPI document", 1000, |tools| {
        let server = super::start(&Setup::new("rest_path = \"/api\"")?, tools)?;
        let get = || Client::new(&server).get("/api/openapi.json");
        let seconds = time(|| {
            get().and_then(|document| document.find("copy7_get_client").context("a wrong document"))
        })?;
        Ok([seconds, server.peak_memory()?])
    })?;
    compare("A search among them", 1000, |tools| {
        let server = super::start(&Setup::new("listing = \"search\"")?, tools)?;
        calls(&server, &Request::call("find_tools", r#"{"query":"get one client"}"#), "input_schema")
    })?;
    compare("Start-up with 1,000, then 10,000 keys", 1000, |keys| {
        let (setup, _) = with_keys(keys)?;
        let server = super::start(&setup, BASE_TOOLS)?;
        Ok([server.start_up.as_secs_f64(), server.peak_memory()?])
    })?;
    compare("A call with one of them", 1000, |keys| {
        let (setup, key) = with_keys(keys)?;
        let call = Request::call("get_client", r#"{"client_id":7}"#).with_key(&key);
        calls(&super::start(&setup, BASE_TOOLS)?, &call, "Client 7")
    })
}

fn compare(what: &str, usual: usize, cost: impl Fn(usize) -> anyhow::Result<Cost>) -> anyhow::Result<()> {
    let rounds = (0..5).map(|_| Ok([cost(usual)?, cost(usual * 10)?])).collect::<anyhow::Result<Vec<_>>>()?;
    let both = |figure: usize| [0, 1].map(|size| median(rounds.iter().map(|round| round[size][figure])));
    let times = both(0).map(|seconds| seconds * 1e3);
    let memory = both(1);
    let cell = |[small, large]: [f64; 2]| format!("{small:.1}, then {large:.1}");
    row(&[what.to_owned(), cell(times), cell(memory)]);
    ensure!([times, memory].iter().all(|[small, large]| *large < small * 15.0), "that is more than linear");
    Ok(())
}

fn calls(server: &Server, request: &Request, answer: &str) -> anyhow::Result<Cost> {
    let client = Client::new(server);
    let times: anyhow::Result<Vec<_>> = (0..21).map(|_| time(|| client.expect(request, answer))).collect();
    Ok([median(times?), server.peak_memory()?])
}

fn argument(clients: usize, spelling: &str) -> anyhow::Result<Cost> {
    let list = serde_json::to_string(&clients::list(clients.try_into()?))?.replace("balance_cents", spelling);
    calls(&super::start(&Setup::new("")?, BASE_TOOLS)?, &Request::call("import_clients", list), "count")
}

/// One real key, among others that nobody holds.
fn with_keys(count: usize) -> anyhow::Result<(Setup, String)> {
    let setup = Setup::new("auth.keys = \"keys.json\"")?;
    let key = setup.key("client")?;
    let path = setup.folder.path().join("keys.json");
    let mut file: Value = fs::read_to_string(&path)?.parse()?;
    let keys = file["keys"].as_array_mut().context("the key file has no keys")?;
    for number in 1..count {
        let mut other = keys[0].clone();
        other["id"] = format!("{number:012x}").into();
        other["sha256"] = format!("{number:043}").into();
        keys.push(other);
    }
    fs::write(path, file.to_string())?;
    Ok((setup, key))
}
