use crm::handbook::Handbook;
use mcp_runtime::PageRequest;

use crate::fixture::Crm;

fn titles(words: &str) -> Vec<String> {
    let crm = Crm::new();
    let page = Handbook::new(crm.database()).search(words, PageRequest::default()).unwrap();
    page.items.into_iter().map(|article| article.title).collect()
}

#[test]
fn finds_other_forms_of_a_word_best_first() {
    assert_eq!(titles("Refunds"), ["Returns"]);
    assert_eq!(titles("returning damaged goods"), ["Returns", "Cancelling"]);
}

#[test]
fn search_syntax_is_plain_text() {
    assert_eq!(titles("NOT \"invoice* (title:"), ["Payment"]);
    assert!(titles("?! \0").is_empty());
}

#[test]
fn lists_every_article() {
    let crm = Crm::new();
    let page = Handbook::new(crm.database()).list(PageRequest::new(1, 0)).unwrap();
    assert_eq!((page.items[0].title.as_str(), page.total), ("Cancelling", 5));
}
