//! HTTP up to the point where a protocol takes over.
//!
//! A request passes these files, in order:
//!
//! | File | Does |
//! |---|---|
//! | `server.rs`, `metrics.rs` | Accept connections, and serve the metrics' address. When embedded, the host accepts them. |
//! | `endpoint.rs` | Leads the request through the rest, and hands it to its [`Protocol`] as [`AuthenticatedRequest`] |
//! | `guard.rs` | Checks the address, `Host` and `Origin`, and answers preflights |
//! | `challenge.rs` | Serves the OAuth metadata, and answers credentials that `auth/` refuses |
//! | `body.rs` | Reads the body, within its size, its time and the budget for memory |
//! | `unread.rs`, `socket.rs`, `unsent.rs` | See to it that a refused client reads its refusal, and that one which does not read is cut off |
//!
//! `origin.rs`, `url.rs` and `form.rs` read parts of a request for the protocols. Nothing else here looks into a body,
//! and an endpoint keeps none before its sender has been identified.

pub(super) mod body;
pub(super) mod challenge;
mod endpoint;
pub(super) mod form;
pub(super) mod guard;
#[cfg(feature = "cli")]
mod metrics;
pub(super) mod origin;
mod rejection;
#[cfg(feature = "cli")]
pub(crate) mod server;
#[cfg(feature = "cli")]
mod socket;
pub(super) mod unread;
#[cfg(feature = "cli")]
mod unsent;
pub(super) mod url;

pub(crate) use self::endpoint::{AuthenticatedRequest, Endpoint, Protocol};
pub(crate) use self::guard::Cors;
pub(crate) use self::rejection::{Rejection, too_large};
