//! Steps through JSON text whose syntax `serde_json` has checked, and keeps nothing of what it has passed.

#![expect(clippy::inline_always, reason = "left to itself, the compiler makes a call for each token")]

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Type {
    Null,
    Bool,
    Number,
    String,
    Array,
    Object,
}

/// A place in a JSON text.
pub(crate) struct Scanner<'a> {
    text: &'a str,
    at: usize,
}

impl<'a> Scanner<'a> {
    /// On a text that is not JSON, what it finds means nothing.
    pub(crate) fn new(text: &'a str) -> Self {
        Self { text, at: 0 }
    }

    /// Moves to the next value or key, and gives its type. At the end of an array or an object, it
    /// moves past the bracket and gives `None`.
    #[inline(always)]
    pub(crate) fn advance(&mut self) -> Option<Type> {
        loop {
            return Some(match *self.text.as_bytes().get(self.at)? {
                b'"' => Type::String,
                b',' | b':' | b' ' | b'\t' | b'\r' | b'\n' => {
                    self.at += 1;
                    continue;
                }
                b'}' | b']' => {
                    self.at += 1;
                    return None;
                }
                b'{' => Type::Object,
                b'[' => Type::Array,
                b'n' => Type::Null,
                b't' | b'f' => Type::Bool,
                _ => Type::Number,
            });
        }
    }

    /// How many bytes it has passed.
    pub(crate) fn position(&self) -> usize {
        self.at
    }

    /// The text from `start` to here.
    #[inline]
    pub(crate) fn since(&self, start: usize) -> &'a str {
        self.text.get(start..self.at).unwrap_or_default()
    }

    /// Moves into the array or the object that starts here.
    #[inline]
    pub(crate) fn enter(&mut self) {
        self.at += 1;
    }

    /// Moves past the number, `true`, `false` or `null` that starts here.
    #[inline]
    pub(crate) fn pass_word(&mut self) {
        let rest = self.text.as_bytes().get(self.at..).unwrap_or_default();
        self.at +=
            rest.iter().position(|byte| matches!(byte, b',' | b']' | b'}' | ..=b' ')).unwrap_or(rest.len());
    }

    /// Moves past the string that starts here, and says whether it has an escape.
    #[inline(always)]
    pub(crate) fn pass_string(&mut self) -> bool {
        let bytes = self.text.as_bytes();
        let mut is_escaped = false;
        self.at += 1;
        while let Some(found) = bytes.get(self.at..).and_then(|rest| memchr::memchr2(b'"', b'\\', rest)) {
            self.at += found + 1;
            if bytes[self.at - 1] == b'"' {
                return is_escaped;
            }
            (self.at, is_escaped) = (self.at + 1, true);
        }
        self.at = bytes.len();
        is_escaped
    }
}
