//! A config file checked against the code, before anything is built.

use std::collections::BTreeSet;
use std::path::Path;

use serde_json::Value;

use super::application::Application;
use super::purpose::Purpose;
use crate::arguments::single::check_value;
use crate::config::access::Auth;
use crate::config::arguments::{ArgumentConfig, ValueSource};
use crate::config::problem::{Problems, nearest};
use crate::config::variables::Variable;
use crate::deployment::contract::Contract;
use crate::deployment::operation::Operation;
use crate::deployment::table::Table;

/// Every deployment of a file, and every mistake so far. No API object is built yet.
pub(crate) struct Plan {
    pub tables: Vec<Table>,
    pub problems: Problems,
    /// The file's text, if it could be read.
    pub text: Option<String>,
}

impl Plan {
    pub(crate) fn new(app: &Application, file: Option<&Path>) -> Self {
        let (configs, mut problems, text) = crate::config::load(file);
        app.registry.check(&mut problems);
        let tables: Vec<Table> =
            configs.into_iter().map(|config| Table::new(&app.registry, config, &mut problems)).collect();
        for operation in tables.iter().flat_map(Table::operations) {
            operation.with_helpers().for_each(|method| check_preset_values(method, &mut problems));
        }
        check_bindings_match(&tables, &mut problems);
        for writes in tables.iter().map(|table| &table.config.writes) {
            if let Err(cause) = crate::store::check(&writes.store) {
                let fix = "correct it, and give a password with special characters as `store.password`";
                problems.add(
                    writes.store_line,
                    format_args!("the URL in `store` is not valid: {cause}"),
                    fix,
                );
            }
        }
        Self { tables, problems, text }
    }

    /// For `check`, a withheld method is a mistake. Everything else goes on without that method.
    #[cfg(feature = "cli")]
    pub(crate) fn refusing_withheld(mut self) -> Self {
        self.problems.found.extend(self.tables.iter().flat_map(|table| table.withheld.clone()));
        self
    }

    pub(crate) fn names(&self) -> Vec<String> {
        self.tables.iter().map(|table| table.config.name.clone()).collect()
    }

    /// The named deployments, if the whole file is sound and they have what this purpose needs.
    pub(crate) fn take(mut self, names: &[String], purpose: Purpose) -> Result<Vec<Table>, Problems> {
        let known = self.names();
        let problems = &mut self.problems;
        for name in names.iter().filter(|name| !known.is_empty() && !known.contains(name)) {
            problems.add(
                None,
                format_args!("unknown deployment `{name}`"),
                nearest(name, known.iter().map(String::as_str)),
            );
        }
        for table @ Table { config, .. } in &self.tables {
            let taken = names.contains(&config.name);
            let (served, over_http) = match purpose {
                Purpose::Reading => (false, false),
                Purpose::Local | Purpose::Test => (taken, false),
                Purpose::Listening | Purpose::Embedded => (taken, taken && config.network.listen.is_some()),
            };
            // One with no address and no auth is loaded for stdio; its router refuses everything.
            let embedded =
                taken && purpose == Purpose::Embedded && (over_http || config.access.auth != Auth::Absent);
            // Only a host can serve `auth = "host"`, so whoever reads the file holds it to a host's rules.
            let is_for_host = embedded || config.access.auth.needs_host();
            config.check_exposure(is_for_host, problems);
            if is_for_host || config.network.is_public() {
                table.check_store(problems);
            }
            problems.found.extend(config.unset.iter().filter(|_| served).cloned());
            problems.found.extend(config.unset_for_http.iter().filter(|_| over_http || embedded).cloned());
        }
        self.problems.into_result()?;
        self.tables.retain(|table| names.contains(&table.config.name));
        Ok(self.tables)
    }

    /// Every deployment, to read its schemas.
    pub(crate) fn take_all(self) -> Result<Vec<Table>, Problems> {
        let names = self.names();
        self.take(&names, Purpose::Reading)
    }

    pub(crate) fn contract(mut self) -> Result<Contract, Problems> {
        let shapes_it = |variable: &&Variable| {
            variable.is_missing()
                && (variable.keys == ["ignore_arguments"] || variable.keys == ["default_caller", "scopes"])
        };
        for config in self.tables.iter().map(|table| &table.config) {
            for Variable { name, .. } in config.variables.iter().filter(shapes_it) {
                self.problems.add(
                    config.line,
                    format_args!("the contract depends on the variable `{name}`"),
                    "set it",
                );
            }
        }
        Ok(Contract::of(&self.take_all()?))
    }

    pub(crate) fn take_one(self, name: &str, purpose: Purpose) -> Result<Table, Problems> {
        self.take(&[name.to_owned()], purpose)?.pop().ok_or_else(Problems::default)
    }
}

/// Reports a deployment's own binding whose name no method has. One in `[defaults]` need match in only one deployment.
fn check_bindings_match(tables: &[Table], problems: &mut Problems) {
    for binding in tables.iter().flat_map(|table| &table.unmatched_bindings) {
        let is_same =
            |other: &ArgumentConfig| other.line == binding.line && other.argument == binding.argument;
        let matches_in = |table: &Table| {
            table.config.selection.arguments.iter().any(is_same)
                && !table.unmatched_bindings.iter().any(is_same)
        };
        if !tables.iter().any(matches_in) {
            let names: BTreeSet<&String> = tables
                .iter()
                .flat_map(Table::operations)
                .flat_map(|method| method.input.owners.keys())
                .collect();
            let fix = nearest(&binding.argument, names.into_iter().map(String::as_str));
            let what = format!("no method that is selected has an argument `{}` to bind", binding.argument);
            problems.add(binding.line, what, fix);
        }
    }
}

/// Reports the config's values and defaults that the arguments do not take.
fn check_preset_values(operation: &Operation, problems: &mut Problems) {
    for preset in operation.presets.iter() {
        let (ValueSource::Fixed(value) | ValueSource::Default(value)) = &preset.source else { continue };
        // A value that waits for a variable is checked when that is set.
        if has_null(value) {
            continue;
        }
        for error in check_value(&operation.input, &preset.own, &value.to_string()).err().unwrap_or_default()
        {
            let what =
                format!("`{}` does not take the value of `arguments.{}`", operation.selector(), preset.own);
            problems.add(preset.line, what, error);
        }
    }
}

/// TOML has no null, so one stands for a variable that is not set.
fn has_null(value: &Value) -> bool {
    match value {
        Value::Array(items) => items.iter().any(has_null),
        Value::Object(members) => members.values().any(has_null),
        other => other.is_null(),
    }
}
