//! Numbers, text and choices.

use serde_json::Value;

use super::placeholder::looks_like_placeholder;
use super::verdict::Verdict;
use super::{BYTES_IN_A_STEP, Checker};
use crate::arguments::path::Path;
use crate::json::{Exact, MAX_SAFE_INTEGER, Node, Type};
use crate::schema::shape::{Alternative, Bounds, Kind, Text, fold};

/// The most characters of a decimal, written out. Parsing a longer one takes quadratic time.
const MAX_DECIMAL_LENGTH: usize = 10_000;

impl Checker<'_> {
    /// The value is of a JSON type that the alternative takes. `None` when it does not fit.
    pub(super) fn check_scalar(
        &self,
        alternative: &Alternative,
        node: Node<'_>,
        path: &Path<'_>,
    ) -> Option<Verdict> {
        if !node.is_container() && !self.budget.spend(node.text().len() / BYTES_IN_A_STEP) {
            return Some(Verdict::Refused);
        }
        match &alternative.kind {
            Kind::Integer { min, max } => self.integer(node, path, |number| {
                number.map_or(*max == i128::MAX, |n| (*min..=*max).contains(&n))
            }),
            Kind::Number { bounds, .. } => bounds.admit(node.float()?).then_some(Verdict::Valid),
            Kind::Decimal(bounds) => self.decimal(alternative, *bounds, node, path),
            Kind::Text(text) => self.text(alternative, text, node, path),
            Kind::Choice(choices) => self.choice(alternative, choices, node, path),
            Kind::Any | Kind::Null | Kind::Bool | Kind::List(_) | Kind::Object(_) => Some(Verdict::Valid),
        }
    }

    /// On a `String`, a format is the only check, and is enforced. But a `Url` or a date parses its text
    /// itself, and takes more than the format's standard does. There the type has the last word.
    fn text(
        &self,
        alternative: &Alternative,
        text: &Text,
        node: Node<'_>,
        path: &Path<'_>,
    ) -> Option<Verdict> {
        let content = node
            .string()
            .filter(|content| text.length.is_free() || text.length.admits(content.chars().count()))?;
        if text
            .format_rule
            .as_ref()
            .is_none_or(|rule| self.apply(rule, &(*content).into(), content.len()).is_ok())
        {
            return Some(Verdict::Valid);
        }
        (alternative.facts.parses_text && !looks_like_placeholder(&content)).then(|| {
            let error = path.mismatch(node, false, &self.shapes.form_expectation(alternative, 1));
            Verdict::Valid.assuming(vec![self.assumption(None, [error])])
        })
    }

    /// `admits` is given `None` for a number that only a `u128` holds.
    fn integer(
        &self,
        node: Node<'_>,
        path: &Path<'_>,
        admits: impl Fn(Option<i128>) -> bool,
    ) -> Option<Verdict> {
        if let Some(number) = node.short_integer() {
            return admits(Some(number.into())).then_some(Verdict::Valid);
        }
        let text = node.text();
        let plain = Some(Exact::read(text)?.reduced()).filter(Exact::is_whole)?.plain();
        let number = plain.parse::<i128>().ok();
        if (number.is_none() && plain.parse::<u128>().is_err()) || !admits(number) {
            return None;
        }
        if plain == text {
            return Some(Verdict::Valid);
        }
        if may_have_lost_digits(text, &plain) {
            let expected =
                "an integer with all its digits and no `.` or `e`, as a float this large has lost some";
            return Some(self.error(path, || path.mismatch(node, false, expected)));
        }
        Some(Verdict::replace(plain))
    }

    fn decimal(
        &self,
        alternative: &Alternative,
        bounds: Bounds,
        node: Node<'_>,
        path: &Path<'_>,
    ) -> Option<Verdict> {
        let content = node.string();
        let exact = Exact::read(content.as_deref().unwrap_or(node.text()))?;
        let plain = exact.plain();
        // An exponent makes a short number long.
        self.budget.spend(plain.len() / 2);
        if plain.len() > MAX_DECIMAL_LENGTH {
            let expected = format!("a decimal number of at most {MAX_DECIMAL_LENGTH} characters");
            return Some(self.error(path, || path.mismatch(node, false, &expected)));
        }
        if !bounds.admit(plain.parse().ok()?) {
            return None;
        }
        if !exact.reduced().fits_96_bits() && !alternative.facts.takes_long_decimals {
            return Some(
                self.error(path, || path.mismatch(node, false, "a decimal number of at most 28 digits")),
            );
        }
        // It goes on as a string, so that it never passes through a float.
        Some(if content.is_some_and(|content| content == plain) {
            Verdict::Valid
        } else {
            Verdict::replace(format!("\"{plain}\""))
        })
    }

    fn choice(
        &self,
        alternative: &Alternative,
        choices: &[Value],
        node: Node<'_>,
        path: &Path<'_>,
    ) -> Option<Verdict> {
        let Some(content) = node.string() else { return self.choice_that_is_no_text(choices, node, path) };
        self.budget.spend(choices.len() / 32);
        if choices.iter().any(|choice| choice == &*content) {
            return Some(Verdict::Valid);
        }
        let folded = self.folded(&content);
        self.budget.spend(2 * choices.len());
        let mut alike =
            choices.iter().filter(|choice| choice.as_str().is_some_and(|choice| fold(choice) == folded));
        match (alike.next(), alike.next()) {
            (Some(only), None) if !folded.is_empty() => Some(Verdict::replace(only.to_string())),
            _ => alternative.facts.alias(&content).map(|_| Verdict::Valid),
        }
    }

    fn choice_that_is_no_text(&self, choices: &[Value], node: Node<'_>, path: &Path<'_>) -> Option<Verdict> {
        if node.ty() == Type::Number && choices.iter().all(|choice| choice.is_i64() || choice.is_u64()) {
            let is_listed = |number: Option<i128>| {
                choices
                    .iter()
                    .any(|choice| choice.as_number().and_then(serde_json::Number::as_i128) == number)
            };
            return self.integer(node, path, is_listed);
        }
        // A container is parsed only if it could be a choice, as it can be very large.
        let is_alike = |choice: &Value| {
            !choice.is_string() && node.is_container() == (choice.is_array() || choice.is_object())
        };
        let is_comparable = choices.iter().any(is_alike) && self.budget.spend(node.text().len());
        (is_comparable && choices.contains(&node.text().parse().ok()?)).then_some(Verdict::Valid)
    }
}

/// Whether an integer that is written as a float may have been rounded by passing through one.
///
/// Up to 2^53 a float holds every integer. Past that, the digits are known to be the sender's own
/// only if all of them are written out, the last is no zero that could pad a float's digits, and no
/// float would be printed with them.
fn may_have_lost_digits(text: &str, plain: &str) -> bool {
    let is_safe = plain.trim_start_matches('-').parse().is_ok_and(|size: u64| size <= MAX_SAFE_INTEGER + 1);
    let is_a_floats = |float: f64| format!("{float}") == plain || format!("{float:.0}") == plain;
    !is_safe && (text.contains(['e', 'E']) || plain.ends_with('0') || plain.parse().is_ok_and(is_a_floats))
}

/// Whether it is a number past 2^53 that is written as a float.
#[expect(clippy::cast_precision_loss, reason = "a float holds this integer exactly")]
pub(super) fn is_huge_float(node: Node<'_>) -> bool {
    node.ty() == Type::Number
        && node.text().contains(['.', 'e', 'E'])
        && node.float().is_some_and(|number| number.abs() > MAX_SAFE_INTEGER as f64)
}
