//! Reads typed values from one table of the config, and notes every mistake on the way.

use std::path::{Path, PathBuf};
use std::time::Duration;

use serde_json::Value;

use super::problem::{Line, Problem, Problems, nearest};
use super::tree::{Item, Members, Node};
use super::variables::{Unfilled, Variable, fill};
use crate::schema::Map;

/// A value and the line that it came from.
#[derive(Clone, Debug)]
pub struct At<T> {
    pub line: Line,
    pub value: T,
}

/// What the readers of one deployment's tables share.
pub struct Context<'a> {
    pub folder: &'a Path,
    pub problems: &'a mut Problems,
    /// Variables that are not set. They are mistakes only if the deployment is served.
    pub unset: Vec<Problem>,
    /// The keys that lead to the table that is being read.
    pub keys: Vec<String>,
    pub variables: Vec<Variable>,
}

pub struct Reader<'a, 'c> {
    pub context: &'a mut Context<'c>,
    members: &'a [(String, Node)],
    /// The keys that were asked for, which makes them the valid ones.
    asked: Vec<&'static str>,
}

impl<'a, 'c> Reader<'a, 'c> {
    /// Reads a table with `read`, and refuses the keys that it did not ask for.
    pub fn over<T>(
        members: &'a [(String, Node)],
        context: &'a mut Context<'c>,
        read: impl FnOnce(&mut Self) -> T,
    ) -> T {
        let mut reader = Self { context, members, asked: Vec::new() };
        let value = read(&mut reader);
        for (key, node) in members.iter().filter(|(key, _)| !reader.asked.contains(&key.as_str())) {
            reader.context.problems.add(
                node.line,
                format_args!("unknown key `{key}`"),
                nearest(key, reader.asked.clone()),
            );
        }
        value
    }

    /// As [`over`](Self::over), for the table under these keys of this one.
    pub fn within<T>(
        &mut self,
        keys: &[&str],
        members: &[(String, Node)],
        read: impl FnOnce(&mut Reader<'_, 'c>) -> T,
    ) -> T {
        let depth = self.context.keys.len();
        self.context.keys.extend(keys.iter().map(ToString::to_string));
        let value = Reader::over(members, self.context, read);
        self.context.keys.truncate(depth);
        value
    }

    pub fn get(&mut self, key: &'static str) -> Option<&'a Node> {
        if !self.asked.contains(&key) {
            self.asked.push(key);
        }
        self.members.iter().find(|(name, _)| name == key).map(|(_, node)| node)
    }

    pub fn line(&mut self, key: &'static str) -> Line {
        self.get(key)?.line
    }

    pub fn has(&mut self, key: &'static str) -> bool {
        self.get(key).is_some()
    }

    /// The value is not repeated: it may be a secret.
    fn expect<T>(&mut self, key: &str, node: &Node, form: &str, value: Option<T>) -> Option<T> {
        if value.is_none() {
            self.context.problems.add(
                node.line,
                format_args!("`{key}` is not valid"),
                format_args!("write {form}"),
            );
        }
        value
    }

    pub fn scalar<T>(
        &mut self,
        key: &'static str,
        form: &str,
        read: impl FnOnce(&Value) -> Option<T>,
    ) -> Option<T> {
        let node = self.get(key)?;
        let value = if let Item::Scalar(value) = &node.item { read(value) } else { None };
        self.expect(key, node, form, value)
    }

    pub fn flag(&mut self, key: &'static str) -> Option<bool> {
        self.scalar(key, "`true` or `false`, without quotes", Value::as_bool)
    }

    pub fn text(&mut self, key: &'static str) -> Option<String> {
        self.scalar(key, "text in quotes", |value| value.as_str().map(str::to_owned))
    }

    pub fn choice<T: Copy>(&mut self, key: &'static str, choices: &[(&str, T)]) -> Option<T> {
        let form = choices.iter().map(|(name, _)| format!("\"{name}\"")).collect::<Vec<_>>().join(" or ");
        self.scalar(key, &form, |value| {
            choices.iter().find(|(name, _)| value == name).map(|(_, choice)| *choice)
        })
    }

    pub fn duration(&mut self, key: &'static str) -> Option<Duration> {
        self.scalar(key, "a time with its unit, from \"1ms\" to \"365d\", such as \"30s\"", |value| {
            let range = Duration::from_millis(1)..=Duration::from_hours(365 * 24);
            humantime::parse_duration(value.as_str()?).ok().filter(|time| range.contains(time))
        })
    }

    pub fn size(&mut self, key: &'static str) -> Option<usize> {
        self.scalar(key, "a size with its unit, from \"1B\" to \"1GiB\", such as \"4MiB\"", |value| {
            let bytes =
                value.as_u64().or_else(|| Some(value.as_str()?.parse::<bytesize::ByteSize>().ok()?.0))?;
            usize::try_from(bytes).ok().filter(|bytes| (1..=1 << 30).contains(bytes))
        })
    }

    /// Text in which variables are filled in. `None` also while one is not set.
    pub fn filled<T>(
        &mut self,
        key: &'static str,
        form: &str,
        read: impl Fn(&str) -> Option<T>,
    ) -> Option<T> {
        let node = self.get(key)?;
        self.fill_node(key, node, form, &read)
    }

    pub fn path(&mut self, key: &'static str) -> Option<PathBuf> {
        let folder = self.context.folder;
        self.filled(key, "a path in quotes", |path| (!path.is_empty()).then(|| folder.join(path)))
    }

    fn fill_node<T>(
        &mut self,
        key: &str,
        node: &Node,
        form: &str,
        read: &dyn Fn(&str) -> Option<T>,
    ) -> Option<T> {
        let value = match &node.item {
            Item::Scalar(Value::String(text)) => read(&self.fill(&[key], text, node.line)?),
            _ => None,
        };
        self.expect(key, node, form, value)
    }

    fn fill(&mut self, keys: &[&str], text: &str, line: Line) -> Option<String> {
        let lookup = |name: &str, has_fallback| {
            let value = std::env::var(name).ok();
            self.context.variables.push(Variable {
                keys: self.context.keys.iter().cloned().chain(keys.iter().map(ToString::to_string)).collect(),
                name: name.to_owned(),
                has_fallback,
                is_set: value.is_some(),
            });
            value
        };
        match fill(text, lookup) {
            Ok(text) => return Some(text),
            Err(Unfilled::Malformed) => {
                let fix = "write `${NAME}` or `${NAME:-fallback}`, or `$${` for the characters themselves";
                self.context.problems.add(line, "a variable is not valid", fix);
            }
            Err(Unfilled::Unset(names)) => self.context.unset.extend(names.iter().map(|name| Problem {
                line,
                what: format!("the variable `{name}` is not set"),
                fix: format!("set it, or write `${{{name}:-fallback}}`"),
            })),
        }
        None
    }

    /// A list of texts, each of the given form.
    pub fn list<T>(
        &mut self,
        key: &'static str,
        form: &str,
        read: impl Fn(&str) -> Option<T>,
    ) -> Option<Vec<At<T>>> {
        let node = self.get(key)?;
        let items = if let Item::Array(items) = &node.item { Some(items) } else { None };
        let items = self.expect(key, node, &format!("a list in brackets, each item {form}"), items)?;
        let form = format!("each item as {form}");
        Some(
            items
                .iter()
                .filter_map(|item| {
                    Some(At { line: item.line, value: self.fill_node(key, item, &form, &read)? })
                })
                .collect(),
        )
    }

    pub fn values<T>(
        &mut self,
        key: &'static str,
        form: &str,
        read: impl Fn(&str) -> Option<T>,
    ) -> Option<Vec<T>> {
        Some(self.list(key, form, read)?.into_iter().map(|item| item.value).collect())
    }

    pub fn members_of<'n>(&mut self, key: &str, node: &'n Node) -> Option<&'n Members> {
        self.expect(
            key,
            node,
            "a table",
            if let Item::Table(members) = &node.item { Some(members) } else { None },
        )
    }

    pub fn members(&mut self, key: &'static str) -> Option<&'a Members> {
        let node = self.get(key)?;
        self.members_of(key, node)
    }

    /// A table whose keys are the user's own, with its variables filled in.
    pub fn data(&mut self, key: &'static str) -> Map {
        self.members(key).map(|members| self.object(&[key], members)).unwrap_or_default()
    }

    fn object(&mut self, keys: &[&str], members: &Members) -> Map {
        members.iter().map(|(key, node)| (key.clone(), self.json(&[keys, &[key]].concat(), node))).collect()
    }

    fn json(&mut self, keys: &[&str], node: &Node) -> Value {
        match &node.item {
            Item::Scalar(Value::String(text)) => self.fill(keys, text, node.line).into(),
            Item::Scalar(value) => value.clone(),
            Item::Array(items) => items.iter().map(|item| self.json(keys, item)).collect(),
            Item::Table(members) => self.object(keys, members).into(),
        }
    }
}
