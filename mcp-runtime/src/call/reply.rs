//! What a call gives back, before a transport writes it.

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Reply {
    /// A JSON object, and its text block if that is not the same JSON.
    Data {
        json: String,
        text: Option<String>,
    },
    Content(Vec<Part>),
    /// The text that the agent reads.
    Error(String),
}

/// `Content`, with its bytes as text or in base64.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Part {
    Text(String),
    Image { base64: String, mime_type: String },
    Audio { base64: String, mime_type: String },
    TextFile { uri: String, text: String, mime_type: String },
    BinaryFile { uri: String, base64: String, mime_type: String },
    Link { uri: String, name: String },
}
