//! What annotated code touches: descriptions of tools, injection, output and errors.
//!
//! Nothing here needs the `server` feature, so a crate that only annotates compiles no server.
#![cfg_attr(not(feature = "server"), allow(dead_code, reason = "the server reads what annotations write"))]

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
