//! The runtime, tested from outside. One binary, as linking is slow.

mod access;
mod arguments;
mod calls;
mod catalog;
mod commands;
mod config;
mod config_commands;
mod connect;
mod contracts;
mod forms;
mod http_transport;
mod keys;
mod lifetime;
mod oauth;
mod observing;
mod probes;
mod process;
mod properties;
mod results;
mod schemas;
mod stdio_transport;
mod support;
mod tasks;
mod types;
mod writes;
