//! The programs that agents run in, and the files in which they keep their servers.
//!
//! `known.rs` has each client's [`ClientProfile`](profile::ClientProfile), which says how that client writes a server.
//! `write/` adds a server to such a file. The command `connect` and a deployment's own page join these with a deployment.
//!
//! Nothing here knows a deployment or prints, and no profile may have a place for a secret's value.

pub(crate) mod known;
pub(crate) mod profile;
#[cfg(feature = "cli")]
pub(crate) mod write;

use sha2::{Digest, Sha256};

/// The variable in which `doctor` finds a key or a token.
pub(crate) const TOKEN_VARIABLE: &str = "MCP_TOKEN";

/// The name `default` says nothing in a client's list of servers, so the application's takes its place.
pub(crate) fn server_name(application: &str, deployment: &str) -> String {
    if deployment == "default" { application } else { deployment }.to_owned()
}

/// A key works at one deployment, so each needs a variable of its own, such as `MCP_TOKEN_CRM_SALES`.
pub(crate) fn key_variable(application: &str, deployment: &str) -> String {
    let application = application.replace(|c: char| !c.is_ascii_alphanumeric(), "_");
    let name =
        format!("{TOKEN_VARIABLE}_{application}_{}", deployment.replace('-', "__")).to_ascii_uppercase();
    // A variable has no hyphen, and on Windows no case. Where that could make two names one, a hash keeps them apart.
    let is_plain = |word: &str| !word.is_empty() && !word.contains(|c: char| c.is_ascii_uppercase());
    if deployment.split(['-', '_']).all(is_plain) {
        return name;
    }
    let hash = Sha256::digest(deployment);
    format!("{name}_{:02X}{:02X}{:02X}", hash[0], hash[1], hash[2])
}
