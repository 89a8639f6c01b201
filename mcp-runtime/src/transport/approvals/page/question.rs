//! Writes a request's question, which is its author's text with an agent's values in it.

use maud::{Markup, html};

use super::values::number;
use crate::call::ApprovalRequest;
use crate::legible::{legible, without_needless_escapes};
use crate::text::cut;
use crate::transport::page::untrusted;

/// Its line breaks are its author's, since those of a value are escaped in its JSON.
pub(super) fn write(request: &ApprovalRequest, max_chars: usize) -> Markup {
    let text =
        cut(&without_needless_escapes(request.headline.as_ref().unwrap_or(&request.question)), max_chars);
    html! { p.question dir="auto" { @for (index, own) in text.lines().enumerate() { @if index > 0 { br; } (line(own)) } } }
}

/// Each quoted value stands apart, so that one in Hebrew or Persian cannot swap places with the amount beside it.
fn line(text: &str) -> Markup {
    let mut is_escaped = false;
    let parts = text.split(|c| {
        let is_quote = c == '"' && !is_escaped;
        is_escaped = c == '\\' && !is_escaped;
        is_quote
    });
    html! {
        @for (index, part) in parts.enumerate() {
            @if index > 0 { "\"" }
            @if index % 2 == 1 { (untrusted(part)) } @else { (with_numbers(&legible(part))) }
        }
    }
}

fn with_numbers(text: &str) -> Markup {
    let is_number = |word: &str| word.len() > 4 && word.bytes().all(|byte| byte.is_ascii_digit());
    html! {
        @for piece in text.split_inclusive(' ') {
            @let (word, rest) = piece.split_at(piece.trim_end_matches([' ', ',', '.', '?']).len());
            @if is_number(word) { (number(word)) (rest) } @else { (piece) }
        }
    }
}
