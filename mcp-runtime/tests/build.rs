//! Makes the README and each page of the book a doc comment, so that their code is tested.

use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::{env, fs};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let root = PathBuf::from(env::var("CARGO_MANIFEST_DIR")?).join("../..");
    let (book, mut modules) = (root.join("book/src"), String::new());
    println!(
        "cargo::rerun-if-changed=build.rs\ncargo::rerun-if-changed={}",
        book.join("SUMMARY.md").display()
    );
    // Outside the repository, as in a package, there are no pages.
    let pages_in =
        |folder: &Path| fs::read_dir(folder).into_iter().flatten().flatten().map(|page| page.path());
    let guide = book.join("guide");
    for page in pages_in(&book)
        .chain(pages_in(&guide))
        .chain([root.join("README.md")])
        .filter(|page| page.is_file() && page.extension().is_some_and(|end| end == "md"))
    {
        let part = if page.starts_with(&guide) { "guide_" } else { "" };
        let name = page.file_stem().unwrap_or_default().to_string_lossy().to_lowercase().replace('-', "_");
        writeln!(
            modules,
            "#[doc = include_str!({:?})] mod {part}{name}_md {{}}",
            page.display().to_string()
        )?;
    }
    Ok(fs::write(PathBuf::from(env::var("OUT_DIR")?).join("book.rs"), modules)?)
}
