//! What checking a value finds: nothing, a repair, an assumption, or validation errors.

use std::rc::Rc;

use crate::json::{Node, Type};

/// The most errors that one refusal lists.
pub(crate) const MAX_ERRORS: usize = 20;

/// What checking one value finds. It is cheap to clone, as a union's memo needs.
#[derive(Clone)]
pub(crate) enum Verdict {
    Valid,
    Repaired(Rc<Repair>),
    /// Valid or repaired, provided that the decoding confirms these.
    Assumed(Rc<(Verdict, Vec<Assumption>)>),
    /// At most one more than [`MAX_ERRORS`].
    Invalid(Rc<Vec<String>>),
    /// Invalid, with no message: the check was silent, or its budget is spent.
    Refused,
}

/// Something that the schema refuses and the type may take. Only decoding the arguments can tell.
#[derive(Clone)]
pub(crate) struct Assumption {
    /// The required property that an unknown key is taken to be an alias of. With `None`, a text that
    /// does not have its format is taken to be one that its type parses all the same.
    pub property: Option<Rc<str>>,
    /// What the agent is told if it is wrong.
    pub errors: Rc<[String]>,
}

/// Repairs refer to the text and do not copy it, which keeps deep values linear.
pub(crate) enum Repair {
    Replace(String),
    /// Changes to some of a container's tokens, by index, in order.
    Within(Vec<(usize, RepairEdit)>),
}

/// What happens to one part of a container.
pub(crate) enum RepairEdit {
    Repair(Rc<Repair>),
    /// Of a key: the member is left out.
    Remove,
}

impl Verdict {
    pub(crate) fn replace(json: impl Into<String>) -> Self {
        Self::Repaired(Rc::new(Repair::Replace(json.into())))
    }

    pub(crate) fn error(line: String) -> Self {
        Self::Invalid(Rc::new(vec![line]))
    }

    pub(crate) fn assuming(self, assumptions: Vec<Assumption>) -> Self {
        if assumptions.is_empty() { self } else { Self::Assumed(Rc::new((self, assumptions))) }
    }

    pub(crate) fn assumptions(&self) -> &[Assumption] {
        if let Self::Assumed(assumed) = self { &assumed.1 } else { &[] }
    }

    /// Whether the value goes on as it is.
    pub(crate) fn is_unchanged(&self) -> bool {
        match self {
            Self::Assumed(assumed) => assumed.0.is_unchanged(),
            verdict => matches!(verdict, Self::Valid),
        }
    }

    /// Whether the value goes on, as it is or repaired.
    pub(crate) fn passes(&self) -> bool {
        !matches!(self, Self::Invalid(_) | Self::Refused)
    }

    pub(crate) fn errors(&self) -> &[String] {
        match self {
            Self::Invalid(errors) => errors,
            Self::Valid | Self::Repaired(_) | Self::Assumed(_) | Self::Refused => &[],
        }
    }

    /// The value as it goes on; `None` if it is invalid.
    pub(crate) fn text(&self, node: Node<'_>) -> Option<String> {
        let mut text = String::new();
        match self {
            Self::Valid => text.push_str(node.text()),
            Self::Repaired(repair) => repair.write(node, &mut text),
            Self::Assumed(assumed) => return assumed.0.text(node),
            Self::Invalid(_) | Self::Refused => return None,
        }
        Some(text)
    }
}

impl Repair {
    fn write(&self, node: Node<'_>, out: &mut String) {
        let mut changes = match self {
            Self::Replace(json) => return out.push_str(json),
            Self::Within(changes) => changes.iter().peekable(),
        };
        let is_object = node.ty() == Type::Object;
        out.push(if is_object { '{' } else { '[' });
        let mut items = node.items();
        let mut written = 0;
        while let Some(item) = items.next() {
            let change = changes.next_if(|(index, _)| *index == item.index).map(|(_, change)| change);
            if let Some(RepairEdit::Remove) = change {
                items.next();
                continue;
            }
            if written > 0 {
                out.push(if is_object && written % 2 == 1 { ':' } else { ',' });
            }
            written += 1;
            match change {
                Some(RepairEdit::Repair(repair)) => repair.write(item, out),
                Some(RepairEdit::Remove) | None => out.push_str(item.text()),
            }
        }
        out.push(if is_object { '}' } else { ']' });
    }
}

/// Gathers the verdicts on the parts of a container.
#[derive(Default)]
pub(crate) struct PartVerdicts {
    changes: Vec<(usize, RepairEdit)>,
    assumptions: Vec<Assumption>,
    errors: Vec<String>,
    is_refused: bool,
}

impl PartVerdicts {
    pub(crate) fn add(&mut self, part: Node<'_>, verdict: Verdict) {
        match verdict {
            Verdict::Valid => {}
            Verdict::Repaired(repair) => self.changes.push((part.index, RepairEdit::Repair(repair))),
            Verdict::Assumed(assumed) => {
                self.add(part, assumed.0.clone());
                assumed.1.iter().for_each(|assumption| self.assume(assumption));
            }
            Verdict::Invalid(errors) => {
                let room = (MAX_ERRORS + 1).saturating_sub(self.errors.len());
                self.errors.extend(errors.iter().take(room).cloned());
            }
            Verdict::Refused => self.is_refused = true,
        }
    }

    /// Past those that a refusal could list, one assumption about each property stands for all.
    pub(crate) fn assume(&mut self, new: &Assumption) {
        if self.assumptions.len() <= MAX_ERRORS
            || self.assumptions.iter().all(|old| old.property != new.property)
        {
            self.assumptions.push(new.clone());
        }
    }

    /// Leaves out the member that has this key.
    pub(crate) fn remove(&mut self, key: Node<'_>) {
        self.changes.push((key.index, RepairEdit::Remove));
    }

    /// Whether looking further could not change the refusal.
    pub(crate) fn is_settled(&self) -> bool {
        self.is_refused || self.errors.len() > MAX_ERRORS
    }

    pub(crate) fn verdict(mut self) -> Verdict {
        if self.is_refused {
            Verdict::Refused
        } else if !self.errors.is_empty() {
            // No decoding will follow, and a key that was taken for an alias is more often a slip.
            let aliases = self.assumptions.iter().filter(|assumption| assumption.property.is_some());
            self.errors.extend(aliases.flat_map(|alias| alias.errors.iter().cloned()));
            self.errors.truncate(MAX_ERRORS + 1);
            Verdict::Invalid(Rc::new(self.errors))
        } else if self.changes.is_empty() {
            Verdict::Valid.assuming(self.assumptions)
        } else {
            Verdict::Repaired(Rc::new(Repair::Within(self.changes))).assuming(self.assumptions)
        }
    }
}
