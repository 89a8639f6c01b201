//! Text that has a `format`.
//!
//! On a `String`, the format is the only check, and is enforced. But a `Url` or a date parses its
//! text itself, and takes more than the format's standard does. There the type has the last word.
//! Both have the same schema, so the type is asked which it is.

use serde_json::Value;

use super::Checker;
use super::filler::looks_like_filler;
use crate::arguments::place::Place;
use crate::arguments::trial::Fact;
use crate::schema::describe::format_example;
use crate::schema::shape::Text;

/// A type that takes any of these, where the format does not, has not parsed it. They differ, so
/// that a check of the length or the characters alone does not pass for parsing.
const NONSENSE: [&str; 5] = ["x", "7", "NONSENSE", "nonsense", "this is not a value of any kind"];

impl Checker<'_> {
    /// Whether the text has the format, or is for a type that parses it by rules of its own.
    pub(super) fn fits_format(&mut self, text: &Text, content: &str, place: &Place<'_>) -> bool {
        let Some(rule) = &text.format_rule else { return true };
        let has_format = |content: &str| self.apply(rule, &content.into(), content.len()).is_ok();
        if has_format(content) {
            return true;
        }
        let (anchor, path) = place.nearest_field();
        let is_parsed = || {
            NONSENSE.iter().all(|nonsense| has_format(nonsense) || !self.type_takes(text, nonsense, place))
        };
        !looks_like_filler(content)
            && self.trials.remember(Fact::ParsesText, anchor, &path, is_parsed)
            // The type sees the text again when it is bound, so it is safe to pass on unasked.
            && (self.trials.is_half_spent() || self.type_takes(text, content, place))
    }

    /// Whether the type takes this filler as a text like any other.
    pub(super) fn type_takes_filler(&self, text: &Text, filler: &str, place: &Place<'_>) -> bool {
        let (anchor, path) = place.nearest_field();
        let filler = if filler.is_empty() { "" } else { "null" };
        let question = format!("{path} {filler}");
        self.trials.remember(Fact::TakesFiller, anchor, &question, || self.type_takes(text, filler, place))
    }

    /// A trial can fail over the made-up values around the text. Then it fails for a good text too.
    fn type_takes(&self, text: &Text, content: &str, place: &Place<'_>) -> bool {
        let trial = self.trials.decode(place, Value::from(content).to_string());
        let good = text.format.as_deref().and_then(format_example);
        trial.is_ok() || trial == self.trials.decode(place, Value::from(good).to_string())
    }
}
