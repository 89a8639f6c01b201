//! One connection to Postgres, which is made when it is needed and replaced after any failure.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use tokio::time::timeout;
use tokio_postgres::error::SqlState;
use tokio_postgres::types::{ToSql, Type};
use tokio_postgres::{Client, Config, Row};
use tokio_postgres_rustls::MakeRustlsConnect;
use tokio_util::task::AbortOnDropHandle;

use super::url;
use crate::api::error::ToolError;
use crate::config::store::ServerConfig;

/// For connecting, and again for each statement.
const TIMEOUT: Duration = Duration::from_secs(3);

/// Replicas that start at once take turns by the lock. A user who may not create tables can use one that is there.
const CREATE: &str = concat!(
    "DO $$ BEGIN IF to_regclass('mcp_store') IS NULL THEN PERFORM pg_advisory_xact_lock(hashtext('mcp_store'));",
    include_str!("table.sql"),
    "END IF; EXCEPTION WHEN duplicate_table THEN NULL; END $$"
);

pub(super) enum QueryError {
    /// The statement met another replica's, had no effect, and can be tried again.
    Conflict,
    /// The connection is of no use, and a new one may be.
    Broken(String),
    /// To try again at once would not help.
    Refused(String),
}

impl From<tokio_postgres::Error> for QueryError {
    fn from(error: tokio_postgres::Error) -> Self {
        match error.code() {
            Some(&SqlState::T_R_SERIALIZATION_FAILURE | &SqlState::T_R_DEADLOCK_DETECTED) => Self::Conflict,
            // An error's detail can quote a row, so only its message is kept.
            _ => Self::Broken(match error.as_db_error() {
                Some(error) => format!("Postgres says: {}", error.message()),
                None => format!("Postgres: {}", ToolError::internal(error).message()),
            }),
        }
    }
}

/// What the sessions of one deployment share.
pub(super) struct Server {
    config: Config,
    tls: MakeRustlsConnect,
    /// From then on, a table that is missing has lost its claims, and is not made anew.
    has_seen_table: AtomicBool,
}

impl Server {
    pub(super) fn new(server: &ServerConfig, url: &str) -> Result<Self, String> {
        let (mut config, tls) = url::parse(url)?;
        if let Some(username) = &server.username {
            config.user(username);
        }
        if let Some(password) = &server.password {
            config.password(password);
        }
        Ok(Self {
            config,
            tls: MakeRustlsConnect::new(tls.client_config()?),
            has_seen_table: AtomicBool::new(false),
        })
    }

    async fn connect(&self) -> Result<PgConnection, QueryError> {
        let (client, connection) = self.config.connect(self.tls.clone()).await?;
        let connection = PgConnection { client, _task: AbortOnDropHandle::new(tokio::spawn(connection)) };
        if !self.has_seen_table.load(Ordering::Relaxed) {
            connection.client.batch_execute(CREATE).await?;
            self.has_seen_table.store(true, Ordering::Relaxed);
        }
        Ok(connection)
    }
}

struct PgConnection {
    client: Client,
    _task: AbortOnDropHandle<Result<(), tokio_postgres::Error>>,
}

pub(super) struct PgSession {
    server: Arc<Server>,
    connection: Option<PgConnection>,
    /// For each statement.
    pub timeout: Duration,
}

impl PgSession {
    pub(super) fn new(server: Arc<Server>) -> Self {
        Self { server, connection: None, timeout: TIMEOUT }
    }

    pub(super) fn is_connected(&self) -> bool {
        self.connection.is_some()
    }

    /// Gives the failure, and has the next statement connect anew.
    pub(super) fn abandon(&mut self, failure: QueryError) -> QueryError {
        self.connection = None;
        failure
    }

    pub(super) async fn query(
        &mut self,
        sql: &str,
        values: &[(&(dyn ToSql + Sync), Type)],
    ) -> Result<Vec<Row>, QueryError> {
        let silence =
            |limit: Duration| QueryError::Refused(format!("Postgres did not answer within {limit:?}"));
        let connection = match self.connection.take() {
            Some(connection) => connection,
            None => timeout(TIMEOUT, self.server.connect()).await.map_err(|_| silence(TIMEOUT))??,
        };
        let Ok(answer) = timeout(self.timeout, connection.client.query_typed(sql, values)).await else {
            // A statement that waits for a lock or a standby would keep its slot among the server's connections.
            let statement = connection.client.cancel_token();
            let tls = self.server.tls.clone();
            tokio::spawn(async move { timeout(TIMEOUT, statement.cancel_query(tls)).await });
            return Err(silence(self.timeout));
        };
        let answer = answer.map_err(QueryError::from);
        if matches!(answer, Ok(_) | Err(QueryError::Conflict)) {
            self.connection = Some(connection);
        }
        answer
    }
}
