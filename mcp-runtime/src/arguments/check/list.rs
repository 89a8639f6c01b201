//! Lists, tuples and sets.

use std::collections::HashSet;

use super::Checker;
use super::verdict::{PartVerdicts, Verdict};
use crate::arguments::path::{Path, Step};
use crate::json::{Json, MAX_DEPTH, Node, write_normalized};
use crate::schema::shape::{Alternative, List};

impl<'a> Checker<'a> {
    pub(super) fn check_list(
        &mut self,
        alternative: &Alternative,
        list: &'a List,
        node: Node<'_>,
        path: &Path<'_>,
    ) -> Verdict {
        let mut parts = PartVerdicts::default();
        if !list.length.is_free() {
            let length = node.items().count();
            self.budget.spend(length / 8);
            if !list.length.admits(length) {
                parts.add(
                    node,
                    self.error(path, || {
                        let expected = self.shapes.form_expectation(alternative, 1);
                        path.error(format_args!("got {length} items, expected {expected}"))
                    }),
                );
            }
        }
        for (index, item) in node.items().enumerate() {
            if parts.is_settled() {
                break;
            }
            parts.add(item, self.check(list.at(index), item, &path.enter(Step::Index(index))));
        }
        let verdict = parts.verdict();
        if !list.unique || !verdict.passes() {
            return verdict;
        }
        // The items are compared as repaired, since `1` and `"1"` would be one item of the set.
        let repaired = verdict.text(node).unwrap_or_default();
        if Json::parse(&repaired, MAX_DEPTH).is_ok_and(|json| self.are_all_different(json.root())) {
            verdict
        } else {
            self.broken_rule(alternative, node, path, "it has non-unique elements")
        }
    }

    /// Compares numbers by all their digits, in time that is linear in the list's size.
    fn are_all_different(&self, list: Node<'_>) -> bool {
        let mut seen = HashSet::new();
        self.budget.spend(list.text().len() / 8)
            && list.items().all(|item| {
                let mut text = String::new();
                write_normalized(item, &|_, _| true, &mut |piece| {
                    if self.budget.spend(piece.len() / 4) {
                        text.push_str(piece);
                    }
                });
                self.budget.spend(item.end_index() - item.index) && seen.insert(text)
            })
    }
}
