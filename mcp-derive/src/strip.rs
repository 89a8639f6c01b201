//! Token-level rewrites of the user's item. They need no parse, so they work on half-typed code.

use proc_macro2::{Delimiter, Group, TokenStream, TokenTree};
use quote::{ToTokens, quote};

/// The item without our attributes and without docs on parameters, which rustc refuses.
pub fn item(item: TokenStream, unused: bool) -> TokenStream {
    map_body(item, &|body| members(body, unused))
}

/// As [`item`], for the members of an impl. With `unused`, nothing generated calls the tools.
pub fn members(tokens: TokenStream, unused: bool) -> TokenStream {
    let replacement = if unused { quote!(#[allow(dead_code)]) } else { TokenStream::new() };
    without(tokens, &is_method_attribute, &replacement)
        .into_iter()
        .map(|tree| match tree {
            TokenTree::Group(group) if group.delimiter() == Delimiter::Parenthesis => {
                let ours = |name: &str| name == "doc" || is_method_attribute(name);
                regroup(&group, without(group.stream(), &ours, &TokenStream::new()))
            }
            TokenTree::Group(group) if group.delimiter() == Delimiter::None => {
                regroup(&group, members(group.stream(), unused))
            }
            other => other,
        })
        .collect()
}

/// The item with empty method bodies: parsing them costs time, and fails while they are edited.
pub fn bodies(item: TokenStream) -> TokenStream {
    map_body(item, &|body| {
        let mut trees = body.into_iter().peekable();
        let mut hollow = TokenStream::new();
        while let Some(tree) = trees.next() {
            // `Grid<{ N }>` is part of a signature.
            let in_type =
                matches!(trees.peek(), Some(TokenTree::Punct(next)) if ">,".contains(next.as_char()));
            hollow.extend([match tree {
                TokenTree::Group(group) if group.delimiter() == Delimiter::Brace && !in_type => {
                    regroup(&group, TokenStream::new())
                }
                other => other,
            }]);
        }
        hollow
    })
}

/// `mcp_tool`, and the near misses that get an error of our own.
pub fn is_method_attribute(name: &str) -> bool {
    matches!(name, "mcp_tool" | "mcp" | "mcp_tools" | "mcptool")
}

fn map_body(item: TokenStream, rewrite: &dyn Fn(TokenStream) -> TokenStream) -> TokenStream {
    let mut trees: Vec<TokenTree> = item.into_iter().collect();
    if let Some(last) = trees.last_mut()
        && let TokenTree::Group(group) = last
    {
        *last = match group.delimiter() {
            Delimiter::Brace => regroup(group, rewrite(group.stream())),
            Delimiter::None => regroup(group, map_body(group.stream(), rewrite)),
            Delimiter::Parenthesis | Delimiter::Bracket => group.clone().into(),
        };
    }
    trees.into_iter().collect()
}

fn without(tokens: TokenStream, ours: &dyn Fn(&str) -> bool, replacement: &TokenStream) -> TokenStream {
    let mut kept = TokenStream::new();
    let mut trees = tokens.into_iter().peekable();
    while let Some(tree) = trees.next() {
        let is_pound = matches!(&tree, TokenTree::Punct(punct) if punct.as_char() == '#');
        let meta = match trees.peek() {
            Some(TokenTree::Group(group)) if is_pound => syn::parse2(group.stream()).ok(),
            _ => None,
        };
        let unwrapped = meta.as_ref().map(crate::parse::unwrap_cfg_attr).unwrap_or_default();
        let is_ours = |meta: &syn::Meta| ours(&crate::parse::last_name(meta.path()));
        if !unwrapped.iter().any(|(_, meta)| is_ours(meta)) {
            kept.extend([tree]);
            continue;
        }
        trees.next();
        replacement.to_tokens(&mut kept);
        for (conditions, meta) in unwrapped.iter().filter(|(_, meta)| !is_ours(meta)) {
            kept.extend(quote!(#[cfg_attr(all(#(#conditions),*), #meta)]));
        }
    }
    kept
}

fn regroup(group: &Group, tokens: TokenStream) -> TokenTree {
    let mut rebuilt = Group::new(group.delimiter(), tokens);
    rebuilt.set_span(group.span());
    rebuilt.into()
}
