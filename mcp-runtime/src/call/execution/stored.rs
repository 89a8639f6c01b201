//! A reply as the store holds it.

use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::api::message::Speaker;
use crate::call::failure::{Class, Code, Failure, Ran};
use crate::call::output::{Items, Part, Reply};
use crate::text::cut;

/// The most characters of an error that are kept when the store has no room for all of it.
const MAX_BRIEF_MESSAGE: usize = 500;

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum StoredReply {
    Data {
        json: String,
        text: Option<String>,
    },
    Content(Vec<Part>),
    Messages(Vec<(Speaker, Part)>),
    Failed(Box<Failure>),
    /// How releases up to 0.2.0 have stored a failure. Beside it, 0.2.0 has a [`ReleasedFailure`].
    Error(String),
}

impl Serialize for Reply {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        let stored = match self.clone() {
            Self::Data { json, text } => StoredReply::Data { json, text },
            Self::Content(parts) => StoredReply::Content(parts),
            Self::Items(Items::Messages(messages)) => StoredReply::Messages(messages),
            Self::Items(_) => {
                StoredReply::Failed(Failure::hidden("a helper's reply is not stored", Ran::Yes).into())
            }
            Self::Failed(failure) => StoredReply::Failed(failure),
        };
        stored.serialize(out)
    }
}

impl<'a> Deserialize<'a> for Reply {
    fn deserialize<D: Deserializer<'a>>(stored: D) -> Result<Self, D::Error> {
        Ok(match StoredReply::deserialize(stored)? {
            StoredReply::Data { json, text } => Self::Data { json, text },
            StoredReply::Content(parts) => Self::Content(parts),
            StoredReply::Messages(messages) => Self::Items(Items::Messages(messages)),
            StoredReply::Failed(failure) => Self::Failed(failure),
            StoredReply::Error(text) => from_text(text).into(),
        })
    }
}

/// The member in which release 0.2.0 has stored the whole of a failure.
pub(super) type ReleasedFailure = Option<Box<Failure>>;

/// The failure of a record that has only its text. Whatever is stored comes from a method that ran.
fn from_text(text: String) -> Failure {
    let is_stored_by_the_runtime = |code: &Code| {
        [Code::Internal, Code::ResultNotSent, Code::Timeout, Code::ResultTooLarge, Code::InvalidResult]
            .contains(code)
    };
    match text.split_once(": ") {
        Some((code, message)) if !code.contains(char::is_whitespace) => {
            let class = Code::named(code)
                .filter(is_stored_by_the_runtime)
                .map_or_else(|| Class::Application(Some(code.to_owned())), Class::Runtime);
            Failure::of_class(class, Ran::Yes, message.to_owned())
        }
        _ => Failure::of_class(Class::Application(None), Ran::Yes, text),
    }
}

/// A small reply that says how the call ended, for when the store has no room for the whole one.
pub(super) fn brief(reply: &Reply, is_read: bool) -> Reply {
    const NO_ROOM: &str = "the server's store has no room for it";
    let failure = match reply {
        Reply::Failed(failure) => {
            Failure { message: cut(&failure.message, MAX_BRIEF_MESSAGE), ..(**failure).clone() }
        }
        Reply::Data { .. } | Reply::Content(_) | Reply::Items(_) if is_read => Failure::new(
            Code::ResultTooLarge,
            Ran::Yes,
            format_args!("the result is lost, as {NO_ROOM}; call again later"),
        ),
        Reply::Data { .. } | Reply::Content(_) | Reply::Items(_) => Failure::result_not_sent(NO_ROOM),
    };
    failure.into()
}
