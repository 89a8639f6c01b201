//! Mistakes in a config, or in the code that it selects.

use std::fmt::{self, Display};
use std::path::PathBuf;

/// A line of the config file, counted from 1. `None` for what is not in the file.
pub(crate) type LineNumber = Option<usize>;

/// One mistake. Problems sort by their line.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Problem {
    pub line: LineNumber,
    pub what: String,
    pub fix: String,
}

/// Every mistake that was found, so that one run reports them all.
#[derive(Clone, Debug, Default)]
pub struct Problems {
    pub file: Option<PathBuf>,
    pub found: Vec<Problem>,
}

impl Problems {
    pub fn add(&mut self, line: LineNumber, what: impl Display, fix: impl Display) {
        self.found.push(Problem { line, what: what.to_string(), fix: fix.to_string() });
    }

    /// Puts the mistakes in the file's order, and drops repeats: one in `[defaults]` is found again
    /// for each deployment.
    pub fn sorted(mut self) -> Self {
        self.found.sort();
        self.found.dedup();
        self
    }

    pub fn into_result(self) -> Result<(), Self> {
        if self.found.is_empty() { Ok(()) } else { Err(self.sorted()) }
    }

    /// One line for a person: the place, the mistake and the fix.
    pub fn describe(&self, problem: &Problem) -> String {
        let location = match (&self.file, problem.line) {
            (Some(file), Some(line)) => format!("{}:{line}: ", file.display()),
            _ => String::new(),
        };
        // The file's own text is quoted, and must not move the terminal's cursor.
        format!("{location}{}; {}", problem.what, problem.fix).replace(char::is_control, " ")
    }
}

impl Display for Problems {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let lines: Vec<String> = self.found.iter().map(|problem| self.describe(problem)).collect();
        f.write_str(&lines.join("\n"))
    }
}

/// The fix for a name that does not exist: the nearest one, or all of them if none is near.
pub(crate) fn nearest<'a>(written: &str, valid: impl IntoIterator<Item = &'a str>) -> String {
    let valid: Vec<&str> = valid.into_iter().collect();
    let written: String = written.to_lowercase().chars().take(80).collect();
    let likeness = |name: &str| strsim::jaro_winkler(&written, &name.to_lowercase());
    match valid.iter().max_by(|a, b| likeness(a).total_cmp(&likeness(b))) {
        Some(name) if likeness(name) >= 0.8 => format!("did you mean `{name}`?"),
        Some(_) => {
            format!("use one of {}", crate::text::listed(valid.iter().map(|name| format!("`{name}`"))))
        }
        None => "there is none to choose from".to_owned(),
    }
}
