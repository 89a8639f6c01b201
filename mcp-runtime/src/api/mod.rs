//! What annotated code touches: the types that a method takes and returns, and what the macros write.
//!
//! | When | Files | Hold |
//! |---|---|---|
//! | At compile time | `generated/` | The description of each block and tool |
//! | At start-up | `settings.rs` | What the builder of an API object knows of its deployment |
//! | Before a method | `context.rs`, `intercept.rs`, `inject.rs` | The call, and the hooks that are given it |
//! | As parameters | `ask.rs`, `caller.rs`, `cancellation.rs`, `page.rs`, `cursor_page.rs`, `progress.rs`, `writes.rs` | What can be injected |
//! | As an argument | `base64.rs` | A file |
//! | As results | `content.rs`, `page.rs`, `cursor_page.rs`, `message.rs`, `resource.rs`, `error.rs`, `ask_error.rs` | What a method can return besides its own types |
//!
//! The pipeline makes a [`Call`](context::Call) once the arguments are valid. Interceptors read it,
//! and each injected parameter is made from it. The method itself sees only its parameters.
//!
//! Nothing here may need the `server` feature, so that a crate which only annotates compiles no
//! server. No injected type may lack a plain constructor, since methods are also called directly.

pub(crate) mod ask;
pub(crate) mod ask_error;
pub(crate) mod base64;
pub(crate) mod caller;
pub(crate) mod cancellation;
pub(crate) mod content;
pub(crate) mod context;
pub(crate) mod cursor_page;
pub(crate) mod error;
pub(crate) mod generated;
pub(crate) mod inject;
pub(crate) mod intercept;
pub(crate) mod message;
pub(crate) mod page;
pub(crate) mod progress;
pub(crate) mod resource;
pub(crate) mod settings;
pub(crate) mod writes;

/// A future of any type, which can move between threads.
pub(crate) type BoxFuture<'a, T> = std::pin::Pin<Box<dyn Future<Output = T> + Send + 'a>>;

/// Any error, as `?` makes it.
///
/// ```
/// fn port(text: &str) -> Result<u16, mcp_runtime::BoxError> {
///     Ok(text.parse()?)
/// }
///
/// assert!(port("http").is_err());
/// ```
pub type BoxError = Box<dyn std::error::Error + Send + Sync>;
