//! The config file as a tree whose every value knows its line.

use serde::Deserialize;
use serde_json::Value;
use toml::Spanned;
use toml::de::{DeTable, DeValue, ValueDeserializer};

use super::problem::{LineNumber, Problems};
use super::variables::fill;

/// A value of the file, and the line of its key. An item of a list has its own line.
#[derive(Clone)]
pub(crate) struct TomlNode {
    pub line: LineNumber,
    pub item: TomlItem,
}

#[derive(Clone)]
pub(crate) enum TomlItem {
    Scalar(Value),
    Array(Vec<TomlNode>),
    Table(TomlTable),
}

/// The members of a table, in the file's order.
pub(super) type TomlTable = Vec<(String, TomlNode)>;

impl TomlNode {
    pub(crate) fn as_scalar(&self) -> Option<&Value> {
        if let TomlItem::Scalar(value) = &self.item { Some(value) } else { None }
    }

    pub(crate) fn as_text(&self) -> Option<&str> {
        self.as_scalar()?.as_str()
    }

    /// Whether any text in it names an environment variable.
    pub(crate) fn variable_names(&self) -> Vec<String> {
        match &self.item {
            TomlItem::Scalar(value) => {
                let mut names = Vec::new();
                let note = |name: &str, _| {
                    names.push(name.to_owned());
                    Some(String::new())
                };
                fill(value.as_str().unwrap_or_default(), note).ok();
                names
            }
            TomlItem::Array(items) => items.iter().flat_map(Self::variable_names).collect(),
            TomlItem::Table(members) => {
                members.iter().flat_map(|(_, member)| member.variable_names()).collect()
            }
        }
    }

    pub(crate) fn as_array(&self) -> Option<&[Self]> {
        if let TomlItem::Array(items) = &self.item { Some(items) } else { None }
    }

    pub(crate) fn as_table(&self) -> Option<&TomlTable> {
        if let TomlItem::Table(table) = &self.item { Some(table) } else { None }
    }
}

/// Gives `None` if the text is not TOML, since what could be recovered would only add false mistakes.
pub(super) fn parse(text: &str, problems: &mut Problems) -> Option<TomlTable> {
    let lines = LineEnds(text.match_indices('\n').map(|(at, _)| at).collect());
    let (table, errors) = DeTable::parse_recoverable(text);
    let mut last_reported = None;
    for error in &errors {
        let line = error.span().map_or(1, |span| lines.line_of(span.start));
        // Further errors on one line follow from the first.
        if last_reported.replace(line) != Some(line) {
            let fix = syntax_fix(text.lines().nth(line - 1).unwrap_or_default());
            problems.add(Some(line), format_args!("not valid TOML: {}", error.message()), fix);
        }
    }
    errors.is_empty().then(|| lines.table(table.into_inner(), problems))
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

/// The offset of each line break in the text.
struct LineEnds(Vec<usize>);

impl LineEnds {
    fn line_of(&self, offset: usize) -> usize {
        self.0.partition_point(|&end| end < offset) + 1
    }

    fn table(&self, table: DeTable<'_>, problems: &mut Problems) -> TomlTable {
        let mut members: Vec<_> = table.into_iter().collect();
        members.sort_by_key(|(key, _)| key.span().start);
        let member = |(key, value): (Spanned<std::borrow::Cow<'_, str>>, _)| {
            (key.get_ref().to_string(), self.node(key.span().start, value, problems))
        };
        members.into_iter().map(member).collect()
    }

    fn node(&self, offset: usize, value: Spanned<DeValue<'_>>, problems: &mut Problems) -> TomlNode {
        let line = Some(self.line_of(offset));
        let span = value.span();
        let item = match value.into_inner() {
            DeValue::Table(table) => TomlItem::Table(self.table(table, problems)),
            DeValue::Array(items) => TomlItem::Array(
                items.into_iter().map(|item| self.node(item.span().start, item, problems)).collect(),
            ),
            DeValue::Datetime(time) => TomlItem::Scalar(time.to_string().into()),
            scalar => {
                let value = Value::deserialize(ValueDeserializer::from(Spanned::new(span, scalar)));
                if value.is_err() {
                    problems.add(line, "this number is too large", "put it in quotes");
                }
                TomlItem::Scalar(value.unwrap_or(Value::Null))
            }
        };
        TomlNode { line, item }
    }
}

/// Adds `[defaults]` to a deployment's own keys. An own key replaces the default, except that
/// `exclude` and `hide` lists are joined, and `arguments`, `settings` and `tools` are merged key by key.
pub(super) fn inherit(own: &mut TomlTable, defaults: &TomlTable) {
    for (key, default) in defaults {
        let Some((_, node)) = own.iter_mut().find(|(name, _)| name == key) else {
            own.push((key.clone(), default.clone()));
            continue;
        };
        match key.as_str() {
            "exclude" | "hide" => append(node, default),
            "arguments" | "settings" | "tools" => merge(node, default, key == "tools"),
            _ => {}
        }
    }
}

fn append(own: &mut TomlNode, default: &TomlNode) {
    if let (TomlItem::Array(own), Some(more)) = (&mut own.item, default.as_array()) {
        own.extend_from_slice(more);
    }
}

fn merge(own: &mut TomlNode, default: &TomlNode, is_tools: bool) {
    let (TomlItem::Table(own), TomlItem::Table(defaults)) = (&mut own.item, &default.item) else { return };
    for (key, default) in defaults {
        match own.iter_mut().find(|(name, _)| name == key) {
            Some((_, node)) if key == "hide" && is_tools => append(node, default),
            Some((_, node)) => merge(node, default, is_tools),
            None => own.push((key.clone(), default.clone())),
        }
    }
}
