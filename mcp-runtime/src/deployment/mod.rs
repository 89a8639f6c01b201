//! Joins a deployment's config and the application's APIs into a table of operations.
//!
//! | File | Does |
//! |---|---|
//! | `registry.rs` | Holds the API objects that the application has registered |
//! | `select.rs` | Applies the config's selectors to them |
//! | `resolve.rs` | Makes an `operation.rs` of each selected method, with its `question.rs` and its `listing.rs` |
//! | `providers.rs`, `handler.rs` | Check a method's injected parameters, and make a web handler's of its extractors |
//! | `bindings.rs`, `presets.rs` | Gather and hold what the code and the config do to an operation's arguments |
//! | `withhold.rs` | Takes out the methods that leave open a name which is bound elsewhere |
//! | `resource.rs`, `uri.rs` | Check a resource against its method, and find its variables in a URI |
//! | `resources_and_prompts.rs` | Gives the schemas of a resource or a prompt, as they hold for a client |
//! | `hide.rs`, `instructions.rs` | Check the names in `hide`, and write the default instructions |
//! | `view.rs` | Checks that each view which a tool names is served |
//! | `clashes.rs` | Indexes the operations by name or URI, and reports two that have the same |
//! | `route.rs`, `routes.rs` | Give each tool its REST route, and find the routes of a path |
//! | `table.rs` | Holds the operations, and says which of them a caller may use |
//! | `search/` | Has the three tools that are listed in place of a large catalog |
//! | `step_up.rs` | Says which further scopes a token's holder is told to ask for |
//! | `lint/`, `hidden_errors.rs` | Find what is valid in a table, but makes agents fail or leaves it open |
//! | `contract/` | Writes down what agents can rely on in a table, and compares two such records |
//!
//! A table is made once for each version of the config, and never changes. Making it builds no API
//! object and stops at no mistake, so `check` can report them all without a database.
//!
//! What a caller may not use must look exactly like what does not exist. So every way to an operation
//! on a caller's behalf goes through one of `Table`'s methods that take the caller.

mod bindings;
mod clashes;
pub(crate) mod contract;
pub(crate) mod handler;
pub(crate) mod hidden_errors;
pub(crate) mod hide;
mod instructions;
#[cfg(feature = "cli")]
pub(crate) mod lint;
mod listing;
pub(crate) mod operation;
pub(crate) mod presets;
pub(crate) mod providers;
pub(crate) mod question;
pub(crate) mod registry;
mod resolve;
pub(crate) mod resource;
pub(crate) mod resources_and_prompts;
pub(crate) mod route;
pub(crate) mod routes;
pub(crate) mod search;
mod select;
pub(crate) mod step_up;
pub(crate) mod table;
mod uri;
mod view;
mod withhold;
