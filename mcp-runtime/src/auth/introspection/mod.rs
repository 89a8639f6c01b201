//! Asks the issuer about a token that is no JWT, by RFC 7662, and remembers its answer briefly.
//!
//! Anyone can send a made-up token, so what they can make this server ask of the issuer is bounded:
//!
//! - All requests with one token share one lookup, and its outcome.
//! - `cache.rs` remembers the answers, with active tokens apart so that no others can evict them.
//! - `queue.rs` decides which lookups run, so that a flood holds up nobody else.
//!
//! `endpoint.rs` makes the request, on a thread of its own.

mod cache;
mod endpoint;
mod queue;

use std::collections::HashMap;
use std::net::IpAddr;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use sha2::{Digest, Sha256};
use tokio::sync::watch;

use self::cache::{IntrospectionCache, TokenHash, TokenStatus};
use self::endpoint::IntrospectionEndpoint;
use self::queue::{IntrospectionQueue, Lane};
use super::address::subscriber;
use crate::config::oauth::ClientCredentials;
use crate::slow_io::wait_for_thread;

/// How long a request waits for its lookup to start and to end.
const MAX_WAIT: Duration = Duration::from_secs(10);

/// It is kept through a reload that changes neither the issuer nor the client.
pub(super) struct Introspector {
    endpoint: IntrospectionEndpoint,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    cache: IntrospectionCache,
    /// The lookups that wait or run. Each request that waits for one holds a receiver.
    pending: HashMap<TokenHash, watch::Sender<Option<TokenStatus>>>,
    queue: IntrospectionQueue<Lookup>,
}

struct Lookup {
    hash: TokenHash,
    token: String,
}

impl Introspector {
    pub(super) fn new(issuer: &str, client: &ClientCredentials) -> Arc<Self> {
        Arc::new(Self { endpoint: IntrospectionEndpoint::new(issuer, client), state: Mutex::default() })
    }

    pub(super) fn is_for(&self, issuer: &str, client: &ClientCredentials) -> bool {
        self.endpoint.issuer == issuer && self.endpoint.client == *client
    }

    /// What the issuer says of a token that came from `address`.
    pub(super) async fn claims(self: &Arc<Self>, token: &str, address: Option<IpAddr>) -> TokenStatus {
        let hash = Sha256::digest(token).into();
        let mut receiver = {
            let mut state = self.state.lock();
            if let Some(outcome) = state.cache.get(&hash) {
                return outcome;
            }
            match state.pending.get(&hash) {
                Some(sender) => sender.subscribe(),
                None => state.enqueue(Lookup { hash, token: token.to_owned() }, address),
            }
        };
        self.start_lookups();
        let outcome = async { receiver.wait_for(Option::is_some).await.ok()?.clone() };
        let outcome = wait_for_thread(MAX_WAIT, outcome).await.flatten();
        outcome.unwrap_or_else(|| Err("too many tokens wait for its answer, or it is too slow".into()))
    }

    /// Starts each lookup whose turn has come. A lookup has a plain thread, so it ends even if the request
    /// that began it is dropped, and it does not hold up the process's exit.
    fn start_lookups(self: &Arc<Self>) {
        loop {
            let Some((lane, Lookup { hash, token })) = self.state.lock().next_lookup() else { return };
            let introspector = self.clone();
            let runtime = tokio::runtime::Handle::current();
            let run = move || {
                // The cache's times are those of the runtime's clock.
                let _clock = runtime.enter();
                let answer = introspector.endpoint.ask(&token);
                let outcome =
                    answer.map(|claims| claims.map(Arc::new)).map_err(|error| error.to_string().into());
                introspector.state.lock().finish(lane, hash, outcome);
                introspector.start_lookups();
            };
            if let Err(error) = std::thread::Builder::new().name("mcp-introspect".to_owned()).spawn(run) {
                self.state.lock().finish(lane, hash, Err(error.to_string().into()));
            }
        }
    }
}

impl State {
    fn enqueue(&mut self, lookup: Lookup, address: Option<IpAddr>) -> watch::Receiver<Option<TokenStatus>> {
        let lane = if self.cache.was_active(&lookup.hash) {
            Lane::Renewal
        } else {
            Lane::Address(address.map(subscriber))
        };
        let (sender, receiver) = watch::channel(None);
        self.pending.insert(lookup.hash, sender);
        if let Some(evicted) = self.queue.push(lane, lookup) {
            self.pending.remove(&evicted.hash);
        }
        receiver
    }

    /// Passes over the lookups for which nobody waits any longer.
    fn next_lookup(&mut self) -> Option<(Lane, Lookup)> {
        loop {
            let (lane, lookup) = self.queue.start_next()?;
            if self.pending.get(&lookup.hash).is_some_and(|sender| sender.receiver_count() > 0) {
                return Some((lane, lookup));
            }
            self.pending.remove(&lookup.hash);
            self.queue.finish(lane);
        }
    }

    fn finish(&mut self, lane: Lane, hash: TokenHash, outcome: TokenStatus) {
        self.queue.finish(lane);
        let Some(sender) = self.pending.remove(&hash) else { return };
        // A lone client may try again at once. Only a burst has to be kept from an issuer that is failing.
        if outcome.is_ok() || sender.receiver_count() > 1 {
            self.cache.insert(hash, &outcome);
        }
        sender.send_replace(Some(outcome));
    }
}
