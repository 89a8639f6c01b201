//! Checks a value against a shape, and repairs it where it has exactly one lossless reading.
//!
//! [`Checker::check`] picks the forms of the shape that take the value's JSON type, and hands the
//! value to [`scalar`], [`list`] or [`object`], or to [`union`] if there are several. Each gives a
//! [`Verdict`]. A string that fits no form is read as the JSON that it holds, unless it is a
//! [`filler`]. [`alias`] and [`format`] ask the Rust type about text that the schema refuses.

mod alias;
pub(super) mod client_keys;
pub(super) mod fast_path;
mod filler;
mod format;
mod list;
pub(super) mod object;
mod scalar;
mod union;
pub(super) mod verdict;

use std::collections::HashMap;

pub(super) use self::union::Certainty;
use self::verdict::Verdict;
use super::aliases::Aliases;
use super::cost::{Budget, step_limit};
use super::place::Place;
use super::trial::Trials;
use crate::json::{Json, MAX_DEPTH, Node, Type};
use crate::schema::input::Input;
use crate::schema::rules::{Breach, OtherRules};
use crate::schema::shape::{Form, Kind, ShapeId, Shapes, fold};

/// JSON inside strings is read again at each level. In all, a call may read this many times its
/// own size, and this many bytes more.
const REREAD_FACTOR: usize = 16;
const REREAD_ALLOWANCE: usize = 256 * 1024;

/// Reading or writing this many bytes counts as one step.
const BYTES_IN_A_STEP: usize = 16;

/// Verdicts by shape, node and [`Place::is_silent`].
pub(super) type Memo = HashMap<(ShapeId, usize, bool), Verdict>;

/// The state of the check of one call's arguments.
pub(super) struct Checker<'a> {
    pub input: &'a Input,
    /// Once it is spent, every verdict is a refusal that says nothing about the value.
    pub budget: Budget,
    pub aliases: Aliases<'a>,
    ignored: &'a [String],
    /// Set when [a client's own key](client_keys) is dropped, for the union that tries its variants.
    has_dropped_client_key: bool,
    trials: Trials<'a>,
    /// Which properties were seen, for every object that is open.
    seen: Vec<bool>,
    /// Kept while a union tries its variants. Without it, nested unions take exponential time.
    memo: Option<Memo>,
    reread_budget: usize,
}

impl<'a> Checker<'a> {
    /// `size` is that of the arguments, in bytes.
    pub(super) fn new(input: &'a Input, ignored: &'a [String], size: usize) -> Self {
        Self {
            input,
            budget: Budget::new(step_limit(size)),
            aliases: Aliases::default(),
            ignored,
            has_dropped_client_key: false,
            trials: Trials::new(input),
            seen: Vec::new(),
            memo: None,
            reread_budget: size.saturating_mul(REREAD_FACTOR).saturating_add(REREAD_ALLOWANCE),
        }
    }

    pub(super) fn check_root(&mut self, arguments: &Json<'_>) -> Verdict {
        self.check(Shapes::ROOT, arguments.root(), &Place::ROOT)
    }

    pub(super) fn check(&mut self, id: ShapeId, node: Node<'_>, place: &Place<'_>) -> Verdict {
        if !self.budget.spend(1) {
            return Verdict::Refused;
        }
        let is_worth_keeping = node.is_container() || node.ty() == Type::String;
        let Some(memo) = self.memo.as_ref().filter(|_| is_worth_keeping) else {
            return self.check_anew(id, node, place);
        };
        // A silent verdict serves a check that is not silent too, unless it has a fault to word.
        let silent = memo.get(&(id, node.index, true)).filter(|verdict| place.is_silent || verdict.passes());
        if let Some(verdict) = silent.or_else(|| memo.get(&(id, node.index, false))) {
            return verdict.clone();
        }
        let verdict = self.check_anew(id, node, place);
        if let Some(memo) = &mut self.memo {
            self.budget.spend(4);
            memo.insert((id, node.index, place.is_silent), verdict.clone());
        }
        verdict
    }

    /// Starts a memo unless there is one, and says whether it did. Whoever starts one must end it.
    pub(super) fn start_memo(&mut self) -> bool {
        let is_new = self.memo.is_none();
        self.memo.get_or_insert_default();
        is_new
    }

    /// Nodes are numbered for each text, so the memo is put aside while another text is checked.
    pub(super) fn replace_memo(&mut self, memo: Option<Memo>) -> Option<Memo> {
        std::mem::replace(&mut self.memo, memo)
    }

    /// Runs `work` with a memo, which lasts until the outermost such call returns.
    pub(super) fn remembering<T>(&mut self, work: impl FnOnce(&mut Self) -> T) -> T {
        let is_outermost = self.start_memo();
        let result = work(self);
        if is_outermost {
            self.memo = None;
        }
        result
    }

    fn check_anew(&mut self, id: ShapeId, node: Node<'_>, place: &Place<'_>) -> Verdict {
        let shape = &self.input.shapes[id];
        let place = &place.hiding_if(shape.sensitive);
        let ty = node.ty();
        // Where a key can be left out, its object has seen to that. Here the value must stay.
        if ty == Type::String && shape.is_nullable() && self.is_filler(id, node, place) {
            return Verdict::replace("null");
        }
        let mut fitting = shape.forms.iter().filter(|form| form.takes(ty));
        let verdict = match (fitting.next(), fitting.next()) {
            (None, _) => None,
            (Some(only), None) => self.check_form(only, node, place),
            (Some(_), Some(_)) => self.check_union(id, node, place),
        };
        verdict.or_else(|| self.unquote(id, node, place)).unwrap_or_else(|| {
            let shapes = &self.input.shapes;
            self.fault(place, || place.mismatch(node, shapes[id].holds_sensitive, &shapes.expectation(id, 1)))
        })
    }

    /// The verdict on a value that has a fault. The fault is worded only if somebody may read it.
    fn fault(&self, place: &Place<'_>, word: impl FnOnce() -> String) -> Verdict {
        if place.is_silent || self.budget.is_spent() {
            return Verdict::Refused;
        }
        let line = word();
        self.budget.spend(line.len() / 4);
        Verdict::fault(line)
    }

    /// `None` when the value is not of this form, and there is no more to say than that.
    fn check_form(&mut self, form: &'a Form, node: Node<'_>, place: &Place<'_>) -> Option<Verdict> {
        let verdict = match &form.kind {
            Kind::List(list) => self.check_list(form, list, node, place),
            Kind::Object(object) => self.check_object(form, object, node, place),
            scalar => self.check_scalar(scalar, node, place)?,
        };
        let Some(rules) = form.other_rules.as_ref().filter(|_| verdict.passes()) else {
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
            Err(Breach::Rule(error))
                if error.kind().keyword() != "pattern" || !matches!(form.kind, Kind::Text(_)) =>
            {
                Some(self.broken_rule(form, node, place, error.masked_with("it")))
            }
            // What is expected of a text already names its pattern.
            Err(Breach::Rule(_) | Breach::Undecided) => None,
        }
    }

    /// Checks a value of `size` bytes, and pays for any backtracking.
    fn apply<'v>(
        &self,
        rules: &'v OtherRules,
        value: &'v serde_json::Value,
        size: usize,
    ) -> Result<(), Breach<'v>> {
        rules.check(value, size, |steps| self.budget.spend(steps))
    }

    fn broken_rule(
        &self,
        form: &Form,
        node: Node<'_>,
        place: &Place<'_>,
        rule: impl std::fmt::Display,
    ) -> Verdict {
        self.fault(place, || {
            let shapes = &self.input.shapes;
            let holds_sensitive = form.children().iter().any(|&child| shapes[child].holds_sensitive);
            place.mismatch(node, holds_sensitive, &format!("{} ({rule})", shapes.form_expectation(form, 0)))
        })
    }

    /// [`fold`], paid for. Once the budget is spent, the result does not matter and is empty.
    fn folded(&self, name: &str) -> String {
        if self.budget.spend(1 + name.len() / 2) { fold(name) } else { String::new() }
    }

    /// Reads a string as the JSON that it holds, where the shape takes no text.
    fn unquote(&mut self, id: ShapeId, node: Node<'_>, place: &Place<'_>) -> Option<Verdict> {
        let (shape, content) = (&self.input.shapes[id], node.string()?);
        if shape.forms.iter().any(|form| matches!(form.kind, Kind::Text(_))) {
            return None;
        }
        let Some(budget) = self.reread_budget.checked_sub(content.len()) else {
            return Some(self.fault(place, || place.fault("too much JSON inside strings; send it as JSON")));
        };
        self.reread_budget = budget;
        self.budget.spend(content.len() / BYTES_IN_A_STEP);
        let truth = ["true", "false"].into_iter().find(|word| content.trim().eq_ignore_ascii_case(word));
        let inner = Place { depth: place.depth + 1, ..*place };
        let json = Json::parse(truth.unwrap_or(&content), MAX_DEPTH.checked_sub(inner.depth)?).ok()?;
        let outer_memo = self.replace_memo(None);
        let verdict = self.check(id, json.root(), &inner);
        self.replace_memo(outer_memo);
        match verdict.text(json.root()) {
            // A `null` under more quotes than a filler has must not pass for one that was meant.
            Some(text) if text == "null" => None,
            Some(text) => Some(Verdict::replace(text)),
            // The faults inside a container, and the one about lost digits, say more than a mismatch.
            None => (json.root().is_container() || scalar::is_huge_float(json.root())).then_some(verdict),
        }
    }
}
