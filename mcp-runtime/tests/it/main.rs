//! The runtime, tested from outside. One binary, as linking is slow.

mod arguments;
mod calls;
mod commands;
mod config;
mod forms;
mod http_transport;
mod process;
mod properties;
mod results;
mod schemas;
mod stdio_transport;
mod support;
mod types;
