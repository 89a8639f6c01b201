//! A client on stdio that goes on sending and does not read.
//!
//! A pipe has no timeout, so threads do the reading and the writing. They end with the server.

use std::io::{BufRead, BufReader, Write};
use std::process::{ChildStdin, ChildStdout};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, bail, ensure};

use super::stop::{SHORT_SHUTDOWN, Stop, unless_ended};
use super::{Figures, MEGABYTE, Table, text_call};
use crate::process::{Server, Setup};
use crate::servers::Kind;
use crate::stress::CAPPED;
use crate::wire::Request;

/// Far more than a server that pushes back will take.
const MAX_REQUESTS: usize = 500_000;
/// The server has stopped reading when it has taken no line for this long. It is longer than the
/// slowest method takes, so the results of the calls that it did take are in memory by then.
const HALTED_AFTER: Duration = Duration::from_secs(3);
const PATIENCE: Duration = Duration::from_secs(30);

pub(crate) fn run(table: &mut Table) {
    let small = Request::call("get_client", r#"{"client_id":7}"#);
    for (case, request, stop) in [
        ("On stdio: small calls, never read", small.clone(), Stop::Waiting),
        ("The same, with a second SIGTERM", small, Stop::SecondSignal),
        ("Lines that are not JSON", Request { body: "{".repeat(50), ..Request::list() }, Stop::SecondSignal),
        ("Results of 1 MB from an async method", text_call("read", MEGABYTE, 0), Stop::SecondSignal),
        ("From a blocking method", text_call("blocking_read", MEGABYTE, 0), Stop::SecondSignal),
        ("From an async method that takes 2 s", text_call("read", MEGABYTE, 2000), Stop::SecondSignal),
        (
            "From a blocking method that takes 2 s",
            text_call("blocking_read", MEGABYTE, 2000),
            Stop::SecondSignal,
        ),
    ] {
        table.add(case, never_read(request, stop));
    }
}

fn never_read(request: Request, stop: Stop) -> anyhow::Result<Figures> {
    let setup = Setup::new(match stop {
        Stop::Waiting => SHORT_SHUTDOWN,
        Stop::Idle | Stop::SecondSignal => "",
    })?;
    let (mut server, input, _unread) = setup.start_on_stdio(CAPPED, Kind::Costly)?;
    let numbered =
        (0..MAX_REQUESTS).map(move |id| request.body.replacen(r#""id":1"#, &format!(r#""id":{id}"#), 1));
    let taken = count_until_halted(&write_lines(input, numbered));
    let taken = unless_ended(&mut server, taken)?;
    finish(server, format!("Stops reading after {taken} lines"), None, stop)
}

fn count_until_halted(written: &Receiver<()>) -> anyhow::Result<usize> {
    let started = Instant::now();
    let mut lines = 0;
    while started.elapsed() < PATIENCE {
        match written.recv_timeout(HALTED_AFTER) {
            Ok(()) => lines += 1,
            Err(RecvTimeoutError::Timeout) => return Ok(lines),
            Err(RecvTimeoutError::Disconnected) => break,
        }
    }
    bail!("the server took {lines} lines, and did not stop reading")
}

/// Sends the request this many times, and a good call after them. The client does read the answers.
pub(crate) fn send_refused(copies: usize, request: &Request, code: &str) -> anyhow::Result<Figures> {
    let setup = Setup::new("")?;
    let (mut server, input, output) = setup.start_on_stdio(CAPPED, Kind::Costly)?;
    let (lines, to_write) = mpsc::channel();
    let _written = write_lines(input, to_write.into_iter());
    let answers = read_lines(output);
    let ask = |copies: usize, request: &Request, text: &str| {
        let started = Instant::now();
        (0..copies).try_for_each(|_| lines.send(request.body.clone()))?;
        for _ in 0..copies {
            let answer = answers.recv_timeout(PATIENCE).context("no answer")?;
            ensure!(answer.contains(text), "expected {text}, got {answer:.300}");
        }
        Ok(started.elapsed())
    };
    let call = Request::call("get_client", r#"{"client_id":7}"#);
    let slowest = ask(copies, request, code).and_then(|refused| Ok(refused.max(ask(1, &call, "Client 7")?)));
    let slowest = unless_ended(&mut server, slowest)?;
    finish(server, code.to_owned(), Some(slowest), Stop::Idle)
}

fn finish(
    mut server: Server,
    outcome: String,
    slowest_answer: Option<Duration>,
    stop: Stop,
) -> anyhow::Result<Figures> {
    let peak_memory = server.peak_memory()?;
    Ok(Figures { outcome, slowest_answer, slowest_other: None, peak_memory, exit: stop.apply(&mut server)? })
}

/// The channel gets a message for each line that the pipe has taken.
fn write_lines(mut input: ChildStdin, lines: impl Iterator<Item = String> + Send + 'static) -> Receiver<()> {
    let (written, receiver) = mpsc::channel();
    thread::spawn(move || {
        for line in lines {
            if input.write_all((line + "\n").as_bytes()).is_err() || written.send(()).is_err() {
                break;
            }
        }
    });
    receiver
}

fn read_lines(output: ChildStdout) -> Receiver<String> {
    let (sender, receiver) = mpsc::channel();
    thread::spawn(move || {
        BufReader::new(output).lines().map_while(Result::ok).try_for_each(|line| sender.send(line))
    });
    receiver
}
