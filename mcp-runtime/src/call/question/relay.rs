//! Takes an older client's later message from the replica that receives it to the request that it is for.
//!
//! For an answer, the request stores an empty record, and watches it until the answer is there. The record's
//! name covers the caller and a random id, so no other caller can answer, and nobody can answer a question
//! before it is asked. Only the first answer counts.
//!
//! A cancel is a record that is named after the caller, the session and the request's id.

use std::time::Duration;

use http::HeaderValue;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{InputResponse, QUESTION_LIFETIME};
use crate::api::caller::Caller;
use crate::store::{Account, Put, Store, Unavailable, encode, naming};

const ID_PREFIX: &str = "question-";

/// How long a cancel waits for its request to see it.
const CANCEL_LIFETIME: Duration = Duration::from_secs(30);

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum QuestionRecord {
    Waiting,
    Answered(InputResponse),
    /// The client has answered with an error, or with something that is no answer to a form.
    Failed,
}

/// Cheap to clone.
#[derive(Clone)]
pub(crate) struct Relay {
    store: Store,
}

/// Waits for one answer. Once it is dropped, none is taken.
pub(crate) struct ExpectedAnswer {
    pub id: String,
    key: String,
    store: Store,
}

impl Relay {
    pub(in crate::call) fn new(store: Store) -> Self {
        Self { store }
    }

    /// Whether an id has the form of those that [`expect`](Self::expect) gives.
    pub(crate) fn is_question_id(id: &str) -> bool {
        id.starts_with(ID_PREFIX)
    }

    pub(crate) async fn expect(&self, caller: &Caller) -> Result<ExpectedAnswer, Unavailable> {
        let id = format!("{ID_PREFIX}{}", ulid::Ulid::generate());
        let key = key(caller, &id);
        self.store.set(put(caller, &key, &encode(&QuestionRecord::Waiting))).await?;
        Ok(ExpectedAnswer { id, key, store: self.store.clone() })
    }

    /// False if no request of this caller waits for an answer with this id.
    pub(crate) async fn deliver(
        &self,
        caller: &Caller,
        id: &str,
        answer: Option<InputResponse>,
    ) -> Result<bool, Unavailable> {
        let value = encode(&answer.map_or(QuestionRecord::Failed, QuestionRecord::Answered));
        self.store
            .write_over(Some(&encode(&QuestionRecord::Waiting)), put(caller, &key(caller, id), &value))
            .await
    }

    /// Leaves a cancel for the request with this id in this session.
    pub(crate) async fn cancel(
        &self,
        caller: &Caller,
        session: &HeaderValue,
        id: &Value,
    ) -> Result<(), Unavailable> {
        let owner = Account::new(caller, "cancellations");
        let put =
            Put { key: &cancel_key(caller, session, id), value: &encode(&()), ttl: CANCEL_LIFETIME, owner };
        self.store.write_over(None, put).await.map(drop)
    }

    pub(crate) async fn is_cancelled(
        &self,
        caller: &Caller,
        session: &HeaderValue,
        id: &Value,
    ) -> Result<bool, Unavailable> {
        Ok(self.store.get(&cancel_key(caller, session, id)).await?.is_some())
    }

    /// Removes a cancel that has done its work.
    pub(crate) async fn forget_cancel(&self, caller: &Caller, session: &HeaderValue, id: &Value) {
        self.store.remove(&cancel_key(caller, session, id), &encode(&())).await.ok();
    }

    /// Waits for such a cancel, also through an outage of the store.
    pub(crate) async fn cancelled(&self, caller: &Caller, session: &HeaderValue, id: &Value) {
        let key = cancel_key(caller, session, id);
        let mut watch = self.store.watch(&key);
        while !matches!(self.store.get(&key).await, Ok(Some(_))) {
            watch.changed().await;
        }
    }
}

impl ExpectedAnswer {
    /// `None` if no answer can come any more. It goes on looking through an outage of the store.
    pub(crate) async fn answer(&self) -> Option<InputResponse> {
        let mut watch = self.store.watch(&self.key);
        loop {
            if let Ok(found) = self.store.read(&self.key).await {
                let (record, text) = found?;
                if !matches!(record, QuestionRecord::Waiting) {
                    // A record that is left behind expires.
                    self.store.remove(&self.key, &text).await.ok();
                    return if let QuestionRecord::Answered(answer) = record { Some(answer) } else { None };
                }
            }
            watch.changed().await;
        }
    }
}

impl Drop for ExpectedAnswer {
    // It tries only once. The record expires anyway, and a shutdown would wait for further attempts.
    fn drop(&mut self) {
        let store = self.store.clone();
        let key = self.key.clone();
        let remove = move || async move { store.remove(&key, &encode(&QuestionRecord::Waiting)).await };
        self.store.keep_trying(Duration::ZERO, remove);
    }
}

fn key(caller: &Caller, id: &str) -> String {
    format!("question:{}", naming::owned_by(caller, &id))
}

fn cancel_key(caller: &Caller, session: &HeaderValue, id: &Value) -> String {
    format!("cancel:{}", naming::owned_by(caller, &(session.as_bytes(), id)))
}

fn put<'a>(caller: &Caller, key: &'a str, value: &'a str) -> Put<'a> {
    Put { key, value, ttl: QUESTION_LIFETIME, owner: Account::new(caller, "questions") }
}
