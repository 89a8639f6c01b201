//! Reads and writes the rows of a batch, with one statement each.
//!
//! Keys and values are bytes, so that neither a NUL in a key nor the database's encoding can fail a whole batch.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::time::{Duration, SystemTime};

use tokio_postgres::types::Type;

use super::session::{PgSession, QueryError};
use crate::store::account::Account;
use crate::store::change::{Entry, Millis, millis};

/// The key of the row that has the table's format version. Every other key has a colon.
const FORMAT: &str = "format";
const VERSION: &str = "1";

const READ: &str = "SELECT key, value, expires, owner, revision, now(), pg_is_in_recovery() FROM mcp_store WHERE key = ANY($1)";

/// The rows come sorted by key, so two such statements take their locks in the same order.
const WRITE: &str = "INSERT INTO mcp_store AS held (key, value, expires, owner, revision)
    SELECT * FROM unnest($1, $2, $3, $4, $5) WHERE (SELECT set_config('synchronous_commit', $6, true)) IS NOT NULL
    ON CONFLICT (key) DO UPDATE
    SET value = excluded.value, expires = excluded.expires, owner = excluded.owner, revision = excluded.revision
    WHERE held.revision + 1 = excluded.revision RETURNING key";

/// It holds whatever `synchronous_commit` the server has.
#[derive(Clone, Copy)]
pub(super) enum Durability {
    Full,
    Relaxed,
}

#[derive(Default)]
pub(super) struct Held {
    pub entries: HashMap<String, Entry>,
    revisions: HashMap<String, i64>,
    /// By the database's clock, on which all replicas agree.
    pub now: Millis,
}

pub(super) async fn read(session: &mut PgSession, mut keys: Vec<&[u8]>) -> Result<Held, QueryError> {
    keys.push(FORMAT.as_bytes());
    let time = |time: SystemTime| millis(time.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default());
    let mut held = Held::default();
    for row in session.query(READ, &[(&keys, Type::BYTEA_ARRAY)]).await? {
        if row.try_get(6)? {
            return Err(session
                .abandon(QueryError::Broken("this Postgres is a standby; name the primary".to_owned())));
        }
        let key = String::from_utf8_lossy(row.try_get(0)?).into_owned();
        let value = String::from_utf8_lossy(row.try_get(1)?).into();
        held.revisions.insert(key.clone(), row.try_get(4)?);
        held.entries
            .insert(key, Entry { value, expires: time(row.try_get(2)?), owner: Account(row.try_get(3)?) });
        held.now = time(row.try_get(5)?);
    }
    match held.entries.remove(FORMAT) {
        Some(format) if *format.value == *VERSION => Ok(held),
        Some(format) => Err(QueryError::Refused(format!(
            "the table `mcp_store` has format version {:?}, and this program knows only {VERSION}; \
             run the newer release that wrote it",
            format.value
        ))),
        None => Err(QueryError::Refused(
            "the table `mcp_store` has lost its row `format`, and perhaps its claims; to start anew, drop it and restart"
                .to_owned(),
        )),
    }
}

/// Gives the keys whose rows were still as they were read, and are now written.
pub(super) async fn write(
    session: &mut PgSession,
    entries: &BTreeMap<String, Entry>,
    held: &Held,
    durability: Durability,
) -> Result<HashSet<Vec<u8>>, QueryError> {
    // A new row starts at a random revision, so it never passes for the successor of a row that has come meanwhile.
    let first =
        (getrandom::u64().map_err(|error| QueryError::Refused(error.to_string()))? >> 2).cast_signed();
    let revisions: Vec<i64> =
        entries.keys().map(|key| held.revisions.get(key).map_or(first, |read| read + 1)).collect();
    let keys: Vec<&[u8]> = entries.keys().map(String::as_bytes).collect();
    let values: Vec<&[u8]> = entries.values().map(|entry| entry.value.as_bytes()).collect();
    let expiries: Vec<_> =
        entries.values().map(|entry| SystemTime::UNIX_EPOCH + Duration::from_millis(entry.expires)).collect();
    let owners: Vec<i64> = entries.values().map(|entry| entry.owner.0).collect();
    let synchronous_commit = match durability {
        Durability::Full => "on",
        Durability::Relaxed => "off",
    };
    let written = session
        .query(
            WRITE,
            &[
                (&keys, Type::BYTEA_ARRAY),
                (&values, Type::BYTEA_ARRAY),
                (&expiries, Type::TIMESTAMPTZ_ARRAY),
                (&owners, Type::INT8_ARRAY),
                (&revisions, Type::INT8_ARRAY),
                (&synchronous_commit, Type::TEXT),
            ],
        )
        .await?;
    written.iter().map(|row| Ok(row.try_get(0)?)).collect()
}
