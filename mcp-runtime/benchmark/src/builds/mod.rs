//! Build times, with cargo's default profile, in crates under `target/benchmark`.

mod sources;

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Context;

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

/// Builds an empty program from nothing: with rmcp and axum, and then with each set of features.
pub(crate) fn features(only: &[String]) -> anyhow::Result<()> {
    header(&["Features", "Crates", "CPU time, s", "Against rmcp and axum"]);
    let mut sets: Vec<&str> = only.iter().map(String::as_str).collect();
    if sets.is_empty() {
        sets.extend(FEATURES);
    }
    let ours = sets.into_iter().map(|set| (if set.is_empty() { "none" } else { set }, runtime(set)));
    let mut first = None;
    for (name, dependencies) in [("rmcp and axum", sources::RMCP_DEPENDENCIES.into())].into_iter().chain(ours)
    {
        let folder = create("cold", &dependencies)?;
        fs::write(folder.join("src/main.rs"), "fn main() {}")?;
        let tree = cargo(&folder, &["tree", "--edges", "normal,build", "--prefix", "none"])?;
        let crates: BTreeSet<_> = tree.lines().skip(1).map(|line| line.split(" (").next()).collect();
        cargo(&folder, &["clean"])?;
        let before = cpu_time_of_children()?;
        cargo(&folder, &["build"])?;
        let seconds = cpu_time_of_children()? - before;
        let ratio = seconds / *first.get_or_insert(seconds);
        row(&[name.to_owned(), crates.len().to_string(), format!("{seconds:.0}"), format!("{ratio:.2}x")]);
    }
    Ok(())
}

/// In seconds, of all that have ended. These are `cutime` and `cstime` in proc(5), in hundredths.
fn cpu_time_of_children() -> anyhow::Result<f64> {
    let stat = fs::read_to_string("/proc/self/stat")?;
    let (_, after_name) = stat.rsplit_once(") ").context("/proc/self/stat has no name")?;
    after_name.split(' ').skip(13).take(2).map(|ticks| Ok(ticks.parse::<f64>()? / 100.0)).sum()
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
