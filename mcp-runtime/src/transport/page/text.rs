//! How a page shows times, errors, and text that is not its own.

use jiff::Timestamp;
use maud::{Markup, html};

use crate::legible::legible;
use crate::text::{count, cut};

/// The most characters of a name within a line.
const MAX_NAME_SHOWN: usize = 60;

/// Text that is not the page's own. Nothing in it is invisible, and it cannot turn the text around it.
pub(in crate::transport) fn untrusted(text: &str) -> Markup {
    html! { bdi { (legible(text)) } }
}

/// The same, for a text that keeps its line breaks.
pub(in crate::transport) fn foreign_lines(text: &str) -> Markup {
    html! {
        @for (index, line) in text.lines().enumerate() { @if index > 0 { br; } (untrusted(line)) }
        @if text.ends_with('\n') { " " span.quiet { "(and a line break)" } }
    }
}

pub(in crate::transport) fn short_name(subject: &str) -> Markup {
    html! { span.name { (untrusted(&cut(subject, MAX_NAME_SHOWN))) } }
}

/// Such as "3 minutes ago". The server does not know the reader's time zone.
pub(in crate::transport) fn time(moment: Timestamp) -> Markup {
    let distance = moment.duration_since(Timestamp::now());
    let length = match distance.as_mins().unsigned_abs() {
        0 => "less than a minute".to_owned(),
        minutes @ ..120 => count(minutes, "minute"),
        minutes @ ..2880 => count(minutes / 60, "hour"),
        minutes => count(minutes / 1440, "day"),
    };
    let text = if distance.is_positive() { format!("in {length}") } else { format!("{length} ago") };
    html! { time datetime=(format!("{moment:.0}")) { (text) } }
}

/// Such as "2 days ago (3 Mar 2026, 14:05 UTC)".
pub(in crate::transport) fn time_and_date(moment: Timestamp) -> Markup {
    html! { (time(moment)) " (" (moment.strftime("%-d %b %Y, %H:%M UTC")) ")" }
}

/// A reason as a sentence. Like every message, it may start in lower case and have names in backticks.
pub(in crate::transport) fn alert(reason: &str) -> Markup {
    let text = format!("{}.", capitalized(&legible(reason.trim_end_matches('.'))));
    html! {
        p.notice.bad role="alert" {
            @for (index, part) in text.split('`').enumerate() {
                @if index % 2 == 1 { code { (part) } } @else { (part) }
            }
        }
    }
}

pub(in crate::transport) fn capitalized(text: &str) -> String {
    let mut characters = text.chars();
    characters.next().into_iter().flat_map(char::to_uppercase).chain(characters).collect()
}
