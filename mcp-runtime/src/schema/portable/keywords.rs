//! Decides, for each keyword that holds no schema, how clients learn of it.

use serde_json::Value;

use super::{append, pattern};
use crate::json::MAX_SAFE_INTEGER;
use crate::schema::describe::format_example;
use crate::schema::expand::DECIMAL;
use crate::schema::marks::ORDER;
use crate::schema::{Map, Side, list, text};

/// Keywords that say what a value is. Those in neither list are dropped.
const DESCRIBING: &[&str] =
    &["description", "type", "enum", "default", "examples", "deprecated", "writeOnly", ORDER];

/// Keywords that limit a value, in the order in which a description gives them.
const LIMITING: &[&str] = &[
    "format",
    "minimum",
    "maximum",
    "exclusiveMinimum",
    "exclusiveMaximum",
    "multipleOf",
    "minLength",
    "maxLength",
    "pattern",
    "minItems",
    "maxItems",
    "uniqueItems",
    "minProperties",
    "maxProperties",
];

const STANDARD_FORMATS: &[&str] =
    &["date", "date-time", "time", "duration", "email", "hostname", "ipv4", "ipv6", "uri", "uuid"];

enum Treatment {
    Listed,
    /// Said in the description, because some client refuses the keyword or would enforce it wrongly.
    InWords,
    Dropped,
}

/// The keywords of `full` that are listed, with a description that has those which are said in words.
pub(super) fn listed(full: &Map, side: Side) -> Map {
    let mut listed = Map::new();
    let mut sentences = Vec::new();
    if full.contains_key(DECIMAL) {
        sentences.push("A decimal number, such as \"12.50\".".to_owned());
    }
    for &keyword in DESCRIBING.iter().chain(LIMITING) {
        let Some(value) = full.get(keyword) else { continue };
        match treatment(keyword, value, full, side) {
            Treatment::Listed => _ = listed.insert(keyword.to_owned(), value.clone()),
            Treatment::InWords => sentences.push(in_words(keyword, value)),
            Treatment::Dropped => {}
        }
    }
    if !sentences.is_empty() {
        append(&mut listed, Some(&sentences.join(" ")));
    }
    listed
}

fn treatment(keyword: &str, value: &Value, full: &Map, side: Side) -> Treatment {
    let listed_if = |is_portable| if is_portable { Treatment::Listed } else { Treatment::InWords };
    let is_tuple_length = matches!(keyword, "minItems" | "maxItems") && !list(full, "prefixItems").is_empty();
    match keyword {
        // A number's format only names its Rust type.
        "format" if text(full, "type") != Some("string") => Treatment::Dropped,
        "format" => listed_if(side == Side::Input && STANDARD_FORMATS.iter().any(|format| value == format)),
        // Nothing checks a result against its limits, but clients do, and then throw it away.
        _ if side == Side::Output && LIMITING.contains(&keyword) && !is_tuple_length => Treatment::Dropped,
        "pattern" => listed_if(value.as_str().is_some_and(pattern::is_portable)),
        // A decimal is listed as a string, which has no bounds.
        "minimum" | "maximum" if full.contains_key(DECIMAL) => Treatment::InWords,
        // Copilot Studio knows them only as the flags of an older draft, and refuses a number.
        "exclusiveMinimum" | "exclusiveMaximum" => Treatment::InWords,
        _ => listed_if(!has_unsafe_number(value)),
    }
}

/// Whether it holds a number beyond 2^53 − 1. A float counts too, as clients write `1e19` in digits.
fn has_unsafe_number(value: &Value) -> bool {
    match value {
        #[expect(clippy::cast_precision_loss, reason = "a float holds this integer exactly")]
        Value::Number(number) => number.as_f64().is_none_or(|number| number.abs() > MAX_SAFE_INTEGER as f64),
        Value::Array(items) => items.iter().any(has_unsafe_number),
        Value::Object(members) => members.values().any(has_unsafe_number),
        Value::Null | Value::Bool(_) | Value::String(_) => false,
    }
}

/// One sentence that says what the keyword says.
pub(super) fn in_words(keyword: &str, value: &Value) -> String {
    // Sorted, so that the sentence is the same in every build.
    let mut value = value.clone();
    value.sort_all_objects();
    match (keyword, &value) {
        ("format", Value::String(format)) => match format_example(format) {
            Some(example) => format!("For example \"{example}\"."),
            None => format!("Format: {format}."),
        },
        ("pattern", Value::String(pattern)) => format!("Must match the regular expression `{pattern}`."),
        ("enum", Value::Array(choices)) => format!("One of {}.", crate::text::listed(choices)),
        ("examples", Value::Array(examples)) => format!("For example {}.", crate::text::listed(examples)),
        ("exclusiveMinimum", _) => format!("Above {value}."),
        ("exclusiveMaximum", _) => format!("Below {value}."),
        ("multipleOf", _) => format!("A multiple of {value}."),
        ("minLength", _) => format!("At least {value} characters."),
        ("maxLength", _) => format!("At most {value} characters."),
        ("minItems", _) => format!("At least {value} items."),
        ("maxItems", _) => format!("At most {value} items."),
        ("minProperties", _) => format!("At least {value} keys."),
        ("maxProperties", _) => format!("At most {value} keys."),
        _ => format!("The {keyword} is {value}."),
    }
}
