//! Deletes expired rows, and keeps an estimate of what each owner holds.
//!
//! To keep exact sums, every replica's commits would have to queue at one row. So the sums are measured now and
//! then, and what this replica has written since is added. A replica writes at most a thirty-second of the room
//! between two measurements, so several together still leave some.

use std::sync::{Arc, Weak};
use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::Notify;
use tokio::time::{Instant, sleep, timeout};
use tokio_postgres::types::{ToSql, Type};

use super::rows;
use super::session::{PgSession, QueryError};
use crate::store::account::Account;
use crate::store::quota::{Bytes, Quota, Usage, size};

const EVERY: Duration = Duration::from_secs(1);
const TIMEOUT: Duration = Duration::from_mins(1);
const DELETED_AT_ONCE: i64 = 10_000;

const DELETE_EXPIRED: &str = "WITH deleted AS (DELETE FROM mcp_store WHERE ctid = ANY(ARRAY(
        SELECT ctid FROM mcp_store WHERE expires < now() ORDER BY expires LIMIT $1 FOR UPDATE SKIP LOCKED
    )) RETURNING 1) SELECT count(*) FROM deleted";

/// Values are not compressed, so all that the table holds is less than this.
const TABLE_SIZE: &str = "SELECT pg_total_relation_size('mcp_store')";

/// Gives the total, and the owners that hold the most. No other is near its share.
const MEASURE: &str = "SELECT owner, bytes, (sum(bytes) OVER ())::int8 FROM (
        SELECT owner, sum(octet_length(key) + octet_length(value) + $3)::int8 AS bytes FROM mcp_store
        WHERE key >= $1 AND key < $2 AND expires > now() GROUP BY owner
    ) AS owners ORDER BY bytes DESC LIMIT 1000";

pub(super) struct Estimate {
    capacity: Bytes,
    sums: Mutex<Sums>,
    hurry: Arc<Notify>,
}

#[derive(Default)]
struct Sums {
    measured: Usage,
    since: Usage,
    /// Whether this replica has written since expired rows were last deleted.
    has_written: bool,
}

impl Estimate {
    pub(super) fn quota(&self, capacity: Bytes, owner: Account) -> Quota {
        let sums = self.sums.lock();
        sums.measured.quota(capacity, owner).with(&sums.since, owner)
    }

    /// Waits for a measurement if this replica has written too much since the last, but not for long.
    pub(super) async fn refresh(&self) {
        let started = Instant::now();
        while self.sums.lock().since.total > self.capacity / 32 && started.elapsed() < EVERY {
            self.hurry.notify_one();
            sleep(Duration::from_millis(5)).await;
        }
    }

    pub(super) fn add(&self, growth: &Usage) {
        let mut sums = self.sums.lock();
        sums.has_written = true;
        growth.by_owner.iter().for_each(|(owner, bytes)| sums.since.add(*owner, *bytes));
    }
}

/// The maintenance goes on for as long as the estimate is held.
pub(super) fn start(mut session: PgSession, namespace: &str, capacity: Bytes) -> Arc<Estimate> {
    session.timeout = TIMEOUT;
    let estimate = Arc::new(Estimate { capacity, sums: Mutex::default(), hurry: Arc::default() });
    let maintenance = Maintenance { session, namespace: namespace.to_owned(), measure_from: None };
    tokio::spawn(maintenance.work(Arc::downgrade(&estimate)));
    estimate
}

struct Maintenance {
    session: PgSession,
    namespace: String,
    /// `None` until the first measurement.
    measure_from: Option<Instant>,
}

impl Maintenance {
    async fn work(mut self, estimate: Weak<Estimate>) {
        let mut has_failed = false;
        while let Some(estimate) = estimate.upgrade() {
            match self.round(&estimate).await {
                Ok(()) | Err(QueryError::Conflict) => has_failed = false,
                Err(QueryError::Broken(cause) | QueryError::Refused(cause)) => {
                    if !std::mem::replace(&mut has_failed, true) {
                        tracing::warn!(cause, "the store's table cannot be reached or kept up");
                    }
                    sleep(EVERY).await;
                }
            }
            let hurry = estimate.hurry.clone();
            drop(estimate);
            timeout(EVERY, hurry.notified()).await.ok();
        }
    }

    /// Asks nothing of a database that is idle and has room.
    async fn round(&mut self, estimate: &Estimate) -> Result<(), QueryError> {
        let (has_written, is_short, has_grown) = {
            let mut sums = estimate.sums.lock();
            let is_short = sums.measured.total > estimate.capacity / 2;
            let has_grown = sums.since.total > estimate.capacity / 64 || sums.since.by_owner.len() > 10_000;
            (std::mem::take(&mut sums.has_written), is_short, has_grown)
        };
        if has_written {
            while self.number(DELETE_EXPIRED, &[(&DELETED_AT_ONCE, Type::INT8)]).await? == DELETED_AT_ONCE {}
        }
        let is_due = self.measure_from.is_none_or(|from| (has_written || is_short) && from <= Instant::now());
        if !has_grown && !is_due {
            return Ok(());
        }
        let started = Instant::now();
        let covered = estimate.sums.lock().since.clone();
        let measured = self.measure(estimate.capacity).await;
        // It can read all of the deployment's rows, so it may take only a small part of the time.
        self.measure_from = Some(Instant::now() + started.elapsed() * 50);
        let mut sums = estimate.sums.lock();
        // If it has failed, what was written still counts, but no change waits for the next attempt.
        for (owner, bytes) in covered.by_owner {
            sums.since.add(owner, -bytes);
            sums.measured.add(owner, bytes);
        }
        sums.measured = measured?;
        Ok(())
    }

    async fn number(&mut self, sql: &str, values: &[(&(dyn ToSql + Sync), Type)]) -> Result<i64, QueryError> {
        let rows = self.session.query(sql, values).await?;
        Ok(rows.first().map(|row| row.try_get(0)).transpose()?.unwrap_or(0))
    }

    async fn measure(&mut self, capacity: Bytes) -> Result<Usage, QueryError> {
        // This checks the table's format, so that start-up tells of a wrong one.
        rows::read(&mut self.session, Vec::new()).await?;
        let mut measured = Usage { total: self.number(TABLE_SIZE, &[]).await?, ..Usage::default() };
        // While half is free, an owner is within its share even if all the rest is its own.
        if measured.total > capacity / 2 {
            // `;` is the character after `:`.
            let [from, to] = [':', ';'].map(|end| format!("{}{end}", self.namespace).into_bytes());
            let values =
                [(&from as _, Type::BYTEA), (&to as _, Type::BYTEA), (&size("", 0) as _, Type::INT8)];
            measured.total = 0;
            for row in self.session.query(MEASURE, &values).await? {
                measured.by_owner.insert(Account(row.try_get(0)?), row.try_get(1)?);
                measured.total = row.try_get(2)?;
            }
        }
        Ok(measured)
    }
}
