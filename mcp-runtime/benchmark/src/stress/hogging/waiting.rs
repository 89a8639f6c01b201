//! Many calls that wait: for an approver, for their method, or for an answer that never comes.
//!
//! Each case sends a tenth of its calls, then the rest, and then as many again. The first two steps show
//! that the cost grows with the number and no faster. The third shows that it stops growing.

use std::io::Read;
use std::net::TcpStream;
use std::ops::Range;
use std::thread::sleep;
use std::time::Duration;

use anyhow::ensure;
use serde_json::json;

use super::scene::Scene;
use super::stop::Stop;
use super::{Figures, Table};
use crate::agents;
use crate::report::time;
use crate::wire::{Client, Request, begin};

/// Growth in memory below this many MiB is within the allocator's own.
const SLACK: f64 = 3.0;

pub(crate) fn run(table: &mut Table) {
    table.add("10,000 calls that wait for approval", approvals());
    table.add("2,000 open streams", streams());
    table.add("2,000 questions to an older client, never answered", older_questions());
    table.add("2,000 questions to a current client, never answered", current_questions());
    table.add("2,000 methods that wait for a person", methods());
    table.add("2,000 slow REST calls", rest_calls());
}

/// One caller may have 50 waiting and one tenant 1,000, so it takes 200 callers of 10 tenants.
fn approvals() -> anyhow::Result<Figures> {
    Scene::new("approvals.scope = \"approve\"")?.play(Stop::Idle, |scene| {
        let callers = (0..200).map(|number| scene.further_hog_of(number, &format!("tenant-{}", number / 20)));
        let callers = callers.collect::<anyhow::Result<Vec<_>>>()?;
        let client = Client::new(&scene.server);
        in_three_steps(scene, 10_000, |mut numbers| {
            numbers.try_for_each(|number| {
                let expected = if number < 10_000 { "approval_pending" } else { "busy" };
                callers[number % 10_000 / 50].expect(&client, &pay(number), expected)
            })
        })
    })
}

/// A slow call's stream opens after three seconds, and these calls then go on for a minute.
fn streams() -> anyhow::Result<Figures> {
    Scene::new("max_concurrent_calls = 8192")?.play(Stop::Idle, |scene| {
        let call = Request::call("slow_read", r#"{"ms":59000}"#).with_key(&scene.hog.key).text();
        with_connections(scene, |_| call.clone(), &["text/event-stream"])
    })
}

/// A replica lets 128 requests of one caller wait.
fn older_questions() -> anyhow::Result<Figures> {
    Scene::new("")?.play(Stop::Idle, |scene| {
        let call = |number| {
            let call = agents::codex().replacing("get_client", "pay").replacing("client_id", "amount");
            Client::new(&scene.server).in_session(call.with_key(&scene.further_hog(number)?.key))
        };
        let calls = (0..16).map(call).collect::<anyhow::Result<Vec<_>>>()?;
        with_connections(scene, |number| calls[number % 16].text(), &["elicitation/create", "busy"])
    })
}

/// A declared question travels with its client, and the server keeps nothing of it.
fn current_questions() -> anyhow::Result<Figures> {
    Scene::new("")?.play(Stop::Idle, |scene| {
        let client = Client::new(&scene.server);
        in_three_steps(scene, 2000, |mut numbers| {
            numbers.try_for_each(|number| {
                let call = pay(number).with_capabilities(r#"{"elicitation":{}}"#);
                scene.hog.expect(&client, &call, "input_required")
            })
        })
    })
}

/// Eight callers can have 256 each. In the third step, each new one takes the slot of its caller's oldest.
fn methods() -> anyhow::Result<Figures> {
    Scene::new("")?.play(Stop::Idle, |scene| {
        let callers = (0..8).map(|number| scene.further_hog(number)).collect::<anyhow::Result<Vec<_>>>()?;
        let client = Client::new(&scene.server);
        in_three_steps(scene, 2000, |mut numbers| {
            numbers.try_for_each(|number| {
                let call = Request::call("pay_if_asked", json!({ "amount": number }));
                callers[number % 8].expect(
                    &client,
                    &call.with_capabilities(r#"{"elicitation":{}}"#),
                    "input_required",
                )
            })
        })
    })
}

fn rest_calls() -> anyhow::Result<Figures> {
    Scene::new("rest_path = \"/api\"\nmax_concurrent_calls = 8192")?.play(Stop::Idle, |scene| {
        let call = Request { body: r#"{"ms":2000}"#.to_owned(), ..Request::list() }.with_key(&scene.hog.key);
        let call = call.text().replacen("/mcp", "/api/slow_read", 1);
        with_connections(scene, |_| call.clone(), &["204 No Content"])
    })
}

fn pay(amount: usize) -> Request {
    Request::call("pay", json!({ "amount": amount }))
}

/// Sends 2,000 requests, each on a connection that stays open, and reads each until it has one of the
/// `expected` texts. Before the third step, their clients leave.
fn with_connections(
    scene: &Scene,
    request: impl Fn(usize) -> String,
    expected: &[&str],
) -> anyhow::Result<String> {
    let mut open: Vec<TcpStream> = Vec::new();
    in_three_steps(scene, 2000, |numbers| {
        if numbers.start == 2000 {
            open.clear();
            sleep(Duration::from_millis(500));
        }
        let first = open.len();
        for number in numbers {
            open.push(begin(&scene.server, &request(number))?);
        }
        open[first..].iter_mut().try_for_each(|stream| await_text(stream, expected))
    })
}

fn await_text(stream: &mut TcpStream, expected: &[&str]) -> anyhow::Result<()> {
    let mut text = String::new();
    let mut piece = [0; 4096];
    while !expected.iter().any(|one| text.contains(one)) {
        let size = stream.read(&mut piece)?;
        text.push_str(&String::from_utf8_lossy(&piece[..size]));
        ensure!(size > 0 && text.len() < 1 << 16, "expected one of {expected:?}, got {text:.300}");
    }
    Ok(())
}

/// `send` makes the calls with these numbers. The outcome has the time and the added memory after each step.
fn in_three_steps(
    scene: &Scene,
    size: usize,
    mut send: impl FnMut(Range<usize>) -> anyhow::Result<()>,
) -> anyhow::Result<String> {
    let before = scene.server.allocated()?;
    let mut step = |numbers| anyhow::Ok((time(|| send(numbers))?, scene.server.allocated()? - before));
    let (tenth_time, tenth) = step(0..size / 10)?;
    let (rest_time, whole) = step(size / 10..size)?;
    let (_, again) = step(size..2 * size)?;
    let whole_time = tenth_time + rest_time;
    let outcome = format!(
        "A tenth: {tenth_time:.2} s, {tenth:+.1} MiB. All: {whole_time:.2} s, {whole:+.1} MiB. As many again: {again:+.1} MiB."
    );
    // A step that takes a few hundredths of a second is mostly noise.
    ensure!(
        whole_time < 15.0 * tenth_time.max(0.1) && whole < 15.0 * tenth + SLACK,
        "more than linear. {outcome}"
    );
    ensure!(again < whole * 1.25 + SLACK, "memory grows. {outcome}");
    Ok(outcome)
}
