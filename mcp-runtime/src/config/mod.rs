//! The config file. Reading never stops at a mistake, so that one run reports them all.

pub mod access;
pub mod deployment;
pub mod file;
pub mod limits;
pub mod network;
pub mod problem;
pub mod reader;
pub mod selection;
mod tree;
pub mod variables;
pub mod writes;

use std::path::Path;

use self::deployment::DeploymentConfig;
use self::problem::Problems;
use self::reader::{Context, Reader};
use self::tree::{Item, Members};

const MAX_FILE_MIB: u64 = 1;

/// What is served when there is no file.
const DEFAULT: &str = "[deployments.default]\napis = [\"*\"]";

/// The deployments that could be read, in the file's order; the mistakes; and the file's text.
pub fn load(file: Option<&Path>) -> (Vec<DeploymentConfig>, Problems, Option<String>) {
    let mut problems = Problems { file: file.map(Path::to_owned), found: Vec::new() };
    let text = file.map_or_else(
        || Some(DEFAULT.to_owned()),
        |file| {
            let unreadable = |error| format!("cannot read the config file {}: {error}", file.display());
            read(file)
                .map_err(|error| problems.add(None, unreadable(error), "name a TOML file, saved as UTF-8"))
                .ok()
        },
    );
    let folder =
        file.and_then(|file| Some(std::path::absolute(file).ok()?.parent()?.to_owned())).unwrap_or_default();
    let root = text.as_ref().and_then(|text| tree::parse(text, &mut problems));
    let mut context = Context {
        folder: &folder,
        problems: &mut problems,
        unset: Vec::new(),
        keys: Vec::new(),
        variables: Vec::new(),
    };
    let deployments = root.map(|root| Reader::over(&root, &mut context, deployments));
    (deployments.unwrap_or_default(), problems, text)
}

pub fn read(path: &Path) -> std::io::Result<String> {
    file::read_text(path, MAX_FILE_MIB)
}

fn deployments(root: &mut Reader<'_, '_>) -> Vec<DeploymentConfig> {
    let defaults = defaults(root);
    let tables = root.members("deployments");
    if tables.map_or(!root.has("deployments"), Vec::is_empty) {
        root.context.problems.add(
            Some(1),
            "the file has no deployments",
            "add `[deployments.NAME]` with `apis = [\"...\"]`",
        );
    }
    let mut deployments = Vec::new();
    for (name, node) in tables.into_iter().flatten() {
        if !(1..=64).contains(&name.len())
            || !name.chars().all(|c| c.is_ascii_alphanumeric() || "_-".contains(c))
        {
            let fix = "use up to 64 ASCII letters, digits, `_` and `-`";
            root.context.problems.add(node.line, format_args!("`{name}` cannot name a deployment"), fix);
        }
        let Some(mut members) = root.members_of(&format!("deployments.{name}"), node).cloned() else {
            continue;
        };
        tree::inherit(&mut members, &defaults);
        deployments.push(Reader::over(&members, root.context, |table| {
            DeploymentConfig::read(table, name, node.line)
        }));
    }
    check_audiences(&deployments, root.context.problems);
    deployments
}

/// A token for one deployment must be useless at another.
fn check_audiences(deployments: &[DeploymentConfig], problems: &mut Problems) {
    let complete = deployments.iter().filter(|config| config.unset_for_http.is_empty());
    let mut taken = std::collections::HashMap::new();
    for (config, audience) in complete.filter_map(|config| Some((config, config.token_audience()?))) {
        if let Some(other) = taken.insert(audience, &config.name) {
            let what = format!("deployments `{other}` and `{}` would take each other's tokens", config.name);
            problems.add(config.line, what, "give each its own `public_url` or `auth.oauth.audience`");
        }
    }
}

fn defaults(root: &mut Reader<'_, '_>) -> Members {
    let mut defaults = root.members("defaults").cloned().unwrap_or_default();
    // Inherited, these would open a new deployment without a word in its own table.
    defaults.retain(|(key, node)| {
        let written = match (key.as_str(), &node.item) {
            ("apis" | "default_caller", _) => key,
            ("auth", Item::Scalar(value)) if value == "none" => "auth = \"none\"",
            _ => return true,
        };
        root.context.problems.add(
            node.line,
            format_args!("`{written}` cannot be a default"),
            "write it in each deployment",
        );
        false
    });
    // Read on their own too, or a mistake would hide while every deployment replaces the key.
    let mut alone = defaults.clone();
    alone.push(("apis".to_owned(), tree::Node { line: None, item: Item::Array(Vec::new()) }));
    Reader::over(&alone, root.context, |table| DeploymentConfig::read(table, "defaults", None));
    defaults
}
