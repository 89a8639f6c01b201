//! Turns a text into the terms under which it is indexed and searched.
//!
//! Most scripts put spaces between words. Such a word gives its stem, so that "shipping" finds "ships".
//! It also gives its first letters, which does a little of the same for a language that has no stemmer
//! here. Where words cannot be told apart, as in Chinese or Thai, each pair of neighbours is a term.

use rust_stemmers::{Algorithm, Stemmer};
use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::is_combining_mark;

/// How many letters of a word are its start.
const START_LENGTH: usize = 4;
/// A longer run of letters is no word. Only this much of it is stemmed.
const MAX_WORD_LENGTH: usize = 64;

/// English words that say nothing about a tool, with what an apostrophe leaves over. They are sorted.
const STOP_WORDS: &[&str] = &[
    "a", "about", "am", "an", "and", "any", "are", "as", "at", "be", "been", "being", "but", "by", "can",
    "could", "d", "did", "do", "does", "for", "from", "had", "has", "have", "he", "her", "him", "his", "how",
    "i", "if", "in", "into", "is", "it", "its", "let", "ll", "m", "me", "my", "need", "of", "on", "or",
    "our", "please", "re", "s", "she", "should", "so", "some", "such", "t", "than", "that", "the", "their",
    "them", "then", "there", "these", "they", "this", "those", "to", "us", "ve", "want", "was", "we", "were",
    "what", "when", "where", "which", "while", "who", "whom", "why", "will", "with", "would", "you", "your",
];

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) enum Term {
    /// A word's stem, or two neighbouring characters of a script without spaces.
    Word(String),
    /// A word's start, or one character of a script without spaces. It is weaker evidence.
    Part(String),
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum CharClass {
    Letter,
    Digit,
    Unspaced,
    Separator,
}

/// The terms of a text, in its order and with their repeats.
pub(super) fn terms(text: &str) -> Vec<Term> {
    // This form makes one character of a letter and its accent, and plain letters of full-width ones.
    let characters: Vec<char> = text.nfkc().collect();
    let mut terms = Vec::new();
    for run in characters.chunk_by(|a, b| class(*a) == class(*b)) {
        match class(run[0]) {
            CharClass::Letter => add_words(run, &mut terms),
            CharClass::Digit => terms.push(Term::Word(run.iter().collect())),
            CharClass::Unspaced => {
                terms.extend(run.windows(2).map(|pair| Term::Word(pair.iter().collect())));
                terms.extend(run.iter().map(|one| Term::Part(one.to_string())));
            }
            CharClass::Separator => {}
        }
    }
    terms
}

fn class(character: char) -> CharClass {
    match character {
        'a'..='z' | 'A'..='Z' => CharClass::Letter,
        _ if character.is_numeric() => CharClass::Digit,
        _ if !character.is_alphabetic() && !is_combining_mark(character) => CharClass::Separator,
        // Thai, Lao and Tibetan; Myanmar; Khmer; kana and Han; Hangul, whose words run on into their endings.
        '\u{e00}'..='\u{109f}'
        | '\u{1780}'..='\u{17ff}'
        | '\u{3005}'..='\u{9fff}'
        | '\u{ac00}'..='\u{d7af}'
        | '\u{20000}'..='\u{323af}' => CharClass::Unspaced,
        _ => CharClass::Letter,
    }
}

/// A run of letters has several words if it is in camel case, as `getHTTPStatus` has three.
fn add_words(run: &[char], terms: &mut Vec<Term>) {
    let is_lower = |at: usize| run.get(at).is_some_and(|letter| letter.is_lowercase());
    // Two small letters must follow the end of an acronym, so that `PDFs` stays whole.
    let starts_word =
        |at: &usize| run[*at].is_uppercase() && (is_lower(at - 1) || (is_lower(at + 1) && is_lower(at + 2)));
    let mut start = 0;
    for end in (1..run.len()).filter(starts_word).chain([run.len()]) {
        add_word(&run[start..end], terms);
        start = end;
    }
    // "GitHub" is also written "github".
    if (1..run.len()).any(|at| starts_word(&at)) {
        terms.push(Term::Word(stem(&lower_case(run))));
    }
}

fn add_word(letters: &[char], terms: &mut Vec<Term>) {
    let word = lower_case(letters);
    if STOP_WORDS.binary_search(&word.as_str()).is_ok() {
        return;
    }
    terms.push(Term::Word(stem(&word)));
    let start: String = without_accents(&word).take(START_LENGTH).collect();
    if start.chars().count() == START_LENGTH {
        terms.push(Term::Part(start));
    }
}

fn lower_case(letters: &[char]) -> String {
    letters.iter().take(MAX_WORD_LENGTH).collect::<String>().to_lowercase().replace('ß', "ss")
}

/// A text does not say its language, so the script chooses the stemmer. The one for Greek is left out, as it
/// panics on some words.
fn stem(word: &str) -> String {
    // The English stemmer takes these for forms of "ad", and few verbs are in more names of tools.
    if matches!(word, "added" | "adding") {
        return "add".to_owned();
    }
    let algorithm = match word.chars().next() {
        Some('\u{400}'..='\u{4ff}') => Algorithm::Russian,
        Some('\u{600}'..='\u{6ff}') => Algorithm::Arabic,
        Some('\u{b80}'..='\u{bff}') => Algorithm::Tamil,
        _ => {
            return Stemmer::create(Algorithm::English)
                .stem(&without_accents(word).collect::<String>())
                .into();
        }
    };
    without_accents(&Stemmer::create(algorithm).stem(word)).collect()
}

/// Leaves out the marks that people often do not type: European accents, and Hebrew's and Arabic's
/// vowels. The marks of other scripts are a part of the spelling.
fn without_accents(word: &str) -> impl Iterator<Item = char> {
    let is_optional =
        |mark: &char| matches!(mark, '\u{300}'..='\u{36f}' | '\u{591}'..='\u{5c7}' | '\u{64b}'..='\u{65f}');
    word.nfd().filter(move |character| !is_optional(character))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn words(text: &str) -> Vec<String> {
        terms(text)
            .into_iter()
            .filter_map(|term| if let Term::Word(word) = term { Some(word) } else { None })
            .collect()
    }

    #[test]
    fn the_stop_words_are_sorted() {
        assert!(STOP_WORDS.is_sorted());
    }

    #[test]
    fn names_are_split_into_their_words() {
        assert_eq!(words("getHTTPCode"), ["get", "http", "code", "gethttpcod"]);
        assert_eq!(words("the list_PDFs-v2"), ["list", "pdfs", "v", "2"]);
    }

    #[test]
    fn forms_of_one_word_give_one_term() {
        for (one, other) in [
            ("Shipping", "ships"),
            ("adding", "adds"),
            ("café", "CAFE\u{301}S"),
            ("Straße", "strasse"),
            ("ｏｒｄｅｒ", "orders"),
            ("Заказы", "заказов"),
            ("πελάτης", "ΠΕΛΑΤΗΣ"),
        ] {
            assert_eq!(words(one), words(other));
        }
    }

    #[test]
    fn no_word_of_any_script_makes_a_stemmer_panic() {
        assert_eq!(words("αντιθέτε ισαισα").len(), 2);
        let mut state = 7_u32;
        let mut below = |end: u32| {
            state = state.wrapping_mul(1_664_525).wrapping_add(1_013_904_223);
            (state >> 8) % end
        };
        for (first, letters) in [(0x61, 26), (0xe0, 32), (0x3ac, 35), (0x430, 34), (0x621, 50), (0xb85, 73)] {
            for _ in 0..5000 {
                let word: String =
                    (0..=below(9)).filter_map(|_| char::from_u32(first + below(letters))).collect();
                assert!(terms(&word).len() <= 2 * word.len());
            }
        }
    }

    #[test]
    fn a_script_without_spaces_gives_pairs_and_an_indic_word_stays_whole() {
        assert_eq!(words("请求书PDF"), ["请求", "求书", "pdf"]);
        assert_eq!(words("ग्राहक सूची"), ["ग्राहक", "सूची"]);
    }
}
