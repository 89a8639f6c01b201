//! The Model Context Protocol, over Streamable HTTP and over standard input and output.
//!
//! Both transports give a message's bytes to `message.rs`. It has `envelope.rs` read them, with the
//! readers of `lenient.rs`, and sorts the message by its method:
//!
//! - **The handshake, discovery, `ping` and subscriptions** are control requests, which `control.rs` answers
//!   with the types of rmcp, the official SDK. `subscription.rs` has the messages of an open subscription.
//! - **Every other request** is in `request.rs`, with its method and its parameters.
//!   `exchange.rs` runs one, and gives the messages that go out: progress, questions, and last what
//!   `answer.rs` gives. `result.rs`, `resources_and_prompts.rs`, `lists.rs`, `completion.rs`, `input.rs`, `progress.rs`
//!   and `tasks.rs` write their JSON, and `wire.rs` the JSON-RPC around it. `span.rs` describes the request to its span.
//!   `backchannel.rs` asks an older client, in the forms of `older_forms.rs` if it needs those.
//!
//! `http/` and `stdio/` only frame those messages, and find out what the client can do (`client.rs` and
//! `capabilities.rs`, from the handshake or from `meta.rs`).
//!
//! A call's arguments and its result must never pass through a `serde_json::Value` or through rmcp,
//! which would round long numbers and limit their depth. They stay text, and `envelope.rs` takes any
//! arguments out of a control request.

mod answer;
mod backchannel;
mod capabilities;
mod client;
mod completion;
mod control;
mod envelope;
mod exchange;
mod http;
mod input;
mod lenient;
mod lists;
mod message;
mod meta;
mod older_forms;
mod progress;
mod request;
mod resources_and_prompts;
mod result;
mod span;
pub(crate) mod stdio;
mod subscription;
mod tasks;
mod wire;

pub(crate) use self::http::McpOverHttp;
#[cfg(feature = "cli")]
pub(crate) use self::lists::NO_REACH;
#[cfg(feature = "cli")]
pub(crate) use self::resources_and_prompts::{prompt_result, read_result};
#[cfg(feature = "cli")]
pub(crate) use self::result::{APPLICATION_ERROR, call_result};
