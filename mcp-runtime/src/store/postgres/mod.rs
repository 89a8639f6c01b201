//! The store of replicas that share a Postgres database: one table, which `table.sql` has.
//!
//! A worker reads the rows of a batch, and then writes each changed row only if its revision is still the one
//! that it read. Requests that lose such a race go into the next batch. Each statement stands alone and has no
//! name, so no lock is held between two, and a pooler in transaction mode can send each to another server.
//!
//! `url.rs` and `tls.rs` say how to connect, `session.rs` is one connection, `rows.rs` has the statements,
//! `standbys.rs` waits for replication, and `maintenance.rs` deletes expired rows and measures what owners hold.

mod maintenance;
mod rows;
mod session;
mod standbys;
mod tls;
mod url;

use std::sync::Arc;

use tokio::time::timeout;

use self::maintenance::Estimate;
use self::rows::Durability;
use self::session::{PgSession, QueryError, Server};
use self::standbys::Standbys;
pub(super) use self::url::check;
use super::batch::{self, Batch, Queue, Workers};
use super::replication::OBSERVE_EVERY;
use crate::config::store::ServerConfig;

/// Does not wait for a connection, so that a server starts and serves reads while Postgres is down.
pub(super) fn workers(config: &ServerConfig, url: &str, namespace: &str) -> Result<Workers, String> {
    let server = Arc::new(Server::new(config, url)?);
    let estimate =
        maintenance::start(PgSession::new(server.clone()), namespace, config.max_size.cast_signed());
    let spawn = |durability, standbys| {
        let (requests, queue) = batch::queue();
        let worker = Worker {
            session: PgSession::new(server.clone()),
            estimate: estimate.clone(),
            durability,
            standbys,
        };
        tokio::spawn(worker.work(queue));
        requests
    };
    let reads = spawn(Durability::Relaxed, None);
    let changes = spawn(Durability::Full, config.waits_for_replicas.then(Standbys::default));
    Ok(Workers {
        counts: reads.clone(),
        reads,
        changes,
        secret: Arc::default(),
        is_known_free: Box::new(|_| false),
    })
}

struct Worker {
    session: PgSession,
    estimate: Arc<Estimate>,
    durability: Durability,
    standbys: Option<Standbys>,
}

impl Worker {
    async fn work(mut self, mut queue: Queue) {
        let mut batch = Batch::default();
        loop {
            let mut first = None;
            while batch.is_empty() && first.is_none() {
                // A standby that leaves while nothing is written then holds up no later change.
                if let Some(standbys) = &mut self.standbys {
                    standbys.watch(&mut self.session).await;
                }
                match timeout(OBSERVE_EVERY, queue.recv()).await {
                    Ok(None) => return,
                    received => first = received.ok().flatten(),
                }
            }
            batch.fill(first, &mut queue);
            if batch.is_empty() {
                continue;
            }
            // It takes a failed statement to find out that Postgres has restarted or moved.
            let was_connected = self.session.is_connected();
            match self.serve(&mut batch).await {
                Ok(()) | Err(QueryError::Conflict) => {}
                Err(QueryError::Broken(_)) if was_connected && !self.session.is_connected() => {}
                Err(QueryError::Broken(cause) | QueryError::Refused(cause)) => batch.fail(&cause),
            }
        }
    }

    /// Leaves the requests in the batch whose rows another replica has changed meanwhile.
    async fn serve(&mut self, batch: &mut Batch) -> Result<(), QueryError> {
        if let Some(standbys) = &mut self.standbys {
            standbys.observe(&mut self.session).await?;
        }
        if matches!(self.durability, Durability::Full) {
            self.estimate.refresh().await;
        }
        let held = rows::read(&mut self.session, batch.keys().map(str::as_bytes).collect()).await?;
        let writes =
            batch.decide(&held.entries, held.now, |capacity, owner| self.estimate.quota(capacity, owner));
        batch.answer_unchanged(&writes);
        if writes.entries.is_empty() {
            return Ok(());
        }
        let written = rows::write(&mut self.session, &writes.entries, &held, self.durability).await?;
        self.estimate.add(&writes.growth);
        if let Some(standbys) = &mut self.standbys {
            standbys.wait(&mut self.session).await?;
        }
        batch.answer_keys(|key| written.contains(key.as_bytes()));
        Ok(())
    }
}
