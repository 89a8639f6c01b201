//! Says in words what a shape accepts.

use std::ops::Bound;

use super::shape::{Alternative, Bounds, Count, Kind, Object, ShapeId, Shapes, Text};
use crate::text::{MAX_LISTED, listed};

/// A text that has this format.
pub(crate) fn format_example(format: &str) -> Option<&'static str> {
    Some(match format {
        "date" => "2026-01-31",
        "date-time" => "2026-01-31T09:30:00Z",
        "partial-date-time" => "2026-01-31T09:30:00",
        "zoned-date-time" => "2026-01-31T09:30:00+01:00[Europe/Oslo]",
        "time" => "09:30:00Z",
        "partial-time" => "09:30:00",
        "duration" => "PT1H30M",
        "uuid" => "67e55044-10b1-426f-9247-bb680e5fe0c8",
        "email" => "name@example.com",
        "uri" => "https://example.com/",
        "ip" | "ipv4" => "192.0.2.1",
        "ipv6" => "2001:db8::1",
        "phone" => "+14155550100",
        _ => return None,
    })
}

impl Shapes {
    /// Such as "an integer from 1 to 9". Containers are described `depth` levels deep.
    pub(crate) fn expectation(&self, id: ShapeId, depth: u8) -> String {
        let alternatives = &self[id].alternatives;
        let real = alternatives
            .iter()
            .filter(|alternative| alternatives.len() == 1 || !matches!(alternative.kind, Kind::Null));
        let mut texts: Vec<String> =
            real.take(MAX_LISTED).map(|alternative| self.form_expectation(alternative, depth)).collect();
        texts.dedup();
        if texts.is_empty() { "nothing".to_owned() } else { texts.join(", or ") }
    }

    pub(crate) fn form_expectation(&self, alternative: &Alternative, depth: u8) -> String {
        match &alternative.kind {
            Kind::Any => "any JSON value".to_owned(),
            Kind::Null => "null".to_owned(),
            Kind::Bool => "true or false".to_owned(),
            Kind::Integer { min: i128::MIN, max: i128::MAX } => "an integer".to_owned(),
            Kind::Integer { min, max: i128::MAX } => format!("an integer of at least {min}"),
            Kind::Integer { min: i128::MIN, max } => format!("an integer of at most {max}"),
            Kind::Integer { min, max } => format!("an integer from {min} to {max}"),
            Kind::Number { bounds, .. } => format!("a number{}", range(*bounds)),
            Kind::Decimal(bounds) => {
                format!("a decimal number in a string, such as \"12.50\"{}", range(*bounds))
            }
            Kind::Text(text) => string(text),
            Kind::Choice(choices) if choices.len() == 1 => listed(choices),
            Kind::Choice(choices) => format!("one of {}", listed(choices)),
            Kind::List(list) => {
                let head = format!(
                    "an array{}",
                    amount(list.length, if list.unique { "different item" } else { "item" })
                );
                match (depth.checked_sub(1), list.prefix.is_empty()) {
                    (None, _) => head,
                    (Some(depth), true) => format!("{head}, each {}", self.expectation(list.item, depth)),
                    (Some(depth), false) => {
                        format!(
                            "{head}: [{}]",
                            listed(list.prefix.iter().map(|&part| self.expectation(part, depth)))
                        )
                    }
                }
            }
            Kind::Object(object) => self.object_expectation(object, depth),
        }
    }

    fn object_expectation(&self, object: &Object, depth: u8) -> String {
        let head = format!("an object{}", amount(object.size, "key"));
        let keys = object.properties.iter().map(|property| {
            let optional = if property.required { "" } else { "optional " };
            match depth.checked_sub(1) {
                Some(depth) => {
                    format!("{optional}`{}` ({})", property.name, self.expectation(property.shape, depth))
                }
                None => format!("{optional}`{}`", property.name),
            }
        });
        match object.entries.first() {
            _ if !object.properties.is_empty() => format!("{head} with {}", listed(keys)),
            Some((_, value)) if depth > 0 => {
                format!("{head}, each value {}", self.expectation(*value, depth - 1))
            }
            _ => head,
        }
    }
}

fn string(text: &Text) -> String {
    let mut parts = vec![format!("a string{}", amount(text.length, "character"))];
    parts.extend(text.pattern.as_ref().map(|pattern| format!("that matches {pattern}")));
    parts.extend(text.format.as_deref().map(|format| match format_example(format) {
        Some(example) => format!("in the format {format}, such as \"{example}\""),
        None => format!("in the format {format}"),
    }));
    parts.join(" ")
}

fn amount(count: Count, noun: &str) -> String {
    let (words, last) = match count {
        Count { min: 0, max: usize::MAX } => return String::new(),
        Count { min, max: usize::MAX } => ("at least".to_owned(), min),
        Count { min, max } if min == max => ("exactly".to_owned(), min),
        Count { min: 0, max } => ("at most".to_owned(), max),
        Count { min, max } => (format!("{min} to"), max),
    };
    format!(" of {words} {last} {noun}{}", if last == 1 { "" } else { "s" })
}

fn range(bounds: Bounds) -> String {
    let number = |n: f64| if n.abs() < 1e16 { format!("{n}") } else { format!("{n:.1e}") };
    let end = |bound: Bound<f64>, closed: &str, open: &str| match bound {
        Bound::Included(n) => Some(format!("{closed} {}", number(n))),
        Bound::Excluded(n) => Some(format!("{open} {}", number(n))),
        Bound::Unbounded => None,
    };
    let ends = [end(bounds.min, "at least", "above"), end(bounds.max, "at most", "below")];
    let ends: Vec<String> = ends.into_iter().flatten().collect();
    if ends.is_empty() { String::new() } else { format!(", {}", ends.join(" and ")) }
}
