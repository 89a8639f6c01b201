//! Joins a deployment's config and the application's APIs into an immutable table of tools.

pub mod contract;
pub mod entry;
mod listing;
pub mod question;
pub mod registry;
mod select;
pub mod table;
