//! What the `list` method of a resource returns.

/// One entry of the list of resources that a client shows.
///
/// It has the `mime_type` of its template, unless it is given another.
///
/// ```
/// let entry = mcp_runtime::Resource::new("crm://handbook/returns", "returns")
///     .with_title("Returns")
///     .with_description("When and how goods can be sent back.")
///     .with_mime_type("text/markdown");
/// assert_eq!((entry.uri(), entry.name()), ("crm://handbook/returns", "returns"));
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
#[must_use]
pub struct Resource {
    pub(crate) uri: String,
    pub(crate) name: String,
    pub(crate) title: Option<String>,
    pub(crate) description: Option<String>,
    pub(crate) mime_type: Option<String>,
    /// What the config has as the `meta` of a resource with a fixed URI.
    pub(crate) meta: Option<serde_json::Map<String, serde_json::Value>>,
}

impl Resource {
    /// The resource at `uri`, in which the value of each variable is percent-encoded.
    pub fn new(uri: impl Into<String>, name: impl Into<String>) -> Self {
        Self {
            uri: uri.into(),
            name: name.into(),
            title: None,
            description: None,
            mime_type: None,
            meta: None,
        }
    }

    /// With a name for people.
    pub fn with_title(self, title: impl Into<String>) -> Self {
        Self { title: Some(title.into()), ..self }
    }

    /// With a text that tells a model what it holds.
    pub fn with_description(self, description: impl Into<String>) -> Self {
        Self { description: Some(description.into()), ..self }
    }

    /// With the type of its content.
    pub fn with_mime_type(self, mime_type: impl Into<String>) -> Self {
        Self { mime_type: Some(mime_type.into()), ..self }
    }

    /// The URI by which it is read.
    pub fn uri(&self) -> &str {
        &self.uri
    }

    /// The name under which it is listed.
    pub fn name(&self) -> &str {
        &self.name
    }
}
