//! Build times, with cargo's default profile, in crates under `target/benchmark`.

mod sources;

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::process::output;
use crate::report::{header, median, row, time};

const ROOT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../..");
const FEATURES: [&str; 4] = ["", "server", "cli", "cli,oauth,redis,otel,rest,search,toon"];

/// Edits the body of one of 200 tools, again and again.
pub(crate) fn rebuild(rounds: u8) -> anyhow::Result<()> {
    let theirs = create("with-rmcp", sources::RMCP_DEPENDENCIES)?;
    let ours = create("ours", &format!("{}\n{}", runtime("cli"), sources::OUR_DEPENDENCIES))?;
    let crates = [(theirs, sources::with_rmcp as fn(u8) -> String), (ours, sources::ours)];
    header(&["After an edit to one of 200 tools", "rmcp, s", "Ours, s", "Against rmcp"]);
    for command in ["check", "build"] {
        let mut times = Vec::new();
        for edit in 0..=rounds {
            let mut pair = [0.0; 2];
            for ((folder, source), seconds) in crates.iter().zip(&mut pair) {
                fs::write(folder.join("src/main.rs"), source(edit))?;
                *seconds = time(|| cargo(folder, &[command]))?;
            }
            // The first build is not after an edit.
            times.extend((edit > 0).then_some(pair));
        }
        row(&[
            format!("`cargo {command}`"),
            format!("{:.2}", median(times.iter().map(|[theirs, _]| *theirs))),
            format!("{:.2}", median(times.iter().map(|[_, ours]| *ours))),
            format!("{:.2}x", median(times.iter().map(|[theirs, ours]| theirs / ours))),
        ]);
    }
    Ok(())
}

/// Builds an empty program from nothing, once for each set of dependencies.
pub(crate) fn features(only: &[String]) -> anyhow::Result<()> {
    header(&["Features", "Crates", "Cold build, s"]);
    let mut sets: Vec<(&str, String)> = only.iter().map(|set| (set.as_str(), runtime(set))).collect();
    if sets.is_empty() {
        sets.extend(FEATURES.map(|set| (if set.is_empty() { "none" } else { set }, runtime(set))));
        sets.push(("rmcp and axum", sources::RMCP_DEPENDENCIES.into()));
    }
    for (name, dependencies) in sets {
        let folder = create("cold", &dependencies)?;
        fs::write(folder.join("src/main.rs"), "fn main() {}")?;
        let tree = cargo(&folder, &["tree", "--edges", "normal,build", "--prefix", "none"])?;
        let crates: BTreeSet<_> = tree.lines().skip(1).map(|line| line.split(" (").next()).collect();
        cargo(&folder, &["clean"])?;
        let seconds = time(|| cargo(&folder, &["build"]))?;
        row(&[name.to_owned(), crates.len().to_string(), format!("{seconds:.0}")]);
    }
    Ok(())
}

fn runtime(features: &str) -> String {
    let features: Vec<&str> = features.split_terminator(',').collect();
    format!(
        "mcp-runtime = {{ path = '{ROOT}/mcp-runtime', default-features = false, features = {features:?} }}"
    )
}

fn create(name: &str, dependencies: &str) -> anyhow::Result<PathBuf> {
    let folder = Path::new(ROOT).join("target/benchmark").join(name);
    fs::create_dir_all(folder.join("src"))?;
    let package = format!("[package]\nname = \"{name}\"\nedition = \"2024\"\n[workspace]\n");
    // Cargo builds a path dependency incrementally, unlike rmcp or one from git, and that is slower to link.
    let profile = "[profile.dev.package.\"*\"]\nincremental = false\n";
    fs::write(folder.join("Cargo.toml"), format!("{package}{profile}[dependencies]\n{dependencies}\n"))?;
    fs::copy(Path::new(ROOT).join("Cargo.lock"), folder.join("Cargo.lock"))?;
    Ok(folder)
}

fn cargo(folder: &Path, args: &[&str]) -> anyhow::Result<String> {
    output(Command::new(env!("CARGO")).args(args).current_dir(folder).env("CARGO_TARGET_DIR", "target"))
}
