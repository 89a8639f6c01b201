//! One table of the config: the start of each key's declaration, and the tables nested in it.

use std::fmt::Display;

use serde_json::json;

use super::key::KeyReader;
use super::records::{DeclaredKey, KeyRules};
use super::state::ReadingState;
use crate::config::problem::{LineNumber, nearest};
use crate::config::tree::{TomlNode, TomlTable};

/// A table that is being read.
pub(crate) struct TableReader<'a> {
    pub state: &'a mut ReadingState,
    members: &'a [(String, TomlNode)],
    /// Where the table is, and the rules that its keys inherit.
    parent: DeclaredKey,
    /// The keys that were asked for, which makes them the valid ones.
    asked: Vec<&'a str>,
}

impl<'a> TableReader<'a> {
    /// Reads the file's top level, or a deployment's table, with `read`. Then it refuses the keys
    /// that `read` did not ask for.
    pub(crate) fn read<T>(
        table: &'a TomlTable,
        state: &'a mut ReadingState,
        read: impl FnOnce(&mut Self) -> T,
    ) -> T {
        let parent = DeclaredKey { path: Vec::new(), rules: KeyRules::default() };
        Self::read_at(parent, table, state, read)
    }

    fn read_at<T>(
        parent: DeclaredKey,
        members: &'a [(String, TomlNode)],
        state: &'a mut ReadingState,
        read: impl FnOnce(&mut Self) -> T,
    ) -> T {
        let mut table = Self { state, members, parent, asked: Vec::new() };
        let value = read(&mut table);
        for (name, node) in members {
            if !table.asked.contains(&name.as_str()) {
                let fix = nearest(name, table.asked.iter().copied());
                table.report(node.line, format_args!("unknown key `{name}`"), fix);
            }
        }
        value
    }

    /// Starts the declaration of a key.
    pub(crate) fn key(&mut self, name: &'a str) -> KeyReader<'_> {
        KeyReader { node: self.get(name), key: self.parent.member(name), state: self.state }
    }

    /// What the file has for a key, as it stands.
    pub(crate) fn get(&mut self, name: &'a str) -> Option<&'a TomlNode> {
        if !self.asked.contains(&name) {
            self.asked.push(name);
        }
        self.members.iter().find(|(own, _)| own == name).map(|(_, node)| node)
    }

    pub(crate) fn has(&mut self, name: &'a str) -> bool {
        self.get(name).is_some()
    }

    pub(crate) fn line(&mut self, name: &'a str) -> LineNumber {
        self.get(name)?.line
    }

    /// A nested table as it stands. Nothing is recorded, so this is for the file's top level.
    pub(crate) fn raw_table(&mut self, name: &'a str) -> Option<&'a TomlTable> {
        let node = self.get(name)?;
        self.state.expect_table(name, node)
    }

    /// Every member of a table whose keys are names that the user chooses. None is refused as unknown.
    pub(crate) fn all_members(&mut self) -> &'a [(String, TomlNode)] {
        self.asked.extend(self.members.iter().map(|(name, _)| name.as_str()));
        self.members
    }

    /// Reports a mistake that the form of a single value does not catch.
    pub(crate) fn report(&mut self, line: LineNumber, what: impl Display, fix: impl Display) {
        self.state.problems.add(line, what, fix);
    }
}

/// The forms that are tables with declared keys.
impl KeyReader<'_> {
    /// A table that may be absent. If `read` gives `None`, it counts as absent too.
    pub(crate) fn table<T>(self, read: impl FnOnce(&mut TableReader<'_>) -> Option<T>) -> Option<T> {
        let Self { state, key, node } = self;
        let members = state.expect_table(key.name(), node?)?;
        state.notes.keys.add(key.clone(), json!({}));
        let value = TableReader::read_at(key.clone(), members, state, read);
        if value.is_none() {
            state.notes.keys.remove_table(&key);
        }
        value
    }

    /// A table that is read as an empty one when it is absent, so that its keys get their defaults.
    pub(crate) fn table_or_empty<T>(self, read: impl FnOnce(&mut TableReader<'_>) -> T) -> T {
        let Self { state, key, node } = self;
        let members = node.and_then(|node| state.expect_table(key.name(), node));
        state.notes.keys.add(key.clone(), json!({}));
        TableReader::read_at(key, members.map_or(&[], Vec::as_slice), state, read)
    }
}

#[cfg(test)]
mod tests {
    use std::path::PathBuf;
    use std::time::Duration;

    use super::*;
    use crate::config::problem::Problems;
    use crate::config::reader::{KeyRecords, Restart};
    use crate::config::tree;

    fn records(text: &str) -> KeyRecords {
        let mut state = ReadingState::new(PathBuf::new(), Problems::default());
        let tree = tree::parse(text, &mut state.problems).unwrap();
        TableReader::read(&tree, &mut state, |table| {
            table.key("label").text().optional();
            table.key("port").needs_restart(Restart::WhenListening).text().or("80".to_owned());
            table.key("queue").needs_restart(Restart::Always).table(|queue| {
                queue.key("ttl").duration().or(Duration::from_hours(1));
                queue.key("token").hidden().text().optional()
            });
        });
        assert_eq!(state.problems.found, []);
        state.notes.keys
    }

    #[test]
    fn a_declaration_says_how_its_key_is_shown() {
        assert_eq!(records("").shown(&[]), json!({ "port": "80" }));
        assert_eq!(
            records("label = 'a'\nqueue.token = 'b'").shown(&[]),
            json!({ "label": "a", "port": "80", "queue": { "ttl": "1h", "token": "<hidden>" } })
        );
    }

    #[test]
    fn a_declaration_says_which_changes_need_a_restart() {
        let changes =
            |old, new, is_listening| records(old).changes_needing_restart(&records(new), is_listening);
        assert!(changes("", "label = 'a'\nport = '80'", true).is_empty());
        assert!(changes("", "port = '81'", false).is_empty());
        assert_eq!(changes("", "port = '81'", true), ["port"]);
        assert_eq!(
            changes("queue.token = 'a'", "queue = { token = 'b', ttl = '60m' }", false),
            ["queue.token"]
        );
        assert_eq!(changes("", "queue.token = 'a'", false), ["queue", "queue.token", "queue.ttl"]);
    }
}
