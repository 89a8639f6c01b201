//! Text for a person to read. Nothing in it is invisible or turns text round, but names stay as they are written.
//!
//! [`visible`](crate::text::visible) and Rust's `{:?}` escape more: also the joiners inside an emoji or a Persian
//! word, and the spaces of French and Japanese.

use std::fmt::Write;

use crate::text::is_invisible;

const JOINERS: [char; 2] = ['\u{200c}', '\u{200d}'];
const SPACES: [char; 3] = ['\u{a0}', '\u{202f}', '\u{3000}'];

/// The flags of England, Scotland and Wales are spelt in tag characters, which elsewhere can hide a whole text.
const FLAGS: [&str; 3] = ["gbeng", "gbsct", "gbwls"];
const FLAG_LENGTH: usize = 7;

/// The text, with an escape for each character that could deceive its reader.
pub(crate) fn legible(text: &str) -> String {
    write(&text.chars().map(|c| (c, true)).collect::<Vec<_>>())
}

/// The text, without those of its `\u{..}` escapes that a reader has no need of.
pub(crate) fn without_needless_escapes(text: &str) -> String {
    write(&decode(text))
}

/// The text, with the character in the place of each `\u{..}`.
pub(crate) fn without_escapes(text: &str) -> String {
    decode(text).into_iter().map(|(c, _)| c).collect()
}

/// Each character, and whether it was written as an escape.
fn decode(mut text: &str) -> Vec<(char, bool)> {
    let mut characters = Vec::new();
    while let Some(first) = text.chars().next() {
        if let Some((escaped, rest)) = leading_escape(text) {
            characters.push((escaped, true));
            text = rest;
        } else if let Some(rest) = text.strip_prefix(r"\\") {
            characters.extend([('\\', false); 2]);
            text = rest;
        } else {
            characters.push((first, false));
            text = &text[first.len_utf8()..];
        }
    }
    characters
}

fn leading_escape(text: &str) -> Option<(char, &str)> {
    let rest = text.strip_prefix(r"\u{")?;
    let length = rest.bytes().take(7).position(|byte| byte == b'}')?;
    let escaped = char::from_u32(u32::from_str_radix(&rest[..length], 16).ok()?)?;
    (escaped >= '\u{7f}').then(|| (escaped, &rest[length + 1..]))
}

/// Each character comes with whether it may be escaped.
fn write(characters: &[(char, bool)]) -> String {
    let mut text = String::new();
    for (at, &(c, may_escape)) in characters.iter().enumerate() {
        if may_escape && is_invisible(c) && !is_ordinary(characters, at) {
            _ = write!(text, "{}", c.escape_unicode());
        } else {
            text.push(c);
        }
    }
    text
}

/// Whether ordinary writing has this invisible character in such a place.
fn is_ordinary(characters: &[(char, bool)], at: usize) -> bool {
    let own = characters[at].0;
    let can_be_joined =
        |at: usize| characters.get(at).is_some_and(|(c, _)| !c.is_ascii() && !is_invisible(*c));
    if JOINERS.contains(&own) {
        return at.checked_sub(1).is_some_and(can_be_joined);
    }
    let around = &characters[at.saturating_sub(FLAG_LENGTH - 1)..characters.len().min(at + FLAG_LENGTH)];
    SPACES.contains(&own) || around.windows(FLAG_LENGTH).any(is_flag)
}

fn is_flag(characters: &[(char, bool)]) -> bool {
    FLAGS.iter().any(|name| {
        let tags = name.bytes().chain([0x7f]).map(|byte| 0xe_0000 + u32::from(byte));
        characters.iter().map(|(c, _)| u32::from(*c)).eq([0x1_f3f4].into_iter().chain(tags))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    const NAMES: [&str; 6] = [
        "👩\u{200d}💻 Labs",
        "❤\u{fe0f}\u{200d}🔥",
        "علی\u{200c}رضا",
        "क्\u{200d}षत्रिय",
        "山田\u{3000}太郎",
        "🏴\u{e0067}\u{e0062}\u{e0073}\u{e0063}\u{e0074}\u{e007f}",
    ];

    #[test]
    fn a_name_stays_as_it_is_written() {
        for name in NAMES {
            assert_eq!(legible(name), name);
            assert_eq!(without_needless_escapes(&format!("{name:?}")), format!("\"{name}\""));
        }
    }

    #[test]
    fn what_could_deceive_is_escaped() {
        for (text, shown) in [
            ("ad\u{200d}min", r"ad\u{200d}min"),
            ("é\u{200d}\u{200c}é", "é\u{200d}\\u{200c}é"),
            ("é\u{202e}é", r"é\u{202e}é"),
            ("🏴\u{e0070}\u{e007f}", r"🏴\u{e0070}\u{e007f}"),
        ] {
            assert_eq!(legible(text), shown);
            assert_eq!(without_needless_escapes(shown), shown);
        }
    }

    #[test]
    fn a_text_that_only_looks_like_an_escape_is_left_alone() {
        for text in [r"\\u{e9}", r"\u{22}", r"\u{d800}", r"\u{", r"\u{é}", "a\nb\\"] {
            assert_eq!(without_escapes(text), text);
        }
    }
}
