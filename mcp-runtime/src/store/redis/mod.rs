//! The store of replicas that share Redis or Valkey: one server, a Cluster, or the primary of a Sentinel group.
//!
//! This file turns each operation into a command for one key. `topology.rs` knows which [`RedisNode`] has that key,
//! from `cluster.rs` or `sentinel.rs`. `node.rs` has a change wait for that node's replicas, `connection.rs`
//! delivers commands, and `shares.rs` keeps count of what each owner holds.
//!
//! The driver's own clients for Cluster and Sentinel are not used, since `WAIT` has to follow a change on the very
//! connection that carried it. Operators allow only the commands that the book lists, so no other may be used.

mod cluster;
mod connection;
mod node;
mod sentinel;
mod shares;
mod topology;

use std::sync::Arc;
use std::time::Duration;

use redis::{Cmd, RedisError, cmd};

use self::connection::is_full;
use self::node::RedisNode;
use self::shares::Shares;
use self::topology::Topology;
pub(super) use self::topology::check;
use super::account::Account;
use super::backend::{Backend, BackendError, Pending};
use super::change::{Change, Condition, millis};
use super::counters::WindowCount;
use super::quota::{Quota, size};
use crate::config::store::ServerConfig;

/// Gives whether the value was stored, and the length and the lifetime of the one that it has replaced.
const PUT: &str = "local held = redis.call('GET', KEYS[1]) \
    local is_met = ARGV[3] == 'always' or (ARGV[3] == 'free' and not held) or (ARGV[3] == 'has' and held == ARGV[4]) \
    if not is_met and held ~= ARGV[1] then return {0, 0, 0} end \
    local left = held and redis.call('PTTL', KEYS[1]) or 0 \
    redis.call('SET', KEYS[1], ARGV[1], 'PX', ARGV[2]) return {1, held and #held or 0, left}";
const REMOVE: &str =
    "if redis.call('GET', KEYS[1]) == ARGV[1] then return redis.call('DEL', KEYS[1]) end return 0";
/// A count that is made twice, when its first answer was lost, errs towards refusing a call.
const COUNT: &str = "local n = redis.call('INCR', KEYS[1]) \
    if n == 1 then redis.call('PEXPIRE', KEYS[1], ARGV[1]) end return {n, redis.call('PTTL', KEYS[1])}";

pub(super) struct Redis {
    topology: Arc<Topology>,
    shares: Arc<Shares>,
    namespace: String,
}

impl Redis {
    /// Does not wait for a connection, so that a server starts and serves reads while Redis is down.
    pub(super) fn open(config: &ServerConfig, namespace: String) -> Result<Self, String> {
        crate::tls::cryptography().install_default().ok();
        let topology = Topology::start(config).map_err(|error| error.to_string())?;
        Ok(Self { shares: Arc::new(Shares::new(topology.clone(), &namespace)), topology, namespace })
    }

    fn key(&self, key: &str) -> String {
        format!("{}:{key}", self.namespace)
    }

    async fn put(
        &self,
        key: &str,
        value: &str,
        ttl: Duration,
        owner: Account,
        only_if: &Condition,
    ) -> Result<bool, BackendError> {
        let (node, nodes) = self.topology.node_for(key).await?;
        let mut quota = self.quota(&node, nodes, owner).await?;
        if quota.admit(key, None, value, owner).is_err() {
            let held: Option<String> = self.topology.ask(key, cmd("GET").arg(key)).await?;
            if matches!(only_if, Condition::IsFree) && held.as_ref().is_some_and(|held| held != value) {
                return Ok(false);
            }
            // Room may have been made since the last measure.
            node.observe().await?;
            quota = self.quota(&node, nodes, owner).await?;
            quota.admit(key, held.as_deref(), value, owner)?;
        }
        node.reserve(size(key, value.len()));
        let (is_stored, held, left): (bool, usize, i64) =
            self.topology.change(key, &put_command(key, value, ttl, only_if)).await?;
        if is_stored {
            let freed = u64::try_from(left).ok().filter(|left| *left > 0).map(Duration::from_millis);
            let freed = freed.map(|left| (-size(key, held), left));
            self.shares.charge(
                owner,
                freed.into_iter().chain([(size(key, value.len()), ttl)]),
                quota.capacity,
            );
        }
        Ok(is_stored)
    }

    /// Keys spread evenly, so a Cluster is as full as the node that is asked.
    async fn quota(&self, node: &RedisNode, nodes: i64, owner: Account) -> Result<Quota, BackendError> {
        let (capacity, used) = node.memory().await?;
        let quota =
            Quota { capacity: capacity.saturating_mul(nodes), used: used * nodes, owned: used * nodes };
        // While half is free, an owner is within its share even if all the rest is its own.
        let is_short = quota.used > quota.capacity / 2;
        Ok(if is_short { Quota { owned: self.shares.held_by(owner).await, ..quota } } else { quota })
    }
}

fn script(script: &str, key: &str) -> Cmd {
    cmd("EVAL").arg(script).arg(1).arg(key).take()
}

fn put_command(key: &str, value: &str, ttl: Duration, only_if: &Condition) -> Cmd {
    let condition = match only_if {
        Condition::Always => ("always", ""),
        Condition::IsFree => ("free", ""),
        Condition::Has(expected) => ("has", &**expected),
    };
    script(PUT, key).arg(value).arg(millis(ttl).max(1)).arg(condition).take()
}

impl From<RedisError> for BackendError {
    fn from(error: RedisError) -> Self {
        if is_full(&error) { Self::Full } else { Self::Down(format!("Redis: {error}")) }
    }
}

impl Backend for Redis {
    fn get<'a>(&'a self, key: &'a str) -> Pending<'a, Option<String>> {
        let key = self.key(key);
        Box::pin(async move { Ok(self.topology.ask(&key, cmd("GET").arg(&key)).await?) })
    }

    fn change<'a>(&'a self, key: &'a str, change: Change) -> Pending<'a, bool> {
        let key = self.key(key);
        Box::pin(async move {
            let command = match change {
                Change::Put { value, ttl, owner, only_if } => {
                    return self.put(&key, &value, ttl, owner, &only_if).await;
                }
                Change::Prolong(ttl) => cmd("PEXPIRE").arg(&key).arg(millis(ttl).max(1)).take(),
                Change::Remove(value) => script(REMOVE, &key).arg(value).take(),
            };
            Ok(self.topology.change(&key, &command).await?)
        })
    }

    fn count<'a>(&'a self, key: &'a str, window: Duration) -> Pending<'a, WindowCount> {
        let key = self.key(key);
        Box::pin(async move {
            let (events, left): (u64, i64) =
                self.topology.ask(&key, script(COUNT, &key).arg(millis(window).max(1))).await?;
            Ok(WindowCount { events, remaining: Duration::from_millis(left.unsigned_abs()) })
        })
    }
}
