//! Takes members out of a JSON text by their names, and copies the rest as it was written.

use super::{Scanner, Type, scalar};

/// `json` must be valid. The members of its outermost object have the depth 1, and those above `from_depth` stay.
pub(crate) fn without_members(json: String, from_depth: usize, is_removed: impl Fn(&str) -> bool) -> String {
    let mut scanner = Scanner::new(&json);
    let rest = |scanner: &Scanner<'_>| json.get(scanner.position()..).unwrap_or_default().trim_ascii_start();
    let mut kept = String::new();
    let mut copied = 0;
    let mut depth = 0;
    loop {
        if let Some(text) = step(&mut scanner, &mut depth)
            && depth >= from_depth
            && rest(&scanner).starts_with(':')
            && scalar::string(text).is_some_and(|name| is_removed(&name))
        {
            kept.reserve(json.len() - copied);
            kept.push_str(&json[copied..scanner.position() - text.len()]);
            let mut within = 0;
            step(&mut scanner, &mut within);
            while within > 0 {
                step(&mut scanner, &mut within);
            }
            // One comma goes with it: the next, or for a last member the one before.
            let after = rest(&scanner).strip_prefix(',').unwrap_or_else(|| {
                kept.truncate(kept.trim_ascii_end().trim_end_matches(',').len());
                rest(&scanner)
            });
            copied = json.len() - after.len();
        }
        if depth == 0 {
            return if copied == 0 { json } else { kept + &json[copied..] };
        }
    }
}

/// Moves past one token, and gives its text if it is a string.
#[inline]
fn step<'a>(scanner: &mut Scanner<'a>, depth: &mut usize) -> Option<&'a str> {
    match scanner.advance() {
        None => *depth = depth.saturating_sub(1),
        Some(Type::Array | Type::Object) => {
            scanner.enter();
            *depth += 1;
        }
        Some(Type::String) => {
            let start = scanner.position();
            scanner.pass_string();
            return Some(scanner.since(start));
        }
        Some(Type::Null | Type::Bool | Type::Number) => scanner.pass_word(),
    }
    None
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_member_goes_with_one_comma_wherever_it_stands() {
        for (json, from_depth, expected) in [
            (r#"{"x":1}"#, 1, "{}"),
            (r#"{"x":1,"x":{"a":[1,{}]},"a":1.50}"#, 1, r#"{"a":1.50}"#),
            (r#"{ "a" : "," , "x" : [ ] , "\u0078" : "}" }"#, 1, r#"{ "a" : "," }"#),
            (r#"[{"a":"x","x":null},"x",{"x":"\"x\":"}]"#, 1, r#"[{"a":"x"},"x",{}]"#),
            (r#"{"x":{"x":1,"é":2}}"#, 2, r#"{"x":{"é":2}}"#),
            (r#""x""#, 1, r#""x""#),
        ] {
            assert_eq!(without_members(json.to_owned(), from_depth, |name| name == "x"), expected);
        }
    }
}
