//! Small pieces of text that every layer writes.

use std::fmt::{Display, Write};

/// The most keys or choices that one message lists.
pub(crate) const MAX_LISTED: usize = 50;

/// The start of a text, with `…` if there was more.
pub(crate) fn cut(text: &str, max_chars: usize) -> String {
    match text.char_indices().nth(max_chars) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text.to_owned(),
    }
}

/// The text, with an escape for each character that is invisible or turns text round.
pub(crate) fn visible(text: &str) -> String {
    let mut visible = String::new();
    for c in text.chars() {
        if is_invisible(c) {
            _ = write!(visible, "{}", c.escape_unicode());
        } else {
            visible.push(c);
        }
    }
    visible
}

pub(crate) fn is_invisible(c: char) -> bool {
    // Rust escapes those characters, but also an accent that has no letter before it.
    !c.is_ascii_graphic() && c.escape_debug().len() > 1 && format!("a{c}").escape_debug().count() > 2
}

/// Such as "1 call" or "2 calls".
pub(crate) fn count(number: impl Display, noun: &str) -> String {
    let number = number.to_string();
    format!("{number} {noun}{}", if number == "1" { "" } else { "s" })
}

pub(crate) fn listed(items: impl IntoIterator<Item = impl Display>) -> String {
    let mut items = items.into_iter();
    let shown: Vec<String> = items.by_ref().take(MAX_LISTED).map(|item| item.to_string()).collect();
    match items.count() {
        0 => shown.join(", "),
        more => format!("{} and {more} more", shown.join(", ")),
    }
}

/// A JSON object from keys and the JSON text of their values.
pub(crate) fn object_text<'a>(members: impl IntoIterator<Item = (&'a str, impl Display)>) -> String {
    let member = |(key, value): (&str, _)| format!("{}:{value}", serde_json::Value::from(key));
    format!("{{{}}}", members.into_iter().map(member).collect::<Vec<_>>().join(","))
}
