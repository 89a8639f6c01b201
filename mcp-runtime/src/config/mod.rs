//! The config file: its format, its defaults and its mistakes.
//!
//! [`load`] takes a file through these steps:
//!
//! 1. `tree.rs` parses the text into a tree whose values know their lines.
//! 2. `root.rs` finds the deployments' tables, and merges `[defaults]` into each.
//! 3. `deployment.rs` reads one table into a [`DeploymentConfig`]. The keys are declared by subject,
//!    in `selection.rs` with `arguments.rs`, `network.rs`, `access.rs` with `oauth.rs` and `sign_in.rs`, `limits.rs`, and
//!    `writes.rs` with `approvals.rs` and `store.rs`.
//!
//! Once it is known which deployments are served together, `neighbours.rs` checks that they can be.
//!
//! # Adding a key
//!
//! Declare it where its field is filled in, and describe it in `schema.json`:
//!
//! ```text
//! read_timeout: table
//!     .key("read_timeout")
//!     .needs_restart(Restart::WhenListening)
//!     .duration()
//!     .or(Duration::from_secs(30)),
//! ```
//!
//! That is all. `config show`, `connect` and a reload go by what `reader/` has recorded of the
//! declaration, and keep no list of keys. A test holds `schema.json` to the same keys and defaults.
//!
//! # What it must never do
//!
//! - Stop at a mistake. One run reports them all, each with its line and its fix.
//! - Repeat a refused value in a message, since it may be a secret.
//! - Look at the application's code. `deployment/` checks a config against that.

pub(crate) mod access;
pub(crate) mod approvals;
pub(crate) mod arguments;
pub(crate) mod deployment;
pub(crate) mod directory;
pub(crate) mod limits;
#[cfg(feature = "cli")]
pub(crate) mod neighbours;
pub(crate) mod network;
pub(crate) mod oauth;
pub(crate) mod problem;
pub(crate) mod reader;
mod root;
pub(crate) mod scope;
pub(crate) mod selection;
pub(crate) mod sign_in;
pub(crate) mod store;
mod tree;
pub(crate) mod variables;
pub(crate) mod writes;

use std::path::{Path, PathBuf};

use self::deployment::DeploymentConfig;
use self::problem::Problems;
use self::reader::{ReadingState, TableReader};

const MAX_FILE_MIB: u64 = 1;

/// What is served when there is no file.
const DEFAULT_CONFIG: &str = "[deployments.default]\napis = [\"*\"]";

/// Gives the deployments that could be read, in the file's order, then the mistakes, and then the
/// file's text if it has any.
pub(crate) fn load(file: Option<&Path>) -> (Vec<DeploymentConfig>, Problems, Option<String>) {
    let mut problems = Problems { file: file.map(Path::to_owned), found: Vec::new() };
    let text = match file {
        Some(file) => read_or_report(file, &mut problems),
        None => Some(DEFAULT_CONFIG.to_owned()),
    };
    let Some(tree) = text.as_ref().and_then(|text| tree::parse(text, &mut problems)) else {
        return (Vec::new(), problems, text);
    };
    let mut state = ReadingState::new(file.and_then(folder_of).unwrap_or_default(), problems);
    let deployments = TableReader::read(&tree, &mut state, root::deployments);
    (deployments, state.problems, text)
}

/// The text of a config file, within the limit on its size.
pub(crate) fn read(path: &Path) -> std::io::Result<String> {
    crate::text_file::read_text(path, MAX_FILE_MIB)
}

fn read_or_report(file: &Path, problems: &mut Problems) -> Option<String> {
    match read(file) {
        Ok(text) => Some(text),
        Err(error) => {
            let what = format!("cannot read the config file {}: {error}", file.display());
            problems.add(None, what, "name a TOML file, saved as UTF-8");
            None
        }
    }
}

fn folder_of(file: &Path) -> Option<PathBuf> {
    let file = std::path::absolute(file).ok()?;
    file.parent().map(Path::to_owned)
}
