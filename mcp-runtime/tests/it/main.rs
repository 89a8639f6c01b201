//! The runtime, tested from outside. One binary, as linking is slow.

mod calls;
mod arguments;
mod properties;
mod results;
mod schemas;
mod types;
mod commands;
mod config;
mod forms;
mod http_transport;
mod process;
mod stdio_transport;
mod support;
