//! Collects the errors of one expansion, so that one build reports all of them.

use std::fmt::Display;

use proc_macro2::TokenStream;
use quote::ToTokens;

/// What the user is to be told. As tokens, it is code that makes rustc say so.
#[derive(Default)]
pub(crate) struct Diagnostics {
    errors: Vec<syn::Error>,
}

impl Diagnostics {
    /// Adds an error that underlines `tokens`. The message says what is wrong, and then the fix.
    pub(crate) fn error(&mut self, tokens: impl ToTokens, message: impl Display) {
        self.errors.push(syn::Error::new_spanned(tokens, message));
    }

    /// The value of `result`, or `None` after adding its error.
    pub(crate) fn ok_or_report<T>(&mut self, result: syn::Result<T>) -> Option<T> {
        result.map_err(|error| self.errors.push(error)).ok()
    }

    /// How many errors there are so far. Comparing two counts tells whether a step added any.
    pub(crate) fn error_count(&self) -> usize {
        self.errors.len()
    }
}

impl ToTokens for Diagnostics {
    fn to_tokens(&self, tokens: &mut TokenStream) {
        tokens.extend(self.errors.iter().map(syn::Error::to_compile_error));
    }
}

/// The advice for a name that is not among `valid`: the nearest one, or else the whole list.
pub(crate) fn suggestion(written: &str, valid: &[&str]) -> String {
    let distance = |name: &str| strsim::damerau_levenshtein(&written.to_lowercase(), name);
    let is_near = |name: &str| distance(name) <= 2 || (written.len() > 3 && name.starts_with(written));
    match valid.iter().min_by_key(|name| distance(name)) {
        Some(name) if is_near(name) => format!("did you mean `{name}`?"),
        _ => format!("use one of `{}`", valid.join("`, `")),
    }
}
