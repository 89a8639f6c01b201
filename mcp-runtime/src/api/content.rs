//! Results that are not data.

/// Text, an image, audio, a file or a link, returned alone or in a `Vec`.
///
/// ```
/// # use mcp_runtime::{App, mcp_api, testing::Client};
/// # use serde_json::json;
/// use mcp_runtime::Content;
///
/// struct Shop;
///
/// #[mcp_api(include_in_mcp)]
/// impl Shop {
///     /// Shows the product of the week.
///     #[mcp_tool(read_only)]
///     fn featured() -> Vec<Content> {
/// #       let (photo, jingle) = (b"\x89PNG", b"RIFF");
///         vec![
///             Content::text("Green tea."),
///             Content::image(photo, "image/png"),
///             Content::audio(jingle, "audio/wav"),
///             Content::file("shop://prices", "tea,350", "text/csv"),
///             Content::link("shop://products/tea", "tea"),
///         ]
///     }
/// }
///
/// # #[tokio::main] async fn main() -> Result<(), mcp_runtime::BoxError> {
/// let client = Client::new(&App::new("shop", "1.0.0").api(Shop)).await?;
/// assert_eq!(client.content("featured", json!({})).await?, Shop::featured());
/// # Ok(()) }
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
