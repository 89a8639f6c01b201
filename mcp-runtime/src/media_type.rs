//! Reads a media type, such as `application/json; charset=utf-8`. Its case never matters.

/// The type and the subtype, without parameters.
fn essence(media_type: &str) -> &str {
    media_type.split_once(';').map_or(media_type, |(essence, _)| essence).trim()
}

/// Whether it is the `wanted` type, with or without parameters.
pub(crate) fn is(media_type: &str, wanted: &str) -> bool {
    essence(media_type).eq_ignore_ascii_case(wanted)
}

/// Whether its content is JSON, as that of `application/problem+json` is too.
pub(crate) fn is_json(media_type: &str) -> bool {
    has_syntax(media_type, "json")
}

/// Whether its content is text: `text/*`, JSON or XML.
pub(crate) fn is_text(media_type: &str) -> bool {
    is_under_text(media_type) || is_json(media_type) || has_syntax(media_type, "xml")
}

/// Whether it is `text/*`.
pub(crate) fn is_under_text(media_type: &str) -> bool {
    media_type.split_once('/').is_some_and(|(top_level, _)| top_level.trim().eq_ignore_ascii_case("text"))
}

fn has_syntax(media_type: &str, syntax: &str) -> bool {
    essence(media_type).rsplit(['/', '+']).next().is_some_and(|last| last.eq_ignore_ascii_case(syntax))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn case_and_parameters_do_not_matter() {
        for json in ["application/json", "Application/JSON; charset=utf-8", "application/ld+json"] {
            assert!(is_json(json) && is_text(json), "{json}");
        }
        assert!(is_text("Text/CSV") && is_text("image/svg+XML"));
        assert!(!is_text("application/pdf; name=text/json"));
    }
}
