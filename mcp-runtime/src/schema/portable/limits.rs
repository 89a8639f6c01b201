//! Repeats an argument's limits and its default in its description.
//!
//! Codex removes these keywords before its model sees a schema, and keeps descriptions. Every word
//! is paid for in each request to a model, so what a Rust type implies by itself is left unsaid.

use serde_json::Value;

use super::append;
use super::keywords::in_words;
use crate::schema::expand::DECIMAL;
use crate::schema::{Map, list, text};
use crate::text::count;

/// The most characters of a default that a description repeats. A part of one would mislead.
const MAX_DEFAULT: usize = 200;

/// The keywords that bound a size, with the thing that they count.
const SIZES: [(&str, &str, &str); 3] = [
    ("minLength", "maxLength", "character"),
    ("minItems", "maxItems", "item"),
    ("minProperties", "maxProperties", "key"),
];

/// Says the limits that `listed` lists. `full` is the alternative that it was written from, and `docs`
/// the description that all alternatives share.
///
/// A limit that cannot be listed is not in `listed`, and `keywords.rs` has put it into words already.
pub(super) fn say_limits(full: &Map, docs: &str, listed: &mut Map) {
    let mut sentences = Vec::new();
    let min = listed.get("minimum");
    let max = listed.get("maximum");
    if !is_natural_range(text(full, "format"), min, max) {
        sentences.extend(range(min, max, ToString::to_string));
    }
    // A tuple's description names each of its items.
    if list(full, "prefixItems").is_empty() {
        for (min, max, unit) in SIZES {
            let min = listed.get(min).filter(|min| **min != 0);
            sentences.extend(range(min, listed.get(max), |size| count(size, unit)));
        }
    }
    // A decimal's pattern says only that it is a number, as its description does.
    let pattern = (!full.contains_key(DECIMAL)).then_some("pattern");
    for keyword in ["multipleOf"].into_iter().chain(pattern) {
        sentences.extend(listed.get(keyword).map(|value| in_words(keyword, value)));
    }
    sentences.retain(|sentence| !has_sentence(docs, sentence));
    say(listed, sentences);
}

/// Says the default that `schema` lists.
pub(super) fn say_default(schema: &mut Map) {
    let Some(mut default) = schema.get("default").filter(|default| !default.is_null()).cloned() else {
        return;
    };
    // Sorted, so that the sentence is the same in every build.
    default.sort_all_objects();
    let default = default.to_string();
    if default.chars().count() <= MAX_DEFAULT {
        say(schema, vec![format!("Default: {default}.")]);
    }
}

/// `with_unit` writes the sentence's last number.
fn range(min: Option<&Value>, max: Option<&Value>, with_unit: impl Fn(&Value) -> String) -> Option<String> {
    Some(match (min, max) {
        (Some(min), Some(max)) if min == max => format!("Exactly {}.", with_unit(max)),
        (Some(min), Some(max)) => format!("{min} to {}.", with_unit(max)),
        (Some(min), None) => format!("At least {}.", with_unit(min)),
        (None, Some(max)) => format!("At most {}.", with_unit(max)),
        (None, None) => return None,
    })
}

/// Whether the bounds are only those of the integer type that `format` names.
fn is_natural_range(format: Option<&str>, min: Option<&Value>, max: Option<&Value>) -> bool {
    let (lowest, highest): (i64, i64) = match format {
        Some("int8") => (i8::MIN.into(), i8::MAX.into()),
        Some("int16") => (i16::MIN.into(), i16::MAX.into()),
        Some("int32") => (i32::MIN.into(), i32::MAX.into()),
        Some("uint8") => (0, u8::MAX.into()),
        Some("uint16") => (0, u16::MAX.into()),
        Some("uint32") => (0, u32::MAX.into()),
        // The far ends of the wider types are too large to be listed.
        Some("uint64" | "uint128" | "uint") => (0, i64::MAX),
        _ => return false,
    };
    min.is_none_or(|min| *min == lowest) && max.is_none_or(|max| *max == highest)
}

/// Adds a line with those of the sentences that the description does not have yet.
fn say(schema: &mut Map, mut sentences: Vec<String>) {
    let description = text(schema, "description").unwrap_or_default();
    sentences.retain(|sentence| !has_sentence(description, sentence));
    if !sentences.is_empty() {
        append(schema, Some(&sentences.join(" ")));
    }
}

/// Whether the author's own text has these words, and not as a part of another number.
fn has_sentence(description: &str, sentence: &str) -> bool {
    let description = description.to_ascii_lowercase();
    let sentence = sentence.to_ascii_lowercase();
    let words = sentence.strip_suffix('.').unwrap_or(&sentence);
    description.match_indices(words).any(|(start, _)| {
        let before = &description[..start];
        let after = &description[start + words.len()..];
        let after = after.strip_prefix(['.', ',', ';', ')']).or(after.is_empty().then_some(after));
        let starts_here = before.chars().next_back().is_none_or(|c| c.is_whitespace() || c == '(');
        starts_here && after.is_some_and(|rest| !rest.starts_with(|c: char| c.is_ascii_digit()))
    })
}
