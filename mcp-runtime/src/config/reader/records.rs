//! What has been recorded about a deployment's keys: the rules of each, and the value that it ended with.

use serde_json::{Value, json};

use crate::config::variables::{NeededFor, Variable};

/// What `config show` prints in place of a secret.
pub(crate) const HIDDEN: &str = "<hidden>";
/// What it prints in place of a value that waits for a variable.
const NOT_SET: &str = "<not set>";

/// Whether a change of a key can be applied only by a restart.
#[derive(Clone, Copy)]
pub(crate) enum Restart {
    /// A reload applies it.
    Never,
    /// The key belongs to the listener that `serve` has opened. Other processes can reload it.
    WhenListening,
    Always,
}

/// What a declaration says about a key, besides the form of its value and its default.
#[derive(Clone, Copy)]
pub(super) struct KeyRules {
    pub restart: Restart,
    pub needed_for: NeededFor,
    /// Gives what `config show` prints for a value.
    pub show: fn(&Value) -> Value,
}

impl Default for KeyRules {
    fn default() -> Self {
        Self { restart: Restart::Never, needed_for: NeededFor::Running, show: Value::clone }
    }
}

/// One key, as it was declared.
#[derive(Clone)]
pub(super) struct DeclaredKey {
    /// The keys that lead to it from the deployment's table, with its own name last.
    pub path: Vec<String>,
    pub rules: KeyRules,
}

impl DeclaredKey {
    pub(super) fn name(&self) -> &str {
        self.path.last().map_or("", String::as_str)
    }

    /// A key in this one's table, which inherits its rules.
    pub(super) fn member(&self, name: &str) -> Self {
        let mut member = self.clone();
        member.path.push(name.to_owned());
        member
    }
}

/// Every key of one deployment, with its value as the file would write it.
///
/// The value is null if the key has none and no default. A nested table is recorded as an empty
/// object, and is followed by its keys. Secrets are here in the clear, so that changes are seen.
#[derive(Clone, Default)]
pub(crate) struct KeyRecords(Vec<(DeclaredKey, Value)>);

impl KeyRecords {
    pub(super) fn add(&mut self, key: DeclaredKey, value: Value) {
        self.0.push((key, value));
    }

    /// Forgets a nested table, with all of its keys.
    pub(super) fn remove_table(&mut self, table: &DeclaredKey) {
        self.0.retain(|(key, _)| !key.path.starts_with(&table.path));
    }

    /// Gives a recorded key a value that comes from elsewhere, such as the command line.
    pub(crate) fn replace(&mut self, path: &[&str], value: Value) {
        if let Some((_, recorded)) = self.0.iter_mut().find(|(key, _)| key.path == path) {
            *recorded = value;
        }
    }

    /// The keys that differ in `new` and that a reload cannot apply, each as a dotted name.
    pub(crate) fn changes_needing_restart(&self, new: &Self, is_listening: bool) -> Vec<String> {
        let mut changed = Vec::new();
        // The keys of a nested table may be on one side only.
        for (key, _) in self.0.iter().chain(&new.0) {
            let is_fixed = match key.rules.restart {
                Restart::Never => false,
                Restart::WhenListening => is_listening,
                Restart::Always => true,
            };
            if is_fixed && self.value(&key.path) != new.value(&key.path) {
                changed.push(key.path.join("."));
            }
        }
        changed.sort();
        changed.dedup();
        changed
    }

    fn value(&self, path: &[String]) -> &Value {
        self.0.iter().find(|(key, _)| key.path == path).map_or(&Value::Null, |(_, value)| value)
    }

    /// The deployment's table as `config show` prints it. A key that waits for one of `variables` is
    /// marked as not set, since its default would mislead.
    pub(crate) fn shown(&self, variables: &[Variable]) -> Value {
        let mut shown = json!({});
        for (key, value) in &self.0 {
            insert_at(&mut shown, &key.path, (key.rules.show)(value));
        }
        for variable in variables.iter().filter(|variable| variable.is_missing()) {
            insert_at(&mut shown, &variable.keys, NOT_SET.into());
        }
        drop_absent(&mut shown);
        // The order must not depend on whether a dependency turns on serde_json's `preserve_order`.
        shown.sort_all_objects();
        shown
    }
}

/// Replaces every text within a value. Numbers, flags and the names of keys stay.
pub(super) fn hide_texts(value: &Value) -> Value {
    match value {
        Value::String(_) => HIDDEN.into(),
        Value::Array(items) => items.iter().map(hide_texts).collect(),
        Value::Object(table) => table.iter().map(|(key, value)| (key, hide_texts(value))).collect(),
        Value::Null | Value::Bool(_) | Value::Number(_) => value.clone(),
    }
}

/// Puts `value` at `path`, and makes the tables that lead there.
fn insert_at(target: &mut Value, path: &[String], value: Value) {
    let Some((key, rest)) = path.split_first() else {
        *target = value;
        return;
    };
    if target.is_null() {
        *target = json!({});
    }
    match target.as_object_mut() {
        Some(table) => insert_at(table.entry(key).or_insert(Value::Null), rest, value),
        // A path can lead into a list of tables, which counts as one value.
        None => *target = value,
    }
}

/// Leaves out the keys that have no value, since TOML has no null.
fn drop_absent(shown: &mut Value) {
    if let Value::Object(table) = shown {
        table.retain(|_, value| !value.is_null());
        table.values_mut().for_each(drop_absent);
    }
}
