//! HTTP clients that send requests and never read the answers.

use std::io::{ErrorKind, Write};
use std::net::TcpStream;
use std::thread::sleep;
use std::time::{Duration, Instant};

use anyhow::{bail, ensure};

use super::scene::Scene;
use super::stop::Stop;
use super::{Figures, MEGABYTE, Table, text_call};
use crate::wire::{Request, begin};

/// It is also how long the server waits for a client to read.
const SHORT_TIMEOUT: &str = "read_timeout = \"2s\"";
/// That timeout, and time for the system's buffers to fill before it starts.
const CLOSED_WITHIN: Duration = Duration::from_secs(5);

pub(crate) fn run(table: &mut Table) {
    table.add("50 connections that never read their results of 1 MB", unread_results());
    table.add("Calls with no credentials, never read", unread_stream(&Request::list().text()));
    table.add("Health probes, never read", unread_stream("GET /health HTTP/1.1\r\nHost: 127.0.0.1\r\n\r\n"));
    table.add("64 connections that never read an image of 15 MB", unread_images());
}

fn unread_results() -> anyhow::Result<Figures> {
    Scene::new(SHORT_TIMEOUT)?.play(Stop::Idle, |scene| {
        // Several answers are needed to fill the system's buffers.
        let calls = text_call("read", MEGABYTE, 0).with_key(&scene.hog.key).text().repeat(8);
        let mut open = (0..50).map(|_| begin(&scene.server, &calls)).collect::<Result<Vec<_>, _>>()?;
        let started = Instant::now();
        while !open.is_empty() {
            ensure!(started.elapsed() < CLOSED_WITHIN, "{} connections are still open", open.len());
            sleep(Duration::from_millis(10));
            // A reset shows as the socket's error, with no need to read.
            open.retain(|stream| matches!(stream.take_error(), Ok(None)));
        }
        Ok(format!("Closed after {:.1} s", started.elapsed().as_secs_f64()))
    })
}

/// Sends small requests on one connection, until their answers have filled it and the server closes it.
fn unread_stream(request: &str) -> anyhow::Result<Figures> {
    Scene::new(SHORT_TIMEOUT)?.play(Stop::Idle, |scene| {
        let mut stream = begin(&scene.server, "")?;
        let requests = request.repeat(1000);
        stream.set_write_timeout(Some(CLOSED_WITHIN))?;
        let started = Instant::now();
        match (0..2000).try_for_each(|_| stream.write_all(requests.as_bytes())).map_err(|error| error.kind())
        {
            Err(ErrorKind::ConnectionReset | ErrorKind::BrokenPipe) => {
                Ok(format!("Closed after {:.1} s", started.elapsed().as_secs_f64()))
            }
            Ok(()) | Err(_) => bail!("the connection is still open"),
        }
    })
}

/// With the default timeout, the answers are all still waiting when the signal comes.
fn unread_images() -> anyhow::Result<Figures> {
    let mut open: Vec<TcpStream> = Vec::new();
    Scene::new("")?.play(Stop::Waiting, |scene| {
        let call = Request::call("image", r#"{"bytes":15000000}"#).with_key(&scene.hog.key).text();
        for _ in 0..64 {
            open.push(begin(&scene.server, &call)?);
            // The calls run one after another, so the memory is that of the answers which wait.
            sleep(Duration::from_millis(50));
        }
        Ok("Open until SIGTERM".to_owned())
    })
}
