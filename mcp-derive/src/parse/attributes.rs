//! Finds attributes by name, through `cfg_attr`.

use proc_macro2::TokenStream;
use quote::ToTokens;
use syn::parse::ParseStream;
use syn::punctuated::Punctuated;
use syn::{Attribute, Expr, Meta, Path, Token};

/// An attribute, and the `cfg` predicates under which it applies.
pub type Conditional = (Vec<TokenStream>, Meta);

pub fn last_name(path: &Path) -> String {
    path.segments.last().map(|last| last.ident.to_string()).unwrap_or_default()
}

pub fn unwrap_cfg_attr(meta: &Meta) -> Vec<Conditional> {
    let parts = |input: ParseStream| {
        let mut predicate = TokenStream::new();
        while !input.peek(Token![,]) {
            input.parse::<proc_macro2::TokenTree>()?.to_tokens(&mut predicate);
        }
        input.parse::<Token![,]>()?;
        Ok((predicate, Punctuated::<Meta, Token![,]>::parse_terminated(input)?))
    };
    if let Meta::List(list) = meta
        && list.path.is_ident("cfg_attr")
        && let Ok((predicate, inner)) = list.parse_args_with(parts)
    {
        let mut all: Vec<Conditional> = inner.iter().flat_map(unwrap_cfg_attr).collect();
        for (conditions, _) in &mut all {
            conditions.push(predicate.clone());
        }
        return all;
    }
    vec![(Vec::new(), meta.clone())]
}

pub fn all(attributes: &[Attribute]) -> impl Iterator<Item = Conditional> {
    attributes.iter().flat_map(|attribute| unwrap_cfg_attr(&attribute.meta))
}

pub fn named(attributes: &[Attribute], name: &str) -> Vec<Conditional> {
    all(attributes).filter(|(_, meta)| last_name(meta.path()) == name).collect()
}

/// The lines of the doc comment, as expressions, since one may be an `include_str!`.
pub fn docs(attributes: &[Attribute]) -> Vec<Expr> {
    let line = |attribute: &Attribute| match &attribute.meta {
        Meta::NameValue(doc) if doc.path.is_ident("doc") => Some(doc.value.clone()),
        _ => None,
    };
    attributes.iter().filter_map(line).collect()
}

pub fn conditions(attributes: &[Attribute]) -> Vec<TokenStream> {
    let predicate = |attribute: &Attribute| match &attribute.meta {
        Meta::List(list) if list.path.is_ident("cfg") => Some(list.tokens.clone()),
        _ => None,
    };
    attributes.iter().filter_map(predicate).collect()
}
