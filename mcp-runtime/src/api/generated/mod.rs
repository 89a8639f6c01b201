//! What the macros' output is made of.
//!
//! The macros write no logic. For each `#[mcp_api]` block they write constants of the types in this
//! folder, and for each tool a small closure that calls the method. Generated code reaches all of
//! it through `mcp_runtime::__private`, which is not a public API and can change in any release.
//!
//! | File | Holds |
//! |---|---|
//! | `block.rs` | A block's description, and the traits by which `App::api` finds it for a value |
//! | `tool.rs` | A tool's description, and the closure that calls its method |
//! | `role.rs` | What makes such a description a resource's or a prompt's, or one of their helpers' |
//! | `handles.rs` | What makes it a web handler's |
//! | `param.rs`, `codec.rs` | A parameter's description, with its schema and its decoder |
//! | `watch.rs` | A deserializer that notes what a type asks of its input |
//! | `injected.rs` | What an injected parameter asks for, and how it is lent |
//! | `schema_source.rs`, `from_utoipa.rs` | Whether a schema comes from schemars or from utoipa |
//! | `erased.rs` | The API object and the parameters' values, without their types |
//! | `output_schema.rs`, `output.rs`, `finite.rs` | How a returned value becomes JSON text or content |
//! | `resources_and_prompts.rs` | What prompts and helpers may return |
//! | `classify.rs` | Whether a method returns a `Result`, and how its error becomes a `ToolError` |
//! | `variants.rs` | What `#[derive(McpError)]` records about an error type's variants |
//!
//! # How data passes through
//!
//! At start-up the runtime reads the descriptions, and builds the schemas and the table of tools
//! from them. For a call, it decodes or injects each parameter into a box without a type, and hands
//! the boxes to the tool's closure as [`tool::Values`]. The closure takes them out with their types,
//! calls the method, and gives back a [`output::Finished`]: the value as JSON text or content, or a
//! `ToolError`. So the user's types appear only here, and the rest of the runtime is not generic.
//!
//! # What it must never do
//!
//! - Need the `server` feature. A crate that only annotates its methods compiles no server.
//! - Judge a type by how the user spelled it. An alias must behave as the type that it names, so
//!   such questions go to the compiler, in the way that `classify.rs` explains.
//! - Move work into generated code that a function here could do. What is generated for one tool
//!   is compiled again for every tool, each time that the user's crate is built.
//!
//! Several traits here exist only so that a mistake gets a compile error in our words, through
//! `#[diagnostic::on_unimplemented]`. The cases in `ui-tests/tests/refused` hold those texts.
#![allow(missing_docs, reason = "hidden, and called only by generated code")]

pub(crate) mod block;
pub(crate) mod classify;
pub(crate) mod codec;
pub(crate) mod erased;
mod finite;
#[cfg(feature = "utoipa")]
mod from_utoipa;
pub(crate) mod handles;
pub(crate) mod injected;
pub(crate) mod output;
pub(crate) mod output_schema;
pub(crate) mod param;
mod resources_and_prompts;
pub(crate) mod role;
pub(crate) mod schema_source;
pub(crate) mod tool;
pub(crate) mod variants;
pub(crate) mod watch;
