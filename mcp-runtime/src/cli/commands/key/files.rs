//! Finds the key files of the config's deployments, and the keys in them.

use std::collections::BTreeSet;
use std::path::PathBuf;

use crate::auth::key_file::{self, KeyEntry};
use crate::cli::error::CommandError;
use crate::cli::invocation::Invocation;
use crate::config::access::Auth;
use crate::config::deployment::DeploymentConfig;
use crate::config::problem::Problems;
use crate::running::Purpose;

/// A key, and the file that it is in.
pub(super) struct StoredKey {
    pub file: PathBuf,
    pub key: KeyEntry,
}

/// The keys of one deployment, or those in every key file.
pub(super) fn stored_keys(
    invocation: &Invocation,
    deployment: Option<&str>,
) -> Result<Vec<StoredKey>, CommandError> {
    let plan = invocation.plan();
    let mut files = BTreeSet::new();
    if let Some(name) = deployment {
        files.insert(key_file_of(&plan.take_one(name, Purpose::Reading)?.config)?);
    } else {
        for table in plan.take_all()?.iter().filter(|table| takes_keys(&table.config.access.auth)) {
            files.insert(key_file_of(&table.config)?);
        }
    }
    let mut stored = Vec::new();
    for file in files {
        for key in key_file::read(&file).map_err(CommandError::Failed)? {
            // Several deployments can share one file.
            if deployment.is_none_or(|name| key.deployment == name) {
                stored.push(StoredKey { file: file.clone(), key });
            }
        }
    }
    Ok(stored)
}

/// Fails if the deployment has no key file, or if its path may be waiting for a variable.
pub(super) fn key_file_of(config: &DeploymentConfig) -> Result<PathBuf, CommandError> {
    if let Some(file) = config.access.auth.keys() {
        return Ok(file.clone());
    }
    if config.access.auth.identifies() && !config.unset_for_http.is_empty() {
        return Err(Problems { file: None, found: config.unset_for_http.clone() }.into());
    }
    let name = &config.name;
    Err(CommandError::Usage(format!(
        "deployment `{name}` has no key file; add `auth.keys = \"keys.json\"` to it"
    )))
}

fn takes_keys(auth: &Auth) -> bool {
    match auth {
        // With neither, a variable is not set. A key file behind it must not pass for one with no keys.
        Auth::Bearer { keys, .. } => keys.is_some() || !auth.takes_tokens(),
        Auth::Absent | Auth::None | Auth::Host => false,
    }
}
