//! The connections in the store, and the lists by which a person and an operator find them.
//!
//! A connection's code and tokens all hold the same random *proof*. The store has only its hash, which is the
//! connection's id. So neither the store nor the secret, nor both, are enough to make a token.

use std::time::Duration;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::seal::{Time, now, until};
use crate::api::caller::Caller;
use crate::auth::key_file::hash;
use crate::store::{Account, Put, Store, Unavailable, encode, naming};

/// A person's next connection ends their oldest.
const MAX_OF_A_PERSON: usize = 50;
/// A person's connections are all in one of these lists.
const LISTS: &str = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_";
const MAX_IN_A_LIST: usize = 4000;
const ID_LENGTH: usize = 32;

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Connection {
    pub(super) holder: PersonRef,
    pub subject: String,
    /// What people know the person as, such as an email address, when they consented.
    pub name: String,
    pub tenant: Option<String>,
    pub client: ClientInfo,
    /// What the person has granted. A token has those of them that the person still has.
    pub scopes: Vec<String>,
    pub(super) challenge: String,
    pub(super) redirect: String,
    pub created: Time,
    pub expires: Time,
    pub(super) state: ConnectionState,
}

/// Where to look up whether a person still has standing.
#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum PersonRef {
    /// With the hash of the person's key.
    Key(String),
    /// With the name of the person's record, and its id.
    Person(String, String),
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct ClientInfo {
    /// The hash of its id.
    pub(super) id: String,
    /// As it gives it itself.
    pub name: Option<String>,
    /// The host that gets its code. `None` for a program on the person's computer.
    pub host: Option<String>,
    /// The host of its metadata document, if it has one.
    pub published_at: Option<String>,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum ConnectionState {
    Granted,
    Active {
        /// It is random, so that of two exchanges at once only one finds its own record.
        exchange: String,
        /// The number of the present refresh token.
        generation: usize,
        /// When each of the tokens before that was replaced, the latest last.
        replaced: Vec<Time>,
    },
}

impl Connection {
    pub(super) fn id(proof: &str) -> String {
        // An id that began with a hyphen would pass for an option on the command line.
        let mut id = hash(proof).replace('-', "_");
        id.truncate(ID_LENGTH);
        id
    }

    fn person(&self) -> Caller {
        Caller::from_parts(self.subject.clone(), self.tenant.clone(), Vec::new(), serde_json::Map::new())
    }
}

impl ClientInfo {
    /// For the audit log and for lists. The part that can be trusted comes first.
    pub(crate) fn label(&self) -> String {
        let host = self.host.as_deref().unwrap_or("local");
        self.name.as_ref().map_or_else(|| host.to_owned(), |name| format!("{host} ({name})"))
    }
}

#[derive(Clone, Serialize, Deserialize)]
struct IndexEntry {
    id: String,
    person: String,
    expires: Time,
}

pub(crate) struct Connections(Store);

impl Connections {
    pub(crate) fn new(store: Store) -> Self {
        Self(store)
    }

    pub(super) async fn grant(
        &self,
        id: &str,
        connection: &Connection,
        ttl: Duration,
    ) -> Result<(), Unavailable> {
        // Codes have an account of their own, so that many of them crowd out no connection.
        let owner = Account::new(&connection.person(), "codes");
        self.0.set(Put { key: &key(id), value: &encode(connection), ttl, owner }).await
    }

    /// With the stored text. `None` if it has ended.
    pub(super) async fn read(&self, id: &str) -> Result<Option<(Connection, String)>, Unavailable> {
        let stored = self.0.read::<Option<Connection>>(&key(id)).await?;
        Ok(stored.and_then(|(connection, text)| Some((connection.filter(|own| own.expires > now())?, text))))
    }

    /// False if the record no longer has the text `over`.
    pub(super) async fn write(
        &self,
        id: &str,
        connection: &Connection,
        over: &str,
    ) -> Result<bool, Unavailable> {
        let owner = Account::new(&connection.person(), "connections");
        let put = Put { key: &key(id), value: &encode(connection), ttl: until(connection.expires), owner };
        self.0.write_over(Some(over), put).await
    }

    /// It writes over whatever is there, so a refresh that is under way cannot bring the connection back.
    pub(crate) async fn end(&self, id: &str, connection: &Connection) -> Result<(), Unavailable> {
        self.mark_ended(id, &connection.person()).await?;
        // An entry only says where to look, so one that stays does no harm.
        self.edit_list(&connection.person(), |list| list.retain(|listed| listed.id != id)).await.ok();
        Ok(())
    }

    async fn mark_ended(&self, id: &str, person: &Caller) -> Result<(), Unavailable> {
        let owner = Account::new(person, "connections");
        self.0.set(Put { key: &key(id), value: &encode(&()), ttl: Duration::from_mins(1), owner }).await
    }

    /// This comes before the connection is active, so that none works which cannot be found.
    pub(super) async fn add_to_list(&self, id: &str, connection: &Connection) -> Result<(), Unavailable> {
        let person = connection.person();
        let new = IndexEntry { id: id.to_owned(), person: person_hash(&person), expires: connection.expires };
        let own = self
            .list(&new.person)
            .await?
            .0
            .into_iter()
            .filter(|listed| listed.person == new.person && listed.id != id);
        let surplus: Vec<_> = own.rev().skip(MAX_OF_A_PERSON - 1).map(|listed| listed.id).collect();
        for oldest in &surplus {
            self.mark_ended(oldest, &person).await?;
        }
        self.edit_list(&person, |list| {
            list.retain(|listed| listed.id != id && !surplus.contains(&listed.id));
            list.push(new.clone());
        })
        .await
    }

    /// The active connections with their ids, oldest first.
    pub(crate) async fn of(&self, person: &Caller) -> Result<Vec<(String, Connection)>, Unavailable> {
        let hash = person_hash(person);
        self.read_each(self.list(&hash).await?.0.into_iter().filter(|listed| listed.person == hash).collect())
            .await
    }

    #[cfg(feature = "cli")]
    pub(crate) async fn all(&self) -> Result<Vec<(String, Connection)>, Unavailable> {
        let mut all = Vec::new();
        for start in LISTS.chars() {
            all.extend(self.read_each(self.list(&start.to_string()).await?.0).await?);
        }
        all.sort_by_key(|(_, connection)| connection.created);
        Ok(all)
    }

    async fn read_each(&self, list: Vec<IndexEntry>) -> Result<Vec<(String, Connection)>, Unavailable> {
        let mut found = Vec::new();
        for IndexEntry { id, .. } in list {
            let active = self
                .read(&id)
                .await?
                .filter(|(connection, _)| matches!(connection.state, ConnectionState::Active { .. }));
            found.extend(active.map(|(connection, _)| (id, connection)));
        }
        Ok(found)
    }

    async fn list(&self, person_hash: &str) -> Result<(Vec<IndexEntry>, Option<String>), Unavailable> {
        let (list, text) = self.0.read::<Vec<IndexEntry>>(&list_key(person_hash)).await?.unzip();
        Ok((list.into_iter().flatten().filter(|listed| listed.expires > now()).collect(), text))
    }

    async fn edit_list(
        &self,
        person: &Caller,
        edit: impl Fn(&mut Vec<IndexEntry>),
    ) -> Result<(), Unavailable> {
        let owner = Account::new(&Caller::new(""), "lists of connections");
        let edit = |list: &mut Vec<IndexEntry>| {
            list.retain(|entry| entry.expires > now());
            edit(list);
            if list.len() > MAX_IN_A_LIST {
                tracing::error!("the deployment has as many connections as it can list");
                return Err(Unavailable::Full);
            }
            let last = list.iter().map(|entry| entry.expires).max().unwrap_or(0);
            Ok(Timestamp::from_millisecond(last).unwrap_or(Timestamp::MAX))
        };
        self.0.edit(&list_key(&person_hash(person)), owner, edit).await
    }
}

fn key(id: &str) -> String {
    format!("connection:{id}")
}

fn person_hash(person: &Caller) -> String {
    naming::owned_by(person, &"connections")
}

fn list_key(person_hash: &str) -> String {
    format!("connected:{}", person_hash.chars().find(|first| LISTS.contains(*first)).unwrap_or_default())
}
