//! Results that are not data.

/// Text, an image, audio, a file or a link, returned alone or in a `Vec`.
///
/// ```
/// use mcp_runtime::{Content, mcp_tool};
///
/// /// Exports the price list.
/// #[mcp_tool(read_only)]
/// fn export() -> Vec<Content> {
///     vec![Content::text("One product."), Content::file("shop://prices", "tea,350", "text/csv")]
/// }
/// # fn main() {}
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Content(pub(crate) Media);

/// The kinds of [`Content`]. They are not public, so that more can be added.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Media {
    Text(String),
    Image { bytes: Vec<u8>, mime_type: String },
    Audio { bytes: Vec<u8>, mime_type: String },
    File { uri: String, bytes: Vec<u8>, mime_type: String },
    Link { uri: String, name: String },
}

impl Content {
    /// Text for the model to read.
    pub fn text(text: impl Into<String>) -> Self {
        Self(Media::Text(text.into()))
    }

    /// An image, from the bytes of its file.
    pub fn image(bytes: impl Into<Vec<u8>>, mime_type: impl Into<String>) -> Self {
        Self(Media::Image { bytes: bytes.into(), mime_type: mime_type.into() })
    }

    /// Audio, from the bytes of its file.
    pub fn audio(bytes: impl Into<Vec<u8>>, mime_type: impl Into<String>) -> Self {
        Self(Media::Audio { bytes: bytes.into(), mime_type: mime_type.into() })
    }

    /// An embedded file. UTF-8 with a `text/*`, JSON or XML type goes as text, the rest as base64.
    pub fn file(uri: impl Into<String>, bytes: impl Into<Vec<u8>>, mime_type: impl Into<String>) -> Self {
        Self(Media::File { uri: uri.into(), bytes: bytes.into(), mime_type: mime_type.into() })
    }

    /// A link to something that the client can fetch itself.
    pub fn link(uri: impl Into<String>, name: impl Into<String>) -> Self {
        Self(Media::Link { uri: uri.into(), name: name.into() })
    }
}

impl From<String> for Content {
    fn from(text: String) -> Self {
        Self::text(text)
    }
}

impl From<&str> for Content {
    fn from(text: &str) -> Self {
        Self::text(text)
    }
}
