//! Reads the names and values of a form's body or of a URL's query.

use std::borrow::Cow;

use percent_encoding::percent_decode_str;

/// Each name with its value, both still encoded. A name with no `=` has the empty value.
pub(crate) fn pairs(form: &str) -> impl Iterator<Item = (&str, &str)> {
    form.split('&').filter(|pair| !pair.is_empty()).map(|pair| pair.split_once('=').unwrap_or((pair, "")))
}

/// `None` if the bytes are not UTF-8. A browser's own decoding would replace them, and so change the value.
pub(crate) fn decode(encoded: &str) -> Option<String> {
    percent_decode_str(&encoded.replace('+', " ")).decode_utf8().ok().map(Cow::into_owned)
}

/// The values of the field with this name.
pub(crate) fn values<'a>(form: &'a str, name: &'a str) -> impl Iterator<Item = String> {
    pairs(form)
        .filter(move |(key, _)| decode(key).as_deref() == Some(name))
        .filter_map(|(_, value)| decode(value))
}
