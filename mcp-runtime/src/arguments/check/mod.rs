//! Checks a value against a shape, and repairs it where it has exactly one lossless reading.
//!
//! [`Checker::check`] picks the alternatives of the shape that take the value's JSON type, and hands the
//! value to [`scalar`], [`list`] or [`object`], or to [`union`] if there are several. Each gives a
//! [`Verdict`]. A string that fits no alternative is read as the JSON that it holds, unless it is a
//! [`placeholder`]. What the check finds out about the value is kept as a [`Reading`].
//!
//! It runs none of the application's code on a value. What a type takes beyond its schema is in the
//! shapes' facts, and what those cannot say is left as an [`Assumption`] for the decoding to confirm.

pub(super) mod fast_path;
mod list;
pub(super) mod object;
mod placeholder;
mod scalar;
mod union;
pub(super) mod verdict;

use std::cell::Cell;
use std::collections::HashMap;

use self::verdict::{Assumption, Verdict};
use super::cost::step_limit;
use super::path::Path;
use super::reading::Reading;
use crate::json::{Json, JsonText, MAX_DEPTH, Node, Type};
use crate::schema::rules::{OtherRules, Violation};
use crate::schema::shape::{Alternative, Kind, ShapeId, Shapes, fold};

/// JSON inside strings is read again at each level. In all, a call may read this many times its
/// own size, and this many bytes more.
const REREAD_FACTOR: usize = 16;
const REREAD_BASE: usize = 256 * 1024;

/// Reading or writing this many bytes counts as one step.
const BYTES_IN_A_STEP: usize = 16;

/// A value that has passed the check.
pub(super) struct Checked {
    /// `None` if it needs no repair. Otherwise the other fields are about the text before the repair.
    pub repaired: Option<String>,
    pub reading: Reading,
    pub assumptions: Vec<Assumption>,
    pub has_placeholders: bool,
}

/// Checks the value at `path`. `ignored` has the top-level keys to drop, unless the tool takes them.
pub(super) fn check(
    shapes: &Shapes,
    ignored: &[String],
    id: ShapeId,
    node: Node<'_>,
    path: &Path<'_>,
) -> Result<Checked, Vec<String>> {
    let mut checker = Checker::new(shapes, ignored, node.text().len());
    let verdict = checker.check(id, node, path);
    if checker.budget.is_spent() {
        let limit = step_limit(node.text().len());
        return Err(vec![format!(
            "arguments: too costly to check; the limit is {limit} steps. Send less at once"
        )]);
    }
    if !verdict.passes() {
        return Err(verdict.errors().to_vec());
    }
    let repaired = if verdict.is_unchanged() { None } else { verdict.text(node) };
    let Checker { reading, has_placeholders, .. } = checker;
    Ok(Checked { repaired, reading, assumptions: verdict.assumptions().to_vec(), has_placeholders })
}

/// The arguments, repaired with `null` for each placeholder. Stored exact fingerprints depend on this text.
pub(super) fn with_null_placeholders(
    shapes: &Shapes,
    ignored: &[String],
    arguments: Node<'_>,
) -> Option<String> {
    let mut checker =
        Checker { nulls_placeholders: true, ..Checker::new(shapes, ignored, arguments.text().len()) };
    let verdict = checker.check(Shapes::ROOT, arguments, &Path::ROOT);
    verdict.text(arguments).filter(|_| verdict.assumptions().iter().all(|assumed| assumed.property.is_some()))
}

/// Whether the arguments need no repair and no assumption, as far as the budget allows finding out.
pub(super) fn finds_valid(shapes: &Shapes, arguments: &JsonText) -> bool {
    let mut checker = Checker::new(shapes, &[], arguments.get().len());
    Json::index(arguments, MAX_DEPTH).is_ok_and(|json| {
        matches!(checker.check(Shapes::ROOT, json.root(), &Path::ROOT), Verdict::Valid)
            || checker.budget.is_spent()
    })
}

/// How a value is read that need not pass, such as a default.
pub(super) fn read(shapes: &Shapes, id: ShapeId, node: Node<'_>) -> Reading {
    let mut checker = Checker::new(shapes, &[], node.text().len());
    checker.check(id, node, &Path::ROOT);
    checker.reading
}

/// The steps that a check has left.
struct Budget(Cell<usize>);

impl Budget {
    /// Whether there were that many left. If not, nothing is left afterwards.
    fn spend(&self, steps: usize) -> bool {
        self.0.set(self.0.get().saturating_sub(steps));
        !self.is_spent()
    }

    fn is_spent(&self) -> bool {
        self.0.get() == 0
    }
}

/// The state of one check.
pub(super) struct Checker<'a> {
    shapes: &'a Shapes,
    ignored: &'a [String],
    /// Once it is spent, every verdict is a refusal that says nothing about the value.
    budget: Budget,
    reading: Reading,
    /// Set when a client's own key is dropped, for the union that tries its variants.
    has_dropped_client_key: bool,
    has_placeholders: bool,
    /// See [`with_null_placeholders`].
    nulls_placeholders: bool,
    /// Which properties were seen, for every object that is open.
    seen: Vec<bool>,
    /// Verdicts by shape, node and [`Path::is_silent`], kept while a union tries its variants. Without
    /// them, nested unions take exponential time.
    memo: Option<HashMap<(ShapeId, usize, bool), Verdict>>,
    reread_budget: usize,
}

impl<'a> Checker<'a> {
    /// `size` is that of the value, in bytes.
    pub(super) fn new(shapes: &'a Shapes, ignored: &'a [String], size: usize) -> Self {
        Self {
            shapes,
            ignored,
            budget: Budget(Cell::new(step_limit(size))),
            reading: Reading::default(),
            has_dropped_client_key: false,
            has_placeholders: false,
            nulls_placeholders: false,
            seen: Vec::new(),
            memo: None,
            reread_budget: size.saturating_mul(REREAD_FACTOR).saturating_add(REREAD_BASE),
        }
    }

    fn check(&mut self, id: ShapeId, node: Node<'_>, path: &Path<'_>) -> Verdict {
        if !self.budget.spend(1) {
            return Verdict::Refused;
        }
        let is_worth_keeping = node.is_container() || node.ty() == Type::String;
        let Some(memo) = self.memo.as_ref().filter(|_| is_worth_keeping) else {
            return self.check_anew(id, node, path);
        };
        // A silent verdict serves a check that is not silent too, unless it has an error to format.
        let silent = memo.get(&(id, node.index, true)).filter(|verdict| path.is_silent || verdict.passes());
        if let Some(verdict) = silent.or_else(|| memo.get(&(id, node.index, false))) {
            return verdict.clone();
        }
        let verdict = self.check_anew(id, node, path);
        if let Some(memo) = &mut self.memo {
            self.budget.spend(4);
            memo.insert((id, node.index, path.is_silent), verdict.clone());
        }
        verdict
    }

    /// Runs `work` with a memo, which lasts until the outermost such call returns.
    fn remembering<T>(&mut self, work: impl FnOnce(&mut Self) -> T) -> T {
        let is_outermost = self.memo.is_none();
        self.memo.get_or_insert_default();
        let result = work(self);
        if is_outermost {
            self.memo = None;
        }
        result
    }

    fn check_anew(&mut self, id: ShapeId, node: Node<'_>, path: &Path<'_>) -> Verdict {
        let shape = &self.shapes[id];
        let path = &path.hiding_if(shape.sensitive);
        let ty = node.ty();
        // Where a key can be left out, its object has seen to that. Here the value must stay.
        if ty == Type::String && shape.is_nullable() && self.is_placeholder(id, node, path) {
            return Verdict::replace("null");
        }
        let mut fitting = shape.alternatives.iter().filter(|alternative| alternative.takes(ty));
        let verdict = match (fitting.next(), fitting.next()) {
            (None, _) => None,
            (Some(only), None) => self.check_form(only, node, path),
            (Some(_), Some(_)) => self.check_union(id, node, path),
        };
        verdict.or_else(|| self.unquote(id, node, path)).unwrap_or_else(|| {
            let shapes = self.shapes;
            self.error(path, || path.mismatch(node, shapes[id].holds_sensitive, &shapes.expectation(id, 1)))
        })
    }

    /// The verdict on a value that has an error. The error is formatted only if somebody may read it.
    fn error(&self, path: &Path<'_>, format: impl FnOnce() -> String) -> Verdict {
        if path.is_silent || self.budget.is_spent() {
            return Verdict::Refused;
        }
        let line = format();
        self.budget.spend(line.len() / 4);
        Verdict::error(line)
    }

    /// The errors of an assumption are formatted even in a silent check, whose verdict is used if it passes.
    fn assumption<const N: usize>(&self, property: Option<&str>, errors: [String; N]) -> Assumption {
        self.budget.spend(errors.iter().map(|line| line.len() / 4).sum());
        Assumption { property: property.map(Into::into), errors: errors.into() }
    }

    /// `None` when the value is not of this alternative, and there is no more to say than that.
    fn check_form(
        &mut self,
        alternative: &'a Alternative,
        node: Node<'_>,
        path: &Path<'_>,
    ) -> Option<Verdict> {
        let verdict = match &alternative.kind {
            Kind::List(list) => self.check_list(alternative, list, node, path),
            Kind::Object(object) => self.check_object(alternative, object, node, path),
            _ => self.check_scalar(alternative, node, path)?,
        };
        let Some(rules) = alternative.other_rules.as_ref().filter(|_| verdict.passes()) else {
            return Some(verdict);
        };
        let text = verdict.text(node)?;
        // A `Value` takes many times the memory of a container's text, and as long to build.
        let steps = if node.is_container() { text.len() } else { text.len() / BYTES_IN_A_STEP };
        if !self.budget.spend(steps) {
            return Some(Verdict::Refused);
        }
        let value = serde_json::from_str(&text).ok()?;
        match self.apply(rules, &value, text.len()) {
            Ok(()) => Some(verdict),
            Err(Violation::Rule(error))
                if error.kind().keyword() != "pattern" || !matches!(alternative.kind, Kind::Text(_)) =>
            {
                Some(self.broken_rule(alternative, node, path, error.masked_with("it")))
            }
            // What is expected of a text already names its pattern.
            Err(Violation::Rule(_) | Violation::Undecided) => None,
        }
    }

    /// Checks a value of `size` bytes, and pays for any backtracking.
    fn apply<'v>(
        &self,
        rules: &'v OtherRules,
        value: &'v serde_json::Value,
        size: usize,
    ) -> Result<(), Violation<'v>> {
        rules.check(value, size, |steps| self.budget.spend(steps))
    }

    fn broken_rule(
        &self,
        alternative: &Alternative,
        node: Node<'_>,
        path: &Path<'_>,
        rule: impl std::fmt::Display,
    ) -> Verdict {
        self.error(path, || {
            let shapes = self.shapes;
            let holds_sensitive = alternative.children().iter().any(|&child| shapes[child].holds_sensitive);
            path.mismatch(
                node,
                holds_sensitive,
                &format!("{} ({rule})", shapes.form_expectation(alternative, 0)),
            )
        })
    }

    /// [`fold`], paid for. Once the budget is spent, the result does not matter and is empty.
    fn folded(&self, name: &str) -> String {
        if self.budget.spend(1 + name.len() / 2) { fold(name) } else { String::new() }
    }

    /// Reads a string as the JSON that it holds, where the shape takes no text.
    fn unquote(&mut self, id: ShapeId, node: Node<'_>, path: &Path<'_>) -> Option<Verdict> {
        let shape = &self.shapes[id];
        let content = node.string()?;
        if self.nulls_placeholders && content.is_empty() && shape.is_nullable() && !shape.is_free_text() {
            return Some(Verdict::replace("null"));
        }
        if shape.alternatives.iter().any(|alternative| matches!(alternative.kind, Kind::Text(_))) {
            return None;
        }
        let Some(budget) = self.reread_budget.checked_sub(content.len()) else {
            return Some(self.error(path, || path.error("too much JSON inside strings; send it as JSON")));
        };
        self.reread_budget = budget;
        self.budget.spend(content.len() / BYTES_IN_A_STEP);
        let truth = ["true", "false"].into_iter().find(|word| content.trim().eq_ignore_ascii_case(word));
        let inner = Path { depth: path.depth + 1, ..*path };
        let json = Json::parse(truth.unwrap_or(&content), MAX_DEPTH.checked_sub(inner.depth)?).ok()?;
        // Nodes are numbered for each text, so what is kept by their numbers is put aside.
        let outer = (self.memo.take(), std::mem::take(&mut self.reading));
        let verdict = self.check(id, json.root(), &inner);
        (self.memo, self.reading) = outer;
        match verdict.text(json.root()) {
            // A `null` under more quotes than a placeholder has must not pass for one that was meant.
            Some(text) if text == "null" && !self.nulls_placeholders => None,
            Some(text) => Some(Verdict::replace(text).assuming(verdict.assumptions().to_vec())),
            // The errors inside a container, and the one about lost digits, say more than a mismatch.
            None => (json.root().is_container() || scalar::is_huge_float(json.root())).then_some(verdict),
        }
    }
}
