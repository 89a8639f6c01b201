//! The keywords that the checker leaves to jsonschema: patterns, formats and the rare ones.
//!
//! Most patterns run on an engine whose time is linear. One with a look-around or a back-reference
//! needs an engine that backtracks, where a short text can take a million steps. So such a pattern
//! is compiled with rising limits, and the caller pays for each limit before it is tried.

use jsonschema::error::ValidationErrorKind;
use jsonschema::{PatternOptions, ValidationError, Validator};
use serde_json::Value;

use super::Map;

/// How often the engine may backtrack over one text, at the first attempt and at each further one.
const BACKTRACK_LIMITS: [usize; 6] = [32, 256, 2048, 16_384, 131_072, 1_000_000];

const BYTES_SCANNED_IN_A_STEP: usize = 32;

/// Some keywords of one schema, compiled.
pub(crate) struct OtherRules {
    /// Validators of the same keywords, each with its limit on backtracking: 0 if it needs none.
    attempts: Vec<(usize, Validator)>,
    /// Whether the engine may scan the rest of the text again after each time that it backtracks.
    rescans: bool,
}

/// Why a value does not pass.
pub(crate) enum Violation<'a> {
    Rule(ValidationError<'a>),
    /// The caller would not pay for the backtracking, or the highest limit was not enough.
    Undecided,
}

impl OtherRules {
    /// Fails with the reason when a keyword is not valid.
    pub(crate) fn new(mut keywords: Map, definitions: &Map) -> Result<Self, String> {
        if Value::from(keywords.clone()).to_string().contains("\"$ref\"") {
            keywords.insert("$defs".into(), definitions.clone().into());
        }
        let schema = Value::from(keywords);
        let options = || jsonschema::draft202012::options().should_validate_formats(true);
        if let Ok(linear) = options().with_pattern_options(PatternOptions::regex()).build(&schema) {
            return Ok(Self { attempts: vec![(0, linear)], rescans: false });
        }
        // An anchored pattern with one repetition passes over the text once.
        let is_one_pass = |pattern: &str| {
            pattern.starts_with('^')
                && !pattern.contains('|')
                && pattern.matches(['*', '+', '{']).count() <= 1
        };
        let rescans = !schema["pattern"].as_str().is_some_and(is_one_pass) || schema.get("allOf").is_some();
        let attempt = |limit| {
            let patterns = PatternOptions::fancy_regex().backtrack_limit(limit);
            let built = options().with_pattern_options(patterns).build(&schema);
            built.map(|validator| (limit, validator)).map_err(|error| error.to_string())
        };
        Ok(Self { attempts: BACKTRACK_LIMITS.into_iter().map(attempt).collect::<Result<_, _>>()?, rescans })
    }

    /// Checks a value of `size` bytes. `pay` is given the most steps that the next attempt can spend
    /// on backtracking, and may decline.
    pub(crate) fn check<'a>(
        &'a self,
        value: &'a Value,
        size: usize,
        pay: impl Fn(usize) -> bool,
    ) -> Result<(), Violation<'a>> {
        let steps_each = if self.rescans { 1 + size / BYTES_SCANNED_IN_A_STEP } else { 1 };
        for (_, validator) in
            self.attempts.iter().take_while(|(limit, _)| pay(limit.saturating_mul(steps_each)))
        {
            match validator.validate(value) {
                Err(error) if matches!(error.kind(), ValidationErrorKind::BacktrackLimitExceeded { .. }) => {}
                decided => return decided.map_err(Violation::Rule),
            }
        }
        Err(Violation::Undecided)
    }
}
