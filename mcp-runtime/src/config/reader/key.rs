//! The middle of a key's declaration: its rules, and the form of its value.
//!
//! Wherever a method takes a `form`, that text completes the fix "write ..." of a mistake.

use std::path::PathBuf;
use std::time::Duration;

use bytesize::ByteSize;
use serde_json::Value;

use super::records::{DeclaredKey, Restart, hide_texts};
use super::state::ReadingState;
use super::value::{At, ConfigValue, KeyValue};
use crate::config::tree::{TomlItem, TomlNode, TomlTable};
use crate::config::variables::NeededFor;
use crate::schema::Map;

/// One key of a table, before its value is read.
#[must_use = "a key is read by naming the form of its value"]
pub(crate) struct KeyReader<'t> {
    pub(super) state: &'t mut ReadingState,
    pub(super) key: DeclaredKey,
    /// `None` if the table does not have the key.
    pub(super) node: Option<&'t TomlNode>,
}

/// The rules. A key that declares none can be reloaded, is shown as it is, and is needed for running.
impl KeyReader<'_> {
    /// Has a reload refuse a change of this key.
    pub(crate) fn needs_restart(mut self, restart: Restart) -> Self {
        self.key.rules.restart = restart;
        self
    }

    /// Says what uses the key, and so when its variables must be set.
    pub(crate) fn needed_for(mut self, needed_for: NeededFor) -> Self {
        self.key.rules.needed_for = needed_for;
        self
    }

    /// Keeps every text of the value out of `config show`.
    pub(crate) fn hidden(self) -> Self {
        self.shown_as(hide_texts)
    }

    /// Says what `config show` prints for a value of which only a part is secret.
    pub(crate) fn shown_as(mut self, show: fn(&Value) -> Value) -> Self {
        self.key.rules.show = show;
        self
    }
}

/// The forms in which no variable is filled in.
impl<'t> KeyReader<'t> {
    /// A number, a flag or a text that `parse` accepts.
    pub(crate) fn scalar<T: ConfigValue + 't>(
        mut self,
        form: &str,
        parse: impl FnOnce(&Value) -> Option<T>,
    ) -> KeyValue<'t, T> {
        let value = self.parse_scalar(form, parse);
        self.with_value(value, T::written)
    }

    pub(crate) fn flag(self) -> KeyValue<'t, bool> {
        self.scalar("`true` or `false`, without quotes", Value::as_bool)
    }

    pub(crate) fn text(self) -> KeyValue<'t, String> {
        self.scalar("text in quotes", |value| value.as_str().map(str::to_owned))
    }

    /// One of several words, each of which stands for a value.
    pub(crate) fn choice<T: Copy + PartialEq>(mut self, choices: &'t [(&str, T)]) -> KeyValue<'t, T> {
        let quoted: Vec<String> = choices.iter().map(|(word, _)| format!("\"{word}\"")).collect();
        let value = self.parse_scalar(&quoted.join(" or "), |written| {
            choices.iter().find(|(word, _)| written == word).map(|(_, choice)| *choice)
        });
        self.with_value(value, move |chosen| {
            choices.iter().find(|(_, choice)| choice == chosen).map(|(word, _)| *word).into()
        })
    }

    pub(crate) fn duration(self) -> KeyValue<'t, Duration> {
        self.scalar("a time with its unit, from \"1ms\" to \"365d\", such as \"30s\"", |value| {
            let range = Duration::from_millis(1)..=Duration::from_hours(365 * 24);
            humantime::parse_duration(value.as_str()?).ok().filter(|time| range.contains(time))
        })
    }

    /// A number of bytes.
    pub(crate) fn size(self) -> KeyValue<'t, usize> {
        self.scalar("a size with its unit, from \"1B\" to \"1GiB\", such as \"4MiB\"", parse_size)
            .written_as(|bytes| ByteSize(*bytes as u64).written())
    }

    fn parse_scalar<T>(&mut self, form: &str, parse: impl FnOnce(&Value) -> Option<T>) -> Option<T> {
        let node = self.node?;
        self.state.expect(self.key.name(), node, form, node.as_scalar().and_then(parse))
    }

    fn with_value<T>(self, value: Option<T>, write: impl FnOnce(&T) -> Value + 't) -> KeyValue<'t, T> {
        KeyValue {
            records: &mut self.state.notes.keys,
            key: self.key,
            is_written: self.node.is_some(),
            line: self.node.and_then(|node| node.line),
            value,
            write: Box::new(write),
        }
    }
}

/// The forms in which variables are filled in. A text has no value while one of its variables is not set.
impl<'t> KeyReader<'t> {
    /// A text that `parse` accepts.
    pub(crate) fn filled<T: ConfigValue + 't>(
        mut self,
        form: &str,
        parse: impl Fn(&str) -> Option<T>,
    ) -> KeyValue<'t, T> {
        let value = self.node.and_then(|node| self.parse_filled(node, form, &parse));
        self.with_value(value, T::written)
    }

    /// The path of a file. A relative one starts at the config's folder.
    pub(crate) fn path(self) -> KeyValue<'t, PathBuf> {
        let folder = self.state.folder.clone();
        self.filled("a path in quotes", |path| (!path.is_empty()).then(|| folder.join(path)))
    }

    /// A list of texts, each of which `parse` accepts.
    pub(crate) fn list<T: ConfigValue + 't>(
        mut self,
        form: &str,
        parse: impl Fn(&str) -> Option<T>,
    ) -> KeyValue<'t, Vec<T>> {
        let items = self.parse_list(form, &parse);
        let values = items.map(|items| items.into_iter().map(|item| item.value).collect());
        self.with_value(values, Vec::written)
    }

    /// As [`list`](Self::list), for items about which a later check may report a mistake.
    pub(crate) fn list_with_lines<T: ConfigValue + 't>(
        mut self,
        form: &str,
        parse: impl Fn(&str) -> Option<T>,
    ) -> KeyValue<'t, Vec<At<T>>> {
        let items = self.parse_list(form, &parse);
        self.with_value(items, Vec::written)
    }

    /// A table whose keys and values are the application's own. An empty one counts as absent.
    pub(crate) fn data(self) -> KeyValue<'t, Map> {
        let table = self.node.and_then(|node| self.state.expect_table(self.key.name(), node));
        let data = table.map(|table| data_table(self.state, &self.key, table));
        self.with_value(data, Map::written).filter(|data| !data.is_empty())
    }

    /// Any value, which the application's own types give its meaning.
    pub(crate) fn any(self) -> KeyValue<'t, Value> {
        let value = self.node.map(|node| data_value(self.state, &self.key, node));
        self.with_value(value, Value::clone)
    }

    fn parse_filled<T>(
        &mut self,
        node: &TomlNode,
        form: &str,
        parse: impl Fn(&str) -> Option<T>,
    ) -> Option<T> {
        let value = match node.as_text() {
            Some(text) => parse(&self.state.fill(&self.key, text, node.line)?),
            None => None,
        };
        self.state.expect(self.key.name(), node, form, value)
    }

    /// An item that has no value is left out.
    fn parse_list<T>(&mut self, form: &str, parse: impl Fn(&str) -> Option<T>) -> Option<Vec<At<T>>> {
        let node = self.node?;
        let list_form = format!("a list in brackets, each item {form}");
        let items = self.state.expect(self.key.name(), node, &list_form, node.as_array())?;
        let item_form = format!("each item as {form}");
        let mut values = Vec::new();
        for item in items {
            if let Some(value) = self.parse_filled(item, &item_form, &parse) {
                values.push(At { line: item.line, value });
            }
        }
        Some(values)
    }
}

fn data_table(state: &mut ReadingState, key: &DeclaredKey, table: &TomlTable) -> Map {
    table.iter().map(|(name, node)| (name.clone(), data_value(state, &key.member(name), node))).collect()
}

/// A text that waits for a variable becomes null.
fn data_value(state: &mut ReadingState, key: &DeclaredKey, node: &TomlNode) -> Value {
    match &node.item {
        TomlItem::Scalar(Value::String(text)) => state.fill(key, text, node.line).into(),
        TomlItem::Scalar(value) => value.clone(),
        TomlItem::Array(items) => items.iter().map(|item| data_value(state, key, item)).collect(),
        TomlItem::Table(table) => data_table(state, key, table).into(),
    }
}

/// A size with its unit, or a number of bytes.
pub(crate) fn byte_size(value: &Value) -> Option<ByteSize> {
    value.as_u64().map(ByteSize).or_else(|| value.as_str()?.parse().ok())
}

fn parse_size(value: &Value) -> Option<usize> {
    usize::try_from(byte_size(value)?.0).ok().filter(|bytes| (1..=1 << 30).contains(bytes))
}
