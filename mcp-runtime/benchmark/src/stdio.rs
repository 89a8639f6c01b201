//! Keeps many small calls in flight over each server's stdin and stdout, in interleaved rounds.

use std::io::{BufRead, BufReader, Write};
use std::process::{ChildStdin, ChildStdout, Command};
use std::time::{Duration, Instant};

use anyhow::{Context, ensure};
use serde_json::{Value, json};

use crate::process::{Server, Setup, output};
use crate::report::{header, median, row};
use crate::servers::Kind;
use crate::{agents, clients};

const IN_FLIGHT: u32 = 100;

struct Connection {
    input: ChildStdin,
    output: BufReader<ChildStdout>,
    /// The request's text before its id, and after it.
    around_id: (String, String),
    last_id: u32,
    _server: (Server, Setup),
}

pub(crate) fn run(rounds: u8) -> anyhow::Result<()> {
    ensure!(!cfg!(debug_assertions), "run this with --release");
    let mut running = Vec::new();
    for (name, kind) in [("rmcp", Kind::Rmcp), ("ours", Kind::Ours)] {
        running.push((name, Connection::open(kind)?, Vec::new()));
    }
    let pin =
        |cores: &str| output(Command::new("taskset").args(["-pc", cores, &std::process::id().to_string()]));
    pin("1")?;
    for round in 0..=rounds {
        for (_, connection, rates) in &mut running {
            // The first round only warms up.
            let rate = connection.load(Duration::from_secs(if round == 0 { 1 } else { 2 }))?;
            rates.extend((round > 0).then_some(rate));
        }
    }
    pin("0,1")?;
    header(&["Over stdio", "Calls/s", "Against rmcp"]);
    for (name, _, rates) in &running {
        let ratios = rates.iter().zip(&running[0].2).map(|(own, rmcp)| own / rmcp);
        row(&[
            (*name).to_owned(),
            format!("{:.0}", median(rates.iter().copied())),
            format!("{:.2}x", median(ratios)),
        ]);
    }
    Ok(())
}

impl Connection {
    /// Starts the server, and checks one answer in full.
    fn open(kind: Kind) -> anyhow::Result<Self> {
        let setup = Setup::new("")?;
        let (server, input, output) = setup.start_on_stdio(&["taskset", "-c", "0"], kind)?;
        let body = agents::claude_code().body;
        let (before, after) = body.split_once(agents::ID).context("the request has no id")?;
        let around_id = (format!("{before}\"id\":"), format!("{after}\n"));
        let output = BufReader::with_capacity(1 << 16, output);
        let mut connection = Self { input, output, around_id, last_id: 0, _server: (server, setup) };
        connection.send(1)?;
        let mut answer = String::new();
        connection.output.read_line(&mut answer)?;
        let data = &answer.parse::<Value>().unwrap_or_default()["result"]["structuredContent"];
        ensure!(*data == json!(clients::get(7)), "a wrong answer from {kind:?}: {answer}");
        Ok(connection)
    }

    /// Sends a new call for each answer until the time is over, and gives the calls a second.
    fn load(&mut self, duration: Duration) -> anyhow::Result<f64> {
        let started = Instant::now();
        let first_id = self.last_id;
        self.send(IN_FLIGHT)?;
        let mut waiting = IN_FLIGHT;
        let mut line = String::new();
        while waiting > 0 {
            line.clear();
            self.output.read_line(&mut line)?;
            ensure!(line.contains(r#""isError":false"#), "a call has failed: {line:.300}");
            waiting -= 1;
            if !self.output.buffer().contains(&b'\n') && started.elapsed() < duration {
                self.send(IN_FLIGHT - waiting)?;
                waiting = IN_FLIGHT;
            }
        }
        Ok(f64::from(self.last_id - first_id) / started.elapsed().as_secs_f64())
    }

    fn send(&mut self, calls: u32) -> std::io::Result<()> {
        let mut lines = Vec::new();
        let (before, after) = &self.around_id;
        for id in self.last_id + 1..=self.last_id + calls {
            write!(lines, "{before}{id}{after}")?;
        }
        self.last_id += calls;
        self.input.write_all(&lines)
    }
}
