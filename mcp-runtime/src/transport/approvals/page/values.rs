//! Writes values for somebody who is no programmer: labelled, whole, and a list of objects as a table.

use maud::{Markup, html};

use super::labels::ValueLabels;
use super::shown::DisplayValue;
use crate::legible::legible;
use crate::text::count;
use crate::transport::page::{foreign_lines, untrusted};

/// Objects with more keys than this between them are not alike enough for a table.
const MAX_COLUMNS: usize = 20;

/// Every cell repeats its key, so a longer one would multiply the size of the page.
const MAX_COLUMN_KEY: usize = 40;

/// About how many characters fit side by side on a phone, and on a wide screen. Text can wrap to the third width.
const NARROW: usize = 36;
const WIDE: usize = 75;
const TEXT_COLUMN: usize = 10;

/// A longer number may be split across lines, as it would not fit a phone.
const MAX_UNSPLIT: usize = 24;

pub(super) fn value(shown: &DisplayValue, labels: &ValueLabels<'_>) -> Markup {
    let note = |words: &str| html! { div.value.note { (words) } };
    match shown {
        DisplayValue::Null => note("(none)"),
        DisplayValue::Note(words) => note(&format!("({words})")),
        DisplayValue::Text(text) if text.is_empty() => note("(empty)"),
        DisplayValue::Text(text) if text.chars().all(|c| matches!(c, ' ' | '\n')) => {
            note("(only white space)")
        }
        DisplayValue::List(items) if items.is_empty() => note("(no items)"),
        DisplayValue::Object(own) if own.is_empty() => note("(nothing)"),
        DisplayValue::Bool(is_so) => html! { div.value { @if *is_so { "Yes" } @else { "No" } } },
        DisplayValue::Number(digits) => html! { div.value { (number(digits)) } },
        DisplayValue::Text(text) => html! {
            div.value dir="auto" {
                (foreign_lines(text))
                @if let Some(meaning) = labels.meaning_of(text) { div.quiet { (meaning) } }
            }
        },
        DisplayValue::Object(own) => members(own, labels),
        DisplayValue::List(items) => html! {
            p.quiet { (count(items.len(), "item")) }
            @if let Some(keys) = columns(items) {
                (table(items, &keys, labels.items()))
            } @else {
                ol.items { @for item in items { li { (value(item, labels.items())) } } }
            }
        },
    }
}

pub(super) fn members(members: &[(String, DisplayValue)], labels: &ValueLabels<'_>) -> Markup {
    html! {
        dl.values {
            @for (key, shown) in members {
                @let (label, own) = labels.member(key);
                dt { (untrusted(&label)) @if let Some(description) = own.take_description() { " " span.quiet { (description) } } }
                dd { (value(shown, own)) }
            }
        }
    }
}

/// The keys of the items, if a table can show them and would be at least half full. An item with a repeated
/// key would lose a value there.
fn columns(items: &[DisplayValue]) -> Option<Vec<&str>> {
    let mut keys = Vec::new();
    let mut filled_cells = 0;
    for item in items {
        let members = item.members()?;
        filled_cells += members.len();
        for (at, (key, _)) in members.iter().enumerate() {
            if !keys.contains(&&**key) {
                keys.push(&**key);
            }
            let is_repeated = members[..at].iter().any(|(earlier, _)| earlier == key);
            if keys.len() > MAX_COLUMNS || key.len() > MAX_COLUMN_KEY || is_repeated {
                return None;
            }
        }
    }
    (!keys.is_empty() && keys.len() * items.len() <= 2 * filled_cells).then_some(keys)
}

struct Column<'a, 'b> {
    key: &'a str,
    label: String,
    labels: &'a ValueLabels<'b>,
    is_numeric: bool,
    /// The fewest characters that it needs.
    width: usize,
}

fn table(items: &[DisplayValue], keys: &[&str], labels: &ValueLabels<'_>) -> Markup {
    let columns: Vec<Column<'_, '_>> = keys.iter().map(|key| Column::new(key, items, labels)).collect();
    let width: usize = columns.iter().map(|column| column.width + 2).sum();
    html! {
        @for column in &columns {
            @if let Some(description) = column.labels.take_description() {
                p.legend.quiet { b { (untrusted(&column.label)) ": " } (description) }
            }
        }
        table .wide[width > NARROW] .stacked[width > WIDE] {
            thead { tr { @for column in &columns { th scope="col" .numeric[column.is_numeric] { (untrusted(&column.label)) } } } }
            tbody {
                @for item in items {
                    tr {
                        @for column in &columns {
                            td .numeric[column.is_numeric] data-label=(legible(&column.label)) {
                                @if let Some(shown) = cell(item, column.key) { (value(shown, column.labels)) } @else { span.note { "(not given)" } }
                            }
                        }
                    }
                }
            }
        }
    }
}

impl<'a, 'b> Column<'a, 'b> {
    fn new(key: &'a str, items: &[DisplayValue], labels: &'a ValueLabels<'b>) -> Self {
        let (label, labels) = labels.member(key);
        let cells = || items.iter().filter_map(|item| cell(item, key));
        let needs = |shown: &DisplayValue| match shown {
            DisplayValue::Number(digits) => digits.len() + digits.len() / 6,
            DisplayValue::List(_) | DisplayValue::Object(_) => WIDE,
            DisplayValue::Text(text) if text.len() > WIDE => NARROW,
            DisplayValue::Text(_) | DisplayValue::Note(_) | DisplayValue::Bool(_) | DisplayValue::Null => {
                TEXT_COLUMN
            }
        };
        let width = cells().map(needs).chain(label.split(' ').map(str::len)).max().unwrap_or_default();
        Self {
            key,
            label,
            labels,
            width,
            is_numeric: cells().all(|shown| matches!(shown, DisplayValue::Number(_))),
        }
    }
}

fn cell<'a>(item: &'a DisplayValue, key: &str) -> Option<&'a DisplayValue> {
    item.members()?.iter().find(|(own, _)| own == key).map(|(_, shown)| shown)
}

/// The digits of a large number are set in threes, so that a million does not pass for a hundred thousand.
pub(super) fn number(text: &str) -> Markup {
    let (sign, rest) = text.split_at(usize::from(text.starts_with('-')));
    let (whole, fraction) = rest.split_at(rest.find(|c: char| !c.is_ascii_digit()).unwrap_or(rest.len()));
    let groups = whole.as_bytes().rchunks(if whole.len() > 4 { 3 } else { 4 }).rev();
    html! {
        @if text.len() > MAX_UNSPLIT { (text) } @else {
            span.number { (sign) @for group in groups { span { (String::from_utf8_lossy(group)) } } (fraction) }
        }
    }
}
