//! What a prompt returns.

use super::content::{Content, Media};

/// One turn of the conversation that a prompt starts.
///
/// ```
/// use mcp_runtime::{Content, Message};
///
/// let order = Content::file("crm://orders/7", r#"{"total":"12.50"}"#, "application/json");
/// let messages = [
///     Message::user(order.clone()),
///     Message::assistant("I have read the order."),
///     Message::user("Draft a reminder for it."),
/// ];
/// assert_eq!((messages[0].content(), messages[0].text()), (&order, None));
/// assert!(!messages[1].is_user());
/// assert_eq!(messages[2].text(), Some("Draft a reminder for it."));
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Message {
    pub(crate) speaker: Speaker,
    pub(crate) content: Content,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Speaker {
    User,
    Assistant,
}

impl Message {
    /// A text or a [`Content`], as if the person had sent it.
    pub fn user(content: impl Into<Content>) -> Self {
        Self { speaker: Speaker::User, content: content.into() }
    }

    /// A text or a [`Content`], as if the model had said it.
    pub fn assistant(content: impl Into<Content>) -> Self {
        Self { speaker: Speaker::Assistant, content: content.into() }
    }

    /// Whether it is the person's, and not the model's.
    pub fn is_user(&self) -> bool {
        self.speaker == Speaker::User
    }

    /// What it holds.
    pub fn content(&self) -> &Content {
        &self.content
    }

    /// What it says, unless it is an image, audio, a file or a link.
    pub fn text(&self) -> Option<&str> {
        if let Content(Media::Text(text)) = &self.content { Some(text) } else { None }
    }
}

impl Speaker {
    /// The protocol's word for it.
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::User => "user",
            Self::Assistant => "assistant",
        }
    }
}
