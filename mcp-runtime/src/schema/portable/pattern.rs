//! Tells whether every client can read a regular expression.
//!
//! Patterns are written for Rust. JavaScript clients compile them with the `u` flag, which refuses
//! a needless escape and a lone brace, and model vendors check them with engines that lack Unicode
//! classes and look-arounds. So only the syntax that all of these share is let through.

use std::iter::Peekable;
use std::str::Chars;

type Rest<'a> = Peekable<Chars<'a>>;

/// The characters that a backslash makes literal in every engine.
const ESCAPABLE: &str = r"^$\.*+?()[]{}|/";

/// The highest count of a repetition that RE2 takes.
const MAX_REPETITIONS: u32 = 1000;

/// What an escape stands for.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Atom {
    Character,
    /// Such as `\d`, which cannot be the end of a range.
    Class,
}

/// The pattern is known to be valid in Rust, so its parentheses match.
pub(super) fn is_portable(pattern: &str) -> bool {
    read_pattern(&mut pattern.chars().peekable()).is_some()
}

/// Each of these functions gives `None` at the first piece of syntax that is not shared.
fn read_pattern(rest: &mut Rest<'_>) -> Option<()> {
    let mut can_repeat = false;
    while let Some(next) = rest.next() {
        can_repeat = match next {
            '\\' if rest.next_if(|letter| matches!(letter, 'b' | 'B')).is_some() => false,
            '\\' => read_escape(rest).map(|_| true)?,
            '[' => read_class(rest).map(|()| true)?,
            '(' if rest.next_if_eq(&'?').is_some() => rest.next_if_eq(&':').map(|_| false)?,
            '(' | '|' | '^' | '$' => false,
            '*' | '+' | '?' | '{' if can_repeat => {
                if next == '{' {
                    read_counts(rest)?;
                }
                rest.next_if_eq(&'?');
                false
            }
            '*' | '+' | '?' | '{' | '}' | ']' => return None,
            _ => true,
        };
    }
    Some(())
}

/// Reads what follows a backslash.
fn read_escape(rest: &mut Rest<'_>) -> Option<Atom> {
    match rest.next()? {
        'd' | 'D' | 'w' | 'W' | 's' | 'S' => Some(Atom::Class),
        't' | 'n' | 'r' | 'f' | 'v' => Some(Atom::Character),
        'x' => (0..2).all(|_| rest.next_if(char::is_ascii_hexdigit).is_some()).then_some(Atom::Character),
        other => ESCAPABLE.contains(other).then_some(Atom::Character),
    }
}

/// Reads `2}`, `2,}` or `2,5}`.
fn read_counts(rest: &mut Rest<'_>) -> Option<()> {
    let counts: String = std::iter::from_fn(|| rest.next_if(|c| c.is_ascii_digit() || *c == ',')).collect();
    let (least, most) = counts.split_once(',').unwrap_or((&counts, ""));
    let is_small = |count: &str| count.parse().is_ok_and(|count: u32| count <= MAX_REPETITIONS);
    (rest.next()? == '}' && is_small(least) && (most.is_empty() || is_small(most))).then_some(())
}

/// Reads what follows a `[`.
fn read_class(rest: &mut Rest<'_>) -> Option<()> {
    rest.next_if_eq(&'^');
    let mut previous = None;
    let mut is_in_range = false;
    loop {
        let next = rest.next()?;
        let atom = match next {
            // Engines disagree on whether a `]` that comes first ends the class.
            ']' => return previous.map(drop),
            // Rust has classes inside classes, and operations on them.
            '[' => return None,
            '&' | '~' | '-' if rest.peek() == Some(&next) => return None,
            '-' if previous.is_some() && rest.peek() != Some(&']') => {
                if previous == Some(Atom::Class) {
                    return None;
                }
                is_in_range = true;
                continue;
            }
            '\\' if rest.next_if_eq(&'-').is_some() => Atom::Character,
            '\\' => read_escape(rest)?,
            _ => Atom::Character,
        };
        if std::mem::take(&mut is_in_range) && atom == Atom::Class {
            return None;
        }
        previous = Some(atom);
    }
}

#[cfg(test)]
mod tests {
    use super::is_portable;

    #[test]
    fn shared_syntax_is_portable() {
        for pattern in [
            r"^[A-Z]{2}\d{4,6}$",
            r"^(?:a|b)+?\.(c)*$",
            r"^[\w.-]+@[^\s\]\-]+$",
            r"^-?\d+(\.\d+)?([eE]\d+)?$",
            r"^https:\/\/\x41\bå[-a]{1,}",
        ] {
            assert!(is_portable(pattern), "{pattern}");
        }
    }

    #[test]
    fn syntax_that_some_engine_refuses_is_not() {
        let patterns = r"\p{L} [\P{L}] \pL a\: a\- [\_] \Aa\z (?i)a (?P<n>a) (?<n>a) (?=a) (?<!a)b (a)\1
            [[:alpha:]] [a&&b] [a--b] []a] [\w-a] [a-\d] a{ a} a] a{,2} a{1001} a++ ^* \x{41} \u{41} \b{start}";
        for pattern in patterns.split_whitespace() {
            assert!(!is_portable(pattern), "{pattern}");
        }
    }
}
