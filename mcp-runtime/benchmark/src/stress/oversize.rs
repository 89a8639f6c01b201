//! Input past a limit is refused quickly.

use std::io::{BufRead, BufReader};

use anyhow::ensure;
use serde_json::Value;

use crate::process::Setup;
use crate::report::{header, row, time};
use crate::servers::BASE_TOOLS;
use crate::wire::{Client, Request, begin};

/// Just inside `max_request_size`.
const LONG: usize = 4_000_000;

pub(super) fn run() -> anyhow::Result<()> {
    let setup = Setup::new("auth.keys = \"keys.json\"")?;
    let key = setup.key("client")?;
    let server = super::start(&setup, BASE_TOOLS)?;
    header(&["Input", "Answer", "Time, ms"]);
    let report = |input: &str, answer: &str, seconds: f64| {
        row(&[input.to_owned(), answer.to_owned(), format!("{:.1}", seconds * 1e3)]);
        ensure!(seconds < 1.0, "that is not quick");
        Ok(())
    };

    let call = |tool, arguments: &str| Request::call(tool, arguments).with_key(&key);
    let get = |id: &str| call("get_client", &format!(r#"{{"client_id":{id}}}"#));
    let announced = get("7").text().replacen("Content-Length: ", "Content-Length: 1000000", 1);
    for (input, text, status) in [
        ("A body of 1 GB", announced, "413"),
        ("Headers of 150 kB", get("7").with("X-Long", "x".repeat(150_000)).text(), "431"),
        ("A key of 20 kB", Request::list().with_key(&"x".repeat(20_000)).text(), "401"),
    ] {
        let mut line = String::new();
        let seconds = time(|| Ok(BufReader::new(begin(&server, &text)?).read_line(&mut line)?))?;
        ensure!(line.contains(status), "{input}: {line}");
        report(input, status, seconds)?;
    }

    let quoted = (0..20).fold("[]".to_owned(), |text, _| Value::from(text).to_string());
    let keys: Vec<_> = (0..LONG / 16).map(|number| format!(r#""key_{number}":1"#)).collect();
    let faults = format!(r#"{{"clients":[{}]}}"#, vec!["1"; LONG / 2].join(","));
    let client = Client::new(&server);
    for (input, request, code) in [
        (
            "2,000,000 levels of nesting",
            get(&("[".repeat(LONG / 2) + &"]".repeat(LONG / 2))),
            "invalid_arguments",
        ),
        ("JSON in strings, 20 deep", get(&quoted), "invalid_arguments"),
        ("A number of 4,000,000 digits", get(&"9".repeat(LONG)), "invalid_arguments"),
        ("An exponent of 999,999,999", get("1e999999999"), "invalid_arguments"),
        ("250,000 unknown keys", call("get_client", &format!("{{{}}}", keys.join(","))), "invalid_arguments"),
        ("2,000,000 faults", call("import_clients", &faults), "invalid_arguments"),
        ("A result of 14 MB", call("list_clients", r#"{"count":100000}"#), "result_too_large"),
    ] {
        report(input, &format!("`{code}`"), time(|| client.expect(&request, code))?)?;
    }
    Ok(())
}
