//! The config file as a tree whose every value knows its line.

use serde::Deserialize;
use serde_json::Value;
use toml::Spanned;
use toml::de::{DeTable, DeValue, ValueDeserializer};

use super::problem::{Line, Problems};

#[derive(Clone)]
pub struct Node {
    pub line: Line,
    pub item: Item,
}

#[derive(Clone)]
pub enum Item {
    Scalar(Value),
    Array(Vec<Node>),
    Table(Members),
}

/// In the file's order.
pub type Members = Vec<(String, Node)>;

/// `None` if the text is not TOML: what could be recovered would only add false mistakes.
pub fn parse(text: &str, problems: &mut Problems) -> Option<Members> {
    let lines = Lines(text.match_indices('\n').map(|(at, _)| at).collect());
    let (table, errors) = DeTable::parse_recoverable(text);
    let mut last = None;
    for error in &errors {
        let line = error.span().map_or(1, |span| lines.of(span.start));
        if last.replace(line) != Some(line) {
            let fix = syntax_fix(text.lines().nth(line - 1).unwrap_or_default());
            problems.add(Some(line), format_args!("not valid TOML: {}", error.message()), fix);
        }
    }
    errors.is_empty().then(|| lines.members(table.into_inner(), problems))
}

/// What is pasted from a web page or a word processor looks right, so the cause has to be named.
fn syntax_fix(line: &str) -> &'static str {
    if line.contains(|c: char| !c.is_ascii() && (c.is_whitespace() || c == '\u{200b}')) {
        "the line has a no-break or other special space: type a plain one"
    } else if line.contains(['“', '”', '‘', '’']) {
        "the line has curly quotes: type straight ones"
    } else {
        "correct the syntax; text goes in quotes, and a path with `\\` in single ones"
    }
}

struct Lines(Vec<usize>);

impl Lines {
    fn of(&self, offset: usize) -> usize {
        self.0.partition_point(|&end| end < offset) + 1
    }

    fn members(&self, table: DeTable<'_>, problems: &mut Problems) -> Members {
        let mut members: Vec<_> = table.into_iter().collect();
        members.sort_by_key(|(key, _)| key.span().start);
        let member = |(key, value): (Spanned<std::borrow::Cow<'_, str>>, _)| {
            (key.get_ref().to_string(), self.node(key.span().start, value, problems))
        };
        members.into_iter().map(member).collect()
    }

    fn node(&self, offset: usize, value: Spanned<DeValue<'_>>, problems: &mut Problems) -> Node {
        let (line, span) = (Some(self.of(offset)), value.span());
        let item = match value.into_inner() {
            DeValue::Table(table) => Item::Table(self.members(table, problems)),
            DeValue::Array(items) => Item::Array(
                items.into_iter().map(|item| self.node(item.span().start, item, problems)).collect(),
            ),
            DeValue::Datetime(time) => Item::Scalar(time.to_string().into()),
            scalar => Item::Scalar(
                Value::deserialize(ValueDeserializer::from(Spanned::new(span, scalar))).unwrap_or_else(
                    |_| {
                        problems.add(line, "this number is too large", "put it in quotes");
                        Value::Null
                    },
                ),
            ),
        };
        Node { line, item }
    }
}

/// Adds `[defaults]` to a deployment's own keys.
pub fn inherit(own: &mut Members, defaults: &Members) {
    for (key, default) in defaults {
        match (key.as_str(), own.iter_mut().find(|(name, _)| name == key), &default.item) {
            (_, None, _) => own.push((key.clone(), default.clone())),
            ("exclude", Some((_, Node { item: Item::Array(items), .. })), Item::Array(more)) => {
                items.extend(more.iter().cloned());
            }
            ("settings" | "tools", Some((_, node)), _) => merge(node, default),
            _ => {}
        }
    }
}

fn merge(own: &mut Node, default: &Node) {
    let (Item::Table(own), Item::Table(defaults)) = (&mut own.item, &default.item) else { return };
    for (key, default) in defaults {
        match own.iter_mut().find(|(name, _)| name == key) {
            Some((_, node)) => merge(node, default),
            None => own.push((key.clone(), default.clone())),
        }
    }
}
