//! Where in the arguments a value stands, and how a validation error there is formatted.

use std::fmt::{self, Display};

use crate::json::{Node, Type};
use crate::schema::shape::Object;

/// The most characters of an agent's own text that a message repeats.
const MAX_QUOTED: usize = 60;

/// Where a value stands. It is a chain up the stack to the root, so that a valid call builds no paths.
#[derive(Clone, Copy)]
pub(super) struct Path<'a> {
    pub parent: Option<(&'a Path<'a>, Step<'a>)>,
    /// Counts JSON inside a string as one more level.
    pub depth: usize,
    /// Inside something sensitive: no value or key from here is repeated.
    pub is_hidden: bool,
    /// Inside a variant that is only being tried: no error is formatted, and the first ends the check.
    pub is_silent: bool,
}

/// The step from a container to one of its parts.
#[derive(Clone, Copy)]
pub(super) enum Step<'a> {
    Key(&'a Object, &'a str),
    Index(usize),
}

impl<'a> Path<'a> {
    pub(super) const ROOT: Path<'static> =
        Path { parent: None, depth: 0, is_hidden: false, is_silent: false };

    pub(super) fn enter(&'a self, step: Step<'a>) -> Self {
        Self { parent: Some((self, step)), depth: self.depth + 1, ..*self }
    }

    pub(super) fn hiding_if(&self, is_sensitive: bool) -> Self {
        Self { is_hidden: self.is_hidden || is_sensitive, ..*self }
    }

    pub(super) fn silenced(&self) -> Self {
        Self { is_silent: true, ..*self }
    }

    /// An error's line: the path, and what is wrong there.
    pub(super) fn error(&self, what: impl Display) -> String {
        format!("{self}: {what}")
    }

    /// The line for a value that is not what was expected. `hidden` when something sensitive may be inside the value.
    pub(super) fn mismatch(&self, node: Node<'_>, hidden: bool, expected: &str) -> String {
        let came = match node.ty() {
            _ if !(self.is_hidden || hidden) => quote(node),
            Type::Null => "null".to_owned(),
            Type::Bool => "a boolean (hidden)".to_owned(),
            Type::Number => "a number (hidden)".to_owned(),
            Type::String => "a string (hidden)".to_owned(),
            Type::Array => "an array (hidden)".to_owned(),
            Type::Object => "an object (hidden)".to_owned(),
        };
        self.error(format_args!("got {came}, expected {expected}"))
    }
}

impl Display for Path<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Some((parent, step)) = self.parent else { return f.write_str("arguments") };
        let nested = parent.parent.is_some();
        if nested {
            parent.fmt(f)?;
        }
        match step {
            Step::Index(index) => write!(f, "[{index}]"),
            Step::Key(object, key) if nested && parent.is_hidden && object.position(key).is_none() => {
                f.write_str("[(hidden)]")
            }
            Step::Key(_, key) => f.write_str(&key_step(key, nested)),
        }
    }
}

/// A key as part of a path; in quotes unless it is a plain word.
pub(super) fn key_step(key: &str, nested: bool) -> String {
    if (1..=MAX_QUOTED).contains(&key.len()) && key.chars().all(|c| c.is_alphanumeric() || "_-".contains(c)) {
        format!("{}{key}", if nested { "." } else { "" })
    } else {
        format!("[{}]", serde_json::Value::from(shorten(key)))
    }
}

/// What follows `prefix` in an error's line, if the error is at that path or inside it.
pub(super) fn strip_path<'a>(line: &'a str, prefix: &str) -> Option<&'a str> {
    line.strip_prefix(prefix).filter(|rest| prefix.is_empty() || rest.starts_with([':', '.', '[']))
}

/// The start of a value as it was sent, on one line.
pub(super) fn quote(node: Node<'_>) -> String {
    shorten(node.text()).replace(['\n', '\r', '\t'], " ")
}

fn shorten(text: &str) -> String {
    crate::text::cut(text, MAX_QUOTED)
}
