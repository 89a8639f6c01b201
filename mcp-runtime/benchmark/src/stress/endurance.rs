//! A million mixed calls leave memory flat.

use std::thread;

use anyhow::{anyhow, ensure};

use crate::process::{Server, Setup};
use crate::report::{header, row};
use crate::servers::BASE_TOOLS;
use crate::wire::{Client, Request, begin};

const CONFIG: &str = r#"metrics_listen = "127.0.0.1:0"
rate_limit = "1000000/s"
audit = "/dev/null"
rest_path = "/api"
"#;
const PARTS: usize = 10;
const THREADS: usize = 8;
const CALLS_IN_A_TURN: usize = 12;
const TURNS: usize = 1_000_000_usize.div_ceil(PARTS * THREADS * CALLS_IN_A_TURN);

pub(super) fn run() -> anyhow::Result<()> {
    let setup = Setup::new(CONFIG)?;
    let server = super::start(&setup, BASE_TOOLS)?;
    header(&["Mixed calls", "Memory, MiB"]);
    let mut memory = Vec::new();
    for part in 1..=PARTS {
        thread::scope(|scope| {
            let threads = [(); THREADS].map(|()| scope.spawn(|| send_mix(&server)));
            threads
                .into_iter()
                .try_for_each(|thread| thread.join().map_err(|_| anyhow!("a client panicked"))?)
        })?;
        memory.push(server.memory()?);
        row(&[(part * THREADS * TURNS * CALLS_IN_A_TURN).to_string(), format!("{:.1}", memory[part - 1])]);
    }
    // A leak of 5 bytes a call would be more than this.
    ensure!(memory[PARTS - 1] < memory[1] + 3.0, "memory grows");
    Ok(())
}

fn send_mix(server: &Server) -> anyhow::Result<()> {
    let answered = [
        (Request::call("get_client", r#"{"client_id":7}"#), "Client 7"),
        (Request::call("get_client", r#"{"clientId":"7"}"#), "Client 7"),
        (Request::call("slow_write", r#"{"ms":0}"#), "Done."),
        (Request::call("get_client", r#"{"client_id":-1}"#), "invalid_arguments"),
        (Request::call("divide", r#"{"by":0}"#), "internal"),
        (Request::list(), "inputSchema"),
    ];
    let abandoned = [("slow_read", 30_000), ("slow_write", 5)];
    let abandoned = abandoned.map(|(tool, ms)| Request::call(tool, format_args!(r#"{{"ms":{ms}}}"#)).text());
    let client = Client::new(server);
    for turn in 0..TURNS {
        // These stay open while the others are answered, so their methods have started when they close.
        let _open = [begin(server, &abandoned[0])?, begin(server, &abandoned[1])?];
        answered.iter().try_for_each(|(request, text)| client.expect(request, text))?;
        client.expect(&Request::call(&format!("tool_{turn}"), "{}"), "unknown tool")?;
        client.expect(&Request::call("get_client", format_args!(r#"{{"key_{turn}":1}}"#)), "unknown key")?;
        ensure!(client.get("/api/clients/7")?.contains("Client 7"), "a wrong answer over REST");
        ensure!(
            client.get(&format!("/api/route_{turn}"))?.contains("no such route"),
            "a wrong refusal over REST"
        );
    }
    Ok(())
}
