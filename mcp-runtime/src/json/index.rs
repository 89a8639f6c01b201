//! An index into JSON text.
//!
//! A `serde_json::Value` would round long numbers, lose repeated keys and allocate for every
//! string. This keeps the text, so a valid argument goes to its type exactly as it was sent.

use std::borrow::Cow;

use super::scalar;
use super::scan::{Scanner, Type};
use super::text::{JsonText, checked};

/// How deep arrays, objects and JSON inside strings may nest, the arguments object included.
pub(crate) const MAX_DEPTH: usize = 64;

/// A JSON text, and where each of its values is.
pub(crate) struct Json<'a> {
    text: &'a str,
    /// Every value and key, in the order of the text.
    tokens: Vec<Token>,
}

#[derive(Clone, Copy)]
struct Token {
    start: u32,
    end: u32,
    /// The index of the token that follows this one and all that it holds.
    next: u32,
    ty: Type,
    escaped: bool,
}

#[derive(Debug, PartialEq, Eq)]
pub(crate) enum Unreadable {
    NotJson,
    TooDeep,
}

impl<'a> Json<'a> {
    /// Checks the syntax of `text`, and indexes it.
    pub(crate) fn parse(text: &'a str, max_depth: usize) -> Result<Self, Unreadable> {
        Self::index_checked(checked(text).map_err(|_| Unreadable::NotJson)?, max_depth)
    }

    pub(crate) fn index(text: &'a JsonText, max_depth: usize) -> Result<Self, Unreadable> {
        Self::index_checked(text.get(), max_depth)
    }

    /// The syntax is already checked, so this only finds where each token ends.
    #[expect(clippy::cast_possible_truncation, reason = "the text's length is checked first")]
    fn index_checked(text: &'a str, max_depth: usize) -> Result<Self, Unreadable> {
        let mut scanner = Scanner::new(text);
        u32::try_from(text.len()).map_err(|_| Unreadable::NotJson)?;
        let mut tokens: Vec<Token> = Vec::with_capacity(text.len() / 8 + 4);
        let mut open: Vec<usize> = Vec::new();
        while scanner.position() < text.len() {
            let Some(ty) = scanner.advance() else {
                let next = tokens.len() as u32;
                let index = open.pop().ok_or(Unreadable::NotJson)?;
                (tokens[index].end, tokens[index].next) = (scanner.position() as u32, next);
                continue;
            };
            let start = scanner.position() as u32;
            let mut escaped = false;
            match ty {
                Type::Object | Type::Array if open.len() >= max_depth => return Err(Unreadable::TooDeep),
                Type::Object | Type::Array => {
                    open.push(tokens.len());
                    scanner.enter();
                }
                Type::String => escaped = scanner.pass_string(),
                Type::Null | Type::Bool | Type::Number => scanner.pass_word(),
            }
            tokens.push(Token {
                start,
                end: scanner.position() as u32,
                next: tokens.len() as u32 + 1,
                ty,
                escaped,
            });
        }
        Ok(Self { text, tokens })
    }

    /// How many values there are, at any depth. Keys count too.
    pub(crate) fn value_count(&self) -> usize {
        self.tokens.len()
    }

    pub(crate) fn root(&self) -> Node<'_> {
        Node { json: self, index: 0 }
    }

    /// Every value and key, in the order of the text.
    pub(crate) fn nodes(&self) -> impl Iterator<Item = Node<'_>> {
        (0..self.tokens.len()).map(|index| Node { json: self, index })
    }
}

/// One value, or one key, of a [`Json`].
#[derive(Clone, Copy)]
pub(crate) struct Node<'a> {
    json: &'a Json<'a>,
    /// Its position among [`Json::nodes`].
    pub index: usize,
}

impl<'a> Node<'a> {
    fn token(self) -> &'a Token {
        &self.json.tokens[self.index]
    }

    pub(crate) fn text(self) -> &'a str {
        &self.json.text[self.token().start as usize..self.token().end as usize]
    }

    /// Where its text is in the whole text, in bytes.
    pub(crate) fn span(self) -> std::ops::Range<usize> {
        self.token().start as usize..self.token().end as usize
    }

    pub(crate) fn to_text(self) -> JsonText {
        JsonText::unchecked(self.text())
    }

    pub(crate) fn ty(self) -> Type {
        self.token().ty
    }

    pub(crate) fn is_container(self) -> bool {
        matches!(self.ty(), Type::Array | Type::Object)
    }

    /// The position of the first node that follows this one and all that it holds.
    pub(crate) fn end_index(self) -> usize {
        self.token().next as usize
    }

    pub(crate) fn is_escaped(self) -> bool {
        self.token().escaped
    }

    /// `None` for anything but a string, and for one with half a surrogate pair.
    pub(crate) fn string(self) -> Option<Cow<'a, str>> {
        if self.is_escaped() {
            return serde_json::from_str(self.text()).ok().map(Cow::Owned);
        }
        self.unescaped().map(Cow::Borrowed)
    }

    /// The content of a string that has no escapes.
    #[inline]
    pub(crate) fn unescaped(self) -> Option<&'a str> {
        let Token { start, end, ty: Type::String, escaped: false, .. } = *self.token() else { return None };
        self.json.text.get(start as usize + 1..end as usize - 1)
    }

    pub(crate) fn short_integer(self) -> Option<i64> {
        scalar::short_integer(self.text())
    }

    pub(crate) fn float(self) -> Option<f64> {
        scalar::float(self.text())
    }

    /// An array's items, or an object's keys and values in turn.
    pub(crate) fn items(self) -> impl Iterator<Item = Self> {
        let tokens = &self.json.tokens;
        let mut index = self.index + 1;
        let end = self.token().next as usize;
        std::iter::from_fn(move || {
            let item = (index < end).then_some(Self { index, ..self })?;
            index = tokens[index].next as usize;
            Some(item)
        })
    }

    /// An object's keys, each with its value. A key that is repeated comes each time.
    pub(crate) fn members(self) -> impl Iterator<Item = (Self, Self)> {
        let mut items = self.items();
        std::iter::from_fn(move || Some((items.next()?, items.next()?)))
    }
}
