//! Serves a team's business methods as MCP tools, resources and prompts, with a different subset in each deployment.
//!
//! The code says what can be served, a config file says what each deployment serves and to whom, and this crate does the
//! rest: schemas, argument checks, sign-in, limits and the protocol.
//!
//! # Mark the methods
//!
//! Put [`mcp_api`] on an impl block, and [`mcp_tool`] on each method that agents may call. The signature becomes the
//! tool's JSON schema, and the doc comments its descriptions. A tool is taken to change things unless it is `read_only`.
//!
//! ```
//! use std::sync::Mutex;
//!
//! use mcp_runtime::{App, Caller, ToolError, mcp_api};
//!
//! #[derive(Default)]
//! struct Notes(Mutex<Vec<String>>);
//!
//! /// The team's shared notes.
//! #[mcp_api(include_in_mcp)]
//! impl Notes {
//!     /// Adds a note, and returns its number.
//!     #[mcp_tool]
//!     fn add(
//!         &self,
//!         /// What to remember.
//!         #[mcp(length(min = 1, max = 200))]
//!         text: &str,
//!         // The runtime fills this in, so an agent cannot choose it.
//!         #[mcp(inject)] caller: &Caller,
//!     ) -> usize {
//!         let mut notes = self.0.lock().unwrap();
//!         notes.push(format!("{}: {text}", caller.subject()));
//!         notes.len() - 1
//!     }
//!
//!     /// Returns the note with this number.
//!     #[mcp_tool(read_only)]
//!     fn get(&self, number: usize) -> Result<String, ToolError> {
//!         let note = self.0.lock().unwrap().get(number).cloned();
//!         note.ok_or_else(|| ToolError::new("not_found", "there is no such note"))
//!     }
//! }
//!
//! # #[tokio::main] async fn main() -> Result<(), mcp_runtime::BoxError> {
//! let app = App::new("notes", "1.0.0").api(Notes::default());
//!
//! // A test calls the tools as an agent would, without a port.
//! let client = mcp_runtime::testing::Client::new(&app).await?.with_caller(Caller::new("ada"));
//! let number: usize = client.call("add", serde_json::json!({ "text": "Buy tea" })).await?;
//! let note: String = client.call("get", serde_json::json!({ "number": number })).await?;
//! assert_eq!(note, "ada: Buy tea");
//! # Ok(()) }
//! ```
//!
//! # Serve them
//!
//! Return `app.run().await` from `main`. That gives the program its commands, such as `serve`, `check` and `call`. With
//! no config, it serves every included API at `http://127.0.0.1:8080/mcp`. To add MCP to an axum service of your own,
//! use `App::load` and merge the `Deployment`'s router instead.
//!
//! An `mcp.toml` makes several servers of the one program:
//!
//! ```toml
//! [deployments.readers]
//! apis = ["Notes"]
//! read_only = true
//!
//! [deployments.team]
//! listen = "127.0.0.1:8081"
//! apis = ["Notes"]
//! auth.keys = "keys.json"
//! ```
//!
//! # Go further
//!
//! | To | See |
//! |---|---|
//! | Show agents your own errors | [`McpError`], [`ToolError`] |
//! | Return long lists, or files | [`Page`], [`CursorPage`], [`Content`] |
//! | Know who calls, or inject your own types | [`Caller`], [`FromCall`] |
//! | Preview a write, or ask a person | [`DryRun`], [`Ask`] |
//! | Run code around every call | [`Interceptor`] |
//! | Serve documents and prompts | [`mcp_resource`], [`mcp_prompt`] |
//!
//! The book in the repository has a guide, and the reference of the attributes, the config and the commands.

// Without the command line, some of what the server knows has no reader.
#![cfg_attr(not(feature = "cli"), allow(dead_code))]

// The macros name this crate, and its own tests use them.
#[cfg(test)]
extern crate self as mcp_runtime;

mod api;
#[cfg(feature = "server")]
mod app;
#[cfg(feature = "server")]
mod arguments;
#[cfg(feature = "server")]
mod audit;
#[cfg(feature = "server")]
mod auth;
#[cfg(feature = "server")]
mod call;
#[cfg(feature = "cli")]
mod cli;
#[cfg(feature = "server")]
mod clients;
#[cfg(feature = "server")]
mod config;
#[cfg(feature = "server")]
mod cursor;
#[cfg(feature = "server")]
mod deadline;
#[cfg(feature = "server")]
mod deployment;
#[cfg(any(feature = "cli", feature = "oauth"))]
mod fetch;
#[cfg(feature = "server")]
mod json;
#[cfg(feature = "server")]
mod legible;
#[cfg(feature = "server")]
mod media_type;
#[cfg(feature = "server")]
mod metrics;
#[cfg(feature = "cli")]
mod probe;
#[cfg(feature = "server")]
mod running;
#[cfg(feature = "server")]
mod schema;
#[cfg(feature = "search")]
mod search;
#[cfg(feature = "server")]
mod service;
#[cfg(feature = "server")]
mod shares;
#[cfg(feature = "server")]
mod slow_io;
#[cfg(feature = "server")]
mod store;
#[cfg(feature = "server")]
pub mod testing;
#[cfg(feature = "server")]
mod text;
#[cfg(feature = "server")]
mod text_file;
#[cfg(any(feature = "cli", feature = "oauth", feature = "postgres", feature = "redis"))]
mod tls;
#[cfg(feature = "server")]
mod transport;
#[cfg(feature = "server")]
mod url;

/// Lets agents read the errors that are their own mistakes.
///
/// ```
/// #[derive(Debug, mcp_runtime::McpError)]
/// enum ClientError {
///     NotFound(u32),
/// }
///
/// impl std::fmt::Display for ClientError {
///     fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
///         let Self::NotFound(id) = self;
///         write!(f, "no client has id {id}")
///     }
/// }
///
/// impl std::error::Error for ClientError {}
///
/// let error = mcp_runtime::ToolError::from(ClientError::NotFound(7));
/// assert_eq!(error.to_string(), "not_found: no client has id 7");
/// ```
///
pub use mcp_derive::McpError;
/// Makes an API, which deployments can select.
///
/// ```
/// struct Clients(Vec<String>);
///
/// #[mcp_runtime::mcp_api(include_in_mcp, scopes = ["crm:read"])]
/// impl Clients {
///     /// Counts the clients.
///     #[mcp_tool(read_only)]
///     fn count(&self) -> usize {
///         self.0.len()
///     }
/// }
/// ```
///
pub use mcp_derive::mcp_api;
/// Makes a prompt.
///
/// ```
/// /// Drafts a reminder for a client.
/// #[mcp_runtime::mcp_prompt]
/// fn remind(client: &str) -> String {
///     format!("Draft a friendly payment reminder for {client:?}.")
/// }
/// # fn main() {}
/// ```
///
pub use mcp_derive::mcp_prompt;
/// Makes a resource.
///
/// ```
/// /// One article of the handbook.
/// #[mcp_runtime::mcp_resource(uri = "crm://handbook/{title}", mime_type = "text/markdown")]
/// fn article(title: &str) -> Option<&'static str> {
///     (title == "returns").then_some("Goods can be returned for 30 days.")
/// }
/// # fn main() {}
/// ```
///
pub use mcp_derive::mcp_resource;
/// Makes a tool.
///
/// ```
/// /// Works out the price with tax.
/// #[mcp_runtime::mcp_tool(read_only)]
/// fn gross(cents: u32, #[mcp(range(max = 100), default = 20)] percent: u8) -> u64 {
///     u64::from(cents) * (100 + u64::from(percent)) / 100
/// }
/// # fn main() { assert_eq!(gross(100, 20), 120); }
/// ```
///
pub use mcp_derive::mcp_tool;

pub use api::BoxError;
pub use api::ask::Ask;
pub use api::ask_error::AskError;
pub use api::base64::Base64;
pub use api::caller::Caller;
pub use api::cancellation::Cancellation;
pub use api::content::Content;
pub use api::context::{Call, CallKind};
pub use api::cursor_page::{CursorPage, CursorRequest};
pub use api::error::ToolError;
pub use api::generated::block::Api;
pub use api::inject::{Extension, FromCall};
pub use api::intercept::{Interceptor, Outcome};
pub use api::message::Message;
pub use api::page::{Page, PageRequest};
pub use api::progress::Progress;
pub use api::resource::Resource;
pub use api::settings::{DeploymentInfo, Settings};
pub use api::writes::{DryRun, IdempotencyKey};
#[cfg(feature = "server")]
pub use app::{App, embedded::Deployment, error::LoadError};
#[cfg(feature = "server")]
pub use running::ShutdownError;

/// The one path through which generated code names anything. It can change in any release.
#[doc(hidden)]
pub mod __private {
    pub use std::borrow::ToOwned;
    pub use std::boxed::Box;
    pub use std::string::ToString;
    pub use std::sync::Arc;
    pub use std::vec::Vec;

    pub use serde::Deserializer;

    pub use crate::api::caller::CallerPart;
    pub use crate::api::error::ToolError;
    pub use crate::api::generated::block::{Block, BlockInfo, Blocks, Hashed, hash, is_shared};
    pub use crate::api::generated::classify::{Probe, delegate, has_message};
    pub use crate::api::generated::codec::{ByType, Optional, Reader};
    pub use crate::api::generated::erased::{erase, unerase};
    pub use crate::api::generated::handles::{Handles, RequestPart};
    pub use crate::api::generated::injected::{Injected, PassMode};
    pub use crate::api::generated::output::OutputType;
    pub use crate::api::generated::param::{DefaultValue, Param, validated};
    pub use crate::api::generated::role::{Role, UriPart, UriTemplate};
    pub use crate::api::generated::schema_source::SchemaOf;
    pub use crate::api::generated::tool::{Method, Returns, Tool};
    pub use crate::api::generated::variants::{DerivedError, Field, Is, OwnVariant, Variant};

    /// The traits among whose methods rustc chooses. Generated code imports them all, without names.
    pub mod classes {
        pub use crate::api::generated::classify::{
            Classified as _, MapFits as _, MapMisfits as _, MapUnneeded as _, NoVariants as _,
            SplitResult as _, SplitValue as _, Unclassified as _,
        };
        pub use crate::api::generated::handles::{Forwarded as _, HandlerSchema as _, NoHandlerSchema as _};
        pub use crate::api::generated::injected::Incapable as _;
        pub use crate::api::generated::output_schema::{WithSchema as _, WithoutSchema as _};
        pub use crate::api::generated::param::Serialisable as _;
        pub use crate::api::generated::schema_source::OtherSource as _;
        pub use crate::api::generated::variants::IsNot as _;
    }
}
