//! Collects errors, so that one build reports all of them.

use std::fmt::Display;

use proc_macro2::TokenStream;
use quote::ToTokens;

#[derive(Default)]
pub struct Mistakes(Vec<syn::Error>);

impl Mistakes {
    pub fn at(&mut self, tokens: impl ToTokens, message: impl Display) {
        self.0.push(syn::Error::new_spanned(tokens, message));
    }

    pub fn keep<T>(&mut self, result: syn::Result<T>) -> Option<T> {
        result.map_err(|error| self.0.push(error)).ok()
    }

    pub fn count(&self) -> usize {
        self.0.len()
    }
}

impl ToTokens for Mistakes {
    fn to_tokens(&self, tokens: &mut TokenStream) {
        tokens.extend(self.0.iter().map(syn::Error::to_compile_error));
    }
}

/// "did you mean" for a near miss, otherwise the whole list.
pub fn suggestion(written: &str, valid: &[&str]) -> String {
    let distance = |name: &str| strsim::damerau_levenshtein(&written.to_lowercase(), name);
    match valid.iter().min_by_key(|name| distance(name)) {
        Some(name) if distance(name) <= 2 || (written.len() > 3 && name.starts_with(written)) => {
            format!("did you mean `{name}`?")
        }
        _ => format!("use one of `{}`", valid.join("`, `")),
    }
}
