//! One caller that would take all of the memory, the permits, the threads or the workers.

use std::io::Write;
use std::net::TcpStream;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread::{self, sleep};
use std::time::{Duration, Instant};

use anyhow::ensure;
use serde_json::json;

use super::arguments::tree;
use super::issuer::{self, Issuer};
use super::scene::{Scene, join};
use super::stop::Stop;
use super::{Figures, Table, text_call};
use crate::sign_in::{authorize_path, register};
use crate::wire::{Client, PUBLIC_ORIGIN, Request, begin};

/// Just inside `max_request_size`.
const UPLOAD_SIZE: usize = 4_000_000;
/// Longer than any case, and within the tools' `timeout`.
const SLOW_MS: u64 = 50_000;
/// How long the other caller is watched, once the hog has what it can get.
const WATCHED: Duration = Duration::from_secs(2);

pub(crate) fn run(table: &mut Table) {
    table.add("220 unfinished uploads of 4 MB", unfinished_uploads());
    table.add("113 slow writes of 4 MB", slow_calls(113, &upload(SLOW_MS)));
    table.add("1,024 slow writes", slow_calls(1024, &text_call("write", 1, SLOW_MS)));
    table
        .add("512 slow calls of a blocking method", slow_calls(512, &text_call("blocking_read", 1, SLOW_MS)));
    table.add("4 untagged lists of 3.8 MB, always in flight", costly_lists());
    table.add("1,000 lists of resources, of which one source fails", failing_source());
    table.add("One expired token, 600 times at once", expired_token());
    table.add("100,000 registrations and unfinished sign-ins", unfinished_sign_ins());
}

fn upload(ms: u64) -> Request {
    Request::call("upload", json!({ "text": "x".repeat(UPLOAD_SIZE), "ms": ms }))
}

fn unfinished_uploads() -> anyhow::Result<Figures> {
    Scene::new("")?.play(Stop::Idle, |scene| {
        let request = upload(0).with_key(&scene.hog.key).text();
        hold(scene, 220, &request[..request.len() - 1])
    })
}

fn slow_calls(count: usize, call: &Request) -> anyhow::Result<Figures> {
    Scene::new("")?
        .play(Stop::Waiting, |scene| hold(scene, count, &call.clone().with_key(&scene.hog.key).text()))
}

/// Sends this text on `count` connections, which stay open while the other caller makes a large call too.
fn hold(scene: &Scene, count: usize, text: &str) -> anyhow::Result<String> {
    let mut open = Vec::new();
    for _ in 0..count {
        let mut stream = begin(&scene.server, "")?;
        // The server can close a connection that it has refused.
        stream.write_all(text.as_bytes()).ok();
        open.push(stream);
    }
    sleep(WATCHED);
    scene.other.expect(&Client::new(&scene.server), &upload(0), &format!(r#""result":{UPLOAD_SIZE}"#))?;
    let refused = open.iter().filter(|stream| is_refused(stream)).count();
    ensure!(refused > 0, "no request was refused");
    Ok(format!("{} held, the rest refused", count - refused))
}

fn is_refused(stream: &TcpStream) -> bool {
    let mut start = [0; 1024];
    let size = stream.set_nonblocking(true).and_then(|()| stream.peek(&mut start)).unwrap_or(0);
    let answer = String::from_utf8_lossy(&start[..size]);
    answer.contains("503 Service Unavailable") || answer.contains("busy: ")
}

/// The hog's calls wait behind each other, so only the other caller's waits count.
fn costly_lists() -> anyhow::Result<Figures> {
    Scene::new("")?.play(Stop::Idle, |scene| {
        let list = tree(1, 1_900_000).with_key(&scene.hog.key);
        let is_over = AtomicBool::new(false);
        let send_lists = || {
            let client = Client::new(&scene.server);
            (0..1000)
                .take_while(|_| !is_over.load(Ordering::Relaxed))
                .try_for_each(|_| client.send(&list).map(drop))
        };
        let alone = reads_a_second(scene)?;
        let beside = thread::scope(|scope| {
            let hogs: Vec<_> = (0..4).map(|_| scope.spawn(send_lists)).collect();
            let beside = reads_a_second(scene);
            is_over.store(true, Ordering::Relaxed);
            hogs.into_iter().try_for_each(join).and(beside)
        })?;
        ensure!(beside > alone / 10.0, "the other caller fell from {alone:.0} reads a second to {beside:.0}");
        Ok(format!("Others' reads a second: {beside:.0}, and {alone:.0} alone"))
    })
}

fn reads_a_second(scene: &Scene) -> anyhow::Result<f64> {
    let client = Client::new(&scene.server);
    let read = Request::call("get_client", r#"{"client_id":7}"#);
    let started = Instant::now();
    let mut reads = 0_u32;
    while started.elapsed() < 2 * WATCHED {
        scene.other.expect(&client, &read, "Client 7")?;
        reads += 1;
    }
    Ok(f64::from(reads) / started.elapsed().as_secs_f64())
}

fn failing_source() -> anyhow::Result<Figures> {
    Scene::new("")?.play(Stop::Idle, |scene| {
        let client = Client::new(&scene.server);
        let list = Request::new("resources/list", "");
        (0..1000).try_for_each(|_| scene.hog.expect(&client, &list, "bench://hours"))?;
        scene.other.expect(&client, &list, "bench://hours")?;
        Ok("The other source is listed".to_owned())
    })
}

fn expired_token() -> anyhow::Result<Figures> {
    let issuer = Issuer::start()?;
    Scene::new(&issuer.config())?.play(Stop::Idle, |scene| {
        let read = Request::call("get_client", r#"{"client_id":7}"#);
        let expired = read.clone().with_key("expired").text();
        let open = (0..600).map(|_| begin(&scene.server, &expired)).collect::<Result<Vec<_>, _>>()?;
        scene.other.expect_with(issuer::GOOD_TOKEN, &Client::new(&scene.server), &read, "Client 7")?;
        for stream in open {
            let mut status = [0; 12];
            stream.peek(&mut status)?;
            ensure!(status.ends_with(b"401"), "the expired token got {}", String::from_utf8_lossy(&status));
        }
        let asked = issuer.questions_about_other_tokens();
        ensure!(asked == 1, "the issuer was asked {asked} times");
        Ok("401; the issuer is asked once".to_owned())
    })
}

/// Each browser is sent to GitHub, and none goes there.
fn unfinished_sign_ins() -> anyhow::Result<Figures> {
    let sign_in = "provider = 'github', client_id = 'a', client_secret = 'b', allow = [{ claim = 'orgs', value = 'c' }]";
    Scene::new(&format!("public_url = '{PUBLIC_ORIGIN}/mcp'\nallowed_origins = ['{PUBLIC_ORIGIN}']\nstore.file = 'mcp.store'\nauth.sign_in = {{ {sign_in} }}"))?.play(
        Stop::Idle,
        |scene| {
            let begin_some = |count: usize| {
                let client = Client::new(&scene.server);
                (0..count).try_for_each(|number| {
                    let id = register(&client, &format!("Client {number}"))?;
                    let answer = client.visit(&authorize_path(&id), "", None)?;
                    ensure!(answer.headers().contains_key("set-cookie"), "no sign-in was begun: {answer:?}");
                    Ok(())
                })
            };
            let flood = |count: usize| {
                thread::scope(|scope| {
                    let threads: Vec<_> =
                        (0..10).map(|_| scope.spawn(move || begin_some(count / 10))).collect();
                    threads.into_iter().try_for_each(join)
                })?;
                scene.server.data()
            };
            let early = flood(10_000)?;
            let late = flood(90_000)?;
            ensure!(late < early + 2.0, "memory grew from {early:.1} to {late:.1} MiB");
            Ok(format!("{early:.1} MiB of data after a tenth, and {late:.1} at the end"))
        },
    )
}
