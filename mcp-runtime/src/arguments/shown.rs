//! Puts a call's arguments before the person who is to approve it: in its question, or all of them.
//!
//! The person must see what the method gets, so values are in their canonical form. They stay JSON,
//! so that the model's text stands in quotes and cannot pass for the question's own.

use std::fmt::Write;
use std::mem::take;

use serde::{Deserialize, Serialize};

use super::Arguments;
use super::canonical::{Canonical, CanonicalSink, HIDDEN, Sorted};
use super::reading::Certainty;
use crate::schema::input::Input;
use crate::schema::shape::Shapes;
use crate::text::{cut, visible};

/// The most characters of one argument that a question shows.
const MAX_SHOWN: usize = 500;

/// The most characters of each text inside an argument that does not fit. So one long text does
/// not push the values after it out of sight.
const MAX_SHOWN_OF_A_PART: usize = 80;

/// Where all arguments are shown: the most characters of one, and of all. Once those are used up,
/// each further argument still gets as many as in a question.
const MAX_LISTED: usize = 10_000;
const MAX_LISTED_IN_ALL: usize = 30_000;

/// The most keys of a flattened map that are shown.
const MAX_ENTRIES: usize = 100;

/// The most characters and the most values of the arguments that the page shows.
const MAX_WHOLE: usize = 8_000_000;
const MAX_WHOLE_VALUES: usize = 100_000;

const CHANGING_DEFAULT: &str = "(its default at the time that the call runs)";
const TOO_LARGE: &str = "(too large to show)";

/// An argument as a person reads it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct ShownArgument {
    pub name: String,
    /// JSON, in which a note in brackets stands for what is hidden or cut.
    pub value: String,
}

impl Arguments {
    /// One argument, for a question. `input` is that of their tool.
    pub(crate) fn quote(&self, input: &Input, name: &str) -> String {
        let shown = self.with_canonical(input, |canonical, root| {
            excerpt(MAX_SHOWN, &[MAX_SHOWN_OF_A_PART], |out| write_argument(canonical, &root, name, out))
        });
        shown.unwrap_or_else(|| TOO_LARGE.to_owned())
    }

    /// Every argument that was given or has a default, in the order of the method's signature. Long ones are cut.
    pub(crate) fn show_all(&self, input: &Input) -> Vec<ShownArgument> {
        let mut unused = MAX_LISTED_IN_ALL;
        let shown = self.show(input, MAX_ENTRIES, |name, write| {
            let space = unused.clamp(MAX_SHOWN, MAX_LISTED);
            let value = excerpt(
                space,
                &[space / 3, (space / 10).max(MAX_SHOWN_OF_A_PART), MAX_SHOWN_OF_A_PART],
                write,
            );
            unused = unused.saturating_sub(if value == NOT_GIVEN { 0 } else { value.chars().count() });
            ShownArgument { name: visible(&cut(name, MAX_SHOWN_OF_A_PART)), value }
        });
        shown.unwrap_or_else(|| all_as(TOO_LARGE))
    }

    /// The same, with nothing cut. `None` if that is more than a page can show.
    pub(crate) fn show_whole(&self, input: &Input) -> Option<Vec<ShownArgument>> {
        let mut all = Excerpt::new(MAX_WHOLE, MAX_WHOLE);
        let shown = self.show(input, usize::MAX, |name, write| {
            write(&mut all);
            all.values += 1;
            ShownArgument { name: name.to_owned(), value: take(&mut all.shown) }
        });
        shown.filter(|_| !all.is_cut && all.values <= MAX_WHOLE_VALUES)
    }

    /// `show_one` is given each argument's name, and what writes its value.
    fn show(
        &self,
        input: &Input,
        max_entries: usize,
        mut show_one: impl FnMut(&str, &mut dyn FnMut(&mut Excerpt)) -> ShownArgument,
    ) -> Option<Vec<ShownArgument>> {
        let shapes = &input.shapes[Shapes::ROOT];
        self.with_canonical(input, |canonical, root| {
            if shapes.sensitive || (shapes.holds_sensitive && root.certainty != Certainty::Sure) {
                return all_as(HIDDEN);
            }
            let has_secret_entries = canonical.has_secret_entries(&root);
            let declared =
                root.object.declared_order.iter().map(|&index| &*root.object.properties[index].name);
            let entries = root.entries.keys().take(if has_secret_entries { 0 } else { max_entries });
            let mut shown = Vec::new();
            for name in declared.chain(entries.map(|key| &**key)) {
                let left_out = root.object.position(name).filter(|&index| root.properties[index].is_none());
                // An approval covers what is shown, so a value that changes by itself could never be approved.
                let is_changing = left_out
                    .is_some_and(|index| canonical.has_changing_default(&root.object.properties[index]));
                let argument = show_one(name, &mut |out| {
                    if is_changing {
                        out.token(CHANGING_DEFAULT);
                    } else {
                        write_argument(canonical, &root, name, out);
                    }
                });
                shown.extend((argument.value != NOT_GIVEN).then_some(argument));
            }
            let rest = match root.entries.len().saturating_sub(max_entries) {
                _ if has_secret_entries => Some(HIDDEN.to_owned()),
                0 => None,
                more => Some(format!("({more} more arguments)")),
            };
            shown.extend(rest.map(|value| ShownArgument { name: "…".to_owned(), value }));
            shown
        })
    }
}

fn all_as(note: &str) -> Vec<ShownArgument> {
    vec![ShownArgument { name: "arguments".to_owned(), value: note.to_owned() }]
}

/// As much of what `write` writes as fits in `room` characters. If a list or an object does not fit, its
/// texts are cut to the first of the `shorter` lengths with which it does, or else to the last.
fn excerpt(room: usize, shorter: &[usize], mut write: impl FnMut(&mut Excerpt)) -> String {
    let mut with_texts_of = |longest_text| {
        let mut excerpt = Excerpt::new(room, longest_text);
        write(&mut excerpt);
        excerpt
    };
    let mut excerpt = with_texts_of(room);
    if excerpt.is_cut && excerpt.shown.starts_with(['[', '{']) {
        for &longest_text in shorter {
            excerpt = with_texts_of(longest_text);
            if excerpt.missing == 0 {
                break;
            }
        }
    }
    excerpt.finish()
}

fn write_argument<'a>(canonical: &mut Canonical<'a>, root: &Sorted<'a, '_>, name: &str, out: &mut Excerpt) {
    let Some(index) = root.object.position(name) else {
        return match root.entries.get(name) {
            Some(&(shape, value)) => canonical.write(shape, value, out),
            None => out.token(NOT_GIVEN),
        };
    };
    let property = &root.object.properties[index];
    match root.properties[index] {
        Some(_) => canonical.write_property(root, index, out),
        None if root.may_hide_property => out.token("(not known)"),
        // A default of `null` is `None`, which is not the `null` that an agent can send to erase.
        None => match canonical.default_at_root(property).filter(|default| default != "null") {
            Some(default) => canonical.write_json(property.shape, &default, out),
            None => out.token(NOT_GIVEN),
        },
    }
}

const NOT_GIVEN: &str = "(not given)";

/// As much of a value as a question has room for. Each cut says how much is missing.
struct Excerpt {
    shown: String,
    longest_text: usize,
    /// How many more characters may be shown.
    room: usize,
    /// How many characters came when there was no more room.
    missing: usize,
    is_cut: bool,
    /// How many items and members have followed another.
    values: usize,
}

impl Excerpt {
    fn new(room: usize, longest_text: usize) -> Self {
        Self { shown: String::new(), longest_text, room, missing: 0, is_cut: false, values: 0 }
    }

    fn say_missing(&mut self, count: usize) {
        if count > 0 {
            _ = write!(self.shown, "… ({count} more character{})", if count == 1 { "" } else { "s" });
        }
    }

    fn skip(&mut self, count: usize) {
        (self.room, self.missing, self.is_cut) = (0, self.missing + count, self.is_cut || count > 0);
    }

    fn finish(mut self) -> String {
        self.say_missing(self.missing);
        visible(&self.shown)
    }
}

impl CanonicalSink for Excerpt {
    const IS_FOR_READING: bool = true;

    /// A token is shown whole or not at all, as the start of a number is another number.
    fn token(&mut self, token: &str) {
        let length = token.chars().count();
        self.values += usize::from(token == ",");
        match self.room.checked_sub(length) {
            Some(room) => {
                self.room = room;
                self.shown.push_str(token);
            }
            None => self.skip(length),
        }
    }

    fn text(&mut self, content: &str) {
        const QUOTES: usize = 2;
        let length = content.chars().count();
        if self.room == 0 {
            return self.skip(length + QUOTES);
        }
        let kept = length.min(self.longest_text).min(self.room);
        self.room = self.room.saturating_sub(kept + QUOTES);
        self.is_cut |= kept < length;
        // The quotes are closed first, so that the model's text cannot pass for the note of a cut.
        self.shown.text(&content.chars().take(kept).collect::<String>());
        self.say_missing(length - kept);
    }
}
