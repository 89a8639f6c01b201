//! What is valid, but makes agents fail or leaves a deployment open.
//!
//! `methods.rs`, `reach.rs` and `selectors.rs` have the lints, and `check` prints what they find.
//!
//! A lint reports at one of two levels. A warning is for what is almost surely a mistake, and fails
//! `check --strict`. A note is for what may be intended, and never does. To add a lint, call
//! [`Findings::warn`] or [`Findings::note`], and list its name in the book.

mod methods;
mod reach;
mod selectors;

use std::collections::BTreeSet;
use std::path::Path;

use serde::Serialize;

use super::hidden_errors;
use super::table::Table;
use crate::config::problem::Problem;

/// One thing that a lint found.
#[derive(PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub(crate) struct Finding {
    /// The lint's name, as the book lists it.
    lint: &'static str,
    pub message: String,
}

/// What the lints found, by level. These are sets, so a method that several deployments serve is
/// reported once.
#[derive(Default)]
pub(crate) struct Findings {
    pub warnings: BTreeSet<Finding>,
    pub notes: BTreeSet<Finding>,
}

impl Findings {
    fn warn(&mut self, lint: &'static str, message: String) {
        self.warnings.insert(Finding { lint, message });
    }

    fn note(&mut self, lint: &'static str, message: String) {
        self.notes.insert(Finding { lint, message });
    }
}

/// Runs every lint. `file` is the config's path, for the findings that name a line of it.
pub(crate) fn all(tables: &[Table], file: Option<&Path>) -> Findings {
    let mut findings = Findings::default();
    for warning in hidden_errors::warnings(tables) {
        findings.warn("hidden_errors", warning);
    }
    for table in tables {
        reach::deployment(table, &mut findings);
        reach::public_url(table, &mut findings);
        reach::allowed_scopes(table, &mut findings);
        reach::approvals(table, &mut findings);
        reach::questions(table, &mut findings);
        reach::scopes_by_kind(table, &mut findings);
        for Problem { what, fix, .. } in &table.unmatched_hidden {
            findings.note("unused_hide", format!("{what}; {fix}"));
        }
        for operation in table.operations() {
            methods::hidden_arguments(operation, &table.config.name, &mut findings);
            methods::descriptions(operation, &mut findings);
            methods::result_in_data(operation, &mut findings);
            operation.with_helpers().for_each(|method| methods::shadowed_variants(method, &mut findings));
        }
        table.tools.iter().for_each(|tool| methods::output_schema(tool, &mut findings));
        table
            .tools
            .iter()
            .filter(|tool| table.is_listed(tool))
            .for_each(|tool| methods::lengths(tool, &mut findings));
    }
    selectors::unused(tables, file, &mut findings);
    findings
}
