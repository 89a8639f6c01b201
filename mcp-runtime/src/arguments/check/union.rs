//! Chooses among the variants that take a value's JSON type.
//!
//! A tag narrows the choice first. Of the variants that are left, the first that the value fits as
//! it is wins. Failing that, a repair is made if all the variants that have one agree on it. A variant
//! that needs an assumption comes last.

use serde_json::Value;

use super::object::is_client_key;
use super::verdict::{PartVerdicts, Verdict};
use super::{BYTES_IN_A_STEP, Checker};
use crate::arguments::path::{Path, Step};
use crate::arguments::reading::Certainty;
use crate::json::Node;
use crate::schema::shape::{Alternative, Kind, Object, Property, ShapeId, Tag};
use crate::text::listed;

/// How many of an object's keys are looked at for the name of an externally tagged variant.
const MAX_NAMING_KEYS: usize = 64;

/// How a value names a variant, from the surest way down.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Naming {
    Exact,
    Respelled,
    Alias,
}

/// The alternatives of a shape that a value could have.
struct Candidates<'a> {
    /// Those that its tag names, and then those that have no tag.
    alternatives: Vec<&'a Alternative>,
    /// The tag is an alias. `alternatives` then has only the variants that it could stand for.
    is_aliased: bool,
    /// All that have a tag, named or not.
    tagged: Vec<&'a Alternative>,
}

impl<'a> Checker<'a> {
    pub(super) fn check_union(&mut self, id: ShapeId, node: Node<'_>, path: &Path<'_>) -> Option<Verdict> {
        // A key that is harmless in one variant may be sensitive in the next.
        let path = &path.hiding_if(self.shapes[id].holds_sensitive);
        let Candidates { alternatives, is_aliased, tagged } = self.candidates(id, node);
        if let [first, ..] = alternatives[..] {
            match (alternatives.len(), is_aliased) {
                (1, false) => self.choose(id, node, first, Certainty::Sure),
                (1, true) => self.choose(id, node, first, Certainty::Likely),
                (_, true) => self.choose(id, node, first, Certainty::SameFields),
                (_, false) => {}
            }
        }
        match alternatives[..] {
            // serde does not say which variant an alias names, so every one that it could name must pass.
            _ if is_aliased => self.remembering(|this| {
                let verdicts: Option<Vec<_>> =
                    alternatives.iter().map(|alternative| this.check_form(alternative, node, path)).collect();
                verdicts?.into_iter().max_by_key(|verdict| {
                    (!verdict.passes(), verdict.errors().len(), verdict.assumptions().len())
                })
            }),
            [] => self.unknown_tag(&tagged, node, path),
            [only] => self
                .check_form(only, node, path)
                .filter(|verdict| tagged.is_empty() || tag_of(only).is_some() || verdict.passes()),
            _ => self.remembering(|this| this.best(id, &alternatives, node, path)),
        }
    }

    /// Notes the alternative that the value is read as.
    fn choose(&mut self, id: ShapeId, node: Node<'_>, alternative: &Alternative, certainty: Certainty) {
        if let Some(position) =
            self.shapes[id].alternatives.iter().position(|own| std::ptr::eq(own, alternative))
        {
            self.reading.alternatives.insert((id, node.index), (position, certainty));
        }
    }

    fn candidates(&self, id: ShapeId, node: Node<'_>) -> Candidates<'a> {
        let all = &self.shapes[id].alternatives;
        self.budget.spend(2 + all.len() / 4);
        let (tagged, untagged): (Vec<&Alternative>, Vec<&Alternative>) = all
            .iter()
            .filter(|alternative| alternative.takes(node.ty()))
            .partition(|alternative| tag_of(alternative).is_some());
        for naming in [Naming::Exact, Naming::Respelled, Naming::Alias] {
            let mut alternatives = self.named(&tagged, naming, node);
            if alternatives.is_empty() {
                continue;
            }
            let is_aliased = naming == Naming::Alias;
            if is_aliased {
                // An alias passes for each variant whose fields are among those of its own variant.
                let size = |alternative: &Alternative| {
                    tag_of(alternative).map(|(object, _)| object.properties.len())
                };
                let largest = alternatives.iter().map(|alternative| size(alternative)).max().flatten();
                alternatives.retain(|alternative| size(alternative) == largest);
            } else {
                alternatives.extend(untagged);
            }
            return Candidates { alternatives, is_aliased, tagged };
        }
        Candidates { alternatives: untagged, is_aliased: false, tagged }
    }

    /// Those of the tagged variants that the value names in this way.
    fn named(&self, tagged: &[&'a Alternative], naming: Naming, node: Node<'_>) -> Vec<&'a Alternative> {
        // Variants nearly always share their tag's key, so its value is looked for only once.
        let mut tag_key = None;
        let mut sent = None;
        let mut named = Vec::new();
        for &alternative in tagged {
            let Some((object, tag)) = tag_of(alternative) else { continue };
            let is_named = match tag {
                Tag::Key => self.has_key_of(object, naming, node),
                Tag::Value(index, own) => {
                    let property = &object.properties[*index];
                    if tag_key.replace(&property.name) != Some(&property.name) {
                        sent = self.tag_value(property, node).and_then(Node::string);
                        self.budget.spend(sent.as_ref().map_or(0, |sent| sent.len() / BYTES_IN_A_STEP));
                    }
                    sent.as_deref().is_some_and(|sent| match naming {
                        Naming::Exact => sent == own,
                        Naming::Respelled => self.folded(sent) == self.folded(own),
                        Naming::Alias => self.shapes[property.shape].has_alias(sent),
                    })
                }
            };
            named.extend(is_named.then_some(alternative));
        }
        named
    }

    fn has_key_of(&self, variant: &Object, naming: Naming, node: Node<'_>) -> bool {
        node.members().take(MAX_NAMING_KEYS).enumerate().any(|(position, (key, _))| {
            self.budget.spend(position.min(1) + key.text().len() / BYTES_IN_A_STEP)
                && key.string().is_some_and(|name| match naming {
                    Naming::Exact => variant.position(&name).is_some(),
                    Naming::Respelled => self.respelled(variant, &name).is_some(),
                    Naming::Alias => variant.facts.alias(&name).is_some(),
                })
        })
    }

    /// What the object has under the tag's key, in its own spelling or else in another.
    fn tag_value<'n>(&self, tag: &Property, node: Node<'n>) -> Option<Node<'n>> {
        let under = |test: &dyn Fn(&str) -> bool| {
            let mut members = node
                .members()
                .take_while(|(key, _)| self.budget.spend(1 + key.text().len() / BYTES_IN_A_STEP));
            members.find(|(key, _)| key.string().is_some_and(|name| test(&name)))
        };
        let member =
            under(&|name| name == tag.name).or_else(|| under(&|name| self.folded(name) == tag.folded));
        member.map(|(_, value)| value)
    }

    fn best(
        &mut self,
        id: ShapeId,
        candidates: &[&'a Alternative],
        node: Node<'_>,
        path: &Path<'_>,
    ) -> Option<Verdict> {
        // Most variants are tried in vain, so their errors are formatted only if none of them passes.
        let silent = path.silenced();
        let mut repairs = vec![];
        let mut dropping_client_key = vec![];
        let mut assumed = vec![];
        let mut failing = vec![];
        for &alternative in candidates {
            let dropped_before = std::mem::take(&mut self.has_dropped_client_key);
            let verdict = self.check_form(alternative, node, &silent);
            let has_dropped = std::mem::replace(&mut self.has_dropped_client_key, dropped_before);
            match verdict {
                Some(Verdict::Valid) => {
                    self.choose(id, node, alternative, Certainty::Likely);
                    return Some(Verdict::Valid);
                }
                Some(repaired @ Verdict::Repaired(_)) if has_dropped => dropping_client_key.push(repaired),
                Some(repaired @ Verdict::Repaired(_)) => repairs.push(repaired),
                Some(verdict @ Verdict::Assumed(_)) => assumed.push((alternative, verdict)),
                Some(Verdict::Invalid(_) | Verdict::Refused) => failing.push(alternative),
                None => {}
            }
        }
        // A variant that takes a client's key comes before those that would have it dropped.
        if repairs.is_empty() && !dropping_client_key.is_empty() {
            if !self.budget.spend(dropping_client_key.len() * (node.text().len() / 4)) {
                return Some(Verdict::Refused);
            }
            repairs = narrow_repairs(dropping_client_key, node, path);
        }
        if repairs.is_empty() {
            if let Some((alternative, verdict)) = assumed.iter().find(|(_, verdict)| verdict.is_unchanged()) {
                self.choose(id, node, alternative, Certainty::Likely);
                return Some(verdict.clone());
            }
            repairs.extend(assumed.into_iter().map(|(_, verdict)| verdict));
        }
        if let Some((first, others)) = repairs.split_first() {
            if !self.budget.spend(others.len() * (node.text().len() / 4)) {
                return Some(Verdict::Refused);
            }
            let reading = (!others.is_empty()).then(|| first.text(node));
            if others.iter().all(|other| Some(other.text(node)) == reading) {
                return Some(first.clone());
            }
            return Some(self.error(path, || {
                let all = self.shapes.expectation(id, 1);
                path.mismatch(node, false, &format!("exactly one of these, and it could be several: {all}"))
            }));
        }
        if path.is_silent {
            return (!failing.is_empty()).then_some(Verdict::Refused);
        }
        // The errors of the variant that is plainly nearest say more than a list of all variants.
        let mut failures: Vec<_> = failing
            .iter()
            .filter_map(|alternative| self.check_form(alternative, node, path))
            .filter(|verdict| !verdict.passes())
            .collect();
        failures.sort_by_key(|verdict| verdict.errors().len());
        match &failures[..] {
            [nearest, next, ..]
                if nearest.errors().len() == next.errors().len() && nearest.errors() != next.errors() =>
            {
                None
            }
            _ => failures.into_iter().next(),
        }
    }

    /// The error when all variants share a tag, and the value names none of them.
    fn unknown_tag(&self, variants: &[&Alternative], node: Node<'_>, path: &Path<'_>) -> Option<Verdict> {
        if path.is_silent {
            return None;
        }
        let (object, &Tag::Value(index, _)) = tag_of(variants.first()?)? else { return None };
        let property = &object.properties[index];
        let choice = |alternative: &&Alternative| match tag_of(alternative)? {
            (object, Tag::Value(index, value)) if object.properties[*index].name == property.name => {
                Some(Value::from(&**value))
            }
            (_, Tag::Value(..) | Tag::Key) => None,
        };
        let expected = format!("one of {}", listed(variants.iter().map(choice).collect::<Option<Vec<_>>>()?));
        let here = path.enter(Step::Key(object, &property.name));
        Some(self.error(path, || match self.tag_value(property, node) {
            Some(sent) => here.mismatch(sent, false, &expected),
            None => here.error(format_args!("missing, expected {expected}")),
        }))
    }
}

fn tag_of(alternative: &Alternative) -> Option<(&Object, &Tag)> {
    let Kind::Object(object) = &alternative.kind else { return None };
    Some((object, object.tag.as_ref()?))
}

/// Narrows down the `repairs` that a union's variants have for `node`, each of which drops a client's key.
///
/// The key must not change which variant is chosen. Without it, a variant that needs no other repair
/// would have won outright, and so it does here.
fn narrow_repairs(mut repairs: Vec<Verdict>, node: Node<'_>, path: &Path<'_>) -> Vec<Verdict> {
    let mut removal = PartVerdicts::default();
    for (key, _) in node.members() {
        if key.string().is_some_and(|name| is_client_key(&name, path)) {
            removal.remove(key);
        }
    }
    let without_keys = removal.verdict().text(node);
    match repairs.iter().position(|repair| repair.text(node) == without_keys) {
        Some(index) => vec![repairs.swap_remove(index)],
        None => repairs,
    }
}
