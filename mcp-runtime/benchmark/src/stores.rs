//! Loads each store with keyed writes, and its server with plain reads, in interleaved rounds.

use std::fs;
use std::net::{Ipv4Addr, TcpListener};
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use anyhow::{Context, ensure};
use serde_json::json;
use tempfile::TempDir;

use crate::calls::{Round, figures, load_unpinned};
use crate::process::{Server, Setup, output};
use crate::report::{header, row};
use crate::servers::{BASE_TOOLS, Kind};
use crate::wire::{Client, Request};

/// `wrk.lua` makes it unique in each request.
const KEY: &str = "@KEY@";
const ROUND_SECONDS: u32 = 2;

/// One of our servers, and its store.
struct Contender {
    name: &'static str,
    server: Server,
    setup: Setup,
    records: f64,
    _store: Option<StoreServer>,
}

pub(crate) fn run(records: u32, rounds: u8) -> anyhow::Result<()> {
    ensure!(!cfg!(debug_assertions), "run this with --release");
    let redis = StoreServer::redis()?;
    let postgres = StoreServer::postgres()?;
    let mut contenders = vec![
        Contender::start("memory", "\"memory\"", None)?,
        Contender::start("Redis", &format!("{:?}", redis.url), Some(redis))?,
        Contender::start("the file", "{ file = \"mcp.store\" }", None)?,
        Contender::start("Postgres", &format!("{:?}", postgres.url), Some(postgres))?,
    ];
    header(&["Workload", "Store", "Calls/s", "Against the first", "p99, ms", "Our server's data, MiB"]);
    compare("plain read", &mut contenders, &Request::call("get_client", json!({ "client_id": 7 })), rounds)?;
    contenders.remove(0);
    compare("keyed write", &mut contenders, &write(KEY), rounds)?;
    if records == 0 {
        return Ok(());
    }
    for contender in &mut contenders {
        while contender.records < records.into() {
            contender.load(&write(KEY))?;
        }
    }
    compare(&format!("keyed write, past {records} records"), &mut contenders, &write(KEY), rounds)?;

    let Contender { server, setup, records, .. } = contenders.remove(1);
    drop(server);
    let server = setup.start(&[], Kind::Ours, BASE_TOOLS)?;
    Client::new(&server).expect(&write("first"), "replayed")?;
    let size = setup.folder.path().join("mcp.store").metadata()?.len() >> 20;
    println!(
        "\nThe file has {size} MiB for {records:.0} records, and a server starts on it in {:.1?}.",
        server.start_up
    );
    Ok(())
}

fn write(key: &str) -> Request {
    Request::call("import_clients", json!({ "clients": [], "idempotency_key": key }))
}

fn compare(
    workload: &str,
    contenders: &mut [Contender],
    request: &Request,
    rounds: u8,
) -> anyhow::Result<()> {
    let mut measured: Vec<Vec<Round>> = contenders.iter().map(|_| Vec::new()).collect();
    for _ in 0..rounds {
        for (contender, measured) in contenders.iter_mut().zip(&mut measured) {
            measured.push(contender.load(request)?);
        }
    }
    for (contender, own) in contenders.iter().zip(&measured) {
        let [rate, ratio, p99] = figures(own, &measured[0]);
        row(&[
            workload.to_owned(),
            contender.name.to_owned(),
            rate,
            ratio,
            p99,
            format!("{:.0}", contender.server.data()?),
        ]);
    }
    Ok(())
}

impl Contender {
    fn start(name: &'static str, store: &str, store_server: Option<StoreServer>) -> anyhow::Result<Self> {
        let setup = Setup::new(&format!(
            "idempotency = \"optional\"\nstore = {store}\nsecret = \"{}\"",
            "x".repeat(32)
        ))?;
        let server = setup.start(&[], Kind::Ours, BASE_TOOLS)?;
        let client = Client::new(&server);
        // Until the store's server has started.
        let is_served = |_| {
            std::thread::sleep(Duration::from_millis(100));
            client.expect(&write("first"), "replayed").is_ok()
        };
        ensure!((0..100).any(is_served), "{name} replays no write");
        Ok(Self { name, server, setup, records: 0.0, _store: store_server })
    }

    fn load(&mut self, request: &Request) -> anyhow::Result<Round> {
        let round = load_unpinned(&self.server, &self.setup, request, &format!("{ROUND_SECONDS}s"))?;
        if request.body.contains(KEY) {
            self.records += round.rate * f64::from(ROUND_SECONDS);
        }
        Ok(round)
    }
}

/// Redis or Postgres on loopback, with its data on the same disk as the file. Both sync every commit.
struct StoreServer {
    url: String,
    process: Child,
    _folder: TempDir,
}

impl StoreServer {
    fn redis() -> anyhow::Result<Self> {
        let folder = TempDir::new()?;
        let port = free_port()?;
        let mut command = Command::new("redis-server");
        command.args([
            "--bind",
            "127.0.0.1",
            "--port",
            &port,
            "--save",
            "",
            "--appendonly",
            "yes",
            "--appendfsync",
            "always",
        ]);
        Self::start(format!("redis://127.0.0.1:{port}"), command, folder)
    }

    fn postgres() -> anyhow::Result<Self> {
        let folder = TempDir::new()?;
        let port = free_port()?;
        let versions = fs::read_dir("/usr/lib/postgresql").context("this needs Debian's PostgreSQL")?;
        let programs: PathBuf =
            versions.flatten().map(|version| version.path().join("bin")).max().unwrap_or_default();
        // It refuses to run as root.
        let is_root = output(Command::new("id").arg("-u"))?.trim() == "0";
        if is_root {
            output(Command::new("chown").arg("postgres").arg(folder.path()))?;
        }
        let program = |name: &str| {
            let mut command = Command::new("setpriv");
            command
                .args(["--reuid=postgres", "--regid=postgres", "--clear-groups"].iter().filter(|_| is_root));
            command.arg(programs.join(name)).args(["-D", "data"]).current_dir(&folder);
            command
        };
        output(program("initdb").args(["-U", "postgres", "-A", "trust", "--no-sync"]))?;
        let mut command = program("postgres");
        command.args(["-h", "127.0.0.1", "-p", &port, "-k", ""]);
        Self::start(format!("postgres://postgres@127.0.0.1:{port}/postgres"), command, folder)
    }

    fn start(url: String, mut command: Command, folder: TempDir) -> anyhow::Result<Self> {
        command.current_dir(&folder).stdout(Stdio::null()).stderr(Stdio::null());
        Ok(Self {
            url,
            process: command.spawn().with_context(|| format!("cannot run {command:?}"))?,
            _folder: folder,
        })
    }
}

impl Drop for StoreServer {
    fn drop(&mut self) {
        // Postgres then ends its other processes too.
        output(Command::new("kill").args(["-QUIT", &self.process.id().to_string()])).ok();
        self.process.wait().ok();
    }
}

fn free_port() -> anyhow::Result<String> {
    Ok(TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?.local_addr()?.port().to_string())
}
