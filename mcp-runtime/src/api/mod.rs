//! What annotated code touches: descriptions of tools, injection, output and errors.
//!
//! Nothing here needs the `server` feature, so a crate that only annotates compiles no server.

pub mod caller;
pub mod content;
pub mod context;
pub mod error;
pub mod generated;
pub mod inject;
pub mod intercept;
pub mod page;
pub mod progress;
pub mod settings;

pub type BoxFuture<'a, T> = std::pin::Pin<Box<dyn Future<Output = T> + Send + 'a>>;

/// Any error, as `?` makes it.
pub type BoxError = Box<dyn std::error::Error + Send + Sync>;
