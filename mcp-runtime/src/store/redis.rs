//! The store that replicas share: Redis or Valkey.

use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use redis::aio::{ConnectionManager, ConnectionManagerConfig};
use redis::{Cmd, FromRedisValue, cmd};

use super::counters::{Count, Counters};
use super::{Pending, Store, Unavailable};
use crate::api::BoxFuture;

const TIMEOUT: Duration = Duration::from_secs(2);
/// After a failure, how long rate limits do not wait for Redis, and further failures are not logged.
const RESPITE: Duration = Duration::from_secs(5);

const REMOVE: &str = "if redis.call('GET', KEYS[1]) == ARGV[1] then redis.call('DEL', KEYS[1]) end";
const COUNT: &str = "local n = redis.call('INCR', KEYS[1]) \
    if n == 1 then redis.call('PEXPIRE', KEYS[1], ARGV[1]) end return {n, redis.call('PTTL', KEYS[1])}";

pub struct Redis {
    connection: ConnectionManager,
    namespace: String,
    failed: Mutex<Option<Instant>>,
    fallback: Counters<String>,
}

impl Redis {
    /// Connects when it is first used, so that reads are served while Redis is down.
    pub fn open(url: &str, namespace: String) -> Result<Self, String> {
        crate::tls::cryptography().install_default().ok();
        let config = ConnectionManagerConfig::new()
            .set_number_of_retries(0)
            .set_connection_timeout(Some(TIMEOUT))
            .set_response_timeout(Some(TIMEOUT));
        let connection = redis::Client::open(url)
            .and_then(|client| ConnectionManager::new_lazy_with_config(client, config));
        let connection = connection.map_err(|error| format!("`store` is not valid: {error}"))?;
        tokio::spawn(inspect(connection.clone()));
        Ok(Self { connection, namespace, failed: Mutex::default(), fallback: Counters::default() })
    }

    fn key(&self, key: &str) -> String {
        format!("{}:{key}", self.namespace)
    }

    fn recent_failure(&self) -> MutexGuard<'_, Option<Instant>> {
        let mut failed = self.failed.lock().unwrap_or_else(PoisonError::into_inner);
        failed.take_if(|failed| failed.elapsed() > RESPITE);
        failed
    }

    async fn ask<T: FromRedisValue>(&self, command: &Cmd) -> Result<T, Unavailable> {
        let mut connection = self.connection.clone();
        // It takes a failed command to find that Redis has restarted. Each of ours is safe to repeat:
        // a count that is made twice errs towards refusing.
        match command.query_async(&mut connection).await {
            Err(error) if error.is_io_error() && !error.is_timeout() => {}
            answer => return answer.map_err(|error| self.note(&error)),
        }
        command.query_async(&mut connection).await.map_err(|error| self.note(&error))
    }

    fn note(&self, error: &redis::RedisError) -> Unavailable {
        self.recent_failure().get_or_insert_with(|| {
            tracing::error!(error = ?error.to_string(), "the store failed, so keyed and confirmed writes are refused");
            Instant::now()
        });
        Unavailable
    }

    fn set_command(&self, key: &str, value: &str, ttl: Duration) -> Cmd {
        cmd("SET").arg(self.key(key)).arg(value).arg("PX").arg(milliseconds(ttl)).take()
    }
}

fn milliseconds(time: Duration) -> String {
    time.as_millis().max(1).to_string()
}

/// Says at start-up what would break the promise of at most once.
async fn inspect(mut connection: ConnectionManager) {
    match cmd("INFO").query_async::<String>(&mut connection).await {
        Ok(info) => {
            let lacks = |name: &str, value: &str| {
                info.lines().any(|line| line.strip_prefix(name).is_some_and(|set| set != value))
            };
            if lacks("maxmemory_policy:", "noeviction") {
                tracing::warn!(
                    "Redis may evict a live key, and a write could then run twice; set `maxmemory-policy noeviction`"
                );
            }
            if lacks("aof_enabled:", "1") {
                tracing::warn!(
                    "Redis forgets recent keys when it restarts; set `appendonly yes` and `appendfsync always`"
                );
            }
        }
        Err(error) => tracing::warn!(error = ?error.to_string(), "the store does not answer yet"),
    }
}

impl Store for Redis {
    fn get<'a>(&'a self, key: &'a str) -> Pending<'a, Option<String>> {
        Box::pin(async { self.ask(cmd("GET").arg(self.key(key))).await })
    }

    fn insert<'a>(&'a self, key: &'a str, value: &'a str, ttl: Duration) -> Pending<'a, bool> {
        Box::pin(async move {
            let was_free: bool = self.ask(self.set_command(key, value, ttl).arg("NX")).await?;
            Ok(was_free || self.get(key).await?.as_deref() == Some(value))
        })
    }

    fn set<'a>(&'a self, key: &'a str, value: &'a str, ttl: Duration) -> Pending<'a, ()> {
        Box::pin(async move { self.ask(&self.set_command(key, value, ttl)).await })
    }

    fn prolong<'a>(&'a self, key: &'a str, ttl: Duration) -> Pending<'a, bool> {
        Box::pin(async move { self.ask(cmd("PEXPIRE").arg(self.key(key)).arg(milliseconds(ttl))).await })
    }

    fn remove<'a>(&'a self, key: &'a str, value: &'a str) -> Pending<'a, ()> {
        Box::pin(async move { self.ask(cmd("EVAL").arg(REMOVE).arg(1).arg(self.key(key)).arg(value)).await })
    }

    fn count(&self, key: String, window: Duration) -> BoxFuture<'_, Count> {
        Box::pin(async move {
            let is_down = self.recent_failure().is_some();
            if !is_down
                && let Ok((events, left)) = self
                    .ask::<(u64, i64)>(
                        cmd("EVAL").arg(COUNT).arg(1).arg(self.key(&key)).arg(milliseconds(window)),
                    )
                    .await
            {
                return Count { events, remaining: Duration::from_millis(left.unsigned_abs()) };
            }
            self.fallback.count(key, window)
        })
    }
}
