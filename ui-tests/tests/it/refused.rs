//! Each file in `tests/refused` must fail to compile, with the text of its `.stderr` file.

use std::collections::BTreeMap;
use std::fs;

/// The cases whose number of errors is not one.
const EXCEPTIONS: &[(&str, usize)] = &[
    ("several_mistakes", 5),
    // One for `blocks!` and one for the function that takes its value.
    ("unknown_block", 2),
];

#[test]
fn each_mistake_gets_one_error() {
    let cases = trybuild::TestCases::new();
    cases.compile_fail("tests/refused/*/*.rs");
    // The cases run when they are dropped.
    drop(cases);

    // Without this, overwriting the `.stderr` files would accept a cascade.
    let mut counts = BTreeMap::new();
    let groups = fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/refused")).unwrap();
    for file in groups.flat_map(|group| fs::read_dir(group.unwrap().path()).unwrap()) {
        let path = file.unwrap().path();
        if path.extension().is_some_and(|extension| extension == "stderr") {
            let text = fs::read_to_string(&path).unwrap();
            let count =
                text.lines().filter(|line| line.starts_with("error") || line.starts_with("warning")).count();
            if count != 1 {
                counts.insert(path.file_stem().unwrap().to_string_lossy().into_owned(), count);
            }
        }
    }
    let found: Vec<_> = counts.iter().map(|(case, count)| (case.as_str(), *count)).collect();
    assert_eq!(found, EXCEPTIONS);
}
