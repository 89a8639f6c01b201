//! Tests an application's tools, resources and prompts in process, through the pipeline that serves them.
//!
//! ```
//! use mcp_runtime::testing::Client;
//! use mcp_runtime::{App, mcp_api};
//! use serde_json::json;
//!
//! struct Maths;
//!
//! #[mcp_api(include_in_mcp)]
//! impl Maths {
//!     #[mcp_tool(read_only)]
//!     fn double(n: u8) -> u16 {
//!         u16::from(n) * 2
//!     }
//! }
//!
//! # #[tokio::main] async fn main() -> Result<(), mcp_runtime::BoxError> {
//! let client = Client::new(&App::new("maths", "1.0.0").api(Maths)).await?;
//! assert_eq!(client.call::<u16>("double", json!({ "n": 21 })).await?, 42);
//! let refused = client.call::<u16>("double", json!({ "n": -1 })).await.unwrap_err();
//! assert_eq!(refused.code(), Some("invalid_arguments"));
//! # Ok(()) }
//! ```
//!
//! A [`Client`] starts one deployment from the application and its config. Each call is checked, run
//! and answered as one from an agent is, and its reply is read back as the type that the test asks for.
//! [`assert_contract`] starts nothing, and compares only what the deployments would list.
//!
//! A test client never opens a port, writes an audit log or opens a store, so tests can use the
//! config that is served in production.

mod client;
mod contract;
mod error;
mod reply;
mod resources_and_prompts;

pub use self::client::Client;
pub use self::contract::assert_contract;
pub use self::error::CallError;
