//! Reads a value as a request has it: JSON, in which a note in brackets stands for what is hidden.

use crate::legible::without_escapes;

/// A preview can be deeper than arguments can.
const MAX_DEPTH: usize = 128;

#[derive(Debug, PartialEq)]
pub(super) enum DisplayValue {
    Text(String),
    /// As it is written.
    Number(String),
    Bool(bool),
    Null,
    /// The runtime's own words, such as "hidden".
    Note(String),
    List(Vec<DisplayValue>),
    Object(Vec<(String, DisplayValue)>),
}

impl DisplayValue {
    /// What cannot be read, as a value that release 0.2.0 has cut, is shown as it is written.
    pub(super) fn read(text: &str) -> Self {
        let mut reader = Reader(text);
        reader.value(0).filter(|_| reader.0.trim().is_empty()).unwrap_or_else(|| Self::Text(text.to_owned()))
    }

    pub(super) fn members(&self) -> Option<&[(String, Self)]> {
        if let Self::Object(members) = self { Some(members) } else { None }
    }
}

/// Holds what is left to read.
struct Reader<'a>(&'a str);

impl<'a> Reader<'a> {
    fn value(&mut self, depth: usize) -> Option<DisplayValue> {
        if depth > MAX_DEPTH {
            None
        } else if self.skip('[') {
            self.sequence(']', |reader| reader.value(depth + 1)).map(DisplayValue::List)
        } else if self.skip('{') {
            self.sequence('}', |reader| reader.member(depth + 1)).map(DisplayValue::Object)
        } else if self.skip('(') {
            let note = self.take(self.0.find(')')?);
            self.skip(')').then(|| DisplayValue::Note(note.to_owned()))
        } else if self.0.starts_with('"') {
            self.text().map(DisplayValue::Text)
        } else {
            let is_in_word = |c: char| c.is_ascii_alphanumeric() || "+-.".contains(c);
            match self.take(self.0.find(|c| !is_in_word(c)).unwrap_or(self.0.len())) {
                "" => None,
                "null" => Some(DisplayValue::Null),
                word => Some(
                    word.parse().map_or_else(|_| DisplayValue::Number(word.to_owned()), DisplayValue::Bool),
                ),
            }
        }
    }

    fn member(&mut self, depth: usize) -> Option<(String, DisplayValue)> {
        match self.value(depth)? {
            DisplayValue::Text(key) if self.skip(':') => Some((key, self.value(depth)?)),
            // Entries whose keys are hidden too.
            note @ DisplayValue::Note(_) => Some(("…".to_owned(), note)),
            _ => None,
        }
    }

    fn sequence<T>(&mut self, end: char, item: impl Fn(&mut Self) -> Option<T>) -> Option<Vec<T>> {
        let mut items = Vec::new();
        while !self.skip(end) {
            if !items.is_empty() && !self.skip(',') {
                return None;
            }
            items.push(item(self)?);
        }
        Some(items)
    }

    fn text(&mut self) -> Option<String> {
        let mut is_escaped = false;
        let length = self.0[1..].find(|c| {
            let is_end = c == '"' && !is_escaped;
            is_escaped = c == '\\' && !is_escaped;
            is_end
        })?;
        serde_json::from_str(&without_escapes(self.take(length + 2))).ok()
    }

    /// Passes any space, and then `mark` if that comes next.
    fn skip(&mut self, mark: char) -> bool {
        self.0 = self.0.trim_ascii_start();
        self.0.strip_prefix(mark).map(|rest| self.0 = rest).is_some()
    }

    fn take(&mut self, length: usize) -> &'a str {
        let (taken, rest) = self.0.split_at(length);
        self.0 = rest;
        taken
    }
}

#[cfg(test)]
mod tests {
    use super::DisplayValue::{self, Bool, List, Note, Null, Number, Object, Text};

    #[test]
    fn a_text_cannot_pass_for_a_note() {
        let read = DisplayValue::read(
            r#"{"a":(hidden),"b":["(hidden)\\", -1.50, true, null, "\"\u{202e}"],(hidden)}"#,
        );
        let list = vec![
            Text("(hidden)\\".into()),
            Number("-1.50".into()),
            Bool(true),
            Null,
            Text("\"\u{202e}".into()),
        ];
        let hidden = || Note("hidden".into());
        assert_eq!(
            read,
            Object(vec![("a".into(), hidden()), ("b".into(), List(list)), ("…".into(), hidden())])
        );
    }

    #[test]
    fn what_is_not_whole_is_kept_as_text() {
        for text in [r#""ab"… (5 more characters)"#, "[1,", "{1:2}", "\"", "(", "", "é", &"[".repeat(100_000)]
        {
            assert_eq!(DisplayValue::read(text), Text(text.to_owned()));
        }
    }
}
