//! One primary: how full it is, and which replicas must have a change before that counts.

use std::collections::HashMap;

use parking_lot::Mutex;
use redis::{Cmd, FromRedisValue, RedisError, RedisResult, cmd};
use tokio::time::Instant;

use super::connection::RedisConnection;
use crate::store::quota::Bytes;
use crate::store::replication::{OBSERVE_EVERY, Replication};

pub(super) struct RedisNode {
    pub connection: RedisConnection,
    waits_for_replicas: bool,
    status: Mutex<Status>,
}

#[derive(Default)]
struct Status {
    /// `None` until `INFO` has answered, and again after it has failed.
    observed: Option<Instant>,
    /// It changes when the address leads to another server.
    run_id: String,
    replication: Replication,
    capacity: Bytes,
    used: Bytes,
    /// What has been sent since.
    added: Bytes,
}

/// The answer to `INFO`.
pub(super) struct Info(HashMap<String, String>);

impl Info {
    pub(super) fn text(&self, name: &str) -> Option<&str> {
        self.0.get(name).map(String::as_str)
    }

    /// `None` for 0 too, which stands for no limit or an unknown one.
    fn number(&self, name: &str) -> Option<Bytes> {
        self.text(name)?.parse().ok().filter(|number| *number > 0)
    }

    /// The offset of each replica that has finished its first sync.
    fn replicas(&self) -> Vec<u64> {
        let lines = (0..).map_while(|number| self.text(&format!("slave{number}")));
        let online = lines.filter(|line| line.contains("state=online"));
        online
            .filter_map(|line| line.split(',').find_map(|part| part.strip_prefix("offset=")?.parse().ok()))
            .collect()
    }
}

/// An error of our own, among those of the driver.
pub(super) fn refusal(cause: impl Into<String>) -> RedisError {
    std::io::Error::other(cause.into()).into()
}

impl RedisNode {
    pub(super) fn new(connection: RedisConnection, waits_for_replicas: bool) -> Self {
        Self { connection, waits_for_replicas, status: Mutex::default() }
    }

    pub(super) async fn change<T: FromRedisValue>(&self, command: &Cmd, is_asking: bool) -> RedisResult<T> {
        self.observe_if_due().await?;
        let (answer, link) = self
            .connection
            .send(command, is_asking)
            .await
            .inspect_err(|_| self.status.lock().observed = None)?;
        let expected = self.expected_replicas();
        if expected > 0 {
            let confirmed = link.replicas(expected).await.map_err(|error| match error.code() {
                Some(_) => refusal(format!(
                    "{error}; the server has replicas, so allow `WAIT`, or see `store.wait_for_replicas`"
                )),
                None => error,
            })?;
            self.status.lock().replication.accept(confirmed).map_err(refusal)?;
        }
        Ok(answer)
    }

    pub(super) fn expected_replicas(&self) -> usize {
        self.status.lock().replication.expected()
    }

    /// The memory that the server may take, and about what it has taken.
    pub(super) async fn memory(&self) -> RedisResult<(Bytes, Bytes)> {
        self.observe_if_due().await?;
        let status = self.status.lock();
        Ok((status.capacity, status.used + status.added))
    }

    /// Counts a value that is on its way as stored.
    pub(super) fn reserve(&self, bytes: Bytes) {
        self.status.lock().added += bytes;
    }

    pub(super) async fn observe_if_due(&self) -> RedisResult<()> {
        {
            let mut status = self.status.lock();
            let has_grown = status.added > (status.capacity - status.used).max(0) / 4;
            match &mut status.observed {
                Some(observed) if observed.elapsed() < OBSERVE_EVERY && !has_grown => return Ok(()),
                // Other changes go on meanwhile.
                Some(observed) => *observed = Instant::now(),
                None => {}
            }
        }
        self.observe().await.map(drop)
    }

    pub(super) async fn observe(&self) -> RedisResult<Info> {
        let covered = self.status.lock().added;
        let text: RedisResult<String> = self.connection.ask(&cmd("INFO")).await;
        let mut status = self.status.lock();
        status.observed = None;
        let text = match text {
            Err(error) if matches!(error.code(), Some("NOPERM" | "ERR")) && !self.waits_for_replicas => {
                String::new()
            }
            text => text?,
        };
        let pairs = text.lines().filter_map(|line| line.split_once(':'));
        let info = Info(pairs.map(|(name, value)| (name.to_owned(), value.to_owned())).collect());
        if info.text("role") == Some("slave") {
            self.connection.disconnect();
            return Err(refusal("the server is a replica, and not the primary"));
        }
        if info.number("maxmemory").is_some()
            && info.text("maxmemory_policy").is_some_and(|policy| policy != "noeviction")
        {
            return Err(refusal(
                "the server may evict a live key, and a write could then run twice; set `maxmemory-policy noeviction`",
            ));
        }
        let run_id = info.text("run_id").unwrap_or_default();
        if status.run_id != run_id {
            *status = Status { run_id: run_id.to_owned(), ..Status::default() };
        }
        if self.waits_for_replicas {
            let offset = info.number("master_repl_offset").unwrap_or(0).unsigned_abs();
            status.replication.observe(offset, &info.replicas());
        }
        status.capacity =
            info.number("maxmemory").or_else(|| info.number("total_system_memory")).unwrap_or(Bytes::MAX);
        status.used =
            info.number("used_memory").unwrap_or(0) - info.number("mem_not_counted_for_evict").unwrap_or(0);
        status.added = (status.added - covered).max(0);
        status.observed = Some(Instant::now());
        Ok(info)
    }
}
