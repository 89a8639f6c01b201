//! Which documents have each term, and their scores for a query.

use std::collections::{HashMap, HashSet};

use super::words::{Term, terms};

/// Only this many different terms of a query count. With that, a search's cost has a bound.
const MAX_QUERY_TERMS: usize = 256;
/// BM25's usual `k1` and `b`: how soon a term's repeats stop adding, and how much a field's length counts.
const SATURATION: f32 = 1.2;
const LENGTH_EFFECT: f32 = 0.75;
/// What a [`Term::Part`] is worth beside a whole word.
const PART_WEIGHT: f32 = 0.3;
/// What a term is worth in each of the [`Fields`].
const FIELD_WEIGHTS: PerField = [2.0, 1.0, 0.4, 0.6];
/// A match is weak if no document that was found has more than this share of the query's words.
const WEAK_SHARE: f32 = 0.5;

type PerField = [f32; 4];

/// The texts of one document.
pub(crate) struct Fields {
    /// A query that is exactly this puts the document first.
    pub id: String,
    pub names: String,
    pub description: String,
    pub details: String,
    /// What it shares with the others of its group.
    pub context: String,
}

#[derive(Default)]
pub(crate) struct Index {
    /// For each term: the documents that have it, and how often each field does.
    postings: HashMap<Term, Vec<(usize, PerField)>>,
    /// For each document: how many terms each field has.
    lengths: Vec<PerField>,
    ids: HashMap<String, usize>,
}

impl Index {
    /// Documents are known by their positions.
    pub(crate) fn new(documents: impl IntoIterator<Item = Fields>) -> Self {
        let mut index = Self::default();
        for (document, Fields { id, names, description, details, context }) in
            documents.into_iter().enumerate()
        {
            let (mut counts, mut lengths) = (HashMap::<Term, PerField>::new(), PerField::default());
            for (field, text) in [names, description, details, context].iter().enumerate() {
                for term in terms(text) {
                    counts.entry(term).or_default()[field] += 1.0;
                    lengths[field] += 1.0;
                }
            }
            for (term, counts) in counts {
                index.postings.entry(term).or_default().push((document, counts));
            }
            index.lengths.push(lengths);
            index.ids.insert(id, document);
        }
        index
    }

    /// The best `limit` documents among those that are allowed, best first. Equals keep their order, and
    /// one that has no term of the query is never among them.
    pub(crate) fn search(&self, query: &str, limit: usize, is_allowed: impl Fn(usize) -> bool) -> Vec<usize> {
        let allowed: Vec<bool> = (0..self.lengths.len()).map(is_allowed).collect();
        let mut scores = self.scores(query, &allowed);
        if let Some(&named) = self.ids.get(query.trim()).filter(|&&named| allowed[named]) {
            scores[named] = f32::INFINITY;
        }
        let mut found: Vec<usize> = (0..scores.len()).filter(|&document| scores[document] > 0.0).collect();
        let best_first = |a: &usize, b: &usize| scores[*b].total_cmp(&scores[*a]).then(a.cmp(b));
        if found.len() > limit {
            found.select_nth_unstable_by(limit, best_first);
            found.truncate(limit);
        }
        found.sort_unstable_by(best_first);
        found
    }

    /// Whether none of the documents that were `found` is likely to be what the query means.
    #[expect(clippy::cast_precision_loss, reason = "a share needs no exact count")]
    pub(crate) fn is_weak(&self, query: &str, found: &[usize]) -> bool {
        let words: HashSet<Term> = terms(query)
            .into_iter()
            .filter(|term| matches!(term, Term::Word(_)))
            .take(MAX_QUERY_TERMS)
            .collect();
        let has = |document: usize, word: &Term| {
            self.postings
                .get(word)
                .is_some_and(|all| all.binary_search_by_key(&document, |(own, _)| *own).is_ok())
        };
        let share =
            |document| words.iter().filter(|word| has(document, word)).count() as f32 / words.len() as f32;
        !found
            .iter()
            .any(|&document| self.ids.get(query.trim()) == Some(&document) || share(document) > WEAK_SHARE)
    }

    /// How rare a term is and how long a field usually is are worked out anew, from the allowed documents.
    #[expect(clippy::cast_precision_loss, reason = "a score needs no exact count")]
    fn scores(&self, query: &str, allowed: &[bool]) -> Vec<f32> {
        let allowed_lengths = || self.lengths.iter().zip(allowed).filter(|(_, allowed)| **allowed);
        let documents = allowed_lengths().count() as f32;
        let usual: PerField = std::array::from_fn(|field| {
            (allowed_lengths().map(|(lengths, _)| lengths[field]).sum::<f32>() / documents).max(1.0)
        });
        let weigh = |lengths: &PerField| -> PerField {
            let stretch = |field: usize| 1.0 - LENGTH_EFFECT + LENGTH_EFFECT * lengths[field] / usual[field];
            std::array::from_fn(|field| FIELD_WEIGHTS[field] / stretch(field))
        };
        let weights: Vec<PerField> = self.lengths.iter().map(weigh).collect();

        let mut scores = vec![0.0; allowed.len()];
        let mut seen = HashSet::new();
        for term in terms(query).iter().filter(|term| seen.insert(*term)).take(MAX_QUERY_TERMS) {
            let Some(postings) = self.postings.get(term) else { continue };
            let having = || postings.iter().filter(|(document, _)| allowed[*document]);
            let holders = having().count() as f32;
            let rarity = ((documents - holders + 0.5) / (holders + 0.5)).ln_1p();
            let worth = match term {
                Term::Word(_) => rarity,
                Term::Part(_) => rarity * PART_WEIGHT,
            };
            for (document, counts) in having() {
                let count: f32 =
                    counts.iter().zip(weights[*document]).map(|(count, weight)| count * weight).sum();
                scores[*document] += worth * count / (count + SATURATION);
            }
        }
        scores
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const WORDS: [&str; 7] = ["order", "client", "refund", "ship", "invoice", "report", "顧客"];

    /// Documents whose words follow from their numbers.
    fn document(number: usize) -> Fields {
        let text = |step: usize| {
            let words = (0..=number * step % 5).map(|at| WORDS[(number * step + at * at) % WORDS.len()]);
            words.collect::<Vec<_>>().join(" ")
        };
        Fields {
            id: format!("tool_{number}"),
            names: text(1),
            description: text(3),
            details: text(11),
            context: text(2),
        }
    }

    #[test]
    fn a_document_that_is_not_allowed_might_as_well_not_exist() {
        let whole = Index::new((0..40).map(document));
        for every in 2..6 {
            let part = Index::new((0..40).step_by(every).map(document));
            for query in ["order", "refund client", "ship 顧客 invoice", "tool_1", "tool_12"] {
                let alone: Vec<usize> = part.search(query, 6, |_| true).iter().map(|at| at * every).collect();
                assert_eq!(whole.search(query, 6, |at| at % every == 0), alone, "{query}, one in {every}");
            }
        }
    }
}
