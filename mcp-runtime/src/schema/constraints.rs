//! Turns `range`, `length` and `pattern` in a parameter's attribute into schema keywords.

use serde_json::Value;

use super::expand::{DECIMAL, expand};
use super::{Map, text};
use crate::api::generated::param::Rules;

/// The keywords that the rules stand for on the parameter `name`, whose type has this schema.
///
/// A rule that does not suit the type adds to `mistakes`.
pub(super) fn keywords(
    name: &str,
    schema: &Map,
    definitions: &Map,
    rules: &Rules,
    mistakes: &mut Vec<String>,
) -> Map {
    let alternatives = expand(&schema.clone().into(), definitions).alternatives;
    let has = |ty: &str| {
        alternatives
            .iter()
            .any(|alternative| text(alternative, "type") == Some(ty) && !alternative.contains_key("enum"))
    };
    let numeric = has("integer")
        || has("number")
        || alternatives.iter().any(|alternative| alternative.contains_key(DECIMAL));
    let pattern = [rules.pattern.clone().map(Value::from), None];
    let lengths = [
        (has("string"), ["minLength", "maxLength"]),
        (has("array"), ["minItems", "maxItems"]),
        (has("object"), ["minProperties", "maxProperties"]),
    ];
    if rules.length.iter().flatten().any(|bound| !bound.is_u64()) {
        mistakes.push(format!("the `length` of `{name}` is not a count: write a whole number"));
    }
    let mut constraints = Map::new();
    for (rule, values, meant_for, uses) in [
        ("range", &rules.range, "numbers", &[(numeric, ["minimum", "maximum"])][..]),
        ("length", &rules.length, "text, lists and maps", &lengths),
        ("pattern", &pattern, "text", &[(has("string"), ["pattern", ""])]),
    ] {
        if values.iter().any(Option::is_some) && !uses.iter().any(|(applies, _)| *applies) {
            mistakes.push(format!("`{rule}` is for {meant_for}, so it would not check `{name}`: remove it"));
        }
        if let [Some(min), Some(max)] = values
            && min.as_f64() > max.as_f64()
        {
            mistakes.push(format!("the `{rule}` of `{name}` admits nothing: its `min` is above its `max`"));
        }
        for (_, keys) in uses.iter().filter(|(applies, _)| *applies) {
            constraints.extend(
                keys.iter().zip(values).filter_map(|(key, value)| Some(((*key).to_owned(), value.clone()?))),
            );
        }
    }
    constraints
}
