//! Idle connections, slow ones and blocked threads do not hold up other callers.

use std::io::Write;
use std::net::TcpStream;
use std::thread::sleep;
use std::time::Duration;

use anyhow::ensure;

use crate::process::Setup;
use crate::report::{header, median, row, time};
use crate::servers::BASE_TOOLS;
use crate::wire::{Client, Request, begin};

pub(super) fn run() -> anyhow::Result<()> {
    let setup = Setup::new("")?;
    let server = super::start(&setup, BASE_TOOLS)?;
    let call = Request::call("get_client", r#"{"client_id":7}"#);
    header(&["A new caller, beside", "Call, median ms", "Call, worst ms", "Health, worst ms", "Memory, MiB"]);
    let measure = |beside: &str, slow: &mut [TcpStream]| {
        let mut calls = Vec::new();
        let mut probes = Vec::new();
        for _ in 0..100 {
            slow.iter_mut().try_for_each(|stream| stream.write_all(b"x"))?;
            calls.push(1e3 * time(|| Client::new(&server).expect(&call, "Client 7"))?);
            probes.push(1e3 * time(|| Client::new(&server).get("/health"))?);
        }
        let worst = |times: &[f64]| times.iter().copied().fold(0.0, f64::max);
        let figures = [median(calls.clone()), worst(&calls), worst(&probes), server.memory()?];
        row(&[vec![beside.to_owned()], figures.map(|figure| format!("{figure:.1}")).into()].concat());
        ensure!(worst(&calls).max(worst(&probes)) < 500.0, "a caller is starved");
        Ok(())
    };
    let crowd = |count, text: &str| (0..count).map(|_| begin(&server, text)).collect::<Result<Vec<_>, _>>();

    measure("Nothing", &mut [])?;
    let idle = crowd(2000, "")?;
    measure("2,000 idle connections", &mut [])?;
    drop(idle);
    measure("2,000 that drip their headers", &mut crowd(2000, "POST /mcp HTTP/1.1\r\nX-Slow: ")?)?;
    // Larger bodies would soon be refused, for the memory that they take.
    let head = "POST /mcp HTTP/1.1\r\nHost: 127.0.0.1\r\nContent-Length: 30000\r\n\r\n";
    measure("2,000 that drip their bodies", &mut crowd(2000, head)?)?;

    let block = Request::call("block", r#"{"ms":30000}"#);
    let _blocked = crowd(800, &block.text())?;
    sleep(Duration::from_secs(1));
    Client::new(&server).expect(&block, "busy")?;
    measure("Blocking methods that fill their pool", &mut [])
}
