//! The server's side of the wire.
//!
//! | Folder | Takes | Gives |
//! |---|---|---|
//! | `http/` | A connection | A request that has passed the guards, with its caller and its body |
//! | `mcp/` | Such a request, or a line of standard input | The protocol's answer |
//! | `rest/` | Such a request | A tool's value, a problem, or the `OpenAPI` document |
//! | `approvals/` | An approver's request, which it takes through the guards of `http/` | A page, or JSON |
//! | `sign_in/` | A client's OAuth request, or a person's browser, likewise | Tokens, or a page |
//!
//! `page/` has what all pages share. `routes/` says which of them answers at which path. `http/` knows nothing of MCP, so `rest/` stands
//! beside `mcp/` behind the same guards.
//!
//! A transport translates and never decides: whatever is a rule about calls is in `call/`.

pub(crate) mod approvals;
pub(crate) mod http;
pub(crate) mod mcp;
pub(crate) mod page;
#[cfg(feature = "rest")]
pub(crate) mod rest;
pub(crate) mod routes;
#[cfg(feature = "oauth")]
mod sign_in;
