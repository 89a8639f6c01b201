//! Why the CRM refuses a request.

use mcp_runtime::McpError;

use crate::orders::Status;

/// Agents read every variant but `Database`, which has a source and so goes to the log alone.
#[derive(Debug, PartialEq, thiserror::Error, McpError)]
pub enum CrmError {
    /// The kind of record, and the id that none has.
    #[error("no {0} has id {1}")]
    NotFound(&'static str, u32),
    /// The client with this id has the name.
    #[error("client {0} already has this name")]
    #[mcp(status = 409)]
    NameTaken(u32),
    /// The data is no longer what the person has approved.
    #[error("the orders have changed since this was approved, and nothing was done")]
    #[mcp(status = 409)]
    Changed,
    /// The name is only white space.
    #[error("a client's name cannot be blank")]
    BlankName,
    /// The order with this id has left the status `open`.
    #[error("order {0} is {status}, and only an open order can change", status = .1.as_str())]
    #[mcp(status = 409)]
    NotOpen(u32, Status),
    /// An upload could not be decoded.
    #[error("`base64` is not standard base64 with padding and no line breaks")]
    #[mcp(code = "bad_file")]
    NotBase64,
    /// The caller cancelled a report, or its time ran out.
    #[error("the report was stopped before its end")]
    Stopped,
    /// `SQLite` failed.
    #[error("the database failed")]
    Database(#[from] rusqlite::Error),
}
