//! Waits until asynchronous standbys have a commit, as a failover would otherwise lose it.
//!
//! Where the server has synchronous standbys, it does that waiting itself.

use std::time::Duration;

use tokio::time::Instant;

use super::session::{PgSession, QueryError};
use crate::store::replication::{OBSERVE_EVERY, Replication, WAIT};

/// A sender with a database is a logical one, and a receiver that replays nothing is an archive. Neither is ever
/// promoted. Without `pg_read_all_stats`, a user sees that there are senders, with their names
/// but not their states or positions. The tools that make backups are then known by those names.
const POSITIONS: &str = "SELECT (pg_current_wal_flush_lsn() - '0/0')::int8, ARRAY(
        SELECT (flush_lsn - '0/0')::int8 FROM pg_stat_replication AS sender JOIN pg_stat_activity USING (pid)
        WHERE datid IS NULL AND (sender.state = 'streaming' AND replay_lsn IS NOT NULL
            OR sender.state IS NULL AND sender.application_name !~ '^(pg_basebackup|pg_receivewal|barman_)')
        AND current_setting('synchronous_standby_names') = ''
    ), pg_has_role('pg_read_all_stats', 'usage')";

const UNWATCHED: &str = "Postgres has asynchronous standbys that this user cannot watch, so after a failover a write could \
    run twice; grant the user `pg_read_all_stats`, or set `store.wait_for_replicas = false` if none is ever promoted";

#[derive(Default)]
pub(super) struct Standbys {
    replication: Replication,
    observed: Option<Instant>,
}

impl Standbys {
    /// As [`observe`](Self::observe), but it lets a database without standbys sleep.
    pub(super) async fn watch(&mut self, session: &mut PgSession) {
        if self.observed.is_none() || self.replication.expected() > 0 {
            self.observe(session).await.ok();
        }
    }

    /// Learns of the standbys, unless it has just done so.
    pub(super) async fn observe(&mut self, session: &mut PgSession) -> Result<(), QueryError> {
        if !session.is_connected() || self.observed.is_none_or(|observed| observed.elapsed() >= OBSERVE_EVERY)
        {
            let (primary, standbys) = self.positions(session).await?;
            self.replication.observe(primary, &standbys);
            self.observed = Some(Instant::now());
        }
        Ok(())
    }

    /// Returns once the standbys have all that is committed by now.
    pub(super) async fn wait(&mut self, session: &mut PgSession) -> Result<(), QueryError> {
        if self.replication.expected() == 0 {
            return Ok(());
        }
        let started = Instant::now();
        let (committed, mut standbys) = self.positions(session).await?;
        loop {
            let confirmed = standbys.iter().filter(|position| **position >= committed).count();
            if confirmed >= self.replication.expected() || started.elapsed() >= WAIT {
                return self.replication.accept(confirmed).map_err(QueryError::Refused);
            }
            tokio::time::sleep((started.elapsed() / 4).max(Duration::from_millis(1))).await;
            standbys = self.positions(session).await?.1;
        }
    }

    async fn positions(&mut self, session: &mut PgSession) -> Result<(u64, Vec<u64>), QueryError> {
        let rows = session.query(POSITIONS, &[]).await?;
        let row = rows
            .first()
            .ok_or_else(|| QueryError::Refused("Postgres has not told of its standbys".to_owned()))?;
        let standbys: Vec<Option<i64>> = row.try_get(1)?;
        if !standbys.is_empty() && !row.try_get::<_, bool>(2)? {
            return Err(QueryError::Refused(UNWATCHED.to_owned()));
        }
        Ok((
            row.try_get::<_, i64>(0)?.unsigned_abs(),
            standbys.into_iter().flatten().map(i64::unsigned_abs).collect(),
        ))
    }
}
