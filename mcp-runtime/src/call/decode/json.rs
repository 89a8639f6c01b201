//! An index into JSON text.
//!
//! A `serde_json::Value` would round long numbers, lose repeated keys and allocate for every
//! string. This keeps the text, so a valid argument goes to its type exactly as it was sent.

use std::borrow::Cow;

use serde_json::value::RawValue;

/// How deep arrays, objects and JSON inside strings may nest, the arguments object included.
pub const MAX_DEPTH: usize = 64;

pub struct Json<'a> {
    text: &'a str,
    /// Every value and key, in the order of the text.
    tokens: Vec<Token>,
}

#[derive(Clone, Copy)]
struct Token {
    start: usize,
    end: usize,
    /// The index of the token that follows this one and all that it holds.
    next: usize,
    escaped: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Type {
    Null,
    Bool,
    Number,
    String,
    Array,
    Object,
}

#[derive(Debug, PartialEq, Eq)]
pub enum Unreadable {
    NotJson,
    TooDeep,
}

impl<'a> Json<'a> {
    pub fn parse(text: &'a str, max_depth: usize) -> Result<Self, Unreadable> {
        Self::index(serde_json::from_str(text).map_err(|_| Unreadable::NotJson)?, max_depth)
    }

    /// The syntax is already checked, so this only finds where each token ends.
    pub fn index(raw: &'a RawValue, max_depth: usize) -> Result<Self, Unreadable> {
        let (text, bytes) = (raw.get(), raw.get().as_bytes());
        let mut tokens: Vec<Token> = Vec::with_capacity(bytes.len() / 8 + 4);
        let mut open: Vec<usize> = Vec::new();
        let mut at = 0;
        while let Some(&byte) = bytes.get(at) {
            let (start, mut escaped) = (at, false);
            at += 1;
            match byte {
                b',' | b':' | b' ' | b'\t' | b'\r' | b'\n' => continue,
                b'}' | b']' => {
                    let (next, index) = (tokens.len(), open.pop().ok_or(Unreadable::NotJson)?);
                    tokens[index] = Token { end: at, next, ..tokens[index] };
                    continue;
                }
                b'{' | b'[' if open.len() >= max_depth => return Err(Unreadable::TooDeep),
                b'{' | b'[' => open.push(tokens.len()),
                b'"' => {
                    while let Some(&inner) = bytes.get(at) {
                        at += 1;
                        match inner {
                            b'"' => break,
                            b'\\' => (at, escaped) = (at + 1, true),
                            _ => {}
                        }
                    }
                }
                _ => {
                    at += bytes[at..]
                        .iter()
                        .take_while(|b| b.is_ascii_alphanumeric() || b"+-.".contains(b))
                        .count();
                }
            }
            tokens.push(Token { start, end: at, next: tokens.len() + 1, escaped });
        }
        Ok(Self { text, tokens })
    }

    pub fn root(&self) -> Node<'_> {
        Node { json: self, index: 0 }
    }
}

#[derive(Clone, Copy)]
pub struct Node<'a> {
    json: &'a Json<'a>,
    pub index: usize,
}

impl<'a> Node<'a> {
    pub fn text(self) -> &'a str {
        let token = &self.json.tokens[self.index];
        &self.json.text[token.start..token.end]
    }

    pub fn ty(self) -> Type {
        match self.json.text.as_bytes()[self.json.tokens[self.index].start] {
            b'n' => Type::Null,
            b't' | b'f' => Type::Bool,
            b'"' => Type::String,
            b'[' => Type::Array,
            b'{' => Type::Object,
            _ => Type::Number,
        }
    }

    /// `None` for anything but a string, and for one with half a surrogate pair.
    pub fn string(self) -> Option<Cow<'a, str>> {
        if self.json.tokens[self.index].escaped {
            return serde_json::from_str(self.text()).ok().map(Cow::Owned);
        }
        self.text().strip_prefix('"')?.strip_suffix('"').map(Cow::Borrowed)
    }

    /// An array's items, or an object's keys and values in turn.
    pub fn items(self) -> impl Iterator<Item = Self> {
        let (tokens, mut index) = (&self.json.tokens, self.index + 1);
        let end = tokens[self.index].next;
        std::iter::from_fn(move || {
            let item = (index < end).then_some(Self { index, ..self })?;
            index = tokens[index].next;
            Some(item)
        })
    }

    pub fn members(self) -> impl Iterator<Item = (Self, Self)> {
        let mut items = self.items();
        std::iter::from_fn(move || Some((items.next()?, items.next()?)))
    }
}
