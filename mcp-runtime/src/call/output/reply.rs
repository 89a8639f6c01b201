//! How a call has ended, before a transport writes it.

use serde::{Deserialize, Serialize};

use crate::api::message::Speaker;
use crate::api::resource::Resource;
use crate::call::failure::Failure;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Reply {
    Data {
        /// A JSON object.
        json: String,
        /// What a model reads, where that is not the same JSON.
        text: Option<String>,
    },
    /// A resource's are all files.
    Content(Vec<Part>),
    /// Never from a tool.
    Items(Items),
    /// Boxed, as it is far larger than the other variants, and replies are moved a lot.
    Failed(Box<Failure>),
}

/// What a prompt or a helper gives.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Items {
    Messages(Vec<(Speaker, Part)>),
    Resources(Vec<Resource>),
    Suggestions(Suggestions),
}

/// The first of the values that complete an argument.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Suggestions {
    pub values: Vec<String>,
    /// How many there were before the list was cut.
    pub total: usize,
}

impl Suggestions {
    /// The protocol allows no more in one answer.
    const MAX: usize = 100;

    pub(in crate::call) fn first_of(mut values: Vec<String>) -> Self {
        let total = values.len();
        values.truncate(Self::MAX);
        Self { values, total }
    }
}

impl From<Failure> for Reply {
    fn from(failure: Failure) -> Self {
        Self::Failed(Box::new(failure))
    }
}

/// A `Content`, with its bytes as text or in base64. The store holds it under these names.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Part {
    Text(String),
    Image { base64: String, mime_type: String },
    Audio { base64: String, mime_type: String },
    TextFile { uri: String, text: String, mime_type: String },
    BinaryFile { uri: String, base64: String, mime_type: String },
    Link { uri: String, name: String },
}
