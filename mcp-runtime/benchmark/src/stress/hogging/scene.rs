//! A server over HTTP with two callers: the hog, which misbehaves, and another that must not notice.

use std::process::Stdio;
use std::sync::{Arc, Mutex, PoisonError};
use std::thread::{self, ScopedJoinHandle, sleep};
use std::time::{Duration, Instant};

use anyhow::{Context, anyhow, ensure};

use super::Figures;
use super::stop::{SHORT_SHUTDOWN, Stop, unless_ended};
use crate::process::{Server, Setup};
use crate::servers::{BASE_TOOLS, Kind};
use crate::stress::CAPPED;
use crate::wire::{Client, Request};

const PROBE_EVERY: Duration = Duration::from_millis(20);
/// Enough for several minutes, which no case takes.
const MAX_PROBES: usize = 10_000;

pub(super) struct Scene {
    pub server: Server,
    setup: Setup,
    pub hog: Caller,
    pub other: Caller,
}

/// The holder of one API key.
pub(super) struct Caller {
    pub key: String,
    slowest_answer: Arc<Mutex<Option<Duration>>>,
}

impl Caller {
    fn new(setup: &Setup, subject: &str) -> anyhow::Result<Self> {
        Ok(Self { key: setup.key(subject)?, slowest_answer: Arc::default() })
    }

    /// The answer's body. The wait for it counts towards this caller's slowest.
    pub(super) fn send(&self, client: &Client, request: &Request) -> anyhow::Result<String> {
        let request = request.clone().with_key(&self.key);
        self.timed(|| client.send(&request))
    }

    /// Fails unless the answer has this text.
    pub(super) fn expect(&self, client: &Client, request: &Request, text: &str) -> anyhow::Result<()> {
        self.expect_with(&self.key, client, request, text)
    }

    /// The same, with another credential than this caller's key.
    pub(super) fn expect_with(
        &self,
        credential: &str,
        client: &Client,
        request: &Request,
        text: &str,
    ) -> anyhow::Result<()> {
        let request = request.clone().with_key(credential);
        let answer = self.timed(|| client.send(&request))?;
        ensure!(answer.contains(text), "expected {text:.60}, got {answer:.300}");
        Ok(())
    }

    fn timed<T>(&self, ask: impl FnOnce() -> T) -> T {
        let started = Instant::now();
        let answer = ask();
        let waited = Some(started.elapsed());
        let mut slowest = self.slowest_answer.lock().unwrap_or_else(PoisonError::into_inner);
        *slowest = waited.max(*slowest);
        answer
    }

    fn slowest_answer(&self) -> Option<Duration> {
        *self.slowest_answer.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Scene {
    /// The config that every scene needs, and these keys.
    pub(super) fn setup(keys: &str) -> anyhow::Result<Setup> {
        Setup::new(&format!("auth.keys = \"keys.json\"\n{SHORT_SHUTDOWN}{keys}"))
    }

    pub(super) fn new(keys: &str) -> anyhow::Result<Self> {
        Self::start(Self::setup(keys)?, Stdio::null())
    }

    pub(super) fn start(setup: Setup, stderr: Stdio) -> anyhow::Result<Self> {
        let hog = Caller::new(&setup, "hog")?;
        let other = Caller::new(&setup, "other")?;
        let server = setup.start_with_stderr(CAPPED, Kind::Costly, BASE_TOOLS, stderr)?;
        Ok(Self { server, setup, hog, other })
    }

    /// Runs the case, which returns its outcome, and probes the server until it has ended and once more.
    pub(super) fn play(
        mut self,
        stop: Stop,
        case: impl FnOnce(&Self) -> anyhow::Result<String> + Send,
    ) -> anyhow::Result<Figures> {
        let outcome = thread::scope(|scope| {
            let case = scope.spawn(|| case(&self));
            for _ in (0..MAX_PROBES).take_while(|_| !case.is_finished()) {
                self.probe()?;
                sleep(PROBE_EVERY);
            }
            let outcome = join(case)?;
            self.probe().map(|()| outcome)
        });
        Ok(Figures {
            outcome: unless_ended(&mut self.server, outcome)?,
            slowest_answer: self.hog.slowest_answer(),
            slowest_other: self.other.slowest_answer(),
            peak_memory: self.server.peak_memory()?,
            exit: stop.apply(&mut self.server)?,
        })
    }

    /// A further caller that misbehaves. Its waits count as the hog's.
    pub(super) fn further_hog(&self, number: usize) -> anyhow::Result<Caller> {
        self.further_hog_of(number, "hogs")
    }

    pub(super) fn further_hog_of(&self, number: usize, tenant: &str) -> anyhow::Result<Caller> {
        let key = self.setup.key_with(&["--subject", &format!("hog-{number}"), "--tenant", tenant])?;
        Ok(Caller { key, slowest_answer: self.hog.slowest_answer.clone() })
    }

    /// The hog sends the request on this many connections at once. Returns the answers.
    pub(super) fn send_at_once(&self, copies: usize, request: &Request) -> anyhow::Result<Vec<String>> {
        thread::scope(|scope| {
            let send = || self.hog.send(&Client::new(&self.server), request);
            let threads: Vec<_> = (0..copies).map(|_| scope.spawn(send)).collect();
            threads.into_iter().map(join).collect()
        })
    }

    /// A health probe, and the other caller's calls of an async and a blocking method.
    fn probe(&self) -> anyhow::Result<()> {
        self.other.timed(|| Client::new(&self.server).get("/health")).context("the health probe")?;
        let calls = [
            (Request::call("get_client", r#"{"client_id":7}"#), "Client 7"),
            (Request::call("divide", r#"{"by":4}"#), r#""result":25"#),
        ];
        let client = Client::new(&self.server);
        calls
            .iter()
            .try_for_each(|(call, text)| self.other.expect(&client, call, text))
            .context("the other caller")
    }
}

pub(super) fn join<T>(thread: ScopedJoinHandle<'_, anyhow::Result<T>>) -> anyhow::Result<T> {
    thread.join().map_err(|_| anyhow!("a client panicked"))?
}
