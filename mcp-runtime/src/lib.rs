//! Serves a team's business methods as MCP tools, resources and prompts, with a different subset in each deployment.
//!
//! ```no_run
//! use mcp_runtime::{App, mcp_api};
//!
//! struct Greeter;
//!
//! #[mcp_api(include_in_mcp = true)]
//! impl Greeter {
//!     /// Greets a person by name.
//!     #[mcp_tool(read_only)]
//!     fn greet(name: &str) -> String {
//!         format!("Hello, {name}!")
//!     }
//! }
//!
//! #[tokio::main]
//! async fn main() -> std::process::ExitCode {
//!     App::new("hello", "1.0.0").api(Greeter).run().await
//! }
//! ```
//!
//! The book in the repository describes the attributes, the config file and the commands.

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
#[cfg(any(feature = "cli", feature = "oauth", feature = "postgres", feature = "redis"))]
mod tls;
#[cfg(feature = "server")]
mod transport;

pub use mcp_derive::{McpError, mcp_api, mcp_prompt, mcp_resource, mcp_tool};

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
    pub use crate::api::generated::handles::{Handles, Place};
    pub use crate::api::generated::injected::{Access, Injected};
    pub use crate::api::generated::output::OutputType;
    pub use crate::api::generated::param::{Described, Param, validated};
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
        pub use crate::api::generated::handles::{Described as _, Forwarded as _, Undescribed as _};
        pub use crate::api::generated::injected::Incapable as _;
        pub use crate::api::generated::param::Serialisable as _;
        pub use crate::api::generated::schema_source::OtherSource as _;
        pub use crate::api::generated::shaped::{Shaped as _, Unshaped as _};
        pub use crate::api::generated::variants::IsNot as _;
    }
}
